#include "plan/writing.h"

#include <assert.h>
#include <string.h>

#include "base/sizes.h"
#include "plan/hazards.h"

gs_view gs_plan_add_buffer(gs_plan *plan, gs_view view)
{
    assert(plan->buffer_count < GS_MAX_BUFFERS);
    view.buffer = plan->buffer_count++;
    gs_buffer *buffer = &plan->buffers[view.buffer];
    *buffer = (gs_buffer){.type = view.type, .elements = gs_view_span(&view)};
    for (int lane = 0; lane < GS_LANES; lane++)
        buffer->last_read[lane] = buffer->last_write[lane] = GS_NO_STEP;
    return view;
}

static bool make_room(gs_plan *plan, void *items, int count, size_t item_size)
{
    if (plan->status == GS_OK)
        plan->status = gs_grow(items, count, item_size);
    return plan->status == GS_OK;
}

void gs_plan_add_piece(gs_plan *plan, int operand, const gs_box *box, const gs_view *view)
{
    if (gs_view_elements(view) > 0 &&
        make_room(plan, &plan->pieces, plan->piece_count, sizeof *plan->pieces))
        plan->pieces[plan->piece_count++] = (gs_piece){operand, *box, *view};
}

void gs_plan_append(gs_plan *plan, const gs_step *step)
{
    plan->lanes_used |= 1U << step->lane;
    if (make_room(plan, &plan->steps, plan->step_count, sizeof *plan->steps))
        plan->steps[plan->step_count++] = *step;
}

static void add_step(gs_plan *plan, const gs_step *step)
{
    gs_plan_append(plan, step);
    if (plan->status == GS_OK)
        gs_hazards_order_newest(plan);
}

static const gs_view nothing = {.buffer = GS_NO_BUFFER};

static void add_local_step(gs_plan *plan, gs_step_kind kind, gs_lane lane, const gs_view *first,
                           const gs_view *second, const gs_view *out, gs_scalar beta)
{
    if (gs_view_elements(out) > 0)
        add_step(plan, &(gs_step){kind, lane, .in = {first ? *first : nothing, *second},
                                  .out = *out, .alpha = plan->problem.alpha, .beta = beta});
}

void gs_plan_add_multiply(gs_plan *plan, const gs_view *a, const gs_view *b, const gs_view *c,
                          gs_scalar beta)
{
    /* Libraries disagree on a product of depth 0, so it never reaches one. */
    if (gs_view_elements(a) == 0)
        gs_plan_add_pack(plan, GS_LANE_COMPUTE, NULL, c, beta);
    else
        add_local_step(plan, GS_STEP_MULTIPLY, GS_LANE_COMPUTE, a, b, c, beta);
}

void gs_plan_add_pack(gs_plan *plan, gs_lane lane, const gs_view *from, const gs_view *to,
                      gs_scalar beta)
{
    add_local_step(plan, GS_STEP_PACK, lane, from, &nothing, to, beta);
}

void gs_plan_add_sum(gs_plan *plan, const gs_view *from, const gs_view *to, gs_scalar beta)
{
    add_local_step(plan, GS_STEP_SUM, GS_LANE_COMPUTE, from, &nothing, to, beta);
}

static void append_op(gs_plan *plan, gs_op op)
{
    if (make_room(plan, &plan->ops, plan->op_count, sizeof *plan->ops))
        plan->ops[plan->op_count++] = op;
}

void gs_plan_add_op(gs_plan *plan, gs_op op)
{
    op.type = plan->buffers[op.buffer].type;
    if (op.count > 0)
        append_op(plan, op);
}

static bool copy_engines_carry(const gs_plan *plan, const gs_op *op)
{
    if (!plan->carriers.copy_engines)
        return false;
    if (gs_op_is_point_to_point(op))
        return gs_op_stays_on_node(op);
    return op->group.run == 0 && (op->kind == GS_OP_BROADCAST || op->kind == GS_OP_ALL_GATHER);
}

static void append_copy(gs_plan *plan, gs_op op, gs_op_kind kind, int peer, int piece)
{
    op.kind = kind;
    op.peer = peer;
    op.offset += piece * op.count;
    append_op(plan, op);
}

/* Members start with different peers, so that no link is asked for by all at once. */
static void append_as_copies(gs_plan *plan, gs_op op)
{
    const int self = op.group.self, size = op.group.size;
    if (gs_op_is_point_to_point(&op)) {
        append_op(plan, op);
        return;
    }
    if (op.kind == GS_OP_BROADCAST && op.peer != self)
        append_copy(plan, op, GS_OP_RECEIVE, op.peer, 0);
    for (int shift = 1; shift < size; shift++) {
        int to = (self + shift) % size, from = (self + size - shift) % size;
        if (op.kind == GS_OP_BROADCAST && op.peer == self)
            append_copy(plan, op, GS_OP_SEND, to, 0);
        if (op.kind != GS_OP_ALL_GATHER)
            continue;
        append_copy(plan, op, GS_OP_SEND, to, self);
        append_copy(plan, op, GS_OP_RECEIVE, from, from);
    }
}

static void append_with_ctas(gs_plan *plan, gs_op op)
{
    for (int axis = 0; axis < GS_AXES && gs_carriers_most_ctas(&plan->carriers) > 0; axis++)
        if (gs_groups_parallel(op.group, gs_grid_group(plan->grid, axis, 0)))
            op.ctas = plan->carriers.ctas[axis];
    append_op(plan, op);
}

/* Each lane's operations are written after the waiting ones, and then moved into their place. */
void gs_plan_add_transfer(gs_plan *plan)
{
    static const gs_lane lanes[] = {GS_LANE_COPY, GS_LANE_COMM};
    const int first = plan->ops_in_steps, waiting = plan->op_count - first;
    int ends[GS_COUNT(lanes)];
    if (waiting == 0)
        return;
    for (int l = 0; l < GS_COUNT(lanes); l++) {
        for (int i = first; i < first + waiting; i++)
            if (copy_engines_carry(plan, &plan->ops[i]) == (lanes[l] == GS_LANE_COPY))
                (lanes[l] == GS_LANE_COPY ? append_as_copies : append_with_ctas)(plan,
                                                                                 plan->ops[i]);
        ends[l] = plan->op_count - waiting;
    }
    plan->op_count -= waiting;
    memmove(&plan->ops[first], &plan->ops[first + waiting],
            (size_t)(plan->op_count - first) * sizeof *plan->ops);
    for (int l = 0; l < GS_COUNT(lanes); plan->ops_in_steps = ends[l++])
        if (ends[l] > plan->ops_in_steps)
            add_step(plan, &(gs_step){GS_STEP_TRANSFER, lanes[l], .first_op = plan->ops_in_steps,
                                      .op_count = ends[l] - plan->ops_in_steps,
                                      .in = {nothing, nothing}, .out = nothing});
}
