/* What the mixer's outputs mean.
 *
 * A level follows a logistic whose argument is bent away from the centre: a
 * `tail` above 1 makes it close to a Gaussian, and below 1 heavy-tailed. Unlike
 * either, it has an inverse in closed form, so the decoder needs no table. */
#ifndef CBIC_DISTRIBUTION_H
#define CBIC_DISTRIBUTION_H

#include "../wavefront.h"
#include "approximate.h"

#define KNEE 16.0f /* how many scales out the bend is half done */
#define MIN_SCALE (1.0f / 64)
#define MAX_SCALE 0x1p21f
#define MAX_LOG_SCALE 16.0f
#define MIN_LOG_TAIL -4.0f
#define MAX_LOG_TAIL 3.5f
#define MAX_LOG_ODDS 24.0f

#define MAX_BINS_PER_SCALE 1024.0f

enum { WHOLE_MASS = 1 << 30, ABSENT = -1 };

typedef struct {
    vf mean, scale, inverse_scale, tail;
} component;

typedef struct {
    int count;
    component parts[CBIC_MAX_COMPONENTS];
    vf shares[CBIC_MAX_COMPONENTS];
} mixture;

/* `column` points into the rows of a batch. */
INLINE vf output_at(const float *column, int output)
{
    return load(column + (ROW_OUTPUTS + output) * ROW);
}

INLINE component read_component(const float *column, int first_output)
{
    vf spread = load(column + CBIC_ROW_SPREAD * ROW);
    vf mean = fused(output_at(column, first_output + OUTPUT_MEAN), spread,
                    load(column + CBIC_ROW_PREDICTION * ROW));
    vf scale = spread * exp2_of(clamp(output_at(column, first_output + OUTPUT_SCALE),
                                      -MAX_LOG_SCALE, MAX_LOG_SCALE));
    scale = clamp(scale, MIN_SCALE, MAX_SCALE);
    return (component){
        .mean = clamp(mean, -0x1p23f, 0x1p23f),
        .scale = scale,
        .inverse_scale = 1 / scale,
        .tail = exp2_of(
            clamp(output_at(column, first_output + OUTPUT_TAIL), MIN_LOG_TAIL, MAX_LOG_TAIL)),
    };
}

INLINE vf odds_at(const float *column, int output)
{
    return exp2_of(clamp(output_at(column, output), -MAX_LOG_ODDS, MAX_LOG_ODDS));
}

INLINE void read_mixture(const float *column, int count, mixture *m)
{
    vf total = splat(1);
    m->count = count;
    m->shares[0] = total;
    for (int c = 0; c < count; c++)
        m->parts[c] = read_component(column, c * COMPONENT_OUTPUTS);
    if (count == 1)
        return;
    for (int c = 1; c < count; c++)
        total += m->shares[c] = odds_at(column, count * COMPONENT_OUTPUTS + c - 1);
    /* Just short of one, so that rounding cannot lift their sum above it. */
    vf per_total = 0.999999f / total;
    for (int c = 0; c < count; c++)
        m->shares[c] *= per_total;
}

/* The log odds against lying further than `distance` scales out on one side. */
INLINE vf bend(const component *d, vf distance)
{
    return distance * fused(d->tail, distance, splat(KNEE)) / (distance + KNEE);
}

INLINE vi component_mass_below(const component *d, vi level)
{
    vf offset = (to_float(level) - 0.5f - d->mean) * d->inverse_scale;
    vf log_odds = smaller(bend(d, magnitude(offset)), splat(31));
    vi outer = to_int((float)WHOLE_MASS / (1 + exp2_of(log_odds)));
    return choose_i(offset < 0, outer, WHOLE_MASS - outer);
}

/* The mass of the levels below `level`; the ends take all that lies beyond
 * them. It never falls as `level` rises, which exactness depends on: no scale
 * spans more than MAX_BINS_PER_SCALE bins, so the odds move by far more than
 * their rounding from one bin to the next. */
INLINE vi mass_below(const mixture *m, vi level, int32_t top)
{
    vi mass = {0};
    if (m->count == 1)
        mass = component_mass_below(&m->parts[0], level);
    else
        for (int c = 0; c < m->count; c++)
            mass += to_int(m->shares[c] * to_float(component_mass_below(&m->parts[c], level)));
    return choose_i(level > top, splat_i(WHOLE_MASS), mass & (level > 0));
}

/* One component with the mixture's mean and about its peak. */
INLINE component summarise(const mixture *m)
{
    if (m->count == 1)
        return m->parts[0];
    component sum = {.tail = splat(1)};
    for (int c = 0; c < m->count; c++) {
        sum.mean = fused(m->shares[c], m->parts[c].mean, sum.mean);
        sum.inverse_scale = fused(m->shares[c], m->parts[c].inverse_scale, sum.inverse_scale);
    }
    sum.scale = 1 / sum.inverse_scale;
    return sum;
}

/* About the level at which the share `below` lies below and `above` above. Only
 * the decoder's speed depends on it. */
INLINE vi level_near(const component *d, vf below, vf above, int32_t top)
{
    vf signed_odds = log2_of(below / above), log_odds = magnitude(signed_odds);
    vf excess = log_odds - KNEE;
    vf distance = (excess + root(fused(excess, excess, 4 * KNEE * d->tail * log_odds))) *
                  (0.5f * d->scale / d->tail);
    vf level = d->mean + 0.5f + choose(signed_odds < 0, -distance, distance);
    return to_int(clamp(level, 0, top));
}

/* The odds of each candidate against none of them. A level that several
 * propose gets all their odds, at the first. */
typedef struct {
    vf own[CBIC_MAX_CANDIDATES], merged[CBIC_MAX_CANDIDATES];
    vi distinct[CBIC_MAX_CANDIDATES];
    vf total;
} candidate_odds;

INLINE vf candidate_level(const float *example, int candidate)
{
    return load(example + (CBIC_ROW_CANDIDATES + candidate) * ROW);
}

INLINE void read_odds(const float *example, const cbic_model_shape *shape, candidate_odds *odds)
{
    odds->total = splat(1);
    for (int k = 0; k < shape->candidates; k++) {
        vf level = candidate_level(example, k);
        vi distinct = level != (float)ABSENT;
        vf own = only_where(distinct, odds_at(example, shape->first_candidate_output + k));
        for (int j = 0; j < k; j++) {
            vi same = level == candidate_level(example, j);
            odds->merged[j] += only_where(same, own);
            distinct &= ~same;
        }
        odds->own[k] = odds->merged[k] = own;
        odds->distinct[k] = distinct;
        odds->total += own;
    }
}

#endif
