#include "plan/replay.h"

#include <stdlib.h>

#include "base/sizes.h"

/* The size limit of each of the two buffers: more than a GPU's cache, and less than NCCL allows. */
#define MAX_BYTES (128 * GS_MIB)

typedef struct {
    gs_plan *plan;
    int spare;
} rewriting;

static int add_empty_buffer(gs_plan *plan)
{
    gs_type type = plan->problem.operand[GS_A].type;
    return gs_plan_add_buffer(plan, (gs_view){.type = type, .order = 1, .stride = {1}}).buffer;
}

static void add(gs_plan *plan, gs_op op)
{
    if (plan->status == GS_OK)
        plan->status = gs_grow(&plan->ops, plan->op_count, sizeof op);
    if (plan->status == GS_OK)
        plan->ops[plan->op_count++] = op;
}

/* `count` elements of the operation's buffer, from `start` past its offset. */
static void copy(const rewriting *r, const gs_op *op, int64_t start, int64_t count, bool arrives)
{
    gs_plan *plan = r->plan;
    int64_t size = gs_types[op->type].size;
    gs_buffer *stand_in = &plan->buffers[arrives ? plan->arrivals : r->spare];
    for (int64_t done = 0; done < count; done += MAX_BYTES / size) {
        gs_op real = {.group = gs_group_of(0, 1, 0),
                      .buffer = op->buffer,
                      .type = op->type,
                      .offset = op->offset + start + done,
                      .count = gs_min(MAX_BYTES / size, count - done)};
        gs_op other = real;
        other.buffer = (int)(stand_in - plan->buffers);
        other.offset = 0;
        stand_in->elements =
            gs_max(stand_in->elements, real.count * size / gs_types[stand_in->type].size);
        gs_op from = arrives ? other : real, to = arrives ? real : other;
        from.kind = GS_OP_SEND;
        to.kind = GS_OP_RECEIVE;
        add(plan, from);
        add(plan, to);
    }
}

static void rewrite(const rewriting *r, const gs_op *op)
{
    int self = op->group.self;
    if (op->kind == GS_OP_ALL_GATHER || op->kind == GS_OP_REDUCE_SCATTER) {
        bool arrives = op->kind == GS_OP_ALL_GATHER;
        copy(r, op, 0, self * op->count, arrives);
        copy(r, op, (self + 1) * op->count, (op->group.size - 1 - self) * op->count, arrives);
    } else if (op->kind != GS_OP_SEND) { /* one copy stands for a receive and the send beside it */
        copy(r, op, 0, op->count,
             op->kind == GS_OP_RECEIVE || (op->kind == GS_OP_BROADCAST && op->peer != self));
    }
}

void gs_plan_replay(gs_plan *plan)
{
    gs_op *ops = plan->ops;
    plan->ops = NULL;
    plan->op_count = 0;
    plan->arrivals = add_empty_buffer(plan);
    const rewriting r = {plan, add_empty_buffer(plan)};
    for (gs_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        int first = plan->op_count;
        for (int i = 0; i < step->op_count; i++)
            rewrite(&r, &ops[step->first_op + i]);
        step->first_op = first;
        step->op_count = plan->op_count - first;
    }
    plan->ops_in_steps = plan->op_count;
    free(ops);
}
