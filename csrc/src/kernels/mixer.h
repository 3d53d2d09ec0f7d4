/* The mixer: a small network from a pixel's inputs to its distribution. */
#ifndef CBIC_MIXER_H
#define CBIC_MIXER_H

#include "matrix.h"

INLINE product layer_product(const cbic_model_shape *shape, const float *weights, int layer,
                             const float *in, ptrdiff_t in_step, float *out, ptrdiff_t out_step)
{
    int padded = ROUND_UP(shape->units[layer + 1], GROUP);
    weights += shape->first_weight[layer];
    return (product){.scalars = weights,
                     .scalar_row_step = 1,
                     .scalar_depth_step = padded,
                     .vectors = in,
                     .vector_step = in_step,
                     .rows = shape->units[layer + 1],
                     .depth = shape->units[layer],
                     .bias = weights + shape->units[layer] * padded,
                     .rectify = layer + 1 < shape->layers,
                     .out = out,
                     .out_step = out_step};
}

INLINE void mix_vectors(const wavefront *front, int at, int vectors)
{
    enum { HIDDEN_STEP = BLOCK_VECTORS * LANES };
    _Alignas(vf) float hidden[2][CBIC_MAX_UNITS * HIDDEN_STEP];
    const cbic_model_shape *shape = &front->shape;
    const float *in = front->batch + first_input_row(shape) * ROW + at;
    ptrdiff_t in_step = ROW;
    int layer = 0;

    for (; layer + 1 < shape->layers; layer++) {
        product step = layer_product(shape, front->weights, layer, in, in_step,
                                     hidden[layer % 2], HIDDEN_STEP);
        multiply(&step, vectors);
        in = hidden[layer % 2];
        in_step = HIDDEN_STEP;
    }
    product last = layer_product(shape, front->weights, layer, in, in_step,
                                 front->batch + ROW_OUTPUTS * ROW + at, ROW);
    multiply(&last, vectors);
}

INLINE float *layer_rows(const cbic_model_shape *shape, float *rows, int layer)
{
    int row = layer == 0               ? first_input_row(shape)
              : layer == shape->layers ? ROW_OUTPUTS
                                       : ROW_HIDDEN + (layer - 1) * CBIC_MAX_UNITS;
    return rows + row * ROW;
}

/* Like `mix`, but it keeps the hidden layers for learning. */
static void mix_to_learn(const cbic_model_shape *shape, const float *weights, float *rows,
                         int count)
{
    for (int at = 0; at < count; at += 2 * GROUP)
        for (int layer = 0; layer < shape->layers; layer++)
            multiply_columns(layer_product(shape, weights, layer,
                                           layer_rows(shape, rows + at, layer), ROW,
                                           layer_rows(shape, rows + at, layer + 1), ROW),
                             count - at > GROUP ? 2 * GROUP : GROUP);
}

/* Fills the output rows for the first `count` pixels of the batch. */
static void mix(const wavefront *front, int count)
{
    int at = 0;
    for (; at + LANES < count; at += BLOCK_VECTORS * LANES)
        mix_vectors(front, at, BLOCK_VECTORS);
    if (at < count)
        mix_vectors(front, at, 1);
}

#endif
