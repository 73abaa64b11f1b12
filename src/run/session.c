#include "run/session.h"

#include <stdlib.h>
#include <string.h>

#include "comm/nccl_log.h"
#include "run/health.h"
#include "run/placement.h"

/* Left free on a GPU for what the libraries allocate later: cuBLAS's kernels, NCCL's buffers. */
#define LIBRARY_RESERVE (512 * GS_MIB)
#define NCCL_RESERVE (1536 * GS_MIB)

static gs_status describe_machine(gs_session *session, const gs_session_settings *settings)
{
    gs_world *world = session->world;
    gs_device *device = &session->device;
    int64_t bytes, for_nccl = device->kind == GS_DEVICE_CUDA ? NCCL_RESERVE : 0;
    GS_TRY(gs_world_agree(world, device->ops->free_memory(device, &bytes)));
    if (device->kind == GS_DEVICE_CUDA)
        bytes = bytes / session->gpu_sharers - LIBRARY_RESERVE;
    else
        bytes /= world->node_size;
    GS_TRY(gs_world_least(world, &bytes));
    double fullest = world->node_size;
    GS_TRY(gs_world_max(world, &fullest, 1));

    gs_machine *machine = &session->machine;
    *machine = session->replayed = gs_machine_typical(
        device->kind, gs_max(1, gs_min(bytes - for_nccl, settings->memory_limit)));
    if (world->size == 1)
        machine->memory = gs_max(1, gs_min(bytes, settings->memory_limit));
    gs_machine_set_nodes(machine, gs_nodes_found(world->node_of, world->size, (int)fullest));
    gs_machine_share(machine, device->kind, settings->share_gpu);
    return GS_OK;
}

static gs_status compare_devices(gs_session *session)
{
    char first[sizeof session->device.name];
    memcpy(first, session->device.name, sizeof first);
    GS_TRY(gs_world_broadcast(session->world, first, sizeof first));
    double lacks[GS_TYPE_COUNT + 1];
    for (int type = 0; type < GS_TYPE_COUNT; type++)
        lacks[type] = !session->device.has_type[type];
    lacks[GS_TYPE_COUNT] = strcmp(first, session->device.name) != 0;
    GS_TRY(gs_world_max(session->world, lacks, GS_COUNT(lacks)));
    for (int type = 0; type < GS_TYPE_COUNT; type++)
        session->has_type[type] = lacks[type] == 0;
    session->mixed = lacks[GS_TYPE_COUNT] > 0;
    double cache[] = {(double)session->device.cache_bytes, session->device.cache_bytes == 0};
    GS_TRY(gs_world_max(session->world, cache, GS_COUNT(cache)));
    session->cache_bytes = cache[1] > 0 ? 0 : (int64_t)cache[0];
    return GS_OK;
}

static gs_status gather_places(gs_session *session)
{
    gs_rank_place mine;
    gs_health_describe(session, &mine);
    return gs_world_gather(session->world, &mine, sizeof mine, &session->places);
}

gs_status gs_session_open(gs_session *session, gs_world *world, const gs_session_settings *settings)
{
    *session = (gs_session){.world = world,
                            .interconnect = settings->interconnect,
                            .transport_settings = {settings->message_bytes, false}};
    int cores;
    GS_TRY(gs_place_on_cpus(session, &cores));
    GS_TRY(gs_place_on_device(session, settings, cores));
    /* Shorter ones keep a socket busy both ways, but each costs a GPU a copy to wait for. */
    if (settings->message_bytes == GS_AUTO)
        session->transport_settings.message_bytes =
            session->device.kind == GS_DEVICE_CUDA ? GS_MIB : GS_MIB / 4;
    GS_TRY(compare_devices(session));
    GS_TRY(describe_machine(session, settings));
    session->spare_core = cores > gs_max(1, session->device.threads);
    gs_telemetry_open(&session->telemetry, session->device.pci);
    return gather_places(session);
}

void gs_session_close(gs_session *session)
{
    for (int kind = 0; kind < GS_TRANSPORT_KINDS; kind++)
        if (session->transports[kind].ops)
            session->transports[kind].ops->close(&session->transports[kind]);
    gs_telemetry_close(&session->telemetry);
    if (session->device.ops)
        session->device.ops->close(&session->device);
    free(session->places);
}

gs_status gs_session_transport(gs_session *session, gs_transport_kind kind,
                               gs_transport **transport)
{
    *transport = &session->transports[kind];
    if ((*transport)->ops)
        return GS_OK;
    if (kind == GS_TRANSPORT_NCCL && session->world->size > 1)
        GS_TRY(gs_nccl_log_capture(session->world->host));
    return gs_transport_open(*transport, kind, session->world, &session->device,
                             &session->transport_settings);
}

void gs_session_describe(gs_session *session, gs_provenance *provenance)
{
    char mpi[128];
    gs_mpi_version(mpi, sizeof mpi);
    gs_provenance_add(provenance, "mpi_version", "%s", mpi);
    session->device.ops->describe(&session->device, provenance);
    if (session->device.kind == GS_DEVICE_CUDA) {
        gs_nccl_describe(provenance);
        gs_provenance_add(provenance, "driver_version", "%s", session->places[0].driver);
        gs_provenance_add(provenance, "mpi_gpu_memory", "%s",
                          gs_mpi_takes_gpu_memory() ? "direct" : "staged");
    }
    provenance->memory_limit = session->machine.memory;
    provenance->ranks = session->world->size;
    provenance->places = session->places;
}
