#ifndef CBIC_HASH_H
#define CBIC_HASH_H

#include <stddef.h>
#include <stdint.h>

/* XXH64: every checksum, and the id of a library. */
uint64_t cbic_hash(const void *bytes, size_t size, uint64_t seed);

#endif
