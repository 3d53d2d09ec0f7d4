#include "predictor.h"

#include <math.h>

/* Gaussian elimination over the upper triangle. Returns the squared error that
 * the terms leave, less those from `skip` to `resume`. */
static double eliminate(normal_equations *equations, int terms, int skip, int resume)
{
    double (*rows)[CBIC_MAX_TERMS + 1] = equations->products;
    /* The ridge covers the rounding of float sums, and planes with few samples. */
    for (int i = 0; i < terms; i++)
        rows[i][i] = rows[i][i] * (1 + 2e-6) + 0.1;
    for (int i = 0; i < terms; i++) {
        if (i >= skip && i < resume)
            continue;
        rows[i][i] = MAX(rows[i][i], 1e-3);
        for (int j = i + 1; j <= terms; j++) {
            double factor = rows[i][j] / rows[i][i];
            for (int k = j; k <= terms; k++)
                rows[j][k] -= factor * rows[i][k];
        }
    }
    return fmax(rows[terms][terms], 0);
}

double cbic_share_left(const normal_equations *equations, int terms, int first, int end)
{
    normal_equations copy = *equations;
    double with = eliminate(&copy, terms, 0, 0);
    copy = *equations;
    double without = eliminate(&copy, terms, first, end);
    return without > 0 ? with / without : 1;
}

double cbic_solve_predictor(normal_equations *equations, int terms, int32_t *coefficients)
{
    double (*rows)[CBIC_MAX_TERMS + 1] = equations->products;
    double left = eliminate(equations, terms, 0, 0);

    /* Rounding each as it is found lets those after it make up for that. */
    for (int i = terms - 1; i >= 0; i--) {
        double sum = rows[i][terms] * COEFFICIENT_UNIT;
        for (int j = i + 1; j < terms; j++)
            sum -= rows[i][j] * coefficients[j];
        coefficients[i] =
            (int32_t)rint(fmin(fmax(sum / rows[i][i], -MAX_COEFFICIENT), MAX_COEFFICIENT));
    }
    return equations->weight > 0 ? 0.8 * sqrt(left / equations->weight) : 0;
}
