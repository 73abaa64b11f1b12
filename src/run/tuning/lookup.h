/* A launch's tuning: the user's file above the built-in entries, and how a case looks itself up. */
#ifndef GS_RUN_TUNING_LOOKUP_H
#define GS_RUN_TUNING_LOOKUP_H

#include "device/device.h"
#include "record/row.h"
#include "run/tuning/tuning_use.h"

/* In place of a file: not even the built-in entries. */
#define GS_NO_TUNING "none"
/* The first of a row's `settings`, where a file was given. */
#define GS_TUNED "tuned"

/* The same on every rank. Start it zeroed. */
typedef struct {
    gs_tuning file, built_in;
    bool given;
    char system[GS_NAME_MAX];
    gs_device_id identity;
    gs_tuning_use *use; /* only on the rank that warns */
} gs_tuned;

extern const gs_tuning_rules gs_tuned_rules;

/* `path` is the option's value or NULL, and `text` that file's. */
gs_status gs_tuned_load(gs_tuned *tuned, const char *path, char *text, size_t size);
gs_status gs_tuned_parse(gs_tuning *tuning, const char *path, char *text, size_t size);
/* From now on this rank warns of entries of the file at `path` that go unused. */
gs_status gs_tuned_watch(gs_tuned *tuned, const char *path);
/* Warns if no entry has matched. It comes after the last case. */
void gs_tuned_report(const gs_tuned *tuned);
void gs_tuned_free(gs_tuned *tuned);

gs_found gs_tuned_find(const gs_tuned *tuned, gs_tunable what, const gs_tuning_key *key);

/* Warns that the entry behind `found` cannot be used. */
void gs_tuned_pass_over(const gs_tuned *tuned, const gs_found *found, const char *why);

/* Of a plan or of NCCL's CTAs, from a row that has its sizes and its place. */
gs_tuning_key gs_key_of_job(const gs_row *row);
gs_tuning_key gs_key_of_gemm(const gs_gemm_shape *shape, const gs_device *device);

/* Sets the shape's `kernel`, if there is an entry and the library offers what it names. */
gs_status gs_tuned_gemm(const gs_tuned *tuned, gs_device *device, gs_gemm_shape *shape,
                        gs_source *source);

/* Adds to the row's `tuning`. */
void gs_row_tuned(gs_row *row, gs_tunable what, gs_source source);

#endif
