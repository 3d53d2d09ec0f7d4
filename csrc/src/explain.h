/* Looking into an encoding. Private to the Python package. */
#ifndef CBIC_EXPLAIN_H
#define CBIC_EXPLAIN_H

#include "model.h"

/* One nearest search, as the codec would make it, for a centred context.
 * Returns how many it found, at most CBIC_MAX_NEIGHBOURS, in no fixed order. */
int cbic_find_patches(const cbic_library *library, const cbic_model *model,
                      const float *context, int falloff_eighths, cbic_kernels kernels,
                      uint32_t *numbers, float *distances);

enum { CBIC_COST_UNIT = 1 << 16 /* to a bit */, CBIC_TRACED = 256 };

typedef struct {
    uint32_t *costs; /* for each sample; beforehand, nonzero at the one to trace */
    void *modes;     /* each sample's most probable value, given its true context */
    /* The cost of other values at the traced sample. Keys sort as values do. */
    int traced;
    uint64_t traced_keys[CBIC_TRACED];
    float traced_bits[CBIC_TRACED];
} cbic_explanation;

/* Both arrays are in C order. The image is neither empty nor complex. */
cbic_status cbic_explain(const cbic_library *library, const cbic_format *format,
                         const void *samples, const ptrdiff_t *strides,
                         const cbic_options *options, cbic_explanation *explanation);

#endif
