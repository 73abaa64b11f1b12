#include "run/setup/health.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "comm/fabric/counters.h"
#include "comm/launcher.h"
#include "device/topology.h"

/* The NUMA node of the GPU; empty where it is no nearer to one than to another. */
static void find_gpu_numa(const char *pci, char *text, size_t size)
{
    const cpu_set_t near = gs_cpus_near(pci);
    gs_numa_nodes_format(&near, text, size);
    if (!pci[0] || strchr(text, ','))
        text[0] = '\0';
}

void gs_health_describe(const gs_session *session, gs_rank_place *place)
{
    const gs_device *device = &session->device;
    *place = (gs_rank_place){0};
    GS_TEXT_SET(place->host, "%s", session->world->host);
    GS_TEXT_SET(place->cpus, "%s", session->cpus);
    if (device->kind == GS_DEVICE_CUDA)
        GS_TEXT_SET(place->gpu_name, "%s", device->name);
    GS_TEXT_SET(place->gpu_uuid, "%s", device->uuid);
    GS_TEXT_SET(place->pci, "%s", device->pci);
    gs_telemetry_driver(&session->telemetry, place->driver, sizeof place->driver);
    find_gpu_numa(device->pci, place->gpu_numa, sizeof place->gpu_numa);
    const cpu_set_t cpus = gs_cpus_allowed();
    gs_numa_nodes_format(&cpus, place->numa, sizeof place->numa);
    gs_counters_rates("", place->link_rates, sizeof place->link_rates);
    for (int round = 0; round < GS_PROBE_ROUNDS; round++)
        place->probe[round] = (gs_pair){NAN, NAN, NAN};
}

static bool is_far(const gs_rank_place *place)
{
    GS_AUTO_FREE char *list = gs_text_format(",%s,", place->numa);
    GS_AUTO_FREE char *wanted = gs_text_format(",%s,", place->gpu_numa);
    return place->numa[0] && place->gpu_numa[0] && !strstr(list, wanted);
}

typedef struct {
    const gs_rank_place *places;
    gs_place_order *order;
} sorting;

static int by_place(const void *left, const void *right, void *context)
{
    const gs_rank_kind *a = left, *b = right;
    const sorting *s = context;
    int order = s->order(&s->places[a->first], &s->places[b->first]);
    return order ? order : a->first - b->first;
}

static int by_rarity(const void *left, const void *right)
{
    const gs_rank_kind *a = left, *b = right;
    return a->count != b->count ? a->count - b->count : a->first - b->first;
}

gs_rank_kind *gs_health_kinds(const gs_session *session, gs_place_order *order, int *count)
{
    const gs_rank_place *places = session->places;
    int ranks = session->world->size;
    gs_rank_kind *kinds = malloc((size_t)ranks * sizeof *kinds);
    *count = 0;
    if (!kinds)
        return NULL;
    for (int r = 0; r < ranks; r++)
        kinds[r] = (gs_rank_kind){r, 1};
    qsort_r(kinds, (size_t)ranks, sizeof *kinds, by_place, &(sorting){places, order});
    for (int i = 0; i < ranks; i++) {
        if (*count > 0 && order(&places[kinds[*count - 1].first], &places[kinds[i].first]) == 0)
            kinds[*count - 1].count++;
        else
            kinds[(*count)++] = kinds[i];
    }
    qsort(kinds, (size_t)*count, sizeof *kinds, by_rarity);
    return kinds;
}

char *gs_health_name(const gs_session *session, gs_rank_kind kind)
{
    char *name = gs_text_format("rank %d on %s", kind.first, session->places[kind.first].host);
    if (kind.count > 1)
        gs_text_add(&name, " and %d more", kind.count - 1);
    return name;
}

static int by_model(const gs_rank_place *a, const gs_rank_place *b)
{
    return strcmp(a->gpu_name, b->gpu_name);
}

static int by_driver(const gs_rank_place *a, const gs_rank_place *b)
{
    return strcmp(a->driver, b->driver);
}

/*
 * Compares the rarest kind of rank with the commonest, since rank 0 may be the odd one out. The
 * text that they differ in lies `field` bytes into a place.
 */
static bool warn_of_mix(const gs_session *session, gs_place_order *order, size_t field,
                        const char *what, const char *cure)
{
    int count;
    gs_rank_kind *kinds = gs_health_kinds(session, order, &count);
    if (count > 1) {
        GS_AUTO_FREE char *odd = gs_health_name(session, kinds[0]);
        GS_AUTO_FREE char *usual = gs_health_name(session, kinds[count - 1]);
        gs_log("the %s differ: '%s' for %s, '%s' for %s; %s", what,
               (const char *)&session->places[kinds[0].first] + field, odd,
               (const char *)&session->places[kinds[count - 1].first] + field, usual, cure);
    }
    free(kinds);
    return count > 1;
}

static bool warn_of_far_cpus(const gs_session *session)
{
    gs_rank_kind far = {0};
    for (int r = 0; r < session->world->size; r++)
        if (is_far(&session->places[r]) && far.count++ == 0)
            far.first = r;
    if (far.count == 0)
        return false;
    GS_AUTO_FREE char *name = gs_health_name(session, far);
    gs_log("the CPUs are far from the GPU for %s (NUMA node %s, and the GPU on %s); give the job "
           "CPUs beside each GPU (sbatch --exclusive), or bind each rank there (srun --cpu-bind)",
           name, session->places[far.first].numa, session->places[far.first].gpu_numa);
    return true;
}

static int warn_of_places(const gs_session *session)
{
    int count = warn_of_far_cpus(session);
    count += warn_of_mix(session, by_model, offsetof(gs_rank_place, gpu_name), "GPUs",
                         "ask for one kind of node (sbatch --constraint)");
    return count + warn_of_mix(session, by_driver, offsetof(gs_rank_place, driver), "drivers",
                               "leave out the odd nodes (sbatch --exclude), and tell the site");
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
        {on_gpus && session->device.visible == 1 && session->world->node_size > 1 &&
             !session->transport_settings.gpus_shared && gs_launcher_binds_gpus(),
         "Slurm shows each rank its own GPU alone, and under cgroups NCCL then fails with 'invalid "
         "device ordinal'; add --gpu-bind=none, or ask for --gpus-per-node"},
        {session->oversubscribed, "there are more ranks than cores, so their times say nothing "
                                  "about scaling; start fewer ranks on a node"},
        {on_gpus && session->world->size > 1 && !session->spare_core && !session->oversubscribed,
         "a rank has one core, which NCCL's and MPI's threads must share; give it two or more "
         "(srun --cpus-per-task, mpirun --bind-to none)"}};
    int count = warn_of_places(session);
    for (int i = 0; i < GS_COUNT(doubts); i++) {
        if (doubts[i].holds)
            gs_log("%s", doubts[i].text);
        count += doubts[i].holds;
    }
    return count;
}
