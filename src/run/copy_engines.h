/*
 * Finds out whether plans may use NCCL's copy engines, and reserves the memory that such plans
 * need. The calls that take a session are collective.
 */
#ifndef GS_RUN_COPY_ENGINES_H
#define GS_RUN_COPY_ENGINES_H

#include "run/request.h"

/*
 * For `plan` and `study`, which have no session. Sets `old_nccl` by the library that is loaded, if
 * this build has one, and returns it. An old one has no copy engines, and gs_error then says why.
 */
bool gs_machine_take_nccl_at_hand(gs_machine *machine);

/*
 * Fails if copy engines would have nothing to carry: the interconnect rules out P2P, or no node has
 * two ranks. `interconnect` may be NULL.
 */
gs_status gs_copy_engines_reach(const gs_interconnect *interconnect, int64_t ranks, int64_t nodes);

/*
 * Call this after finding that copy engines cannot be used. It fails, quoting the reason in
 * gs_error, if any of the requests asks for them.
 */
gs_status gs_copy_engines_refuse(const gs_request *requests, int count);

/*
 * Sets `copy_engines` in the session's machines, before these requests are planned. Where they
 * cannot be used, a request for them fails with GS_ERR_INPUT, and `auto` logs the reason.
 */
gs_status gs_session_find_copy_engines(gs_session *session, const gs_request *requests, int count);

/*
 * Like gs_arena_reserve, but for memory that copy engines can reach. Unlike that function, it fails
 * if the memory cannot be had.
 */
gs_status gs_session_reserve_window(gs_session *session, int64_t bytes);

#endif
