/* Compiled once for each instruction set, with KERNEL_TABLE as its name. */
#include "fit.h"
#include "learn.h"
#include "skew.h"
#include "sweep.h"

const kernel_table KERNEL_TABLE = {
    .skew = skew,
    .skew_reference = skew_reference,
    .unskew = unskew,
    .sample_equations = sample_equations,
    .sweep = sweep,
    .flush = flush,
    .learn = learn,
};
