#include "plan/index_order.h"

#include "base/sizes.h"

gs_order gs_order_in(const gs_problem *problem, int operand, gs_role role)
{
    const gs_operand *layout = &problem->operand[operand];
    gs_order order = {.folded = 1};
    for (int d = 0; d < layout->order; d++)
        if (problem->role[layout->index[d]] == role)
            order.index[order.count++] = layout->index[d];
    return order;
}

gs_order gs_order_led_by(gs_order order, int index)
{
    for (int i = order.count - 1; i > 0; i--) {
        if (order.index[i] == index) {
            order.index[i] = order.index[i - 1];
            order.index[i - 1] = (uint8_t)index;
        }
    }
    return order;
}

static int64_t size_of(const gs_order *order, const gs_box *box, int first, int beyond)
{
    int64_t size = 1;
    for (int i = first; i < beyond; i++)
        size *= box->range[order->index[i]].size;
    return size;
}

int64_t gs_order_length(const gs_order *order, const gs_box *box)
{
    return size_of(order, box, 0, order->folded);
}

int64_t gs_order_step(const gs_order *order, const gs_box *box)
{
    return size_of(order, box, order->folded, order->count);
}

void gs_order_flatten(const gs_order *order, int64_t length, gs_box *box)
{
    for (int i = 0; i < order->folded; i++)
        box->range[order->index[i]].size = i == 0 ? length : 1;
}

/* The steps of the line between two neighbours along folded index number `i`. */
static int64_t steps_along(const gs_walk *walk, int i)
{
    return size_of(walk->order, walk->whole, i + 1, walk->order->folded);
}

gs_walk gs_walk_of(const gs_order *order, const gs_box *whole, gs_range range)
{
    return (gs_walk){.order = order, .whole = whole, .range = range};
}

/* The box runs along the slowest index whose steps fit, is whole along the faster ones, and has one
 * value of each slower one. */
bool gs_walk_next(gs_walk *walk)
{
    int64_t done = gs_range_end(walk->part);
    int64_t at = walk->range.start + done, left = walk->range.size - done;
    if (left == 0)
        return false;
    walk->box = *walk->whole;
    for (int i = 0;; i++) {
        gs_range *range = &walk->box.range[walk->order->index[i]];
        int64_t steps = steps_along(walk, i), digit = at / steps % range->size;
        int64_t count = at % steps == 0 ? gs_min(left / steps, range->size - digit) : 0;
        *range = (gs_range){range->start + digit, gs_max(1, count)};
        if (count > 0) {
            walk->part = (gs_range){done, count * steps};
            return true;
        }
    }
}

gs_view gs_walk_unfolded(const gs_walk *walk, gs_view flat)
{
    int64_t stride = flat.stride[gs_view_find(&flat, walk->order->index[0])];
    flat.offset += walk->part.start * stride;
    for (int i = 0; i < walk->order->folded; i++) {
        int d = gs_view_find(&flat, walk->order->index[i]);
        flat.extent[d] = walk->box.range[flat.index[d]].size;
        flat.stride[d] = stride * steps_along(walk, i);
    }
    return flat;
}

gs_view gs_walk_stored(const gs_walk *walk, gs_view block, int64_t held)
{
    held += walk->part.start;
    if (walk->order->folded == 1)
        return gs_view_cut(block, walk->order->index[0], held, walk->part.size);
    int64_t elements = 1;
    for (int d = block.order - 1; d >= 0; d--) {
        block.extent[d] = walk->box.range[block.index[d]].size;
        block.stride[d] = elements;
        elements *= block.extent[d];
    }
    block.offset += held * (elements / walk->part.size);
    return block;
}
