/* One step of training the mixer: the gradient of a minibatch's cost in bits,
 * and Adam. */
#ifndef CBIC_LEARN_H
#define CBIC_LEARN_H

#include "distribution.h"
#include "mixer.h"

/* A probability, and the slope of its log2 along each of the first outputs. */
typedef struct {
    vf mass, slopes[OUTPUT_CANDIDATES];
} likelihood;

typedef struct {
    vf log_odds, below, above, slopes[OUTPUT_CANDIDATES];
} edge;

INLINE edge edge_at(const distribution *d, vf position, vf spread)
{
    vf offset = (position - d->mean) * d->inverse_scale, distance = magnitude(offset);
    vf bent = distance / (distance + KNEE), steepness = 1 + (d->tail - 1) * bent * (2 - bent);
    edge e = {.log_odds = choose(offset < 0, -bend(d, distance), bend(d, distance))};
    vf odds = exp2_of(clamp(e.log_odds, -40, 40));
    e.above = 1 / (1 + odds);
    e.below = odds * e.above;
    e.slopes[OUTPUT_MEAN] = -steepness * spread * d->inverse_scale;
    e.slopes[OUTPUT_SCALE] = -LN_2 * steepness * offset;
    e.slopes[OUTPUT_TAIL] = LN_2 * d->tail * offset * bent;
    return e;
}

/* The mass between two edges is below(high) * above(low) * (1 - 2^-gap), which
 * keeps a gradient however far out the level lies. */
INLINE likelihood likelihood_of(const distribution *d, const float *example, vf level)
{
    vf spread = load(example + CBIC_ROW_SPREAD * ROW);
    /* One level of a wide distribution would be lost in rounding. */
    vf half_width = larger(d->scale * 0.0625f, splat(0.5f));
    edge low = edge_at(d, level - half_width, spread),
         high = edge_at(d, level + half_width, spread);
    vi has_low = level > 0, has_high = level < load(example + CBIC_ROW_TOP * ROW);

    vf gap_odds = exp2_of(clamp(high.log_odds - low.log_odds, 0.001f, 40));
    vf squeeze = only_where(has_low & has_high, 1 / (gap_odds - 1));
    vf low_pull = only_where(has_low, low.below + squeeze);
    vf high_pull = only_where(has_high, high.above + squeeze);
    likelihood result = {.mass = choose(has_high, high.below, splat(1)) *
                                 choose(has_low, low.above, splat(1)) / (1 + squeeze) *
                                 (0.5f / half_width)};
    UNROLL (i, OUTPUT_CANDIDATES)
        result.slopes[i] = high_pull * high.slopes[i] - low_pull * low.slopes[i];
    return result;
}

/* An output held at a limit is not pushed further past it. */
INLINE vf unless_pinned(vf gradient, vf value, float low, float high)
{
    return only_where(~(((value <= low) & (gradient > 0)) | ((value >= high) & (gradient < 0))),
                      gradient);
}

/* Replaces the candidates' outputs with their gradient, and returns the lanes
 * that a candidate settles. */
INLINE vi differentiate_choice(const float *example, float *outputs, int candidates,
                               const candidate_odds *odds)
{
    vf level = load(example + CBIC_ROW_LEVEL * ROW), right = {0};
    for (int k = 0; k < candidates; k++)
        right += only_where(candidate_level(example, k) == level, odds->own[k]);
    for (int k = 0; k < candidates; k++) {
        float *output = outputs + (OUTPUT_CANDIDATES + k) * ROW;
        vf share = only_where(candidate_level(example, k) == level, odds->own[k] / right);
        store(output, unless_pinned(odds->own[k] / odds->total - share, load(output),
                                    -MAX_LOG_ODDS, MAX_LOG_ODDS));
    }
    return right > 0;
}

/* Replaces the outputs of a vector of examples with the cost's gradient. */
INLINE void differentiate_cost(const float *example, float *outputs, int candidates)
{
    candidate_odds odds;
    read_odds(example, outputs, candidates, &odds);
    vi settled = differentiate_choice(example, outputs, candidates, &odds);

    distribution d = read_distribution(example, outputs);
    likelihood own = likelihood_of(&d, example, load(example + CBIC_ROW_LEVEL * ROW));
    likelihood excluded = {0};
    for (int k = 0; k < candidates; k++) {
        if (!lane_bits(odds.distinct[k] & ~settled))
            continue;
        likelihood wrong = likelihood_of(&d, example, candidate_level(example, k));
        excluded.mass += only_where(odds.distinct[k], wrong.mass);
        UNROLL (i, OUTPUT_CANDIDATES)
            excluded.slopes[i] += only_where(odds.distinct[k], wrong.mass * wrong.slopes[i]);
    }

    vf left = larger(1 - excluded.mass, own.mass) + 1e-4f, gradient[OUTPUT_CANDIDATES];
    /* The limit keeps rare outliers, which the coder escapes, from steering. */
    UNROLL (i, OUTPUT_CANDIDATES)
        gradient[i] =
            only_where(~settled, clamp(-own.slopes[i] - excluded.slopes[i] / left, -24, 24));
    store(outputs + OUTPUT_MEAN * ROW, gradient[OUTPUT_MEAN]);
    store(outputs + OUTPUT_SCALE * ROW,
          unless_pinned(gradient[OUTPUT_SCALE], d.scale, MIN_SCALE, MAX_SCALE));
    store(outputs + OUTPUT_TAIL * ROW,
          unless_pinned(gradient[OUTPUT_TAIL], load(outputs + OUTPUT_TAIL * ROW), MIN_LOG_TAIL,
                        MAX_LOG_TAIL));
}

static void adam(float *weights, size_t moment_step, const float *gradients, int count,
                 float rate)
{
    /* Tiny terms keep the moments of idle weights out of the subnormal range. */
    for (int i = 0; i < count; i += LANES) {
        float *weight = weights + i, *first = weight + moment_step,
              *second = first + moment_step;
        vf gradient = load(gradients + i);
        vf mean = 0.9f * load(first) + 0.1f * gradient + 1e-30f;
        vf square = 0.995f * load(second) + 0.005f * gradient * gradient + 1e-8f;
        store(first, mean);
        store(second, square);
        store(weight, load(weight) - rate * mean / root(square));
    }
}

/* Replaces a hidden layer's activations with their gradient. */
static void back_propagate(const float *weights, int units, const float *later, int later_units,
                           float *activations, float *scratch)
{
    multiply_columns((product){.scalars = weights,
                               .scalar_row_step = ROUND_UP(later_units, GROUP),
                               .scalar_depth_step = 1,
                               .vectors = later,
                               .vector_step = ROW,
                               .rows = units,
                               .depth = later_units,
                               .out = scratch,
                               .out_step = ROW},
                     CBIC_MINIBATCH);
    for (int unit = 0; unit < units; unit++)
        for (int at = unit * ROW; at < unit * ROW + CBIC_MINIBATCH; at += LANES)
            store(activations + at, only_where(load(activations + at) > 0, load(scratch + at)));
}

static void learn(const cbic_model_shape *shape, float *state, float *rows, float rate)
{
    float *layers[COUNT_OF(shape->units)] = {rows + first_input_row(shape) * ROW};
    for (int layer = 0; layer < shape->layers; layer++) {
        layers[layer + 1] = layers[layer] + shape->units[layer] * ROW;
        multiply_columns(
            layer_product(shape, state, layer, layers[layer], ROW, layers[layer + 1], ROW),
            CBIC_MINIBATCH);
    }
    for (int at = 0; at < CBIC_MINIBATCH; at += LANES)
        differentiate_cost(rows + at, layers[shape->layers] + at, shape->candidates);

    float *scratch = layers[shape->layers] + shape->units[shape->layers] * ROW;
    float *turned = scratch + CBIC_MAX_UNITS * ROW, *gradients = turned + TRANSPOSE_ROWS * ROW;
    for (int layer = shape->layers - 1; layer >= 0; layer--) {
        int units = shape->units[layer], later_units = shape->units[layer + 1];
        int padded = ROUND_UP(later_units, GROUP);
        float *weights = state + shape->first_weight[layer];

        correlate(layers[layer], units, layers[layer + 1], later_units, CBIC_MINIBATCH, turned,
                  gradients);
        for (int unit = 0; unit < padded; unit += LANES) {
            vf bias_gradient = {0};
            for (int i = 0; i < CBIC_MINIBATCH; i++)
                bias_gradient += load(turned + i * padded + unit);
            store(gradients + units * padded + unit, bias_gradient);
        }
        if (layer)
            back_propagate(weights, units, layers[layer + 1], later_units, layers[layer],
                           scratch);
        adam(weights, shape->first_weight[shape->layers], gradients, (units + 1) * padded,
             rate);
    }
}

#endif
