/* Real surfaces are sampled unevenly, and their noise varies, so the loss is lowest with a
 * table or a wall in several pieces. This makes one structure of them again. */
#include "scene.h"

/* One shape may miss the points of both by this much more than their own shapes do. */
#define JOINT_MISFIT 1.5
/* It may miss those of either by this many times their noise. */
#define PIECE_MISFIT 3.0
/* The gap between pieces that touch, in spacings of the sparser one's points. */
#define WIDEST_GAP 3.0
/* The most that the noise varies along one structure. */
#define NOISE_RATIO 6
/* How far a scanner bends a flat surface, as a share of its size. */
#define WARP 0.003
/* Scraps are this many times the usual width, and this uneven. */
#define THICK 3
#define PATCHY 2

/* Part of the points in `near`, as a gathering of its own. */
static gathering slice(gathering near, size_t first, size_t count)
{
    near.cloud.columns += first;
    near.along += first;
    near.weights += first;
    near.squared += first;
    near.cloud.count = count;
    return near;
}

/* The side of a square as large as the extent, shared among `parts`. */
static double side_of(const cbic_structure *model, double parts)
{
    return pow(cbic_extent_size(model) / parts, 1.0 / MAX(model->form.rank, 1));
}

/* Whether some of a piece's points lie on another's shape, as a stacked sheet's do not. */
static bool meets(const gathering *own, const cbic_structure *other)
{
    cbic_measure(&other->form, other->shape, 1, &own->cloud, own->squared);
    size_t count = own->cloud.count;
    return SUM(i, count, own->squared[i] < square(2 * other->width)) > 0.05 * count;
}

static double gap_between(const cbic_structure *joint, const gathering own[2])
{
    cbic_structure boxes[2] = {*joint, *joint};
    double gap = 0;
    EACH (side, 2)
        cbic_enclose(boxes + side, own + side);
    EACH (a, joint->form.rank)
        gap = fmax(gap, fmax(boxes[0].low[a], boxes[1].low[a]) -
                            fmin(boxes[0].high[a], boxes[1].high[a]));
    return gap;
}

/* Fits `joined` to both, and returns how badly it fits: below 1 if they are one structure. */
static double misfit(const scene *scene, const component *pair[2], component *joined)
{
    stage *stage = scene->stage;
    const cbic_structure *a = &pair[0]->model, *b = &pair[1]->model;
    if (a->clutter || b->clutter || !same_form(&a->form, &b->form) ||
        fmax(pair[0]->grain, pair[1]->grain) >
            NOISE_RATIO * fmin(pair[0]->grain, pair[1]->grain))
        return INFINITY;
    size_t count = cbic_list_members(scene, pair[1], cbic_list_members(scene, pair[0], 0));
    cbic_gather(&stage->near, &stage->points, count);
    gathering own[2] = {slice(stage->near, 0, pair[0]->count),
                        slice(stage->near, pair[0]->count, pair[1]->count)};
    if (!meets(own, b) && !meets(own + 1, a))
        return INFINITY;
    cbic_structure *joint = &joined->model;
    *joint = *a;
    if (!cbic_fit_model(stage, joint) || joint->clutter)
        return INFINITY;

    /* What stands on a surface hides part of it, so its pieces may lie further apart. */
    double gap = gap_between(joint, own);
    bool surface = a->form.rank > 1;
    bool touch = gap <= WIDEST_GAP * fmax(side_of(a, a->mass), side_of(b, b->mass));
    if (!touch && !(surface && gap < fmax(side_of(a, 1), side_of(b, 1))))
        return INFINITY;

    double warp = surface && touch ? WARP : 0;
    joined->grain = sqrt((a->mass * square(pair[0]->grain) + b->mass * square(pair[1]->grain)) /
                         (a->mass + b->mass));
    double worst = joint->width / hypot(joined->grain, warp * side_of(joint, 1)) / JOINT_MISFIT;
    EACH (side, 2) {
        const cbic_structure *piece = &pair[side]->model;
        double bend = warp * sqrt(side_of(piece, 1) * side_of(joint, 1));
        double off = sqrt(cbic_mean_squared_distance(own + side) / codimension(&a->form));
        worst = fmax(worst, off / fmin(hypot(piece->width, bend), joint->width) / PIECE_MISFIT);
    }
    return worst;
}

/* Joins a component with its best partner, if it has one. */
static bool join_one(scene *scene, int number)
{
    component best = {0};
    double least = 1;
    int partner = -1;
    for (int k = 0; k < scene->count; k++) {
        const component *pair[2] = {scene->components + number, scene->components + k};
        component joined = {0};
        double badness = k == number ? INFINITY : misfit(scene, pair, &joined);
        if (badness < least)
            least = badness, partner = k, best = joined;
    }
    if (partner < 0)
        return false;
    cbic_scene_drop(scene, MAX(number, partner));
    cbic_scene_drop(scene, MIN(number, partner));
    if (cbic_find_members(scene, &best, false) > -INFINITY)
        cbic_scene_insert(scene, &best);
    free(best.members);
    return true;
}

/* The width of the structure that holds the middle point, with points in order of width. */
static double usual_width(const scene *scene)
{
    double usual = INFINITY;
    EACH (k, scene->count) {
        double width = scene->components[k].model.width, balance = 0;
        EACH (other, scene->count) {
            const cbic_structure *model = &scene->components[other].model;
            balance += model->clutter ? 0 : model->width <= width ? model->mass : -model->mass;
        }
        usual = balance >= 0 ? fmin(usual, width) : usual;
    }
    return usual;
}

/* A thick shape with a patchy extent is drawn through scraps of other things. */
static void mark_scraps(scene *scene)
{
    gathering *near = &scene->stage->near;
    double thick = THICK * usual_width(scene);
    EACH (k, scene->count) {
        cbic_structure *model = &scene->components[k].model;
        if (model->width <= thick)
            continue;
        cbic_gather(near, &scene->stage->points,
                    cbic_list_members(scene, scene->components + k, 0));
        locate_near(model, near);
        model->clutter |= cbic_patchiness(model, near) > PATCHY;
    }
}

void cbic_join_pieces(scene *scene)
{
    mark_scraps(scene);
    EACH (k, scene->count)
        scene->components[k].grain = scene->components[k].model.width;
    /* A joined component goes to the end, and so has another turn. */
    for (int k = 0; k < scene->count && !must_stop(scene->stage);)
        k += !join_one(scene, k);
}
