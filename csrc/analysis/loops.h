/* What the analysis loops have in common. */
#ifndef CBIC_LOOPS_H
#define CBIC_LOOPS_H

#include <math.h>
#include <stdlib.h>

#include "../src/common.h"

/* Compiles a function for each vector width, and picks one when the program loads.
 * No sum is reordered, so all give the same bits. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) &&                        \
    !defined(__SANITIZE_THREAD__)
#define VECTORISED __attribute__((target_clones("arch=x86-64-v4", "avx2", "default")))
#else
#define VECTORISED
#endif

#define EACH(i, count) for (size_t i = 0; i < (size_t)(count); i++)

static inline double square(double value)
{
    return value * value;
}

static inline double plus(double a, double b)
{
    return a + b;
}

static inline double lesser(double a, double b)
{
    return MIN(a, b);
}

/* Combines `term`, an expression in i, for i below `count`, in a fixed order that
 * vectors can follow. */
#define FOLD(combine, start, i, count, term)                                                   \
    __extension__({                                                                            \
        double lanes[16], folded = start;                                                      \
        size_t whole = (count) / 16 * 16;                                                      \
        EACH (lane, 16)                                                                        \
            lanes[lane] = start;                                                               \
        for (size_t first = 0; first < whole; first += 16)                                     \
            _Pragma("GCC unroll 1") EACH (lane, 16)                                            \
            {                                                                                  \
                size_t i = first + lane;                                                       \
                lanes[lane] = combine(lanes[lane], term);                                      \
            }                                                                                  \
        for (size_t i = whole; i < (count); i++)                                               \
            folded = combine(folded, term);                                                    \
        EACH (lane, 4)                                                                         \
            folded = combine(folded, combine(combine(lanes[lane], lanes[lane + 4]),            \
                                             combine(lanes[lane + 8], lanes[lane + 12])));     \
        folded;                                                                                \
    })
#define SUM(i, count, term) FOLD(plus, 0, i, count, term)
#define LEAST(i, count, term) FOLD(lesser, INFINITY, i, count, term)
#define GREATEST(i, count, term) (-LEAST(i, count, -(term)))

#endif
