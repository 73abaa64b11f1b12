#include "comm/world.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/sizes.h"
#include "base/text.h"
#include "comm/launcher.h"
#include "comm/watchdog.h"

#define WATCH(function) gs_watch_ranks("waiting for the other ranks in " #function)
/*
 * A rank that is blocked in a call cannot send heartbeats, so only the calls that start and end MPI
 * block.
 */
#define BLOCK(function, ...) (WATCH(function), waited(GS_MPI(function, __VA_ARGS__)))
#define POLL(world, function, ...)                                                                 \
    (WATCH(function), waited(polled(world, function(__VA_ARGS__, &request), #function)))

static MPI_Request request; /* of the call that is being polled */

static gs_status waited(gs_status status)
{
    gs_unwatch();
    return status;
}

static gs_status polled(const gs_world *world, int error, const char *call)
{
    for (int done = 0; error == MPI_SUCCESS && !done;) {
        gs_heartbeat_keep(world->heartbeat);
        error = MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        if (!done && world->yields)
            sched_yield();
    }
    return gs_mpi_checked(error, call);
}

gs_status gs_mpi_checked(int error, const char *call)
{
    if (error == MPI_SUCCESS)
        return GS_OK;
    char text[MPI_MAX_ERROR_STRING] = "";
    int length;
    MPI_Error_string(error, text, &length);
    return GS_FAIL(GS_ERR_RUN, "%s: %s", call, text);
}

void gs_mpi_version(char *text, size_t size)
{
    char version[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length;
    MPI_Get_library_version(version, &length);
    version[strcspn(version, ",\n")] = '\0';
    for (char *tab; (tab = strchr(version, '\t'));)
        *tab = ' ';
    for (char *gap; (gap = strstr(version, "  "));)
        memmove(gap, gap + 1, strlen(gap));
    gs_text_copy(text, size, gs_text_trim(version));
}

static gs_status find_node(gs_world *world)
{
    GS_TRY(BLOCK(MPI_Comm_split_type, world->all, MPI_COMM_TYPE_SHARED, world->rank, MPI_INFO_NULL,
                 &world->node));
    GS_TRY(GS_MPI(MPI_Comm_rank, world->node, &world->node_rank));
    GS_TRY(GS_MPI(MPI_Comm_size, world->node, &world->node_size));
    int first = world->rank;
    GS_TRY(BLOCK(MPI_Bcast, &first, 1, MPI_INT, 0, world->node));
    world->node_of = malloc((size_t)world->size * sizeof first);
    if (!world->node_of)
        return GS_NO_MEMORY();
    GS_TRY(BLOCK(MPI_Allgather, &first, 1, MPI_INT, world->node_of, 1, MPI_INT, world->all));
    for (int rank = 0; rank < world->size; rank++)
        world->nodes += world->node_of[rank] == rank;
    return GS_OK;
}

#define LAUNCHER_CURE                                                                              \
    "use the mpirun of %s, or srun with the right --mpi (see srun --mpi=list; Open MPI needs "     \
    "pmix)"

/* MPI_Init may end the process without returning, so the cure has to be given ahead of it. */
static void warn_of_launcher(gs_launcher launcher, const char *mpi)
{
    if (launcher.rank == 0)
        gs_log(
            "the launcher (%s) does not seem to match MPI; if MPI fails to start, " LAUNCHER_CURE,
            launcher.source, mpi);
    else
        sleep(1); /* the first rank to fail makes the launcher kill the one that prints */
}

gs_status gs_world_watch(gs_world *world, double timeout_s)
{
    gs_launcher launcher = gs_launcher_find();
    *world = (gs_world){.all = MPI_COMM_WORLD, .size = 1, .prints = launcher.rank == 0};
    gethostname(world->host, sizeof world->host - 1);
    gs_utf8_mend(world->host);
    return gs_watchdog_start(timeout_s, launcher.rank, world->host);
}

gs_status gs_world_join(gs_world *world, double timeout_s)
{
    gs_launcher launcher = gs_launcher_find();
    char mpi[128];
    gs_mpi_version(mpi, sizeof mpi);
    if (gs_launcher_is_doubtful(launcher, mpi))
        warn_of_launcher(launcher, mpi);
    int threading;
    GS_TRY(BLOCK(MPI_Init_thread, NULL, NULL, MPI_THREAD_FUNNELED, &threading));
    world->started = true;
    GS_TRY(GS_MPI(MPI_Comm_set_errhandler, world->all, MPI_ERRORS_RETURN));
    GS_TRY(GS_MPI(MPI_Comm_rank, world->all, &world->rank));
    GS_TRY(GS_MPI(MPI_Comm_size, world->all, &world->size));
    if (world->size == 1 && launcher.size > 1)
        return GS_FAIL(GS_ERR_INPUT,
                       "the launcher started %d processes (%s), but MPI sees each as a job of its "
                       "own; " LAUNCHER_CURE,
                       launcher.size, launcher.source, mpi);
    world->prints = world->rank == 0;
    gs_watchdog_set_rank(world->rank);
    char(*hosts)[GS_HOST_MAX] = NULL;
    gs_status status = gs_world_gather(world, world->host, sizeof world->host, &hosts);
    if (status != GS_OK) {
        free(hosts);
        return status;
    }
    GS_TRY(gs_heartbeat_open(&world->heartbeat, world->rank, world->size, hosts, timeout_s));
    return find_node(world);
}

static void end_heartbeat(const gs_world *world)
{
    gs_watch_ranks("waiting for the other ranks to end");
    while (!gs_heartbeat_dismiss(world->heartbeat))
        gs_heartbeat_keep(world->heartbeat);
    gs_world_barrier(world);
}

void gs_world_close(gs_world *world, gs_status status)
{
    bool failed = status == GS_ERR_RUN || status == GS_ERR_INPUT;
    if (failed && world->size > 1 && !world->failure_shared) {
        gs_log("rank %d on %s: %s", world->rank, world->host, gs_error());
        gs_watchdog_save();
        gs_watch("ending the job");
        MPI_Abort(world->all, status);
    }
    if (status != GS_OK && world->prints)
        gs_log("%s", gs_error());
    else if (status != GS_OK && world->size == 1)
        /* A job of its own: the first to exit makes the launcher kill the one that prints. */
        sleep(1);
    if (world->heartbeat)
        end_heartbeat(world);
    fflush(NULL);
    gs_watchdog_settle(status); /* the first rank to exit may have the launcher signal the rest */
    if (world->started)
        BLOCK(MPI_Finalize, );
    gs_watchdog_stop();
    gs_heartbeat_free(world->heartbeat);
    free(world->node_of);
}

gs_status gs_world_agree(gs_world *world, gs_status status)
{
    world->failure_shared = false;
    int64_t first = status == GS_OK ? world->size : world->rank;
    struct {
        gs_status status;
        char host[GS_HOST_MAX], message[GS_MESSAGE_MAX];
    } failure = {.status = status};
    gs_text_copy(failure.message, sizeof failure.message, gs_error());
    gs_text_copy(failure.host, sizeof failure.host, world->host);
    GS_TRY(gs_world_least(world, &first));
    gs_heartbeat_clear(world->heartbeat);
    if (first == world->size)
        return GS_OK;

    double count = status != GS_OK;
    GS_TRY(gs_world_sum(world, &count, 1));
    GS_TRY(POLL(world, MPI_Ibcast, &failure, sizeof failure, MPI_BYTE, (int)first, world->all));
    world->failure_shared = true;
    /* Rank 0 alone reads and writes the files, and a bad name is no fault of its host. */
    if (count == world->size || (first == 0 && count == 1 && failure.status == GS_ERR_INPUT))
        return GS_FAIL(failure.status, "%s", failure.message);
    if (count == 1)
        return GS_FAIL(failure.status, "rank %d on %s: %s", (int)first, failure.host,
                       failure.message);
    return GS_FAIL(failure.status, "rank %d on %s, and %d more: %s", (int)first, failure.host,
                   (int)count - 1, failure.message);
}

gs_status gs_world_barrier(const gs_world *world)
{
    return POLL(world, MPI_Ibarrier, world->all);
}

gs_status gs_world_broadcast(const gs_world *world, void *data, int bytes)
{
    return POLL(world, MPI_Ibcast, data, bytes, MPI_BYTE, 0, world->all);
}

gs_status gs_world_max(const gs_world *world, double *values, int count)
{
    return POLL(world, MPI_Iallreduce, MPI_IN_PLACE, values, count, MPI_DOUBLE, MPI_MAX,
                world->all);
}

gs_status gs_world_sum(const gs_world *world, double *values, int count)
{
    return POLL(world, MPI_Iallreduce, MPI_IN_PLACE, values, count, MPI_DOUBLE, MPI_SUM,
                world->all);
}

gs_status gs_world_least(const gs_world *world, int64_t *value)
{
    return POLL(world, MPI_Iallreduce, MPI_IN_PLACE, value, 1, MPI_INT64_T, MPI_MIN, world->all);
}

/* The ranks from this one on whose bytes pass through it, on their way up a binomial tree. */
static int subtree(const gs_world *world, int rank)
{
    return rank == 0 ? world->size : (int)gs_min(rank & -rank, world->size - rank);
}

static gs_status pass_up(const gs_world *world, char *room, int bytes)
{
    int rank = world->rank, ranks = subtree(world, rank);
    for (int child = 1; child < ranks; child *= 2)
        GS_TRY(gs_world_receive(world, rank + child, room + (size_t)child * (size_t)bytes,
                                subtree(world, rank + child) * bytes));
    return rank == 0 ? GS_OK : gs_world_send(world, rank & (rank - 1), room, ranks * bytes);
}

/* Open MPI's MPI_Igather would connect every rank to rank 0. */
gs_status gs_world_gather(const gs_world *world, const void *mine, int bytes, void *all)
{
    void *room = NULL;
    memcpy(all, &room, sizeof room);
    if ((int64_t)bytes * (world->size / 2) > INT_MAX)
        return GS_FAIL(GS_ERR_RUN, "cannot gather %d bytes from each of %d ranks", bytes,
                       world->size);
    room = malloc((size_t)subtree(world, world->rank) * (size_t)bytes);
    if (!room)
        return GS_NO_MEMORY();
    memcpy(room, mine, (size_t)bytes);
    gs_status status = pass_up(world, room, bytes);
    if (world->rank == 0)
        memcpy(all, &room, sizeof room);
    else
        free(room);
    return status;
}

gs_status gs_node_gather(const gs_world *world, const void *mine, int bytes, void *all)
{
    void *room = malloc((size_t)world->node_size * (size_t)bytes);
    memcpy(all, &room, sizeof room);
    if (!room)
        return GS_NO_MEMORY();
    return POLL(world, MPI_Iallgather, mine, bytes, MPI_BYTE, room, bytes, MPI_BYTE, world->node);
}

gs_status gs_world_send(const gs_world *world, int to, const void *data, int bytes)
{
    return POLL(world, MPI_Issend, data, bytes, MPI_BYTE, to, GS_TAG_WORLD, world->all);
}

gs_status gs_world_receive(const gs_world *world, int from, void *data, int bytes)
{
    return POLL(world, MPI_Irecv, data, bytes, MPI_BYTE, from, GS_TAG_WORLD, world->all);
}
