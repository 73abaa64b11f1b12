#include "cli/output/recorder.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "comm/launcher.h"
#include "comm/watchdog.h"

static void publish(gs_recorder *r, bool complete)
{
    double start = gs_now();
    if (r->status == GS_OK) {
        /* This is the run's own failure, if it is ending for one. */
        GS_AUTO_FREE char *held = gs_text_format("%s", gs_error());
        r->status = gs_results_publish(r->results, complete);
        GS_TEXT_SET(r->error, "%s", gs_error());
        gs_error_set("%s", held);
    }
    r->published_at = gs_now();
    r->pause_s = 10 * (r->published_at - start);
    gs_progress_clear(&r->progress);
    for (int i = 0; i < r->waiting_count; i++)
        gs_print_row(&r->printer, &r->waiting[i]);
    r->waiting_count = 0;
}

/* The process is about to end. The lock is kept, so that nothing starts to write after this. */
static void save(void *recorder)
{
    gs_recorder *r = recorder;
    pthread_mutex_lock(&r->lock);
    if (r->waiting_count > 0)
        publish(r, false);
    gs_progress_clear(&r->progress);
}

/* Jobs that start in the same second differ in their job or process number. */
static gs_status create_dated(gs_recorder *r, const gs_provenance *provenance)
{
    char stamp[32];
    struct tm now;
    strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", localtime_r(&(time_t){time(NULL)}, &now));
    int job = gs_environment_number("SLURM_JOB_ID", (int)getpid());
    for (int attempt = 1;; attempt++) {
        if (attempt > 1)
            GS_TEXT_SET(r->path, "gemmscale-%s-%d-%d.h5", stamp, job, attempt);
        else
            GS_TEXT_SET(r->path, "gemmscale-%s-%d.h5", stamp, job);
        gs_status status = gs_results_create(&r->results, r->path, false, provenance);
        if (status == GS_OK || access(r->path, F_OK) != 0)
            return status;
    }
}

gs_status gs_recorder_open(gs_recorder *r, const gs_settings *settings, gs_printer printer,
                           int total, const gs_provenance *provenance)
{
    *r = (gs_recorder){
        .printer = printer, .progress = gs_progress_for(total), .lock = PTHREAD_MUTEX_INITIALIZER};
    if (settings->output) {
        GS_TEXT_SET(r->path, "%s", settings->output);
        GS_TRY(gs_results_create(&r->results, settings->output, settings->overwrite, provenance));
    } else {
        GS_TRY(create_dated(r, provenance));
    }
    gs_watchdog_on_exit(save, r);
    return GS_OK;
}

void gs_recorder_tend(gs_recorder *r, double busy_s)
{
    pthread_mutex_lock(&r->lock);
    if (r->waiting_count > 0 && gs_now() + busy_s - r->published_at >= r->pause_s)
        publish(r, false);
    pthread_mutex_unlock(&r->lock);
}

static gs_status file_status(const gs_recorder *r)
{
    if (r->status == GS_OK)
        return GS_OK;
    return GS_FAIL(r->status, "%s; the last rows printed are not in it", r->error);
}

gs_status gs_recorder_add(gs_recorder *r, const gs_result *result)
{
    pthread_mutex_lock(&r->lock);
    gs_status status = gs_grow(&r->waiting, r->waiting_count, sizeof *r->waiting);
    if (status == GS_OK) {
        gs_results_add(r->results, result);
        r->waiting[r->waiting_count] = result->row;
        gs_row_hide_secrets(&r->waiting[r->waiting_count++]);
    }
    pthread_mutex_unlock(&r->lock);
    GS_TRY(status);
    gs_recorder_tend(r, 0);
    return file_status(r);
}

gs_status gs_recorder_close(gs_recorder *r, bool complete)
{
    if (!r->results)
        return GS_OK;
    pthread_mutex_lock(&r->lock);
    publish(r, complete);
    pthread_mutex_unlock(&r->lock);
    gs_watchdog_on_exit(NULL, NULL);
    gs_results_close(r->results);
    r->results = NULL;
    free(r->waiting);
    GS_TRY(file_status(r));
    return gs_print_flush();
}
