/* Checks a rank's block of C with random probe vectors x: C x against alpha A (B x) + beta C0 x,
 * in double precision, from inputs that are generated again. It uses no GEMM and no transport. */
#ifndef GS_RUN_CHECK_VERIFY_H
#define GS_RUN_CHECK_VERIFY_H

#include "run/program.h"

/*
 * Not collective. Finds the largest difference over the block's rows and the probes, as a share of
 * the typical size of C x; infinite if C holds a NaN.
 */
gs_status gs_verify(const gs_program *program, double *error);

/* Returns the largest error that passes. It is the same on every rank. */
double gs_tolerance(const gs_plan *plan);

#endif
