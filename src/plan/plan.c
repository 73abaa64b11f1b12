#include "plan/plan.h"

#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"

const char *const gs_strategy_names[GS_STRATEGY_COUNT] = {"auto", "gemm", "permute-gemm", "fused"};
const char *const gs_lane_names[GS_LANES] = {"compute", "comm", "copy"};
const char *const gs_step_names[GS_STEP_KINDS] = {"transfer", "multiply", "pack", "sum"};

bool gs_step_waits(const gs_step *step)
{
    for (int lane = 0; lane < GS_LANES; lane++)
        if (step->after[lane] != GS_NO_STEP)
            return true;
    return false;
}

int gs_carriers_most_ctas(const gs_carriers *carriers)
{
    int most = 0;
    for (int axis = 0; axis < GS_AXES; axis++)
        most = (int)gs_max(most, gs_ctas_taken(carriers->ctas[axis]));
    return most;
}

bool gs_carriers_equal(const gs_carriers *a, const gs_carriers *b)
{
    return a->copy_engines == b->copy_engines && memcmp(a->ctas, b->ctas, sizeof a->ctas) == 0;
}

int gs_ops_together(const gs_op *ops, int count)
{
    int together = 0;
    while (together < count && gs_groups_parallel(ops[together].group, ops[0].group) &&
           ops[together].ctas == ops[0].ctas)
        together++;
    return together;
}

int gs_ops_ctas(const gs_op *ops, int count)
{
    int ctas = 0;
    for (int i = 0; i < count; i += gs_ops_together(&ops[i], count - i))
        ctas += gs_ctas_taken(ops[i].ctas);
    return ctas;
}

void gs_plan_free(gs_plan *plan)
{
    free(plan->pieces);
    free(plan->ops);
    free(plan->steps);
    *plan = (gs_plan){0};
}

gs_product gs_step_product(const gs_plan *plan, const gs_step *multiply)
{
    gs_product product =
        gs_product_of(&plan->problem, (const gs_view *[]){&multiply->in[GS_A], &multiply->in[GS_B],
                                                          &multiply->out});
    if (plan->mirrored) {
        gs_dims rows = product.role[GS_ROWS];
        product.role[GS_ROWS] = product.role[GS_COLUMNS];
        product.role[GS_COLUMNS] = rows;
    }
    return product;
}

int64_t gs_buffer_bytes(const gs_buffer *buffer)
{
    return buffer->elements * gs_types[buffer->type].size;
}

int64_t gs_op_bytes_received(const gs_op *op)
{
    int64_t piece = op->count * gs_types[op->type].size;
    bool root = op->peer == op->group.self;
    switch (op->kind) {
    case GS_OP_BROADCAST:
    case GS_OP_SCATTER:
        return root ? 0 : piece;
    case GS_OP_ALL_GATHER:
    case GS_OP_REDUCE_SCATTER:
    case GS_OP_ALL_TO_ALL:
        return piece * (op->group.size - 1);
    case GS_OP_REDUCE:
    case GS_OP_GATHER:
        return root ? piece * (op->group.size - 1) : 0;
    case GS_OP_ALL_REDUCE:
        return 2 * piece * (op->group.size - 1) / op->group.size;
    case GS_OP_RECEIVE:
        return piece;
    case GS_OP_SEND:
        break;
    }
    return 0;
}

int64_t gs_plan_memory(const gs_plan *plan)
{
    int64_t bytes = 0;
    for (int i = 0; i < plan->buffer_count; i++)
        bytes += gs_buffer_bytes(&plan->buffers[i]);
    return bytes;
}

int64_t gs_plan_bytes_received(const gs_plan *plan)
{
    int64_t bytes = 0;
    for (int i = 0; i < plan->op_count; i++)
        bytes += gs_op_bytes_received(&plan->ops[i]);
    return bytes;
}
