#include "comm/watchdog.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

/* Other ranks give rank 0 this long to save its file and to speak first. The launcher usually ends
 * them meanwhile, which spares the log a line from each. */
static const double HEAD_START_S = 2;
static const double TICK_S = 0.1;

typedef struct {
    const char *what; /* NULL: no deadline */
    double since;
    int step, group_count;
    gs_group groups[GS_WATCHED_GROUPS];
} watched;

static struct {
    pthread_mutex_t lock, saving;
    pthread_cond_t wake;
    pthread_t thread;
    bool running;
    double timeout_s;
    atomic_int rank;
    char host[256];
    watched wait;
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

static void report_deadline(const watched *wait)
{
    enum { LISTED = 8 };
    char detail[GS_MESSAGE_MAX] = "";
    if (wait->step >= 0)
        gs_text_append(detail, sizeof detail, " in step %d", wait->step);
    const char *joint = " with rank ";
    for (int g = 0; g < wait->group_count; g++) {
        gs_group group = wait->groups[g];
        for (int member = 0; member < group.size; member++) {
            if (member == group.self || (member > LISTED && member < group.size - 1))
                continue;
            gs_text_append(detail, sizeof detail, "%s%s%d", joint,
                           member > LISTED + 1 ? "..., " : "", gs_group_rank(group, member));
            joint = ", ";
        }
    }
    gs_log("rank %d on %s: no progress for %g s while %s%s; a rank or a link may be down, or "
           "--timeout too short",
           dog.rank, dog.host, dog.timeout_s, wait->what, detail);
}

static _Noreturn void end_process(const watched *wait)
{
    alarm(30); /* saving may hang too */
    if (dog.rank != 0)
        gs_sleep(HEAD_START_S);
    if (!caught_signal)
        report_deadline(wait);
    gs_watchdog_save();
    if (caught_signal && dog.rank == 0)
        gs_log("stopped by signal %d (%s); finished cases are saved", caught_signal,
               strsignal(caught_signal));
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
        if (caught_signal || (dog.wait.what && now - dog.wait.since > dog.timeout_s)) {
            watched wait = dog.wait;
            pthread_mutex_unlock(&dog.lock);
            end_process(&wait);
        }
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

void gs_watch_step(const char *what, int step, const gs_group *groups, int group_count)
{
    watched wait = {.what = what, .since = gs_now(), .step = step, .group_count = group_count};
    for (int g = 0; g < group_count; g++)
        wait.groups[g] = groups[g];
    pthread_mutex_lock(&dog.lock);
    dog.wait = wait;
    pthread_mutex_unlock(&dog.lock);
}

void gs_watch(const char *what)
{
    gs_watch_step(what, -1, NULL, 0);
}

void gs_unwatch(void)
{
    gs_watch(NULL);
}
