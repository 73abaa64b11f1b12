#include "plan/algorithm.h"

#include "base/sizes.h"
#include "plan/blocks.h"

int gs_plan_params_parts(const gs_plan_params *params, gs_role role)
{
    return params->grid.side[params->algorithm->axis[role]];
}

bool gs_plan_params_repeats_another(const gs_plan_params *params)
{
    return !params->algorithm->layered && gs_plan_params_parts(params, GS_CONTRACTED) == 1;
}

static gs_blocks blocks_of(const gs_plan_params *params, const gs_problem *problem, gs_role role)
{
    return gs_blocks_of(problem, role, gs_plan_params_parts(params, role));
}

int64_t gs_plan_params_size(const gs_plan_params *params, const gs_problem *problem, gs_role role)
{
    gs_blocks blocks = blocks_of(params, problem, role);
    return gs_blocks_size(&blocks, 0);
}

int gs_plan_params_busy_ranks(const gs_plan_params *params, const gs_problem *problem)
{
    int64_t busy = 1;
    for (gs_role role = GS_ROWS; role <= GS_CONTRACTED; role++) {
        gs_blocks blocks = blocks_of(params, problem, role);
        for (int i = 0; i < blocks.count; i++)
            busy *= gs_min(blocks.factor[i], blocks.extent[i]);
    }
    return (int)busy;
}

gs_box gs_plan_params_box(const gs_plan_params *params, const gs_problem *problem, int rank)
{
    gs_box box = {0};
    for (int i = 0; i < problem->index_count; i++)
        box.range[i].size = problem->extent[i];
    for (gs_role role = GS_ROWS; role <= GS_CONTRACTED; role++) {
        gs_blocks blocks = blocks_of(params, problem, role);
        gs_blocks_cut(&blocks,
                      gs_grid_group(params->grid, params->algorithm->axis[role], rank).self, &box);
    }
    return box;
}

static gs_status write_plan(gs_plan *plan, const gs_machine *machine, const gs_plan_params *params,
                            int rank)
{
    params->algorithm->write(plan, machine, params, rank);
    gs_status status = plan->status;
    if (status != GS_OK)
        gs_plan_free(plan);
    return status;
}

gs_status gs_plan_make(const gs_problem *problem, const gs_machine *machine,
                       const gs_plan_params *params, int rank, gs_plan *plan)
{
    *plan = (gs_plan){.problem = *problem};
    return write_plan(plan, machine, params, rank);
}

int64_t gs_plan_params_memory(const gs_problem *problem, const gs_machine *machine,
                              const gs_plan_params *params)
{
    gs_plan plan = {.problem = *problem, .buffers_only = true};
    if (write_plan(&plan, machine, params, 0) != GS_OK)
        return GS_IMPOSSIBLE;
    int64_t bytes = gs_plan_memory(&plan);
    gs_plan_free(&plan);
    return bytes;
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

gs_status gs_plan_params_bytes_received(const gs_problem *problem, const gs_machine *machine,
                                        const gs_plan_params *params, int64_t *bytes)
{
    const gs_blocks rows = blocks_of(params, problem, GS_ROWS);
    const gs_blocks columns = blocks_of(params, problem, GS_COLUMNS);
    int position[GS_AXES] = {0};
    int *row = &position[params->algorithm->axis[GS_ROWS]];
    int *column = &position[params->algorithm->axis[GS_COLUMNS]];
    *bytes = 0;
    *row = gs_plan_params_parts(params, GS_ROWS) - 1;
    do {
        *column = gs_plan_params_parts(params, GS_COLUMNS) - 1;
        do {
            gs_plan plan;
            GS_TRY(gs_plan_make(problem, machine, params, gs_grid_rank(params->grid, position),
                                &plan));
            *bytes = gs_max(*bytes, gs_plan_bytes_received(&plan));
            gs_plan_free(&plan);
        } while (previous_larger(&columns, column));
    } while (previous_larger(&rows, row));
    return GS_OK;
}
