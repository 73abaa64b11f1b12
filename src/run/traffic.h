/* Plans that only move data, for timing links, and the pattern that checks what they moved. */
#ifndef GS_RUN_TRAFFIC_H
#define GS_RUN_TRAFFIC_H

#include "run/program.h"

/* Starts a plan with one buffer of f32. */
void gs_traffic_init(gs_plan *plan, int64_t elements);
void gs_traffic_add(gs_plan *plan, gs_op_kind kind, gs_group group, int peer, int64_t offset,
                    int64_t count);

/* Where a stretch of the buffer should have come from: the sum over `from` of the ranks' patterns,
 * as they stood at `source`. */
typedef struct {
    int64_t offset, count, source;
    gs_group from;
} gs_origin;

/* Writes this rank's pattern into the whole buffer. */
gs_status gs_traffic_fill(const gs_program *program, int rank);

/* Adds the elements that differ to `wrong`. */
gs_status gs_traffic_check(const gs_program *program, gs_origin origin, double *wrong);

#endif
