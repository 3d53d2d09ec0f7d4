/* The arithmetic coder: rANS with 32-bit states, 16-bit words and 16-bit
 * probabilities. A pass takes one step for each of `count` pixels; step k of
 * the plane uses state k modulo the state count. */
#ifndef CBIC_RANS_H
#define CBIC_RANS_H

#include "../wavefront.h"
#include "vector.h"

enum { SLOT_BITS = 16, SLOTS = 1 << SLOT_BITS };

/* Starts at 0 and has every slot, so it leaves a state as it is. */
#define IDLE_STEP 0xFFFF0000u

INLINE uint32_t *states_for(coder *coder, size_t step)
{
    return coder->states + (step & (coder->state_count - 1));
}

/* The slots that tell the decoder what pixels `at` onwards are. */
INLINE vi peek_slots(coder *coder, int at)
{
    return (vi)(load_u(states_for(coder, coder->turn + at)) & (SLOTS - 1));
}

INLINE vu take_words(coder *coder, int count)
{
    size_t left = coder->end - coder->next;
    if (__builtin_expect(left >= sizeof(word_vector), 1)) {
        vu words = load_words(coder->next);
        coder->next += 2 * count;
        return words;
    }
    uint8_t last[sizeof(word_vector)] = {0};
    memcpy(last, coder->next, left);
    coder->overran |= 2 * (size_t)count > left;
    coder->next += MIN(2 * (size_t)count, left);
    return load_words(last);
}

/* Codes the slots from `start` up to `end` for each active pixel. */
INLINE void take_step(direction direction, coder *coder, int at, vi active, vi start, vi end)
{
    if (direction == ENCODING) {
        vu step = (vu)start | (vu)(end - start - 1) << SLOT_BITS;
        store_u(coder->steps + coder->turn + at,
                (vu)choose_i(active, (vi)step, splat_i(IDLE_STEP)));
    } else if (direction == DECODING) {
        uint32_t *states = states_for(coder, coder->turn + at);
        vu old = load_u(states);
        vu state = (vu)(end - start) * (old >> SLOT_BITS) + (old & (SLOTS - 1)) - (vu)start;
        state = (vu)choose_i(active, (vi)state, (vi)old);
        vi hungry = state < SLOTS;
        unsigned set = lane_bits(hungry);
        vu words = (vu)permute((vf)take_words(coder, __builtin_popcount(set)), unpacking(set));
        store_u(states, (vu)choose_i(hungry, (vi)(state << SLOT_BITS | words), (vi)state));
    }
}

INLINE void end_pass(direction direction, coder *coder, int count)
{
    if (direction == ENCODING)
        for (int i = 0; i < GROUP; i += LANES)
            store_u(coder->steps + coder->turn + count + i, (vu)splat_i(IDLE_STEP));
    coder->turn += ROUND_UP((unsigned)count, GROUP);
}

/* The quotient is below 2^16, so an estimate from below is short by at most one. */
INLINE vu divide(vu dividend, vi divisor, vu *remainder)
{
    vu quotient =
        (vu)to_int(__builtin_convertvector(dividend, vf) * (0.9999995f / to_float(divisor)));
    vi left = (vi)(dividend - quotient * (vu)divisor);
    vi is_short = left >= divisor;
    *remainder = (vu)(left - (is_short & divisor));
    return quotient - (vu)is_short;
}

/* The words are written backwards over steps that are already coded. */
static void flush(coder *coder)
{
    const vi reversed = LANES - 1 - LANE_INDEX;
    const uint32_t *steps = coder->steps;
    uint8_t *next = (uint8_t *)(coder->steps + coder->turn + GROUP);
    coder->end = next;

    for (size_t i = 0; i < coder->state_count; i++)
        coder->states[i] = SLOTS;
    for (size_t at = coder->turn; at;) {
        at -= LANES;
        vu step = load_u(steps + at), state = load_u(states_for(coder, at));
        vi frequency = (vi)(step >> SLOT_BITS) + 1;
        vi full = (vi)(state >> SLOT_BITS) >= frequency;

        unsigned set = lane_bits((vi)permute((vf)full, reversed));
        vi to_back = LANES - 1 - (vi)permute((vf)packing(set), reversed);
        store_words(next - sizeof(word_vector), (vu)permute((vf)state, to_back));
        next -= 2 * __builtin_popcount(set);

        vu remainder, kept = (vu)choose_i(full, (vi)(state >> SLOT_BITS), (vi)state);
        vu quotient = divide(kept, frequency, &remainder);
        store_u(states_for(coder, at),
                (quotient << SLOT_BITS) + remainder + (step & (SLOTS - 1)));
    }
    coder->next = next;
}

#endif
