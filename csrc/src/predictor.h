#ifndef CBIC_PREDICTOR_H
#define CBIC_PREDICTOR_H

#include "wavefront.h"

enum { MAX_COEFFICIENT = 64 * COEFFICIENT_UNIT };

/* Solves for `terms` coefficients, in units of 1 / COEFFICIENT_UNIT, using up
 * the equations. Returns the usual size of the error that is left. */
double cbic_solve_predictor(normal_equations *equations, int terms, int32_t *coefficients);

#endif
