/* --trace: records each step's start and end in one extra iteration, on one clock for all ranks. */
#ifndef GS_RUN_TRACE_H
#define GS_RUN_TRACE_H

#include "run/trial.h"

/* Collective. Adds the datasets under `trace/` to the trial's result. */
gs_status gs_trace(const gs_trial *trial, gs_executor *executor);

#endif
