/* The pack on the CPU: plane by plane, where a plane holds the fastest dimension of either side. */
#include "base/sizes.h"
#include "kernels/args.h"
#include "kernels/pack/pack.h"

/* Inlined with a constant size, so that each element is one move. */
GS_INLINE void copy_rows(char *to, const char *from, gs_pack_dim across, gs_pack_dim down,
                         int64_t size)
{
    for (int64_t y = 0; y < down.extent; y++)
        for (int64_t x = 0; x < across.extent; x++)
            memcpy(to + (y * down.to_stride + x * across.to_stride) * size,
                   from + (y * down.from_stride + x * across.from_stride) * size, (size_t)size);
}

static void pack_rows(const gs_pack *box, char *to, const char *from, gs_pack_dim across,
                      gs_pack_dim down)
{
    int64_t size = box->to_format.size;
    bool whole_rows = box->copies && across.to_stride == 1 && across.from_stride == 1;
    for (int64_t y = 0; y < down.extent; y++) {
        char *row = to + y * down.to_stride * size;
        const char *source = from ? from + y * down.from_stride * box->from_format.size : NULL;
        if (whole_rows && source) {
            memcpy(row, source, (size_t)(across.extent * size));
            continue;
        }
        for (int64_t x = 0; x < across.extent; x++) {
            char *target = row + x * across.to_stride * size;
            if (box->copies)
                memset(target, 0, (size_t)size);
            else
                gs_pack_element(
                    box, source ? source + x * across.from_stride * box->from_format.size : NULL,
                    target);
        }
    }
}

static void pack_tile(const gs_pack *box, char *to, const char *from, gs_pack_dim across,
                      gs_pack_dim down)
{
    int size = box->to_format.size;
    if (!box->copies || !from || (across.to_stride == 1 && across.from_stride == 1))
        pack_rows(box, to, from, across, down);
    else if (size == 16)
        copy_rows(to, from, across, down, 16);
    else if (size == 8)
        copy_rows(to, from, across, down, 8);
    else if (size == 4)
        copy_rows(to, from, across, down, 4);
    else if (size == 2)
        copy_rows(to, from, across, down, 2);
    else
        copy_rows(to, from, across, down, 1);
}

/* A transpose goes tile by tile. Rows that are a power of two apart compete for one set of the
 * cache, so a tile takes few rows of the source. */
static void pack_plane(const gs_pack *box, int64_t to_offset, int64_t from_offset)
{
    gs_pack_dim across = box->dim[0], down = box->dim[1];
    int64_t width = down.from_stride < across.from_stride ? 16 : across.extent, height = 128;
    for (int64_t top = 0; top < box->dim[1].extent; top += height) {
        down.extent = gs_min(height, box->dim[1].extent - top);
        for (int64_t left = 0; left < box->dim[0].extent; left += width) {
            across.extent = gs_min(width, box->dim[0].extent - left);
            int64_t to = to_offset + top * down.to_stride + left * across.to_stride;
            int64_t from = from_offset + top * down.from_stride + left * across.from_stride;
            pack_tile(box, box->to + to * box->to_format.size,
                      box->from ? box->from + from * box->from_format.size : NULL, across, down);
        }
    }
}

static int64_t least_stride(gs_pack_dim dim)
{
    return gs_min(dim.to_stride, dim.from_stride);
}

/* Short steps on either side come first, so that small planes find their lines in the cache. */
static void order_for_cache(gs_pack *box)
{
    for (int d = 2; d < box->order; d++) {
        gs_pack_dim dim = box->dim[d];
        int place = d;
        for (; place > 1 && least_stride(box->dim[place - 1]) > least_stride(dim); place--)
            box->dim[place] = box->dim[place - 1];
        box->dim[place] = dim;
    }
    while (box->order < 2)
        box->dim[box->order++] = (gs_pack_dim){1, 1, 0, INT32_MAX};
}

static void pack_planes(const gs_pack *box)
{
    int64_t at[GS_MAX_ORDER] = {0}, to = 0, from = 0;
    int d;
    do {
        pack_plane(box, to, from);
        for (d = 2; d < box->order; d++) {
            bool wraps = ++at[d] == box->dim[d].extent;
            int64_t steps = wraps ? 1 - at[d] : 1;
            to += steps * box->dim[d].to_stride;
            from += steps * box->dim[d].from_stride;
            if (!wraps)
                break;
            at[d] = 0;
        }
    } while (d < box->order);
}

void gs_host_pack(const gs_pack *pack)
{
    for (int number = 0; number <= pack->order; number++) {
        gs_pack box;
        if (gs_pack_box(pack, number, &box)) {
            order_for_cache(&box);
            pack_planes(&box);
        }
    }
}
