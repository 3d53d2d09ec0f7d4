/* LZW dictionaries, for the measures of similarity that compare by them. */
#ifndef CBIC_SIMILARITY_H
#define CBIC_SIMILARITY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* One phrase: a shorter phrase and a byte. A table of them starts as zeros. */
typedef struct {
    uint32_t prefix; /* A byte's value, or 256 and a slot of the table. */
    uint32_t learnt; /* The position of its last byte in the text; 0 if the slot is free. */
    uint8_t last;
} cbic_lzw_entry;

/* Fills `table` with the phrases of `text`.
 * `slots` is a power of two, above `size` and at most 2^31. */
void cbic_lzw_learn(cbic_lzw_entry *table, size_t slots, const uint8_t *text, size_t size);

/* How many codes `text` takes, when each is the longest phrase that fits. If `in_step`, a
 * phrase serves only after the position at which it was learnt. */
size_t cbic_lzw_count(const cbic_lzw_entry *table, size_t slots, const uint8_t *text,
                      size_t size, bool in_step);

#endif
