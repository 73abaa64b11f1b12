#include "record/stored.h"

#include <hdf5.h>
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "record/results.h"

/* Leaves `value` alone unless the attribute holds exactly one. */
static bool read_value(hid_t object, const char *name, hid_t type, void *value)
{
    hid_t attribute = H5Aopen(object, name, H5P_DEFAULT);
    if (attribute < 0)
        return false;
    hid_t space = H5Aget_space(attribute);
    bool read = H5Sget_simple_extent_npoints(space) == 1 && H5Aread(attribute, type, value) >= 0;
    H5Sclose(space);
    H5Aclose(attribute);
    return read;
}

static void read_text(hid_t object, const char *name, char *text, size_t size)
{
    hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, H5T_VARIABLE);
    H5Tset_cset(type, H5T_CSET_UTF8);
    char *value = NULL;
    if (read_value(object, name, type, &value) && value) {
        gs_text_copy(text, size, value);
        H5free_memory(value);
    }
    H5Tclose(type);
}

gs_status gs_stored_open(gs_stored *stored, const char *path)
{
    H5dont_atexit();
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
#if H5_VERSION_GE(1, 12, 1) || (H5_VERSION_GE(1, 10, 7) && !H5_VERSION_GE(1, 11, 0))
    H5Pset_file_locking(access, false, true); /* locks fail on many NFS and Lustre mounts */
#endif
    *stored = (gs_stored){H5Fopen(path, H5F_ACC_RDONLY, access), .memory_limit = GS_UNKNOWN};
    H5Pclose(access);
    if (stored->file < 0)
        return GS_FAIL(GS_ERR_INPUT, "cannot read %s as HDF5", path);

    char format[GS_WORD_MAX] = "";
    int64_t version = 0, complete = 0;
    H5G_info_t cases;
    read_text(stored->file, "format", format, sizeof format);
    read_value(stored->file, "format_version", H5T_NATIVE_INT64, &version);
    if (strcmp(format, "gemmscale") != 0 || version > GS_FORMAT_VERSION ||
        H5Gget_info_by_name(stored->file, "cases", &cases, H5P_DEFAULT) < 0) {
        gs_stored_close(stored);
        return GS_FAIL(GS_ERR_INPUT, "%s is not a gemmscale result file of format %d", path,
                       GS_FORMAT_VERSION);
    }
    read_value(stored->file, "memory_limit", H5T_NATIVE_INT64, &stored->memory_limit);
    read_value(stored->file, "complete", H5T_NATIVE_INT64, &complete);
    stored->complete = complete == 1;
    stored->row_count = (int64_t)cases.nlinks;
    return GS_OK;
}

void gs_stored_close(gs_stored *stored)
{
    H5Fclose(stored->file);
}

static bool is_wanted(const char *name, const char *const *columns)
{
    while (columns && *columns && strcmp(*columns, name) != 0)
        columns++;
    return !columns || *columns;
}

void gs_stored_row(const gs_stored *stored, int64_t number, const char *const *columns, gs_row *row)
{
#define TEXT(column, size) size,
#define OTHER(column) 0,
    static const size_t text_sizes[] = {GS_ROW_COLUMNS(TEXT, OTHER, OTHER, OTHER)};
    char name[32];
    snprintf(name, sizeof name, "cases/%06" PRId64, number);
    gs_row_clear(row);
    hid_t group = H5Gopen2(stored->file, name, H5P_DEFAULT);
    for (int i = 0; i < GS_COUNT(text_sizes); i++) {
        const gs_column *column = &gs_columns[i];
        char *value = (char *)row + column->offset;
        if (!is_wanted(column->name, columns))
            continue;
        if (column->type == GS_COLUMN_TEXT)
            read_text(group, column->name, value, text_sizes[i]);
        else
            read_value(group, column->name,
                       column->type == GS_COLUMN_REAL ? H5T_NATIVE_DOUBLE : H5T_NATIVE_INT64,
                       value);
    }
    H5Gclose(group);
}
