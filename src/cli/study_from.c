/* --from: a login node has no GPU to ask, but an earlier run has recorded what one had free. */
#include <errno.h>
#include <fts.h>
#include <string.h>

#include "cli/study.h"
#include "record/stored.h"

static bool has_result_suffix(const char *name)
{
    const char *dot = strrchr(name, '.');
    return name[0] != '.' && dot && (!strcasecmp(dot, ".h5") || !strcasecmp(dot, ".hdf5"));
}

static gs_status lower_by_file(const char *path, gs_device_kind device, int64_t *bytes)
{
    gs_stored stored;
    GS_TRY(gs_stored_open(&stored, path));
    gs_row row;
    gs_stored_row(&stored, 0, (const char *[]){"device", NULL}, &row);
    if (stored.memory_limit > 0 && strcmp(row.device, gs_device_names[device]) == 0)
        *bytes = gs_min(*bytes, stored.memory_limit);
    gs_stored_close(&stored);
    return GS_OK;
}

gs_status gs_study_memory_from(const char *path, gs_device_kind device, int64_t *bytes)
{
    FTS *walk = gs_path_exists(path)
                    ? fts_open((char *[]){(char *)path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, NULL)
                    : NULL;
    if (!walk)
        return GS_FAIL(GS_ERR_INPUT, "--from: cannot read %s: %s", path, strerror(errno));
    *bytes = GS_NO_LIMIT;
    for (const FTSENT *entry; (entry = fts_read(walk));)
        if (entry->fts_info == FTS_F &&
            (entry->fts_level == FTS_ROOTLEVEL || has_result_suffix(entry->fts_name)) &&
            lower_by_file(entry->fts_path, device, bytes) != GS_OK)
            gs_log("--from: %s", gs_error());
    fts_close(walk);
    if (*bytes == GS_NO_LIMIT)
        return GS_FAIL(GS_ERR_INPUT, "--from: %s holds no results of device %s", path,
                       gs_device_names[device]);
    return GS_OK;
}
