#include "plan/replay.h"

#include <stdlib.h>

#include "base/sizes.h"
#include "plan/writing.h"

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
                      .count = gs_min(MAX_BYTES / size, count - done),
                      .ctas = op->ctas};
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

/* One copy reads and writes as much as a send and a receive together. So of a transfer's sends,
 * only those beyond its `*receives` are copies of their own. */
static void rewrite(const rewriting *r, const gs_op *op, int *receives)
{
    int self = op->group.self;
    if (op->kind == GS_OP_ALL_GATHER || op->kind == GS_OP_REDUCE_SCATTER) {
        bool arrives = op->kind == GS_OP_ALL_GATHER;
        copy(r, op, 0, self * op->count, arrives);
        copy(r, op, (self + 1) * op->count, (op->group.size - 1 - self) * op->count, arrives);
    } else if (op->kind == GS_OP_ALL_REDUCE) {
        const int64_t own = op->count / op->group.size;
        copy(r, op, own, op->count - own, false);
        copy(r, op, own, op->count - own, true);
    } else if (op->kind != GS_OP_SEND || --*receives < 0) {
        copy(r, op, 0, op->count,
             op->kind == GS_OP_RECEIVE || (op->kind == GS_OP_BROADCAST && op->peer != self));
    }
}

/*
 * NCCL starts the puts to different peers as one batch, but those to one peer one by one, each with
 * its signal. So a rank that copies to itself joins what arrives next to each other.
 */
static void join_arrivals(gs_op *ops, int count)
{
    for (gs_op *op = ops; op < ops + count; op++) {
        for (int i = 0; op->kind == GS_OP_RECEIVE && op->count > 0 && i < count;) {
            gs_op *next = &ops[i++];
            if (next->kind == GS_OP_RECEIVE && next->count > 0 && next->buffer == op->buffer &&
                next->offset == op->offset + op->count) {
                op->count += next->count;
                next->count = i = 0;
            }
        }
    }
}

static void rewrite_transfer(const rewriting *r, gs_op *ops, gs_step *step)
{
    if (step->lane == GS_LANE_COPY && step->op_count > 0)
        join_arrivals(&ops[step->first_op], step->op_count);
    int first = r->plan->op_count, receives = 0;
    for (int i = 0; i < step->op_count; i++)
        receives += ops[step->first_op + i].kind == GS_OP_RECEIVE;
    for (int i = 0; i < step->op_count; i++)
        rewrite(r, &ops[step->first_op + i], &receives);
    step->first_op = first;
    step->op_count = r->plan->op_count - first;
}

/* Returns the elements that each member of a reduction adds up; 0 for any other operation. */
static int64_t reduced_piece(const gs_op *op)
{
    if (op->kind == GS_OP_ALL_REDUCE)
        return op->count / op->group.size;
    return op->kind == GS_OP_REDUCE_SCATTER ? op->count : 0;
}

/* A reduction's kernel adds every piece to another. This step adds all into the rank's own. */
static gs_step additions_of(const gs_plan *plan, const gs_op *op)
{
    const int64_t piece = reduced_piece(op);
    const uint8_t layer = (uint8_t)plan->problem.lead[GS_CONTRACTED];
    const uint8_t along = (uint8_t)plan->problem.lead[GS_ROWS];
    const gs_view own = {op->buffer,
                         op->type,
                         .order = 1,
                         .index = {along},
                         .offset = op->offset + op->group.self * piece,
                         .extent = {piece},
                         .stride = {1}};
    const gs_view all = {op->buffer,           op->type,
                         .order = 2,           .index = {layer, along},
                         .offset = op->offset, .extent = {op->group.size, piece},
                         .stride = {piece, 1}};
    gs_step step = {GS_STEP_SUM, GS_LANE_COMM, .in = {all, {GS_NO_BUFFER}}, .out = own};
    for (int lane = 0; lane < GS_LANES; lane++)
        step.after[lane] = GS_NO_STEP;
    return step;
}

void gs_plan_replay(gs_plan *plan)
{
    const gs_plan real = *plan;
    int *renumbered = malloc(((size_t)real.step_count + 1) * sizeof *renumbered);
    if (!renumbered) {
        plan->status = GS_NO_MEMORY();
        return;
    }
    plan->ops = NULL;
    plan->steps = NULL;
    plan->op_count = plan->step_count = 0;
    plan->arrivals = add_empty_buffer(plan);
    const rewriting r = {plan, add_empty_buffer(plan)};
    for (int i = 0; i < real.step_count; i++) {
        gs_step step = real.steps[i];
        const gs_op *op = step.op_count > 0 ? &real.ops[step.first_op] : NULL;
        for (int lane = 0; lane < GS_LANES; lane++)
            if (step.after[lane] != GS_NO_STEP)
                step.after[lane] = renumbered[step.after[lane]];
        rewrite_transfer(&r, real.ops, &step);
        gs_plan_append(plan, &step);
        if (op && reduced_piece(op) > 0) {
            step = additions_of(plan, op);
            gs_plan_append(plan, &step);
        }
        renumbered[i] = plan->step_count - 1;
    }
    plan->ops_in_steps = plan->op_count;
    free(renumbered);
    free(real.ops);
    free(real.steps);
}
