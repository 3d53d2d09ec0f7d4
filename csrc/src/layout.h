/* How an array of any shape becomes planes of rows and columns, and tiles. */
#ifndef CBIC_LAYOUT_H
#define CBIC_LAYOUT_H

#include "common.h"

#define MAX_ARRAY_BYTES (UINT64_C(1) << 44)

/* Each axis has a role. Axes that share one are flattened in C order. */
typedef enum { PLANES, ROWS, COLUMNS, ROLES } role;

enum {
    /* The real and imaginary parts of complex numbers are a last axis of planes. */
    MAX_AXES = CBIC_MAX_DIMS + 1,
    MAX_TILE_AREA = 1 << 20,
    MAX_TILE_PLANES = 64,
};

typedef struct {
    int size; /* in bytes, of one part */
    int parts;
    bool is_signed, is_float;
} sample_type;

static inline uint64_t key_of_zero(sample_type type)
{
    return (uint64_t)type.is_signed << (8 * type.size - 1);
}

typedef struct {
    cbic_format format;
    uint8_t roles[MAX_AXES]; /* at most one axis is COLUMNS */
    uint64_t tile_size[ROLES];

    /* What follows from those. */
    sample_type sample;
    int axes;
    uint64_t shape[MAX_AXES];
    uint64_t extent[ROLES], tiles[ROLES];
    uint64_t tile_count, bytes;
} layout;

typedef struct {
    uint64_t number;
    uint64_t first[ROLES];
    int size[ROLES];
} tile;

/* The encoder's choice of roles and tile size. */
cbic_status cbic_layout_choose(layout *layout, const cbic_format *format, const char *axes);

/* Checks the format, roles and tile size, and fills in the rest. */
cbic_status cbic_layout_complete(layout *layout);

/* Tiles are numbered in C order over planes, rows and columns. */
tile cbic_layout_tile(const layout *layout, uint64_t number);

#endif
