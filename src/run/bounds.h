/* What a case could have reached, measured in the same run. Both calls are collective. */
#ifndef GS_RUN_BOUNDS_H
#define GS_RUN_BOUNDS_H

#include "run/trial.h"

/* Each lane of the plan alone. It must have run whole before, so that its buffers hold data. */
gs_status gs_bound_lanes(const gs_trial *trial, gs_executor *executor);

/* One deep GEMM, of the same shape on every rank and on all at once. */
gs_status gs_bound_local(const gs_trial *trial);

#endif
