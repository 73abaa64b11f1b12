/* Finds out whether a session's plans may use NCCL's copy engines, and gives those their memory.
 * Both calls are collective. */
#ifndef GS_RUN_COPY_ENGINES_H
#define GS_RUN_COPY_ENGINES_H

#include "run/request.h"

/*
 * Sets `copy_engines` in the session's machines, before these requests are planned. Where they
 * cannot be used, a request for them fails with GS_ERR_INPUT, and `auto` logs the reason.
 */
gs_status gs_session_find_copy_engines(gs_session *session, const gs_request *requests, int count);

/* Like gs_arena_reserve, but of memory that copy engines can reach, and it fails if there is none.
 */
gs_status gs_session_reserve_window(gs_session *session, int64_t bytes);

#endif
