#include "kernels/pack/pack.h"

#include "base/sizes.h"
#include "kernels/args.h"

enum { WIDEST = 16 }; /* bytes that one instruction moves */

gs_pack gs_pack_of(const gs_view *from_view, const void *from, const gs_view *to_view, void *to,
                   gs_scalar beta)
{
    bool has_source = from && gs_view_elements(from_view) > 0;
    gs_pack pack = {.to_format = gs_format_of(to_view->type),
                    .from_format = gs_format_of(has_source ? from_view->type : to_view->type),
                    .beta = beta};
    pack.to = (char *)to + to_view->offset * pack.to_format.size;
    if (has_source) {
        pack.from = (const char *)from + from_view->offset * pack.from_format.size;
        pack.conjugates = pack.from_format.parts == 2 && from_view->conjugate != to_view->conjugate;
    }
    pack.copies = (!has_source || from_view->type == to_view->type) && !pack.conjugates &&
                  gs_scalar_is(beta, 0);
    for (int d = 0; d < to_view->order; d++) {
        gs_pack_dim dim = {to_view->extent[d], to_view->extent[d], to_view->stride[d], 0};
        if (dim.extent == 1)
            continue;
        if (has_source) {
            int source = gs_view_find(from_view, to_view->index[d]);
            dim.from_extent = gs_min(from_view->extent[source], dim.extent);
            dim.from_stride = from_view->stride[source];
        }
        int place = pack.order++;
        for (; place > 0 && pack.dim[place - 1].to_stride > dim.to_stride; place--)
            pack.dim[place] = pack.dim[place - 1];
        pack.dim[place] = dim;
    }
    return pack;
}

/* Drops dimensions of extent 1, and joins neighbours that run on without a gap. */
static void simplify(gs_pack *box)
{
    int order = 0;
    for (int d = 0; d < box->order; d++) {
        gs_pack_dim dim = box->dim[d], *last = &box->dim[order > 0 ? order - 1 : 0];
        if (dim.extent == 1)
            continue;
        if (order > 0 && dim.to_stride == last->extent * last->to_stride &&
            dim.from_stride == last->extent * last->from_stride)
            last->from_extent = last->extent *= dim.extent;
        else
            box->dim[order++] = dim;
    }
    box->order = order;
}

/* Where a copy keeps its fastest dimension, aligned neighbours along it move as one element. */
static void widen(gs_pack *box)
{
    gs_pack_dim *line = &box->dim[0];
    if (!box->copies || box->order == 0 || line->to_stride != 1 || line->from_stride != 1)
        return;
    int size = box->to_format.size;
    uint64_t bits = ((uintptr_t)box->to | (uintptr_t)box->from | WIDEST) / (uint64_t)size;
    bits |= (uint64_t)line->extent;
    for (int d = 1; d < box->order; d++)
        bits |= (uint64_t)(box->dim[d].to_stride | box->dim[d].from_stride);
    int shift = __builtin_ctzll(bits);
    box->from_format.size = box->to_format.size = size << shift;
    line->from_extent = line->extent >>= shift;
    for (int d = 1; d < box->order; d++) {
        box->dim[d].to_stride >>= shift;
        box->dim[d].from_stride >>= shift;
    }
    simplify(box);
}

/* Box d lies beyond the source along dimension d, and inside it along the slower ones. */
bool gs_pack_box(const gs_pack *pack, int number, gs_pack *box)
{
    bool pads = number < pack->order;
    if (pads && pack->dim[number].extent == pack->dim[number].from_extent)
        return false;
    *box = *pack;
    if (pads) {
        gs_pack_dim dim = pack->dim[number];
        box->to += dim.from_extent * dim.to_stride * pack->to_format.size;
        box->from = NULL;
        box->from_format = pack->to_format;
        box->conjugates = false;
        box->copies = gs_scalar_is(pack->beta, 0);
    }
    for (int d = 0; d < box->order; d++) {
        gs_pack_dim *dim = &box->dim[d];
        if (d == number)
            dim->extent -= dim->from_extent;
        else if (!pads || d > number)
            dim->extent = dim->from_extent;
        if (dim->extent == 0)
            return false;
        dim->from_extent = dim->extent;
        if (!box->from)
            dim->from_stride = dim->to_stride;
    }
    simplify(box);
    widen(box);
    return true;
}

void gs_pack_source_order(const gs_pack *box, int *dims)
{
    for (int d = 0; d < box->order; d++) {
        int place = d;
        for (; place > 0 && box->dim[dims[place - 1]].from_stride > box->dim[d].from_stride;
             place--)
            dims[place] = dims[place - 1];
        dims[place] = d;
    }
}
