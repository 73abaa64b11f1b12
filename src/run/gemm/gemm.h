/* One case of `gemm` or `contract` from start to end: its bounds, its timing and its check. */
#ifndef GS_RUN_GEMM_GEMM_H
#define GS_RUN_GEMM_GEMM_H

#include "run/trial.h"

/* Collective. The result's row was started by gs_request_row, and ends with the same status
 * on every rank; the rest is whole on rank 0. This itself fails only where the job cannot go on. */
gs_status gs_gemm_case_run(const gs_trial *trial);

#endif
