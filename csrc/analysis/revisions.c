/* The moves that undo a greedy choice: remove a component, or replace it. */
#include "moves.h"
#include "scene.h"

/* What is found inside a component must be thinner than it, not merely denser. */
#define THINNER 0.75
/* The share of its cost that it may owe while the thick one still holds its points. */
#define CREDIT 0.8
/* A piece within this many widths of another's shape may be part of it. */
#define IN_LINE 6

/* With WELL_FIXED points, a fit is not at the mercy of a few. */
enum { WELL_FIXED = 100, PEEL_CANDIDATES = 128 };

typedef struct {
    scene *scene, *trial;
    size_t largest;
    double loss, trial_loss, least_gain;
} revision;

/* Changes a trial scene from which `part` was taken, and says whether that gains. */
typedef bool attempt(revision *state, component *part, int variant);

static bool trial_gains(revision *state)
{
    cbic_scene_refit(state->trial, 0);
    state->trial_loss = cbic_scene_loss(state->trial);
    return state->loss - state->trial_loss > state->least_gain;
}

static bool leave_out(revision *state, component *part, int variant)
{
    (void)variant;
    /* Refitting the rest wins back little for each point. */
    return cbic_scene_loss(state->trial) - state->loss < part->model.mass && trial_gains(state);
}

/* Inserts a component of `form`, fitted to the weighted points in stage->near. */
static void insert_fitted(scene *scene, const cbic_form *form)
{
    component part = {.model.form = *form};
    if (cbic_fit_model(scene->stage, &part.model) &&
        cbic_find_members(scene, &part, false) > -INFINITY)
        cbic_scene_insert(scene, &part);
    else
        free(part.members);
}

/* The component of the same form whose shape passes nearest the points in stage->near. */
static int nearest_in_line(const scene *scene, const cbic_structure *piece)
{
    gathering *near = &scene->stage->near;
    double least = square(IN_LINE * piece->width) * codimension(&piece->form);
    int nearest = -1;
    EACH (k, scene->count) {
        const cbic_structure *other = &scene->components[k].model;
        if (!same_form(&other->form, &piece->form) || other->width > IN_LINE * piece->width)
            continue;
        cbic_measure(&other->form, other->shape, 1, &near->cloud, near->squared);
        if (cbic_mean_squared_distance(near) < least)
            least = cbic_mean_squared_distance(near), nearest = (int)k;
    }
    return nearest;
}

/* Removes a piece in favour of another that it continues, which would not grow across a gap. */
static bool hand_over(revision *state, component *piece, int variant)
{
    (void)variant;
    scene *trial = state->trial;
    cbic_weigh_members(trial, piece);
    int heir = nearest_in_line(trial, &piece->model);
    if (heir < 0)
        return false;
    size_t count = cbic_list_members(trial, trial->components + heir, piece->count);
    cbic_gather(&trial->stage->near, &trial->stage->points, count);
    cbic_scene_drop(trial, heir);
    insert_fitted(trial, &piece->model.form);
    return trial_gains(state);
}

static bool recast(revision *state, component *old, int form_number)
{
    const stage *stage = state->trial->stage;
    bool as_clutter = form_number == stage->search->form_count;
    const cbic_form *form = as_clutter ? &stage->clutter : stage->search->forms + form_number;
    if (same_form(form, &old->model.form) ||
        (as_clutter && (!form->points || old->model.width < THIN)))
        return false;
    cbic_weigh_members(state->trial, old);
    insert_fitted(state->trial, form);
    return trial_gains(state);
}

/* Part of a structure can hold a fit at a slight angle to the rest. A blur shakes it loose. */
static bool stretch(revision *state, component *part, int much)
{
    cbic_structure *model = &part->model;
    if (model->mass > WELL_FIXED || model->clutter)
        return false;
    model->width *= much ? 5 : 2;
    EACH (a, model->form.rank) {
        double side = model->high[a] - model->low[a];
        model->low[a] -= side, model->high[a] += side;
        model->mass *= 1.5;
    }
    if (cbic_find_members(state->trial, part, true) == -INFINITY)
        return false;
    cbic_weigh_members(state->trial, part);
    if (cbic_refine(state->trial, part, INFINITY) == -INFINITY)
        return false;
    cbic_scene_insert(state->trial, part);
    return trial_gains(state);
}

/* Refitting never cuts a component in two, however empty its middle is. */
static bool split(revision *state, component *whole, int variant)
{
    (void)variant;
    scene *trial = state->trial;
    gathering *near = &trial->stage->near;
    const cbic_structure *model = &whole->model;
    int axis = 0;
    double position = 0, worth_trying = cbic_cost(trial->stage, model) / 2;
    if (cbic_find_members(trial, whole, false) == -INFINITY ||
        cbic_widest_gap(model, near, &axis, &position) < worth_trying)
        return false;
    EACH (side, 2) {
        cbic_weigh_members(trial, whole);
        locate_near(model, near);
        EACH (i, near->cloud.count)
            near->weights[i] *= (positions(near, axis)[i] < position) == side;
        insert_fitted(trial, &model->form);
    }
    return trial_gains(state);
}

/* Looks for thinner structures among a component's members. It stays meanwhile, or they would
 * swell to take its place; afterwards it stays only if it still pays. */
static bool peel(revision *state, component *thick, int variant)
{
    (void)variant;
    scene *trial = state->trial;
    stage *stage = trial->stage;
    double *wanted = memset(stage->near.gains, 0, stage->points.count * sizeof *wanted);
    EACH (i, thick->count)
        wanted[thick->members[i].index] = 1;
    proposal rules = {stage->search->forms, stage->search->form_count,
                      .candidates = MIN(cbic_fill_pool(stage, wanted), PEEL_CANDIDATES),
                      .widest = codimension(&thick->model.form) ? THINNER * thick->model.width
                                                                : INFINITY,
                      .credit = CREDIT};
    thick->doubted = true;
    cbic_scene_insert(trial, thick);
    if (!cbic_propose(trial, &rules))
        return false;
    bool gains = trial_gains(state);
    for (int k = 0; k < trial->count; k++) {
        if (trial->components[k].doubted && !gains) {
            cbic_scene_drop(trial, k);
            return trial_gains(state);
        }
        trial->components[k].doubted = false;
    }
    return gains;
}

static bool try_each(revision *state, int number, attempt *change, int variants)
{
    bool gains = false;
    for (int variant = 0; variant < variants && !gains; variant++) {
        component part;
        cbic_scene_copy(state->trial, state->scene);
        if (must_stop(state->scene->stage))
            return false;
        cbic_scene_take(state->trial, number, &part);
        gains = change(state, &part, variant);
        free(part.members);
    }
    return gains;
}

static double weigh(void *search, int number, move kind, double to_beat)
{
    revision *state = search;
    component *old = state->scene->components + number;
    int forms = state->scene->stage->search->form_count;
    if (old->settled || (old->count > state->largest && old->model.width < THIN) ||
        !can_go_on(state->scene))
        return to_beat;
    if (kind == REMOVE
            ? try_each(state, number, leave_out, 1) || try_each(state, number, hand_over, 1)
            : try_each(state, number, recast, forms + 1) ||
                  try_each(state, number, stretch, 2) || try_each(state, number, split, 1) ||
                  try_each(state, number, peel, 1))
        return state->loss - state->trial_loss;
    old->settled = kind == REPLACE;
    return to_beat;
}

static void make(void *search, int number, move kind)
{
    revision *state = search;
    (void)number, (void)kind;
    cbic_scene_copy(state->scene, state->trial);
    state->loss = state->trial_loss;
}

bool cbic_revise(scene *scene, struct scene *trial, size_t largest)
{
    const cbic_search *search = scene->stage->search;
    /* What a sample barely gains is as likely an accident of the draw. */
    double least_gain = scene->stage->points.count < search->all_points ? 10 : 0.1;
    double loss = cbic_scene_loss(scene);
    revision state = {scene, trial, largest, loss, loss, least_gain};
    cbic_descend(&(descent){&state, &scene->count, weigh, make, least_gain, .eager = true,
                            search->cancel});
    return state.loss < loss;
}
