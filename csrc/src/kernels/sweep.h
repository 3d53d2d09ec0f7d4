/* Codes a plane, diagonal by diagonal. Encoding, decoding and studying are this
 * one loop, specialised by the compiler. */
#ifndef CBIC_SWEEP_H
#define CBIC_SWEEP_H

#include "mixer.h"
#include "repeats.h"
#include "symbols.h"

INLINE void code_batch(direction direction, bool searches, wavefront *front, int count)
{
    if (direction != STUDYING) {
        mix(front, count);
        code_levels(direction, searches, front, count);
    } else if (front->examples) {
        for (int at = 0; at < count; at += LANES)
            store(front->batch + CBIC_ROW_TOP * ROW + at, splat(front->top));
        cbic_offer_examples(front->examples, front->batch, example_rows(&front->shape), count);
    }
}

INLINE void code_plain_diagonal(direction direction, wavefront *front, diagonal d,
                                const uint32_t *offsets)
{
    float *levels = own_cells(front, d, CBIC_FIELD_LEVEL);
    float *predictions = own_cells(front, d, CBIC_FIELD_ERROR);

    for (int at = 0; at < d.count; at += LANES) {
        batch_slot slot = {.column = front->batch + at};
        store(predictions + at,
              gather_evidence(front, (tap_cursor){front->cells + at, offsets}, &slot));
        if (direction != DECODING)
            put_row(&slot, CBIC_ROW_LEVEL, load(levels + at));
    }
    code_batch(direction, false, front, d.count);
    if (direction == DECODING)
        for (int at = 0; at < d.count; at += LANES)
            store(levels + at, load(front->batch + CBIC_ROW_LEVEL * ROW + at));
}

/* Packs the pixels that are still open into the batch, and returns how many. */
INLINE int pack_open_pixels(wavefront *front, diagonal d, const uint32_t *offsets,
                            const uint16_t *open)
{
    const float *levels = own_cells(front, d, CBIC_FIELD_LEVEL);
    float *predictions = own_cells(front, d, CBIC_FIELD_ERROR);
    int count = 0;

    for (int at = 0; at < d.count; at += LANES) {
        unsigned set = open[at / LANES];
        if (!set)
            continue;
        batch_slot slot = {
            .column = front->batch + count, .packs = true, .order = packing(set)};
        vf prediction = gather_evidence(front, (tap_cursor){front->cells + at, offsets}, &slot);
        store(predictions + at, choose((splat_i(set) >> LANE_INDEX & 1) != 0, prediction,
                                       load(predictions + at)));
        put_row(&slot, CBIC_ROW_LEVEL, load(levels + at));
        put_row(&slot, ROW_POSITION, (vf)(LANE_INDEX + at));
        put_row(&slot, ROW_REFUTED, load(front->batch + ROW_DIAGONAL_REFUTED * ROW + at));
        for (int k = 0; k < front->shape.contexts; k++)
            put_row(&slot, ROW_CONTEXTS + k,
                    load(front->batch + (ROW_DIAGONAL_CONTEXTS + k) * ROW + at));
        count += __builtin_popcount(set);
    }
    return count;
}

INLINE void code_searched_diagonal(direction direction, wavefront *front, diagonal d,
                                   const uint32_t *offsets, const uint32_t *multipliers,
                                   repeat_counts *counts)
{
    uint16_t open[MAX_DIAGONAL / LANES];
    code_repeats(direction, front, d, offsets, multipliers, counts, open);
    int count = pack_open_pixels(front, d, offsets, open);
    if (!count)
        return;
    search_contexts(front, count);
    code_batch(direction, true, front, count);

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

static void start_plane(wavefront *front)
{
    fill_before(front, CBIC_FIELD_LEVEL, front->first_level);
    fill_before(front, CBIC_FIELD_TREND, front->first_level);
    fill_before(front, CBIC_FIELD_ERROR, front->first_error);
    fill_before(front, CBIC_FIELD_NOISE, front->first_error);
    if (front->shape.contexts) {
        fill_before(front, FIELD_CONTEXT, 0);
        memset(front->image_table, 0, sizeof(uint32_t) << front->image_table_bits);
    }
}

INLINE void sweep_in(direction direction, wavefront *front)
{
    tap_table taps;
    uint32_t offsets[CBIC_MAX_TAPS], multipliers[CBIC_MAX_TAPS];
    repeat_counts counts = {0};
    list_taps(front, &taps);
    list_multipliers(front, multipliers);
    start_plane(front);

    for (int number = 0; number < diagonal_count(front); number++) {
        if (is_cancelled(front))
            return;
        diagonal d = diagonal_at(front, number);
        locate_taps(front, &taps, d, offsets);
        if (front->shape.contexts)
            code_searched_diagonal(direction, front, d, offsets, multipliers, &counts);
        else
            code_plain_diagonal(direction, front, d, offsets);
        learn_errors(front, d);
        if (direction == DECODING)
            extend_ends(own_cells(front, d, CBIC_FIELD_LEVEL), d.count);
    }
    fill_after(front, CBIC_FIELD_LEVEL);
    fill_after(front, CBIC_FIELD_ERROR);
}

static void sweep(wavefront *front)
{
    if (front->direction == ENCODING)
        sweep_in(ENCODING, front);
    else if (front->direction == DECODING)
        sweep_in(DECODING, front);
    else
        sweep_in(STUDYING, front);
}

#endif
