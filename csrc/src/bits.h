/* Reading and writing fields of bits, least significant first. */
#ifndef CBIC_BITS_H
#define CBIC_BITS_H

#include "common.h"

/* The writer does not check for room, and touches up to this many bytes past
 * its last. */
enum { WRITER_SLACK = 8 };

typedef struct {
    uint8_t *next;
    uint64_t pending;
    unsigned pending_bits;
} bit_writer;

/* Past the end it reads zeros, so callers check `overran` once, afterwards. */
typedef struct {
    const uint8_t *bytes;
    size_t size;
    size_t position; /* in bits */
} bit_reader;

enum { SHORT_FIELD_BITS = 56 };

INLINE void put_short_field(bit_writer *writer, uint64_t value, unsigned bits)
{
    uint64_t pending = writer->pending | value << writer->pending_bits;
    unsigned total = writer->pending_bits + bits;
    store_uint(8, writer->next, pending);
    writer->next += total / 8;
    writer->pending = pending >> (total & ~7u);
    writer->pending_bits = total % 8;
}

/* `value` fits in `bits`, which is 0 to 64. */
INLINE void put_bits(bit_writer *writer, uint64_t value, unsigned bits)
{
    if (bits > SHORT_FIELD_BITS) {
        put_short_field(writer, (uint32_t)value, 32);
        value >>= 32;
        bits -= 32;
    }
    put_short_field(writer, value, bits);
}

INLINE uint64_t get_short_field(bit_reader *reader, unsigned bits)
{
    size_t at = reader->position / 8;
    uint64_t window = 0;
    if (__builtin_expect(at + 8 <= reader->size, 1))
        window = load_uint(8, reader->bytes + at);
    else
        for (size_t i = at; i < reader->size; i++)
            window |= (uint64_t)reader->bytes[i] << 8 * (i - at);
    window >>= reader->position % 8;
    reader->position += bits;
    return window & ((UINT64_C(1) << bits) - 1);
}

INLINE uint64_t get_bits(bit_reader *reader, unsigned bits)
{
    if (bits <= SHORT_FIELD_BITS)
        return get_short_field(reader, bits);
    uint64_t low = get_short_field(reader, 32);
    return low | get_short_field(reader, bits - 32) << 32;
}

static inline bool overran(const bit_reader *reader)
{
    return reader->position > 8 * reader->size;
}

/* Pads to a whole byte and returns the end. */
static inline uint8_t *finish_bits(bit_writer *writer)
{
    put_bits(writer, 0, -writer->pending_bits % 8);
    return writer->next;
}

static inline void put_bytes(bit_writer *writer, const void *bytes, size_t size)
{
    memcpy(finish_bits(writer), bytes, size);
    writer->next += size;
}

/* Skips to a whole byte and takes `size` of them; NULL if they are not there. */
static inline const uint8_t *get_bytes(bit_reader *reader, uint64_t size)
{
    size_t at = CEIL_DIV(reader->position, 8);
    if (at > reader->size || size > reader->size - at)
        return NULL;
    reader->position = 8 * (at + size);
    return reader->bytes + at;
}

/* LEB128. */
enum { MAX_VARINT_BYTES = 10 };

static inline void put_varint(bit_writer *writer, uint64_t value)
{
    for (; value >= 128; value >>= 7)
        put_bits(writer, 128 | (value & 127), 8);
    put_bits(writer, value, 8);
}

static inline uint64_t get_varint(bit_reader *reader)
{
    uint64_t value = 0, byte = 128;
    for (int shift = 0; shift < 64 && byte >= 128; shift += 7) {
        byte = get_bits(reader, 8);
        value |= (byte & 127) << shift;
    }
    return value;
}

/* A code for any number, short for small ones: its bit length plus one in
 * Elias's gamma code, then its bits below the leading one. */
enum { MAX_NUMBER_BYTES = 10 };

static inline void put_number(bit_writer *writer, uint64_t value)
{
    unsigned length = bit_length(value), zeros = bit_length(length + 1) - 1;
    put_bits(writer, 1u << zeros, zeros + 1);
    put_bits(writer, length + 1 - (1u << zeros), zeros);
    if (length)
        put_bits(writer, value - (UINT64_C(1) << (length - 1)), length - 1);
}

static inline uint64_t get_number(bit_reader *reader)
{
    unsigned zeros = 0;
    while (!get_bits(reader, 1) && zeros < 6)
        zeros++;
    unsigned length = (1u << zeros) + get_bits(reader, zeros) - 1;
    length = MIN(length, 64);
    return length ? UINT64_C(1) << (length - 1) | get_bits(reader, length - 1) : 0;
}

/* 0, -1, 1, -2, ... as 0, 1, 2, 3, ..., in two's complement. */
static inline void put_signed(bit_writer *writer, uint64_t value)
{
    put_number(writer, value << 1 ^ -(value >> 63));
}

static inline uint64_t get_signed(bit_reader *reader)
{
    uint64_t folded = get_number(reader);
    return folded >> 1 ^ -(folded & 1);
}

#endif
