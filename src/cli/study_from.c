/* --from: a login node has no GPU to ask, but an earlier run has recorded what one had free. */
#include <string.h>

#include "cli/study.h"
#include "record/runs.h"

typedef struct {
    gs_device_kind device;
    int64_t bytes;
} least;

static gs_status lower_by_file(void *context, const gs_stored *stored)
{
    least *found = context;
    gs_row row;
    gs_stored_row(stored, 0, (const char *[]){"device", "mode", NULL}, &row);
    if (stored->memory_limit > 0 && strcmp(row.device, gs_device_names[found->device]) == 0 &&
        strcmp(row.mode, "predicted") != 0)
        found->bytes = gs_min(found->bytes, stored->memory_limit);
    return GS_OK;
}

gs_status gs_study_memory_from(const char *path, gs_device_kind device, int64_t *bytes)
{
    least found = {device, GS_NO_LIMIT};
    if (gs_runs_each(&path, 1, lower_by_file, &found) != GS_OK)
        return GS_FAIL(GS_ERR_INPUT, "--from: %s", gs_error());
    *bytes = found.bytes;
    if (*bytes == GS_NO_LIMIT)
        return GS_FAIL(GS_ERR_INPUT, "--from: %s holds no results of device %s", path,
                       gs_device_names[device]);
    return GS_OK;
}
