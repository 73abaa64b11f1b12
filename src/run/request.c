#include "run/request.h"

#include <inttypes.h>

gs_transport_kind gs_request_transport(const gs_request *request, gs_device_kind device)
{
    if (request->transport != GS_AUTO)
        return (gs_transport_kind)request->transport;
    return device == GS_DEVICE_CUDA ? GS_TRANSPORT_NCCL : GS_TRANSPORT_MPI;
}

gs_machine gs_request_machine(const gs_request *request, gs_device_kind device,
                              const gs_machine *machine)
{
    gs_machine used = *machine;
    used.network.direct = gs_request_transport(request, device) == GS_TRANSPORT_MPI;
    return used;
}

gs_status gs_request_check(const gs_request *request, gs_device_kind device, int ranks)
{
    if (gs_request_replays(request) && ranks > 1)
        return GS_FAIL(GS_ERR_INPUT, "--replay runs on one rank, and this job has %d", ranks);
    if (gs_request_replays(request) && request->requested.grid.side[GS_AXIS_P] > 0)
        return GS_FAIL(GS_ERR_INPUT, "--replay names the grid; leave out --grid");
    if (request->transport == GS_TRANSPORT_NCCL && device != GS_DEVICE_CUDA)
        return GS_FAIL(GS_ERR_INPUT, "the nccl transport needs GPUs, and the device is the host; "
                                     "use --transport mpi");
    if (gs_max(request->timing.iterations, request->timing.warmup) > GS_MAX_SAMPLES / ranks)
        return GS_FAIL(GS_ERR_INPUT,
                       "--warmup and --iterations may be %" PRId64 " at most on %d ranks",
                       GS_MAX_SAMPLES / ranks, ranks);
    return GS_OK;
}

gs_status gs_request_resolve(const gs_request *request, gs_device_kind device,
                             const gs_machine *machine, int ranks, gs_resolved_case *resolved)
{
    GS_TRY(gs_request_check(request, device, ranks));
    const gs_machine used = gs_request_machine(request, device, machine);
    gs_plan_params requested = request->requested;
    if (gs_request_replays(request))
        requested.grid = request->replay;
    gs_status status = gs_case_resolve(&request->spec, &requested, &used,
                                       gs_request_ranks(request, ranks), resolved);
    if (status == GS_ERR_INPUT && gs_request_replays(request))
        gs_error_set("on the grid of --replay %s: %s", gs_grid_format(requested.grid).text,
                     gs_error());
    return status;
}
