#include "run/setup/placement.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "comm/launcher.h"
#include "comm/watchdog.h"
#include "device/resources.h"
#include "device/topology.h"

gs_status gs_place_on_cpus(gs_session *session, int *cores)
{
    gs_world *world = session->world;
    cpu_set_t mine = gs_cpus_allowed(), *theirs;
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

#define SET(name) name, name " is set"

/* Counts may name models, as in h100:4,a100:0. */
static bool counts_none(const char *value)
{
    GS_AUTO_FREE char *copy = gs_text_format("%s", value);
    for (char *rest = copy, *count; (count = strsep(&rest, ","));)
        if (strcmp(strrchr(count, ':') ? strrchr(count, ':') + 1 : count, "0") != 0)
            return false;
    return true;
}

static bool names_gpus(const char *value, bool counts)
{
    if (counts && counts_none(value))
        return false;
    return value[0] && value[0] != '-' && strcmp(value, "NoDevFiles") != 0 &&
           strcmp(value, "none") != 0 && strcmp(value, "void") != 0;
}

/* What says that this process was given a GPU, or NULL. */
static const char *sign_of_gpus(void)
{
    /* Those that do not count GPUs list them, from GPU 0. */
    static const struct {
        const char *name, *sign;
        bool counts;
    } variables[] = {{SET("SLURM_GPUS_ON_NODE"), true},    {SET("SLURM_STEP_GPUS"), false},
                     {SET("SLURM_JOB_GPUS"), false},       {SET("SLURM_GPUS"), true},
                     {SET("SLURM_GPUS_PER_NODE"), true},   {SET("SLURM_GPUS_PER_TASK"), true},
                     {SET("SLURM_GPUS_PER_SOCKET"), true}, {SET("SLURM_NTASKS_PER_GPU"), true},
                     {SET("CUDA_VISIBLE_DEVICES"), false}, {SET("NVIDIA_VISIBLE_DEVICES"), false}};
    const char *per_task = getenv("SLURM_TRES_PER_TASK"); /* as in cpu=4,gres/gpu:h100=1 */
    const char *gpus = per_task ? strstr(per_task, "gpu") : NULL;
    const char *end = gpus ? strchrnul(gpus, ',') : NULL;
    if (gpus && !(end[-1] == '0' && strchr(":=", end[-2])))
        return "SLURM_TRES_PER_TASK is set";
    for (int i = 0; i < GS_COUNT(variables); i++) {
        const char *value = getenv(variables[i].name);
        if (value && names_gpus(value, variables[i].counts))
            return variables[i].sign;
        if (value && strcmp(variables[i].name, "CUDA_VISIBLE_DEVICES") == 0)
            return NULL; /* the user hid them */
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

void gs_place_before_mpi(const gs_session_settings *settings)
{
    int local_rank = gs_launcher_local_rank(), count;
    gs_watch("starting CUDA");
    /* A failure here comes again once the ranks can agree on it. */
    if (settings->device != GS_DEVICE_HOST && local_rank >= 0 && gs_cuda_count(&count) == GS_OK)
        gs_cuda_select(local_rank % count);
    gs_unwatch();
}

/* The launcher's local ranks stand if they number the ranks that MPI finds on the node. */
static gs_status confirm_local_rank(const gs_world *world, int *local_rank)
{
    int *all;
    *local_rank = gs_launcher_local_rank();
    GS_TRY(gs_node_gather(world, local_rank, sizeof *local_rank, &all));
    bool numbers_them = true;
    for (int r = 0; r < world->node_size; r++) {
        numbers_them = numbers_them && all[r] >= 0 && all[r] < world->node_size;
        for (int other = 0; other < r; other++)
            numbers_them = numbers_them && all[other] != all[r];
    }
    free(all);
    if (!numbers_them)
        *local_rank = world->node_rank;
    return GS_OK;
}

static gs_status open_gpu(gs_session *session, int local_rank, int count)
{
    gs_watch("starting CUDA");
    gs_status status = gs_cuda_open(&session->device, local_rank % count);
    gs_unwatch();
    session->device.visible = count;
    return status;
}

/*
 * Slurm assigns ranks to the sockets in turn, while GPUs are numbered socket by socket, or in
 * reverse.
 */
static gs_status move_near_gpu(gs_session *session, int cores)
{
    const gs_world *world = session->world;
    gs_affinity mine = {gs_cpus_allowed(), gs_cpus_near(session->device.pci)}, *all;
    GS_TRY(gs_node_gather(world, &mine, sizeof mine, &all));
    cpu_set_t chosen;
    if (gs_cpus_choose(all, world->node_size, world->node_rank, cores > 1 ? 2 : 1, &chosen) &&
        gs_cpus_bind(&chosen))
        gs_cpus_format(&chosen, session->cpus, sizeof session->cpus);
    free(all);
    return GS_OK;
}

/* One thread unless asked for more: a rank that took whatever cores were free would grow weaker as
 * ranks are added, and that is no measure of scaling. */
static gs_status open_host(gs_session *session, int cores)
{
    int asked = gs_environment_number("SLURM_CPUS_PER_TASK", 1);
    asked = gs_environment_number("OMP_NUM_THREADS", asked);
    asked = gs_environment_number("OPENBLAS_NUM_THREADS", asked);
    const cpu_set_t cpus = gs_cpus_allowed();
    /* OpenMP would pin the threads of all such ranks to the same cores. */
    int64_t apart =
        !(gs_openmp_binds() && session->world->node_size > 1 && cores < CPU_COUNT(&cpus));
    GS_TRY(gs_world_least(session->world, &apart));
    int64_t threads = apart ? gs_max(1, gs_min(asked, cores)) : 1;
    GS_TRY(gs_world_least(session->world, &threads));
    if (threads < asked && session->world->prints)
        gs_log("%d BLAS threads were asked for, and each rank gets %d: %s", asked, (int)threads,
               apart
                   ? "some rank has no more cores, or was asked for fewer; give each more (mpirun "
                     "--bind-to none or --map-by slot:PE=N, srun --cpus-per-task)"
                   : "OMP_PROC_BIND would put all ranks on the same cores; unset it, or bind each "
                     "rank to cores of its own");
    GS_TRY(gs_world_agree(session->world, gs_host_open(&session->device, (int)threads)));
    session->device.node_ranks = session->world->node_size;
    return GS_OK;
}

static gs_status open_device(gs_session *session, int requested, int cores)
{
    gs_world *world = session->world;
    if (requested == GS_DEVICE_HOST)
        return open_host(session, cores);
    int count;
    gs_watch("looking for GPUs");
    gs_status found = gs_cuda_count(&count);
    const char *sign = sign_of_gpus();
    double wanted = requested == GS_DEVICE_CUDA || found == GS_OK || sign;
    GS_TRY(gs_world_max(world, &wanted, 1));
    if (wanted == 0) {
        if (world->prints && gs_device_built[GS_DEVICE_HOST])
            gs_log("no GPU (%s), so this runs on the host's CPUs", gs_error());
        return open_host(session, cores);
    }
    if (found != GS_OK && requested == GS_AUTO)
        found = GS_FAIL(GS_ERR_RUN,
                        "this job was given GPUs (%s) and cannot use them: %s; mend that, or pass "
                        "--device host to time the CPUs",
                        sign ? sign : "other ranks have one", gs_error());
    else if (found != GS_OK)
        gs_error_set("--device cuda: %s", gs_error());
    GS_TRY(gs_world_agree(world, found));
    int local_rank;
    GS_TRY(confirm_local_rank(world, &local_rank));
    return gs_world_agree(world, open_gpu(session, local_rank, count));
}

typedef struct {
    int rank;
    char uuid[48], pci[24];
} gpu_user;

/* Sharers are found by UUID, since every rank that sees only its own GPU calls it number 0. */
static gs_status find_sharers(gs_session *session, bool allowed)
{
    gs_world *world = session->world;
    gpu_user mine = {.rank = world->rank}, *users;
    GS_TEXT_SET(mine.uuid, "%s", session->device.uuid);
    GS_TEXT_SET(mine.pci, "%s", session->device.pci);
    GS_TRY(gs_node_gather(world, &mine, sizeof mine, &users));
    int first = world->rank;
    session->counts_energy = true;
    session->gpu_sharers = 0;
    for (int r = 0; r < world->node_size; r++) {
        if (strcmp(users[r].uuid, mine.uuid) == 0) {
            first = (int)gs_min(first, users[r].rank);
            session->gpu_sharers++;
        }
        if (r < world->node_rank && strcmp(users[r].pci, mine.pci) == 0)
            session->counts_energy = false;
    }
    free(users);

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
    if (session->device.kind != GS_DEVICE_CUDA)
        return GS_OK;
    GS_TRY(find_sharers(session, settings->share_gpu));
    return settings->keep_binding ? GS_OK : move_near_gpu(session, cores);
}
