/* The index orders of the copies that a plan makes. They are the same on every rank.
 *
 * A GEMM library needs each role's indices side by side, and in the same order in both operands
 * that have the role. An operand that stays where it is therefore sets the order for the copies. */
#ifndef GS_PLAN_COPY_ORDER_H
#define GS_PLAN_COPY_ORDER_H

#include "plan/algorithm.h"
#include "plan/index_order.h"

typedef struct {
    unsigned copies;      /* a bit for each operand that is multiplied from a copy, or into one */
    int64_t pad_multiple; /* n and k of a multiply are padded to a multiple of this */
    gs_order order[GS_PRODUCT_ROLES];
} gs_arrangement;

/* Chooses the index orders. No line is folded yet. */
void gs_arrange(const gs_problem *problem, const gs_machine *machine, const gs_plan_params *params,
                gs_arrangement *arrangement);

/*
 * Returns an operand's layout with each role's indices side by side: those of `slow`, then the
 * batch, then those of its other role. With `batch_first` the batch comes before `slow`.
 */
gs_operand gs_arranged(const gs_problem *problem, const gs_arrangement *arrangement, int operand,
                       gs_role slow, bool batch_first);

/* Returns the matrices that an fp8 GEMM cannot take as they lie. A GEMM's own C has room for
 * padding. */
unsigned gs_copies_for_padding(const gs_problem *problem, const gs_arrangement *arrangement,
                               const gs_plan_params *params);

/*
 * Whether products must collect in the type of their sums. A 16-bit C is rounded by every multiply,
 * and libraries produce only the inputs' own 16-bit type (either one from fp8).
 */
bool gs_needs_wide_sums(const gs_problem *problem, int64_t panels, bool fused);

/* Fails unless one strided-batched GEMM takes these views. */
gs_status gs_check_gemm(const gs_problem *problem, const gs_view *a, const gs_view *b,
                        const gs_view *c);

/* Finds the strategy that the copies amount to. Fails where `requested` allows no copies. */
gs_status gs_arrangement_strategy(const gs_arrangement *arrangement, gs_strategy requested,
                                  gs_strategy *strategy);

/*
 * Lists the ways to multiply locally, as variants of `params`, and returns their number. Strategies
 * that accept more layouts come later, and so do more copies within a strategy. A GEMM has one way,
 * since its plan finds its own strategy.
 */
int gs_list_strategies(const gs_search *s, gs_plan_params params, gs_plan_params *list);

#endif
