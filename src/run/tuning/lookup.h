/*
 * A launch's tuning, in which the user's file wins over the built-in entries, and the look-up of a
 * case in it.
 */
#ifndef GS_RUN_TUNING_LOOKUP_H
#define GS_RUN_TUNING_LOOKUP_H

#include "device/device.h"
#include "record/row.h"
#include "run/tuning/tuning_use.h"

/* The value of --tuning that turns off all tuning, the built-in entries too. */
#define GS_NO_TUNING "none"

/* It is the same on every rank, and must start zeroed. */
typedef struct {
    gs_tuning file, built_in;
    bool given;
    char system[GS_NAME_MAX];
    gs_device_id identity;
    gs_tuning_use *use; /* only on the rank that warns */
} gs_tuned;

extern const gs_tuning_rules gs_tuned_rules;

/* Loads the tuning. `path` is the value of --tuning or NULL, and `text` is that file's contents. */
gs_status gs_tuned_load(gs_tuned *tuned, const char *path, char *text, size_t size);
gs_status gs_tuned_parse(gs_tuning *tuning, const char *path, char *text, size_t size);
/* From now on this rank warns of entries of the file at `path` that go unused. */
gs_status gs_tuned_watch(gs_tuned *tuned, const char *path);
/* Warns if no entry has matched. Call it after the last case. */
void gs_tuned_report(const gs_tuned *tuned);
void gs_tuned_free(gs_tuned *tuned);

gs_found gs_tuned_find(const gs_tuned *tuned, gs_tunable what, const gs_tuning_key *key);

/* Warns that the entry behind `found` cannot be used. */
void gs_tuned_pass_over(const gs_tuned *tuned, const gs_found *found, const char *why);

/* Returns the key of the library's kernel for a local product. */
gs_tuning_key gs_key_of_gemm(const gs_gemm_shape *shape, const gs_device *device);

/* Sets the shape's `kernel`, if there is an entry and the library offers what it names. */
gs_status gs_tuned_gemm(const gs_tuned *tuned, gs_device *device, gs_gemm_shape *shape,
                        gs_source *source);

#endif
