#include "study/status.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/csv.h"
#include "base/sizes.h"
#include "base/text.h"
#include "options/slurm_options.h"
#include "record/hdf5/reader.h"
#include "study/folder.h"
#include "study/queue.h"
#include "study/requests.h"

/* Whether the line is srun's or Open MPI's report of how a rank ended. */
static bool tells_of_an_end(const char *line)
{
    return (strstr(line, "srun: error: ") && strstr(line, ": task")) ||
           strstr(line, " noticed that process rank ");
}

/* The line that best says why a log ends: Slurm's verdict, else the rank that died before all
 * others, else the last of ours, else the first error, since later ones follow from it, else the
 * last line. */
static void add_cause(gs_point *point, const char *log)
{
    GS_SCOPED(gs_strlist) lines = {0};
    const char *verdict = NULL, *death = NULL, *ours = NULL, *error = NULL, *last = NULL;
    bool ending = false;
    gs_file_lines(log, &lines); /* a job may end before it has a log */
    for (int i = 0; i < lines.count; i++) {
        const char *line = lines.word[i];
        bool cancels = strstr(line, " CANCELLED AT "), ends = tells_of_an_end(line);
        if (ends && !ending && !strstr(line, "Exited with exit code"))
            death = line;
        ending = ending || ends || cancels;
        if (strstr(line, " DUE TO ") || (cancels && !ours && !death))
            verdict = line;
        else if (gs_starts_with(line, "gemmscale: "))
            ours = line + strlen("gemmscale: ");
        else if (!error && strcasestr(line, "error"))
            error = line;
        if (line[strspn(line, "- ")])
            last = line;
    }
    const char *choices[] = {verdict, death, ours, error, last};
    for (int i = 0; i < GS_COUNT(choices); i++) {
        if (choices[i]) {
            GS_TEXT_SET(point->why, "%s: %s", point->why, choices[i]);
            break;
        }
    }
}

static void judge_rows(gs_point *point, const gs_stored *stored)
{
    for (int64_t i = 0; i < stored->row_count; i++) {
        gs_row row;
        gs_stored_row(stored, i, (const char *[]){"status", "note", NULL}, &row);
        if (row.status == GS_ROW_OK || row.status == GS_ROW_SKIPPED)
            continue;
        point->bad_check |= row.status != GS_ROW_FAILED;
        if (!point->why[0])
            GS_TEXT_SET(point->why, "%s: %s", gs_row_name(&row, &row.status), row.note);
    }
}

/* The records of a cases file of ours, with its header; -1 if it cannot be read. */
static int records_in(const char *path)
{
    GS_AUTO_FREE char *text = NULL;
    gs_csv csv;
    int count = -1;
    if (gs_file_read(path, &text) == GS_OK && gs_csv_open(&csv, text, strlen(text)) == GS_OK)
        gs_csv_count(&csv, INT32_MAX - 1, &count);
    return count;
}

/* The cases that had their rows when the attempt began. */
static int64_t cases_before(const gs_study *study, const gs_point *point, int attempt)
{
    int left = records_in(gs_study_file(study, point->name, attempt, "csv").text);
    return left < 0 ? 0 : records_in(gs_file_path("%s/cases.csv", study->folder.text).text) - left;
}

/* Rows count only as far as they follow each other without a gap, since a launch goes on from
 * there. `loss` receives what is wrong with the first file that does not count. */
static gs_status read_results(const gs_study *study, const gs_job *job, gs_point *point,
                              char **loss)
{
    for (int attempt = 1; attempt <= job->attempts; attempt++) {
        gs_pathname path = gs_study_file(study, point->name, attempt, "h5");
        if (!gs_file_exists(path.text))
            continue;
        gs_stored stored;
        int64_t before = cases_before(study, point, attempt);
        bool follows = before <= point->rows;
        gs_status status = follows ? gs_stored_open(&stored, path.text) : GS_ERR_INPUT;
        if (status == GS_ERR_RUN) /* the fault is not the file's */
            return status;
        if (status == GS_OK) {
            judge_rows(point, &stored);
            point->rows = gs_max(point->rows, before + stored.row_count);
            point->whole |= stored.complete;
            point->first_lost = 0;
            gs_stored_close(&stored);
        } else if (!point->first_lost) {
            point->first_lost = attempt;
            free(*loss);
            *loss = follows ? gs_text_format("%s", gs_error())
                            : gs_text_format("the rows before those of %s are gone", path.text);
        }
    }
    return GS_OK;
}

/* Slurm warns a launch of the time limit by a signal, or else says so when it ends it. */
static bool ran_out_of_time(const gs_study *study, const gs_point *point, int attempt)
{
    GS_SCOPED(gs_strlist) lines = {0};
    gs_file_lines(gs_study_file(study, point->name, attempt, "out").text, &lines);
    return gs_strlist_mention(&lines, "DUE TO TIME LIMIT") ||
           gs_strlist_mention(&lines, gs_file_path("stopped by signal %d ", SIGUSR1).text);
}

/* -1 where the launch has not ended, or was killed with its script. */
static int exit_status(const gs_study *study, const gs_point *point, int attempt)
{
    char line[16];
    gs_pathname path = gs_study_file(study, point->name, attempt, "exit");
    return gs_text_read_line(path.text, "", line, sizeof line) && line[0]
               ? (int)strtol(line, NULL, 10)
               : -1;
}

static void explain_missing(const gs_study *study, const gs_job *job, gs_point *point)
{
    gs_pathname output = gs_study_file(study, point->name, job->attempts, "out");
    gs_pathname log = gs_study_file(study, job->name, job->attempts, "log");
    const char *their_log = gs_slurm_value(&study->sbatch, "output");
    bool started = gs_file_exists(output.text);
    int code = exit_status(study, point, job->attempts);
    point->state = GS_POINT_FAILED;
    point->why[0] = '\0';
    point->unexplained = code <= 0 && job->id[0] && !gs_job_is_active(job);
    if (point->unexplained && job->end == GS_END_COMPLETED) {
        GS_TEXT_SET(point->why, "job %s has completed, but its results are not here", job->id);
    } else if (code >= 0 && job->queue != GS_POINT_QUEUED) { /* a job may have been requeued */
        point->bad_check |= code == GS_ERR_CHECK;
        GS_TEXT_SET(point->why, "exit status %d", code);
        add_cause(point, output.text);
    } else if (gs_job_is_active(job)) {
        point->state =
            started && job->queue != GS_POINT_QUEUED ? GS_POINT_RUNNING : GS_POINT_QUEUED;
        if (job->id[0])
            GS_TEXT_SET(point->why, "job %s", job->id);
        if (job->queue == GS_POINT_QUEUED && strcmp(job->reason, "None") != 0)
            GS_TEXT_SET(point->why, "%s: %s", point->why, job->reason);
    } else if (job->id[0] && !gs_requests_include(study, "output")) {
        GS_TEXT_SET(point->why, "job %s ended early or was cancelled; its log is %s", job->id,
                    their_log ? their_log : "where Slurm puts it");
    } else if (job->id[0]) {
        GS_TEXT_SET(point->why, "job %s %s", job->id,
                    gs_file_exists(log.text) ? "ended early"
                                             : "was cancelled, or could not write its log");
        add_cause(point, log.text);
    } else if (started) {
        GS_TEXT_SET(point->why, "interrupted");
    } else if (gs_file_exists(log.text)) {
        GS_TEXT_SET(point->why, "did not start");
        add_cause(point, log.text);
    } else {
        point->state = GS_POINT_UNSUBMITTED;
    }
}

static gs_status read_point(const gs_study *study, const gs_job *job, gs_point *point)
{
    point->rows = point->timeouts = point->first_lost = 0;
    point->whole = point->bad_check = point->unexplained = false;
    point->why[0] = '\0';
    GS_AUTO_FREE char *loss = NULL;
    if (study->writes_file)
        GS_TRY(read_results(study, job, point, &loss));
    for (int attempt = 1; !study->writes_file && attempt <= job->attempts; attempt++)
        point->whole |= exit_status(study, point, attempt) == 0;
    point->whole |= job->cases > 0 && point->rows >= job->cases;
    if (point->whole) {
        point->state = point->why[0] ? GS_POINT_FAILED : GS_POINT_DONE;
        return GS_OK;
    }
    explain_missing(study, job, point);
    if (point->first_lost && point->state != GS_POINT_QUEUED) {
        point->unexplained = false;
        gs_text_copy(point->why, sizeof point->why, loss);
    }
    for (int attempt = 1; !gs_job_is_active(job) && attempt <= job->attempts; attempt++)
        point->timeouts += ran_out_of_time(study, point, attempt);
    return GS_OK;
}

static void read_job(const gs_study *study, gs_job *job, bool busy)
{
    job->attempts = 0;
    while (gs_file_exists(gs_study_file(study, job->name, job->attempts + 1, "sh").text))
        job->attempts++;
    gs_text_copy(job->id, sizeof job->id, gs_folder_note(study, job, job->attempts, "id").text);
    job->end = GS_END_UNKNOWN;
    job->queue = busy ? GS_POINT_RUNNING : GS_POINT_UNSUBMITTED;
    gs_strlist_free(&job->hosts);
    if (study->each_node)
        gs_file_lines(gs_file_path("%s/%s.hosts", study->folder.text, job->name).text, &job->hosts);
    if (job->hosts.count != job->nodes)
        gs_strlist_free(&job->hosts);
}

static gs_status read_points(const gs_study *study, const gs_job *job)
{
    for (int i = 0; i < job->point_count; i++)
        GS_TRY(read_point(study, job, &job->points[i]));
    return GS_OK;
}

gs_status gs_study_read_files(const gs_study *study, gs_job *job)
{
    read_job(study, job, false);
    return read_points(study, job);
}

gs_status gs_study_read_status(gs_study *study, bool busy)
{
    for (int j = 0; j < study->job_count; j++)
        read_job(study, &study->jobs[j], busy);
    /* The queue is read first, since a job that has left it has written all that it ever will. */
    if (!study->local)
        GS_TRY(gs_queue_look(study, study->jobs, study->job_count));
    /* NFS remembers that a file was absent, until its folder is opened. */
    int folder = open(study->folder.text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0)
        close(folder);
    for (int j = 0; j < study->job_count; j++)
        GS_TRY(read_points(study, &study->jobs[j]));
    return GS_OK;
}
