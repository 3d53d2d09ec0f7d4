/* The few operations that differ between instruction sets. Everything else is
 * written once, with the compiler's vector types.
 *
 * Each gives the same bits in every lane on every CPU. A mask is a vi whose
 * lanes are 0 or -1. */
#ifndef CBIC_VECTOR_H
#define CBIC_VECTOR_H

#include <math.h>

#include "../common.h"

#if defined(KERNELS_AVX512)
#include <immintrin.h>
#define LANES 16
#define REGISTERS 32
#define X86(name) _mm512_##name
#define LANE_LIST(f)                                                                           \
    f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7), f(8), f(9), f(10), f(11), f(12), f(13),    \
        f(14), f(15)
#elif defined(KERNELS_AVX2)
#include <immintrin.h>
#define LANES 8
#define REGISTERS 16
#define X86(name) _mm256_##name
#define LANE_LIST(f) f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7)
#else
#define LANES 4
#define LANE_LIST(f) f(0), f(1), f(2), f(3)
#if defined(KERNELS_NEON)
#include <arm_neon.h>
#define REGISTERS 32
#else
#define REGISTERS 16
#endif
#endif

typedef float vf __attribute__((vector_size(4 * LANES)));
typedef int32_t vi __attribute__((vector_size(4 * LANES)));
typedef uint32_t vu __attribute__((vector_size(4 * LANES)));
typedef float unaligned_vf __attribute__((vector_size(4 * LANES), aligned(4)));
typedef uint32_t unaligned_vu __attribute__((vector_size(4 * LANES), aligned(4)));
typedef uint16_t word_vector __attribute__((vector_size(2 * LANES), aligned(1), may_alias));

/* A loop whose count is known when it is compiled. */
#define UNROLL(i, count) _Pragma("GCC unroll 16") for (int i = 0; i < (count); i++)

#define ITSELF(lane) (lane)
#define LANE_INDEX ((vi){LANE_LIST(ITSELF)})

#ifdef __clang__
#define SHUFFLE(a, b, f) __builtin_shufflevector(a, b, LANE_LIST(f))
#else
#define SHUFFLE(a, b, f) __builtin_shuffle(a, b, (vi){LANE_LIST(f)})
#endif

INLINE vf load(const float *from)
{
    return *(const unaligned_vf *)from;
}

INLINE void store(float *to, vf value)
{
    *(unaligned_vf *)to = value;
}

INLINE vu load_u(const uint32_t *from)
{
    return *(const unaligned_vu *)from;
}

INLINE void store_u(uint32_t *to, vu value)
{
    *(unaligned_vu *)to = value;
}

INLINE vf splat(float value)
{
    return value - (vf){0}; /* adding would turn -0 into +0, and cost a step */
}

INLINE vi splat_i(int32_t value)
{
    return value + (vi){0};
}

INLINE vf to_float(vi value)
{
    return __builtin_convertvector(value, vf);
}

/* Toward zero. CPUs disagree out of range, so clamp first. */
INLINE vi to_int(vf value)
{
    return __builtin_convertvector(value, vi);
}

INLINE vi choose_i(vi mask, vi yes, vi no)
{
    return (mask & yes) | (~mask & no);
}

INLINE vf choose(vi mask, vf yes, vf no)
{
    return (vf)choose_i(mask, (vi)yes, (vi)no);
}

INLINE vf only_where(vi mask, vf value)
{
    return (vf)(mask & (vi)value);
}

INLINE vf magnitude(vf value)
{
    return (vf)((vi)value & INT32_MAX);
}

#if !defined(X86) && !defined(KERNELS_NEON)
static inline vf fused_by_lane(vf a, vf b, vf c)
{
    for (int i = 0; i < LANES; i++)
        c[i] = fmaf(a[i], b[i], c[i]);
    return c;
}

INLINE bool any_lane(vi mask)
{
    typedef uint64_t halves __attribute__((vector_size(4 * LANES)));
    return ((halves)mask)[0] | ((halves)mask)[1];
}
#endif

/* a * b + c, rounded once. */
INLINE vf fused(vf a, vf b, vf c)
{
#if defined(X86)
    return X86(fmadd_ps)(a, b, c);
#elif defined(KERNELS_NEON)
    return vfmaq_f32(c, a, b);
#elif defined(__FP_FAST_FMAF)
    return fused_by_lane(a, b, c);
#else
    /* A product is exact in double precision. Rounding the sum twice goes wrong
     * only if it lands halfway between floats, or among the subnormal ones. */
    typedef double wide __attribute__((vector_size(8 * LANES)));
    typedef uint64_t wide_bits __attribute__((vector_size(8 * LANES)));
    wide sum = __builtin_convertvector(a, wide) * __builtin_convertvector(b, wide) +
               __builtin_convertvector(c, wide);
    vf result = __builtin_convertvector(sum, vf);
    vu dropped = __builtin_convertvector((wide_bits)sum, vu) << 3;
    vi in_doubt = (dropped == 1u << 31) | ((magnitude(result) <= 0x1p-126f) & (result != 0));
    return __builtin_expect(any_lane(in_doubt), 0) ? fused_by_lane(a, b, c) : result;
#endif
}

INLINE vf root(vf value)
{
#if defined(X86)
    return X86(sqrt_ps)(value);
#elif defined(KERNELS_NEON)
    return vsqrtq_f32(value);
#else
    UNROLL (i, LANES)
        value[i] = sqrtf(value[i]);
    return value;
#endif
}

/* Both give `b` if either is NaN. */
INLINE vf larger(vf a, vf b)
{
#if defined(X86)
    return X86(max_ps)(a, b);
#else
    return choose(a > b, a, b);
#endif
}

INLINE vf smaller(vf a, vf b)
{
#if defined(X86)
    return X86(min_ps)(a, b);
#else
    return choose(a < b, a, b);
#endif
}

/* NaN becomes `low`. */
INLINE vf clamp(vf value, float low, float high)
{
    return smaller(larger(value, splat(low)), splat(high));
}

INLINE vi larger_i(vi a, vi b)
{
    return choose_i(a > b, a, b);
}

INLINE vi smaller_i(vi a, vi b)
{
    return choose_i(a < b, a, b);
}

/* One bit for each lane of a mask. */
INLINE unsigned lane_bits(vi mask)
{
#if defined(KERNELS_AVX512)
    return _mm512_movepi32_mask((__m512i)mask);
#elif defined(KERNELS_AVX2)
    return _mm256_movemask_ps((vf)mask);
#elif defined(KERNELS_NEON)
    return vaddvq_s32(mask & (1 << LANE_INDEX));
#else
    unsigned bits = 0;
    UNROLL (i, LANES)
        bits |= mask[i] & 1 << i;
    return bits;
#endif
}

INLINE vi first_lanes(int count)
{
    return LANE_INDEX < count;
}

INLINE vi lanes_in(unsigned set)
{
    return (splat_i(set) >> LANE_INDEX & 1) != 0;
}

/* Lane i of the result is lane order[i] of `value`. */
INLINE vf permute(vf value, vi order)
{
#if defined(KERNELS_AVX512)
    return _mm512_permutexvar_ps((__m512i)order, value);
#elif defined(KERNELS_AVX2)
    return _mm256_permutevar8x32_ps(value, (__m256i)order);
#elif defined(KERNELS_NEON)
    return (vf)vqtbl1q_u8((uint8x16_t)value, (uint8x16_t)(order * 0x04040404 + 0x03020100));
#else
    vf result = value;
    UNROLL (i, LANES)
        result[i] = value[order[i]];
    return result;
#endif
}

#if !defined(KERNELS_AVX512)
/* Orders for each set of up to eight lanes, four bits to a lane. */
#define RANK(set, i) __builtin_popcount((set) & ((1 << (i)) - 1))
#define PACK_LANE(set, i) (((set) >> (i) & 1u) * (i) << 4 * RANK(set, i))
#define UNPACK_LANE(set, i) ((unsigned)RANK(set, i) << 4 * (i))
#define ORDER(f, s)                                                                            \
    (f(s, 0) | f(s, 1) | f(s, 2) | f(s, 3) | f(s, 4) | f(s, 5) | f(s, 6) | f(s, 7))
#define ORDERS_4(f, s) ORDER(f, s), ORDER(f, s + 1), ORDER(f, s + 2), ORDER(f, s + 3)
#define ORDERS_16(f, s)                                                                        \
    ORDERS_4(f, s), ORDERS_4(f, s + 4), ORDERS_4(f, s + 8), ORDERS_4(f, s + 12)
#define ORDERS_64(f, s)                                                                        \
    ORDERS_16(f, s), ORDERS_16(f, s + 16), ORDERS_16(f, s + 32), ORDERS_16(f, s + 48)
#define ORDERS(f) {ORDERS_64(f, 0), ORDERS_64(f, 64), ORDERS_64(f, 128), ORDERS_64(f, 192)}
static const uint32_t PACK_ORDERS[] = ORDERS(PACK_LANE), UNPACK_ORDERS[] = ORDERS(UNPACK_LANE);
#endif

/* The order that moves the lanes in `set` to the front. */
INLINE vi packing(unsigned set)
{
#if defined(KERNELS_AVX512)
    return (vi)_mm512_maskz_compress_epi32(set, (__m512i)LANE_INDEX);
#else
    return splat_i(PACK_ORDERS[set]) >> 4 * LANE_INDEX & (LANES - 1);
#endif
}

/* The order that moves the front lanes to those in `set`. */
INLINE vi unpacking(unsigned set)
{
#if defined(KERNELS_AVX512)
    return (vi)_mm512_maskz_expand_epi32(set, (__m512i)LANE_INDEX);
#else
    return splat_i(UNPACK_ORDERS[set]) >> 4 * LANE_INDEX & (LANES - 1);
#endif
}

INLINE vu load_words(const void *from)
{
#if defined(KERNELS_AVX512)
    return (vu)_mm512_cvtepu16_epi32(_mm256_loadu_si256(from));
#elif defined(KERNELS_AVX2)
    return (vu)_mm256_cvtepu16_epi32(_mm_loadu_si128(from));
#else
    return __builtin_convertvector(*(const word_vector *)from, vu);
#endif
}

/* Widens LANES signed integers of one or two bytes. */
INLINE vi load_signed(int size, const void *from)
{
#if defined(KERNELS_AVX512)
    return (vi)(size == 1 ? _mm512_cvtepi8_epi32(_mm_loadu_si128(from))
                          : _mm512_cvtepi16_epi32(_mm256_loadu_si256(from)));
#elif defined(KERNELS_AVX2)
    return (vi)(size == 1 ? _mm256_cvtepi8_epi32(_mm_loadl_epi64(from))
                          : _mm256_cvtepi16_epi32(_mm_loadu_si128(from)));
#else
    typedef int8_t bytes __attribute__((vector_size(LANES), aligned(1), may_alias));
    typedef int16_t shorts __attribute__((vector_size(2 * LANES), aligned(1), may_alias));
    return __builtin_convertvector(size == 1
                                       ? __builtin_convertvector(*(const bytes *)from, shorts)
                                       : *(const shorts *)from,
                                   vi);
#endif
}

INLINE void store_words(void *to, vu words)
{
    *(word_vector *)to = __builtin_convertvector(words, word_vector);
}

#define ZIP_LOW(i) ((i) / 2 + (i) % 2 * LANES)
#define ZIP_HIGH(i) (ZIP_LOW(i) + LANES / 2)

INLINE void transpose(vf square[LANES])
{
    UNROLL (round, __builtin_ctz(LANES)) {
        vf zipped[LANES];
        UNROLL (i, LANES / 2) {
            zipped[2 * i] = SHUFFLE(square[i], square[i + LANES / 2], ZIP_LOW);
            zipped[2 * i + 1] = SHUFFLE(square[i], square[i + LANES / 2], ZIP_HIGH);
        }
        UNROLL (i, LANES)
            square[i] = zipped[i];
    }
}

#endif
