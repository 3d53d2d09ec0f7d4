/* Exact search: what followed this context before, in the image so far and in
 * the library. Both are hash tables of the same entries. */
#ifndef CBIC_SEARCH_H
#define CBIC_SEARCH_H

#include "distribution.h"
#include "evidence.h"

/* An entry holds a level, how often it has followed, whether another has, and
 * a check on the context. A count of zero is an empty entry. */
enum {
    LEVEL_MASK = 0xFFFF,
    COUNT_SHIFT = 16,
    MAX_COUNT = 7,
    CONTESTED = 1 << 19,
    CHECK_SHIFT = 20,
};

/* A context's sum is linear in its taps, so that a longer one extends it. */
static void list_multipliers(const wavefront *front, uint32_t *multipliers)
{
    for (int i = 0; i < taps_of(&front->shape, CBIC_GROUP_CONTEXT); i++)
        multipliers[i] = scramble(i + 1) | 1;
}

/* Writes each context's sum in a row, and returns the longest's. */
INLINE vu sum_contexts(const wavefront *front, tap_cursor taps, const uint32_t *multiplier,
                       float *rows)
{
    vu sum = (vu)splat_i(front->model->earlier_planes * GOLDEN);
    taps.offset += front->shape.first_tap[CBIC_GROUP_CONTEXT];
    EACH_GROUP (group, front, CBIC_GROUP_CONTEXT) {
        for (int i = group->taps; i; i--)
            sum += (vu)(to_int(next_tap(&taps)) + 1) * *multiplier++;
        store(rows, (vf)sum);
        rows += ROW;
    }
    return sum;
}

INLINE vu context_key(vu sum)
{
    sum = (sum ^ sum >> 15) * GOLDEN;
    return sum ^ sum >> 16;
}

INLINE size_t slot_of(const float *key, uint32_t slots)
{
    return load_uint(4, key) * slots >> 32;
}

INLINE void look_up(const uint32_t *table, uint32_t slots, const float *keys, int count,
                    float *entries)
{
    for (int i = 0; i < count; i++)
        store_uint(4, entries + i, table[slot_of(keys + i, slots)]);
}

INLINE vi entry_count(vi entry)
{
    return entry >> COUNT_SHIFT & MAX_COUNT;
}

INLINE vi entry_matches(vi entry, vu key)
{
    return ((vu)entry >> CHECK_SHIFT == key << CHECK_SHIFT >> CHECK_SHIFT) &
           (entry_count(entry) > 0);
}

/* Turns the batch's sums into keys. The index is far larger than the caches, so all its
 * entries are asked for at once, to arrive while the evidence is gathered. */
INLINE void make_keys(const wavefront *front, int count)
{
    float *keys = front->batch + ROW_CONTEXTS * ROW;
    const uint32_t slots = front->model->index_slots;
    for (int k = 0; k < front->shape.contexts; k++)
        for (int at = k * ROW; at < k * ROW + count; at += LANES)
            store(keys + at, (vf)context_key((vu)load(keys + at)));
    for (int i = 0; i < count && slots; i++)
        for (int k = 0; k < front->shape.contexts; k++)
            __builtin_prefetch(front->index + slot_of(keys + k * ROW + i, slots));
}

/* Fills the batch's searched candidates and the inputs that describe them. */
INLINE void search_contexts(const wavefront *front, int count)
{
    const cbic_model_shape *shape = &front->shape;
    const int matches = shape->candidates - shape->tap_candidates;
    float *keys = front->batch + ROW_CONTEXTS * ROW,
          *entries = front->batch + ROW_ENTRIES * ROW;

    for (int k = 0; k < shape->contexts; k++) {
        look_up(front->image_table, 1u << front->image_table_bits, keys + k * ROW, count,
                entries + k * ROW);
        if (matches > shape->contexts)
            look_up(front->index, front->model->index_slots, keys + k * ROW, count,
                    entries + (shape->contexts + k) * ROW);
    }

    for (int at = 0; at < count; at += LANES) {
        float *example = front->batch + at, *candidates = example + CBIC_ROW_CANDIDATES * ROW;
        float *input =
            example +
            (example_rows(shape) - 1 - shape->candidates - INPUTS_PER_MATCH * matches) * ROW;
        vf prediction = load(example + CBIC_ROW_PREDICTION * ROW);
        vf per_spread = 1 / load(example + CBIC_ROW_SPREAD * ROW);
        vf refuted = load(example + ROW_REFUTED * ROW);
        store(input, only_where(refuted != (float)ABSENT, splat(1)));
        input += ROW;

        for (int k = 0; k < shape->tap_candidates; k++) {
            vf level = load(candidates + k * ROW);
            store(candidates + k * ROW,
                  choose((level != refuted) & (level <= (float)front->top), level,
                         splat(ABSENT)));
        }
        for (int k = 0; k < matches; k++, input += INPUTS_PER_MATCH * ROW) {
            vi entry = (vi)load(entries + k * ROW + at);
            vu key =
                (vu)load(keys + (k < shape->contexts ? k : k - shape->contexts) * ROW + at);
            vf level = to_float(entry & LEVEL_MASK);
            vi found =
                entry_matches(entry, key) & (level != refuted) & (level <= (float)front->top);
            vf trust = only_where(found, rough_log2(to_float(entry_count(entry)) + 1));
            vi contested = (entry & CONTESTED) != 0;
            store(candidates + (shape->tap_candidates + k) * ROW,
                  choose(found, level, splat(ABSENT)));
            store(input, only_where(~contested, trust));
            store(input + ROW, only_where(contested, trust));
            store(input + 2 * ROW,
                  only_where(found, rough_log2(fused(magnitude(level - prediction), per_spread,
                                                     splat(1)))));
        }
        for (int k = 0; k < shape->candidates; k++, input += ROW) {
            vf level = load(candidates + k * ROW);
            vi agreeing = {0};
            for (int j = 0; j < shape->candidates; j++)
                agreeing -= level == load(candidates + j * ROW);
            store(input, only_where(level != (float)ABSENT, to_float(agreeing)));
        }
    }
}

/* Records the batch's levels in a table whose entries were looked up before.
 * A well-tried level outlasts one challenge. Of writes to one slot, the last
 * stands: contexts in order, and pixels in order within each. */
INLINE void record_contexts(const wavefront *front, uint32_t *table, uint32_t slots,
                            float *entries, int count)
{
    for (int k = 0; k < front->shape.contexts; k++, entries += ROW) {
        const float *keys = front->batch + (ROW_CONTEXTS + k) * ROW;
        for (int at = 0; at < count; at += LANES) {
            vi entry = (vi)load(entries + at), tries = entry_count(entry);
            vi level = to_int(load(front->batch + CBIC_ROW_LEVEL * ROW + at)) & LEVEL_MASK;
            vu key = (vu)load(keys + at);
            vi matches = entry_matches(entry, key), contested = matches & CONTESTED;

            vi confirmed = entry + ((tries < MAX_COUNT) & 1 << COUNT_SHIFT);
            vi weakened = (entry - (2 << COUNT_SHIFT)) | contested;
            vi replaced = (vi)(key << CHECK_SHIFT) | contested | 1 << COUNT_SHIFT | level;
            store(entries + at,
                  (vf)choose_i(matches & ((entry & LEVEL_MASK) == level), confirmed,
                               choose_i(tries > 2, weakened, replaced)));
        }
        for (int i = 0; i < count; i++)
            table[slot_of(keys + i, slots)] = load_uint(4, entries + i);
    }
}

#endif
