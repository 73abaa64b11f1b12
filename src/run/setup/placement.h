/* Gives each rank its device and its CPUs. The first two calls are collective. */
#ifndef GS_RUN_SETUP_PLACEMENT_H
#define GS_RUN_SETUP_PLACEMENT_H

#include "run/setup/session.h"

/* Sets the session's `cpus` and `oversubscribed`, and finds the whole cores that each rank has. */
gs_status gs_place_on_cpus(gs_session *session, int *cores);

/* Opens the session's `device`, and finds out which ranks share a GPU. */
gs_status gs_place_on_device(gs_session *session, const gs_session_settings *settings, int cores);

/* Not collective. Selects the GPU by the launcher's local rank: UCX and other transports of MPI
 * choose their network card by the GPU that is current when MPI starts. */
void gs_place_before_mpi(const gs_session_settings *settings);

#endif
