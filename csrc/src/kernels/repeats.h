/* The cheapest search: a pixel whose whole context equals its west or north
 * neighbour's nearly always equals that neighbour, and one whose neighbours
 * equal the earlier plane's does too. Such pixels, which fill flat areas,
 * straight edges and still scenes, take one binary step and skip the mixer. */
#ifndef CBIC_REPEATS_H
#define CBIC_REPEATS_H

#include "rans.h"
#include "search.h"

enum { REPEATS_BOTH, REPEATS_WEST, REPEATS_NORTH, REPEATS_EARLIER, REPEAT_KINDS };

/* Counts are halved past these, so that the odds follow the image. */
enum { REMEMBERED_BREAKS = 16, REMEMBERED_REPEATS = 1 << 20 };

typedef struct {
    uint32_t seen[REPEAT_KINDS], broken[REPEAT_KINDS];
} repeat_counts;

/* The first slot that means "broken". */
INLINE int32_t repeat_split(repeat_counts *counts, int kind)
{
    while (counts->broken[kind] > REMEMBERED_BREAKS ||
           counts->seen[kind] > REMEMBERED_REPEATS) {
        counts->broken[kind] /= 2;
        counts->seen[kind] /= 2;
    }
    uint32_t slots = (2 * counts->broken[kind] + 1) * (SLOTS / 2) / (counts->seen[kind] + 16);
    return SLOTS - MIN(MAX(slots, 1), SLOTS / 2);
}

typedef struct {
    const float *own[4], *earlier[4], *guess;
} earlier_neighbours;

INLINE earlier_neighbours locate_earlier(const wavefront *front, diagonal d)
{
    const cbic_tap near[] = {WEST(0), NORTH(0), NORTH_WEST(0), NORTH_EAST(0)};
    earlier_neighbours cells = {.guess = own_cells(front, d, CBIC_FIELD_LEVEL_1)};
    UNROLL (i, 4) {
        cells.own[i] =
            tap_cells(front, d, (cbic_tap){CBIC_FIELD_LEVEL, near[i].dx, near[i].dy});
        cells.earlier[i] =
            tap_cells(front, d, (cbic_tap){CBIC_FIELD_LEVEL_1, near[i].dx, near[i].dy});
    }
    return cells;
}

INLINE vi follows_earlier(const earlier_neighbours *cells, int at, int32_t top)
{
    vi same = load(cells->guess + at) <= (float)top;
    UNROLL (i, 4)
        same &= load(cells->own[i] + at) == load(cells->earlier[i] + at);
    return same;
}

/* Codes the repeats of a diagonal. Each pixel's refuted row gets the level
 * that it turned out not to be, or ABSENT; `open` gets the lanes still to be
 * coded, for each vector. */
INLINE void code_repeats(direction direction, wavefront *front, diagonal d,
                         const uint32_t *offsets, const uint32_t *multipliers,
                         repeat_counts *counts, uint16_t *open)
{
    float *levels = own_cells(front, d, CBIC_FIELD_LEVEL),
          *sums = own_cells(front, d, FIELD_CONTEXT);
    float *predictions = own_cells(front, d, CBIC_FIELD_ERROR);
    const float *west_levels = tap_cells(front, d, WEST(CBIC_FIELD_LEVEL));
    const float *north_levels = tap_cells(front, d, NORTH(CBIC_FIELD_LEVEL));
    const float *west_sums = tap_cells(front, d, WEST(FIELD_CONTEXT));
    const float *north_sums = tap_cells(front, d, NORTH(FIELD_CONTEXT));
    const earlier_neighbours earlier_cells = locate_earlier(front, d);
    vi splits[REPEAT_KINDS];
    for (int kind = 0; kind < REPEAT_KINDS; kind++)
        splits[kind] = splat_i(repeat_split(counts, kind));

    for (int at = 0; at < d.count; at += LANES) {
        vu sum = sum_contexts(front, (tap_cursor){front->cells + at, offsets}, multipliers,
                              front->batch + ROW_DIAGONAL_CONTEXTS * ROW + at);
        sum >>= 2; /* cells are floats, and a NaN's bits might not survive */
        store(sums + at, (vf)sum);
        vi active = first_lanes(d.count - at);
        vi west = active & (sum == (vu)load(west_sums + at));
        vi north = active & (sum == (vu)load(north_sums + at)), repeats = west | north;
        vf guess = choose(west, load(west_levels + at), load(north_levels + at));
        vi split = choose_i(west, choose_i(north, splits[REPEATS_BOTH], splits[REPEATS_WEST]),
                            splits[REPEATS_NORTH]);

        vi earlier = {0};
        if (front->model->earlier_planes && lane_bits(active & ~repeats)) {
            earlier = active & ~repeats & follows_earlier(&earlier_cells, at, front->top);
            guess = choose(earlier, load(earlier_cells.guess + at), guess);
            split = choose_i(earlier, splits[REPEATS_EARLIER], split);
            repeats |= earlier;
        }

        vi broken = repeats & (direction == DECODING ? peek_slots(&front->coder, at) >= split
                                                     : load(levels + at) != guess);
        take_step(direction, &front->coder, at, repeats, broken & split,
                  choose_i(broken, splat_i(SLOTS), split));
        if (direction == DECODING)
            store(levels + at, guess);
        store(predictions + at, guess);
        store(front->batch + ROW_DIAGONAL_REFUTED * ROW + at,
              choose(broken, guess, splat(ABSENT)));

        unsigned west_set = lane_bits(west), north_set = lane_bits(north),
                 broken_set = lane_bits(broken);
        unsigned sets[REPEAT_KINDS] = {west_set & north_set, west_set & ~north_set,
                                       north_set & ~west_set, lane_bits(earlier)};
        UNROLL (kind, REPEAT_KINDS) {
            counts->seen[kind] += __builtin_popcount(sets[kind]);
            counts->broken[kind] += __builtin_popcount(sets[kind] & broken_set);
        }
        open[at / LANES] = lane_bits(active & ~repeats) | broken_set;
    }
    end_pass(direction, &front->coder, d.count);
    extend_ends(sums, d.count);
}

#endif
