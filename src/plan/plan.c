#include "plan/plan.h"

#include <assert.h>
#include <stdlib.h>

#include "base/sizes.h"

const char *const gs_strategy_names[GS_STRATEGY_COUNT] = {"auto", "gemm", "permute-gemm", "fused"};
const char *const gs_step_names[GS_STEP_KINDS] = {"transfer", "multiply", "pack", "sum"};

gs_view gs_plan_add_buffer(gs_plan *plan, gs_view view)
{
    assert(plan->buffer_count < GS_MAX_BUFFERS);
    view.buffer = plan->buffer_count++;
    plan->buffers[view.buffer] = (gs_buffer){.type = view.type,
                                             .elements = gs_view_span(&view),
                                             .last_read = {GS_NO_STEP, GS_NO_STEP},
                                             .last_write = {GS_NO_STEP, GS_NO_STEP}};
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

/* Makes the newest step wait for whatever its use of `buffer` could disturb or be disturbed by. */
static void use(gs_plan *plan, int buffer_id, bool writes)
{
    if (buffer_id == GS_NO_BUFFER)
        return;
    int id = plan->step_count - 1;
    gs_step *step = &plan->steps[id];
    gs_buffer *buffer = &plan->buffers[buffer_id];
    gs_lane other = step->lane == GS_LANE_COMM ? GS_LANE_COMPUTE : GS_LANE_COMM;
    step->after = (int)gs_max(step->after, buffer->last_write[other]);
    if (writes)
        step->after = (int)gs_max(step->after, buffer->last_read[other]);
    (writes ? buffer->last_write : buffer->last_read)[step->lane] = id;
}

static gs_step *add_step(gs_plan *plan, gs_step_kind kind, gs_lane lane)
{
    if (!make_room(plan, &plan->steps, plan->step_count, sizeof *plan->steps))
        return NULL;
    gs_step *step = &plan->steps[plan->step_count++];
    *step = (gs_step){.kind = kind,
                      .lane = lane,
                      .after = GS_NO_STEP,
                      .in = {{.buffer = GS_NO_BUFFER}, {.buffer = GS_NO_BUFFER}},
                      .out = {.buffer = GS_NO_BUFFER}};
    return step;
}

static void add_local_step(gs_plan *plan, gs_step_kind kind, gs_lane lane,
                           const gs_view *const in[2], const gs_view *out, gs_scalar beta)
{
    gs_step *step = gs_view_elements(out) > 0 ? add_step(plan, kind, lane) : NULL;
    if (!step)
        return;
    for (int i = 0; i < 2 && in[i]; i++) {
        step->in[i] = *in[i];
        use(plan, in[i]->buffer, false);
    }
    step->out = *out;
    step->alpha = plan->problem.alpha;
    step->beta = beta;
    use(plan, out->buffer, true);
}

void gs_plan_add_multiply(gs_plan *plan, const gs_view *a, const gs_view *b, const gs_view *c,
                          gs_scalar beta)
{
    /* Libraries disagree on a product of depth 0, so it never reaches one. */
    if (gs_view_elements(a) == 0)
        gs_plan_add_pack(plan, GS_LANE_COMPUTE, NULL, c, beta);
    else
        add_local_step(plan, GS_STEP_MULTIPLY, GS_LANE_COMPUTE, (const gs_view *[]){a, b}, c, beta);
}

void gs_plan_add_pack(gs_plan *plan, gs_lane lane, const gs_view *from, const gs_view *to,
                      gs_scalar beta)
{
    add_local_step(plan, GS_STEP_PACK, lane, (const gs_view *[]){from, NULL}, to, beta);
}

void gs_plan_add_sum(gs_plan *plan, const gs_view *from, const gs_view *to)
{
    add_local_step(plan, GS_STEP_SUM, GS_LANE_COMPUTE, (const gs_view *[]){from, NULL}, to,
                   (gs_scalar){0, 0});
}

void gs_plan_add_op(gs_plan *plan, gs_op op)
{
    op.type = plan->buffers[op.buffer].type;
    if (op.count > 0 && make_room(plan, &plan->ops, plan->op_count, sizeof *plan->ops))
        plan->ops[plan->op_count++] = op;
}

static bool op_writes(const gs_op *op)
{
    return gs_op_bytes_received(op) > 0;
}

void gs_plan_add_transfer(gs_plan *plan)
{
    int first = plan->ops_in_steps;
    gs_step *step = first < plan->op_count ? add_step(plan, GS_STEP_TRANSFER, GS_LANE_COMM) : NULL;
    if (!step)
        return;
    step->first_op = first;
    step->op_count = plan->op_count - first;
    plan->ops_in_steps = plan->op_count;
    for (int i = first; i < plan->op_count; i++)
        use(plan, plan->ops[i].buffer, op_writes(&plan->ops[i]));
}

int gs_ops_together(const gs_op *ops, int count)
{
    int together = 0;
    while (together < count && gs_groups_parallel(ops[together].group, ops[0].group))
        together++;
    return together;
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
