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
    int64_t slots; /* positions in those two buffers, which the operations use in turn */
    gs_event *done;
    gs_event *marks[GS_BURST_MARKS]; /* a ring of events, which are made as they are needed */
    gs_graph *graph;
    int64_t captured; /* iterations in the graph */
} gs_bursts;

/* Returns the device memory that the case takes: what its method wants, if that is available. */
int64_t gs_bursts_memory(const gs_link_case *link, int64_t available);

/*
 * Not collective. Close the bursts after a failure to open, but not after a failure to run, since a
 * transfer may then still use the buffers.
 */
gs_status gs_bursts_open(gs_bursts *bursts, gs_session *session, gs_transport *transport,
                         const gs_link_case *link);
void gs_bursts_close(gs_bursts *bursts);

/* The rest are collective. Times are this rank's, in seconds for one operation. */

/* Times `operations` operations back to back, whatever the case's method says. */
gs_status gs_burst_plain(gs_bursts *bursts, int64_t operations, double *seconds);

/*
 * Times `iters` iterations by the case's method. `each` gets every iteration's own time; it may be
 * NULL, and must be NULL with a graph.
 */
gs_status gs_burst(gs_bursts *bursts, int64_t iters, double *seconds, double *each);

/* Runs one operation on fresh data, and adds to `wrong` the elements that arrive wrong here. */
gs_status gs_burst_check(gs_bursts *bursts, uint64_t seed, double *wrong);

#endif
