/* What each harness defines, for libFuzzer and for seeds.c. */
#include "../csrc/tests/subjects.h"

/* Larger arrays would only slow the search. */
enum { MOST_BYTES = 1 << 15 };

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* Hands each starting input to `keep`. */
void make_seeds(void (*keep)(const void *bytes, size_t size));

static inline cbic_kernels any_kernels(unsigned choice)
{
    cbic_kernels kernels = choice % (CBIC_KERNELS_NEON + 1);
    return cbic_kernels_available(kernels) ? kernels : CBIC_KERNELS_BEST;
}
