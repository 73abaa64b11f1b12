#include "comm/heartbeat.h"

#include <stdlib.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/text.h"
#include "comm/watchdog.h"

enum { BEATS_OF_TIMEOUT = 8, BEATS_OF_WARNING = 6, BEATS_OF_SILENCE = 4, LISTED = 4 };

struct gs_heartbeat {
    int rank, size;
    double beat_s;
    bool dismissed, warned;
    double acted; /* when this rank last sent; on rank 0, when it last went through the list */
    MPI_Request answer;
    char (*hosts)[GS_HOST_MAX];
    double heard[]; /* on rank 0: when each rank was last heard */
};

gs_status gs_heartbeat_open(gs_heartbeat **heartbeat, int rank, int size,
                            char (*hosts)[GS_HOST_MAX], double timeout_s)
{
    *heartbeat = calloc(1, sizeof **heartbeat + (rank == 0 ? (size_t)size : 0) * sizeof(double));
    if (!*heartbeat) {
        free(hosts);
        return GS_NO_MEMORY();
    }
    **heartbeat = (gs_heartbeat){rank, size, timeout_s / BEATS_OF_TIMEOUT,
                                 .answer = MPI_REQUEST_NULL, .hosts = hosts};
    struct rlimit files; /* over TCP, each rank that answers takes one of rank 0's */
    if (rank == 0 && getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur < 2 * (rlim_t)size)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    return GS_OK;
}

/* Errors are ignored here, since a broken link is what the heartbeat exists to find. */
static bool was_heard(gs_heartbeat *heartbeat)
{
    int done = 0;
    MPI_Test(&heartbeat->answer, &done, MPI_STATUS_IGNORE);
    return done;
}

/* A synchronous send ends when rank 0 takes it, which shows in turn that rank 0 is there. */
static void answer(gs_heartbeat *heartbeat, double now)
{
    bool heard = was_heard(heartbeat);
    gs_watchdog_blame(
        !heard && now - heartbeat->acted > BEATS_OF_SILENCE * heartbeat->beat_s ? "rank 0" : "");
    if (heard && !heartbeat->dismissed && now - heartbeat->acted > heartbeat->beat_s) {
        MPI_Issend(NULL, 0, MPI_BYTE, 0, GS_TAG_HEARTBEAT, MPI_COMM_WORLD, &heartbeat->answer);
        heartbeat->acted = now;
    }
}

static void listen_to_all(gs_heartbeat *heartbeat, double now)
{
    for (int found = 1; found;) {
        MPI_Status from;
        if (MPI_Iprobe(MPI_ANY_SOURCE, GS_TAG_HEARTBEAT, MPI_COMM_WORLD, &found, &from) !=
                MPI_SUCCESS ||
            !found)
            return;
        MPI_Recv(NULL, 0, MPI_BYTE, from.MPI_SOURCE, GS_TAG_HEARTBEAT, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
        heartbeat->heard[from.MPI_SOURCE] = now;
    }
}

static void name_the_silent(gs_heartbeat *heartbeat, double now, double waited)
{
    GS_AUTO_FREE char *names = gs_text_empty();
    int silent = 0;
    for (int rank = 1; rank < heartbeat->size; rank++)
        if (now - heartbeat->heard[rank] > BEATS_OF_SILENCE * heartbeat->beat_s &&
            ++silent <= LISTED)
            gs_text_join(&names, ", ", "rank %d on %s", rank, heartbeat->hosts[rank]);
    if (silent > LISTED)
        gs_text_add(&names, " and %d more", silent - LISTED);
    gs_watchdog_blame(names);
    heartbeat->acted = now;
    /* A rank that began to wait earlier ends the job first, and some launchers then kill this one.
     */
    bool due = silent > 0 && waited > BEATS_OF_WARNING * heartbeat->beat_s;
    if (due && !heartbeat->warned)
        gs_log("%.3g s of --timeout have gone by without word from %s", waited, names);
    heartbeat->warned = due;
}

void gs_heartbeat_clear(gs_heartbeat *heartbeat)
{
    if (heartbeat && heartbeat->rank == 0)
        listen_to_all(heartbeat, gs_now());
}

void gs_heartbeat_keep(gs_heartbeat *heartbeat)
{
    double waited = gs_watchdog_waited_for_ranks();
    if (!heartbeat || (waited < heartbeat->beat_s && !heartbeat->dismissed))
        return;
    double now = gs_now();
    if (heartbeat->rank != 0) {
        answer(heartbeat, now);
        return;
    }
    listen_to_all(heartbeat, now);
    if (waited > 3 * heartbeat->beat_s && now - heartbeat->acted > heartbeat->beat_s / 2)
        name_the_silent(heartbeat, now, waited);
}

bool gs_heartbeat_dismiss(gs_heartbeat *heartbeat)
{
    heartbeat->dismissed = true;
    return was_heard(heartbeat);
}

void gs_heartbeat_free(gs_heartbeat *heartbeat)
{
    if (heartbeat)
        free(heartbeat->hosts);
    free(heartbeat);
}
