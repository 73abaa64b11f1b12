#include "plan/select/node_mapping.h"

#include <math.h>

#include "base/sizes.h"
#include "plan/model/cost_local.h"
#include "plan/model/cost_transfer.h"

/* Along the axis that splits a role moves the operand that lacks it. */
typedef struct {
    gs_op op[GS_SPLIT_ROLES];
    double compute_s;
} volumes;

static volumes volumes_of(const gs_problem *problem, const gs_machine *machine,
                          const gs_choice *choice)
{
    int64_t size[GS_SPLIT_ROLES];
    for (gs_role role = GS_ROWS; role <= GS_SUMMED; role++)
        size[role] = gs_choice_size(choice, problem, role);
    gs_type type = problem->operand[GS_A].type;
    volumes v = {.compute_s = gs_local_factor(problem, choice, machine->deepest, machine) *
                              gs_local_deep_seconds(problem, choice, machine)};
    for (gs_role role = GS_ROWS; role <= GS_SUMMED; role++) {
        int64_t elements = size[(role + 1) % GS_SPLIT_ROLES] * size[(role + 2) % GS_SPLIT_ROLES] *
                           gs_problem_size(problem, GS_BATCH);
        v.op[role] = (gs_op){.kind = GS_OP_ALL_GATHER,
                             .type = role == GS_SUMMED ? gs_types[type].sum : type,
                             .count = gs_ceil_div(elements, gs_choice_parts(choice, role))};
    }
    return v;
}

static gs_demand demand_of(volumes *v, gs_role first, gs_role last, const gs_machine *machine,
                           const gs_choice *choice)
{
    gs_demand demand = {0};
    for (gs_role role = first; role <= last; role++) {
        v->op[role].group = gs_grid_group(choice->grid, choice->algorithm->axis[role], 0);
        if (v->op[role].group.size > 1)
            gs_demand_add_transfer(&demand, &v->op[role], 1, machine);
    }
    return demand;
}

/* Most of the shorter lane is hidden. Sums are not, unless they go tile by tile. */
static double rough_seconds(volumes *v, const gs_machine *machine, const gs_choice *choice)
{
    gs_demand inputs = demand_of(v, GS_ROWS, GS_COLUMNS, machine, choice);
    gs_demand sums = demand_of(v, GS_SUMMED, GS_SUMMED, machine, choice);
    double sums_s = gs_demand_seconds(&sums, &machine->network);
    double bare_s = choice->algorithm->layered ? sums_s : 0;
    double beside_s = gs_demand_seconds(&inputs, &machine->network) + sums_s - bare_s;
    return fmax(v->compute_s, beside_s) + fmin(v->compute_s, beside_s) / 8 + bare_s;
}

double gs_cost_rough(const gs_problem *problem, const gs_machine *machine, const gs_choice *choice)
{
    volumes v = volumes_of(problem, machine, choice);
    return rough_seconds(&v, machine, choice);
}

/* How many ranks a block has; 0 where all are on one node. */
static int block_ranks(gs_grid grid, gs_nodes nodes)
{
    int ranks = gs_grid_ranks(grid);
    return ranks <= nodes.together ? 0 : (int)gs_gcd(ranks, nodes.together);
}

void gs_seat_in_order(gs_grid *grid, gs_nodes nodes)
{
    int rest = block_ranks(*grid, nodes);
    grid->dealt = nodes.dealt && rest > 0;
    for (int i = 0; i < GS_AXES && rest > 0; i++) {
        int axis = gs_axes_fastest_first[i];
        grid->node[axis] = (int)gs_gcd(rest, grid->side[axis]);
        rest /= grid->node[axis];
    }
}

static double network_bytes(volumes *v, const gs_machine *machine, const gs_choice *choice)
{
    return demand_of(v, GS_ROWS, GS_SUMMED, machine, choice).between;
}

double gs_seat(const gs_problem *problem, const gs_machine *machine, gs_choice *choice)
{
    volumes v = volumes_of(problem, machine, choice);
    gs_seat_in_order(&choice->grid, machine->nodes);
    const int ranks = block_ranks(choice->grid, machine->nodes), *side = choice->grid.side;
    double least = network_bytes(&v, machine, choice);
    gs_choice other = *choice;
    for (int p = 1; p <= gs_min(ranks, side[GS_AXIS_P]); p++) {
        if (ranks % p != 0 || side[GS_AXIS_P] % p != 0)
            continue;
        for (int q = 1; q <= gs_min(ranks / p, side[GS_AXIS_Q]); q++) {
            if (ranks / p % q != 0 || side[GS_AXIS_Q] % q != 0 ||
                side[GS_AXIS_L] % (ranks / p / q) != 0)
                continue;
            other.grid.node[GS_AXIS_P] = p;
            other.grid.node[GS_AXIS_Q] = q;
            other.grid.node[GS_AXIS_L] = ranks / p / q;
            double bytes = network_bytes(&v, machine, &other);
            if (bytes < least) {
                least = bytes;
                choice->grid = other.grid;
            }
        }
    }
    return rough_seconds(&v, machine, choice);
}
