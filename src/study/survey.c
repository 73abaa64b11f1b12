#include "study/survey.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "record/stored.h"
#include "study/slurm.h"

#define SAY(point, ...) gs_text_append((point)->why, sizeof(point)->why, __VA_ARGS__)

/* srun's or Open MPI's word on how a rank ended. */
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
    gs_words lines = {0};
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
        else if (strncmp(line, "gemmscale: ", strlen("gemmscale: ")) == 0)
            ours = line + strlen("gemmscale: ");
        else if (!error && strcasestr(line, "error"))
            error = line;
        if (line[strspn(line, "- ")])
            last = line;
    }
    const char *choices[] = {verdict, death, ours, error, last};
    for (int i = 0; i < GS_COUNT(choices); i++) {
        if (choices[i]) {
            SAY(point, ": %s", choices[i]);
            break;
        }
    }
    gs_words_free(&lines);
}

static gs_status count_rows(gs_point *point, const char *path)
{
    gs_stored stored;
    GS_TRY(gs_stored_open(&stored, path));
    for (int64_t i = 0; i < stored.row_count; i++) {
        gs_row row;
        gs_stored_row(&stored, i, (const char *[]){"status", "note", NULL}, &row);
        if (strcmp(row.status, "ok") == 0 || strcmp(row.status, "skipped") == 0)
            continue;
        point->bad_check |= strcmp(row.status, "failed") != 0;
        if (!point->why[0])
            SAY(point, "%s: %s", row.status, row.note);
    }
    point->rows += stored.row_count;
    point->whole |= stored.complete;
    gs_stored_close(&stored);
    return GS_OK;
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
    const char *their_log = gs_words_value(&study->sbatch, "--output", 'o');
    bool started = gs_path_exists(output.text);
    int code = exit_status(study, point, job->attempts);
    point->state = GS_POINT_FAILED;
    point->why[0] = '\0';
    if (code >= 0) {
        point->bad_check |= code == GS_ERR_CHECK;
        SAY(point, "exit status %d", code);
        add_cause(point, output.text);
    } else if (gs_job_is_active(job)) {
        point->state = started ? GS_POINT_RUNNING : GS_POINT_QUEUED;
        if (job->id[0])
            SAY(point, "job %s", job->id);
        if (job->queue == GS_POINT_QUEUED && strcmp(job->reason, "None") != 0)
            SAY(point, ": %s", job->reason);
    } else if (job->id[0] && their_log) {
        SAY(point, "job %s ended early or was cancelled; its log is %s", job->id, their_log);
    } else if (job->id[0]) {
        SAY(point, "job %s %s", job->id,
            gs_path_exists(log.text) ? "ended early" : "was cancelled, or could not write its log");
        add_cause(point, log.text);
    } else if (started) {
        SAY(point, "interrupted");
    } else if (gs_path_exists(log.text)) {
        SAY(point, "did not start");
        add_cause(point, log.text);
    } else {
        point->state = GS_POINT_UNSUBMITTED;
    }
}

static gs_status survey_point(const gs_study *study, const gs_job *job, gs_point *point)
{
    point->rows = 0;
    point->whole = point->bad_check = false;
    point->why[0] = '\0';
    for (int attempt = 1; attempt <= job->attempts; attempt++) {
        gs_pathname results = gs_study_file(study, point->name, attempt, "h5");
        if (!study->writes_file)
            point->whole |= exit_status(study, point, attempt) == 0;
        else if (gs_path_exists(results.text) && count_rows(point, results.text) != GS_OK)
            return GS_FAIL(GS_ERR_INPUT, "%s; move it away", gs_error());
    }
    point->whole |= job->cases > 0 && point->rows >= job->cases;
    if (point->whole)
        point->state = point->why[0] ? GS_POINT_FAILED : GS_POINT_DONE;
    else
        explain_missing(study, job, point);
    return GS_OK;
}

static void survey_job(const gs_study *study, gs_job *job, bool busy)
{
    job->attempts = 0;
    while (gs_path_exists(gs_study_file(study, job->name, job->attempts + 1, "sh").text))
        job->attempts++;
    if (!gs_text_read_line(gs_study_file(study, job->name, job->attempts, "id").text, "", job->id,
                           sizeof job->id))
        job->id[0] = '\0';
    job->id[strcspn(job->id, "\n")] = '\0';
    job->queue = busy ? GS_POINT_RUNNING : GS_POINT_UNSUBMITTED;
    gs_words_free(&job->hosts);
    if (study->each_node)
        gs_file_lines(gs_path_of("%s/%s.hosts", study->folder.text, job->name).text, &job->hosts);
    if (job->hosts.count != job->nodes)
        gs_words_free(&job->hosts);
}

gs_status gs_survey(gs_study *study, bool busy)
{
    for (int j = 0; j < study->job_count; j++)
        survey_job(study, &study->jobs[j], busy);
    /* The queue first: a job that has left it has written all that it ever will. */
    if (!study->local)
        GS_TRY(gs_slurm_look(study));
    for (int j = 0; j < study->job_count; j++)
        for (int i = 0; i < study->jobs[j].point_count; i++)
            GS_TRY(survey_point(study, &study->jobs[j], &study->jobs[j].points[i]));
    return GS_OK;
}
