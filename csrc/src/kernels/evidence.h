/* Turns a pixel's neighbourhood into a prediction and the mixer's inputs. */
#ifndef CBIC_EVIDENCE_H
#define CBIC_EVIDENCE_H

#include "approximate.h"
#include "diagonal.h"

#define MIN_SPREAD 0.25f
#define INPUT_LIMIT 12.0f
/* Keeps running averages from decaying into slow subnormal numbers. */
#define TRICKLE 0x1p-20f

/* The taps of one vector of pixels, read in the model's order. */
typedef struct {
    const float *cells;
    const uint32_t *offset;
} tap_cursor;

INLINE vf next_tap(tap_cursor *taps)
{
    return load(taps->cells + *taps->offset++);
}

INLINE vf mean_magnitude(tap_cursor *taps, int count)
{
    vf sum = magnitude(next_tap(taps));
    for (int i = 1; i < count; i++)
        sum += magnitude(next_tap(taps));
    return sum * (1.0f / count);
}

#define EACH_GROUP(group, front, kind)                                                         \
    for (const cbic_group *                                                                    \
             group = (front)->model->groups + (front)->shape.first_group[kind],                \
            *last = (front)->model->groups + (front)->shape.first_group[(kind) + 1];           \
         group < last; group++)

/* Differences keep flat areas exact, and two sums halve the wait. */
INLINE vf predict(const wavefront *front, tap_cursor cursor)
{
    const float *coefficient = front->coefficients;
    tap_cursor *taps = &cursor;
    vf origin = load(taps->cells + *taps->offset), even = {0}, odd = {0};
    EACH_GROUP (group, front, CBIC_GROUP_LINEAR) {
        vf anchor = next_tap(taps);
        int terms = group->taps - 1;
        for (; terms >= 2; terms -= 2) {
            even = fused(splat(*coefficient++), next_tap(taps) - anchor, even);
            odd = fused(splat(*coefficient++), next_tap(taps) - anchor, odd);
        }
        if (terms)
            even = fused(splat(*coefficient++), next_tap(taps) - anchor, even);
    }
    return clamp(origin + (even + odd), 0, front->top);
}

/* Where a vector of pixels goes in the batch. With search, only some go. */
typedef struct {
    float *column;
    int position; /* on the diagonal */
    bool packs;
    vi order;
} batch_slot;

INLINE void put_row(const batch_slot *slot, int row, vf value)
{
    store(slot->column + row * ROW, slot->packs ? permute(value, slot->order) : value);
}

INLINE vf relative(vf difference, vf per_spread)
{
    return clamp(difference * per_spread, -INPUT_LIMIT, INPUT_LIMIT);
}

/* Held to its range in training, it cannot mislead the mixer on unfamiliar data. */
INLINE vf within_range(vf input, const float range[2])
{
    return clamp(input, range[0], range[1]) - 0.5f * (range[0] + range[1]);
}

typedef struct {
    vf prediction, per_spread, log_spread;
    int next_row;
} evidence;

/* Fills the rows that depend only on the prediction and the taps. */
INLINE evidence gather_evidence(const wavefront *front, tap_cursor taps, vf prediction,
                                const batch_slot *slot)
{
    const cbic_model *model = front->model;
    const cbic_model_shape *shape = &front->shape;
    int row = first_input_row(shape);

    vf spread = splat(MIN_SPREAD);
    taps.offset += shape->first_tap[CBIC_GROUP_SPREAD];
    EACH_GROUP (group, front, CBIC_GROUP_SPREAD)
        spread += mean_magnitude(&taps, group->taps);
    put_row(slot, CBIC_ROW_PREDICTION, prediction);
    put_row(slot, CBIC_ROW_SPREAD, spread);

    vf log_spread = rough_log2(spread), per_spread = 1 / spread;
    vf brightness = rough_log2(larger(prediction + front->brightness_offset, splat(0)) + 16);
    put_row(slot, row++, within_range(log_spread, model->spread_range));
    put_row(slot, row++, within_range(brightness, model->brightness_range));

    for (int i = taps_of(shape, CBIC_GROUP_LEVELS); i; i--)
        put_row(slot, row++, relative(next_tap(&taps) - prediction, per_spread));
    for (int i = taps_of(shape, CBIC_GROUP_ERRORS); i; i--)
        put_row(slot, row++, relative(next_tap(&taps), per_spread));
    EACH_GROUP (group, front, CBIC_GROUP_MAGNITUDE)
        put_row(slot, row++,
                rough_log2(mean_magnitude(&taps, group->taps) + MIN_SPREAD) - log_spread);
    for (int i = taps_of(shape, CBIC_GROUP_EQUAL); i; i -= 2) {
        vf first = next_tap(&taps);
        put_row(slot, row++, only_where(first == next_tap(&taps), splat(1)));
    }
    for (int k = 0; k < shape->tap_candidates; k++)
        put_row(slot, CBIC_ROW_CANDIDATES + k, next_tap(&taps));
    return (evidence){prediction, per_spread, log_spread, row};
}

#define SLOW_RATE 0.125f

INLINE void average_slowly(const float *west, const float *north_east, vf value, float *out)
{
    store(out,
          fused(load(west) + load(north_east), splat((1 - SLOW_RATE) / 2), value * SLOW_RATE));
}

/* Updates the fields from a diagonal's levels. Until now, its error cells have
 * held the predictions. */
INLINE void learn_errors(const wavefront *front, diagonal d)
{
    const float *levels = own_cells(front, d, CBIC_FIELD_LEVEL);
    float *errors = own_cells(front, d, CBIC_FIELD_ERROR);
    float *trend = own_cells(front, d, CBIC_FIELD_TREND),
          *noise = own_cells(front, d, CBIC_FIELD_NOISE);
    const float *trend_west = tap_cells(front, d, WEST(CBIC_FIELD_TREND));
    const float *trend_north_east = tap_cells(front, d, NORTH_EAST(CBIC_FIELD_TREND));
    const float *noise_west = tap_cells(front, d, WEST(CBIC_FIELD_NOISE));
    const float *noise_north_east = tap_cells(front, d, NORTH_EAST(CBIC_FIELD_NOISE));

    for (int at = 0; at < d.count; at += LANES) {
        vf level = load(levels + at), error = level - load(errors + at);
        store(errors + at, error);
        average_slowly(trend_west + at, trend_north_east + at, level + TRICKLE, trend + at);
        average_slowly(noise_west + at, noise_north_east + at, magnitude(error) + TRICKLE,
                       noise + at);
    }
    extend_ends(errors, d.count);
    extend_ends(trend, d.count);
    extend_ends(noise, d.count);
}

#endif
