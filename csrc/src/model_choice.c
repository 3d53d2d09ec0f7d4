#include "model_choice.h"

#include <stdlib.h>

#include "predictor.h"

enum { TRAIT_SAMPLES = 512, NOVEL_SAMPLES = 48 };

/* Search is likely to be smaller or faster when a plane is mostly flat, or
 * equals a neighbour often, or far more often than it misses one by a level. */
plane_traits cbic_find_traits(const workspace *space, const int32_t *canvas)
{
    const wavefront *front = &space->front;
    int samples = 0, most_samples = front->height < 2 ? 0 : space->plane.count / 16;
    int flat = 0, equal = 0, near = 0, novel = 0, unchanged = 0;
    /* A sparse page takes longer to show whether it follows the earlier plane. */
    while (samples < most_samples &&
           (samples < TRAIT_SAMPLES || (space->earlier_planes && novel < NOVEL_SAMPLES))) {
        uint32_t draw = scramble(++samples);
        int x = 1 + draw % (front->width - 1), y = 1 + scramble(draw) % (front->height - 1);
        const int32_t *at = canvas + (size_t)y * front->width + x;
        int west = abs(at[0] - at[-1]), north = abs(at[0] - at[-front->width]);
        if (!west && !north && at[0] == at[-front->width - 1]) {
            flat++;
            continue;
        }
        equal += !west + !north;
        near += (west == 1) + (north == 1);
        /* Two unrelated pages share their background, so only novel pixels count. */
        novel += west && north;
        unchanged += west && north && space->earlier_planes &&
                     *cell(front, CBIC_FIELD_LEVEL_1, x + front->lag * y, y) == at[0];
    }
    int busy = samples - flat;
    bool fits_entries = level_count(&space->map) <= 1 << 16;
    return (plane_traits){
        .is_repetitive =
            fits_entries && (flat > busy || 8 * (equal - near) > busy || 4 * equal > 3 * busy),
        .is_flat = flat > 7 * busy,
        .is_unchanged = space->earlier_planes && 3 * unchanged >= 2 * novel};
}

static bool suits(const cbic_model *model, plane_traits traits)
{
    return model->use == CBIC_USE_ALWAYS ||
           (model->use == CBIC_USE_IF_REPETITIVE &&
            (traits.is_repetitive || traits.is_unchanged)) ||
           (model->use == CBIC_USE_IF_UNCHANGED && (traits.is_unchanged || traits.is_flat)) ||
           (model->use == CBIC_USE_IF_CLOSE && traits.is_close);
}

const cbic_model *cbic_find_model(const workspace *space, int earlier_planes,
                                  plane_traits traits)
{
    const cbic_library *library = space->job->library;
    const cbic_model *best = NULL;
    for (uint32_t i = 0; i < library->header->model_count; i++) {
        const cbic_model *model = &library->models[i];
        if (model->effort == space->job->header.effort &&
            model->earlier_planes <= earlier_planes && suits(model, traits) &&
            (!best || model->earlier_planes > best->earlier_planes))
            best = model;
    }
    return best;
}

plane_help cbic_measure_help(const workspace *space, cbic_field last)
{
    const wavefront *front = &space->front;
    const cbic_tap *anchor = front->model->taps;
    int first = 0, end = 0;
    for (int group = 0; group < groups_of(&front->shape, CBIC_GROUP_LINEAR); group++) {
        int terms = front->model->groups[group].taps - 1;
        first += anchor->field == CBIC_FIELD_LEVEL ? terms : 0;
        end += anchor->field <= last ? terms : 0;
        anchor += terms + 1;
    }
    /* Any terms fit a few samples a little by chance. */
    double by_chance = 12.0 * (end - first) / space->plane.count;
    double left = cbic_share_left(space->equations, front->shape.terms, first, end) + by_chance;
    return left < 0.5 ? GREAT_HELP : left < 0.96 ? SOME_HELP : NO_HELP;
}
