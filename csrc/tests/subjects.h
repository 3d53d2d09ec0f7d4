/* Images that every machine makes alike, and a way to fail. */
#include <stdio.h>
#include <stdlib.h>

#include "common.h"

#define EXPECT(condition)                                                                      \
    do {                                                                                       \
        if (!(condition)) {                                                                    \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition);                    \
            exit(EXIT_FAILURE);                                                                \
        }                                                                                      \
    } while (0)

typedef enum { NOISY, GLYPHS, LATTICE } texture;

typedef struct {
    cbic_format format;
    int sample_size;
    texture texture;
} subject;

static const subject SUBJECTS[] = {
    {{CBIC_UINT16, 0, 2, {37, 61}}, 2, NOISY},    {{CBIC_INT16, 1, 2, {3, 500}}, 2, NOISY},
    {{CBIC_UINT8, 0, 2, {40, 50}}, 1, GLYPHS},    {{CBIC_UINT8, 0, 3, {20, 34, 3}}, 1, LATTICE},
    {{CBIC_UINT8, 0, 3, {22, 30, 3}}, 1, GLYPHS}, {{CBIC_FLOAT32, 0, 2, {33, 40}}, 4, NOISY},
    {{CBIC_INT64, 0, 2, {30, 36}}, 8, NOISY},
};

static inline size_t subject_bytes(const subject *s)
{
    size_t bytes = s->sample_size;
    for (int axis = 0; axis < s->format.ndim; axis++)
        bytes *= s->format.shape[axis];
    return bytes;
}

static inline subject cropped(subject s, uint64_t rows, uint64_t columns)
{
    s.format.shape[0] = MIN(s.format.shape[0], rows);
    s.format.shape[1] = MIN(s.format.shape[1], columns);
    return s;
}

/* Variants differ in a few samples. */
static inline uint8_t *make_samples(const subject *s, int variant)
{
    size_t count = subject_bytes(s) / s->sample_size,
           bands = s->format.ndim > 2 ? s->format.shape[2] : 1;
    uint8_t *samples = malloc(subject_bytes(s));
    EXPECT(samples);
    for (size_t i = 0; i < count; i++) {
        uint32_t pixel = i / bands, band = i % bands, x = pixel % s->format.shape[1],
                 y = pixel / s->format.shape[1];
        uint64_t value =
            (x * x + 5 * y * y) / 64 % 150 + scramble(pixel + 1) % 7 + (i % 97 ? 0 : variant);
        if (s->texture == GLYPHS)
            value = x % 12 < 4 && y % 11 < 5
                        ? scramble(x % 24 + 31 * (y % 11) + band / 2 + variant * !y) % 255
                        : 255;
        else if (s->texture == LATTICE)
            value += band * (scramble(i + 1) % 3 * 3 + x / 8);
        if (s->sample_size >= 4)
            value = (0x41000000 + (value << 16) + scramble(i + 9) % 65536)
                    << (s->sample_size == 8 ? 20 : 0);
        store_uint(s->sample_size, samples + i * s->sample_size,
                   s->format.big_endian ? __builtin_bswap16(value) : value);
    }
    return samples;
}

/* Returns a stream in a block of exactly its size, so that sanitizers see overruns. */
static inline uint8_t *encode_subject(const cbic_library *library, const subject *s,
                                      const uint8_t *samples, const cbic_options *options,
                                      size_t *size)
{
    size_t bound;
    EXPECT(cbic_encode_bound(&s->format, options, &bound) == CBIC_OK);
    uint8_t *stream = malloc(bound);
    EXPECT(stream && cbic_encode(library, &s->format, samples, NULL, options, stream, bound,
                                 size) == CBIC_OK);
    return realloc(stream, *size);
}
