/* Matrix products. Lanes never mix and each sum runs in index order, so every
 * vector width gives the same bits. */
#ifndef CBIC_MATRIX_H
#define CBIC_MATRIX_H

#include "../wavefront.h"
#include "vector.h"

/* out[r][lane] = bias[r] + the sum over k of scalars(r, k) * vectors[k][lane] */
typedef struct {
    const float *scalars;
    ptrdiff_t scalar_row_step, scalar_depth_step;
    const float *vectors;
    ptrdiff_t vector_step;
    int rows, depth;
    const float *bias; /* or NULL */
    bool rectify;
    float *out;
    ptrdiff_t out_step;
} product;

/* Two vectors share each scalar load, and this many rows fill half the registers. */
enum { BLOCK_VECTORS = 2, BLOCK_ROWS = REGISTERS / 4 };

INLINE void multiply_block(const product *p, int first, int rows, int vectors)
{
    vf sums[BLOCK_ROWS][BLOCK_VECTORS];
    UNROLL (r, rows)
        UNROLL (v, vectors)
            sums[r][v] = splat(p->bias ? p->bias[first + r] : 0);

    const float *scalars = p->scalars + first * p->scalar_row_step, *in = p->vectors;
    for (int k = 0; k < p->depth; k++, scalars += p->scalar_depth_step, in += p->vector_step)
        UNROLL (r, rows)
            UNROLL (v, vectors)
                sums[r][v] = fused(splat(scalars[r * p->scalar_row_step]), load(in + v * LANES),
                                   sums[r][v]);

    UNROLL (r, rows)
        UNROLL (v, vectors)
            store(p->out + (first + r) * p->out_step + v * LANES,
                  p->rectify ? larger(sums[r][v], splat(0)) : sums[r][v]);
}

INLINE void multiply(const product *p, int vectors)
{
    int first = 0;
    for (; first + BLOCK_ROWS <= p->rows; first += BLOCK_ROWS)
        multiply_block(p, first, BLOCK_ROWS, vectors);
    if (BLOCK_ROWS > 4 && first + 4 <= p->rows) {
        multiply_block(p, first, 4, vectors);
        first += 4;
    }
    if (p->rows - first == 3)
        multiply_block(p, first, 3, vectors);
    else if (p->rows - first == 2)
        multiply_block(p, first, 2, vectors);
    else if (p->rows - first == 1)
        multiply_block(p, first, 1, vectors);
}

/* The same for `columns` lanes, a multiple of GROUP. */
INLINE void multiply_columns(product p, int columns)
{
    for (; columns >= 2 * LANES;
         columns -= 2 * LANES, p.vectors += 2 * LANES, p.out += 2 * LANES)
        multiply(&p, 2);
    if (LANES == GROUP && columns)
        multiply(&p, 1);
}

/* out[i][j] = the sum over `count` columns of left[i] * right[j], for batch
 * rows. A row of `out` is padded with zeros to a multiple of GROUP. `turned`
 * receives the transpose of `right`, padded likewise. */
static void correlate(const float *left, int left_rows, const float *right, int right_rows,
                      int count, float *turned, float *out)
{
    int padded = ROUND_UP(right_rows, GROUP);
    for (int row = 0; row < padded; row += LANES)
        for (int column = 0; column < count; column += LANES) {
            vf square[LANES];
            UNROLL (i, LANES)
                square[i] =
                    row + i < right_rows ? load(right + (row + i) * ROW + column) : splat(0);
            transpose(square);
            UNROLL (i, LANES)
                store(turned + (column + i) * padded + row, square[i]);
        }
    multiply_columns((product){.scalars = left,
                               .scalar_row_step = ROW,
                               .scalar_depth_step = 1,
                               .vectors = turned,
                               .vector_step = padded,
                               .rows = left_rows,
                               .depth = count,
                               .out = out,
                               .out_step = padded},
                     padded);
}

#endif
