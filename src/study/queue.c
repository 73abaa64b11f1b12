#include "study/queue.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/process.h"
#include "base/text.h"
#include "options/slurm_options.h"
#include "record/verbose.h"

/* A line of squeue's answer. */
typedef struct {
    const char *number, *state, *reason, *owner, *name, *script;
} entry;

/* One call of squeue, for the jobs on one cluster whose numbers are known, or are not. */
typedef struct {
    const char *cluster; /* as --clusters takes it; empty for this one */
    bool numbered;
} question;

static question question_of(const gs_study *study, const gs_job *job)
{
    const char *mark = strchr(job->id, ';'), *asked = gs_sbatch_value(&study->sbatch, "clusters");
    if (job->id[0])
        return (question){mark ? mark + 1 : "", true};
    return (question){asked ? asked : "", false};
}

/* Older releases kept no date, but did log a failure of sbatch. */
static bool was_submitted(const gs_study *study, const gs_job *job)
{
    return job->id[0] ||
           gs_file_exists(gs_study_file(study, job->name, job->attempts, "date").text) ||
           gs_file_exists(gs_study_file(study, job->name, job->attempts, "log").text);
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static bool is_in_a_study(const char *script)
{
    const char *slash = strrchr(script, '/');
    return slash &&
           gs_file_exists(gs_file_path("%.*s/study.txt", (int)(slash - script), script).text);
}

/* A colleague may be looking at the study, so the owner of its files counts too. */
static bool has_our_owner(const gs_study *study, const gs_job *job, const entry *e)
{
    struct stat facts;
    uid_t owner = (uid_t)strtoul(e->owner, NULL, 10);
    return owner == getuid() ||
           (stat(gs_study_file(study, job->name, job->attempts, "id").text, &facts) == 0 &&
            facts.st_uid == owner);
}

/* Slurm uses its numbers again, and every study has a job of the same name, so the script's path
 * decides. Where a site's wrapper hides that, owner and name must do. */
static bool is_ours(const gs_study *study, const gs_job *job, const entry *e)
{
    if (job->id[0] && strtoll(job->id, NULL, 10) != strtoll(e->number, NULL, 10))
        return false;
    if (is_same_file(e->script, gs_study_file(study, job->name, job->attempts, "sh").text))
        return true;
    if (is_in_a_study(e->script) || !has_our_owner(study, job, e))
        return false;
    bool has_our_name = strcmp(e->name, gs_file_path(GS_JOB_NAME_PREFIX "%s", job->name).text) == 0;
    if (!job->id[0])
        return has_our_name && e->script[0] != '/';
    const char *their_name = gs_sbatch_value(&study->sbatch, "job-name");
    return has_our_name || (their_name && strcmp(e->name, their_name) == 0);
}

/* Any other state, such as REQUEUE_HOLD or a newer one, may still run. */
static gs_job_end end_of(const char *state)
{
    static const char *const failures[] = {"BOOT_FAIL", "CANCELLED",     "DEADLINE",  "FAILED",
                                           "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"};
    if (GS_ANY(gs_text_equal, state, failures))
        return GS_END_FAILED;
    return strcmp(state, "COMPLETED") == 0 ? GS_END_COMPLETED : GS_END_UNKNOWN;
}

static void take_entry(gs_job *job, const entry *e, const char *cluster)
{
    job->end = end_of(e->state);
    if (job->end != GS_END_UNKNOWN)
        return;
    bool waits = strcmp(e->state, "PENDING") == 0 || strstr(e->state, "REQUEUE") ||
                 strstr(e->state, "HOLD") || strcmp(e->state, "SPECIAL_EXIT") == 0;
    job->queue = waits ? GS_POINT_QUEUED : GS_POINT_RUNNING;
    gs_text_copy(job->reason, sizeof job->reason, e->reason);
    if (!job->id[0])
        GS_TEXT_SET(job->id, "%s%s%s", e->number, cluster[0] ? ";" : "", cluster);
}

static bool split_entry(char *line, entry *e)
{
    const char **fields[] = {&e->number, &e->state, &e->reason, &e->owner, &e->name};
    for (int i = 0; i < GS_COUNT(fields); i++)
        *fields[i] = strsep(&line, "\t");
    e->script = line;
    return line != NULL;
}

static gs_status run_squeue(const char *selection, const char *cluster, gs_strlist *lines)
{
    gs_pathname clusters = gs_file_path("--clusters=%s", cluster);
    const char *argv[] = {"squeue",
                          "--noheader",
                          "--all",
                          "--format=%A\t%T\t%r\t%U\t%j\t%o",
                          "--states=all",
                          selection,
                          cluster[0] ? clusters.text : NULL,
                          NULL};
    /* A user's own defaults for squeue would hide jobs, and they would be submitted twice. */
    static const char *const filters[] = {"SQUEUE_ACCOUNT",   "SQUEUE_LICENSES", "SQUEUE_NAMES",
                                          "SQUEUE_PARTITION", "SQUEUE_QOS",      "SQUEUE_USERS"};
    for (int i = 0; i < GS_COUNT(filters); i++)
        unsetenv(filters[i]);
    int code = 1;
    gs_verbose_command(argv);
    GS_TRY(gs_process_run(argv, lines, &code));
    /* squeue fails if it is asked for just one job, and has forgotten that job. */
    if (code == 0 || gs_strlist_mention(lines, "Invalid job id"))
        return GS_OK;
    return gs_process_failure("squeue", lines, code);
}

/* `asked` lists the `count` jobs that have this question. */
static gs_status ask(const gs_study *study, question q, gs_job **asked, int count)
{
    GS_AUTO_FREE char *numbers = gs_text_empty();
    for (int j = 0; j < count; j++)
        gs_text_join(&numbers, ",", "%.*s", (int)strcspn(asked[j]->id, ";"), asked[j]->id);
    GS_AUTO_FREE char *selection = q.numbered ? gs_text_format("--jobs=%s", numbers)
                                              : gs_text_format("--user=%u", (unsigned)getuid());
    GS_SCOPED(gs_strlist) lines = {0};
    GS_TRY(run_squeue(selection, q.cluster, &lines));
    for (int i = 0; i < lines.count; i++) {
        entry e;
        for (int j = split_entry(lines.word[i], &e) ? 0 : count; j < count; j++)
            if (!gs_job_is_active(asked[j]) && is_ours(study, asked[j], &e))
                take_entry(asked[j], &e, q.cluster);
    }
    return GS_OK;
}

/* Moves the jobs that share the first one's question to the front, and counts them. */
static int gather(const gs_study *study, gs_job **jobs, int count)
{
    question first = question_of(study, jobs[0]);
    int alike = 0;
    for (int j = 0; j < count; j++) {
        gs_job *job = jobs[j];
        question q = question_of(study, job);
        if (q.numbered == first.numbered && strcmp(q.cluster, first.cluster) == 0) {
            jobs[j] = jobs[alike];
            jobs[alike++] = job;
        }
    }
    return alike;
}

gs_status gs_queue_look(const gs_study *study, gs_job *jobs, int count)
{
    if (!gs_process_exists("squeue")) /* the folder has been copied off the cluster */
        return GS_OK;
    gs_job **left = calloc((size_t)count, sizeof(gs_job *));
    if (!left)
        return GS_NO_MEMORY();
    int submitted = 0;
    for (int j = 0; j < count; j++)
        if (was_submitted(study, &jobs[j]))
            left[submitted++] = &jobs[j];
    gs_status status = GS_OK;
    for (int first = 0, alike; status == GS_OK && first < submitted; first += alike) {
        alike = gather(study, left + first, submitted - first);
        status = ask(study, question_of(study, left[first]), left + first, alike);
    }
    free(left);
    return status;
}
