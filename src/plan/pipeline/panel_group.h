/*
 * The interface by which an algorithm tells the panel pipeline who owns which slice of a panel, and
 * how a group of ranks exchanges the slices. Both functions only describe: they move no data, are
 * not collective, and keep none of their arguments.
 */
#ifndef GS_PLAN_PIPELINE_PANEL_GROUP_H
#define GS_PLAN_PIPELINE_PANEL_GROUP_H

#include "plan/algorithm.h"

/* One panel of A or B, and the grid row or column that needs it. Ranges are along k. */
typedef struct {
    gs_group group;
    gs_range layer; /* the range of k that the group covers */
    int64_t unit;   /* a split of `layer` among the members cuts at multiples of this */
    gs_range panel;
    /*
     * These serve algorithms whose blocks rotate. `shift` is the number of times that this panel
     * has moved. `sent` is the depth of its message, which is that of the largest block. `last` is
     * the message of the round before, which this rank passes on.
     */
    int shift;
    int64_t sent;
    const gs_view *last;
} gs_panel_group;

struct gs_exchange_ops {
    /* Blocks of k circle a square grid, and each rank starts with a different one. */
    bool rotates;
    /*
     * The members' slices of a panel have one length, so messages are padded unless the panel's
     * depth divides by the group's size.
     */
    bool equal_slices;
    /*
     * Returns the part of the panel that `member`, a position in the group, owns. It may be empty.
     * The slices follow each other in the members' order.
     */
    gs_range (*slice)(const gs_panel_group *panel_group, int member);
    /*
     * Adds this rank's operations to `plan` with gs_plan_add_op, so that every member ends with the
     * whole panel in `message`. The pipeline then makes a transfer of them. `message` holds the
     * panel with k slowest, so one step of k is `message->stride[0]` elements, and this member's
     * slice is already in its place. Every member must add matching operations in the same order.
     */
    void (*exchange)(gs_plan *plan, const gs_panel_group *panel_group, const gs_view *message);
};

#endif
