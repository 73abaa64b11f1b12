#include "kernels/fused/fused_cost.h"

#include <math.h>

#define SHAPE(type, rows, columns, row_warps, column_warps, stages, resident, sweeps)              \
    {type,                                                                                         \
     {rows, columns},                                                                              \
     GS_FUSED_DEPTH(type),                                                                         \
     GS_FUSED_LAYERS(type),                                                                        \
     32 * (row_warps) * (column_warps),                                                            \
     (columns) / (column_warps),                                                                   \
     (sweeps) ? (stages) : 0},
const gs_tile_shape gs_tile_shapes[GS_FUSED_SHAPE_COUNT] = {GS_FUSED_SHAPES(SHAPE)};

/* What the estimate counts. A run is contiguous within a tile, a request along the threads of a
 * warp. Far ones are those that gs_breaks calls so, and torn ones end inside a sector. Reads,
 * writes and products include a tile's places beyond the edge. */
typedef enum {
    READ_BYTES,
    WRITTEN_BYTES,
    READ_RUNS,
    FAR_READ_RUNS,
    FAR_WRITE_RUNS,
    TORN_WRITE_RUNS,
    FAR_TORN_WRITE_RUNS,
    READ_REQUESTS,
    TORN_READ_REQUESTS,
    WRITE_REQUESTS,
    TORN_WRITE_REQUESTS,
    LONE_WRITE_REQUESTS, /* torn, and not continued by the next line that is written */
    READS_ALONG_SUM,     /* these four are in the order of gs_reading */
    READS_ACROSS,
    VECTOR_READS,
    SUM_VECTOR_READS,
    SCALAR_WRITES,
    VECTOR_WRITES,
    DIRECT_WRITES,
    COLUMN_WRITES,
    TURNED_WRITES,
    PRODUCTS,
    CROWDING, /* products times a thread's sums beyond ROOMY_SUMS */
    BLOCKS,
    THREAD_STEPS,   /* steps along k, times a block's threads */
    CROWDED_WRITES, /* scalar writes times a thread's sums */
    LOAD_WAITS, /* elements that a thread loads one by one, over the blocks that wait side by side
                 */
    WAITS,      /* steps, likewise */
    AMOUNTS
} amount;

/*
 * Picoseconds of a whole H200 for one of each amount, in its memory system and in its
 * multiprocessors. They are fitted to the times of some ten thousand configurations, but for those
 * of sweeps and of f32's scalar writes, which are set from a few hundred.
 */
typedef struct {
    double memory[AMOUNTS], cores[AMOUNTS];
} prices;

static const prices f64_prices = {.memory = {[READ_BYTES] = 0.21,
                                             [WRITTEN_BYTES] = 0.33,
                                             [READ_RUNS] = 3.6,
                                             [FAR_READ_RUNS] = 8.7,
                                             [FAR_WRITE_RUNS] = 14,
                                             [TORN_WRITE_RUNS] = 3.5,
                                             [TORN_WRITE_REQUESTS] = 8.9,
                                             [LONE_WRITE_REQUESTS] = 6},
                                  .cores = {[READ_REQUESTS] = 1.4,
                                            [TORN_READ_REQUESTS] = 1.3,
                                            [WRITE_REQUESTS] = 3.4,
                                            [READS_ALONG_SUM] = 0.96,
                                            [READS_ACROSS] = 0.79,
                                            [VECTOR_READS] = 0.97,
                                            [SCALAR_WRITES] = 0.4,
                                            [VECTOR_WRITES] = 0.5,
                                            [COLUMN_WRITES] = 0.3,
                                            [TURNED_WRITES] = 0.31,
                                            [PRODUCTS] = 0.011,
                                            [THREAD_STEPS] = 0.93,
                                            [CROWDED_WRITES] = 0.0049,
                                            [LOAD_WAITS] = 80,
                                            [WAITS] = 330}};

static const prices scalar_prices = {.memory = {[READ_BYTES] = 0.22,
                                                [WRITTEN_BYTES] = 0.36,
                                                [READ_RUNS] = 4.3,
                                                [FAR_READ_RUNS] = 4.1,
                                                [FAR_WRITE_RUNS] = 10,
                                                [TORN_WRITE_RUNS] = 11,
                                                [FAR_TORN_WRITE_RUNS] = 1.1,
                                                [TORN_WRITE_REQUESTS] = 1.1},
                                     .cores = {[TORN_READ_REQUESTS] = 1.3,
                                               [WRITE_REQUESTS] = 2.3,
                                               [LONE_WRITE_REQUESTS] = 2.3,
                                               [READS_ALONG_SUM] = 0.43,
                                               [READS_ACROSS] = 0.29,
                                               [VECTOR_READS] = 0.37,
                                               [SCALAR_WRITES] = 0.7,
                                               [VECTOR_WRITES] = 0.6,
                                               [DIRECT_WRITES] = 0.46,
                                               [COLUMN_WRITES] = 0.17,
                                               [TURNED_WRITES] = 0.055,
                                               [PRODUCTS] = 0.032,
                                               [CROWDING] = 0.00079,
                                               [THREAD_STEPS] = 3.5,
                                               [LOAD_WAITS] = 120,
                                               [WAITS] = 1500}};

static const prices tf32_prices = {.memory = {[READ_BYTES] = 0.23,
                                              [WRITTEN_BYTES] = 0.34,
                                              [READ_RUNS] = 4,
                                              [FAR_READ_RUNS] = 2.6,
                                              [FAR_WRITE_RUNS] = 11,
                                              [TORN_WRITE_RUNS] = 2,
                                              [TORN_READ_REQUESTS] = 0.32,
                                              [TORN_WRITE_REQUESTS] = 7.3,
                                              [LONE_WRITE_REQUESTS] = 8.2},
                                   .cores = {[READ_REQUESTS] = 1.3,
                                             [TORN_READ_REQUESTS] = 0.7,
                                             [WRITE_REQUESTS] = 4.5,
                                             [READS_ALONG_SUM] = 0.64,
                                             [READS_ACROSS] = 0.52,
                                             [VECTOR_READS] = 0.66,
                                             [SCALAR_WRITES] = 0.36,
                                             [VECTOR_WRITES] = 0.35,
                                             [DIRECT_WRITES] = 0.63,
                                             [COLUMN_WRITES] = 0.11,
                                             [TURNED_WRITES] = 0.034,
                                             [CROWDING] = 0.0003,
                                             [BLOCKS] = 160,
                                             [THREAD_STEPS] = 2.8,
                                             [CROWDED_WRITES] = 0.0031,
                                             [LOAD_WAITS] = 190}};

static const prices narrow_prices = {.memory = {[READ_BYTES] = 0.27,
                                                [WRITTEN_BYTES] = 0.4,
                                                [READ_RUNS] = 1.4,
                                                [FAR_READ_RUNS] = 3.2,
                                                [FAR_WRITE_RUNS] = 6.1,
                                                [FAR_TORN_WRITE_RUNS] = 5.8,
                                                [READ_REQUESTS] = 2.1,
                                                [TORN_WRITE_REQUESTS] = 3,
                                                [LONE_WRITE_REQUESTS] = 5.3},
                                     .cores = {[READ_REQUESTS] = 1,
                                               [WRITE_REQUESTS] = 2.1,
                                               [LONE_WRITE_REQUESTS] = 3,
                                               [READS_ALONG_SUM] = 0.39,
                                               [READS_ACROSS] = 0.38,
                                               [VECTOR_READS] = 0.27,
                                               [SUM_VECTOR_READS] = 0.31,
                                               [SCALAR_WRITES] = 0.75,
                                               [VECTOR_WRITES] = 0.67,
                                               [DIRECT_WRITES] = 0.35,
                                               [COLUMN_WRITES] = 0.061,
                                               [TURNED_WRITES] = 0.056,
                                               [PRODUCTS] = 0.0021,
                                               [THREAD_STEPS] = 3.1,
                                               [CROWDED_WRITES] = 0.0033,
                                               [LOAD_WAITS] = 350}};

static const double ROOMY_SUMS = 64;
static const double TOTAL_SECONDS = 4e-6; /* to start the kernel that adds up parts */
/* Times, counted in blocks started: for which the L2 cache holds a line, and of one step. */
static const double CACHED_BLOCKS = 2000, STEP_BLOCKS = 50;

gs_placed gs_placed_of(const gs_product *product, const int alignment[GS_OPERANDS])
{
    gs_placed placed = {.product = *product};
    for (int o = 0; o < GS_OPERANDS; o++) {
        placed.size[o] = gs_types[o == GS_C ? product->out_type : product->type].size;
        placed.aligned_run[o] =
            gs_product_aligned_run(product, o, GS_SECTOR_BYTES | alignment[o] / placed.size[o]);
    }
    return placed;
}

static bool is_contiguous(const gs_axis *axis, int group, int operand)
{
    return axis->dim[axis->first[group]].stride[operand] == 1;
}

bool gs_placed_has_pieces(const gs_placed *placed, int operand, const gs_axis *axis, int group,
                          int width)
{
    return is_contiguous(axis, group, operand) && axis->run[group].value % width == 0 &&
           placed->aligned_run[operand] % width == 0;
}

static bool tears(const gs_placed *placed, int operand, const gs_axis *axis, int group)
{
    return !gs_placed_has_pieces(placed, operand, axis, group,
                                 GS_SECTOR_BYTES / placed->size[operand]);
}

double gs_tiled_blocks(const gs_tiled *tiled)
{
    return (double)tiled->axis[GS_ROWS].tiles * (double)tiled->axis[GS_COLUMNS].tiles *
           (double)tiled->axis[GS_BATCH].tiles * (double)tiled->parts.value;
}

/* The share of the tiles for which a block lists its rows and reads A. */
static double share_of_starts(const gs_tiled *tiled)
{
    if (tiled->sweeping_blocks == 0)
        return 1;
    return fmin(1, (double)(tiled->sweeping_blocks + tiled->axis[GS_ROWS].tiles) /
                       gs_tiled_blocks(tiled));
}

static gs_breaks runs_per_element(const gs_tiled *tiled, int operand)
{
    const gs_axis *axes[] = {&tiled->axis[GS_ROWS], &tiled->axis[GS_COLUMNS],
                             &tiled->axis[GS_CONTRACTED]};
    const double spacing[] = {(double)axes[GS_COLUMNS]->tiles / CACHED_BLOCKS, 1 / CACHED_BLOCKS,
                              STEP_BLOCKS / CACHED_BLOCKS};
    return gs_axes_breaks(axes, spacing, 3, operand);
}

/* Where the threads follow `group`. */
static double requests_per_element(const gs_axis *axis, int group, int operand)
{
    if (!is_contiguous(axis, group, operand))
        return 1;
    return gs_axes_breaks(&axis, (double[]){0}, 1, operand).all;
}

static void count_reads(const gs_placed *placed, const gs_tiled *tiled, int operand, double steps,
                        double amounts[AMOUNTS])
{
    const gs_reading reading = tiled->reading[operand];
    const bool along_sum = GS_READS_ALONG_SUM(reading);
    const gs_axis *along = &tiled->axis[along_sum ? GS_CONTRACTED : operand];
    const int group =
        reading == GS_READ_ALONG_SUM && operand == GS_B ? gs_axis_groups(along) - 1 : 0;
    const double elements = (double)gs_product_elements(&placed->product, operand);
    const double share = operand == GS_A ? share_of_starts(tiled) : 1;
    const double requests = share * elements * (double)tiled->axis[1 - operand].tiles *
                            requests_per_element(along, group, operand);
    const gs_breaks runs = runs_per_element(tiled, operand);
    amounts[READ_BYTES] += elements * placed->size[operand];
    amounts[READ_RUNS] += elements * runs.all;
    amounts[FAR_READ_RUNS] += elements * runs.far;
    amounts[READ_REQUESTS] += requests;
    amounts[TORN_READ_REQUESTS] += tears(placed, operand, along, group) * requests;
    amounts[READS_ALONG_SUM + reading] += share * steps * gs_tile_shapes[tiled->shape].depth *
                                          gs_tile_shapes[tiled->shape].side[operand];
}

static void count_writes(const gs_placed *placed, const gs_tiled *tiled, double amounts[AMOUNTS])
{
    const gs_axis *along = &tiled->axis[tiled->writes_along];
    const gs_axis *lines = &tiled->axis[1 - tiled->writes_along];
    const int *side = gs_tile_shapes[tiled->shape].side, group = gs_axis_groups(along) - 1;
    const double written = (double)tiled->part_stride * (double)tiled->parts.value;
    const double places = gs_tiled_blocks(tiled) * side[0] * side[1];
    const bool torn = tears(placed, GS_C, along, group);
    const bool lone = lines->dim[0].stride[GS_C] != along->dim[along->first[group]].extent.value;
    const gs_breaks runs = runs_per_element(tiled, GS_C);
    amounts[WRITTEN_BYTES] = written * placed->size[GS_C];
    amounts[FAR_WRITE_RUNS] = written * runs.far;
    amounts[TORN_WRITE_RUNS] = torn * written * runs.all;
    amounts[FAR_TORN_WRITE_RUNS] = torn * amounts[FAR_WRITE_RUNS];
    amounts[WRITE_REQUESTS] = written * requests_per_element(along, group, GS_C);
    amounts[TORN_WRITE_REQUESTS] = torn * amounts[WRITE_REQUESTS];
    amounts[LONE_WRITE_REQUESTS] = lone * amounts[TORN_WRITE_REQUESTS];
    const amount vectors = tiled->writes_direct ? DIRECT_WRITES : VECTOR_WRITES;
    amounts[tiled->writes_vectors ? vectors : SCALAR_WRITES] = places;
    amounts[COLUMN_WRITES] = tiled->writes_along == GS_COLUMNS ? places : 0;
    amounts[TURNED_WRITES] = group * places;
}

static void count_work(const gs_placed *placed, const gs_tiled *tiled, int resident,
                       double amounts[AMOUNTS])
{
    const gs_tile_shape *shape = &gs_tile_shapes[tiled->shape];
    const gs_axis *summed = &tiled->axis[GS_CONTRACTED];
    const int64_t depth = gs_axis_groups(summed) == 1
                              ? shape->layers * gs_ceil_div(summed->size[0], shape->layers)
                              : summed->tiles * shape->depth;
    const double tiles = gs_tiled_blocks(tiled) / (double)tiled->parts.value;
    const double steps = tiles * (double)summed->tiles, sums = shape->side[0] * shape->side[1];
    /* A complex product is four real ones, and those of cf64 run at half the rate. */
    const int reals = shape->type == GS_CF64 ? 8 : shape->type == GS_CF32 ? 4 : 1;
    count_reads(placed, tiled, GS_A, steps, amounts);
    count_reads(placed, tiled, GS_B, steps, amounts);
    count_writes(placed, tiled, amounts);
    amounts[PRODUCTS] = tiles * (double)depth * sums * reals;
    amounts[CROWDING] = amounts[PRODUCTS] * fmax(0, sums / shape->threads - ROOMY_SUMS);
    amounts[BLOCKS] = gs_tiled_blocks(tiled);
    amounts[THREAD_STEPS] = steps * shape->threads * (1 + share_of_starts(tiled)) / 2;
    amounts[CROWDED_WRITES] = amounts[SCALAR_WRITES] * sums / shape->threads;
    amounts[LOAD_WAITS] =
        (amounts[READS_ALONG_SUM] + amounts[READS_ACROSS]) / shape->threads / resident;
    amounts[WAITS] = steps / resident;
}

static const prices *prices_of(gs_type type)
{
    if (gs_type_is_narrow(type))
        return &narrow_prices;
    return type == GS_F64 ? &f64_prices : type == GS_TF32 ? &tf32_prices : &scalar_prices;
}

double gs_tiled_seconds(const gs_placed *placed, const gs_tiled *tiled,
                        const gs_fused_limits *limits)
{
    const prices *price = prices_of(placed->product.type);
    double amounts[AMOUNTS] = {0}, memory = 0, cores = 0;
    count_work(placed, tiled, limits->resident[tiled->shape], amounts);
    if (amounts[BLOCKS] > INT32_MAX)
        return INFINITY;
    for (int i = 0; i < AMOUNTS; i++) {
        memory += price->memory[i] * amounts[i];
        cores += price->cores[i] * amounts[i];
    }
    /* The busiest multiprocessor sets the time, and needs a few blocks to hide its waits. */
    const double each = amounts[BLOCKS] / limits->multiprocessors;
    cores *= hypot(ceil(each), 1.5) / each;
    /* The two overlap, but not fully. */
    return 1e-12 * cbrt(memory * memory * memory + cores * cores * cores) +
           (tiled->parts.value > 1 ? TOTAL_SECONDS : 0);
}
