#include "record/hdf5/h5.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "record/damage.h"

/* Locks fail on many NFS and Lustre mounts, and a published file never changes. Every release of
 * HDF5 heeds this variable, and setenv is safe only before MPI has started its threads. */
__attribute__((constructor)) static void turn_locks_off(void)
{
    setenv("HDF5_USE_FILE_LOCKING", "FALSE", true);
}

void gs_h5_start(void)
{
    H5dont_atexit(); /* its exit handler crashes on a file that failed to flush */
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

hid_t gs_h5_check(gs_h5 *h5, hid_t result)
{
    if (result < 0 && !h5->failure)
        h5->failure = errno ? errno : EIO;
    return result;
}

static gs_status status_of(const gs_h5 *h5)
{
    if (!h5->failure)
        return GS_OK;
    return GS_FAIL(GS_ERR_RUN, "cannot write %s: %s", h5->target.path, strerror(h5->failure));
}

hid_t gs_h5_text_type(void)
{
    hid_t type = H5Tcopy(H5T_C_S1);
    bool made = H5Tset_size(type, H5T_VARIABLE) >= 0 && H5Tset_cset(type, H5T_CSET_UTF8) >= 0;
    return made ? type : H5I_INVALID_HID;
}

static void create_types(gs_h5 *h5)
{
    h5->text = gs_h5_check(h5, gs_h5_text_type());
    h5->boolean = gs_h5_check(h5, H5Tenum_create(H5T_NATIVE_INT8));
    gs_h5_check(h5, H5Tenum_insert(h5->boolean, "FALSE", &(int8_t){0}));
    gs_h5_check(h5, H5Tenum_insert(h5->boolean, "TRUE", &(int8_t){1}));
}

gs_status gs_h5_create(gs_h5 *h5, const char *path, bool overwrite)
{
    *h5 = (gs_h5){.file = H5I_INVALID_HID};
    GS_TRY(gs_target_init(&h5->target, path, overwrite));
    GS_TRY(gs_target_open(&h5->target));
    h5->target.finish = gs_seal;
    gs_h5_start();

    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    /* The oldest format: every release reads it, and it has no "open for writing" flag, so a copy
     * of the flushed file is a finished file. */
    H5Pset_libver_bounds(access, H5F_LIBVER_EARLIEST, H5F_LIBVER_V110);
    h5->file = gs_h5_check(h5, H5Fcreate(h5->target.scratch, H5F_ACC_TRUNC, H5P_DEFAULT, access));
    H5Pclose(access);
    unlink(h5->target.scratch);
    if (!h5->failure)
        create_types(h5);
    return status_of(h5);
}

gs_status gs_h5_publish(gs_h5 *h5)
{
    if (!h5->failure)
        gs_h5_check(h5, H5Fflush(h5->file, H5F_SCOPE_GLOBAL));
    GS_TRY(status_of(h5));
    return gs_target_publish(&h5->target);
}

void gs_h5_close(gs_h5 *h5)
{
    if (h5->file >= 0 && !h5->failure) {
        H5Tclose(h5->boolean);
        H5Tclose(h5->text);
        H5Fclose(h5->file);
    }
    gs_target_close(&h5->target);
}

hid_t gs_h5_group(gs_h5 *h5, hid_t parent, const char *name)
{
    return gs_h5_check(h5, H5Gcreate2(parent, name, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
}

static void write_attribute(gs_h5 *h5, hid_t object, const char *name, hid_t type, hid_t space,
                            const void *values)
{
    hid_t attribute = H5Aexists(object, name) > 0
                          ? H5Aopen(object, name, H5P_DEFAULT)
                          : H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    if (gs_h5_check(h5, attribute) >= 0 && values)
        gs_h5_check(h5, H5Awrite(attribute, type, values));
    gs_h5_check(h5, H5Aclose(attribute));
    H5Sclose(space);
}

void gs_h5_value(gs_h5 *h5, hid_t object, const char *name, hid_t type, const void *value)
{
    write_attribute(h5, object, name, type, H5Screate(value ? H5S_SCALAR : H5S_NULL), value);
}

void gs_h5_list(gs_h5 *h5, hid_t object, const char *name, hid_t type, const void *values,
                hsize_t count)
{
    write_attribute(h5, object, name, type, H5Screate_simple(1, &count, NULL),
                    count ? values : NULL);
}

void gs_h5_text(gs_h5 *h5, hid_t object, const char *name, const char *text)
{
    GS_AUTO_FREE char *valid = gs_text_format("%s", text);
    gs_utf8_mend(valid);
    gs_h5_value(h5, object, name, h5->text, &valid);
}

hid_t gs_h5_dataset(gs_h5 *h5, hid_t parent, const char *name, hid_t type, int order,
                    const hsize_t *shape, const char *units)
{
    hid_t space = H5Screate_simple(order, shape, NULL);
    hid_t link = H5Pcreate(H5P_LINK_CREATE);
    H5Pset_create_intermediate_group(link, 1);
    hid_t dataset = H5Dcreate2(parent, name, type, space, link, H5P_DEFAULT, H5P_DEFAULT);
    H5Pclose(link);
    H5Sclose(space);
    gs_h5_text(h5, gs_h5_check(h5, dataset), "units", units);
    return dataset;
}

void gs_h5_write_box(gs_h5 *h5, hid_t dataset, hid_t type, int order, const hsize_t *start,
                     const hsize_t *shape, const void *values)
{
    hid_t in_memory = H5Screate_simple(order, shape, NULL), in_file = H5Dget_space(dataset);
    gs_h5_check(h5, H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, NULL, shape, NULL));
    gs_h5_check(h5, H5Dwrite(dataset, type, in_memory, in_file, H5P_DEFAULT, values));
    H5Sclose(in_file);
    H5Sclose(in_memory);
}
