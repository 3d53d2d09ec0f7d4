/* Seen values. For each context and level, a tally holds how often the level
 * has occurred and how often the mixer expected it. Levels that keep failing to
 * occur, as between the points of a colour lattice, lose their mass. */
#ifndef CBIC_SEEN_H
#define CBIC_SEEN_H

#include "distribution.h"
#include "evidence.h"

enum { NO_WINDOW = -(1 << 23) };

/* One feature waits for some evidence; the other tells never from once. */
#define TALLY_PRIORS {0.5f, 0.02f}
#define TALLY_GAIN 3.0f /* lets the trust in tallies be learnt sooner than the rest */

INLINE vi is_in_window(vi level, vi first)
{
    return (vu)(level - first) < WINDOW;
}

/* A level's tally lies that many places after its context's key. */
INLINE void put_tally_keys(const wavefront *front, tap_cursor taps, const batch_slot *slot)
{
    const cbic_group *group = front->model->groups + front->shape.first_group[CBIC_GROUP_SEEN];
    taps.offset += front->shape.first_tap[CBIC_GROUP_SEEN];
    for (int k = 0; k < front->shape.tallies; k++, group++) {
        bool is_relative = group->kind == CBIC_GROUP_SEEN_RELATIVE;
        vu anchor = is_relative ? (vu)to_int(next_tap(&taps)) : (vu){0};
        vu key = (vu)splat_i(scramble(k + 1));
        for (int i = is_relative; i < group->taps; i++) {
            key = (key + (vu)to_int(next_tap(&taps)) - anchor) * GOLDEN;
            key ^= key >> 15;
        }
        put_row(slot, ROW_TALLY_KEYS + k, (vf)((key * GOLDEN >> 8) - anchor));
    }
}

INLINE float *tallies_at(const wavefront *front, const float *key, int32_t first)
{
    return front->tallies +
           (((uint32_t)load_uint(4, key) + first) & ((1u << front->tally_bits) - 1));
}

INLINE float *window_feature(float *column, int feature, int i)
{
    return column + (ROW_WINDOW_FEATURES + feature * WINDOW + i) * ROW;
}

/* A pixel's window is adjacent in memory, so squares of them are transposed. */
INLINE void read_tallies(const wavefront *front, float *column, vi first, int k)
{
    const float priors[TALLY_FEATURES] = TALLY_PRIORS;
    const float *windows[LANES];
    UNROLL (lane, LANES)
        windows[lane] =
            tallies_at(front, column + (ROW_TALLY_KEYS + k) * ROW + lane, first[lane]);

    for (int part = 0; part < WINDOW; part += LANES) {
        vf seen[LANES], expected[LANES];
        UNROLL (lane, LANES) {
            seen[lane] = load(windows[lane] + part);
            expected[lane] = load(windows[lane] + tally_size(front->tally_bits) + part);
        }
        transpose(seen);
        transpose(expected);
        for (int i = 0; i < LANES; i++)
            UNROLL (f, TALLY_FEATURES)
                store(window_feature(column, k * TALLY_FEATURES + f, part + i),
                      log2_of((seen[i] + priors[f]) / (expected[i] + priors[f])));
    }
}

/* Writes the share of its mass that each level of the window keeps. The best
 * keeps all, as do levels outside; features are left relative to the best's. */
static void weigh_window(const wavefront *front, float *column, vi first)
{
    const int features = TALLY_FEATURES * front->shape.tallies;
    vf scores[WINDOW] = {0}, best = splat(-INFINITY);
    vi best_at = {0};
    for (int k = 0; k < front->shape.tallies; k++)
        read_tallies(front, column, first, k);
    for (int f = 0; f < features; f++) {
        vf trust =
            clamp(output_at(column, front->shape.first_tally_output + f), -8, 8) * TALLY_GAIN;
        UNROLL (i, WINDOW)
            scores[i] = fused(trust, load(window_feature(column, f, i)), scores[i]);
    }
    UNROLL (i, WINDOW) {
        best_at = choose_i(scores[i] > best, splat_i(i), best_at);
        best = larger(scores[i], best);
    }

    for (int f = 0; f < features; f++) {
        vf of_best = {0};
        UNROLL (i, WINDOW)
            of_best = choose(best_at == i, load(window_feature(column, f, i)), of_best);
        UNROLL (i, WINDOW)
            store(window_feature(column, f, i), load(window_feature(column, f, i)) - of_best);
    }
    for (int i = 0; i < WINDOW; i++) {
        vi is_wrong = {0};
        for (int k = 0; k < front->shape.candidates; k++)
            is_wrong |= candidate_level(column, k) == to_float(first + i);
        vf weight = exp2_of(larger(scores[i] - best, splat(-14)));
        store(column + (ROW_WINDOW_WEIGHTS + i) * ROW, only_where(~is_wrong, weight));
    }
}

/* Adds the coded pixels that had a window to the tallies, in order. */
static void tally_levels(const wavefront *front, int count)
{
    for (int at = 0; at < count; at += LANES) {
        const float *column = front->batch + at, *starts = column + ROW_WINDOW_START * ROW;
        unsigned set = lane_bits(first_lanes(count - at) & (load(starts) != (float)NO_WINDOW));
        vf masses[WINDOW / LANES][LANES];
        for (int part = 0; set && part < WINDOW / LANES; part++) {
            UNROLL (i, LANES)
                masses[part][i] = load(column + (ROW_WINDOW_MASSES + part * LANES + i) * ROW);
            transpose(masses[part]);
        }
        for (; set; set &= set - 1) {
            int lane = __builtin_ctz(set), first = (int)starts[lane];
            vi place = splat_i((int)column[CBIC_ROW_LEVEL * ROW + lane] - first);
            for (int k = 0; k < front->shape.tallies; k++) {
                float *seen =
                    tallies_at(front, column + (ROW_TALLY_KEYS + k) * ROW + lane, first);
                float *expected = seen + tally_size(front->tally_bits);
                UNROLL (part, WINDOW / LANES) {
                    int i = part * LANES;
                    store(seen + i,
                          load(seen + i) + only_where(LANE_INDEX + i == place, splat(1)));
                    store(expected + i, load(expected + i) + masses[part][lane]);
                }
            }
        }
    }
}

#endif
