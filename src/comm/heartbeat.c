#include "comm/heartbeat.h"

#include <stdlib.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/text.h"
#include "comm/watchdog.h"

enum { BEATS_OF_TIMEOUT = 8, BEATS_OF_WARNING = 6, BEATS_OF_SILENCE = 4, LISTED = 4 };

struct gs_roll {
    int rank, size;
    double beat_s;
    bool dismissed, warned;
    double acted; /* when this rank last sent; on rank 0, when it last went through the list */
    MPI_Request answer;
    char (*hosts)[GS_HOST_MAX];
    double heard[]; /* on rank 0: when, from each rank */
};

gs_status gs_roll_open(gs_roll **roll, int rank, int size, char (*hosts)[GS_HOST_MAX],
                       double timeout_s)
{
    *roll = calloc(1, sizeof **roll + (rank == 0 ? (size_t)size : 0) * sizeof(double));
    if (!*roll) {
        free(hosts);
        return GS_NO_MEMORY();
    }
    **roll = (gs_roll){rank, size, timeout_s / BEATS_OF_TIMEOUT, .answer = MPI_REQUEST_NULL,
                       .hosts = hosts};
    struct rlimit files; /* over TCP, each rank that answers takes one of rank 0's */
    if (rank == 0 && getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur < 2 * (rlim_t)size)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    return GS_OK;
}

/* Errors are passed over here: a broken link is what the roll is for. */
static bool was_heard(gs_roll *roll)
{
    int done = 0;
    MPI_Test(&roll->answer, &done, MPI_STATUS_IGNORE);
    return done;
}

/* A synchronous send ends when rank 0 takes it, which shows in turn that rank 0 is there. */
static void answer(gs_roll *roll, double now)
{
    bool heard = was_heard(roll);
    gs_watchdog_blame(!heard && now - roll->acted > BEATS_OF_SILENCE * roll->beat_s ? "rank 0"
                                                                                    : "");
    if (heard && !roll->dismissed && now - roll->acted > roll->beat_s) {
        MPI_Issend(NULL, 0, MPI_BYTE, 0, GS_TAG_ROLL, MPI_COMM_WORLD, &roll->answer);
        roll->acted = now;
    }
}

static void listen_to_all(gs_roll *roll, double now)
{
    for (int found = 1; found;) {
        MPI_Status from;
        if (MPI_Iprobe(MPI_ANY_SOURCE, GS_TAG_ROLL, MPI_COMM_WORLD, &found, &from) != MPI_SUCCESS ||
            !found)
            return;
        MPI_Recv(NULL, 0, MPI_BYTE, from.MPI_SOURCE, GS_TAG_ROLL, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
        roll->heard[from.MPI_SOURCE] = now;
    }
}

static void name_the_silent(gs_roll *roll, double now, double waited)
{
    char names[GS_MESSAGE_MAX / 2] = "";
    int silent = 0;
    for (int rank = 1; rank < roll->size; rank++)
        if (now - roll->heard[rank] > BEATS_OF_SILENCE * roll->beat_s && ++silent <= LISTED)
            gs_text_append(names, sizeof names, "%srank %d on %s", silent > 1 ? ", " : "", rank,
                           roll->hosts[rank]);
    if (silent > LISTED)
        gs_text_append(names, sizeof names, " and %d more", silent - LISTED);
    gs_watchdog_blame(names);
    roll->acted = now;
    /* A rank that began to wait earlier ends the job first, and some launchers then kill this one.
     */
    bool due = silent > 0 && waited > BEATS_OF_WARNING * roll->beat_s;
    if (due && !roll->warned)
        gs_log("%.3g s of --timeout have gone by without word from %s", waited, names);
    roll->warned = due;
}

void gs_roll_clear(gs_roll *roll)
{
    if (roll && roll->rank == 0)
        listen_to_all(roll, gs_now());
}

void gs_roll_keep(gs_roll *roll)
{
    double waited = gs_watchdog_waited_for_ranks();
    if (!roll || (waited < roll->beat_s && !roll->dismissed))
        return;
    double now = gs_now();
    if (roll->rank != 0) {
        answer(roll, now);
        return;
    }
    listen_to_all(roll, now);
    if (waited > 3 * roll->beat_s && now - roll->acted > roll->beat_s / 2)
        name_the_silent(roll, now, waited);
}

bool gs_roll_dismiss(gs_roll *roll)
{
    roll->dismissed = true;
    return was_heard(roll);
}

void gs_roll_free(gs_roll *roll)
{
    if (roll)
        free(roll->hosts);
    free(roll);
}
