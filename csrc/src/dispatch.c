#include "wavefront.h"

extern const kernel_table cbic_kernels_portable, cbic_kernels_avx2, cbic_kernels_avx512,
    cbic_kernels_neon;

static const kernel_table *exactly(cbic_kernels kernels)
{
#if defined(__x86_64__)
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                __builtin_cpu_supports("bmi2");
    if (kernels == CBIC_KERNELS_AVX2 && avx2)
        return &cbic_kernels_avx2;
    if (kernels == CBIC_KERNELS_AVX512 && avx2 && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl"))
        return &cbic_kernels_avx512;
#elif defined(__aarch64__)
    if (kernels == CBIC_KERNELS_NEON)
        return &cbic_kernels_neon;
#endif
    return kernels == CBIC_KERNELS_PORTABLE ? &cbic_kernels_portable : NULL;
}

const kernel_table *cbic_find_kernels(cbic_kernels kernels)
{
    if (kernels != CBIC_KERNELS_BEST)
        return exactly(kernels);
    /* Of those that one CPU can have, a higher number is faster. */
    for (kernels = CBIC_KERNELS_NEON; !exactly(kernels); kernels--)
        continue;
    return exactly(kernels);
}

int cbic_kernels_available(cbic_kernels kernels)
{
    return cbic_find_kernels(kernels) != NULL;
}
