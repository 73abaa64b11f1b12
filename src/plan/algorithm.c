#include "plan/algorithm.h"

#include "base/sizes.h"
#include "base/text.h"
#include "plan/blocks.h"

int gs_choice_parts(const gs_choice *choice, gs_role role)
{
    return choice->grid.side[choice->algorithm->axis[role]];
}

bool gs_choice_repeats_another(const gs_choice *choice)
{
    return !choice->algorithm->layered && gs_choice_parts(choice, GS_SUMMED) == 1;
}

static gs_blocks blocks_of(const gs_choice *choice, const gs_problem *problem, gs_role role)
{
    return gs_blocks_of(problem, role, gs_choice_parts(choice, role));
}

int64_t gs_choice_size(const gs_choice *choice, const gs_problem *problem, gs_role role)
{
    gs_blocks blocks = blocks_of(choice, problem, role);
    return gs_blocks_size(&blocks, 0);
}

int64_t gs_choice_owned_bytes(const gs_choice *choice, const gs_problem *problem)
{
    int64_t m = gs_choice_size(choice, problem, GS_ROWS);
    int64_t n = gs_choice_size(choice, problem, GS_COLUMNS);
    int64_t k = gs_choice_size(choice, problem, GS_SUMMED), bytes = 0;
    /* The ranks that need the same block each own a part of it. */
    const int64_t elements[GS_OPERANDS] = {m * gs_ceil_div(k, gs_choice_parts(choice, GS_COLUMNS)),
                                           n * gs_ceil_div(k, gs_choice_parts(choice, GS_ROWS)),
                                           n * gs_ceil_div(m, gs_choice_parts(choice, GS_SUMMED))};
    for (int o = 0; o < GS_OPERANDS; o++)
        bytes += elements[o] * gs_max(1, gs_problem_lone(problem, o)) *
                 gs_types[problem->operand[o].type].size;
    return bytes * gs_problem_size(problem, GS_BATCH);
}

int gs_choice_busy_ranks(const gs_choice *choice, const gs_problem *problem)
{
    int64_t busy = 1;
    for (gs_role role = GS_ROWS; role <= GS_SUMMED; role++) {
        gs_blocks blocks = blocks_of(choice, problem, role);
        for (int i = 0; i < blocks.count; i++)
            busy *= gs_min(blocks.factor[i], blocks.extent[i]);
    }
    return (int)busy;
}

gs_box gs_choice_box(const gs_choice *choice, const gs_problem *problem, int rank)
{
    gs_box box = {0};
    for (int i = 0; i < problem->index_count; i++)
        box.range[i].size = problem->extent[i];
    for (gs_role role = GS_ROWS; role <= GS_SUMMED; role++) {
        gs_blocks blocks = blocks_of(choice, problem, role);
        gs_blocks_cut(&blocks,
                      gs_grid_group(choice->grid, choice->algorithm->axis[role], rank).self, &box);
    }
    return box;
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

/* Moves `place` back to the nearest block that is larger than all after it; false if there is none.
 */
static bool previous_larger(const gs_blocks *blocks, int *place)
{
    int64_t size = gs_blocks_size(blocks, *place);
    if (size == gs_blocks_size(blocks, 0))
        return false;
    while (gs_blocks_size(blocks, --*place) <= size)
        continue;
    return true;
}

gs_status gs_choice_bytes_received(const gs_problem *problem, const gs_machine *machine,
                                   const gs_choice *choice, int64_t *bytes)
{
    const gs_blocks rows = blocks_of(choice, problem, GS_ROWS);
    const gs_blocks columns = blocks_of(choice, problem, GS_COLUMNS);
    int position[GS_AXES] = {0};
    int *row = &position[choice->algorithm->axis[GS_ROWS]];
    int *column = &position[choice->algorithm->axis[GS_COLUMNS]];
    *bytes = 0;
    *row = gs_choice_parts(choice, GS_ROWS) - 1;
    do {
        *column = gs_choice_parts(choice, GS_COLUMNS) - 1;
        do {
            gs_plan plan;
            GS_TRY(gs_plan_make(problem, machine, choice, gs_grid_rank(choice->grid, position),
                                &plan));
            *bytes = gs_max(*bytes, gs_plan_bytes_received(&plan));
            gs_plan_free(&plan);
        } while (previous_larger(&columns, column));
    } while (previous_larger(&rows, row));
    return GS_OK;
}
