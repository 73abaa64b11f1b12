#include "kernels/fused/fused_cost.h"

#include <math.h>

#define SHAPE(type, rows, columns, row_warps, column_warps, ...)                                   \
    {type, {rows, columns}, 32 * (row_warps) * (column_warps)},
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
    READS_ALONG_SUM,     /* these three are in the order of gs_reading */
    READS_ACROSS,
    VECTOR_READS,
    SCALAR_WRITES,
    VECTOR_WRITES,
    COLUMN_WRITES,
    TURNED_WRITES,
    PRODUCTS,
    CROWDING, /* products times a thread's sums beyond ROOMY_SUMS */
    BLOCKS,
    WAITS, /* steps, over the blocks that wait side by side */
    AMOUNTS
} amount;

/*
 * Picoseconds of a whole H100 for one of each amount, in its memory system and in its
 * multiprocessors. They are fitted to the times of some ten thousand configurations.
 */
typedef struct {
    double memory[AMOUNTS], cores[AMOUNTS];
} prices;

static const prices tensor_prices = {.memory = {[READ_BYTES] = 0.338,
                                                [WRITTEN_BYTES] = 0.323,
                                                [READ_RUNS] = 3.1,
                                                [FAR_READ_RUNS] = 38,
                                                [FAR_WRITE_RUNS] = 22,
                                                [TORN_WRITE_RUNS] = 14,
                                                [FAR_TORN_WRITE_RUNS] = 170,
                                                [TORN_WRITE_REQUESTS] = 0.4,
                                                [LONE_WRITE_REQUESTS] = 1.9},
                                     .cores = {[TORN_READ_REQUESTS] = 1.1,
                                               [WRITE_REQUESTS] = 4.2,
                                               [READS_ALONG_SUM] = 1.42,
                                               [READS_ACROSS] = 1.76,
                                               [VECTOR_READS] = 1.36,
                                               [SCALAR_WRITES] = 0.92,
                                               [VECTOR_WRITES] = 0.66,
                                               [COLUMN_WRITES] = 0.2,
                                               [TURNED_WRITES] = 0.076,
                                               [PRODUCTS] = 0.0067,
                                               [BLOCKS] = 460}};

static const prices scalar_prices = {.memory = {[READ_BYTES] = 0.288,
                                                [WRITTEN_BYTES] = 0.367,
                                                [READ_RUNS] = 4.1,
                                                [FAR_READ_RUNS] = 13,
                                                [FAR_WRITE_RUNS] = 10,
                                                [TORN_WRITE_RUNS] = 2.1,
                                                [FAR_TORN_WRITE_RUNS] = 170,
                                                [WRITE_REQUESTS] = 4.7,
                                                [TORN_WRITE_REQUESTS] = 4.4,
                                                [LONE_WRITE_REQUESTS] = 11},
                                     .cores = {[READ_REQUESTS] = 0.18,
                                               [TORN_READ_REQUESTS] = 0.7,
                                               [WRITE_REQUESTS] = 0.4,
                                               [READS_ALONG_SUM] = 0.78,
                                               [READS_ACROSS] = 0.79,
                                               [VECTOR_READS] = 0.47,
                                               [SCALAR_WRITES] = 0.69,
                                               [VECTOR_WRITES] = 0.32,
                                               [COLUMN_WRITES] = 0.22,
                                               [TURNED_WRITES] = 0.017,
                                               [PRODUCTS] = 0.0295,
                                               [CROWDING] = 0.00077,
                                               [WAITS] = 4700}};

static const double ROOMY_SUMS = 64;
static const double TOTAL_SECONDS = 4e-6; /* to start the kernel that adds up parts */
/* Times, counted in blocks started: for which the L2 cache holds a line, and of one step. */
static const double CACHED_BLOCKS = 2000, STEP_BLOCKS = 50;

gs_placed gs_placed_of(const gs_product *product, const int alignment[GS_OPERANDS])
{
    gs_placed placed = {.product = *product};
    for (int o = 0; o < GS_OPERANDS; o++) {
        placed.size[o] = gs_types[o == GS_C ? product->out_type : product->type].size;
        int64_t bits = GS_SECTOR_BYTES | alignment[o] / placed.size[o];
        for (const gs_dims *dims = product->role; dims < product->role + GS_PRODUCT_ROLES; dims++)
            for (const gs_dim *dim = dims->dim; dim < dims->dim + dims->count; dim++)
                bits |= dim->stride[o] == 1 ? dim->extent : dim->stride[o];
        placed.aligned_run[o] = (int)(bits & -bits);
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
    const bool along_sum = reading == GS_READ_ALONG_SUM;
    const gs_axis *along = &tiled->axis[along_sum ? GS_CONTRACTED : operand];
    const int group = along_sum && operand == GS_B ? gs_axis_groups(along) - 1 : 0;
    const double elements = (double)gs_product_elements(&placed->product, operand);
    const double requests = elements * (double)tiled->axis[1 - operand].tiles *
                            requests_per_element(along, group, operand);
    const gs_breaks runs = runs_per_element(tiled, operand);
    amounts[READ_BYTES] += elements * placed->size[operand];
    amounts[READ_RUNS] += elements * runs.all;
    amounts[FAR_READ_RUNS] += elements * runs.far;
    amounts[READ_REQUESTS] += requests;
    amounts[TORN_READ_REQUESTS] += tears(placed, operand, along, group) * requests;
    amounts[READS_ALONG_SUM + reading] +=
        steps * GS_FUSED_DEPTH * gs_tile_shapes[tiled->shape].side[operand];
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
    amounts[tiled->writes_vectors ? VECTOR_WRITES : SCALAR_WRITES] = places;
    amounts[COLUMN_WRITES] = tiled->writes_along == GS_COLUMNS ? places : 0;
    amounts[TURNED_WRITES] = group * places;
}

static void count_work(const gs_placed *placed, const gs_tiled *tiled, int resident,
                       double amounts[AMOUNTS])
{
    const gs_tile_shape *shape = &gs_tile_shapes[tiled->shape];
    const gs_axis *summed = &tiled->axis[GS_CONTRACTED];
    const int64_t depth = gs_axis_groups(summed) == 1
                              ? GS_FUSED_LAYERS * gs_ceil_div(summed->size[0], GS_FUSED_LAYERS)
                              : summed->tiles * GS_FUSED_DEPTH;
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
    amounts[WAITS] = steps / resident;
}

double gs_tiled_seconds(const gs_placed *placed, const gs_tiled *tiled,
                        const gs_fused_limits *limits)
{
    const prices *price = placed->product.type == GS_F64 ? &tensor_prices : &scalar_prices;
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
