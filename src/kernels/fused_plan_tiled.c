/* Searches the tiled kernel's shapes and cuts for the least estimated time. */
#include <math.h>
#include <stddef.h>

#include "kernels/fused_plan.h"

typedef struct {
    gs_type type;
    int side[2], warps[2];
} tile_shape;

#define SHAPE(type, rows, columns, row_warps, column_warps, ...)                                   \
    {type, {rows, columns}, {row_warps, column_warps}},
static const tile_shape shapes[GS_FUSED_SHAPE_COUNT] = {GS_FUSED_SHAPES(SHAPE)};

enum { VECTOR_BYTES = 16, SECTOR_BYTES = 32, LEAST_PART_TILES = 4, MOST_MINOR_DIMS = 3 };

typedef struct {
    gs_product product;
    int alignment[GS_OPERANDS];
    int64_t grain[GS_OPERANDS]; /* the largest power of two that divides all strides but 1 */
    const gs_fused_limits *limits;
    gs_tiled best;
    double seconds;
} search;

bool gs_fused_shape_serves(int shape, gs_type type)
{
    return shapes[shape].type == (type == GS_TF32 ? GS_F32 : type);
}

static int element_size(const gs_product *product, int operand)
{
    return gs_types[operand == GS_C ? product->out_type : product->type].size;
}

static int64_t least_stride(const gs_product *product, gs_role role, int operand)
{
    const gs_dim *fastest = gs_dims_fastest(&product->role[role], operand);
    return fastest ? fastest->stride[operand] : INT64_MAX;
}

static int64_t grain_of(const gs_product *product, int operand)
{
    int64_t bits = SECTOR_BYTES;
    for (const gs_dims *dims = product->role; dims < product->role + GS_PRODUCT_ROLES; dims++)
        for (const gs_dim *dim = dims->dim; dim < dims->dim + dims->count; dim++)
            bits |= dim->stride[operand] == 1 ? dim->extent : dim->stride[operand];
    return bits & -bits;
}

/* Whether a group's runs consist of whole, aligned pieces of `width` elements of the operand. */
static bool has_pieces(const search *s, const gs_axis *axis, int group, int operand, int width)
{
    return axis->first[group + 1] > axis->first[group] &&
           axis->dim[axis->first[group]].stride[operand] == 1 &&
           axis->run[group].value % width == 0 && s->grain[operand] % width == 0 &&
           s->alignment[operand] % (width * element_size(&s->product, operand)) == 0;
}

static void choose_accesses(const search *s, gs_tiled *tiled)
{
    const gs_product *product = &s->product;
    const int width = VECTOR_BYTES / gs_types[gs_types[product->type].sum].size;
    for (int o = GS_A; o <= GS_B; o++) {
        const gs_role own = o == GS_A ? GS_ROWS : GS_COLUMNS;
        if (least_stride(product, GS_SUMMED, o) < least_stride(product, own, o))
            tiled->reading[o] = GS_READ_ALONG_SUM;
        else if (has_pieces(s, &tiled->axis[own], 0, o, width))
            tiled->reading[o] = GS_READ_VECTORS;
        else
            tiled->reading[o] = GS_READ_ACROSS;
    }
    bool rows = least_stride(product, GS_ROWS, GS_C) <= least_stride(product, GS_COLUMNS, GS_C);
    tiled->writes_along = rows ? GS_ROWS : GS_COLUMNS;
    const gs_axis *axis = &tiled->axis[tiled->writes_along];
    tiled->writes_vectors = has_pieces(s, axis, gs_axis_groups(axis) - 1, GS_C, width);
}

/* The amounts of work that the estimate weighs. */
typedef enum {
    MEMORY_BYTES,
    READ_RUNS, /* contiguous runs within a tile */
    WRITE_RUNS,
    TORN_RUNS, /* those of C that end inside a sector */
    MOVED_BYTES,
    READ_REQUESTS, /* contiguous runs along the threads of a warp */
    WRITE_REQUESTS,
    READS, /* by one thread each */
    WRITES,
    TURNED, /* elements of C that change their order in shared memory */
    PRODUCTS,
    FRAGMENT_BYTES,
    BLOCKS,
    AMOUNTS
} amount;

static void count_operand(const search *s, const gs_tiled *tiled, int operand, double *amounts)
{
    const gs_product *product = &s->product;
    const gs_axis *all[] = {&tiled->axis[GS_ROWS], &tiled->axis[GS_COLUMNS],
                            &tiled->axis[GS_SUMMED]};
    const int size = element_size(product, operand);
    const double width = (double)VECTOR_BYTES / gs_types[gs_types[product->type].sum].size;
    const double elements = (double)gs_product_elements(product, operand);
    const double breaks = gs_axes_breaks(all, 3, operand);
    if (operand == GS_C) {
        const gs_axis *along = all[tiled->writes_along];
        const int group = gs_axis_groups(along) - 1;
        const double written = elements * (double)tiled->parts.value;
        const double requests = written * gs_axes_breaks(&along, 1, GS_C);
        amounts[MEMORY_BYTES] += written * size;
        amounts[MOVED_BYTES] += written * size;
        amounts[WRITE_RUNS] = written * breaks;
        amounts[WRITE_REQUESTS] = requests;
        amounts[TORN_RUNS] = has_pieces(s, along, group, GS_C, SECTOR_BYTES / size) ? 0 : requests;
        amounts[WRITES] = written / (tiled->writes_vectors ? width : 1);
        amounts[TURNED] = written * group;
        return;
    }
    const gs_reading reading = tiled->reading[operand];
    const gs_axis *along = all[reading == GS_READ_ALONG_SUM ? GS_SUMMED : operand];
    const double moved = elements * (double)all[1 - operand]->tiles;
    /* Threads follow group 0, but for B's along the sum, which follow the last. */
    const int group =
        reading == GS_READ_ALONG_SUM && operand == GS_B ? gs_axis_groups(along) - 1 : 0;
    const bool follows = along->dim[along->first[group]].stride[operand] == 1;
    amounts[MEMORY_BYTES] += elements * size;
    amounts[MOVED_BYTES] += moved * size;
    amounts[READ_RUNS] += elements * breaks;
    amounts[READ_REQUESTS] += moved * (follows ? gs_axes_breaks(&along, 1, operand) : 1);
    amounts[READS] += moved / (reading == GS_READ_VECTORS ? width : 1);
}

static double count_blocks(const gs_tiled *tiled)
{
    return (double)tiled->axis[GS_ROWS].tiles * (double)tiled->axis[GS_COLUMNS].tiles *
           (double)tiled->axis[GS_BATCH].tiles * (double)tiled->parts.value;
}

static double count_slots(const gs_fused_limits *limits, int shape)
{
    return limits->multiprocessors * limits->resident[shape];
}

static void count_work(const search *s, const gs_tiled *tiled, double amounts[AMOUNTS])
{
    const tile_shape *shape = &shapes[tiled->shape];
    const gs_type_info *sum = &gs_types[gs_types[s->product.type].sum];
    const gs_axis *summed = &tiled->axis[GS_SUMMED];
    const int64_t depth = gs_axis_groups(summed) == 1 ? 4 * gs_ceil_div(summed->size[0], 4)
                                                      : summed->tiles * GS_FUSED_DEPTH;
    for (int o = 0; o < GS_OPERANDS; o++)
        count_operand(s, tiled, o, amounts);
    amounts[BLOCKS] = count_blocks(tiled);
    const double layers = amounts[BLOCKS] / (double)tiled->parts.value * (double)depth;
    amounts[PRODUCTS] = layers * shape->side[0] * shape->side[1] * sum->parts * sum->parts;
    amounts[FRAGMENT_BYTES] =
        layers * sum->size * (shape->side[0] * shape->warps[1] + shape->side[1] * shape->warps[0]);
}

/* Picoseconds of a whole H100 for one of each amount, fitted to timings: in its memory system, and
 * in its multiprocessors. The two overlap, but not fully. */
static const double memory_cost[AMOUNTS] = {
    [MEMORY_BYTES] = 0.34, [READ_RUNS] = 6, [WRITE_RUNS] = 8, [TORN_RUNS] = 8};
static const double core_cost[AMOUNTS] = {
    [MOVED_BYTES] = 0.05, [READ_REQUESTS] = 5,     [WRITE_REQUESTS] = 5,
    [READS] = 0.15,       [WRITES] = 0.2,          [TURNED] = 0.1,
    [PRODUCTS] = 0.032,   [FRAGMENT_BYTES] = 0.01, [BLOCKS] = 1500};
static const double TOTAL_SECONDS = 4e-6; /* to start the kernel that adds up parts */

static double estimate(const search *s, const gs_tiled *tiled)
{
    double amounts[AMOUNTS] = {0}, memory = 0, core = 0;
    count_work(s, tiled, amounts);
    if (amounts[BLOCKS] > INT32_MAX)
        return INFINITY;
    for (int i = 0; i < AMOUNTS; i++) {
        memory += memory_cost[i] * amounts[i];
        core += core_cost[i] * amounts[i];
    }
    /* The busiest multiprocessor sets the time, and needs a few blocks to hide its waits. */
    const double each = amounts[BLOCKS] / s->limits->multiprocessors;
    core *= hypot(ceil(each), 1.5) / each;
    return 1e-12 * cbrt(memory * memory * memory + core * core * core) +
           (tiled->parts.value > 1 ? TOTAL_SECONDS : 0);
}

static void set_parts(gs_tiled *tiled, int64_t parts)
{
    const int64_t tiles = tiled->axis[GS_SUMMED].tiles;
    tiled->part_tiles = gs_ceil_div(tiles, parts);
    tiled->parts = gs_divisor_of(gs_ceil_div(tiles, tiled->part_tiles));
}

/* Keeps the cut if it is better than the best so far. With `most_parts` over 1, the sum is cut so
 * that the blocks fill the GPU once. */
static void try_cut(search *s, gs_role role, gs_cut cut, int64_t most_parts)
{
    gs_tiled tiled = s->best;
    tiled.axis[role] = gs_axis_of(&s->product.role[role], cut);
    if (cut.minor_count !=
        tiled.axis[role].first[cut.minor + 1] - tiled.axis[role].first[cut.minor])
        return;
    set_parts(&tiled, 1);
    double slots = count_slots(s->limits, tiled.shape);
    double parts =
        fmin(slots / count_blocks(&tiled), (double)tiled.axis[GS_SUMMED].tiles / LEAST_PART_TILES);
    set_parts(&tiled, (int64_t)fmax(1, fmin(parts, (double)most_parts)));
    choose_accesses(s, &tiled);
    double seconds = estimate(s, &tiled);
    if (seconds < s->seconds) {
        s->seconds = seconds;
        s->best = tiled;
    }
}

static void improve_axis(search *s, gs_role role, int side, int64_t most_parts)
{
    const int first = role == GS_COLUMNS ? GS_B : GS_A, second = role == GS_SUMMED ? GS_B : GS_C;
    const gs_dims *dims = &s->product.role[role];
    try_cut(s, role, gs_cut_plain(first, side), most_parts);
    try_cut(s, role, gs_cut_plain(second, side), most_parts);
    if (gs_dims_fastest(dims, first) == gs_dims_fastest(dims, second))
        return;
    for (int count = 1; count < dims->count && count <= MOST_MINOR_DIMS; count++) {
        for (int minor = 0; minor < 2; minor++) {
            for (int run = 2; run <= side / 2 && run <= 64; run++) {
                gs_cut cut = {{first, second}, minor, count, {side / run, side / run}};
                cut.run[minor] = run;
                try_cut(s, role, cut, most_parts);
                cut.run[1 - minor] &= ~3; /* which vectors need */
                if (cut.run[1 - minor] && cut.run[1 - minor] != side / run)
                    try_cut(s, role, cut, most_parts);
            }
        }
    }
}

/* One axis at a time, and the rows again once the columns are known. */
static void search_shape(search *s, int shape, int64_t most_parts)
{
    const gs_product *product = &s->product;
    const int sides[] = {shapes[shape].side[0], shapes[shape].side[1], GS_FUSED_DEPTH, 1};
    s->best = (gs_tiled){.shape = shape, .part_stride = gs_product_elements(product, GS_C)};
    s->seconds = INFINITY;
    for (int o = 0; o < GS_OPERANDS; o++)
        s->grain[o] = grain_of(product, o);
    for (int role = 0; role < GS_PRODUCT_ROLES; role++)
        s->best.axis[role] = gs_axis_of(&product->role[role],
                                        gs_cut_plain(role == GS_SUMMED ? GS_A : GS_C, sides[role]));
    static const gs_role turns[] = {GS_SUMMED, GS_ROWS, GS_COLUMNS, GS_ROWS};
    for (size_t i = 0; i < sizeof turns / sizeof *turns; i++)
        improve_axis(s, turns[i], sides[turns[i]], most_parts);
}

/* Batch entries that share sectors must run at the same time. */
static void order_blocks(const gs_product *product, gs_tiled *tiled)
{
    bool interleaved = false;
    for (int o = 0; o < GS_OPERANDS; o++)
        interleaved |= least_stride(product, GS_BATCH, o) < SECTOR_BYTES / element_size(product, o);
    tiled->early_batch = gs_divisor_of(interleaved ? tiled->axis[GS_BATCH].tiles : 1);
    tiled->row_tiles = gs_divisor_of(tiled->axis[GS_ROWS].tiles);
    tiled->column_tiles = gs_divisor_of(tiled->axis[GS_COLUMNS].tiles);
}

double gs_tiled_choose(const gs_product *product, const int alignment[GS_OPERANDS],
                       const gs_fused_limits *limits, gs_tiled *tiled)
{
    const int64_t most_parts = gs_fused_most_parts(product, limits);
    search searches[] = {
        {*product, {alignment[GS_A], alignment[GS_B], alignment[GS_C]}, .limits = limits},
        {gs_fused_part(product),
         {alignment[GS_A], alignment[GS_B], VECTOR_BYTES},
         .limits = limits}};
    double least = INFINITY;
    for (int shape = 0; shape < GS_FUSED_SHAPE_COUNT; shape++) {
        if (!gs_fused_shape_serves(shape, product->type) || !limits->resident[shape])
            continue;
        for (int in_parts = 0; in_parts <= (most_parts > 1); in_parts++) {
            if (in_parts && 2 * count_blocks(&searches[0].best) > count_slots(limits, shape))
                break;
            search *s = &searches[in_parts];
            search_shape(s, shape, in_parts ? most_parts : 1);
            if (s->seconds < least && (s->best.parts.value > 1) == in_parts) {
                least = s->seconds;
                *tiled = s->best;
                order_blocks(product, tiled);
            }
        }
    }
    return least;
}
