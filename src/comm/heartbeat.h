/* Finds the ranks that hold up a wait, for the watchdog's message.
 *
 * Once a rank has waited for others for an eighth of the timeout, it tells rank 0 so, again and
 * again. Those that rank 0 does not hear from are dead, frozen, cut off or still at work. Until
 * then nothing is sent, so it costs a measurement nothing. */
#ifndef GS_COMM_HEARTBEAT_H
#define GS_COMM_HEARTBEAT_H

#include <mpi.h>
#include <stdbool.h>

#include "record/provenance.h"

/* All messages on MPI_COMM_WORLD: the roll's may arrive at any time, so none may share its tag. */
enum { GS_TAG_WORLD, GS_TAG_ROLL, GS_TAG_TIMED };

typedef struct gs_heartbeat gs_heartbeat;

/* `hosts` has a name for each rank on rank 0, is NULL elsewhere, and passes to the roll. */
gs_status gs_heartbeat_open(gs_heartbeat **heartbeat, int rank, int size,
                            char (*hosts)[GS_HOST_MAX], double timeout_s);

/* For every loop that polls on the main thread, the only one that may call MPI. */
void gs_heartbeat_keep(gs_heartbeat *heartbeat);

/* Takes in what was sent while rank 0 itself was late. Left in MPI's queue, it would slow the
 * matching of timed messages. */
void gs_heartbeat_clear(gs_heartbeat *heartbeat);

/* MPI must not end with a message under way. From the first call of this, the rank sends no more,
 * and rank 0 listens at every gs_heartbeat_keep. True once this rank's last message has arrived. */
bool gs_heartbeat_dismiss(gs_heartbeat *heartbeat);

void gs_heartbeat_free(gs_heartbeat *heartbeat);

#endif
