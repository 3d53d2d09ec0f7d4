/* Codes the levels of a batch with the mixer's outputs. The encoder reads the
 * level row and the decoder writes it; all else is shared. */
#ifndef CBIC_SYMBOLS_H
#define CBIC_SYMBOLS_H

#include "bins.h"
#include "rans.h"

/* Codes which candidate is right, if any. Returns whether all pixels had one. */
INLINE bool code_choices(direction direction, wavefront *front, int count)
{
    const int candidates = front->shape.candidates;
    unsigned unsettled = 0;

    for (int at = 0; at < count; at += LANES) {
        float *example = front->batch + at;
        candidate_odds odds;
        read_odds(example, &front->shape, &odds);
        /* Each outcome keeps at least one slot. */
        vf slots_per_odds = (float)(SLOTS - 2 - candidates) / odds.total;

        vf level = direction == DECODING ? splat(0) : load(example + CBIC_ROW_LEVEL * ROW);
        vi slot = direction == DECODING ? peek_slots(&front->coder, at) : splat_i(0);
        vi edge = {0}, start = {0}, end = splat_i(SLOTS), settled = {0};
        for (int k = 0; k < candidates; k++) {
            vf candidate = choose(odds.distinct[k], candidate_level(example, k), splat(ABSENT));
            edge += odds.distinct[k] & (to_int(odds.merged[k] * slots_per_odds) + 1);
            vi chosen = ~settled & (direction == DECODING ? slot < edge : level == candidate);
            level = choose(chosen, candidate, level);
            end = choose_i(chosen, edge, end);
            settled |= chosen;
            start = choose_i(settled, start, edge);
            store(example + (ROW_WRONG_CANDIDATES + k) * ROW, candidate);
        }
        vi active = first_lanes(count - at);
        take_step(direction, &front->coder, at, active, start, end);
        store(example + CBIC_ROW_LEVEL * ROW, level);
        store(example + ROW_SETTLED * ROW, (vf)settled);
        unsettled |= lane_bits(active & ~settled);
    }
    end_pass(direction, &front->coder, count);
    return !unsettled;
}

/* Codes each unsettled level's bin, and notes how many raw bits it still
 * needs. Returns the number of passes that those take. */
INLINE int code_bins(direction direction, bool plain, bool searches, wavefront *front,
                     int count)
{
    const int32_t top = front->top;
    vi most_bits = {0};

    for (int at = 0; at < count; at += LANES) {
        float *example = front->batch + at;
        vi active = first_lanes(count - at);
        if (searches) {
            active &= ~(vi)load(example + ROW_SETTLED * ROW);
            if (!lane_bits(active)) {
                take_step(direction, &front->coder, at, active, active, active);
                store(example + ROW_RAW_BITS * ROW, splat(0));
                continue;
            }
        }
        binning bins;
        make_bins(plain, searches, front, example, active, &bins);

        vi start, end, escapes;
        vf level = load(example + CBIC_ROW_LEVEL * ROW);
        if (direction == DECODING) {
            vi slot = peek_slots(&front->coder, at);
            escapes = slot >= BIN_SLOTS;
            vi bin = find_bin(&bins, slot, active & ~escapes, &start, &end);
            vf lowest = to_float(~escapes & bin << bins.shift);
            store(example + CBIC_ROW_LEVEL * ROW,
                  searches ? choose(active, lowest, level) : lowest);
        } else {
            vi bin = to_int(level) >> bins.shift;
            start = first_slot(&bins, bin);
            end = first_slot(&bins, bin + 1);
            escapes = end <= start;
        }
        take_step(direction, &front->coder, at, active,
                  choose_i(escapes, splat_i(BIN_SLOTS), start),
                  choose_i(escapes, splat_i(SLOTS), end));

        vi bits = active & choose_i(escapes, splat_i(bit_length(top)), bins.shift);
        store(example + ROW_RAW_BITS * ROW, (vf)bits);
        most_bits = larger_i(most_bits, bits);
    }
    end_pass(direction, &front->coder, count);
    return (lane_bits(most_bits > 0) != 0) + (lane_bits(most_bits > SLOT_BITS) != 0);
}

/* Codes up to SLOT_BITS of the raw bits, from bit `lowest` up. */
INLINE void code_raw_bits(direction direction, wavefront *front, int count, int lowest)
{
    const vf top = splat(front->top);
    for (int at = 0; at < count; at += LANES) {
        float *example = front->batch + at;
        vi left = (vi)load(example + ROW_RAW_BITS * ROW) - lowest;
        vi spare = SLOT_BITS - smaller_i(larger_i(left, splat_i(0)), splat_i(SLOT_BITS));
        vf level = load(example + CBIC_ROW_LEVEL * ROW);

        vi start;
        if (direction == DECODING) {
            vi bits = peek_slots(&front->coder, at) >> spare;
            start = bits << spare;
            store(example + CBIC_ROW_LEVEL * ROW,
                  smaller(level + to_float(bits << lowest), top));
        } else {
            start = (vi)((vu)to_int(level) >> lowest << (vu)spare & (SLOTS - 1));
        }
        take_step(direction, &front->coder, at, first_lanes(count - at), start,
                  start + (1 << spare));
    }
    end_pass(direction, &front->coder, count);
}

INLINE void code_levels(direction direction, bool plain, bool searches, wavefront *front,
                        int count)
{
    if (searches && code_choices(direction, front, count))
        return;
    int raw_passes = code_bins(direction, plain, searches, front, count);
    for (int pass = 0; pass < raw_passes; pass++)
        code_raw_bits(direction, front, count, pass * SLOT_BITS);
}

#endif
