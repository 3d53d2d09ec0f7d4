/* Compiled once for each instruction set, with KERNEL_TABLE as its name. */
#include "fit.h"
#include "kernel_fit.h"
#include "learn.h"
#include "skew.h"
#include "sweep.h"

const kernel_table KERNEL_TABLE = {
    .skew = skew,
    .skew_reference = skew_reference,
    .unskew = unskew,
    .sample_equations = sample_equations,
    .fit_kernel = fit_kernel,
    .sweep = sweep,
    .flush = flush,
    .learn = learn,
    .closest = closest,
    .find_nearest = find_nearest,
};
