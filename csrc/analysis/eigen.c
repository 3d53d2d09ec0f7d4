/* Jacobi's method, which suits the few dimensions that points have. */
#include "shape.h"

enum { MOST_SWEEPS = 32 };

static void rotate(int size, double *matrix, double *vectors, int p, int q, double cosine,
                   double sine)
{
    turn_axes(matrix + p * size, matrix + q * size, size, cosine, sine);
    turn_axes(vectors + p * size, vectors + q * size, size, cosine, sine);
    EACH (row, size)
        turn_axes(matrix + row * size + p, matrix + row * size + q, 1, cosine, sine);
}

void cbic_eigen(int size, double *matrix, double *vectors)
{
    EACH (i, size * size)
        vectors[i] = i % (size + 1) == 0;
    bool turned = true;
    for (int sweep = 0; turned && sweep < MOST_SWEEPS; sweep++) {
        turned = false;
        for (int p = 0; p < size; p++)
            for (int q = p + 1; q < size; q++) {
                double upper = matrix[p * size + p], lower = matrix[q * size + q];
                double off = matrix[p * size + q], half = (upper - lower) / 2;
                if (half >= 0 && fabs(off) <= 1e-13 * (fabs(upper) + fabs(lower)))
                    continue;
                /* Of the two angles that clear `off`, this leaves the larger value first. */
                double reach = fabs(half) + sqrt(half * half + off * off);
                double norm = sqrt(reach * reach + off * off);
                if (!(norm > 0))
                    continue;
                rotate(size, matrix, vectors, p, q, (half >= 0 ? reach : off) / norm,
                       (half >= 0 ? off : reach) / norm);
                turned = true;
            }
    }
}
