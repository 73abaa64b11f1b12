/* Cuts a transfer into hops: what one rank does with one message's worth of one operation.
 *
 * Hops come message by message, and within that operation by operation, in the same order on every
 * rank. So the earliest unfinished hop of the job is always under way on all its ranks, and a
 * bounded window of hops cannot deadlock. */
#ifndef GS_COMM_TRANSPORT_MPI_CHUNKS_H
#define GS_COMM_TRANSPORT_MPI_CHUNKS_H

#include "comm/transport/call.h"

enum { GS_NOBODY = -1, GS_FAN_OUT = 2 };

typedef struct {
    const gs_call *call;
    int64_t bytes;
    int from;           /* world ranks, or GS_NOBODY */
    int to[GS_FAN_OUT]; /* filled from the front */
    char *arrives_at, *leaves_from;
    /* Out of place, a member's own piece has to be copied, before anything is added to it. Each hop
     * takes a part, or the links would be idle meanwhile. The two are equal where there is none. */
    char *own_from, *own_to;
    bool forwards; /* it sends what it receives, so only afterwards */
    /* The arrival is reduced into `arrives_at`. The hops that add to one place follow each other.
     */
    bool adds, adds_first, adds_last;
} gs_chunk;

typedef struct {
    const gs_call *calls;
    int count;
    int64_t message_bytes;
    /* Where the next hop is. */
    int64_t offset, longest;
    int call, shift;
} gs_chunks;

/* `message_bytes` is a multiple of 16, so that no message splits an element. */
gs_chunks gs_chunks_of(const gs_call *calls, int count, int64_t message_bytes);
bool gs_chunks_next(gs_chunks *chunks, gs_chunk *chunk);

#endif
