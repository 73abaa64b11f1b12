/* Cheap checks of a job's set-up, from what each rank says of its place. */
#ifndef GS_RUN_HEALTH_H
#define GS_RUN_HEALTH_H

#include "run/session.h"

/* Fills in this rank's place. */
void gs_health_describe(const gs_session *session, gs_rank_place *place);

/* On rank 0: logs each doubt with its cure, and returns how many there are. */
int gs_health_warn(const gs_session *session);

#endif
