/* Algorithms: pure functions from a problem, a machine, a grid and a rank to that rank's plan. */
#ifndef GS_PLAN_ALGORITHM_H
#define GS_PLAN_ALGORITHM_H

#include "plan/machine.h"
#include "plan/plan.h"

typedef struct gs_algorithm gs_algorithm;
typedef struct gs_pooling gs_pooling;

/* How a rank multiplies: by a strided-batched GEMM on the data where it lies, by one on permuted
 * copies, or by our own kernel, which takes any layout. */
typedef enum { GS_STRATEGY_AUTO, GS_GEMM, GS_PERMUTE_GEMM, GS_FUSED } gs_strategy;
enum { GS_STRATEGY_COUNT = GS_FUSED + 1 };
extern const char *const gs_strategy_names[GS_STRATEGY_COUNT];

/* How to run a problem. In a user's wish, NULL and 0 stand for `auto`. */
typedef struct {
    const gs_algorithm *algorithm;
    gs_grid grid;
    int64_t panel; /* GEMM depth */
    gs_strategy strategy;
} gs_choice;

/* Planning for thousands of ranks relies on two things, which the plan proof checks. No rank needs
 * more memory than rank 0. And among neighbours on an axis whose blocks are the same size, none
 * receives more than the last. */
struct gs_algorithm {
    const char *name;
    bool layered;             /* takes PxQxL grids */
    bool equal_slices;        /* pads its messages unless the panel divides by its groups' sizes */
    int axis[GS_SPLIT_ROLES]; /* the grid axis that splits the rows, the columns and the sum */
    void (*write)(gs_plan *plan, const gs_machine *machine, const gs_choice *choice, int rank);
    const gs_pooling *pooling; /* for gs_pipeline_write */
};

extern const gs_algorithm gs_summa, gs_allgather, gs_stationary_a;
extern const gs_algorithm *const gs_algorithms[];
extern const int gs_algorithm_count;

/* Into how many blocks the choice splits a role, and the block at one place on that role's axis. */
int gs_choice_parts(const gs_choice *choice, gs_role role);
gs_range gs_choice_block(const gs_choice *choice, const gs_problem *problem, gs_role role,
                         int place);

/* Writes one rank's plan, which the caller frees unless this fails. */
gs_status gs_plan_make(const gs_problem *problem, const gs_machine *machine,
                       const gs_choice *choice, int rank, gs_plan *plan);

/* The most memory that any rank needs. */
gs_status gs_choice_memory(const gs_problem *problem, const gs_machine *machine,
                           const gs_choice *choice, int64_t *bytes);

/* The most that any rank receives in one iteration, from the plans of a few of them. */
gs_status gs_choice_bytes_received(const gs_problem *problem, const gs_machine *machine,
                                   const gs_choice *choice, int64_t *bytes);

#endif
