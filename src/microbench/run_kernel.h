/* Times and checks one case of `gemmscale kernels`. */
#ifndef GS_MICROBENCH_RUN_KERNEL_H
#define GS_MICROBENCH_RUN_KERNEL_H

#include "microbench/kernel.h"

/*
 * Collective. Starts the row, then times and checks the case into the trial's result, which it does
 * not record. The trial needs a session, an observer, a zeroed result, and a request with timing,
 * seed and verify. The row's status, times and rates end up the same on every rank. A case that
 * cannot run is `skipped` or `failed`; the function itself fails only where the job cannot go on.
 */
gs_status gs_kernel_run(const gs_trial *trial, const gs_kernel_case *c);

#endif
