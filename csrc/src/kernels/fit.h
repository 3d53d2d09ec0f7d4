/* Samples a plane for the least-squares fit of its linear prediction. */
#ifndef CBIC_FIT_H
#define CBIC_FIT_H

#include "evidence.h"
#include "matrix.h"

enum { FIT_PIXELS = 1 << 14, FIT_BATCH = 8 * GROUP };
#define FIT_REACH 3.0f  /* the share of the far neighbours in how busy a pixel is */
#define FIT_FLOOR 16.0f /* keeps flat areas from outweighing all else */

static void add_products(const wavefront *front, int count, normal_equations *equations)
{
    enum { MOST = CBIC_MAX_TERMS + 1 };
    _Alignas(vf) float turned[FIT_BATCH * MOST], products[MOST * MOST];
    int rows = front->shape.terms + 1, padded = ROUND_UP(rows, GROUP);

    correlate(front->rows, rows, front->rows, rows, count, turned, products);
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < padded; j++)
            equations->products[i][j] += products[i * padded + j];
    for (int i = 0; i < count; i++)
        equations->weight += front->rows[rows * ROW + i] * front->rows[rows * ROW + i];
}

/* How busy a vector of pixels is; 0 for those that the linear prediction will not code. */
INLINE vf measure_activity(const wavefront *front, diagonal d, int at, tap_cursor taps)
{
    vf level = load(own_cells(front, d, CBIC_FIELD_LEVEL) + at);
    vf west = load(tap_cells(front, d, WEST(CBIC_FIELD_LEVEL)) + at);
    vf north = load(tap_cells(front, d, NORTH(CBIC_FIELD_LEVEL)) + at);
    vf north_east = load(tap_cells(front, d, NORTH_EAST(CBIC_FIELD_LEVEL)) + at);
    vf north_west = load(tap_cells(front, d, NORTH_WEST(CBIC_FIELD_LEVEL)) + at);
    vf activity = magnitude(west - north_west) + magnitude(north - north_west) +
                  magnitude(north - north_east) + magnitude(level - west) +
                  magnitude(level - north);
    vi counts = first_lanes(d.count - at);
    for (int k = 0; k < front->shape.tap_candidates; k++)
        counts &= level != load(taps.cells +
                                taps.offset[front->shape.first_tap[CBIC_GROUP_CANDIDATES] + k]);

    return only_where(counts, activity);
}

/* Writes the terms, the target and the weight of a vector of pixels in rows.
 * Busy pixels weigh less, since their errors cost fewer bits for their size. */
INLINE void put_terms(const wavefront *front, vf level, vf activity, tap_cursor taps,
                      float *rows)
{
    vi counts = activity > 0;
    vf target = level - load(taps.cells + *taps.offset), reach = {0};
    float *row = rows;
    EACH_GROUP (group, front, CBIC_GROUP_LINEAR) {
        vf anchor = next_tap(&taps);
        for (int i = 1; i < group->taps; i++, row += ROW) {
            vf term = next_tap(&taps) - anchor;
            store(row, term);
            reach += magnitude(term);
        }
    }
    store(row, target);
    vf weight = 1 / (activity + reach * (FIT_REACH / front->shape.terms) + FIT_FLOOR);
    store(row + ROW, only_where(counts, weight));
    for (; rows <= row; rows += ROW)
        store(rows, only_where(counts, load(rows) * weight));
}

static void sample_equations(wavefront *front, normal_equations *equations)
{
    tap_table taps;
    uint32_t offsets[CBIC_MAX_TAPS];
    list_taps(front, &taps);
    int every = MAX(front->width * front->height / FIT_PIXELS, 5);
    int skip = 0, count = 0, taken = 0;

    for (int number = 0; number < diagonal_count(front); number++) {
        diagonal d = diagonal_at(front, number);
        if (skip < d.count)
            locate_taps(front, &taps, d, offsets);
        /* Uneven steps, so that the sample does not keep to the same rows. */
        for (; skip < d.count; skip += (1 + scramble(++taken) % (2 * every - 1)) * GROUP) {
            vf activity[GROUP / LANES];
            unsigned any = 0;
            UNROLL (v, GROUP / LANES) {
                int at = skip + v * LANES;
                activity[v] =
                    measure_activity(front, d, at, (tap_cursor){front->cells + at, offsets});
                any |= lane_bits(activity[v] > 0);
            }
            if (!any)
                continue;
            UNROLL (v, GROUP / LANES) {
                int at = skip + v * LANES;
                put_terms(front, load(own_cells(front, d, CBIC_FIELD_LEVEL) + at), activity[v],
                          (tap_cursor){front->cells + at, offsets},
                          front->rows + count + v * LANES);
            }
            count += GROUP;
            if (count == FIT_BATCH) {
                add_products(front, count, equations);
                count = 0;
            }
        }
        skip -= ROUND_UP(d.count, GROUP);
    }
    add_products(front, count, equations);
}

#endif
