#ifndef CBIC_PREDICTOR_H
#define CBIC_PREDICTOR_H

#include "wavefront.h"

enum { MAX_COEFFICIENT = 64 * COEFFICIENT_UNIT };

/* The share of the squared error that is left when the terms from `first` to
 * `end` join the others. */
double cbic_share_left(const normal_equations *equations, int terms, int first, int end);

/* Solves for `terms` coefficients, in units of 1 / COEFFICIENT_UNIT, using up
 * the equations. Returns the usual size of the error that is left. */
double cbic_solve_predictor(normal_equations *equations, int terms, int32_t *coefficients);

#endif
