#include "study/submit.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/process.h"
#include "base/text.h"
#include "options/slurm_options.h"
#include "study/folder.h"
#include "study/queue.h"
#include "study/requests.h"
#include "study/slurm.h"

enum { LOOKS_AFTER_A_LOST_ANSWER = 5 };

/* A site's plugins may print lines of their own around the number. */
static gs_status take_id(gs_job *job, const gs_strlist *lines, int code)
{
    job->id[0] = '\0';
    for (int i = 0; code == 0 && i < lines->count; i++) {
        const char *line = lines->word[i];
        if (isdigit((unsigned char)line[0]) && strchr(";", line[strspn(line, "0123456789")]))
            gs_text_copy(job->id, sizeof job->id, line);
        else
            gs_log("%s", line);
    }
    return job->id[0] ? GS_OK : gs_process_failure("sbatch", lines, code);
}

static bool is_of_another_job(const char *name)
{
    static const char *const prefixes[] = {"SLURM_", "SLURMD_", "PMI_", "PMIX_"};
    /* These say how to reach Slurm, or are a site's settings. */
    static const char *const kept[] = {"SLURM_CONF",     "SLURM_JWT",   "SLURM_CLUSTERS",
                                       "SLURM_MPI_TYPE", "SLURM_PMIX_", "PMIX_MCA_"};
    return GS_ANY(gs_starts_with, name, prefixes) && !GS_ANY(gs_starts_with, name, kept);
}

/* A job inherits our environment. In an allocation that describes the wrong job, and srun would
 * heed it; and sbatch lets some variables win over the script that was planned and printed. */
static gs_status clear_environment(const gs_study *study)
{
    static const struct {
        const char *variable, *request;
    } overrides[] = {{"SBATCH_TIMELIMIT", "time"},
                     {"SBATCH_SIGNAL", "signal"},
                     {"SBATCH_OUTPUT", "output"},
                     {"SBATCH_ERROR", "output"},
                     {"SBATCH_ARRAY_INX", ""},
                     {"SBATCH_REQUEUE", "no-requeue"},
                     {"SBATCH_GPUS_PER_NODE", "gpus-per-node"},
                     {"SBATCH_EXCLUSIVE", "exclusive"}};
    for (int i = 0; i < GS_COUNT(overrides); i++)
        if (!gs_strlist_have(&study->omitted, overrides[i].request))
            unsetenv(overrides[i].variable);
    if (!getenv("SLURM_JOB_ID"))
        return GS_OK;
    GS_SCOPED(gs_strlist) names = {0};
    for (char **entry = environ; *entry; entry++)
        if (is_of_another_job(*entry))
            GS_TRY(gs_strlist_add(&names, "%.*s", (int)strcspn(*entry, "="), *entry));
    for (int i = 0; i < names.count; i++)
        unsetenv(names.word[i]);
    return GS_OK;
}

/* A busy controller may queue a job and yet fail to say so in time. */
static bool lost_its_answer(const gs_strlist *lines, int code)
{
    return code == 0 || code > 128 || gs_strlist_mention(lines, "timed out") ||
           gs_strlist_mention(lines, "Zero Bytes") || gs_strlist_mention(lines, "receive failure");
}

static bool was_queued_after_all(const gs_study *study, gs_job *job, int looks)
{
    for (int look = 0; look < looks && !job->id[0]; look++) {
        gs_sleep(look);
        gs_queue_look(study, job, 1); /* sbatch's failure is the one to report */
        if (!job->id[0])              /* a script that has started leaves its number */
            gs_text_copy(job->id, sizeof job->id,
                         gs_folder_note(study, job, job->attempts, "id").text);
    }
    return job->id[0];
}

static const char *cure_for(const gs_study *study, const gs_strlist *lines, int code)
{
    static const char *const of_gpus[] = {"configuration is not available", "gres", "GRES",
                                          "--gpus"};
    if (lost_its_answer(lines, code))
        return "; it is not in the queue yet, and --status and --resume will look again";
    for (int i = 0; i < GS_COUNT(of_gpus); i++)
        if (study->gpus_per_node > 0 && gs_requests_include(study, "gpus-per-node") &&
            gs_strlist_mention(lines, of_gpus[i]))
            return "; the job asks for a GPU for each of --ranks-per-node: on nodes without any, "
                   "give the command --device host, and where the site asks for them in another "
                   "way, use --omit gpus-per-node";
    return "";
}

static gs_status conclude(const gs_study *study, gs_job *job, const gs_strlist *lines, int code)
{
    if (take_id(job, lines, code) == GS_OK)
        return gs_folder_save_id(study, job);
    GS_AUTO_FREE char *failure = gs_text_format("%s%s", gs_error(), cure_for(study, lines, code));
    if (was_queued_after_all(study, job,
                             lost_its_answer(lines, code) ? LOOKS_AFTER_A_LOST_ANSWER : 1)) {
        gs_log("sbatch failed for %s, but Slurm has the job", job->name);
        return gs_folder_save_id(study, job);
    }
    GS_AUTO_FREE char *log = gs_text_format("%s\n", failure);
    GS_TRY(gs_file_write(gs_study_file(study, job->name, job->attempts, "log").text,
                         gs_study_mode(study), log));
    return GS_FAIL(GS_ERR_RUN, "%s", failure);
}

gs_status gs_slurm_submit(const gs_study *study, gs_job *job)
{
    GS_TRY(clear_environment(study));
    GS_SCOPED(gs_strlist) options = {0}, lines = {0};
    int code = 1;
    /* The options are in the script too, but there they would lose to SBATCH_* variables. */
    GS_TRY(gs_slurm_options(study, job, &options));
    gs_pathname script = gs_study_file(study, job->name, job->attempts, "sh");
    GS_TRY(gs_slurm_run("sbatch", "--parsable", &options, script.text, &lines, &code));
    return conclude(study, job, &lines, code);
}
