#include "comm/watchdog.h"

#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

/*
 * Other ranks give rank 0 this long to save its file and to print its message first. The launcher
 * usually ends them meanwhile, which spares the log a line from each. Rank 0 may be the one that is
 * gone, so at a deadline they wait longer for each doubling of their number.
 */
static const double HEAD_START_S = 2, DOUBLING_S = 0.5;
static const double TICK_S = 0.1;

typedef struct {
    const char *what; /* NULL: no deadline */
    double since;
    bool for_ranks;
    int step, group_count;
    gs_group groups[GS_WATCHED_GROUPS];
} watched;

static struct {
    pthread_mutex_t lock, saving;
    pthread_cond_t wake;
    pthread_t thread;
    bool running, settled;
    gs_status status; /* set by gs_watchdog_settle */
    double timeout_s;
    atomic_int rank;
    char host[256];
    watched wait;
    _Atomic double waited_for_ranks;
    char blamed[GS_MESSAGE_MAX / 2];
    const char *phase;
    int case_number;
    void (*save)(void *context);
    void *context;
} dog = {.lock = PTHREAD_MUTEX_INITIALIZER,
         .saving = PTHREAD_MUTEX_INITIALIZER,
         .wake = PTHREAD_COND_INITIALIZER};

static atomic_int caught_signal;

static void catch_signal(int number)
{
    caught_signal = number;
}

void gs_watchdog_on_exit(void (*save)(void *context), void *context)
{
    pthread_mutex_lock(&dog.saving);
    dog.save = save;
    dog.context = context;
    pthread_mutex_unlock(&dog.saving);
}

void gs_watchdog_save(void)
{
    pthread_mutex_lock(&dog.saving);
    if (dog.save)
        dog.save(dog.context);
    dog.save = NULL;
    pthread_mutex_unlock(&dog.saving);
}

void gs_watchdog_settle(gs_status status)
{
    pthread_mutex_lock(&dog.lock);
    dog.settled = true;
    dog.status = status;
    pthread_mutex_unlock(&dog.lock);
}

/* It allocates nothing, since the stuck thread may hold the allocator's lock. */
static void report_deadline(char *text, size_t size)
{
    enum { LISTED = 8 };
    const watched *wait = &dog.wait;
    char place[64] = "", detail[GS_MESSAGE_MAX] = "";
    if (dog.phase)
        GS_TEXT_SET(place, " (case %d, %s)", dog.case_number, dog.phase);
    if (wait->step >= 0)
        GS_TEXT_SET(detail, " in step %d", wait->step);
    const char *joint = " with rank ";
    for (int g = 0; g < wait->group_count; g++) {
        gs_group group = wait->groups[g];
        for (int member = 0; member < group.size; member++) {
            if (member == group.self || (member > LISTED && member < group.size - 1))
                continue;
            GS_TEXT_SET(detail, "%s%s%s%d", detail, joint, member > LISTED + 1 ? "..., " : "",
                        gs_group_rank(group, member));
            joint = ", ";
        }
    }
    gs_text_set(text, size, "rank %d on %s%s: no progress for %g s while %s%s", dog.rank, dog.host,
                place, dog.timeout_s, wait->what, detail);
}

/* The caller holds the lock. */
static _Noreturn void end_process(void)
{
    if (caught_signal && dog.settled)
        _exit(dog.status);
    char deadline[GS_MESSAGE_MAX] = "", blamed[GS_MESSAGE_MAX] = "";
    if (dog.wait.what)
        report_deadline(deadline, sizeof deadline);
    if (dog.blamed[0])
        GS_TEXT_SET(blamed, "; no answer from %s", dog.blamed);
    pthread_mutex_unlock(&dog.lock);
    alarm(30); /* saving may hang too */
    if (dog.rank != 0)
        gs_sleep(HEAD_START_S + (caught_signal ? 0 : DOUBLING_S * log2(dog.rank)));
    if (!caught_signal)
        gs_log("%s%s; a rank or a link may be down, or --timeout too short", deadline, blamed);
    gs_watchdog_save();
    if (caught_signal && dog.rank == 0)
        gs_log("stopped by signal %d (%s); finished cases are saved%s", caught_signal,
               strsignal(caught_signal), blamed);
    _exit(GS_ERR_RUN);
}

static void *patrol(void *unused)
{
    pthread_mutex_lock(&dog.lock);
    for (double last = gs_now(); dog.running;) {
        double now = gs_now();
        if (now - last > 10 * TICK_S) /* the job was suspended, which is nobody's fault */
            dog.wait.since += now - last;
        last = now;
        dog.waited_for_ranks = dog.wait.for_ranks ? now - dog.wait.since : 0;
        if (caught_signal || (dog.wait.what && now - dog.wait.since > dog.timeout_s))
            end_process();
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_nsec += (long)(TICK_S * 1e9);
        until.tv_sec += until.tv_nsec / 1000000000;
        until.tv_nsec %= 1000000000;
        pthread_cond_timedwait(&dog.wake, &dog.lock, &until);
    }
    pthread_mutex_unlock(&dog.lock);
    return unused;
}

gs_status gs_watchdog_start(double timeout_s, int rank, const char *host)
{
    dog.timeout_s = timeout_s;
    dog.rank = rank;
    gs_text_copy(dog.host, sizeof dog.host, host);
    dog.running = true;
    int error = pthread_create(&dog.thread, NULL, patrol, NULL);
    if (error) {
        dog.running = false;
        return GS_FAIL(GS_ERR_RUN, "cannot start a thread: %s", strerror(error));
    }
    static const int signals[] = {SIGTERM, SIGINT, SIGUSR1};
    struct sigaction action = {.sa_handler = catch_signal, .sa_flags = SA_RESTART};
    for (int i = 0; i < GS_COUNT(signals); i++)
        sigaction(signals[i], &action, NULL);
    return GS_OK;
}

void gs_watchdog_set_rank(int rank)
{
    dog.rank = rank;
}

void gs_watchdog_stop(void)
{
    pthread_mutex_lock(&dog.lock);
    bool was_running = dog.running;
    dog.running = false;
    pthread_cond_signal(&dog.wake);
    pthread_mutex_unlock(&dog.lock);
    if (was_running)
        pthread_join(dog.thread, NULL);
}

void gs_watchdog_set_phase(int case_number, const char *phase)
{
    pthread_mutex_lock(&dog.lock);
    dog.case_number = case_number;
    dog.phase = phase;
    pthread_mutex_unlock(&dog.lock);
}

double gs_watchdog_waited_for_ranks(void)
{
    return dog.waited_for_ranks;
}

void gs_watchdog_blame(const char *ranks)
{
    pthread_mutex_lock(&dog.lock);
    GS_TEXT_SET(dog.blamed, "%s", ranks);
    pthread_mutex_unlock(&dog.lock);
}

static void begin(watched wait)
{
    wait.since = gs_now();
    pthread_mutex_lock(&dog.lock);
    dog.wait = wait;
    dog.waited_for_ranks = 0;
    dog.blamed[0] = '\0';
    pthread_mutex_unlock(&dog.lock);
}

void gs_watch_step(const char *what, int step, const gs_group *groups, int group_count)
{
    watched wait = {what, .for_ranks = group_count > 0, .step = step, .group_count = group_count};
    for (int g = 0; g < group_count; g++)
        wait.groups[g] = groups[g];
    begin(wait);
}

void gs_watch_ranks(const char *what)
{
    begin((watched){what, .for_ranks = true, .step = -1});
}

void gs_watch(const char *what)
{
    gs_watch_step(what, -1, NULL, 0);
}

void gs_unwatch(void)
{
    gs_watch(NULL);
}
