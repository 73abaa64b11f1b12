/* Algorithms: pure functions from a problem, a machine, a grid and a rank to that rank's plan. */
#ifndef GS_PLAN_ALGORITHM_H
#define GS_PLAN_ALGORITHM_H

#include "plan/machine.h"
#include "plan/plan.h"

typedef struct gs_algorithm gs_algorithm;
typedef struct gs_exchange_ops gs_exchange_ops;

enum { GS_COPY_A = 1 << GS_A, GS_COPY_B = 1 << GS_B, GS_COPY_C = 1 << GS_C };
enum { GS_COPY_INPUTS = GS_COPY_A | GS_COPY_B, GS_COPY_ALL = GS_COPY_INPUTS | GS_COPY_C };
enum { GS_MAX_TILES = 256 };

/* How to run a problem. In a user's wish, NULL and 0 stand for `auto`. */
typedef struct {
    const gs_algorithm *algorithm;
    gs_grid grid;
    int64_t panel; /* GEMM depth */
    gs_strategy strategy;
    /* For tensors, and never part of a wish: the operands to permute, and into how many tiles the
     * columns are cut, at the least, to save scratch memory. */
    unsigned copies;
    int tiles;
    /* Never part of a wish either: C is reduced in one piece, where tiles could overlap that. */
    bool reduces_once;
} gs_plan_params;

/* Planning for thousands of ranks relies on three things, which the plan proof checks. No rank
 * needs more memory than rank 0. No layer receives more than the first. And no rank receives more
 * than a later one of its grid row or column whose block is as large. */
struct gs_algorithm {
    const char *name;

    bool rotates;      /* blocks of k go round a square grid, and each rank starts at another */
    bool layered;      /* takes PxQxL grids */
    bool equal_slices; /* pads its messages unless the panel divides by its groups' sizes */
    int axis[GS_SPLIT_ROLES]; /* the grid axis that splits the rows, the columns and the sum */
    void (*write)(gs_plan *plan, const gs_machine *machine, const gs_plan_params *params, int rank);
    const gs_exchange_ops *exchange_ops; /* for gs_pipeline_write */
};

extern const gs_algorithm gs_summa, gs_allgather, gs_cannon, gs_stationary_a, gs_stationary_b;
extern const gs_algorithm *const gs_algorithms[];
extern const int gs_algorithm_count;

/* By its name; "auto" gives NULL. */
gs_status gs_algorithm_find(const char *name, const gs_algorithm **algorithm);

/* Into how many blocks the choice splits a role, and the size of the largest. */
int gs_plan_params_parts(const gs_plan_params *params, gs_role role);
int64_t gs_plan_params_size(const gs_plan_params *params, const gs_problem *problem, gs_role role);

/* What rank 0's blocks take at the least, whatever the panel and strategy. It needs no plan. */
int64_t gs_plan_params_owned_bytes(const gs_plan_params *params, const gs_problem *problem);

/* With k in one part, a stationary algorithm is allgather over again. */
bool gs_plan_params_repeats_another(const gs_plan_params *params);

/* How many ranks have a part of the product. */
int gs_plan_params_busy_ranks(const gs_plan_params *params, const gs_problem *problem);

/* The part of the product that a rank computes. */
gs_box gs_plan_params_box(const gs_plan_params *params, const gs_problem *problem, int rank);

/* Writes one rank's plan, which the caller frees unless this fails. */
gs_status gs_plan_make(const gs_problem *problem, const gs_machine *machine,
                       const gs_plan_params *params, int rank, gs_plan *plan);

/* The most memory that any rank needs. */
gs_status gs_plan_params_memory(const gs_problem *problem, const gs_machine *machine,
                                const gs_plan_params *params, int64_t *bytes);

/* The most that any rank receives in one iteration, from the plans of a few of them. */
gs_status gs_plan_params_bytes_received(const gs_problem *problem, const gs_machine *machine,
                                        const gs_plan_params *params, int64_t *bytes);

#endif
