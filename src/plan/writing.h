/* The calls with which an algorithm writes a plan. A failure goes into the plan's `status`. */
#ifndef GS_PLAN_WRITING_H
#define GS_PLAN_WRITING_H

#include "plan/plan.h"

/* Adds a buffer that is large enough for `view`, and returns the view with its `buffer` set. */
gs_view gs_plan_add_buffer(gs_plan *plan, gs_view view);
/* Declares that this rank owns `box` of an operand, and keeps it in `view`. */
void gs_plan_add_piece(gs_plan *plan, int operand, const gs_box *box, const gs_view *view);

/*
 * Steps are added in an order that would be right on a single lane. Each then waits for the last
 * step of every other lane that used some of its elements, unless both only read them.
 */
void gs_plan_add_multiply(gs_plan *plan, const gs_view *a, const gs_view *b, const gs_view *c,
                          gs_scalar beta);
void gs_plan_add_pack(gs_plan *plan, gs_lane lane, const gs_view *from, const gs_view *to,
                      gs_scalar beta);
void gs_plan_add_sum(gs_plan *plan, const gs_view *from, const gs_view *to, gs_scalar beta);
/*
 * Operations collect until gs_plan_add_transfer makes a step of those that copy engines carry, as
 * sends and receives, and a step of the rest. Ranks that share a group must add that group's
 * transfers in the same order, and all that passes between two ranks in one transfer of either must
 * be in one transfer of the other.
 */
void gs_plan_add_op(gs_plan *plan, gs_op op);
void gs_plan_add_transfer(gs_plan *plan);

/* Adds a step as it is, waits included. */
void gs_plan_append(gs_plan *plan, const gs_step *step);

#endif
