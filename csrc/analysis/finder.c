/* The search with nothing to tune: add, remove and replace components while the loss falls. */
#include "scene.h"

/* The background is at least this wide, so that a lone line or plane stands out from it. */
#define NARROWEST_BACKGROUND 0.25

enum {
    FIRST_SAMPLE = 512,
    USUAL_SAMPLE = 2048,
    FIRST_BATCH = 64,
    MOST_CANDIDATES = 8192,
    MOST_ROUNDS = 4
};

typedef struct {
    stage stage;
    scene scene, trial;
} finder;

/* Pools the points that are more likely outliers than not. */
static size_t pool_outliers(const scene *scene)
{
    stage *stage = scene->stage;
    double *lead = stage->near.gains;
    EACH (i, stage->points.count)
        lead[i] = 2 * scene->background - intensity_at(scene, i);
    EACH (k, scene->count) {
        const component *part = scene->components + k;
        EACH (i, part->model.clutter ? part->count : 0)
            lead[part->members[i].index] += 2 * part->members[i].intensity;
    }
    return cbic_fill_pool(stage, lead);
}

/* The more points define a shape, the more draws it takes to hit a structure with all. */
static size_t enough_candidates(const cbic_search *search, size_t pool_size)
{
    int points = 1;
    EACH (f, search->form_count)
        points = MAX(points, search->forms[f].points);
    return MIN(pool_size * (points < 3 ? 4 : 16), MOST_CANDIDATES);
}

/* Batches grow while nothing is found, so that plain structures are found with few. */
static int add_structures(scene *scene)
{
    const cbic_search *search = scene->stage->search;
    int total = 0;
    for (size_t batch = FIRST_BATCH; total < 2 * CBIC_MOST_STRUCTURES;) {
        size_t enough = enough_candidates(search, pool_outliers(scene));
        int added =
            cbic_propose(scene, &(proposal){search->forms, search->form_count,
                                            .candidates = MIN(batch, enough),
                                            .widest = batch < enough ? THIN : INFINITY});
        total += added;
        if (!added && batch >= enough)
            break;
        batch *= added ? 1 : 4;
    }
    return total;
}

/* Outliers that do not fill their bounding box would otherwise look like thick structures. */
static int add_clutter(scene *scene)
{
    const cbic_form *box = &scene->stage->clutter;
    if (!box->points || !pool_outliers(scene))
        return 0;
    return cbic_propose(scene, &(proposal){box, 1, .candidates = 16, .widest = INFINITY});
}

static void search_sample(finder *finder, size_t largest)
{
    stage *stage = &finder->stage;
    scene *scene = &finder->scene;
    EACH (i, stage->points.count)
        stage->by_place[i] = (uint32_t)i;
    cbic_order_by_place(&stage->points, stage->by_place, stage->points.count);

    for (int round = 0; round < MOST_ROUNDS; round++) {
        int added = add_structures(scene);
        /* With every point in use, small gains are real, so each component is tried afresh. */
        bool whole = stage->points.count == stage->search->all_points && largest == SIZE_MAX;
        if (!(added + add_clutter(scene)) && round && !whole)
            break;
        cbic_scene_refit(scene, whole ? 2 : 1);
        EACH (k, whole ? scene->count : 0)
            scene->components[k].settled = false;
        if (!cbic_revise(scene, &finder->trial, largest))
            break;
    }
}

static void measure_volumes(stage *stage)
{
    const cbic_cloud *points = &stage->search->points;
    stage->volume = stage->bulk_volume = 1;
    EACH (j, points->dimensions) {
        const double *x = column(points, j);
        double side = GREATEST(i, points->count, x[i]) - LEAST(i, points->count, x[i]);
        side = fmax(side, NARROWEST_BACKGROUND);
        stage->volume *= side;
        stage->bulk_volume *= fmin(side, 1.25); /* a few strays do not raise every cost */
    }
}

/* Starts on a sample, and takes more points while its outliers might hide structures, or
 * while searching costs little beside labelling. Returns whether it ran out of them. */
static bool search_all(finder *finder)
{
    stage *stage = &finder->stage;
    scene *scene = &finder->scene;
    size_t total = stage->search->points.count;
    size_t first = stage->points.count =
        stage->search->all_points <= USUAL_SAMPLE ? total : MIN(total, FIRST_SAMPLE);
    scene->background = stage->points.count / stage->volume;
    bool wants_more;
    for (;;) {
        size_t count = stage->points.count;
        /* Those that an earlier sample showed well have had their turn. */
        search_sample(finder, count == first ? SIZE_MAX : FIRST_SAMPLE);
        wants_more = count < USUAL_SAMPLE || pool_outliers(scene) >= count / 4 ||
                     stage->search->all_points >= 64 * count;
        wants_more &= can_go_on(scene);
        if (count == total || !wants_more)
            break;
        cbic_scene_resample(scene, MIN(total, 4 * count));
        cbic_scene_refit(scene, 1);
    }
    cbic_scene_refit(scene, stage->points.count < total ? 1 : 6);
    cbic_join_pieces(scene);
    return wants_more;
}

/* A few dozen points give only a rough noise, and structures often share theirs. So each
 * width moves toward the mean, as far as the spread between them is down to chance. */
static void pool_widths(cbic_findings *found)
{
    double count = 0, sum = 0, squares = 0, chance = 0;
    EACH (k, found->count) {
        const cbic_structure *model = found->structures + k;
        if (model->clutter)
            continue;
        count++;
        sum += log(model->width);
        squares += square(log(model->width));
        chance += 1 / model->mass;
    }
    if (count < 3)
        return;
    double spread = fmax((squares - sum * sum / count) / (count - 1) - chance / count, 0);
    EACH (k, found->count) {
        cbic_structure *model = found->structures + k;
        if (!model->clutter)
            model->width *= exp((sum / count - log(model->width)) / (1 + spread * model->mass));
    }
}

int cbic_find_structures(const cbic_search *search, cbic_findings *found)
{
    finder *finder = calloc(1, sizeof *finder);
    if (!finder)
        return -1;
    size_t room = search->points.count;
    int dimensions = search->points.dimensions;
    stage *shared = &finder->stage;
    *shared = (stage){
        .search = search,
        .points = search->points,
        .clutter = dimensions <= CBIC_MOST_RANK ? cbic_flat_form(dimensions, dimensions)
                                                : (cbic_form){0},
        .random = {search->seed},
        .squared = malloc(room * sizeof(float)),
        .by_place = malloc(room * sizeof(uint32_t)),
    };
    double *intensities = calloc(2 * room, sizeof *intensities);
    /* Two components' members may be gathered at once. */
    bool allocated = cbic_gathering_open(&shared->near, 2 * room, dimensions) &&
                     cbic_gathering_open(&shared->pool, room, dimensions) && shared->squared &&
                     shared->by_place && intensities;
    if (allocated) {
        finder->scene.stage = finder->trial.stage = shared;
        finder->scene.structured = intensities;
        finder->trial.structured = intensities + room;
        measure_volumes(shared);
        found->wants_more = search_all(finder);
        found->background = finder->scene.background;
        found->count = finder->scene.count;
        EACH (k, found->count)
            found->structures[k] = finder->scene.components[k].model;
        pool_widths(found);
    }
    allocated &= !shared->out_of_memory;
    cbic_scene_clear(&finder->scene);
    cbic_scene_clear(&finder->trial);
    cbic_gathering_close(&shared->near);
    cbic_gathering_close(&shared->pool);
    free(shared->squared);
    free(shared->by_place);
    free(intensities);
    free(finder);
    return allocated ? 0 : -1;
}
