/* One case with all that the user asked for it, and the row's columns that follow from that. */
#ifndef GS_RUN_REQUEST_H
#define GS_RUN_REQUEST_H

#include "plan/select/resolve.h"
#include "record/row.h"
#include "run/measure.h"

typedef struct {
    const char *name;
    gs_case spec;
    gs_plan_params requested;
    gs_grid replay; /* the grid of which one rank is run; all 0 for none */
    int transport;  /* a gs_transport_kind, or GS_AUTO */
    int64_t ctas;   /* or GS_NCCL_CHOOSES, or 0 */
    gs_timing timing;
    uint64_t seed;
    bool verify, bounds, trace;

    /* From the tuning. */
    gs_plan_params tuned_params;
    gs_source plan_by;
    gs_found ctas_found;
} gs_request;

gs_transport_kind gs_request_transport(const gs_request *request, gs_device_kind device);

static inline bool gs_request_replays(const gs_request *request)
{
    return request->replay.side[GS_AXIS_P] > 0;
}

/* What NCCL is asked for: a count, or GS_NCCL_CHOOSES. `by` may be NULL. */
int gs_request_ctas(const gs_request *request, const gs_tuned *tuned, gs_source *by);

/* Records the channels of the connected transport, and mends a count in the row's settings that
 * NCCL did not follow. A row keeps those of the first call. */
void gs_request_keep_channels(const gs_transport *transport, gs_row *row);

/* The machine as the request's transport uses it. */
gs_machine gs_request_machine(const gs_request *request, gs_device_kind device,
                              const gs_machine *machine);

/* Fails where the transport or the timing does not suit the job. */
gs_status gs_request_check(const gs_request *request, gs_device_kind device, int ranks);

/* Settles how the case runs in a job of that many ranks of that kind. GS_ERR_INPUT where it cannot.
 */
gs_status gs_request_resolve(const gs_request *request, gs_device_kind device,
                             const gs_machine *machine, int ranks, gs_resolved_case *resolved);

/* Starts a row. Without a `resolved` the case is `skipped`, and the note is gs_error(). */
void gs_request_row(const gs_request *request, gs_device_kind device, int ranks,
                    const gs_resolved_case *resolved, gs_row *row);

/* Adds the columns that say where it runs, and with a transport in the row, its settings. */
void gs_request_place(const gs_request *request, const gs_session *session, gs_row *row);

/* Both fit the case to the session. The second starts its row too, whether it fits or not. */
gs_status gs_request_resolve_here(const gs_request *request, const gs_session *session,
                                  gs_resolved_case *resolved);
gs_status gs_request_start(const gs_request *request, const gs_session *session,
                           gs_resolved_case *resolved, gs_row *row);

#endif
