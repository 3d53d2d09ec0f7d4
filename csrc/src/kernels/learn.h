/* Teaches the mixer, when a library is built and while it codes. */
#ifndef CBIC_LEARN_H
#define CBIC_LEARN_H

#include "cost.h"
#include "mixer.h"

static void adam(float *weights, size_t moment_step, const float *gradients, int count,
                 float rate, float momentum)
{
    /* Tiny terms keep the moments of idle weights out of the subnormal range. */
    for (int i = 0; i < count; i += LANES) {
        float *weight = weights + i, *first = weight + moment_step,
              *second = first + moment_step;
        vf gradient = load(gradients + i);
        vf mean = momentum * load(first) + (1 - momentum) * gradient + 1e-30f;
        vf square = 0.98f * load(second) + 0.02f * gradient * gradient + 1e-8f;
        store(first, mean);
        store(second, square);
        store(weight, load(weight) - rate * mean / root(square));
    }
}

/* Replaces a hidden layer's activations with their gradient. */
static void back_propagate(const float *weights, int units, const float *later, int later_units,
                           float *activations, int count)
{
    enum { STEP = 2 * GROUP };
    _Alignas(vf) float slopes[CBIC_MAX_UNITS * STEP];
    for (int first = 0; first < count; first += STEP) {
        int columns = MIN(STEP, count - first);
        multiply_columns((product){.scalars = weights,
                                   .scalar_row_step = ROUND_UP(later_units, GROUP),
                                   .scalar_depth_step = 1,
                                   .vectors = later + first,
                                   .vector_step = ROW,
                                   .rows = units,
                                   .depth = later_units,
                                   .out = slopes,
                                   .out_step = STEP},
                         columns);
        for (int unit = 0; unit < units; unit++)
            for (int at = 0; at < columns; at += LANES) {
                float *activation = activations + unit * ROW + first + at;
                store(activation,
                      only_where(load(activation) > 0, load(slopes + unit * STEP + at)));
            }
    }
}

/* One Adam step, from the first `count` columns. Their outputs hold gradients. */
static void take_lesson(const cbic_model_shape *shape, float *state, float *rows, int count,
                        float rate, float momentum)
{
    float *turned = rows + ROW_SCRATCH * ROW, *gradients = rows + ROW_GRADIENTS * ROW;
    for (int layer = 0; layer <= shape->layers && count % GROUP; layer++)
        for (int unit = 0; unit < shape->units[layer]; unit++)
            memset(layer_rows(shape, rows, layer) + unit * ROW + count, 0,
                   GROUP * sizeof(float));
    count = ROUND_UP(count, GROUP);

    for (int layer = shape->layers - 1; layer >= 0; layer--) {
        int units = shape->units[layer], later_units = shape->units[layer + 1];
        int padded = ROUND_UP(later_units, GROUP);
        float *weights = state + shape->first_weight[layer];
        float *own = layer_rows(shape, rows, layer),
              *later = layer_rows(shape, rows, layer + 1);

        correlate(own, units, later, later_units, count, turned, gradients);
        for (int unit = 0; unit < padded; unit += LANES) {
            vf bias_gradient = {0};
            for (int i = 0; i < count; i++)
                bias_gradient += load(turned + i * padded + unit);
            store(gradients + units * padded + unit, bias_gradient);
        }
        if (layer)
            back_propagate(weights, units, later, later_units, own, count);
        adam(weights, shape->first_weight[shape->layers], gradients, (units + 1) * padded, rate,
             momentum);
    }
}

static void learn(const cbic_model_shape *shape, float *state, float *rows, float rate)
{
    mix_to_learn(shape, state, rows, CBIC_MINIBATCH);
    for (int at = 0; at < CBIC_MINIBATCH; at += LANES)
        differentiate_cost(shape, rows + at, false);
    take_lesson(shape, state, rows, CBIC_MINIBATCH, rate, 0.9f);
}

static void start_learning(wavefront *front)
{
    learner *learner = &front->learner;
    size_t count = front->shape.first_weight[front->shape.layers];
    if (learner->model != front->model) {
        memcpy(learner->state, front->weights, count * sizeof(float));
        memset(learner->state + count, 0, 2 * count * sizeof(float));
        learner->model = front->model;
        learner->steps = 0;
    }
    front->weights = learner->state;
}

/* Rises while Adam's moments settle, then falls toward a floor. */
static float rate_at(const learner *learner)
{
    float step = learner->steps;
    return learner->model->learning_rate * MIN(step / 32, 1) *
           (0.3f + 0.7f * 300 / (300 + step));
}

/* The batch just coded waits in its columns until there are enough for a step. */
static void keep_for_lesson(wavefront *front, int count)
{
    for (int at = 0; at < count; at += LANES)
        differentiate_cost(&front->shape, front->batch + at, front->shape.tallies);
    front->waiting += count;
}

/* Momentum would only lag behind the image, so there is none. */
static void learn_if_due(wavefront *front)
{
    if (front->waiting >= LESSON) {
        front->learner.steps++;
        take_lesson(&front->shape, front->learner.state, front->rows, front->waiting,
                    rate_at(&front->learner), 0);

        front->waiting = 0;
    }
    front->batch = front->rows + front->waiting;
}

#endif
