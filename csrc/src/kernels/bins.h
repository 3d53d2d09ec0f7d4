/* A mixture cut into bins of 2^shift levels and laid out on the coder's slots. */
#ifndef CBIC_BINS_H
#define CBIC_BINS_H

#include "rans.h"
#include "seen.h"

/* The last slots announce a level too unlikely for a slot of its own. */
enum { ESCAPE_SLOTS = 4, BIN_SLOTS = SLOTS - ESCAPE_SLOTS };

enum { MAX_CUTS = CBIC_MAX_CANDIDATES + WINDOW };

/* Where bins are single levels, mass is cut from some: all of it from the
 * candidates that were wrong, and part from levels that have not been seen. */
typedef struct {
    mixture mixture;
    component summary;
    vi shift;
    int32_t top;
    int cuts;
    vi levels[MAX_CUTS], starts[MAX_CUTS], masses[MAX_CUTS];
    vf slots_per_mass;
} binning;

INLINE void cut_level(binning *bins, vi level, vi start, vi mass)
{
    bins->levels[bins->cuts] = level;
    bins->starts[bins->cuts] = start;
    bins->masses[bins->cuts++] = mass;
}

/* Returns the window's first level. */
INLINE vi cut_unseen(const wavefront *front, float *column, vi applies, binning *bins)
{
    vi first = to_int(clamp(bins->summary.mean, 0, bins->top)) - (WINDOW / 2 - 1);
    store(column + ROW_WINDOW_START * ROW,
          to_float(choose_i(applies, first, splat_i(NO_WINDOW))));
    if (!lane_bits(applies))
        return first;
    weigh_window(front, column, first);

    vi start = mass_below(&bins->mixture, first, bins->top);
    for (int i = 0; i < WINDOW; i++) {
        vi end = mass_below(&bins->mixture, first + i + 1, bins->top),
           mass = applies & (end - start);
        vi kept = smaller_i(
            to_int(to_float(mass) * load(column + (ROW_WINDOW_WEIGHTS + i) * ROW)), mass);
        store(column + (ROW_WINDOW_MASSES + i) * ROW, to_float(mass) * (1.0f / WHOLE_MASS));
        cut_level(bins, first + i, start, mass - kept);
        start = end;
    }
    return first;
}

INLINE void make_bins(bool plain, bool searches, const wavefront *front, float *column,
                      vi active, binning *bins)
{
    mixture *m = &bins->mixture;
    read_mixture(column, plain ? 1 : front->shape.components, m);
    bins->summary = summarise(m);
    bins->shift = larger_i(floor_log2(bins->summary.scale * (1.0f / 3)), splat_i(0));
    bins->top = front->top;
    bins->cuts = 0;
    for (int c = 0; c < m->count && m->count > 1; c++)
        m->parts[c].inverse_scale = larger(
            m->parts[c].inverse_scale, (1 / MAX_BINS_PER_SCALE) / to_float(1 << bins->shift));

    vi single = active & (bins->shift == 0), window = splat_i(NO_WINDOW);
    if (!plain && front->shape.tallies)
        window = cut_unseen(front, column, single, bins);
    for (int k = 0; searches && k < front->shape.candidates; k++) {
        vi level = to_int(load(column + (ROW_WRONG_CANDIDATES + k) * ROW));
        vi applies = single & (level != ABSENT) & ~is_in_window(level, window);
        if (!lane_bits(applies))
            continue;
        vi start = mass_below(m, level, bins->top);
        cut_level(bins, level, start, applies & (mass_below(m, level + 1, bins->top) - start));
    }

    vi left = splat_i(WHOLE_MASS);
    for (int k = 0; k < bins->cuts; k++)
        left -= bins->masses[k];
    bins->slots_per_mass = (float)BIN_SLOTS / larger(to_float(left), splat(1));
}

INLINE vi less_cuts(const binning *bins, vi level, vi mass)
{
    for (int k = 0; k < bins->cuts; k++)
        mass -= bins->masses[k] & (bins->levels[k] < level);
    return mass;
}

INLINE vi first_slot(const binning *bins, vi bin)
{
    vi level = bin << bins->shift;
    vi mass = less_cuts(bins, level, mass_below(&bins->mixture, level, bins->top));
    return to_int(fused(to_float(mass), bins->slots_per_mass, splat(0.5f)));
}

/* For a mixture it is rough anyway, so the cuts are left out. */
INLINE vi guess_bin(const binning *bins, vi slot)
{
    vf share = to_float(slot) + 0.5f;
    vf below = share, above = (float)BIN_SLOTS - share;
    for (int k = 0; k < bins->cuts && bins->mixture.count == 1; k++) {
        vf edge = to_float(less_cuts(bins, bins->levels[k], bins->starts[k]));
        vf skipped = to_float(bins->masses[k]) * bins->slots_per_mass;
        vi passed = edge * bins->slots_per_mass < share;
        below += only_where(passed, skipped);
        above += only_where(~passed, skipped);
    }
    return level_near(&bins->summary, below, above, bins->top) >> bins->shift;
}

/* With one component the guess is nearly always right. Otherwise, gallop and then bisect. */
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

#endif
