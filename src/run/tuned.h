/* A launch's tuning: the user's file above the built-in entries, and how a case looks itself up. */
#ifndef GS_RUN_TUNED_H
#define GS_RUN_TUNED_H

#include "device/device.h"
#include "record/row.h"
#include "record/tuning.h"

/* In place of a file: not even the built-in entries. */
#define GS_NO_TUNING "none"
/* The first of a row's `settings`, where a file was given. */
#define GS_TUNED "tuned"

/* The same on every rank. Start it zeroed. */
typedef struct {
    gs_tuning file, built_in;
    bool given;
    char system[GS_NAME_MAX];
    gs_identity identity;
} gs_tuned;

/* `path` is the option's value or NULL, and `text` that file's. */
gs_status gs_tuned_load(gs_tuned *tuned, const char *path, char *text, size_t size);
gs_status gs_tuned_parse(gs_tuning *tuning, const char *path, char *text, size_t size);
void gs_tuned_free(gs_tuned *tuned);

gs_found gs_tuned_find(const gs_tuned *tuned, gs_tunable what, const gs_tuning_key *key);

/* Of a plan or of NCCL's CTAs, from a row that has its sizes and its place. */
gs_tuning_key gs_key_of_job(const gs_row *row);
gs_tuning_key gs_key_of_gemm(const gs_gemm_shape *shape, const gs_device *device);

/* Sets the shape's `kernel`, if there is an entry and the library offers what it names. */
gs_status gs_tuned_gemm(const gs_tuned *tuned, gs_device *device, gs_gemm_shape *shape,
                        gs_source *source);

/* Adds to the row's `tuning`. */
void gs_row_tuned(gs_row *row, gs_tunable what, gs_source source);

#endif
