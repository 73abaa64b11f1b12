/* A row: one case's summary. One table of columns serves CSV, JSON and HDF5. */
#ifndef GS_RECORD_ROW_H
#define GS_RECORD_ROW_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/status.h"

enum { GS_NAME_MAX = 128, GS_WORD_MAX = 32 };

/* An integer or boolean that is not known. For a real that is NaN, and for text it is empty. */
#define GS_UNKNOWN ((int64_t)-1)

/* Users' scripts read these names, and some their order: add new ones at the end. */
#define GS_ROW_COLUMNS(TEXT, INTEGER, REAL, BOOLEAN)                                               \
    TEXT(kind, GS_WORD_MAX)                                                                        \
    TEXT(name, GS_NAME_MAX)                                                                        \
    TEXT(type, GS_WORD_MAX)                                                                        \
    TEXT(problem, 384)                                                                             \
    TEXT(system, GS_NAME_MAX)                                                                      \
    INTEGER(ranks)                                                                                 \
    INTEGER(nodes)                                                                                 \
    TEXT(device, GS_WORD_MAX)                                                                      \
    TEXT(transport, GS_WORD_MAX)                                                                   \
    TEXT(interconnect, GS_NAME_MAX)                                                                \
    TEXT(path_intra, 96)                                                                           \
    TEXT(path_inter, 96)                                                                           \
    TEXT(mode, GS_WORD_MAX)                                                                        \
    TEXT(status, GS_WORD_MAX)                                                                      \
    TEXT(note, GS_MESSAGE_MAX)                                                                     \
    INTEGER(iterations)                                                                            \
    REAL(time_s)                                                                                   \
    REAL(time_lo_s)                                                                                \
    REAL(time_hi_s)                                                                                \
    BOOLEAN(verified)                                                                              \
    REAL(error)                                                                                    \
    REAL(tolerance)                                                                                \
    REAL(energy_j)                                                                                 \
    TEXT(expr, 64)                                                                                 \
    TEXT(extents, 192)                                                                             \
    INTEGER(m)                                                                                     \
    INTEGER(n)                                                                                     \
    INTEGER(k)                                                                                     \
    INTEGER(batch)                                                                                 \
    TEXT(op, GS_WORD_MAX)                                                                          \
    TEXT(out_type, GS_WORD_MAX)                                                                    \
    TEXT(scaling, GS_WORD_MAX)                                                                     \
    TEXT(grid, GS_WORD_MAX)                                                                        \
    TEXT(algorithm, GS_WORD_MAX)                                                                   \
    INTEGER(panel)                                                                                 \
    TEXT(strategy, GS_WORD_MAX)                                                                    \
    REAL(tflops)                                                                                   \
    REAL(compute_only_s)                                                                           \
    REAL(comm_only_s)                                                                              \
    REAL(bound_share)                                                                              \
    REAL(local_tflops)                                                                             \
    REAL(gemm_share)                                                                               \
    INTEGER(bytes_received)                                                                        \
    INTEGER(memory_bytes)                                                                          \
    TEXT(device_name, 96)                                                                          \
    INTEGER(threads)                                                                               \
    BOOLEAN(oversubscribed)                                                                        \
    INTEGER(weak_base)                                                                             \
    TEXT(grow, 64)                                                                                 \
    TEXT(asked_grid, GS_WORD_MAX)                                                                  \
    TEXT(asked_algorithm, GS_WORD_MAX)                                                             \
    TEXT(asked_panel, GS_WORD_MAX)                                                                 \
    TEXT(settings, GS_NAME_MAX)                                                                    \
    TEXT(operation, GS_WORD_MAX)                                                                   \
    TEXT(group, GS_WORD_MAX)                                                                       \
    INTEGER(bytes)                                                                                 \
    REAL(bandwidth)                                                                                \
    REAL(bus_bandwidth)                                                                            \
    REAL(latency_s)                                                                                \
    TEXT(asked_strategy, GS_WORD_MAX)                                                              \
    REAL(pack_s)                                                                                   \
    TEXT(placement, GS_WORD_MAX)                                                                   \
    REAL(bytes_over_bound)                                                                         \
    TEXT(rates, GS_NAME_MAX)                                                                       \
    TEXT(variant, GS_WORD_MAX)                                                                     \
    TEXT(cache, GS_WORD_MAX)                                                                       \
    TEXT(tile, GS_WORD_MAX)                                                                        \
    TEXT(tuning, 64)                                                                               \
    INTEGER(repeats)                                                                               \
    TEXT(reference, GS_WORD_MAX)                                                                   \
    REAL(reference_ratio)                                                                          \
    REAL(peak_share)                                                                               \
    REAL(products_per_s)                                                                           \
    REAL(max_error)                                                                                \
    REAL(mean_error)                                                                               \
    INTEGER(throttled_samples)                                                                     \
    TEXT(throttled_by, GS_NAME_MAX)                                                                \
    REAL(lowest_clock_hz)                                                                          \
    REAL(highest_power_w)                                                                          \
    REAL(highest_temperature_c)                                                                    \
    REAL(spread)                                                                                   \
    REAL(drift)                                                                                    \
    REAL(gflops_per_watt)                                                                          \
    INTEGER(memory_used_bytes)                                                                     \
    REAL(intensity)                                                                                \
    REAL(roof_share)                                                                               \
    TEXT(bottleneck, GS_WORD_MAX)                                                                  \
    TEXT(arithmetic, GS_WORD_MAX)                                                                  \
    TEXT(interfaces, GS_NAME_MAX)                                                                  \
    TEXT(collectives, GS_WORD_MAX)                                                                 \
    BOOLEAN(in_place)                                                                              \
    TEXT(reduction, GS_WORD_MAX)                                                                   \
    INTEGER(root)                                                                                  \
    REAL(p99_s)                                                                                    \
    REAL(slowest_s)                                                                                \
    TEXT(average, GS_WORD_MAX)                                                                     \
    INTEGER(channels)

#define GS_TEXT_FIELD(name, size) char name[size];
#define GS_INTEGER_FIELD(name) int64_t name;
#define GS_REAL_FIELD(name) double name;

typedef struct {
    GS_ROW_COLUMNS(GS_TEXT_FIELD, GS_INTEGER_FIELD, GS_REAL_FIELD, GS_INTEGER_FIELD)
} gs_row;

#define GS_ROW_SET(row, column, text) gs_text_copy((row)->column, sizeof(row)->column, text)

typedef enum {
    GS_COLUMN_TEXT,
    GS_COLUMN_INTEGER,
    GS_COLUMN_REAL,
    GS_COLUMN_BOOLEAN
} gs_column_type;

typedef struct {
    const char *name;
    gs_column_type type;
    size_t offset;
} gs_column;

extern const gs_column gs_columns[];
extern const int gs_column_count;

/* Makes every column unknown. */
void gs_row_clear(gs_row *row);

/* Returns a pointer to the column's text, int64_t or double. */
const void *gs_row_value(const gs_row *row, const gs_column *column);
bool gs_row_knows(const gs_row *row, const gs_column *column);

/* Adds a remark to the note. */
void gs_row_note(gs_row *row, const char *text);

/* Each writes one line, without the newline. */
void gs_row_put_json(const gs_row *row, FILE *out);
void gs_row_put_csv(const gs_row *row, FILE *out);
void gs_row_put_csv_header(FILE *out);

#endif
