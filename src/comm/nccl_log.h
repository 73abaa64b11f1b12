/* NCCL says which path a connection takes only in its INFO log. This reads that log. */
#ifndef GS_COMM_NCCL_LOG_H
#define GS_COMM_NCCL_LOG_H

#include "base/status.h"
#include "comm/path.h"

enum { GS_MAX_ADAPTERS = 64 };

typedef struct {
    gs_paths seen;
    gs_paths adapter[GS_MAX_ADAPTERS]; /* InfiniBand or RoCE, by NCCL's number for the adapter */
    gs_paths provider;                 /* libfabric's */
    int channels;
} gs_nccl_facts;

void gs_nccl_read_line(gs_nccl_facts *facts, const char *line);

/* Sends the log through this process, before NCCL's first use. What the user's NCCL_DEBUG asks for
 * is passed on at once, to their NCCL_DEBUG_FILE or to stderr. A process has one NCCL, and so one
 * log, which stays open until it ends. */
gs_status gs_nccl_log_capture(const char *host);

/* The paths of all connections that this rank has made so far. */
gs_paths gs_nccl_log_paths(void);

/* The channels, and so the CTAs, of the collectives on the communicator that this rank made last.
 * It is 0 before the first, and where the log is not captured. */
int gs_nccl_log_channels(void);

#endif
