/* Nearest search in the image's own past: every pixel of a window votes on this
 * one, by how much its context resembles this one's. */
#ifndef CBIC_PAST_H
#define CBIC_PAST_H

#include "evidence.h"

typedef struct {
    vf weight, level, error, error_size;
} past_vote;

INLINE void add_vote(past_vote *vote, vf weight, vf level, vf error)
{
    vote->weight += weight;
    vote->level = fused(weight, level, vote->level);
    vote->error = fused(weight, error, vote->error);
    vote->error_size = fused(weight, magnitude(error), vote->error_size);
}

/* Two votes, one broad and one that the few nearest decide, each give inputs. */
static void put_past_inputs(const wavefront *front, diagonal d, tap_cursor taps, evidence known,
                            const batch_slot *slot)
{
    const cbic_model *model = front->model;
    const uint32_t *offsets = taps.offset + front->shape.first_tap[CBIC_GROUP_PAST];
    const int size = taps_of(&front->shape, CBIC_GROUP_PAST);
    const float *levels = own_cells(front, d, CBIC_FIELD_LEVEL) + slot->position;
    const vf per_distance = known.per_spread * (1.0f / size);
    vf context[CBIC_MAX_PATCH];
    for (int i = 0; i < size; i++)
        context[i] = load(taps.cells + offsets[i]);

    past_vote votes[PAST_VOTES] = {0};
    for (int dy = -model->past_reach[1]; dy <= model->past_reach[1]; dy++)
        for (int dx = -model->past_reach[0];
             dx <= model->past_reach[0] && dx + front->lag * dy < 0; dx++) {
            /* Level fields are whole, so one step moves every tap alike. */
            const ptrdiff_t step = (ptrdiff_t)(dx + front->lag * dy) * front->stride + dy;
            const float *cells = taps.cells + step;
            vf shift = {0}, distance = {0};
            UNROLL (i, CENTRE_TAPS)
                shift += context[i] - load(cells + offsets[i]);
            shift *= 1.0f / CENTRE_TAPS;
            for (int i = 0; i < size; i++)
                distance += magnitude(context[i] - load(cells + offsets[i]) - shift);

            vf level = load(levels + step) + shift - known.prediction;
            vf error = load(tap_cells(front, d, (cbic_tap){CBIC_FIELD_ERROR, dx, dy}) +
                            slot->position);
            vf weight = 1 / smaller(fused(distance, per_distance, splat(0.125f)), splat(64));
            weight *= weight;
            weight *= weight;
            add_vote(&votes[0], weight, level, error);
            add_vote(&votes[1], weight * weight * weight, level, error);
        }

    int row = known.next_row;
    UNROLL (i, PAST_VOTES) {
        vf per_weight = known.per_spread / votes[i].weight;
        put_row(slot, row++, relative(votes[i].level, per_weight));
        put_row(slot, row++, relative(votes[i].error, per_weight));
        put_row(slot, row++, rough_log2(fused(votes[i].error_size, per_weight, splat(0.125f))));
        put_row(slot, row++, rough_log2(votes[i].weight) * (i ? 0.0625f : 0.25f));
    }
}

#endif
