#include "options/transports.h"

#include <string.h>

#include "comm/transport/steering.h"
#include "run/copy_engines.h"

bool gs_arguments_name_mpi(const gs_arguments *arguments, gs_device_kind device)
{
    const char *list = gs_arguments_text(arguments, "transport");
    if (device == GS_DEVICE_HOST)
        return true;
    return list ? strcasestr(list, "mpi") != NULL
                : gs_arguments_text(arguments, "collectives") != NULL;
}

bool gs_sweep_uses(const gs_sweep *sweep, gs_transport_kind transport, gs_device_kind device)
{
    for (int i = 0; i < sweep->count; i++)
        if (gs_request_library(&sweep->requests[i], device) == transport)
            return true;
    return false;
}

gs_status gs_sweep_check_steering(const gs_interconnect *interconnect,
                                  const gs_arguments *arguments, const gs_sweep *sweep,
                                  gs_device_kind device, bool other_build)
{
    for (int kind = 0; kind < GS_TRANSPORT_KINDS; kind++)
        if (gs_sweep_uses(sweep, (gs_transport_kind)kind, device))
            GS_TRY(gs_steering_check(interconnect, (gs_transport_kind)kind, !other_build));
    if (gs_copy_engines_reach(interconnect, 1, 1) != GS_OK)
        GS_TRY(gs_copy_engines_refuse(sweep->requests, sweep->count));
    if (gs_sweep_uses(sweep, GS_TRANSPORT_MPI, device) && interconnect->for_mpi > 0 &&
        !gs_arguments_name_mpi(arguments, device))
        return GS_FAIL(GS_ERR_INPUT,
                       "--interconnect %s must steer MPI before the cases file is read; name mpi "
                       "in --transport too",
                       interconnect->name);
    return GS_OK;
}
