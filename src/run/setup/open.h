/* Opens a session: places the rank, opens its device, and finds what all ranks have in common. */
#ifndef GS_RUN_SETUP_OPEN_H
#define GS_RUN_SETUP_OPEN_H

#include "run/setup/session.h"

/* Collective. Close the session after a failure too, unless only this rank knows of the failure. */
gs_status gs_session_open(gs_session *session, gs_world *world,
                          const gs_session_settings *settings);

#endif
