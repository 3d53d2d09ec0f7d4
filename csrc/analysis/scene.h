/* Points as a Poisson process: uniform outliers, plus a component for each structure.
 * The loss is its negative log likelihood, plus the cost of describing the components. */
#ifndef CBIC_SCENE_H
#define CBIC_SCENE_H

#include "candidates.h"
#include "structures.h"

/* Narrower than this, a region is a structure's noise and not clutter. */
#define NARROWEST_CLUTTER (1.0 / 12)

/* Structures thinner than this are added first, and are never taken for clutter. */
#define THIN 0.01
#define LEAST_WIDTH 1e-5
/* A few seconds. */
#define MOST_WORK 2e9

typedef struct {
    uint32_t index;
    float weight;     /* its share of the point when last fitted */
    double intensity; /* there */
} member;

typedef struct {
    cbic_structure model;
    member *members;
    size_t count;
    bool settled; /* no move gained, and it has not been refitted since */
    bool doubted; /* a replacement is on trial */
    double grain; /* while joining: the width of the pieces that it is made of */
} component;

/* Some of the points, with room for a value or a position of each. */
typedef struct {
    cbic_cloud cloud;
    double *coordinates, *along, *weights, *gains, *inside;
    int32_t *slots;
    float *squared;
    uint32_t *indices;
} gathering;

/* What all versions of a scene share. */
typedef struct {
    const cbic_search *search;
    cbic_cloud points; /* those in use */
    double volume, bulk_volume;
    cbic_form clutter; /* a box; it has no points if there are too many dimensions */
    generator random;
    gathering near;
    gathering pool; /* what candidates are drawn from, in order of place */
    float *squared;
    uint32_t *by_place;
    double work; /* so far, in steps of about a nanosecond */
    bool out_of_memory;
} stage;

typedef struct scene {
    stage *stage;
    int count;
    component components[CBIC_MOST_STRUCTURES];
    double *structured; /* the components' summed intensity at each point */
    double background;
} scene;

static inline bool must_stop(const stage *stage)
{
    return stage->out_of_memory || is_set(stage->search->cancel);
}

/* Whether there is room for two more components, as a split needs, and work left to spend.
 * Data with no clear structure could otherwise be carved up for minutes. */
static inline bool can_go_on(const scene *scene)
{
    return scene->count + 2 <= CBIC_MOST_STRUCTURES && scene->stage->work < MOST_WORK;
}

/* Taking a component's intensity out again can leave a little less than nothing. */
static inline double intensity_at(const scene *scene, size_t point)
{
    return scene->background + MAX(scene->structured[point], 0);
}

static inline int codimension(const cbic_form *form)
{
    return form->dimensions - form->rank;
}

/* Past three dimensions, distances are not vectorised. */
static inline double measuring_work(const cbic_form *form, size_t points)
{
    return (double)points * form->dimensions * (form->dimensions > 3 ? 1 + form->rank : 0.25);
}

static inline bool same_form(const cbic_form *a, const cbic_form *b)
{
    return a->unit == b->unit && a->rank == b->rank;
}

static inline double *positions(const gathering *near, size_t axis)
{
    return near->along + axis * near->cloud.stride;
}

static inline void locate_near(const cbic_structure *model, gathering *near)
{
    cbic_locate(&model->form, model->shape, &near->cloud, near->along);
}

/* scene.c */
void cbic_scene_insert(scene *scene, component *part); /* which the scene then owns */
void cbic_scene_take(scene *scene, int number, component *part);
void cbic_scene_drop(scene *scene, int number);
void cbic_scene_copy(scene *to, const scene *from);
void cbic_scene_clear(scene *scene);
void cbic_scene_refit(scene *scene, int whole_sweeps);
void cbic_scene_resample(scene *scene, size_t count);
double cbic_scene_loss(const scene *scene);
/* Appends a component's members and shares to the first `count` in stage->near, and returns
 * the new count. */
size_t cbic_list_members(const scene *scene, const component *part, size_t count);

/* structure.c */
double cbic_extent_size(const cbic_structure *model);
double cbic_cost(const stage *stage, const cbic_structure *model);
/* The intensity is peak * exp(falloff * squared distance), out to `reach` squared. */
typedef struct {
    double peak, falloff;
    float reach;
} profile;
profile cbic_profile(const cbic_structure *model);
/* Copies points into `near`, by its indices. */
void cbic_gather(gathering *near, const cbic_cloud *points, size_t count);
/* Gathers the points within reach, with their squared distances and positions. */
void cbic_gather_near(gathering *near, const cbic_structure *model, const cbic_cloud *points,
                      float *squared);
double cbic_mean_squared_distance(const gathering *near); /* by weight */
bool cbic_gathering_open(gathering *near, size_t room, int dimensions);
void cbic_gathering_close(gathering *near);

/* extent.c */
/* Turns the axes to follow the edges of the weighted points. */
void cbic_square_up(cbic_structure *model, gathering *near);
/* The box around the points with some weight. */
void cbic_enclose(cbic_structure *model, const gathering *near);
/* Sets near->inside to 1 for the points within the extent, and to 0 for the rest. */
void cbic_mark_inside(const cbic_structure *model, gathering *near);
/* Chooses the extent that gains most, given what each point gains and what area costs. */
void cbic_scan_extent(cbic_structure *model, gathering *near, double density);
/* What leaving out the emptiest band across the extent would gain, and where it is. */
double cbic_widest_gap(const cbic_structure *model, gathering *near, int *axis,
                       double *position);
/* The variance of counts over cells of the extent, over their mean: 1 if points are even. */
double cbic_patchiness(const cbic_structure *model, const gathering *near);

/* component.c: the component is not in the scene, whose intensity is that of the rest. */
/* Gathers the members in stage->near, with their shares. */
void cbic_weigh_members(const scene *scene, component *part);
/* Fits shape, noise, extent and mass to the weighted points in stage->near. */
bool cbic_fit_model(stage *stage, cbic_structure *model);
/* Finds its members, and its extent if `scan`. Returns how far it would lower the loss. */
double cbic_find_members(const scene *scene, component *part, bool scan);
/* Both, from the weighted points in stage->near. The gain is -infinity if nothing is left. */
double cbic_step(const scene *scene, component *part);
/* Steps until the gain settles, or it swells past `widest`. */
double cbic_refine(const scene *scene, component *part, double widest);

/* proposals.c */
typedef struct {
    const cbic_form *forms;
    int form_count;
    size_t candidates; /* for each form */
    double widest;
    /* The share of its cost that a component may leave unpaid, for the caller to settle. */
    double credit;
} proposal;
/* Pools the points whose `wanted` is positive, and returns how many. */
size_t cbic_fill_pool(stage *stage, const double *wanted);
/* Adds the candidates that lower the loss, and returns how many. */
int cbic_propose(scene *scene, const proposal *rules);

/* revisions.c: removes and replaces components while the loss falls, except thin ones with over
 * `largest` members, and returns whether it did. `trial` is room to work in. */
bool cbic_revise(scene *scene, struct scene *trial, size_t largest);

/* joining.c: makes one structure of pieces that lie on one shape and touch. */
void cbic_join_pieces(scene *scene);

#endif
