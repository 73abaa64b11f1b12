/* Runs the operations of one case of `links` in bursts, and times them as nccl-tests does: by the
 * host's clock, from a barrier until this rank's last operation has ended. */
#ifndef GS_RUN_LINKS_BURST_H
#define GS_RUN_LINKS_BURST_H

#include "device/cuda/graph.h"
#include "run/links/link_case.h"
#include "run/setup/session.h"

enum { GS_USUAL_ITERS = 20, GS_BURST_MARKS = 256 };

typedef struct {
    gs_session *session;
    gs_transport *transport;
    const gs_link_case *link;
    gs_group group;
    char *memory, *send, *receive;
    int64_t slots; /* places in those two buffers, which the operations take in turn */
    gs_event *done;
    gs_event *marks[GS_BURST_MARKS]; /* a ring; they are made as they are needed */
    gs_graph *graph;
    int64_t captured; /* iterations in the graph */
} gs_bursts;

/* The device memory that the case takes: as much as its method wants, if that much is available. */
int64_t gs_bursts_memory(const gs_link_case *link, int64_t available);

/* Not collective. Close it after a failure to open too, but not after one to run: a transfer may
 * still use the buffers then. */
gs_status gs_bursts_open(gs_bursts *bursts, gs_session *session, gs_transport *transport,
                         const gs_link_case *link);
void gs_bursts_close(gs_bursts *bursts);

/* The rest are collective. Times are this rank's, in seconds for one operation. */

/* `operations` of them back to back, whatever the method says. */
gs_status gs_burst_plain(gs_bursts *bursts, int64_t operations, double *seconds);

/* `each` gets every iteration's own time. It may be NULL, and must be so with a graph. */
gs_status gs_burst(gs_bursts *bursts, int64_t iters, double *seconds, double *each);

/* One operation on fresh data. Adds the elements that arrive wrong on this rank to `wrong`. */
gs_status gs_burst_check(gs_bursts *bursts, uint64_t seed, double *wrong);

#endif
