#include "study/from.h"

#include <math.h>
#include <string.h>

#include "base/sizes.h"
#include "record/hdf5/runs.h"

static gs_status lower_by_file(void *context, const gs_stored *stored)
{
    gs_study_earlier *least = context;
    gs_row row;
    gs_stored_row(stored, 0, (const char *[]){"device", "mode", "interconnect", NULL}, &row);
    if (stored->memory_limit <= 0 || row.device != least->device || row.mode == GS_MODE_PREDICTED)
        return GS_OK;
    least->memory = gs_min(least->memory, stored->memory_limit);
    if (strcmp(row.interconnect, "default") == 0)
        least->probed = fmin(least->probed, gs_stored_probe(stored, true).bandwidth);
    return GS_OK;
}

gs_status gs_study_from(const char *path, gs_device_kind device, gs_study_earlier *least)
{
    *least = (gs_study_earlier){device, GS_NO_LIMIT, NAN};
    if (gs_runs_each(&path, 1, lower_by_file, least) != GS_OK)
        return GS_FAIL(GS_ERR_INPUT, "--from: %s", gs_error());
    if (least->memory == GS_NO_LIMIT)
        return GS_FAIL(GS_ERR_INPUT, "--from: %s holds no results of device %s", path,
                       gs_device_names[device]);
    return GS_OK;
}
