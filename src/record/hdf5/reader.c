#include "record/hdf5/reader.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "base/text.h"
#include "record/damage.h"
#include "record/hdf5/h5.h"
#include "record/hdf5/writer.h"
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

/* Returns the text for the caller to free. It is empty if there is no such attribute. */
static char *read_text(hid_t object, const char *name)
{
    hid_t type = gs_h5_text_type();
    char *value = NULL;
    bool read = read_value(object, name, type, &value) && value;
    char *text = gs_text_format("%s", read ? value : "");
    if (read)
        H5free_memory(value);
    H5Tclose(type);
    return text;
}

gs_status gs_stored_reopen(gs_stored *stored, const char *path)
{
    gs_h5_start();
    *stored = (gs_stored){H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT), .memory_limit = GS_UNKNOWN};
    if (stored->file < 0)
        return GS_FAIL(
            GS_ERR_INPUT,
            "cannot read %s as HDF5 (a log of nccl-tests or OSU needs gemmscale import first)",
            path);

    GS_AUTO_FREE char *format = read_text(stored->file, "format");
    int64_t version = 0, complete = 0;
    H5G_info_t cases;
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

static hid_t open_case(const gs_stored *stored, int64_t number)
{
    GS_AUTO_FREE char *name = gs_text_format("cases/%06" PRId64, number);
    return H5Gopen2(stored->file, name, H5P_DEFAULT);
}

static bool is_wanted(const char *name, const char *const *columns)
{
    while (columns && *columns && strcmp(*columns, name) != 0)
        columns++;
    return !columns || *columns;
}

void gs_stored_row(const gs_stored *stored, int64_t number, const char *const *columns, gs_row *row)
{
    gs_row_clear(row);
    hid_t group = open_case(stored, number);
    for (int i = 0; i < gs_column_count; i++) {
        const gs_column *column = &gs_columns[i];

        if (!is_wanted(column->name, columns))
            continue;
        if (column->type == GS_COLUMN_TEXT || column->type == GS_COLUMN_ENUM) {
            GS_AUTO_FREE char *text = read_text(group, column->name);
            gs_row_set_text(row, column, text);
        } else {
            read_value(group, column->name,
                       column->type == GS_COLUMN_REAL ? H5T_NATIVE_DOUBLE : H5T_NATIVE_INT64,
                       (char *)row + column->offset);
        }
    }
    H5Gclose(group);
    gs_row_hide_secrets(row);
}

/* A dataset's values, for the caller to free; NULL if it has none or they cannot be read. */
static void *read_all(hid_t dataset, hid_t type, int64_t *count)
{
    hid_t space = H5Dget_space(dataset);
    *count = H5Sget_simple_extent_npoints(space);
    H5Sclose(space);
    void *values = *count > 0 ? calloc((size_t)*count, H5Tget_size(type)) : NULL;
    if (values && H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0)
        return values;
    free(values);
    return NULL;
}

static void *read_dataset(const gs_stored *stored, const char *name, hid_t type, int64_t *count)
{
    hid_t dataset = H5Dopen2(stored->file, name, H5P_DEFAULT);
    void *values = read_all(dataset, type, count);
    H5Dclose(dataset);
    return values;
}

/* A text for each rank. It has no ranks if the file lacks it. */
typedef struct {
    char **of;
    int64_t ranks;
} rank_texts;

static rank_texts read_rank_texts(const gs_stored *stored, const char *name)
{
    rank_texts texts;
    hid_t type = gs_h5_text_type();
    texts.of = read_dataset(stored, name, type, &texts.ranks);
    H5Tclose(type);
    return texts.of ? texts : (rank_texts){0};
}

static void free_rank_texts(rank_texts texts)
{
    for (int64_t r = 0; r < texts.ranks; r++)
        H5free_memory(texts.of[r]);
    free(texts.of);
}

static bool have_in_common(rank_texts texts, int64_t a, int64_t b)
{
    return gs_max(a, b) < texts.ranks && texts.of[a] && texts.of[b] && texts.of[a][0] &&
           strcmp(texts.of[a], texts.of[b]) == 0;
}

/* Each rank's NVLink domain, if the job has more than one. A case that was skipped has none. */
static rank_texts read_several_domains(const gs_stored *stored)
{
    rank_texts domains = {0};
    for (int64_t i = 0; i < stored->row_count && !domains.of; i++) {
        GS_AUTO_FREE char *name = gs_text_format("cases/%06" PRId64 "/" GS_NVLINK_DOMAINS, i);
        domains = read_rank_texts(stored, name);
    }
    for (int64_t r = 1; r < domains.ranks; r++)
        if (!have_in_common(domains, 0, r))
            return domains;
    free_rank_texts(domains);
    return (rank_texts){0};
}

static double probe_median(const gs_stored *stored, const char *name, rank_texts hosts,
                           rank_texts domains, bool between_nodes)
{
    int64_t count, peer_count, kept = 0;
    GS_AUTO_FREE double *values = read_dataset(stored, name, H5T_NATIVE_DOUBLE, &count);
    GS_AUTO_FREE double *peers =
        read_dataset(stored, "ranks/probe_peer", H5T_NATIVE_DOUBLE, &peer_count);
    bool whole = values && peers && count == hosts.ranks * GS_PROBE_ROUNDS && peer_count == count;
    for (int64_t i = 0; whole && i < count; i++) {
        if (!(peers[i] >= 0 && peers[i] < (double)hosts.ranks && values[i] > 0))
            continue;
        int64_t rank = i / GS_PROBE_ROUNDS, peer = (int64_t)peers[i];
        bool on_one_node = have_in_common(hosts, rank, peer);
        if (between_nodes ? !on_one_node && !have_in_common(domains, rank, peer) : on_one_node)
            values[kept++] = values[i];
    }
    if (kept > 0)
        gs_sort(values, kept);
    return gs_interval_of(values, kept).median;
}

gs_pair gs_stored_probe(const gs_stored *stored, bool between_nodes)
{
    rank_texts hosts = read_rank_texts(stored, "ranks/host");
    rank_texts domains = between_nodes ? read_several_domains(stored) : (rank_texts){0};
    gs_pair pair = {NAN,
                    probe_median(stored, "ranks/probe_latency_s", hosts, domains, between_nodes),
                    probe_median(stored, "ranks/probe_bandwidth", hosts, domains, between_nodes)};
    free_rank_texts(hosts);
    free_rank_texts(domains);
    return pair;
}

uint64_t gs_stored_run(const gs_stored *stored)
{
    static const char *const facts[] = {"started", "job_id", "command_line"};
    uint64_t hash = 1;
    for (int i = 0; i < GS_COUNT(facts); i++) {
        GS_AUTO_FREE char *text = read_text(stored->file, facts[i]);
        hash = gs_text_hash(hash, text);
    }
    /* Two launches that started alike differ in their first time, which has every digit. */
    gs_row row = {.time_s = NAN};
    for (int64_t i = 0; i < stored->row_count && isnan(row.time_s); i++)
        gs_stored_row(stored, i, (const char *[]){"time_s", "ranks", "problem", "system", NULL},
                      &row);
    GS_AUTO_FREE char *text =
        gs_text_format("%a %" PRId64 " %s %s", row.time_s, row.ranks, row.problem, row.system);
    return gs_text_hash(hash, text);
}

static herr_t read_attribute(hid_t object, const char *name, const H5A_info_t *info, void *unused)
{
    (void)unused;
    hid_t attribute = H5Aopen(object, name, H5P_DEFAULT), type = H5Aget_type(attribute);
    GS_AUTO_FREE void *values = malloc(info->data_size + 1);
    herr_t status = values ? H5Aread(attribute, type, values) : -1;
    H5Tclose(type);
    H5Aclose(attribute);
    return status;
}

/* This runs in a child that soon ends, so the texts that HDF5 hands over are never freed. */
static herr_t read_object(hid_t parent, const char *name, const H5L_info_t *link, void *unused)
{
    (void)link;
    gs_damage_step();
    hid_t object = H5Oopen(parent, name, H5P_DEFAULT);
    bool whole =
        H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, read_attribute, NULL) >= 0;
    if (whole && H5Iget_type(object) == H5I_GROUP) {
        whole = H5Literate(object, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, read_object, unused) >= 0;
    } else if (whole) {
        hid_t type = H5Dget_type(object);
        int64_t count;
        GS_AUTO_FREE char **values = read_all(object, type, &count);
        bool rows = values && strcmp(name, "rows") == 0 && H5Tis_variable_str(type) > 0;
        whole = rows ? values[count - 1] != NULL : values || count == 0;
        H5Tclose(type);
    }
    H5Oclose(object);
    return whole ? 0 : -1;
}

/* HDF5 takes zeros for numbers, and for free room where the last attributes were. */
static bool ends_in_zeros(const gs_stored *stored, const char *path)
{
    hid_t last = open_case(stored, stored->row_count - 1);
    hsize_t end = 0;
    if (H5Aexists(stored->file, "hdf5_version") > 0 && H5Aexists(last, "local_extents") == 0) {
        H5Fget_filesize(stored->file, &end);
    } else {
        hid_t times = H5Dopen2(last, "total_s", H5P_DEFAULT);
        if (H5Dget_offset(times) != HADDR_UNDEF)
            end = H5Dget_offset(times) + H5Dget_storage_size(times);
    }
    return end > 0 && gs_file_is_zero_from(path, (int64_t)end - 8);
}

/* A file that is refused on opening passes here, so that its message names that cause instead. */
static bool read_everything(const char *path)
{
    gs_stored stored;
    if (gs_stored_reopen(&stored, path) != GS_OK)
        return true;
    return read_object(stored.file, ".", NULL, NULL) >= 0 && !ends_in_zeros(&stored, path);
}

gs_status gs_stored_open(gs_stored *stored, const char *path)
{
    GS_TRY(gs_damage_check(path, read_everything));
    return gs_stored_reopen(stored, path);
}
