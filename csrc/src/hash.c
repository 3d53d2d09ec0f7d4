#include "hash.h"

#include "common.h"

static const uint64_t P1 = 0x9E3779B185EBCA87, P2 = 0xC2B2AE3D27D4EB4F, P3 = 0x165667B19E3779F9,
                      P4 = 0x85EBCA77C2B2AE63, P5 = 0x27D4EB2F165667C5;

static uint64_t rotate(uint64_t value, int bits)
{
    return value << bits | value >> (64 - bits);
}

static uint64_t absorb(uint64_t lane, uint64_t word)
{
    return rotate(lane + word * P2, 31) * P1;
}

uint64_t cbic_hash(const void *bytes, size_t size, uint64_t seed)
{
    const uint8_t *next = bytes;
    size_t left = size;
    uint64_t hash = seed + P5;

    if (left >= 32) {
        uint64_t lanes[4] = {seed + P1 + P2, seed + P2, seed, seed - P1};
        for (; left >= 32; left -= 32, next += 32)
            for (int i = 0; i < 4; i++)
                lanes[i] = absorb(lanes[i], load_uint(8, next + 8 * i));
        hash = rotate(lanes[0], 1) + rotate(lanes[1], 7) + rotate(lanes[2], 12) +
               rotate(lanes[3], 18);
        for (int i = 0; i < 4; i++)
            hash = (hash ^ absorb(0, lanes[i])) * P1 + P4;
    }
    hash += size;
    for (; left >= 8; left -= 8, next += 8)
        hash = rotate(hash ^ absorb(0, load_uint(8, next)), 27) * P1 + P4;
    for (; left >= 4; left -= 4, next += 4)
        hash = rotate(hash ^ load_uint(4, next) * P1, 23) * P2 + P3;
    for (; left; left--, next++)
        hash = rotate(hash ^ *next * P5, 11) * P1;
    hash = (hash ^ hash >> 33) * P2;
    hash = (hash ^ hash >> 29) * P3;
    return hash ^ hash >> 32;
}
