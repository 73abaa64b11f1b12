/* Runs one case of `gemm` or `contract` from start to end: its bounds, its timing and its check. */
#ifndef GS_RUN_GEMM_GEMM_H
#define GS_RUN_GEMM_GEMM_H

#include "run/trial.h"

/*
 * Collective. The result's row must have been started by gs_request_row. It ends with the same
 * status on every rank, and the rest of the result is complete on rank 0. The function itself fails
 * only where the job cannot go on.
 */
gs_status gs_gemm_case_run(const gs_trial *trial);

#endif
