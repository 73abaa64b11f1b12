#include "kernels/host.h"

#include "base/sizes.h"

void gs_host_fill(const gs_fill *fill)
{
    int64_t row = fill->extent[fill->order - 1];
    for (int64_t number = 0; number < fill->elements; number += row)
        gs_fill_run(fill, number, row);
}

/* Inlined with a constant size, so that each element is one move. */
GS_INLINE void copy_strided(char *to, const char *from, gs_pack_dim dim, int64_t count, size_t size)
{
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * dim.to_stride, from + i * dim.from_stride, size);
}

static void copy_run(const gs_pack *pack, char *to, const char *from, int64_t count)
{
    gs_pack_dim dim = pack->dim[0];
    int size = pack->to_format.size;
    if (dim.to_stride == size && dim.from_stride == size)
        memcpy(to, from, (size_t)(count * size));
    else if (size == 8)
        copy_strided(to, from, dim, count, 8);
    else if (size == 4)
        copy_strided(to, from, dim, count, 4);
    else if (size == 2)
        copy_strided(to, from, dim, count, 2);
    else
        copy_strided(to, from, dim, count, (size_t)size);
}

/* Packs elements begin to end along dim[0] of the line that starts at `to` and `from`. */
static void pack_run(const gs_pack *pack, char *to, const char *from, int64_t begin, int64_t end)
{
    gs_pack_dim dim = pack->dim[0];
    int64_t inside = from ? gs_min(end, dim.from_extent) : 0;
    if (pack->copies && begin < inside) {
        copy_run(pack, to + begin * dim.to_stride, from + begin * dim.from_stride, inside - begin);
        begin = inside;
    }
    for (int64_t i = begin; i < end; i++)
        gs_pack_element(pack, i < inside ? from + i * dim.from_stride : NULL,
                        to + i * dim.to_stride);
}

/* A transpose goes tile by tile. Rows that are a power of two apart compete for one set of the
 * cache, so a tile takes few rows of the source. */
static void pack_plane(const gs_pack *pack, char *to, const char *from)
{
    gs_pack_dim across = pack->dim[0], down = pack->dim[1];
    int64_t width = pack->transposes ? 16 : across.extent, height = 128;
    for (int64_t top = 0; top < down.extent; top += height)
        for (int64_t left = 0; left < across.extent; left += width)
            for (int64_t y = top; y < gs_min(top + height, down.extent); y++)
                pack_run(pack, to + y * down.to_stride,
                         from && y < down.from_extent ? from + y * down.from_stride : NULL, left,
                         gs_min(left + width, across.extent));
}

void gs_host_pack(const gs_pack *pack)
{
    for (int64_t plane = 0, planes = gs_pack_count(pack, 2); plane < planes; plane++) {
        const char *from;
        char *to = gs_pack_locate(pack, 2, plane, &from);
        pack_plane(pack, to, from);
    }
}

void gs_host_probe(const gs_probe *probe)
{
    enum { STRIP = 2048 }; /* columns whose entries stay in the cache from line to line */
    for (int64_t begin = 0; begin < probe->columns.size; begin += STRIP) {
        int64_t end = gs_min(begin + STRIP, probe->columns.size);
        for (int64_t line = 0; line < probe->batch.size * probe->rows.size; line++) {
            gs_probe_entry sum = gs_probe_sum(probe, line, begin, end, 1);
            for (int p = 0; p < GS_PROBES; p++) {
                probe->out[line].re[p] += sum.re[p];
                probe->out[line].im[p] += sum.im[p];
            }
        }
    }
}
