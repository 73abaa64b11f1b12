/*
 * HDF5 helpers for the rest of record/: a file that is published whole, and short ways to write
 * into it. The first failure is remembered, and reported when the file is published.
 */
#ifndef GS_RECORD_HDF5_H5_H
#define GS_RECORD_HDF5_H5_H

#include <hdf5.h>

#include "base/atomic_file.h"

typedef struct {
    gs_target target;
    hid_t file;
    hid_t text, boolean; /* variable-length UTF-8, and the enum that h5py reads as bool */
    int failure;         /* errno of the first failure, or 0 */
} gs_h5;

/* Call this before any call of HDF5. */
void gs_h5_start(void);
/* Returns a type of variable-length UTF-8, which the caller closes. */
hid_t gs_h5_text_type(void);

/* Nothing appears at `path` before the first gs_h5_publish. */
gs_status gs_h5_create(gs_h5 *h5, const char *path, bool overwrite);
gs_status gs_h5_publish(gs_h5 *h5);
void gs_h5_close(gs_h5 *h5);

/* Returns `result`, which an HDF5 call gave, and remembers it if it is a failure. */
hid_t gs_h5_check(gs_h5 *h5, hid_t result);

hid_t gs_h5_group(gs_h5 *h5, hid_t parent, const char *name);

/* Writes or replaces an attribute: one value, none (NULL), or a list of `count` values. */
void gs_h5_value(gs_h5 *h5, hid_t object, const char *name, hid_t type, const void *value);
void gs_h5_list(gs_h5 *h5, hid_t object, const char *name, hid_t type, const void *values,
                hsize_t count);
void gs_h5_text(gs_h5 *h5, hid_t object, const char *name, const char *text);

/* Creates a dataset, which the caller closes. */
hid_t gs_h5_dataset(gs_h5 *h5, hid_t parent, const char *name, hid_t type, int order,
                    const hsize_t *shape, const char *units);
/* Writes the box at `start` of a dataset from dense memory. */
void gs_h5_write_box(gs_h5 *h5, hid_t dataset, hid_t type, int order, const hsize_t *start,
                     const hsize_t *shape, const void *values);

#endif
