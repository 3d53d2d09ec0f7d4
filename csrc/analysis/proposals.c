/* Scores candidates by how many unexplained points lie near them, and adds the best. */
#include "scene.h"

/* A candidate is scored within a ball, in tubes of these widths relative to the ball's. */
static const float tubes[] = {0.3f, 0.12f, 0.048f, 0.019f, 0.0077f, 0.0031f};

enum { TUBES = COUNT_OF(tubes), SHORTLIST = 16, LEAST_SCORE = 5, MOST_FAILURES = 4 };
enum { WHOLE_SHARE = 256 };

typedef struct {
    uint32_t points[CBIC_MOST_RANK + 1]; /* places in the pool */
    double score;
    float tube, ball; /* squared radii */
} candidate;

typedef struct {
    cbic_form form;
    candidate best[SHORTLIST];
    int count, failures;
} shortlist;

/* The pool's weights are how rare the scene takes each point to be, from 0 to 1. */
static void note_rarity(const scene *scene)
{
    gathering *pool = &scene->stage->pool;
    EACH (i, pool->cloud.count)
        pool->weights[i] = scene->background / intensity_at(scene, pool->indices[i]);
}

/* A point counts in full unless it is better explained than the candidate's first point. */
static inline double share_of(const gathering *pool, size_t point, double scale)
{
    return MIN(pool->weights[point] * scale, 1);
}

/* In integers, which can be summed in any order. */
VECTORISED static void count_in_tubes(const gathering *pool, const float *from_centre,
                                      double scale, float ball, int32_t totals[TUBES])
{
    int32_t sums[TUBES] = {0};
    size_t count = pool->cloud.count;
    EACH (i, count) {
        int32_t share = (int32_t)(WHOLE_SHARE * share_of(pool, i, scale));
        share &= -(from_centre[i] <= ball);
#pragma GCC unroll 8
        EACH (t, TUBES)
            sums[t] += share & -(pool->squared[i] <= ball * (tubes[t] * tubes[t]));
    }
    memcpy(totals, sums, sizeof sums);
}

static int drawn_points(const cbic_form *form)
{
    return MAX(form->points, 2); /* a point needs a neighbour to give it a scale */
}

/* Sets the score, which is about the gain before the cost. Leaves the squared distances
 * from the shape in the pool, and those from the ball's centre in the stage. */
static void score(const scene *scene, const proposal *rules, const cbic_form *form,
                  candidate *it)
{
    stage *stage = scene->stage;
    const gathering *pool = &stage->pool;
    const shape_unit *unit = cbic_unit_of(form);
    cbic_structure model;
    it->score = 0;
    if (!unit->through(form, &pool->cloud, it->points, model.shape))
        return;

    cbic_form point = cbic_flat_form(0, form->dimensions);
    double centre[1 + CBIC_MOST_DIMENSIONS];
    EACH (j, form->dimensions) {
        double sum = 0;
        EACH (k, form->points)
            sum += column(&pool->cloud, j)[it->points[k]];
        ORIGIN(centre)[j] = sum / form->points;
    }
    unit->measure(form, model.shape, &pool->cloud, pool->squared);
    cbic_flat.measure(&point, centre, &pool->cloud, stage->squared);
    it->ball = 0;
    EACH (k, drawn_points(form))
        it->ball = MAX(it->ball, stage->squared[it->points[k]]);
    if (!form->rank)
        it->ball /= tubes[0] * tubes[0];

    stage->work += measuring_work(form, pool->cloud.count);
    int32_t totals[TUBES];
    double scale = 1 / pool->weights[it->points[0]], radius = sqrt(it->ball), own = 0;
    count_in_tubes(pool, stage->squared, scale, it->ball, totals);
    EACH (k, form->points)
        own += share_of(pool, it->points[k], scale);
    double on_shape = scene->background * scale *
                      unit->size_within(form, model.shape, ORIGIN(centre), radius);
    EACH (t, codimension(form) ? TUBES : 1) {
        double found = (double)totals[t] / WHOLE_SHARE - own, width = tubes[t] * radius;
        if (found < 2 || (t && width < LEAST_WIDTH))
            break;
        double expected = on_shape * cbic_ball_volume(codimension(form), width);
        /* The first test bounds the gain from above, without a logarithm. */
        if (square(found - expected) < 2 * LEAST_SCORE * expected || found < expected ||
            width > 2 * rules->widest)
            continue;
        /* The last term stands for the cost of a finer shape. */
        double gain = found * log(found / expected) - found + expected - 0.5 * t;
        if (gain > it->score)
            it->score = gain, it->tube = it->ball * (tubes[t] * tubes[t]);
    }
}

static void enter(shortlist *list, candidate it)
{
    if (it.score <= (list->count == SHORTLIST ? list->best[SHORTLIST - 1].score : LEAST_SCORE))
        return;
    int place = MIN(list->count, SHORTLIST - 1);
    for (; place && list->best[place - 1].score < it.score; place--)
        list->best[place] = list->best[place - 1];
    list->best[place] = it;
    list->count = MIN(list->count + 1, SHORTLIST);
}

/* From neighbourhoods of every size, since a structure may be small or span the scene. */
static void draw_candidates(const scene *scene, const proposal *rules, shortlist *list)
{
    stage *stage = scene->stage;
    size_t pool_size = stage->pool.cloud.count;
    int sizes = MAX(bit_length(pool_size) - 3, 1);
    for (size_t c = 0; c < rules->candidates && can_go_on(scene) && !must_stop(stage); c++) {
        candidate it;
        size_t reach = pool_size >> cbic_random_below(&stage->random, sizes);
        cbic_draw(&stage->random, pool_size, reach, drawn_points(&list->form), it.points);
        score(scene, rules, &list->form, &it);
        enter(list, it);
    }
}

/* Adding a component lowers the scores of the candidates near it. */
static void rescore(const scene *scene, const proposal *rules, shortlist *list)
{
    shortlist old = *list;
    list->count = 0;
    EACH (c, old.count) {
        score(scene, rules, &list->form, old.best + c);
        enter(list, old.best[c]);
    }
}

/* Takes the best candidate off the list, and refines it. */
static double develop(const scene *scene, const proposal *rules, shortlist *list,
                      component *part)
{
    stage *stage = scene->stage;
    const gathering *pool = &stage->pool;
    candidate it = list->best[0];
    memmove(list->best, list->best + 1, --list->count * sizeof it);
    score(scene, rules, &list->form, &it);
    size_t count = 0;
    EACH (i, pool->cloud.count)
        if (pool->squared[i] <= it.tube && stage->squared[i] <= it.ball) {
            stage->near.weights[count] = share_of(pool, i, 1 / pool->weights[it.points[0]]);
            stage->near.indices[count++] = pool->indices[i];
        }
    cbic_gather(&stage->near, &stage->points, count);
    *part = (component){.model.form = list->form};
    return cbic_refine(scene, part, rules->widest);
}

static bool has_hope(const shortlist *list)
{
    return list->count && list->failures < MOST_FAILURES;
}

/* Of each form's best candidate, inserts the one that gains most, if any gains. */
static bool add_best(scene *scene, const proposal *rules, shortlist *lists)
{
    component best = {0}, part;
    double best_gain = -INFINITY;
    for (shortlist *list = lists; list < lists + rules->form_count; list++) {
        if (!has_hope(list))
            continue;
        double gain = develop(scene, rules, list, &part);
        bool pays = gain > -INFINITY && part.model.width < rules->widest &&
                    gain > -rules->credit * cbic_cost(scene->stage, &part.model);
        list->failures += !pays;
        free(pays && gain > best_gain ? best.members : part.members);
        if (pays && gain > best_gain)
            best = part, best_gain = gain;
    }
    if (!best.members)
        return false;
    cbic_scene_insert(scene, &best);
    return true;
}

int cbic_propose(scene *scene, const proposal *rules)
{
    int added = 0;
    shortlist lists[rules->form_count];
    bool hope = scene->stage->pool.cloud.count >= 2;
    note_rarity(scene);
    EACH (f, hope ? rules->form_count : 0) {
        lists[f] = (shortlist){.form = rules->forms[f]};
        draw_candidates(scene, rules, lists + f);
    }
    while (hope && can_go_on(scene) && !must_stop(scene->stage)) {
        if (add_best(scene, rules, lists)) {
            added++;
            if (!rules->credit)
                cbic_scene_refit(scene, 0);
            note_rarity(scene);
            EACH (f, rules->form_count)
                rescore(scene, rules, lists + f);
        }
        hope = false;
        EACH (f, rules->form_count)
            hope |= has_hope(lists + f);
    }
    return added;
}

size_t cbic_fill_pool(stage *stage, const double *wanted)
{
    size_t count = 0;
    EACH (i, stage->points.count) {
        stage->pool.indices[count] = stage->by_place[i];
        count += wanted[stage->by_place[i]] > 0;
    }
    cbic_gather(&stage->pool, &stage->points, count);
    return count;
}
