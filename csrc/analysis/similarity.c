#include "similarity.h"

enum { LITERALS = 256 };

/* The slot that holds this phrase, or the free one where it belongs. */
static size_t find(const cbic_lzw_entry *table, size_t slots, uint32_t prefix, uint8_t last)
{
    uint64_t key = (uint64_t)prefix << 8 | last;
    size_t slot = (key * 0x9e3779b97f4a7c15u >> 33) & (slots - 1);
    while (table[slot].learnt && (table[slot].prefix != prefix || table[slot].last != last))
        slot = (slot + 1) & (slots - 1);
    return slot;
}

void cbic_lzw_learn(cbic_lzw_entry *table, size_t slots, const uint8_t *text, size_t size)
{
    uint32_t phrase = size ? text[0] : 0;
    for (size_t i = 1; i < size; i++) {
        size_t slot = find(table, slots, phrase, text[i]);
        if (table[slot].learnt) {
            phrase = LITERALS + (uint32_t)slot;
        } else {
            table[slot] = (cbic_lzw_entry){phrase, (uint32_t)i, text[i]};
            phrase = text[i];
        }
    }
}

size_t cbic_lzw_count(const cbic_lzw_entry *table, size_t slots, const uint8_t *text,
                      size_t size, bool in_step)
{
    size_t codes = size > 0;
    uint32_t phrase = size ? text[0] : 0;
    for (size_t i = 1; i < size; i++) {
        size_t slot = find(table, slots, phrase, text[i]);
        if (table[slot].learnt && (!in_step || table[slot].learnt < i)) {
            phrase = LITERALS + (uint32_t)slot;
        } else {
            codes++;
            phrase = text[i];
        }
    }
    return codes;
}
