/* One role's indices in an order, and the line along which panels and shares of it are cut.
 *
 * The line is the first index. Where that is too short to cut, the next ones are folded into it, as
 * in a row-major array. A range of the line is then not one box, but a few. */
#ifndef GS_PLAN_PIPELINE_INDEX_ORDER_H
#define GS_PLAN_PIPELINE_INDEX_ORDER_H

#include "plan/view.h"

typedef struct {
    int count;
    int folded; /* how many indices make up the line: 1 or more */
    uint8_t index[GS_MAX_ORDER];
} gs_order;

/* As they come in the operand. */
gs_order gs_order_in(const gs_problem *problem, int operand, gs_role role);
gs_order gs_order_led_by(gs_order order, int index);

/* The line's length in the box, and how many of the role's elements one step along it holds. */
int64_t gs_order_length(const gs_order *order, const gs_box *box);
int64_t gs_order_step(const gs_order *order, const gs_box *box);

/* Sets the sizes in `box` to those of a flat view: its first index stands for `length` of the
 * line, and the other folded ones have an extent of 1. */
void gs_order_flatten(const gs_order *order, int64_t length, gs_box *box);

/* Visits the boxes that make up a range of the line within `whole`. */
typedef struct {
    const gs_order *order;
    const gs_box *whole;
    gs_range range;
    gs_range part; /* the box in hand, counted from the start of `range` */
    gs_box box;
} gs_walk;

gs_walk gs_walk_of(const gs_order *order, const gs_box *whole, gs_range range);
bool gs_walk_next(gs_walk *walk);

/* The box in hand within a flat view of the range. */
gs_view gs_walk_unfolded(const gs_walk *walk, gs_view flat);

/* The box in hand within a block that holds the range after `held` other steps of the line. A
 * folded block is one box after the other, each in the block's index order and without gaps. */
gs_view gs_walk_stored(const gs_walk *walk, gs_view block, int64_t held);

#endif
