/* Finds out whether plans may use NCCL's copy engines, and gives those their memory. The calls that
 * take a session are collective. */
#ifndef GS_RUN_COPY_ENGINES_H
#define GS_RUN_COPY_ENGINES_H

#include "run/request.h"

/* For a job that is only planned: fails if this build has NCCL, and the one at hand is too old. */
gs_status gs_copy_engines_at_hand(void);

/* Fails where a job leaves copy engines nothing to carry. `interconnect` may be NULL. */
gs_status gs_copy_engines_reach(const gs_interconnect *interconnect, int64_t ranks, int64_t nodes);

/* Fails, for the reason in gs_error, if one of the requests asks for copy engines. */
gs_status gs_copy_engines_refuse(const gs_request *requests, int count);

/*
 * Sets `copy_engines` in the session's machines, before these requests are planned. Where they
 * cannot be used, a request for them fails with GS_ERR_INPUT, and `auto` logs the reason.
 */
gs_status gs_session_find_copy_engines(gs_session *session, const gs_request *requests, int count);

/* Like gs_arena_reserve, but of memory that copy engines can reach, and it fails if there is none.
 */
gs_status gs_session_reserve_window(gs_session *session, int64_t bytes);

#endif
