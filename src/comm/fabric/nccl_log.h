/*
 * Captures and reads NCCL's INFO log, the only place where NCCL says which path a connection takes.
 */
#ifndef GS_COMM_FABRIC_NCCL_LOG_H
#define GS_COMM_FABRIC_NCCL_LOG_H

#include "comm/fabric/nccl_lines.h"
#include "comm/world.h"

/*
 * Redirects the log through this process. Call it before NCCL's first use. What the user's
 * NCCL_DEBUG asks for is passed on at once, to their NCCL_DEBUG_FILE or to stderr. A process has
 * one NCCL, and so one log, which stays open until it ends.
 */
gs_status gs_nccl_log_capture(const char *host);

/* Collective. Finds the route of all connections that this rank has made so far. */
gs_status gs_nccl_log_route(const gs_world *world, gs_route *route);

/*
 * Returns the channels, and so the CTAs, of the collectives on the communicator that this rank made
 * last. It is 0 before the first, and where the log is not captured.
 */
int gs_nccl_log_channels(void);

#endif
