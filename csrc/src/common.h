/* Small helpers that every part uses. */
#ifndef CBIC_COMMON_H
#define CBIC_COMMON_H

#include <fenv.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "cbic.h"

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__ || SIZE_MAX < UINT64_MAX
#error "cbic needs a 64-bit little-endian CPU"
#endif

/* For functions whose constant arguments select a specialised loop. */
#define INLINE static inline __attribute__((always_inline))

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define CEIL_DIV(a, b) (((a) + (b) - 1) / (b))
#define ROUND_UP(a, b) (CEIL_DIV(a, b) * (b))

enum { EFFORT_COUNT = CBIC_EFFORT_THESIS + 1 };

#define TRY(call)                                                                              \
    do {                                                                                       \
        cbic_status tried = (call);                                                            \
        if (tried != CBIC_OK)                                                                  \
            return tried;                                                                      \
    } while (0)

/* Calls function(size, ...) with `size`, which is 1, 2, 4 or 8, as a constant. */
#define FOR_SAMPLE_SIZE(size, function, ...)                                                   \
    ((size) == 1   ? function(1, __VA_ARGS__)                                                  \
     : (size) == 2 ? function(2, __VA_ARGS__)                                                  \
     : (size) == 4 ? function(4, __VA_ARGS__)                                                  \
                   : function(8, __VA_ARGS__))

static inline int bit_length(uint64_t value)
{
    return value ? 64 - __builtin_clzll(value) : 0;
}

/* Typed copies, because compilers do not vectorise a partial copy into 64 bits. */
#define LOAD_AS(type, from)                                                                    \
    (((const struct __attribute__((packed, may_alias)) { type v; } *)(from))->v)
#define STORE_AS(type, to, value)                                                              \
    (((struct __attribute__((packed, may_alias)) { type v; } *)(to))->v = (type)(value))

INLINE uint64_t load_uint(int size, const void *from)
{
    return size == 1   ? LOAD_AS(uint8_t, from)
           : size == 2 ? LOAD_AS(uint16_t, from)
           : size == 4 ? LOAD_AS(uint32_t, from)
                       : LOAD_AS(uint64_t, from);
}

INLINE void store_uint(int size, void *to, uint64_t value)
{
    if (size == 1)
        STORE_AS(uint8_t, to, value);
    else if (size == 2)
        STORE_AS(uint16_t, to, value);
    else if (size == 4)
        STORE_AS(uint32_t, to, value);
    else
        STORE_AS(uint64_t, to, value);
}

/* Another library may have turned on flush-to-zero, which changes bits. The
 * caller puts back what this returns. */
static inline fenv_t use_default_arithmetic(void)
{
    fenv_t callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    return callers;
}

/* For a flag that another thread may set, or NULL. */
static inline bool is_set(const int *flag)
{
    return flag && __atomic_load_n(flag, __ATOMIC_RELAXED);
}

#define GOLDEN 0x9E3779B1u

static inline uint32_t scramble(uint32_t value)
{
    value *= GOLDEN;
    value = (value ^ value >> 15) * GOLDEN;
    return value ^ value >> 15;
}

/* For qsort. */
static inline int compare_uint64(const void *a, const void *b)
{
    return (load_uint(8, a) > load_uint(8, b)) - (load_uint(8, a) < load_uint(8, b));
}

static inline bool all_zero(const void *bytes, size_t size)
{
    uint8_t seen = 0;
    for (size_t i = 0; i < size; i++)
        seen |= ((const uint8_t *)bytes)[i];
    return !seen;
}

#endif
