#include "run/health.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "comm/counters.h"
#include "device/resources.h"

/* The NUMA node of the GPU; empty where it has none. */
static void find_gpu_numa(const char *pci, char *text, size_t size)
{
    char path[128] = "";
    gs_text_append(path, sizeof path, "/sys/bus/pci/devices/%s/numa_node", pci);
    for (char *c = path; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    if (!pci[0] || !gs_text_read_line(path, "", text, size) || text[0] == '-')
        text[0] = '\0';
}

void gs_health_describe(const gs_session *session, gs_rank_place *place)
{
    const gs_device *device = &session->device;
    *place = (gs_rank_place){0};
    gs_text_copy(place->host, sizeof place->host, session->world->host);
    gs_text_copy(place->cpus, sizeof place->cpus, session->cpus);
    if (device->kind == GS_DEVICE_CUDA)
        gs_text_copy(place->gpu_name, sizeof place->gpu_name, device->name);
    gs_text_copy(place->gpu_uuid, sizeof place->gpu_uuid, device->uuid);
    gs_text_copy(place->pci, sizeof place->pci, device->pci);
    gs_telemetry_driver(&session->telemetry, place->driver, sizeof place->driver);
    find_gpu_numa(device->pci, place->gpu_numa, sizeof place->gpu_numa);
    gs_numa_nodes_format(place->numa, sizeof place->numa);
    gs_counters_rates("", place->link_rates, sizeof place->link_rates);
    for (int round = 0; round < GS_PROBE_ROUNDS; round++)
        place->probe[round] = (gs_pair){NAN, NAN, NAN};
}

static bool is_far(const gs_rank_place *place)
{
    char list[sizeof place->numa + 2] = "", wanted[sizeof place->gpu_numa + 2] = "";
    gs_text_append(list, sizeof list, ",%s,", place->numa);
    gs_text_append(wanted, sizeof wanted, ",%s,", place->gpu_numa);
    return place->numa[0] && place->gpu_numa[0] && !strstr(list, wanted);
}

static int warn_of_places(const gs_rank_place *places, int ranks)
{
    int far = 0, model = 0, driver = 0;
    for (const gs_rank_place *p = places; p < places + ranks; p++) {
        int rank = (int)(p - places);
        if (is_far(p) && !far++)
            gs_log("rank %d on %s runs on NUMA node %s, and its GPU is on node %s; bind each rank "
                   "near its GPU (srun --cpu-bind), or not at all",
                   rank, p->host, p->numa, p->gpu_numa);
        if (strcmp(p->gpu_name, places->gpu_name) != 0 && !model++)
            gs_log("rank %d on %s has the %s, and rank 0 the %s; ask for one kind of node (sbatch "
                   "--constraint)",
                   rank, p->host, p->gpu_name, places->gpu_name);
        if (strcmp(p->driver, places->driver) != 0 && !driver++)
            gs_log(
                "rank %d on %s has driver '%s', and rank 0 '%s'; leave out the odd nodes (sbatch "
                "--exclude), and tell the site",
                rank, p->host, p->driver, places->driver);
    }
    return (far > 0) + (model > 0) + (driver > 0);
}

int gs_health_warn(const gs_session *session)
{
    bool on_gpus = session->device.kind == GS_DEVICE_CUDA;
    const struct {
        bool holds;
        const char *text;
    } doubts[] = {
        {session->mixed && !on_gpus,
         "the ranks' CPUs are not all one model; ask for one kind of node (sbatch --constraint)"},
        {session->transport_settings.gpus_shared,
         "ranks take turns on a GPU, so their times say nothing about scaling; start one rank for "
         "each GPU"},
        {session->oversubscribed, "there are more ranks than cores, so their times say nothing "
                                  "about scaling; start fewer ranks on a node"},
        {on_gpus && session->world->size > 1 && !session->spare_core && !session->oversubscribed,
         "a rank has one core, which NCCL's and MPI's threads must share; give it two or more "
         "(srun "
         "--cpus-per-task, mpirun --bind-to none)"}};
    int count = warn_of_places(session->places, session->world->size);
    for (int i = 0; i < GS_COUNT(doubts); i++) {
        if (doubts[i].holds)
            gs_log("%s", doubts[i].text);
        count += doubts[i].holds;
    }
    return count;
}
