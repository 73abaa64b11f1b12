/* The index orders of the copies that a plan makes. They are the same on every rank.
 *
 * A GEMM library needs each role's indices side by side, and in the same order in both operands
 * that have the role. An operand that stays where it is therefore sets the order for the copies. */
#ifndef GS_PLAN_PIPELINE_COPY_ORDER_H
#define GS_PLAN_PIPELINE_COPY_ORDER_H

#include "plan/algorithm.h"
#include "plan/pipeline/index_order.h"

typedef struct {
    unsigned copies;      /* a bit for each operand that is multiplied from a copy, or into one */
    int64_t pad_multiple; /* n and k of a multiply are padded to a multiple of this */
    gs_order order[GS_PRODUCT_ROLES];
} gs_arrangement;

/*
 * Chooses the index orders. `largest` is rank 0's block. Fails where k must be folded (see
 * index_order.h) and A or B is to stay in place.
 */
gs_status gs_arrange(const gs_problem *problem, const gs_machine *machine,
                     const gs_plan_params *params, const gs_box *largest,
                     gs_arrangement *arrangement);

/*
 * Returns an operand's layout with each role's indices side by side: those of `slow`, then the
 * batch, then those of its other role. With `batch_first` the batch comes before `slow`.
 */
gs_operand gs_arranged(const gs_problem *problem, const gs_arrangement *arrangement, int operand,
                       gs_role slow, bool batch_first);

#endif
