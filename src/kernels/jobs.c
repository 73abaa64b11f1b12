#include "kernels/jobs.h"

gs_format gs_format_of(gs_type type)
{
    const gs_type_info *info = &gs_types[type];
    return (gs_format){info->size, info->parts, info->exponent_bits, info->fraction_bits};
}

uint64_t gs_stream_key(uint64_t seed, int stream)
{
    return gs_random_bits(gs_random_bits(seed, 0), (uint64_t)stream);
}

int64_t gs_global_stride(const gs_problem *problem, int operand, int index)
{
    int64_t stride = 1;
    for (int d = problem->operand[operand].order - 1; d >= 0; d--) {
        if (problem->operand[operand].index[d] == index)
            return stride;
        stride *= problem->extent[problem->operand[operand].index[d]];
    }
    return 0;
}

gs_fill gs_fill_of(const gs_problem *problem, const gs_piece *piece, void *buffer, uint64_t seed)
{
    const gs_view *view = &piece->view;
    gs_fill fill = {.to = (char *)buffer + view->offset * gs_types[view->type].size,
                    .format = gs_format_of(view->type),
                    .key = gs_stream_key(seed, piece->operand),
                    .elements = gs_view_elements(view),
                    .order = view->order};
    for (int d = 0; d < view->order; d++) {
        fill.extent[d] = view->extent[d];
        fill.stride[d] = view->stride[d];
        fill.global_stride[d] = gs_global_stride(problem, piece->operand, view->index[d]);
        fill.first += piece->box.range[view->index[d]].start * fill.global_stride[d];
    }
    return fill;
}

/* Adds the next slower dimension, or joins it to the last where the two run on without a gap. */
static void add_dim(gs_pack *pack, gs_pack_dim dim)
{
    if (dim.extent == 1 && dim.from_extent == 1)
        return;
    gs_pack_dim *last = pack->order > 0 ? &pack->dim[pack->order - 1] : NULL;
    if (last && last->extent == last->from_extent &&
        dim.to_stride == last->extent * last->to_stride &&
        dim.from_stride == last->extent * last->from_stride) {
        last->from_extent *= dim.from_extent;
        last->extent *= dim.extent;
    } else {
        pack->dim[pack->order++] = dim;
    }
}

static void put_fastest_source_second(gs_pack *pack)
{
    int fastest = 0;
    for (int d = 1; d < pack->order; d++)
        if (pack->dim[d].from_stride < pack->dim[fastest].from_stride)
            fastest = d;
    pack->transposes = fastest > 0;
    if (pack->transposes) {
        gs_pack_dim held = pack->dim[1];
        pack->dim[1] = pack->dim[fastest];
        pack->dim[fastest] = held;
    }
}

gs_pack gs_pack_of(const gs_view *from_view, const void *from, const gs_view *to_view, void *to,
                   gs_scalar beta)
{
    bool has_source = from && gs_view_elements(from_view) > 0;
    gs_pack pack = {.to_format = gs_format_of(to_view->type),
                    .from_format = gs_format_of(has_source ? from_view->type : to_view->type),
                    .beta = beta,
                    .conjugates = has_source && from_view->conjugate != to_view->conjugate};
    pack.to = (char *)to + to_view->offset * pack.to_format.size;
    if (has_source)
        pack.from = (const char *)from + from_view->offset * pack.from_format.size;
    pack.copies = (!has_source || from_view->type == to_view->type) && !pack.conjugates &&
                  gs_scalar_is(beta, 0);
    for (int d = to_view->order - 1; d >= 0; d--) {
        int64_t extent = to_view->extent[d];
        gs_pack_dim dim = {extent, extent, to_view->stride[d] * pack.to_format.size, 0};
        if (has_source) {
            int source = gs_view_find(from_view, to_view->index[d]);
            dim.from_extent = from_view->extent[source];
            dim.from_stride = from_view->stride[source] * pack.from_format.size;
        }
        add_dim(&pack, dim);
    }
    put_fastest_source_second(&pack);
    while (pack.order < 2)
        pack.dim[pack.order++] = (gs_pack_dim){1, 1, 0, 0};
    return pack;
}
