/* The gradient of a pixel's cost in bits along the mixer's outputs. */
#ifndef CBIC_COST_H
#define CBIC_COST_H

#include "seen.h"

/* The limit keeps rare outliers, which the coder escapes, from steering. */
#define MAX_SLOPE 24.0f

/* A component's log odds at one position, and their slope along its outputs. */
typedef struct {
    vf log_odds, below, above, slopes[COMPONENT_OUTPUTS];
} edge;

INLINE edge edge_at(const component *d, vf position, vf spread)
{
    vf offset = (position - d->mean) * d->inverse_scale, distance = magnitude(offset);
    vf bent = distance / (distance + KNEE), steepness = 1 + (d->tail - 1) * bent * (2 - bent);
    edge e = {.log_odds = fused((d->tail - 1) * bent, offset, offset)};
    vf odds = exp2_of(clamp(e.log_odds, -40, 40));
    e.above = 1 / (1 + odds);
    e.below = odds * e.above;
    e.slopes[OUTPUT_MEAN] = -steepness * spread * d->inverse_scale;
    e.slopes[OUTPUT_SCALE] = -LN_2 * steepness * offset;
    e.slopes[OUTPUT_TAIL] = LN_2 * d->tail * offset * bent;
    return e;
}

/* A mass under one component, and its slopes divided by ln 2. */
typedef struct {
    vf mass, slopes[COMPONENT_OUTPUTS];
} sloped_mass;

/* The mass between two edges is below(high) * above(low) * (1 - 2^-gap), which
 * keeps a gradient however far out the level lies. */
INLINE sloped_mass mass_of_level(const component *d, const float *column)
{
    vf level = load(column + CBIC_ROW_LEVEL * ROW),
       spread = load(column + CBIC_ROW_SPREAD * ROW);
    /* One level of a wide component would be lost in rounding. */
    vf half_width = larger(d->scale * 0.0625f, splat(0.5f));
    edge low = edge_at(d, level - half_width, spread),
         high = edge_at(d, level + half_width, spread);
    vi has_low = level > 0, has_high = level < load(column + CBIC_ROW_TOP * ROW);

    vf gap_odds = exp2_of(clamp(high.log_odds - low.log_odds, 0.001f, 40));
    vf squeeze = only_where(has_low & has_high, 1 / (gap_odds - 1));
    vf low_pull = only_where(has_low, low.below + squeeze);
    vf high_pull = only_where(has_high, high.above + squeeze);
    sloped_mass result = {.mass = choose(has_high, high.below, splat(1)) *
                                  choose(has_low, low.above, splat(1)) / (1 + squeeze) *
                                  choose(has_low & has_high, 0.5f / half_width, splat(1))};
    UNROLL (i, COMPONENT_OUTPUTS)
        result.slopes[i] =
            result.mass * (high_pull * high.slopes[i] - low_pull * low.slopes[i]);
    return result;
}

/* Adds `times` the mass below `level` to each component's sum. */
INLINE void add_mass_below(const mixture *m, const float *column, vf level, vf times,
                           sloped_mass *sums)
{
    vf spread = load(column + CBIC_ROW_SPREAD * ROW);
    vi is_past = level > load(column + CBIC_ROW_TOP * ROW);
    vi is_inside = (level > 0) & ~is_past & (times != 0);
    for (int c = 0; c < m->count; c++) {
        edge e = edge_at(&m->parts[c], level - 0.5f, spread);
        vf density = times * e.below * e.above;
        sums[c].mass += only_where(is_inside, times * e.below) + only_where(is_past, times);
        UNROLL (i, COMPONENT_OUTPUTS)
            sums[c].slopes[i] += only_where(is_inside, density * e.slopes[i]);
    }
}

/* What the window and the wrong candidates cut from each component. */
INLINE void sum_cuts(const cbic_model_shape *shape, const mixture *m, const float *column,
                     const candidate_odds *odds, vi open, vi windowed, sloped_mass *cuts)
{
    vf first = choose(windowed, load(column + ROW_WINDOW_START * ROW), splat(NO_WINDOW)),
       cut_before = {0};
    for (int i = 0; i <= WINDOW && lane_bits(windowed); i++) {
        vf cut = only_where(windowed & (i < WINDOW ? -1 : 0),
                            1 - load(column + (ROW_WINDOW_WEIGHTS + i) * ROW));
        add_mass_below(m, column, first + (float)i, cut_before - cut, cuts);
        cut_before = cut;
    }
    for (int k = 0; k < shape->candidates; k++) {
        vf level = candidate_level(column, k);
        vi applies = open & odds->distinct[k] & ~is_in_window(to_int(level), to_int(first));
        if (!lane_bits(applies))
            continue;
        add_mass_below(m, column, level, only_where(applies, splat(-1)), cuts);
        add_mass_below(m, column, level + 1, only_where(applies, splat(1)), cuts);
    }
}

/* An output held at a limit is not pushed further past it. */
INLINE vf unless_pinned(vf slope, vf value, float low, float high)
{
    return only_where(~(((value <= low) & (slope > 0)) | ((value >= high) & (slope < 0))),
                      slope);
}

INLINE void put_slope(float *column, int output, vi applies, vf slope, float low, float high)
{
    slope = unless_pinned(clamp(slope, -MAX_SLOPE, MAX_SLOPE), output_at(column, output), low,
                          high);
    store(column + (ROW_OUTPUTS + output) * ROW, only_where(applies, slope));
}

/* Returns the lanes that a candidate settles. */
INLINE vi differentiate_choice(const cbic_model_shape *shape, float *column,
                               const candidate_odds *odds)
{
    vf level = load(column + CBIC_ROW_LEVEL * ROW), right = {0};
    for (int k = 0; k < shape->candidates; k++)
        right += only_where(candidate_level(column, k) == level, odds->own[k]);
    for (int k = 0; k < shape->candidates; k++) {
        vf share = only_where(candidate_level(column, k) == level, odds->own[k] / right);
        put_slope(column, shape->first_candidate_output + k, splat_i(-1),
                  odds->own[k] / odds->total - share, -MAX_LOG_ODDS, MAX_LOG_ODDS);
    }
    return right > 0;
}

INLINE void differentiate_tallies(const cbic_model_shape *shape, float *column, vi windowed,
                                  vf per_left)
{
    vf place = load(column + CBIC_ROW_LEVEL * ROW) - load(column + ROW_WINDOW_START * ROW);
    vf surplus[WINDOW];
    UNROLL (i, WINDOW)
        surplus[i] = load(column + (ROW_WINDOW_MASSES + i) * ROW) *
                         load(column + (ROW_WINDOW_WEIGHTS + i) * ROW) * per_left -
                     only_where(place == (float)i, splat(1));
    for (int f = 0; f < TALLY_FEATURES * shape->tallies; f++) {
        vf slope = {0};
        UNROLL (i, WINDOW)
            slope = fused(surplus[i], load(window_feature(column, f, i)), slope);
        put_slope(column, shape->first_tally_output + f, windowed, slope * TALLY_GAIN, -4, 4);
    }
}

/* Replaces the outputs of a vector of pixels with the gradient. Examples carry
 * no window, so tallies are learnt only while coding. */
static void differentiate_cost(const cbic_model_shape *shape, float *column, bool has_window)
{
    candidate_odds odds;
    read_odds(column, shape, &odds);
    vi open = ~differentiate_choice(shape, column, &odds), windowed = {0};
    if (has_window)
        windowed = load(column + ROW_WINDOW_START * ROW) != (float)NO_WINDOW;

    mixture m;
    sloped_mass own[CBIC_MAX_COMPONENTS], cuts[CBIC_MAX_COMPONENTS] = {0};
    vf mass = {0}, cut = {0};
    read_mixture(column, shape->components, &m);
    sum_cuts(shape, &m, column, &odds, open, windowed, cuts);
    for (int c = 0; c < m.count; c++) {
        own[c] = mass_of_level(&m.parts[c], column);
        mass = fused(m.shares[c], own[c].mass, mass);
        cut = fused(m.shares[c], cuts[c].mass, cut);
    }

    /* The cost is log(1 - cut) - log(mass). */
    vf per_mass = 1 / (mass + 1e-30f), per_left = 1 / (larger(1 - cut, splat(0)) + 1e-4f);
    for (int c = 0; c < m.count; c++) {
        vf slopes[COMPONENT_OUTPUTS];
        UNROLL (i, COMPONENT_OUTPUTS)
            slopes[i] =
                -m.shares[c] * (own[c].slopes[i] * per_mass + cuts[c].slopes[i] * per_left);
        int first = c * COMPONENT_OUTPUTS;
        put_slope(column, first + OUTPUT_MEAN, open, slopes[OUTPUT_MEAN], -INFINITY, INFINITY);
        put_slope(column, first + OUTPUT_SCALE, open,
                  unless_pinned(slopes[OUTPUT_SCALE], m.parts[c].scale, MIN_SCALE, MAX_SCALE),
                  -MAX_LOG_SCALE, MAX_LOG_SCALE);
        put_slope(column, first + OUTPUT_TAIL, open, slopes[OUTPUT_TAIL], MIN_LOG_TAIL,
                  MAX_LOG_TAIL);
        if (c)
            put_slope(column, shape->first_share_output + c - 1, open,
                      m.shares[c] *
                          ((mass - own[c].mass) * per_mass + (cut - cuts[c].mass) * per_left),
                      -MAX_LOG_ODDS, MAX_LOG_ODDS);
    }
    if (shape->tallies)
        differentiate_tallies(shape, column, windowed, per_left);
}

#endif
