/* Moves levels between raster order and diagonals, a square at a time. */
#ifndef CBIC_SKEW_H
#define CBIC_SKEW_H

#include "diagonal.h"

/* Moves LANES levels of a row from column x on, as far as they are inside it. */
INLINE void move_run(direction direction, const wavefront *front, int32_t *raster, int x, int y,
                     vf *run)
{
    if (direction == ENCODING)
        *run = splat(0);
    if (y >= front->height)
        return;
    int32_t *row = raster + (size_t)y * front->width;
    if (x >= 0 && x + LANES <= front->width) {
        if (direction == ENCODING)
            *run = to_float((vi)load_u((uint32_t *)row + x));
        else
            store_u((uint32_t *)row + x, (vu)to_int(*run));
        return;
    }
    float lanes[LANES];
    store(lanes, *run);
    for (int i = MAX(0, -x); i < MIN(LANES, front->width - x); i++)
        if (direction == ENCODING)
            lanes[i] = row[x + i];
        else
            row[x + i] = (int32_t)lanes[i];
    *run = load(lanes);
}

INLINE void move_levels(direction direction, wavefront *front, int field, int32_t *raster)
{
    const int lag = front->lag;
    for (int y = 0; y < front->height; y += LANES) {
        int end = front->width + lag * (MIN(y + LANES, front->height) - 1);
        for (int number = lag * y; number < end; number += LANES) {
            float *cells = cell(front, field, number, y);
            vf square[LANES];
            if (direction == DECODING) {
                UNROLL (i, LANES)
                    square[i] = load(cells + i * front->stride);
                transpose(square);
            }
            UNROLL (i, LANES)
                move_run(direction, front, raster, number - lag * (y + i), y + i, &square[i]);
            if (direction == ENCODING) {
                transpose(square);
                UNROLL (i, LANES)
                    if (number + i < end)
                        store(cells + i * front->stride, square[i]);
            }
        }
    }
}

static void skew_into(wavefront *front, int field, int32_t *raster)
{
    move_levels(ENCODING, front, field, raster);
    fill_before(front, field, raster[0]);
    for (int number = 0; number < diagonal_count(front); number++) {
        diagonal d = diagonal_at(front, number);
        extend_ends(own_cells(front, d, field), d.count);
    }
}

static void skew(wavefront *front, int32_t *raster)
{
    skew_into(front, CBIC_FIELD_LEVEL, raster);
}

/* No fit was sent for the reference, so its errors are those of a fixed one. */
static void skew_reference(wavefront *front, int32_t *raster)
{
    skew_into(front, FIELD_REFERENCE, raster);
    fill_before(front, FIELD_REFERENCE_ERROR, 0);
    for (int number = 0; number < diagonal_count(front); number++) {
        diagonal d = diagonal_at(front, number);
        const float *levels = own_cells(front, d, FIELD_REFERENCE);
        const float *west = tap_cells(front, d, WEST(FIELD_REFERENCE));
        const float *north = tap_cells(front, d, NORTH(FIELD_REFERENCE));
        float *errors = own_cells(front, d, FIELD_REFERENCE_ERROR);
        for (int at = 0; at < d.count; at += LANES)
            store(errors + at, load(levels + at) - 0.5f * (load(west + at) + load(north + at)));
        extend_ends(errors, d.count);
    }
    fill_after(front, FIELD_REFERENCE);
    fill_after(front, FIELD_REFERENCE_ERROR);
}

static void unskew(wavefront *front, int32_t *raster)
{
    move_levels(DECODING, front, CBIC_FIELD_LEVEL, raster);
}

#endif
