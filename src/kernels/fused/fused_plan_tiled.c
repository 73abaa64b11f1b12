/* Searches the tiled kernel's shapes and cuts for the least estimated time. */
#include <math.h>
#include <stddef.h>

#include "kernels/fused/fused_cost.h"

enum { LEAST_PART_TILES = 4, MAX_MINOR_DIMS = 3, MAX_MINOR_RUN = 64, LONGEST_SWEEP = 16 };

/* For one shape. */
typedef struct {
    gs_placed placed;
    const gs_fused_limits *limits;
    int64_t most_parts;
    gs_tiled best;
    double seconds;
} search;

bool gs_fused_shape_serves(int shape, gs_type type)
{
    return gs_tile_shapes[shape].type == (type == GS_BF16 ? GS_F16 : type);
}

static int64_t least_stride(const gs_placed *placed, gs_role role, int operand)
{
    const gs_dim *fastest = gs_dims_fastest(&placed->product.role[role], operand);
    return fastest ? fastest->stride[operand] : INT64_MAX;
}

static gs_reading choose_reading(const gs_placed *placed, const gs_tiled *tiled, int operand)
{
    const gs_type type = placed->product.type;
    const gs_role own = operand == GS_A ? GS_ROWS : GS_COLUMNS;
    const bool along_sum =
        least_stride(placed, GS_CONTRACTED, operand) < least_stride(placed, own, operand);
    const bool vectors =
        gs_placed_has_pieces(placed, operand, &tiled->axis[along_sum ? GS_CONTRACTED : own], 0,
                             gs_fused_read_width(type));
    if (along_sum)
        return vectors && gs_type_is_narrow(type) ? GS_READ_SUM_VECTORS : GS_READ_ALONG_SUM;
    return vectors ? GS_READ_VECTORS : GS_READ_ACROSS;
}

/* A thread's own sums must be whole vectors of C. For a narrow core's, see NarrowCore::each_vector.
 * f64 is no faster so, and a fifth slower where its short runs tear sectors. */
static bool can_write_direct(const gs_placed *placed, const gs_tiled *tiled)
{
    const gs_axis *axis = &tiled->axis[tiled->writes_along];
    const gs_type type = placed->product.type;
    if (gs_axis_groups(axis) > 1 || gs_types[type].sum != GS_F32)
        return false;
    if (!gs_type_is_narrow(type))
        return true;
    return placed->size[GS_C] == 2 && tiled->writes_along == GS_COLUMNS &&
           tiled->reading[GS_B] != GS_READ_VECTORS &&
           gs_tile_shapes[tiled->shape].warp_columns % GS_FUSED_DEALT == 0 &&
           gs_placed_has_pieces(placed, GS_C, axis, 0, GS_VECTOR_BYTES / 2);
}

static void choose_accesses(const gs_placed *placed, gs_tiled *tiled)
{
    const int width = GS_VECTOR_BYTES / gs_types[gs_types[placed->product.type].sum].size;
    for (int o = GS_A; o <= GS_B; o++)
        tiled->reading[o] = choose_reading(placed, tiled, o);
    bool rows = least_stride(placed, GS_ROWS, GS_C) <= least_stride(placed, GS_COLUMNS, GS_C);
    tiled->writes_along = rows ? GS_ROWS : GS_COLUMNS;
    const gs_axis *axis = &tiled->axis[tiled->writes_along];
    tiled->writes_vectors =
        gs_placed_has_pieces(placed, GS_C, axis, gs_axis_groups(axis) - 1, width);
    tiled->writes_direct = tiled->writes_vectors && can_write_direct(placed, tiled);
}

/* How many times the blocks would fit on the GPU side by side. */
static double room_for(const gs_tiled *tiled, const gs_fused_limits *limits)
{
    return limits->multiprocessors * limits->resident[tiled->shape] / gs_tiled_blocks(tiled);
}

/* The blocks make whole waves, and sweep two tiles or more. */
static int64_t sweeping_blocks(const gs_tiled *tiled, const gs_fused_limits *limits)
{
    const gs_axis *axis = tiled->axis;
    const double room = room_for(tiled, limits);
    if (!tiled->writes_direct || limits->reads_c || tiled->parts.value > 1 ||
        axis[GS_BATCH].tiles > 1 ||
        axis[GS_CONTRACTED].tiles > gs_tile_shapes[tiled->shape].swept_steps ||
        axis[GS_COLUMNS].tiles == 1 || room > 0.5)
        return 0;
    return (int64_t)ceil(1 / room / LONGEST_SWEEP) * limits->multiprocessors *
           limits->resident[tiled->shape];
}

static void set_parts(gs_tiled *tiled, int64_t parts)
{
    const int64_t tiles = tiled->axis[GS_CONTRACTED].tiles;
    tiled->part_tiles = gs_ceil_div(tiles, parts);
    tiled->parts = gs_divisor_of(gs_ceil_div(tiles, tiled->part_tiles));
}

/* Keeps the cut if it is better than the best so far. */
static void try_cut(search *s, gs_role role, gs_cut cut)
{
    gs_tiled tiled = s->best;
    tiled.axis[role] = gs_axis_of(&s->placed.product.role[role], cut);
    set_parts(&tiled, 1);
    double parts = fmin(room_for(&tiled, s->limits),
                        (double)tiled.axis[GS_CONTRACTED].tiles / LEAST_PART_TILES);
    set_parts(&tiled, (int64_t)fmax(1, fmin(parts, (double)s->most_parts)));
    choose_accesses(&s->placed, &tiled);
    tiled.sweeping_blocks = sweeping_blocks(&tiled, s->limits);
    double seconds = gs_tiled_seconds(&s->placed, &tiled, s->limits);
    if (seconds < s->seconds) {
        s->seconds = seconds;
        s->best = tiled;
    }
}

static void try_runs(search *s, gs_role role, gs_cut cut, int side)
{
    const int width = (int)gs_max(4, gs_fused_read_width(s->placed.product.type));
    for (int run = 2; run <= side / 2 && run <= MAX_MINOR_RUN; run++) {
        const int most = side / run, for_vectors = most / width * width;
        cut.run[cut.minor] = run;
        cut.run[1 - cut.minor] = most;
        try_cut(s, role, cut);
        cut.run[1 - cut.minor] = for_vectors;
        if (for_vectors > 0 && for_vectors < most)
            try_cut(s, role, cut);
    }
}

static void improve_axis(search *s, gs_role role, int side)
{
    const int first = role == GS_COLUMNS ? GS_B : GS_A,
              second = role == GS_CONTRACTED ? GS_B : GS_C;
    const gs_dims *dims = &s->placed.product.role[role];
    try_cut(s, role, gs_cut_plain(first, side));
    try_cut(s, role, gs_cut_plain(second, side));
    const gs_dim *in_c = gs_dims_fastest(dims, GS_C);
    if (in_c && in_c->extent < side) /* tiles that end where C's runs do */
        try_cut(s, role, gs_cut_plain(GS_C, side - side % (int)in_c->extent));
    if (gs_dims_fastest(dims, first) == gs_dims_fastest(dims, second))
        return;
    for (int count = 1; count < dims->count && count <= MAX_MINOR_DIMS; count++)
        for (int minor = 0; minor < 2; minor++)
            try_runs(s, role, (gs_cut){{first, second}, minor, count, {0, 0}}, side);
}

/* Batch entries that share sectors must run at the same time. */
static void order_blocks(const gs_placed *placed, gs_tiled *tiled)
{
    bool interleaved = false;
    for (int o = 0; o < GS_OPERANDS; o++)
        interleaved |= least_stride(placed, GS_BATCH, o) < GS_SECTOR_BYTES / placed->size[o];
    tiled->early_batch = gs_divisor_of(interleaved ? tiled->axis[GS_BATCH].tiles : 1);
    tiled->row_tiles = gs_divisor_of(tiled->axis[GS_ROWS].tiles);
    tiled->column_tiles = gs_divisor_of(tiled->axis[GS_COLUMNS].tiles);
}

/* Searches one axis at a time, and the rows again once the columns are known. */
static void search_shape(search *s, int shape)
{
    static const gs_role turns[] = {GS_CONTRACTED, GS_ROWS, GS_COLUMNS, GS_ROWS};
    const gs_product *product = &s->placed.product;
    const int *side = gs_tile_shapes[shape].side;
    const int sides[GS_PRODUCT_ROLES] = {side[0], side[1], gs_tile_shapes[shape].depth, 1};
    s->best = (gs_tiled){.shape = shape,
                         .bf16 = product->type == GS_BF16,
                         .part_stride = gs_product_elements(product, GS_C)};
    s->seconds = INFINITY;
    for (int role = 0; role < GS_PRODUCT_ROLES; role++)
        s->best.axis[role] = gs_axis_of(
            &product->role[role], gs_cut_plain(role == GS_CONTRACTED ? GS_A : GS_C, sides[role]));
    set_parts(&s->best, 1);
    for (size_t i = 0; i < sizeof turns / sizeof *turns; i++)
        improve_axis(s, turns[i], sides[turns[i]]);
    order_blocks(&s->placed, &s->best);
}

double gs_tiled_choose(const gs_product *product, const int alignment[GS_OPERANDS],
                       const gs_fused_limits *limits, gs_tiled *tiled)
{
    const gs_product part = gs_fused_part(product);
    const int part_alignment[] = {alignment[GS_A], alignment[GS_B], GS_SECTOR_BYTES};
    search whole = {gs_placed_of(product, alignment), limits, .most_parts = 1};
    search in_parts = {gs_placed_of(&part, part_alignment), limits,
                       .most_parts = gs_fused_most_parts(product, limits)};
    double least = INFINITY;
    for (int shape = 0; shape < GS_FUSED_SHAPE_COUNT; shape++) {
        if (!gs_fused_shape_serves(shape, product->type) || !limits->resident[shape])
            continue;
        const search *better = &whole;
        search_shape(&whole, shape);
        if (room_for(&whole.best, limits) >= 2) {
            search_shape(&in_parts, shape);
            if (in_parts.best.parts.value > 1 && in_parts.seconds < whole.seconds)
                better = &in_parts;
        }
        if (better->seconds < least) {
            least = better->seconds;
            *tiled = better->best;
        }
    }
    return least;
}
