/* Grids of ranks, the groups along their axes, and how a range is cut into blocks. */
#ifndef GS_PLAN_GRID_H
#define GS_PLAN_GRID_H

#include <stdint.h>

#include "base/numbers.h"

enum { GS_AXIS_P, GS_AXIS_Q, GS_AXIS_L, GS_AXES, GS_MAX_RANKS = 1 << 20 };

/* P x Q x L. The rank at (p, q, l) is (l P + p) Q + q: a grid row is a run of ranks. */
typedef struct {
    int side[GS_AXES];
} gs_grid;

gs_status gs_grid_parse(const char *text, gs_grid *grid);
gs_word gs_grid_format(gs_grid grid);
int gs_grid_ranks(gs_grid grid);
int gs_grid_rank(gs_grid grid, const int position[GS_AXES]);

/* The ranks first, first + stride, ...; `self` is the planning rank's place among them. */
typedef struct {
    int first, stride, size, self;
} gs_group;

/* The ranks that differ from `rank` along `axis` alone. */
gs_group gs_grid_group(gs_grid grid, int axis, int rank);

static inline int gs_group_rank(gs_group group, int member)
{
    return group.first + member * group.stride;
}

typedef struct {
    int64_t start, size;
} gs_range;

static inline int64_t gs_range_end(gs_range range)
{
    return range.start + range.size;
}

gs_range gs_range_overlap(gs_range a, gs_range b);

/* The unit that keeps `parts` blocks of `size` aligned, at a cost of about 3% in balance. */
int64_t gs_split_unit(int64_t size, int parts);

/* Block `part` of `whole`, cut at multiples of `unit`. No block is longer than the one before. */
gs_range gs_split(gs_range whole, int parts, int64_t unit, int part);

/* Piece `part` of `whole` in pieces of one length, as collectives need; the last run short. */
gs_range gs_split_equal(gs_range whole, int parts, int part);

#endif
