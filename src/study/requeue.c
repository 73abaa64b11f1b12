/* study --continue: a script that Slurm starts a second time calls this through srun, since the
 * program may exist only there, and then hands over to the script that it writes. */
#include "study/requeue.h"

#include <stdlib.h>
#include <string.h>

#include "base/process.h"
#include "base/text.h"
#include "comm/launcher.h"
#include "options/slurm_options.h"
#include "study/folder.h"
#include "study/queue.h"
#include "study/script.h"
#include "study/status.h"

/* The last attempt may belong to another job, if a script was submitted twice. */
static gs_status take_over(const gs_study *study, gs_job *job, const char *number)
{
    if (job->id[0] && strtoll(job->id, NULL, 10) == strtoll(number, NULL, 10))
        return GS_OK;
    GS_TRY(gs_queue_look(study, job, 1));
    if (gs_job_is_active(job) || !gs_process_exists("squeue"))
        return GS_FAIL(GS_ERR_RUN, "%s is now up to job %s, so this one ends", job->name, job->id);
    const char *cluster = getenv("SLURM_CLUSTER_NAME");
    bool elsewhere = cluster && gs_sbatch_value(&study->sbatch, "clusters");
    GS_TEXT_SET(job->id, "%s%s%s", number, elsewhere ? ";" : "", elsewhere ? cluster : "");
    return GS_OK;
}

static gs_status write_next(const gs_study *study, gs_job *job, const char *number)
{
    if (gs_job_booking(study, job).minutes == 0) {
        gs_log("%s has all of its rows", job->name);
        return GS_OK;
    }
    GS_TRY(take_over(study, job, number));
    /* The number comes first, or a --resume that saw the new script would submit another. */
    gs_job next = *job;
    next.attempts++;
    GS_TRY(gs_folder_save_id(study, &next));
    GS_TRY(gs_folder_date(study, &next));
    return gs_script_write(study, job);
}

static gs_status continue_job(const gs_study *study, const char *script, const char *number)
{
    for (gs_job *job = study->jobs; job < study->jobs + study->job_count; job++) {
        gs_pathname start = gs_file_path("%s/%s.", study->folder.text, job->name);
        if (!gs_starts_with(script, start.text))
            continue;
        GS_TRY(gs_study_read_files(study, job));
        if (study->program.count > 0 && !study->local && !study->each_node &&
            strcmp(script, gs_study_file(study, job->name, job->attempts + 1, "sh").text) == 0)
            return write_next(study, job, number);
    }
    return GS_FAIL(GS_ERR_INPUT, "%s is not the next script of a job that can go on", script);
}

gs_status gs_study_continue(const char *script)
{
    const char *number = getenv("SLURM_JOB_ID"), *slash = strrchr(script, '/');
    if (!number || !slash)
        return GS_FAIL(GS_ERR_INPUT, "--continue is for a job's own script; use --resume DIR");
    if (gs_environment_number("SLURM_PROCID", 0) != 0)
        return GS_OK;
    GS_SCOPED(gs_study) study = {0};
    GS_TRY(gs_folder_load(&study, gs_file_path("%.*s", (int)(slash - script), script).text));
    return continue_job(&study, script, number);
}
