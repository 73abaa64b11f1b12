/* Adds the tuning's settings to a request: a plan, and NCCL's CTAs. */
#ifndef GS_RUN_APPLY_TUNING_H
#define GS_RUN_APPLY_TUNING_H

#include "run/request.h"

/*
 * Returns the request with its tuned fields set. The row `job` gives the case's sizes and where it
 * runs. An entry that contradicts an option, or whose plan does not fit in memory, is left out.
 */
gs_request gs_apply_tuning(gs_request request, const gs_tuned *tuned, gs_device_kind device,
                           const gs_machine *machine, const gs_row *job);

/* For a case in this session, return the `job` row, and the request with the tuning applied. */
gs_row gs_job_here(const gs_request *request, const gs_session *session);
gs_request gs_apply_tuning_here(const gs_request *request, const gs_session *session);

#endif
