/* Exponentials and logarithms of our own, because libm's differ between CPUs. */
#ifndef CBIC_APPROXIMATE_H
#define CBIC_APPROXIMATE_H

#include "vector.h"

#define LN_2 0.69314718f

enum { MANTISSA_BITS = 23, EXPONENT_BIAS = 127 };

/* Within 1.1e-4 relative, and exact at integers. |power| is at most 100. */
INLINE vf exp2_of(vf power)
{
    vf biased = power + (float)EXPONENT_BIAS;
    vi whole = to_int(biased);
    vf part = biased - to_float(whole);
    vf sum = fused(part, splat(0.07822817f), splat(0.22626982f));
    sum = fused(part, sum, splat(0.69550201f));
    return fused(part, sum, splat(1)) * (vf)(whole << MANTISSA_BITS);
}

INLINE vi floor_log2(vf positive)
{
    return ((vi)positive >> MANTISSA_BITS) - EXPONENT_BIAS;
}

/* Within 1.5e-4. */
INLINE vf log2_of(vf positive)
{
    vf part = (vf)(((vi)positive & ((1 << MANTISSA_BITS) - 1)) | (vi)splat(1)) - 1;
    vf sum = fused(part, splat(-0.0803073f), splat(0.31700072f));
    sum = fused(part, sum, splat(-0.67476666f));
    sum = fused(part, sum, splat(1.43807325f));
    return fused(part, sum, to_float(floor_log2(positive)));
}

/* Linear between powers of two: enough for an input of the mixer. */
INLINE vf rough_log2(vf positive)
{
    return fused(to_float((vi)positive), splat(1.0f / (1 << MANTISSA_BITS)),
                 splat(-EXPONENT_BIAS));
}

#endif
