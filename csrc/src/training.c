#include "training.h"

#include <stdlib.h>

#include "hash.h"
#include "wavefront.h"

/* Reservoir sampling, with the count of offers as the only state. */
void cbic_offer_examples(cbic_examples *examples, const float *batch, int rows, int count)
{
    for (int i = 0; i < count; i++) {
        uint64_t slot = examples->offered++;
        if (slot >= examples->capacity)
            slot = cbic_hash(&slot, sizeof slot, 0) % examples->offered;
        if (slot < examples->capacity)
            for (int row = 0; row < rows; row++)
                examples->records[slot * rows + row] = batch[row * ROW + i];
    }
}

cbic_status cbic_train(const cbic_model *model, float *state, const float *minibatches,
                       size_t count, float rate, cbic_kernels choice)
{
    const kernel_table *kernels = cbic_find_kernels(choice);
    cbic_model_shape shape;
    if (!kernels)
        return CBIC_ERR_KERNELS;
    if (!cbic_model_measure(model, &shape))
        return CBIC_ERR_ARGUMENT;
    float *rows = aligned_alloc(GROUP * sizeof(float), sizeof(float) * ROW * ALL_ROWS);
    if (!rows)
        return CBIC_ERR_MEMORY;

    fenv_t callers = use_default_arithmetic();
    for (; count; count--) {
        for (int row = 0; row < example_rows(&shape); row++, minibatches += CBIC_MINIBATCH)
            memcpy(rows + row * ROW, minibatches, CBIC_MINIBATCH * sizeof(float));
        kernels->learn(&shape, state, rows, rate);
    }
    fesetenv(&callers);
    free(rows);
    return CBIC_OK;
}
