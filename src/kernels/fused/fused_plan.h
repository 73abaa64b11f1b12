/* The arguments of the fused kernels, and the choice among them. None of it needs a GPU. */
#ifndef GS_KERNELS_FUSED_FUSED_PLAN_H
#define GS_KERNELS_FUSED_FUSED_PLAN_H

#include "kernels/fused/fused_axis.h"

/* The tiled kernel's variants: type, a tile's rows and columns, the warps along each, the stages of
 * the pipeline, the blocks that a multiprocessor should hold, and whether they can sweep. bf16 uses
 * those of f16. In f64, whose short sums are bound by memory, sweeps gain nothing. */
#define GS_FUSED_SHAPES(X)                                                                         \
    X(GS_F64, 128, 24, 4, 1, 2, 4, false)                                                          \
    X(GS_F64, 128, 32, 4, 1, 2, 4, false)                                                          \
    X(GS_F64, 64, 64, 2, 2, 2, 4, false)                                                           \
    X(GS_F64, 64, 72, 4, 1, 2, 4, false)                                                           \
    X(GS_F64, 64, 80, 2, 2, 2, 4, false)                                                           \
    X(GS_F64, 96, 48, 2, 2, 2, 4, false)                                                           \
    X(GS_F64, 32, 32, 2, 2, 2, 8, false)                                                           \
    X(GS_F32, 256, 24, 4, 1, 2, 4, false)                                                          \
    X(GS_F32, 128, 32, 4, 1, 2, 6, false)                                                          \
    X(GS_F32, 128, 64, 2, 2, 2, 4, true)                                                           \
    X(GS_F32, 128, 72, 2, 2, 2, 4, false)                                                          \
    X(GS_F32, 128, 80, 2, 2, 2, 4, false)                                                          \
    X(GS_F32, 32, 32, 1, 4, 2, 8, false)                                                           \
    X(GS_TF32, 256, 24, 4, 1, 2, 4, false)                                                         \
    X(GS_TF32, 128, 64, 2, 2, 2, 4, false)                                                         \
    X(GS_TF32, 128, 72, 4, 1, 2, 4, false)                                                         \
    X(GS_TF32, 32, 32, 2, 2, 2, 8, false)                                                          \
    X(GS_F16, 256, 24, 4, 1, 2, 4, false)                                                          \
    X(GS_F16, 128, 32, 4, 1, 2, 6, false)                                                          \
    X(GS_F16, 128, 72, 4, 1, 3, 4, false)                                                          \
    X(GS_F16, 192, 48, 4, 1, 2, 4, false)                                                          \
    X(GS_F16, 128, 128, 4, 2, 2, 2, false)                                                         \
    X(GS_F16, 128, 64, 4, 2, 2, 4, false)                                                          \
    X(GS_F16, 128, 96, 4, 1, 2, 3, true)                                                           \
    X(GS_F16, 32, 32, 2, 2, 2, 8, false)                                                           \
    X(GS_FP8, 128, 32, 4, 1, 2, 6, false)                                                          \
    X(GS_CF32, 128, 32, 4, 1, 2, 4, false)                                                         \
    X(GS_CF64, 64, 32, 2, 2, 2, 4, false)

#define GS_FUSED_ONE(...) +1
enum { GS_FUSED_SHAPE_COUNT = 0 GS_FUSED_SHAPES(GS_FUSED_ONE) };

/* Whether a shape of this type holds its panels in 16 bits; fp8 is widened to f16. */
#define GS_FUSED_NARROW(type) ((type) == GS_F16 || (type) == GS_FP8)
/* The depth in k of such a shape's tile, and the steps of k, or layers, that it multiplies at once.
 */
#define GS_FUSED_DEPTH(type) (GS_FUSED_NARROW(type) ? 32 : 16)
#define GS_FUSED_LAYERS(type) (GS_FUSED_NARROW(type) ? 16 : (type) == GS_TF32 ? 8 : 4)

enum { GS_FUSED_DEALT = 32 }; /* columns that a narrow core deals to its lanes as whole vectors */
enum { GS_PACKED_ALIGNMENT = 256 }; /* bytes */
enum { GS_DIRECT_THREADS = 256, GS_DIRECT_UNROLL = 4 };

/* How a block's threads read a tile of A or B: element by element along the sum or across it, or in
 * vectors across it. Only narrow shapes can also read vectors along the sum. */
typedef enum { GS_READ_ALONG_SUM, GS_READ_ACROSS, GS_READ_VECTORS, GS_READ_SUM_VECTORS } gs_reading;
#define GS_READS_ALONG_SUM(reading)                                                                \
    ((reading) == GS_READ_ALONG_SUM || (reading) == GS_READ_SUM_VECTORS)

/*
 * The tiled kernel's arguments. A block multiplies one tile of rows by one of columns, for one
 * batch entry and one part of the sum. Block numbers run, fastest first, over `early_batch`,
 * columns, rows, parts, and the other batch entries.
 *
 * Where the whole sum fits into the pipeline's stages, `sweeping_blocks` may share the tiles out
 * instead, in the same order. Each then reads A only once for a row of tiles. That takes direct
 * writes, one part and no batch.
 */
typedef struct {
    int shape;
    bool bf16; /* the elements of a shape of f16 are bf16 */
    gs_reading reading[2];
    gs_role writes_along; /* rows or columns */
    bool writes_vectors;
    bool writes_direct; /* the vectors go straight from registers to C, unless C is read too */
    gs_divisor early_batch, column_tiles, row_tiles, parts;
    int64_t sweeping_blocks;
    int64_t part_tiles;  /* tiles of k in one part of the sum */
    int64_t part_stride; /* elements between the parts' copies of C */
    gs_axis axis[GS_PRODUCT_ROLES];
} gs_tiled;

/*
 * The direct kernel's arguments. A block takes a tile of C's elements, and `sum_lanes` threads
 * share the sum for each element.
 */
typedef struct {
    gs_type type;
    int sum_lanes;
    bool along_sum; /* the threads that share a sum have consecutive numbers */
    int parts;
    int64_t part_tiles, part_stride;
    gs_axis kept, summed;
} gs_direct;

/*
 * The arguments of the kernel that packs both inputs into the workspace. Where they are far smaller
 * than C, that lets tiles follow C's order alone. A line is one row of A, or column of B, of one
 * batch entry. Narrow types have k fastest, padded with zeros to whole vectors; others have it
 * slowest.
 */
typedef struct {
    int size; /* of an element */
    bool along_sum;
    gs_divisor fastest[2]; /* the length of k or the number of lines, whichever runs fastest */
    int64_t elements[2], start[2]; /* of each copy; the second in bytes */
    gs_axis lines[2], summed;
} gs_packing;

/*
 * The kernels for one product. Where the sum is cut into parts, the first kernel writes a dense
 * copy of C for each part to the workspace, and `total` adds them up in a fixed order.
 */
typedef struct gs_fused {
    gs_type sum_type, out_type;
    bool swaps; /* the kernels' A is the caller's B */
    bool is_tiled, has_parts, packs;
    gs_packing packing;
    gs_tiled tiled;
    gs_direct direct, total;
} gs_fused_plan;

typedef struct {
    int multiprocessors;
    int resident[GS_FUSED_SHAPE_COUNT]; /* blocks on a multiprocessor; 0 rules the shape out */
    int64_t workspace_bytes;
    bool reads_c;
    bool forced; /* for tests, to reach the slower variants too: tiled, and never swapped */
    bool packed; /* for tests: on packed inputs, wherever those fit */
} gs_fused_limits;

bool gs_fused_shape_serves(int shape, gs_type type);

/* The elements of a vector that is read. Narrow ones have 16 bits once they are in a panel. */
static inline int gs_fused_read_width(gs_type type)
{
    return GS_VECTOR_BYTES / (int)gs_max(2, gs_types[type].size);
}

void gs_fused_choose(const gs_product *product, const int alignment[GS_OPERANDS],
                     const gs_fused_limits *limits, gs_fused_plan *plan);

/*
 * gs_fused_choose calls these to set up each of the two kernels. Each returns its estimate in
 * seconds, which is infinite if the kernel cannot serve.
 */
double gs_tiled_choose(const gs_product *product, const int alignment[GS_OPERANDS],
                       const gs_fused_limits *limits, gs_tiled *tiled);
double gs_direct_choose(const gs_product *product, const gs_fused_limits *limits,
                        gs_direct *direct);

/*
 * Sets up the packing, and makes `packed` the product of the copies. Returns the packing's
 * estimate, which is infinite if the workspace is too small.
 */
double gs_packing_choose(const gs_product *product, const gs_fused_limits *limits,
                         gs_packing *packing, gs_product *packed);

int64_t gs_product_elements(const gs_product *product, int operand);

/* Returns how many copies of C the workspace holds, or 1 if it holds none. */
int64_t gs_fused_most_parts(const gs_product *product, const gs_fused_limits *limits);

/* Returns the product with C replaced by one part's dense copy of C in the workspace. */
gs_product gs_fused_part(const gs_product *product);

#endif
