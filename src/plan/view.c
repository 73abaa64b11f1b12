#include "plan/view.h"

#include <string.h>

#include "base/sizes.h"

static void swap_with_next(gs_operand *layout, int d)
{
    uint8_t held = layout->index[d];
    layout->index[d] = layout->index[d + 1];
    layout->index[d + 1] = held;
}

gs_operand gs_layout_slowest(gs_operand layout, int index)
{
    for (int d = layout.order - 1; d > 0; d--)
        if (layout.index[d] == index)
            swap_with_next(&layout, d - 1);
    return layout;
}

static gs_view lay_out(const gs_operand *layout, const gs_box *box, int row_order, int64_t row_unit)
{
    gs_view view = {.buffer = GS_NO_BUFFER,
                    .type = layout->type,
                    .conjugate = layout->conjugate,
                    .order = layout->order};
    int64_t stride = 1;
    for (int d = layout->order - 1; d >= 0; d--) {
        view.index[d] = layout->index[d];
        view.extent[d] = box->range[layout->index[d]].size;
        view.stride[d] = stride;
        stride =
            gs_round_up(stride * view.extent[d], d == layout->order - row_order ? row_unit : 1);
    }
    return view;
}

gs_view gs_view_dense(const gs_operand *layout, const gs_box *box)
{
    return lay_out(layout, box, 1, 1);
}

gs_view gs_view_padded(const gs_operand *layout, const gs_box *box, int row_order,
                       int64_t pad_multiple)
{
    /*
     * Tensor cores need rows aligned to 16 bytes, and prefer 128. Short rows cannot afford either.
     */
    int64_t size = gs_types[layout->type].size, row_bytes = size;
    for (int d = layout->order - row_order; d < layout->order; d++)
        row_bytes *= box->range[layout->index[d]].size;
    int64_t alignment = size;
    if (row_bytes > 16)
        alignment = row_bytes >= 8 * GS_KIB ? 128 : 16;
    return lay_out(layout, box, row_order, gs_max(alignment / size, pad_multiple));
}

int gs_view_find(const gs_view *view, int index)
{
    for (int d = 0; d < view->order; d++)
        if (view->index[d] == index)
            return d;
    return -1;
}

gs_view gs_view_cut(gs_view view, int index, int64_t start, int64_t extent)
{
    for (int d = 0; d < view.order; d++) {
        if (view.index[d] == index) {
            view.offset += start * view.stride[d];
            view.extent[d] = extent;
        }
    }
    return view;
}

int64_t gs_view_elements(const gs_view *view)
{
    int64_t elements = 1;
    for (int d = 0; d < view->order; d++)
        elements *= view->extent[d];
    return elements;
}

gs_range gs_view_range(const gs_view *view)
{
    int64_t last = 0;
    for (int d = 0; d < view->order; d++)
        last += (view->extent[d] - 1) * view->stride[d];
    return (gs_range){view->offset, gs_view_elements(view) > 0 ? last + 1 : 0};
}

/* Finds where the view lies along each dimension; false unless each fits within one step of the
 * dimension before it. */
static bool locate(const gs_view *view, gs_range *along)
{
    int64_t rest = view->offset;
    for (int d = 0; d < view->order; d++) {
        along[d] = (gs_range){rest / view->stride[d], view->extent[d]};
        rest %= view->stride[d];
        if (d > 0 && gs_range_end(along[d]) * view->stride[d] > view->stride[d - 1])
            return false;
    }
    return rest == 0;
}

bool gs_views_overlap(const gs_view *a, const gs_view *b)
{
    if (a->buffer != b->buffer || gs_range_overlap(gs_view_range(a), gs_view_range(b)).size == 0)
        return false;
    gs_range in_a[GS_MAX_ORDER], in_b[GS_MAX_ORDER];
    if (a->order != b->order ||
        memcmp(a->stride, b->stride, (size_t)a->order * sizeof *a->stride) != 0 ||
        !locate(a, in_a) || !locate(b, in_b))
        return true;
    for (int d = 0; d < a->order; d++)
        if (gs_range_overlap(in_a[d], in_b[d]).size == 0)
            return false;
    return true;
}

int64_t gs_view_span(const gs_view *view)
{
    return view->extent[0] * view->stride[0];
}
