#include "record/stored.h"

#include <errno.h>
#include <fts.h>
#include <hdf5.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "record/results.h"
#include "record/stats.h"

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

static hid_t text_type(void)
{
    hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, H5T_VARIABLE);
    H5Tset_cset(type, H5T_CSET_UTF8);
    return type;
}

static void read_text(hid_t object, const char *name, char *text, size_t size)
{
    hid_t type = text_type();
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
    char name[32];
    snprintf(name, sizeof name, "cases/%06" PRId64, number);
    gs_row_clear(row);
    hid_t group = H5Gopen2(stored->file, name, H5P_DEFAULT);
    for (int i = 0; i < gs_column_count; i++) {
        const gs_column *column = &gs_columns[i];
        char *value = (char *)row + column->offset;
        if (!is_wanted(column->name, columns))
            continue;
        if (column->type == GS_COLUMN_TEXT)
            read_text(group, column->name, value, gs_text_column_sizes[i]);
        else
            read_value(group, column->name,
                       column->type == GS_COLUMN_REAL ? H5T_NATIVE_DOUBLE : H5T_NATIVE_INT64,
                       value);
    }
    H5Gclose(group);
    gs_row_hide_secrets(row);
}

/* The whole dataset, for the caller to free; NULL and a count of 0 where there is none. */
static void *read_dataset(const gs_stored *stored, const char *name, hid_t type, int64_t *count)
{
    hid_t dataset = H5Dopen2(stored->file, name, H5P_DEFAULT), space = H5Dget_space(dataset);
    *count = H5Sget_simple_extent_npoints(space);
    void *values = *count > 0 ? calloc((size_t)*count, H5Tget_size(type)) : NULL;
    if (!values || H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) < 0) {
        free(values);
        values = NULL;
        *count = 0;
    }
    H5Sclose(space);
    H5Dclose(dataset);
    return values;
}

static double probe_median(const gs_stored *stored, const char *name, char *const *hosts,
                           int64_t ranks, bool between_nodes)
{
    int64_t count, peer_count, kept = 0;
    double *values = read_dataset(stored, name, H5T_NATIVE_DOUBLE, &count);
    double *peers = read_dataset(stored, "ranks/probe_peer", H5T_NATIVE_DOUBLE, &peer_count);
    bool whole = values && peers && count == ranks * GS_PROBE_ROUNDS && peer_count == count;
    for (int64_t i = 0; whole && i < count; i++) {
        if (!(peers[i] >= 0 && peers[i] < (double)ranks && values[i] > 0))
            continue;
        const char *own = hosts[i / GS_PROBE_ROUNDS], *theirs = hosts[(int64_t)peers[i]];
        if (own && theirs && (strcmp(own, theirs) != 0) == between_nodes)
            values[kept++] = values[i];
    }
    double median = NAN;
    if (kept > 0) {
        gs_sort(values, kept);
        median = gs_interval_of(values, kept).median;
    }
    free(values);
    free(peers);
    return median;
}

gs_pair gs_stored_probe(const gs_stored *stored, bool between_nodes)
{
    int64_t ranks;
    hid_t type = text_type();
    char **hosts = read_dataset(stored, "ranks/host", type, &ranks);
    H5Tclose(type);
    if (!hosts)
        return (gs_pair){NAN, NAN, NAN};
    gs_pair pair = {NAN, probe_median(stored, "ranks/probe_latency_s", hosts, ranks, between_nodes),
                    probe_median(stored, "ranks/probe_bandwidth", hosts, ranks, between_nodes)};
    for (int64_t r = 0; r < ranks; r++)
        H5free_memory(hosts[r]);
    free(hosts);
    return pair;
}

static bool has_result_suffix(const char *name)
{
    const char *dot = strrchr(name, '.');
    return name[0] != '.' && dot && (!strcasecmp(dot, ".h5") || !strcasecmp(dot, ".hdf5"));
}

static gs_status visit_entry(const FTSENT *entry, gs_stored_visit visit, void *context)
{
    bool named = entry->fts_level == FTS_ROOTLEVEL;
    if (entry->fts_info != FTS_F || !(named || has_result_suffix(entry->fts_name)))
        return GS_OK;
    gs_stored stored;
    gs_status status = gs_stored_open(&stored, entry->fts_path);
    if (status != GS_OK && !named) {
        gs_log("%s; it is left out", gs_error());
        return GS_OK;
    }
    GS_TRY(status);
    status = visit(context, &stored);
    gs_stored_close(&stored);
    return status;
}

gs_status gs_stored_each(const char *path, gs_stored_visit visit, void *context)
{
    FTS *walk = access(path, R_OK) == 0
                    ? fts_open((char *[]){(char *)path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, NULL)
                    : NULL;
    if (!walk)
        return GS_FAIL(GS_ERR_INPUT, "cannot read %s: %s", path, strerror(errno));
    gs_status status = GS_OK;
    for (const FTSENT *entry; status == GS_OK && (entry = fts_read(walk));)
        status = visit_entry(entry, visit, context);
    fts_close(walk);
    return status;
}
