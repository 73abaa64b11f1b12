#include "run/copy_engines.h"

#include "base/text.h"

static gs_status open_engines(gs_session *session, gs_transport **transport)
{
    GS_TRY(gs_session_transport(session, GS_TRANSPORT_NCCL, 0, transport));
    return (*transport)->ops->open_copy_engines(*transport);
}

gs_status gs_session_reserve_window(gs_session *session, int64_t bytes)
{
    gs_transport *transport;
    GS_TRY(open_engines(session, &transport));
    return transport->ops->reserve(transport, bytes);
}

bool gs_machine_take_nccl_at_hand(gs_machine *machine)
{
    machine->old_nccl = gs_device_built[GS_DEVICE_CUDA] && gs_nccl_has_copy_engines() != GS_OK;
    machine->copy_engines &= !machine->old_nccl;
    return machine->old_nccl;
}

gs_status gs_copy_engines_reach(const gs_interconnect *interconnect, int64_t ranks, int64_t nodes)
{
    if (interconnect && gs_paths_contradict("p2p/ce", interconnect->expected[GS_INTRA]))
        return GS_FAIL(GS_ERR_INPUT, "--interconnect %s keeps data off P2P", interconnect->name);
    if (ranks > 1 && nodes == ranks)
        return GS_FAIL(GS_ERR_INPUT, "copy engines work within a node, and no node has two ranks");
    return GS_OK;
}

gs_status gs_copy_engines_refuse(const gs_request *requests, int count)
{
    for (int i = 0; i < count; i++)
        if (requests[i].transport == GS_TRANSPORT_NCCL_CE)
            return GS_FAIL(GS_ERR_INPUT,
                           "--transport nccl-ce cannot work here: %s; use --transport auto or nccl",
                           gs_error());
    return GS_OK;
}

gs_status gs_session_find_copy_engines(gs_session *session, const gs_request *requests, int count)
{
    gs_world *world = session->world;
    bool asked = false, transfers = false;
    for (const gs_request *r = requests; r < requests + count; r++) {
        asked |= r->transport == GS_TRANSPORT_NCCL_CE;
        transfers |= (r->transport == GS_AUTO || r->transport == GS_TRANSPORT_NCCL_CE) &&
                     gs_request_ranks(r, world->size) > 1;
    }
    if (session->device.kind != GS_DEVICE_CUDA || (!asked && !transfers))
        return GS_OK;
    gs_status status = gs_copy_engines_reach(session->interconnect, world->size, world->nodes);
    const bool wanted = status == GS_OK;
    if (wanted)
        status = gs_world_agree(world, gs_nccl_has_copy_engines());
    if (status == GS_OK && transfers)
        status = open_engines(session, &(gs_transport *){NULL});
    session->machine.copy_engines = session->replayed.copy_engines = status == GS_OK;
    if (status != GS_ERR_INPUT)
        return status;
    if (asked)
        return gs_world_agree(world, gs_copy_engines_refuse(requests, count));
    if (wanted && world->prints)
        gs_log("--transport auto takes NCCL's kernels: %s", gs_error());
    return gs_world_agree(world, GS_OK);
}
