#include "kernels/pack/permute_tile.h"

#include <math.h>

#include "base/sizes.h"

/* The source or the target. */
typedef struct {
    int dims[GS_MAX_ORDER];         /* the fastest first */
    int cut_multiple[GS_MAX_ORDER]; /* by dimension: cuts at its multiples keep runs aligned */
    bool aligned[GS_MAX_ORDER];     /* by dimension: runs that end in it can be whole sectors */
    int size;
} side;

enum { SECTOR = 32, BURST = 64 }; /* bytes that the cache, and that memory, moves at once */

/* What the end of a run costs, in bytes; twice that within a sector. Fitted on an H100. The permute
 * by words writes the ends of its runs element by element, which costs more. */
enum { READ_BREAK = 64, WRITE_BREAK = 256, WORD_WRITE_BREAK = 640 };

static void find_alignment(side *one, const gs_pack *box, bool is_source)
{
    uint64_t bits = (uintptr_t)(is_source ? box->from : box->to) | BURST;
    for (int i = box->order - 1; i >= 0; i--) {
        int d = one->dims[i];
        uint64_t step =
            (uint64_t)((is_source ? box->dim[d].from_stride : box->dim[d].to_stride) * one->size);
        int slower = __builtin_ctzll(bits);
        bits |= step;
        one->aligned[d] = 1 << slower >= SECTOR;
        one->cut_multiple[d] = one->aligned[d] ? 1 << (slower - __builtin_ctzll(bits)) : 1;
    }
}

/* The most that the tile can take of dimension `d`, with its offsets still fitting 31 bits. */
static int64_t reach(const gs_pack *box, const gs_tile *tile, int d, int64_t wanted)
{
    int64_t to_room = INT32_MAX, from_room = INT32_MAX;
    for (int other = 0; other < box->order; other++) {
        int64_t steps = other == d ? 0 : tile->extent[other] - 1;
        to_room -= steps * box->dim[other].to_stride;
        from_room -= steps * box->dim[other].from_stride;
    }
    if ((wanted - 1) * box->dim[d].to_stride > to_room)
        wanted = 1 + to_room / box->dim[d].to_stride;
    if ((wanted - 1) * box->dim[d].from_stride > from_room)
        wanted = 1 + from_room / box->dim[d].from_stride;
    return wanted;
}

/* The length, at most `most`, that cuts `extent` into the fewest and most even pieces. */
static int64_t even_cut(int64_t extent, int64_t most, int64_t cut_multiple)
{
    if (most < cut_multiple)
        cut_multiple = 1;
    int64_t pieces = gs_ceil_div(extent, most & -cut_multiple);
    return (gs_ceil_div(extent, pieces) + cut_multiple - 1) & -cut_multiple;
}

/* Extends the tile along one side's fastest dimensions, up to `capacity` elements. */
static void grow(gs_tile *tile, const gs_pack *box, const side *along, int capacity)
{
    for (int i = 0; i < box->order; i++) {
        int d = along->dims[i], others = tile->elements / tile->extent[d];
        int64_t extent = box->dim[d].extent;
        int64_t length = reach(box, tile, d, gs_min(extent, capacity / others));
        if (length < extent)
            length = even_cut(extent, length, along->cut_multiple[d]);
        tile->extent[d] = (int)gs_max(length, tile->extent[d]);
        tile->elements = others * tile->extent[d];
        if (length < extent)
            return;
    }
}

/* Ends of runs for each byte on one side; those within a sector count twice. */
static double breaks(const gs_tile *tile, const gs_pack *box, const side *along)
{
    double bytes = along->size;
    for (int i = 0; i < box->order; i++) {
        int d = along->dims[i];
        bytes *= (double)box->dim[d].extent;
        if (tile->extent[d] < box->dim[d].extent) {
            bool whole = along->aligned[d] && (tile->extent[d] & (along->cut_multiple[d] - 1)) == 0;
            return (double)gs_ceil_div(box->dim[d].extent, tile->extent[d]) / bytes *
                   (whole ? 1 : 2);
        }
    }
    return 0;
}

/* Room taken up in tiles for each element. */
static double sparseness(const gs_tile *tile, const gs_pack *box, int capacity)
{
    double room = capacity, elements = 1;
    for (int d = 0; d < box->order; d++) {
        if (tile->extent[d] > 1) {
            room *= (double)gs_ceil_div(box->dim[d].extent, tile->extent[d]);
            elements *= (double)box->dim[d].extent;
        }
    }
    return room / elements;
}

gs_tile gs_tile_of(const gs_pack *box, int capacity)
{
    side source = {.size = box->from_format.size}, target = {.size = box->to_format.size};
    gs_tile single = {.elements = 1};
    for (int d = 0; d < box->order; d++) {
        target.dims[d] = d;
        single.extent[d] = 1;
    }
    gs_pack_source_order(box, source.dims);
    find_alignment(&source, box, true);
    find_alignment(&target, box, false);

    static const int runs[] = {16, 24, 32, 48, 64, 96, 128, 192, 256, 512};
    const int write_break = box->copies && target.size < 4 ? WORD_WRITE_BREAK : WRITE_BREAK;
    gs_tile best = single;
    double least = INFINITY;
    for (size_t i = 0; i < sizeof runs / sizeof *runs; i++) {
        gs_tile tile = single;
        grow(&tile, box, &source, (int)gs_min(runs[i], capacity));
        grow(&tile, box, &target, capacity);
        grow(&tile, box, &source, capacity);
        double cost = sparseness(&tile, box, capacity) + READ_BREAK * breaks(&tile, box, &source) +
                      write_break * breaks(&tile, box, &target);
        if (cost < least) {
            least = cost;
            best = tile;
        }
    }
    return best;
}
