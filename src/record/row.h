/* A row: one case's summary. One table of columns serves CSV, JSON and HDF5. */
#ifndef GS_RECORD_ROW_H
#define GS_RECORD_ROW_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/text.h"
#include "plan/machine.h"
#include "record/tuning.h"

enum { GS_NAME_MAX = 128, GS_WORD_MAX = 32 };

/* An integer, boolean or enum that is not known. For a real that is NaN, and text is empty. */
#define GS_UNKNOWN ((int64_t)-1)

/* A row's `settings` start with this where a tuning file was given. */
#define GS_TUNED "tuned"
/* A row's `settings` contain this where NCCL chose its own count of CTAs. */
#define GS_CTAS_BY_NCCL "ctas=nccl"

typedef enum {
    GS_KIND_GEMM,
    GS_KIND_CONTRACT,
    GS_KIND_LINKS,
    GS_KIND_KERNELS,
    GS_KIND_TUNE
} gs_row_kind;

typedef enum {
    GS_MODE_MEASURED,
    GS_MODE_SHARED_GPU,
    GS_MODE_REPLAY,
    GS_MODE_PREDICTED,
    GS_MODE_IMPORTED /* another tool measured it, and `import` read its log */
} gs_row_mode;

typedef enum {
    GS_ROW_OK,
    GS_ROW_SKIPPED,
    GS_ROW_FAILED,
    GS_ROW_WRONG,
    GS_ROW_WRONG_PATH
} gs_row_status;
enum { GS_ROW_STATUSES = GS_ROW_WRONG_PATH + 1 };

/* Users' scripts read these names, and some their order: add new ones at the end. */
#define GS_ROW_COLUMNS(TEXT, ENUM, INTEGER, REAL, BOOLEAN)                                         \
    ENUM(kind, gs_row_kind, kind_names)                                                            \
    TEXT(name, GS_NAME_MAX)                                                                        \
    TEXT(type, GS_WORD_MAX)                                                                        \
    TEXT(problem, 384)                                                                             \
    TEXT(system, GS_NAME_MAX)                                                                      \
    INTEGER(ranks)                                                                                 \
    INTEGER(nodes)                                                                                 \
    ENUM(device, gs_device_kind, gs_device_names)                                                  \
    TEXT(transport, GS_WORD_MAX)                                                                   \
    TEXT(interconnect, GS_NAME_MAX)                                                                \
    TEXT(path_intra, 96)                                                                           \
    TEXT(path_inter, 96)                                                                           \
    ENUM(mode, gs_row_mode, mode_names)                                                            \
    ENUM(status, gs_row_status, status_names)                                                      \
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
    INTEGER(channels)                                                                              \
    TEXT(asked_transport, GS_WORD_MAX)                                                             \
    TEXT(overlap, GS_WORD_MAX)                                                                     \
    TEXT(reduce_type, GS_WORD_MAX)                                                                 \
    TEXT(schedule, 128)                                                                            \
    BOOLEAN(cuda_graph)                                                                            \
    TEXT(pattern, GS_WORD_MAX)                                                                     \
    TEXT(workload, GS_NAME_MAX)                                                                    \
    TEXT(workload_options, 256)                                                                    \
    INTEGER(term)                                                                                  \
    INTEGER(terms)                                                                                 \
    INTEGER(count)                                                                                 \
    TEXT(tool, 64)                                                                                 \
    TEXT(log, 256)                                                                                 \
    TEXT(engine, GS_WORD_MAX)                                                                      \
    TEXT(engine_library, 64)                                                                       \
    TEXT(block, GS_WORD_MAX)                                                                       \
    REAL(search_s)                                                                                 \
    TEXT(grown_sizes, 256)

#define GS_TEXT_FIELD(name, size) char name[size];
#define GS_ENUM_FIELD(name, type, names) type name;
#define GS_INTEGER_FIELD(name) int64_t name;
#define GS_REAL_FIELD(name) double name;

typedef struct {
    GS_ROW_COLUMNS(GS_TEXT_FIELD, GS_ENUM_FIELD, GS_INTEGER_FIELD, GS_REAL_FIELD, GS_INTEGER_FIELD)
    gs_source tuned_by[GS_TUNABLES]; /* what gs_row_tuned makes the `tuning` column from */
} gs_row;

/*
 * GS_ROW_SET replaces a text column. GS_ROW_JOIN lengthens it by formatted text, after `separator`
 * unless the column is empty. Text that does not fit ends in "...".
 */
#define GS_ROW_SET(row, column, text) GS_TEXT_SET((row)->column, "%s", text)
#define GS_ROW_JOIN(row, column, separator, ...)                                                   \
    gs_row_join((row)->column, sizeof(row)->column, separator, __VA_ARGS__)
void gs_row_join(char *column, size_t size, const char *separator, const char *format, ...)
    GS_PRINTF(4, 5);

/* Adds a formatted remark to the note. */
#define gs_row_note(row, ...) GS_ROW_JOIN(row, note, "; ", __VA_ARGS__)

typedef enum {
    GS_COLUMN_TEXT,
    GS_COLUMN_ENUM, /* in every file it is text: the name of its value */
    GS_COLUMN_INTEGER,
    GS_COLUMN_REAL,
    GS_COLUMN_BOOLEAN
} gs_column_type;

typedef struct {
    const char *name;
    gs_column_type type;
    size_t offset, size;
    const char *const *names; /* of an enum's values */
    int name_count;
} gs_column;

extern const gs_column gs_columns[];
extern const int gs_column_count;

/* Makes every column unknown. */
void gs_row_clear(gs_row *row);

/* Returns a pointer to the column's text, enum, int64_t or double. */
const void *gs_row_value(const gs_row *row, const gs_column *column);
bool gs_row_knows(const gs_row *row, const gs_column *column);

/* Returns the text of a text or enum column, which is empty if the value is not known. */
const char *gs_row_text(const gs_row *row, const gs_column *column);
/* Sets such a column from its text. A name that this release lacks leaves an enum unknown. */
void gs_row_set_text(gs_row *row, const gs_column *column, const char *text);

/* Like gs_row_text, but takes a pointer to the field, as in gs_row_name(row, &row->status). */
const char *gs_row_name(const gs_row *row, const void *field);

/* Records in the `tuning` column where a setting came from. */
void gs_row_tuned(gs_row *row, gs_tunable what, gs_source source);

static inline bool gs_row_multiplies(const gs_row *row)
{
    return row->kind == GS_KIND_GEMM || row->kind == GS_KIND_CONTRACT;
}

/* This function and the two for CSV below each write one line, without the newline. */
void gs_row_put_json(const gs_row *row, FILE *out);
/* Writes a JSON string. */
void gs_json_put_text(FILE *out, const char *text);
void gs_row_put_csv(const gs_row *row, FILE *out);
void gs_row_put_csv_header(FILE *out);

#endif
