#include "plan/algorithm.h"

#include "base/sizes.h"

const gs_algorithm *const gs_algorithms[] = {&gs_summa, &gs_allgather, &gs_stationary_a};
const int gs_algorithm_count = GS_COUNT(gs_algorithms);

const char *const gs_strategy_names[GS_STRATEGY_COUNT] = {"auto", "gemm", "permute-gemm", "fused"};

int gs_choice_parts(const gs_choice *choice, gs_role role)
{
    return choice->grid.side[choice->algorithm->axis[role]];
}

gs_range gs_choice_block(const gs_choice *choice, const gs_problem *problem, gs_role role,
                         int place)
{
    gs_range whole = {0, problem->extent[problem->lead[role]]};
    int parts = gs_choice_parts(choice, role);
    return gs_split(whole, parts, gs_split_unit(whole.size, parts), place);
}

static gs_status write_plan(gs_plan *plan, const gs_machine *machine, const gs_choice *choice,
                            int rank)
{
    choice->algorithm->write(plan, machine, choice, rank);
    gs_status status = plan->status;
    if (status != GS_OK)
        gs_plan_free(plan);
    return status;
}

gs_status gs_plan_make(const gs_problem *problem, const gs_machine *machine,
                       const gs_choice *choice, int rank, gs_plan *plan)
{
    *plan = (gs_plan){.problem = *problem};
    return write_plan(plan, machine, choice, rank);
}

gs_status gs_choice_memory(const gs_problem *problem, const gs_machine *machine,
                           const gs_choice *choice, int64_t *bytes)
{
    gs_plan plan = {.problem = *problem, .buffers_only = true};
    GS_TRY(write_plan(&plan, machine, choice, 0));
    *bytes = gs_plan_memory(&plan);
    gs_plan_free(&plan);
    return GS_OK;
}

/* The last place on the role's axis whose block is as large as that at `place`. */
static int last_alike(const gs_choice *choice, const gs_problem *problem, gs_role role, int place)
{
    int64_t size = gs_choice_block(choice, problem, role, place).size;
    for (int beyond = gs_choice_parts(choice, role); beyond - place > 1;) {
        int middle = (place + beyond) / 2;
        if (gs_choice_block(choice, problem, role, middle).size == size)
            place = middle;
        else
            beyond = middle;
    }
    return place;
}

/* Moves to the next rank that is the last of its kind on every axis; false after the last one. */
static bool next_extreme(const gs_choice *choice, const gs_problem *problem, int position[GS_AXES])
{
    for (gs_role role = GS_ROWS; role <= GS_SUMMED; role++) {
        int *place = &position[choice->algorithm->axis[role]];
        int next = (*place + 1) % gs_choice_parts(choice, role);
        *place = last_alike(choice, problem, role, next);
        if (next > 0)
            return true;
    }
    return false;
}

gs_status gs_choice_bytes_received(const gs_problem *problem, const gs_machine *machine,
                                   const gs_choice *choice, int64_t *bytes)
{
    int position[GS_AXES] = {0};
    for (gs_role role = GS_ROWS; role <= GS_SUMMED; role++)
        position[choice->algorithm->axis[role]] = last_alike(choice, problem, role, 0);
    *bytes = 0;
    do {
        gs_plan plan;
        GS_TRY(gs_plan_make(problem, machine, choice, gs_grid_rank(choice->grid, position), &plan));
        *bytes = gs_max(*bytes, gs_plan_bytes_received(&plan));
        gs_plan_free(&plan);
    } while (next_extreme(choice, problem, position));
    return GS_OK;
}
