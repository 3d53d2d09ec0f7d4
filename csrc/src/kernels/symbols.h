/* Codes the levels of a batch with the mixer's outputs. The encoder reads the
 * level row and the decoder writes it; all else is shared. */
#ifndef CBIC_SYMBOLS_H
#define CBIC_SYMBOLS_H

#include "distribution.h"
#include "rans.h"

/* The last slots announce a level too unlikely for a slot of its own. */
enum { ESCAPE_SLOTS = 4, BIN_SLOTS = SLOTS - ESCAPE_SLOTS };

/* Codes which candidate is right, if any. Returns whether all pixels had one.
 * Repeated candidates are struck from the rows that `code_bins` then reads. */
INLINE bool code_choices(direction direction, wavefront *front, int count)
{
    const int candidates = front->shape.candidates;
    unsigned unsettled = 0;

    for (int at = 0; at < count; at += LANES) {
        float *example = front->batch + at;
        candidate_odds odds;
        read_odds(example, example + ROW_OUTPUTS * ROW, candidates, &odds);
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
            store(example + (CBIC_ROW_CANDIDATES + k) * ROW, candidate);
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

/* A distribution cut into bins of 2^shift levels, less the candidates that are
 * known to be wrong. */
typedef struct {
    distribution shape;
    vi shift;
    int32_t top;
    int excluded;
    vi levels[CBIC_MAX_CANDIDATES], starts[CBIC_MAX_CANDIDATES], masses[CBIC_MAX_CANDIDATES];
    vf slots_per_mass;
} binning;

INLINE void make_bins(const float *example, int32_t top, int candidates, binning *bins)
{
    bins->shape = read_distribution(example, example + ROW_OUTPUTS * ROW);
    bins->shift = larger_i(floor_log2(bins->shape.scale * (1.0f / 3)), splat_i(0));
    bins->top = top;
    bins->excluded = 0;

    vi left = splat_i(WHOLE_MASS);
    for (int k = 0; k < candidates; k++) {
        vi level = to_int(candidate_level(example, k));
        vi applies = (level != ABSENT) & (bins->shift == 0);
        if (!lane_bits(applies))
            continue;
        int next = bins->excluded++;
        bins->levels[next] = level;
        bins->starts[next] = mass_below(&bins->shape, level, top);
        bins->masses[next] =
            applies & (mass_below(&bins->shape, level + 1, top) - bins->starts[next]);
        left -= bins->masses[next];
    }
    bins->slots_per_mass = (float)BIN_SLOTS / larger(to_float(left), splat(1));
}

INLINE vi without_excluded(const binning *bins, vi level, vi mass)
{
    for (int k = 0; k < bins->excluded; k++)
        mass -= bins->masses[k] & (bins->levels[k] < level);
    return mass;
}

INLINE vi first_slot(const binning *bins, vi bin)
{
    vi level = bin << bins->shift;
    vi mass = without_excluded(bins, level, mass_below(&bins->shape, level, bins->top));
    return to_int(fused(to_float(mass), bins->slots_per_mass, splat(0.5f)));
}

INLINE vi guess_bin(const binning *bins, vi slot)
{
    vf share = to_float(slot) + 0.5f;
    vf below = share, above = (float)BIN_SLOTS - share;
    for (int k = 0; k < bins->excluded; k++) {
        vf edge = to_float(without_excluded(bins, bins->levels[k], bins->starts[k]));
        vf skipped = to_float(bins->masses[k]) * bins->slots_per_mass;
        vi passed = edge * bins->slots_per_mass < share;
        below += only_where(passed, skipped);
        above += only_where(~passed, skipped);
    }
    return level_near(&bins->shape, below, above, bins->top) >> bins->shift;
}

/* The guess is nearly always right. Otherwise, gallop and then bisect. */
INLINE vi find_bin(const binning *bins, vi slot, vi active, vi *start, vi *end)
{
    vi bin = guess_bin(bins, slot), low = {0}, high = splat_i(bins->top) >> bins->shift;
    for (int32_t stride = 1;; stride = MIN(2 * stride, WHOLE_MASS / 4)) {
        *start = first_slot(bins, bin);
        *end = first_slot(bins, bin + 1);
        vi down = active & (slot < *start) & (bin > low);
        vi up = active & (slot >= *end) & (bin < high) & ~down;
        if (__builtin_expect(!lane_bits(down | up), 1))
            return bin;
        high = choose_i(down, bin - 1, high);
        low = choose_i(up, bin + 1, low);
        vi middle = (low + high) >> 1;
        bin = choose_i(down, larger_i(bin - stride, middle),
                       choose_i(up, smaller_i(bin + stride, middle), bin));
    }
}

/* Codes each unsettled level's bin, and notes how many raw bits it still
 * needs. Returns the number of passes that those take. */
INLINE int code_bins(direction direction, bool searches, wavefront *front, int count)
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
        make_bins(example, top, searches ? front->shape.candidates : 0, &bins);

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

INLINE void code_levels(direction direction, bool searches, wavefront *front, int count)
{
    if (searches && code_choices(direction, front, count))
        return;
    int raw_passes = code_bins(direction, searches, front, count);
    for (int pass = 0; pass < raw_passes; pass++)
        code_raw_bits(direction, front, count, pass * SLOT_BITS);
}

#endif
