/* How a group of ranks exchanges the slices of one panel. */
#ifndef GS_PLAN_PIPELINE_PANEL_GROUP_H
#define GS_PLAN_PIPELINE_PANEL_GROUP_H

#include "plan/algorithm.h"

/* One group's view of one panel of an input. */
typedef struct {
    gs_group group;
    gs_range layer; /* the k that the group covers */
    int64_t unit;   /* the alignment of a split of the layer among the group */
    gs_range panel;
    /* Where blocks rotate: how often this stretch of them has moved, the length at which it
     * travels, and where the round before held it. */
    int shift;
    int64_t sent;
    const gs_view *last;
} gs_panel_group;

struct gs_exchange_ops {
    /* The part of the panel that a member owns. Slices follow each other in the members' order. */
    gs_range (*slice)(const gs_panel_group *panel_group, int member);
    /* Adds the operations that complete `message` on every member. It holds the panel with k
     * slowest, and this member's slice is already in its place. */
    void (*exchange)(gs_plan *plan, const gs_panel_group *panel_group, const gs_view *message);
};

#endif
