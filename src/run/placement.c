#include "run/placement.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "comm/launcher.h"
#include "comm/watchdog.h"
#include "device/resources.h"

gs_status gs_place_on_cpus(gs_session *session, int *cores)
{
    gs_world *world = session->world;
    cpu_set_t mine, *theirs;
    if (sched_getaffinity(0, sizeof mine, &mine) != 0)
        memset(&mine, 0xFF, sizeof mine); /* more CPUs than the set holds */
    gs_cpus_format(&mine, session->cpus, sizeof session->cpus);
    GS_TRY(gs_node_gather(world, &mine, sizeof mine, &theirs));

    /* The ranks that may run where this one does, and the CPUs that they have between them. */
    cpu_set_t pool = mine, common;
    int rivals = 0;
    for (int r = 0; r < world->node_size; r++) {
        CPU_AND(&common, &mine, &theirs[r]);
        if (r == world->node_rank || CPU_COUNT(&common) > 0) {
            CPU_OR(&pool, &pool, &theirs[r]);
            rivals++;
        }
    }
    free(theirs);
    int64_t share = gs_min(CPU_COUNT(&mine), CPU_COUNT(&pool) / gs_max(1, rivals));
    share = gs_min(share, gs_limit_cores() / world->node_size);
    GS_TRY(gs_world_least(world, &share));
    session->oversubscribed = world->yields = share == 0;
    *cores = (int)share;
    return GS_OK;
}

/* Why this process seems to have been given a GPU, or NULL. */
static const char *sign_of_gpus(void)
{
    if (gs_environment_number("SLURM_GPUS_ON_NODE", 0) > 0)
        return "SLURM_GPUS_ON_NODE is set";
    if (gs_environment_number("SLURM_STEP_GPUS", -1) >= 0)
        return "SLURM_STEP_GPUS is set";
    if (gs_environment_number("SLURM_JOB_GPUS", -1) >= 0)
        return "SLURM_JOB_GPUS is set";
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (visible) {
        bool hidden = !visible[0] || visible[0] == '-' || strcmp(visible, "NoDevFiles") == 0;
        return hidden ? NULL : "CUDA_VISIBLE_DEVICES is set";
    }
    /* Slurm's cgroup denies a job the device files of the GPUs that it was not given. */
    glob_t files = {0};
    bool usable = false;
    if (gs_device_built[GS_DEVICE_CUDA] && glob("/dev/nvidia[0-9]*", 0, NULL, &files) == 0)
        for (size_t i = 0; i < files.gl_pathc; i++)
            usable = usable || access(files.gl_pathv[i], R_OK | W_OK) == 0;
    globfree(&files);
    return usable ? "/dev/nvidia* is open to it" : NULL;
}

static gs_status open_gpu(gs_session *session, int count)
{
    gs_watch("starting CUDA");
    gs_status status = gs_cuda_open(&session->device, session->world->node_rank % count);
    gs_unwatch();
    return status;
}

/* One thread unless asked for more: a rank that took whatever cores were free would grow weaker as
 * ranks are added, and that is no measure of scaling. */
static gs_status open_host(gs_session *session, int cores)
{
    int64_t threads = gs_environment_number("SLURM_CPUS_PER_TASK", 1);
    threads = gs_environment_number("OMP_NUM_THREADS", (int)threads);
    threads = gs_environment_number("OPENBLAS_NUM_THREADS", (int)threads);
    threads = gs_max(1, gs_min(threads, cores));
    GS_TRY(gs_world_least(session->world, &threads));
    return gs_world_agree(session->world, gs_host_open(&session->device, (int)threads));
}

static gs_status open_device(gs_session *session, int wish, int cores)
{
    gs_world *world = session->world;
    if (wish == GS_DEVICE_HOST)
        return open_host(session, cores);
    int count;
    gs_watch("looking for GPUs");
    gs_status found = gs_cuda_count(&count);
    const char *sign = sign_of_gpus();
    double wanted = wish == GS_DEVICE_CUDA || found == GS_OK || sign;
    GS_TRY(gs_world_max(world, &wanted, 1));
    if (wanted == 0) {
        if (world->speaks && gs_device_built[GS_DEVICE_HOST])
            gs_log("no GPU (%s), so this runs on the host's CPUs", gs_error());
        return open_host(session, cores);
    }
    if (found != GS_OK && wish == GS_AUTO)
        found = GS_FAIL(GS_ERR_RUN,
                        "this job was given GPUs (%s) and cannot use them: %s; mend that, or pass "
                        "--device host to time the CPUs",
                        sign ? sign : "other ranks have one", gs_error());
    else if (found != GS_OK)
        gs_error_set("--device cuda: %s", gs_error());
    return gs_world_agree(world, found == GS_OK ? open_gpu(session, count) : found);
}

typedef struct {
    int rank;
    char uuid[48], pci[24];
} seat;

/* By UUID: a rank that sees only its own GPU calls it number 0, like every other. */
static gs_status find_sharers(gs_session *session, bool allowed)
{
    gs_world *world = session->world;
    seat mine = {.rank = world->rank}, *seats;
    gs_text_copy(mine.uuid, sizeof mine.uuid, session->device.uuid);
    gs_text_copy(mine.pci, sizeof mine.pci, session->device.pci);
    GS_TRY(gs_node_gather(world, &mine, sizeof mine, &seats));
    int first = world->rank;
    session->counts_energy = true;
    session->gpu_sharers = 0;
    for (int r = 0; r < world->node_size; r++) {
        if (strcmp(seats[r].uuid, mine.uuid) == 0) {
            first = (int)gs_min(first, seats[r].rank);
            session->gpu_sharers++;
        }
        if (r < world->node_rank && strcmp(seats[r].pci, mine.pci) == 0)
            session->counts_energy = false;
    }
    free(seats);

    double shared = session->gpu_sharers > 1;
    GS_TRY(gs_world_max(world, &shared, 1));
    session->transport_settings.gpus_shared = shared > 0;
    gs_status status = GS_OK;
    if (!allowed && first != world->rank)
        status = GS_FAIL(GS_ERR_INPUT,
                         "ranks %d and %d are on the same GPU (%s); start one rank per GPU and let "
                         "each node's ranks see all its GPUs (Slurm: --ntasks-per-node equal to "
                         "--gpus-per-node), or pass --share-gpu to test",
                         first, world->rank, mine.uuid);
    return gs_world_agree(world, status);
}

gs_status gs_place_on_device(gs_session *session, const gs_session_settings *settings, int cores)
{
    GS_TRY(open_device(session, settings->device, cores));
    if (session->device.kind == GS_DEVICE_CUDA)
        return find_sharers(session, settings->share_gpu);
    return GS_OK;
}
