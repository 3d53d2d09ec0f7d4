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

enum { WHOLE_MASS = 1 << 30, ABSENT = -1 };

typedef struct {
    vf mean, scale, inverse_scale, tail;
} distribution;

/* Both point at a column of their rows. */
INLINE distribution read_distribution(const float *example, const float *outputs)
{
    vf spread = load(example + CBIC_ROW_SPREAD * ROW);
    vf mean = fused(load(outputs + OUTPUT_MEAN * ROW), spread,
                    load(example + CBIC_ROW_PREDICTION * ROW));
    vf scale = spread * exp2_of(clamp(load(outputs + OUTPUT_SCALE * ROW), -MAX_LOG_SCALE,
                                      MAX_LOG_SCALE));
    scale = clamp(scale, MIN_SCALE, MAX_SCALE);
    return (distribution){
        .mean = clamp(mean, -0x1p23f, 0x1p23f),
        .scale = scale,
        .inverse_scale = 1 / scale,
        .tail = exp2_of(clamp(load(outputs + OUTPUT_TAIL * ROW), MIN_LOG_TAIL, MAX_LOG_TAIL)),
    };
}

/* The log odds against lying further than `distance` scales out on one side. */
INLINE vf bend(const distribution *d, vf distance)
{
    return distance * fused(d->tail, distance, splat(KNEE)) / (distance + KNEE);
}

/* The mass of the levels below `level`; the ends take all that lies beyond
 * them. It never falls as `level` rises, which exactness depends on: bins are
 * at least a sixth of a scale wide, so the odds move by far more than their
 * rounding from one to the next. */
INLINE vi mass_below(const distribution *d, vi level, int32_t top)
{
    vf offset = (to_float(level) - 0.5f - d->mean) * d->inverse_scale;
    vf log_odds = smaller(bend(d, magnitude(offset)), splat(31));
    vi outer = to_int((float)WHOLE_MASS / (1 + exp2_of(log_odds)));
    vi mass = choose_i(offset < 0, outer, WHOLE_MASS - outer);
    return choose_i(level > top, splat_i(WHOLE_MASS), mass & (level > 0));
}

/* About the level at which the share `below` lies below and `above` above. Only
 * the decoder's speed depends on it. */
INLINE vi level_near(const distribution *d, vf below, vf above, int32_t top)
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

INLINE void read_odds(const float *example, const float *outputs, int candidates,
                      candidate_odds *odds)
{
    odds->total = splat(1);
    for (int k = 0; k < candidates; k++) {
        vf level = candidate_level(example, k);
        vi distinct = level != (float)ABSENT;
        vf log_odds =
            clamp(load(outputs + (OUTPUT_CANDIDATES + k) * ROW), -MAX_LOG_ODDS, MAX_LOG_ODDS);
        vf own = only_where(distinct, exp2_of(log_odds));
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
