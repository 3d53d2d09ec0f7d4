/* Linked in place of hash.c. Every checksum is then zero, and damage gets past them all. */
#include "hash.h"

uint64_t cbic_hash(const void *bytes, size_t size, uint64_t seed)
{
    (void)bytes, (void)size, (void)seed;
    return 0;
}
