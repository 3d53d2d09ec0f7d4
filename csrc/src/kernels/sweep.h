/* Codes a plane, diagonal by diagonal. Every effort and direction is this one
 * loop; the compiler specialises it for `plain` models, where speed matters
 * most. */
#ifndef CBIC_SWEEP_H
#define CBIC_SWEEP_H

#include "learn.h"
#include "local.h"
#include "past.h"
#include "probe.h"
#include "repeats.h"

/* What stays the same along a plane, and the present diagonal's taps. */
typedef struct {
    tap_table taps;
    uint32_t offsets[CBIC_MAX_TAPS], multipliers[CBIC_MAX_TAPS];
    repeat_counts repeats;
    uint16_t open[MAX_DIAGONAL / LANES]; /* lanes that go to the mixer, with search */
} sweeper;

INLINE void fill_row(const wavefront *front, int row, int count, float value)
{
    for (int at = 0; at < count; at += LANES)
        store(front->batch + row * ROW + at, splat(value));
}

INLINE void code_batch(direction direction, bool plain, bool searches, wavefront *front,
                       diagonal d, int count)
{
    if (plain) {
        mix(front, count);
        code_levels(direction, true, searches, front, count);
        return;
    }
    fill_row(front, CBIC_ROW_TOP, count, front->top);
    if (direction == STUDYING) {
        if (front->examples)
            cbic_offer_examples(front->examples, front->batch, example_rows(&front->shape),
                                count);
        return;
    }
    fill_row(front, ROW_WINDOW_START, count, NO_WINDOW);
    mix_to_learn(&front->shape, front->weights, front->batch, count);
    if (front->probe)
        probe_batch(front, d, count);
    code_levels(direction, false, searches, front, count);
    if (front->shape.tallies)
        tally_levels(front, count);
    if (front->model->learning_rate != 0)
        keep_for_lesson(front, count);
}

/* Puts a vector of pixels in the batch, and returns their predictions. */
INLINE vf put_pixels(bool plain, const wavefront *front, diagonal d, const sweeper *s,
                     const batch_slot *slot)
{
    tap_cursor taps = {front->cells + slot->position, s->offsets};
    vf prediction = predict(front, taps);
    if (plain)
        return gather_evidence(front, taps, prediction, slot).prediction;

    local_prediction local;
    local.linear = local.combined = prediction;
    if (front->shape.local_fits)
        predict_locally(front, d, slot->position, taps, &local);
    evidence known = gather_evidence(front, taps, local.combined, slot);
    if (front->shape.local_fits)
        known.next_row = put_local_inputs(front, &local, known, slot);
    if (taps_of(&front->shape, CBIC_GROUP_PAST))
        put_past_inputs(front, d, taps, known, slot);
    put_tally_keys(front, taps, slot);
    return known.prediction;
}

INLINE void code_all_pixels(direction direction, bool plain, wavefront *front, diagonal d,
                            const sweeper *s)
{
    float *levels = own_cells(front, d, CBIC_FIELD_LEVEL);
    float *predictions = own_cells(front, d, CBIC_FIELD_ERROR);

    for (int at = 0; at < d.count; at += LANES) {
        batch_slot slot = {.column = front->batch + at, .position = at};
        store(predictions + at, put_pixels(plain, front, d, s, &slot));
        if (direction != DECODING)
            put_row(&slot, CBIC_ROW_LEVEL, load(levels + at));
    }
    code_batch(direction, plain, false, front, d, d.count);
    if (direction == DECODING)
        for (int at = 0; at < d.count; at += LANES)
            store(levels + at, load(front->batch + CBIC_ROW_LEVEL * ROW + at));
}

INLINE batch_slot packed_slot(const wavefront *front, int count, int at, unsigned set)
{
    return (batch_slot){
        .column = front->batch + count, .position = at, .packs = true, .order = packing(set)};
}

/* Packs the contexts of the pixels that are still open into the batch, and returns how many. */
INLINE int pack_open_contexts(wavefront *front, diagonal d, const sweeper *s)
{
    int count = 0;
    for (int at = 0; at < d.count; at += LANES) {
        unsigned set = s->open[at / LANES];
        if (!set)
            continue;
        batch_slot slot = packed_slot(front, count, at, set);
        for (int k = 0; k < front->shape.contexts; k++)
            put_row(&slot, ROW_CONTEXTS + k,
                    load(front->batch + (ROW_DIAGONAL_CONTEXTS + k) * ROW + at));
        count += __builtin_popcount(set);
    }
    return count;
}

INLINE void pack_open_pixels(bool plain, wavefront *front, diagonal d, const sweeper *s)
{
    const float *levels = own_cells(front, d, CBIC_FIELD_LEVEL);
    float *predictions = own_cells(front, d, CBIC_FIELD_ERROR);
    for (int at = 0, count = 0; at < d.count; at += LANES) {
        unsigned set = s->open[at / LANES];
        if (!set)
            continue;
        batch_slot slot = packed_slot(front, count, at, set);
        vf prediction = put_pixels(plain, front, d, s, &slot);
        store(predictions + at, choose(lanes_in(set), prediction, load(predictions + at)));
        put_row(&slot, CBIC_ROW_LEVEL, load(levels + at));
        put_row(&slot, ROW_POSITION, (vf)(LANE_INDEX + at));
        put_row(&slot, ROW_REFUTED, load(front->batch + ROW_DIAGONAL_REFUTED * ROW + at));
        count += __builtin_popcount(set);
    }
}

INLINE void code_with_search(direction direction, bool plain, wavefront *front, diagonal d,
                             sweeper *s)
{
    size_t first_step = front->coder.turn;
    code_repeats(direction, front, d, s->offsets, s->multipliers, &s->repeats, s->open);
    if (!plain && front->probe)
        probe_repeats(front, d, first_step);
    int count = pack_open_contexts(front, d, s);
    if (!count)
        return;
    make_keys(front, count);
    pack_open_pixels(plain, front, d, s);
    search_contexts(front, count);
    code_batch(direction, plain, true, front, d, count);

    float *entries = front->batch + ROW_ENTRIES * ROW;
    record_contexts(front, front->image_table, 1u << front->image_table_bits, entries, count);
    if (direction == STUDYING && front->growing_index)
        record_contexts(front, front->growing_index, front->model->index_slots,
                        entries + front->shape.contexts * ROW, count);
    if (direction == DECODING) {
        float *levels = own_cells(front, d, CBIC_FIELD_LEVEL);
        for (int i = 0; i < count; i++)
            levels[load_uint(4, front->batch + ROW_POSITION * ROW + i)] =
                front->batch[CBIC_ROW_LEVEL * ROW + i];
    }
}

static void code_by_nearest(direction direction, wavefront *front, diagonal d, const sweeper *s)
{
    float *levels = own_cells(front, d, CBIC_FIELD_LEVEL),
          *row = front->batch + CBIC_ROW_LEVEL * ROW;
    /* There is no prediction, so the errors are the levels. */
    memset(own_cells(front, d, CBIC_FIELD_ERROR), 0, d.count * sizeof *row);
    if (direction == STUDYING) {
        offer_patches(front, d, s->offsets);
        return;
    }
    search_diagonal(front, d, s->offsets);
    if (direction == ENCODING)
        memcpy(row, levels, d.count * sizeof *row);
    if (front->probe)
        probe_batch(front, d, d.count);
    code_by_kernel(direction, front, d.count);
    if (direction == DECODING)
        memcpy(levels, row, d.count * sizeof *row);
}

static void start_plane(wavefront *front, sweeper *s)
{
    const cbic_model_shape *shape = &front->shape;
    list_taps(front, &s->taps);
    list_multipliers(front, s->multipliers);
    s->repeats = (repeat_counts){0};
    front->batch = front->rows;
    front->waiting = 0;

    fill_before(front, CBIC_FIELD_LEVEL, front->first_level);
    fill_before(front, CBIC_FIELD_TREND, front->first_level);
    fill_before(front, CBIC_FIELD_ERROR, front->first_error);
    fill_before(front, CBIC_FIELD_NOISE, front->first_error);
    if (shape->contexts) {
        fill_before(front, FIELD_CONTEXT, 0);
        memset(front->image_table, 0, sizeof(uint32_t) << front->image_table_bits);
    }
    front->tally_bits = tally_bits((size_t)front->width * front->height, shape->tallies);
    if (shape->tallies)
        memset(front->tallies, 0, 2 * tally_size(front->tally_bits) * sizeof(float));
    memset(front->local_sums, 0, (size_t)shape->local_sums * front->stride * sizeof(float));
    if (front->model->learning_rate != 0)
        start_learning(front);
}

INLINE void sweep_in(direction direction, bool plain, wavefront *front)
{
    const bool searches = front->shape.contexts,
               fits_locally = !plain && front->shape.local_fits;
    sweeper s;
    start_plane(front, &s);

    for (int number = 0, last_row = 0; number < diagonal_count(front); number++) {
        if (is_cancelled(front))
            return;
        diagonal d = diagonal_at(front, number);
        locate_taps(front, &s.taps, d, s.offsets);
        if (fits_locally)
            advance_local_sums(front, d, d.first_row - last_row);
        last_row = d.first_row;

        if (!plain && front->shape.patch_size)
            code_by_nearest(direction, front, d, &s);
        else if (searches)
            code_with_search(direction, plain, front, d, &s);
        else
            code_all_pixels(direction, plain, front, d, &s);

        learn_errors(front, d);
        if (fits_locally)
            add_local_products(front, d, searches ? s.open : NULL);
        if (direction == DECODING)
            extend_ends(own_cells(front, d, CBIC_FIELD_LEVEL), d.count);
        if (!plain)
            learn_if_due(front);
    }
    fill_after(front, CBIC_FIELD_LEVEL);
    fill_after(front, CBIC_FIELD_ERROR);
}

static void sweep(wavefront *front)
{
    if (front->direction == STUDYING || front->probe || !is_plain(front->model, &front->shape))
        sweep_in(front->direction, false, front);
    else if (front->direction == ENCODING)
        sweep_in(ENCODING, true, front);
    else
        sweep_in(DECODING, true, front);
}

#endif
