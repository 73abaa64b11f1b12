#include "cli/output/print_kernels.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/text.h"

#define PRODUCTS "blas wmma precision batch fused stress "
#define TIMED PRODUCTS "copy permute minmax nbody "
#define ALL TIMED "roofline "
#define AT(column) offsetof(gs_row, column)

typedef enum { TEXT, COUNT, BYTES, SECONDS, REACH, REAL, THROTTLED } style;
typedef enum { ALWAYS, ON_GPUS, WITH_PEAK } condition;

static const struct column {
    const char *kernels, *heading;
    int width;
    condition when;
    style style;
    size_t offset;
    const char *format;
    double scale;
} columns[] = {
    {ALL, "kernel", -9, ALWAYS, TEXT, AT(name), NULL, 0},
    {"wmma batch fused copy permute minmax roofline ", "variant", -14, ALWAYS, TEXT, AT(variant),
     NULL, 0},
    {"roofline ", "of", -16, ALWAYS, TEXT, AT(reference), NULL, 0},
    {ALL, "type", -4, ALWAYS, TEXT, AT(type), NULL, 0},
    {ALL, "n", 9, ALWAYS, COUNT, AT(n), NULL, 0},
    {"batch permute roofline ", "batch", 5, ALWAYS, COUNT, AT(batch), NULL, 0},
    {"blas wmma precision batch fused copy permute minmax nbody roofline ", "cache", -5, ALWAYS,
     TEXT, AT(cache), NULL, 0},
    {"wmma minmax nbody ", "tile", -13, ON_GPUS, TEXT, AT(tile), NULL, 0},
    {TIMED, "time", 8, ALWAYS, SECONDS, AT(time_s), NULL, 0},
    {TIMED, "+-", 6, ALWAYS, REACH, AT(time_s), NULL, 0},
    {PRODUCTS "nbody roofline ", "TFLOP/s", 9, ALWAYS, REAL, AT(tflops), "%.4g", 1},
    {PRODUCTS "nbody ", "of peak", 7, WITH_PEAK, REAL, AT(peak_share), "%.2f", 1},
    {"batch copy permute minmax roofline ", "GB/s", 9, ALWAYS, REAL, AT(bandwidth), "%.4g", 1e-9},
    {"batch ", "products/s", 10, ALWAYS, REAL, AT(products_per_s), "%.3e", 1},
    {"wmma ", "of blas", 7, ALWAYS, REAL, AT(reference_ratio), "%.2f", 1},
    {"precision batch fused permute ", "speed-up", 8, ALWAYS, REAL, AT(reference_ratio), "%.2f", 1},
    {"precision ", "max error", 9, ALWAYS, REAL, AT(max_error), "%.2e", 1},
    {"precision ", "mean error", 10, ALWAYS, REAL, AT(mean_error), "%.2e", 1},
    {"stress ", "spread", 6, ALWAYS, REAL, AT(spread), "%.1f%%", 100},
    {"stress ", "drift", 6, ALWAYS, REAL, AT(drift), "%+.1f%%", 100},
    {"stress ", "MHz", 5, ON_GPUS, REAL, AT(lowest_clock_hz), "%.0f", 1e-6},
    {"stress ", "W", 4, ON_GPUS, REAL, AT(highest_power_w), "%.0f", 1},
    {"stress ", "degC", 4, ON_GPUS, REAL, AT(highest_temperature_c), "%.0f", 1},
    {"stress ", "GFLOP/s/W", 9, ON_GPUS, REAL, AT(gflops_per_watt), "%.4g", 1},
    {"stress ", "memory", 9, ON_GPUS, BYTES, AT(memory_used_bytes), NULL, 0},
    {TIMED, "throttled", 9, ON_GPUS, THROTTLED, AT(throttled_samples), NULL, 0},
    {"stress ", "by", -9, ON_GPUS, TEXT, AT(throttled_by), NULL, 0},
    {"roofline ", "flop/B", 9, ALWAYS, REAL, AT(intensity), "%.4g", 1},
    {"roofline ", "of roof", 7, ALWAYS, REAL, AT(roof_share), "%.2f", 1},
    {"roofline ", "bottleneck", -10, ALWAYS, TEXT, AT(bottleneck), NULL, 0},
};
_Static_assert(GS_COUNT(columns) <= GS_MAX_CELLS, "raise GS_MAX_CELLS");

static gs_short_string word_of(const gs_row *row, const struct column *column)
{
    const void *value = (const char *)row + column->offset;
    gs_short_string word = {""};
    if (column->style == TEXT) {
        GS_TEXT_SET(word.text, "%s", (const char *)value);
    } else if (column->style == COUNT || column->style == BYTES || column->style == THROTTLED) {
        int64_t count = *(const int64_t *)value;
        if (count == GS_UNKNOWN)
            return word;
        if (column->style == BYTES)
            return gs_format_bytes(count);
        if (column->style == THROTTLED)
            GS_TEXT_SET(word.text, "%" PRId64 "/%" PRId64, count, row->iterations);
        else
            GS_TEXT_SET(word.text, "%" PRId64, count);
    } else if (column->style == REACH) {
        double reach = fmax(row->time_hi_s - row->time_s, row->time_s - row->time_lo_s);
        if (isfinite(reach))
            GS_TEXT_SET(word.text, "%.1f%%", 100 * reach / row->time_s);
    } else if (isfinite(*(const double *)value)) {
        double real = *(const double *)value;
        if (column->style == SECONDS)
            return gs_format_seconds(real);
        GS_TEXT_SET(word.text, column->format, real * column->scale);
    }
    return word;
}

int gs_kernel_cells(const gs_row *row, bool shows_peak, gs_cell cells[GS_MAX_CELLS])
{
    const bool holds[] = {
        [ALWAYS] = true, [ON_GPUS] = row->device != GS_DEVICE_HOST, [WITH_PEAK] = shows_peak};
    int count = 0;
    for (const struct column *column = columns; column < columns + GS_COUNT(columns); column++)
        if (holds[column->when] && strstr(column->kernels, row->name))
            cells[count++] = (gs_cell){column->heading, column->width, word_of(row, column)};
    return count;
}
