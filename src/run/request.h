/*
 * A request: one case with all the options that the user gave for it. This module checks it,
 * resolves it, and fills the row's columns that follow from it.
 */
#ifndef GS_RUN_REQUEST_H
#define GS_RUN_REQUEST_H

#include "plan/select/resolve.h"
#include "record/row.h"
#include "run/measure.h"

typedef struct {
    const char *name;
    gs_case spec;
    gs_plan_params requested;
    gs_grid replay; /* for a replay, the grid of which one rank is run; otherwise all 0 */
    int transport;  /* a gs_transport_kind, or GS_AUTO */
    int64_t ctas;   /* a count, GS_NCCL_CHOOSES, or 0 for the default */
    gs_timing timing;
    uint64_t seed;
    bool verify, bounds, trace;

    /* gs_apply_tuning sets the rest. */
    gs_plan_params tuned_params;
    gs_source plan_by;
    gs_found ctas_found;
} gs_request;

gs_transport_kind gs_request_transport(const gs_request *request, gs_device_kind device);

static inline bool gs_request_replays(const gs_request *request)
{
    return request->replay.side[GS_AXIS_P] > 0;
}

/*
 * Returns the CTAs to ask NCCL for: a count, or GS_NCCL_CHOOSES. `by`, which may be NULL, gets
 * where that came from.
 */
int gs_request_ctas(const gs_request *request, const gs_tuned *tuned, gs_source *by);

/*
 * Records the channels of the connected transport, and corrects a count of CTAs in the row's
 * settings that NCCL did not follow. Later calls for the same row change nothing.
 */
void gs_request_keep_channels(const gs_transport *transport, gs_row *row);

/* Returns the machine as the request's transport uses it. */
gs_machine gs_request_machine(const gs_request *request, gs_device_kind device,
                              const gs_machine *machine);

/* Fails where the transport or the timing does not suit the job. */
gs_status gs_request_check(const gs_request *request, gs_device_kind device, int ranks);

/*
 * Settles how the case runs on `ranks` devices of that kind. Fails with GS_ERR_INPUT where it
 * cannot run.
 */
gs_status gs_request_resolve(const gs_request *request, gs_device_kind device,
                             const gs_machine *machine, int ranks, gs_resolved_case *resolved);

/* Starts a row. If `resolved` is NULL, the case is `skipped`, and the note is gs_error(). */
void gs_request_row(const gs_request *request, gs_device_kind device, int ranks,
                    const gs_resolved_case *resolved, gs_row *row);

/*
 * Adds the columns that say where the case runs, and the settings of the row's transport, if any.
 */
void gs_request_place(const gs_request *request, const gs_session *session, gs_row *row);

/*
 * Both resolve the case for this session. gs_request_start also starts its row, whether the case
 * can run or not.
 */
gs_status gs_request_resolve_here(const gs_request *request, const gs_session *session,
                                  gs_resolved_case *resolved);
gs_status gs_request_start(const gs_request *request, const gs_session *session,
                           gs_resolved_case *resolved, gs_row *row);

#endif
