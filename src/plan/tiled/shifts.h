/*
 * The order in which the members of a group deal with each other. At each shift every member has
 * another partner, and shift 0 is the member itself. A shift is added to a member's number digit by
 * digit, in the prime factors of the members on a node and then of the nodes. So a member meets its
 * own node first, and the first 2, 4 or 8 partners are neighbours, whose slices form one matrix.
 */
#ifndef GS_PLAN_TILED_SHIFTS_H
#define GS_PLAN_TILED_SHIFTS_H

#include "plan/algorithm.h"

enum { GS_MAX_DIGITS = 20, GS_MAX_RUNS = 4 * GS_MAX_DIGITS };

typedef struct {
    gs_group group;
    int on_node; /* how many members share a node */
    int digits, radix[GS_MAX_DIGITS];
} gs_shifts;

/* Ranges that neither touch nor overlap. */
typedef struct {
    int count;
    gs_range range[GS_MAX_RUNS];
} gs_runs;

gs_shifts gs_shifts_of(gs_group group);

/* Return the partner at `shift`, and the member whose partner this one then is. */
int gs_shift_ahead(const gs_shifts *shifts, int shift);
int gs_shift_behind(const gs_shifts *shifts, int shift);

/* Returns where the stage that starts at shift `done` ends. None mixes the own node with others. */
int gs_shifts_stage_end(const gs_shifts *shifts, int done, const gs_stages *stages);

/* Returns the partners of a range of shifts, as runs of members. */
gs_runs gs_shifts_partners(const gs_shifts *shifts, gs_range range);

#endif
