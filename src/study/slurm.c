#include "study/slurm.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/sizes.h"
#include "base/text.h"

static bool mentions(const gs_words *lines, const char *text)
{
    for (int i = 0; i < lines->count; i++)
        if (strstr(lines->word[i], text))
            return true;
    return false;
}

static gs_status fail_with(const gs_words *lines, const char *program, int code)
{
    gs_error_set("%s ended with status %d", program, code);
    for (int i = 0; i < lines->count; i++)
        gs_error_set("%s%s%s", i ? gs_error() : "", i ? "; " : "", lines->word[i]);
    return GS_ERR_RUN;
}

bool gs_slurm_may_have_pmix(void)
{
    gs_words lines = {0};
    int code = 1;
    gs_program_run((const char *[]){"srun", "--mpi=list", NULL}, &lines, &code);
    bool may = code != 0 || mentions(&lines, "pmix");
    gs_words_free(&lines);
    return may;
}

/* srun reads options up to the first other word, and --version ends it there and then. */
static gs_status ask_version(const gs_words *options, gs_words *lines, int *code)
{
    const char **argv = calloc((size_t)options->count + 4, sizeof *argv);
    if (!argv)
        return GS_NO_MEMORY();
    argv[0] = "srun";
    argv[1] = "--test-only"; /* in case it never gets that far */
    for (int i = 0; i < options->count; i++)
        argv[2 + i] = options->word[i];
    argv[2 + options->count] = "--version";
    gs_status status = gs_program_run(argv, lines, code);
    free(argv);
    return status;
}

gs_status gs_slurm_check_srun(const gs_words *options)
{
    gs_words plain = {0}, lines = {0};
    int code = 1;
    gs_status status = GS_OK;
    /* Where srun is missing, or fails even so, nothing can be said of the options. */
    if (options->count > 0 && ask_version(&(gs_words){0}, &plain, &code) == GS_OK && code == 0)
        status = ask_version(options, &lines, &code);
    if (status == GS_OK && code != 0 && lines.count > 0)
        status = GS_FAIL(GS_ERR_INPUT, "--srun: %s", lines.word[0]);
    gs_words_free(&plain);
    gs_words_free(&lines);
    return status;
}

/* A site's plugins may print lines of their own around the number. */
static gs_status take_id(gs_job *job, const gs_words *lines, int code)
{
    job->id[0] = '\0';
    for (int i = 0; code == 0 && i < lines->count; i++) {
        const char *line = lines->word[i];
        if (isdigit((unsigned char)line[0]) && strchr(";", line[strspn(line, "0123456789")]))
            gs_text_copy(job->id, sizeof job->id, line);
        else
            gs_log("%s", line);
    }
    return job->id[0] ? GS_OK : fail_with(lines, "sbatch", code);
}

static bool is_of_another_job(const char *name)
{
    static const char *const prefixes[] = {"SLURM_", "SLURMD_", "PMI_", "PMIX_"};
    /* These say how to reach Slurm, or are a site's settings. */
    static const char *const kept[] = {"SLURM_CONF",     "SLURM_JWT",   "SLURM_CLUSTERS",
                                       "SLURM_MPI_TYPE", "SLURM_PMIX_", "PMIX_MCA_"};
    bool is = false;
    for (int i = 0; i < GS_COUNT(prefixes); i++)
        is = is || strncmp(name, prefixes[i], strlen(prefixes[i])) == 0;
    for (int i = 0; i < GS_COUNT(kept); i++)
        is = is && strncmp(name, kept[i], strlen(kept[i])) != 0;
    return is;
}

/* A job inherits our environment. In an allocation that describes the wrong job, and srun would
 * heed it; and sbatch lets some variables win over the script that was planned and printed. */
static gs_status clear_environment(void)
{
    static const char *const overrides[] = {
        "SBATCH_TIMELIMIT", "SBATCH_SIGNAL",  "SBATCH_OUTPUT",        "SBATCH_ERROR",
        "SBATCH_ARRAY_INX", "SBATCH_REQUEUE", "SBATCH_GPUS_PER_NODE", "SBATCH_EXCLUSIVE"};
    for (int i = 0; i < GS_COUNT(overrides); i++)
        unsetenv(overrides[i]);
    if (!getenv("SLURM_JOB_ID"))
        return GS_OK;
    gs_words names = {0};
    gs_status status = GS_OK;
    for (char **entry = environ; status == GS_OK && *entry; entry++)
        if (is_of_another_job(*entry))
            status = gs_words_add(&names, "%.*s", (int)strcspn(*entry, "="), *entry);
    for (int i = 0; i < names.count; i++)
        unsetenv(names.word[i]);
    gs_words_free(&names);
    return status;
}

gs_status gs_slurm_options(const gs_study *study, const gs_job *job, gs_words *options)
{
    for (int i = 0; i < study->sbatch.count; i++)
        GS_TRY(gs_words_add(options, "%s", study->sbatch.word[i]));
    char *hosts;
    gs_status status = gs_job_hosts_needed(job, &hosts);
    if (status == GS_OK && hosts)
        status = gs_words_add(options, "--nodelist=%s", hosts);
    free(hosts);
    return status;
}

/* The options are in the script too, but there they would lose to SBATCH_* variables. */
static gs_status run_sbatch(const gs_words *options, const char *script, gs_words *lines, int *code)
{
    const char **argv = calloc((size_t)options->count + 4, sizeof *argv);
    if (!argv)
        return GS_NO_MEMORY();
    int count = 0;
    argv[count++] = "sbatch";
    argv[count++] = "--parsable";
    for (int i = 0; i < options->count; i++)
        argv[count++] = options->word[i];
    argv[count] = script;
    gs_status status = gs_program_run(argv, lines, code);
    free(argv);
    return status;
}

gs_status gs_slurm_submit(const gs_study *study, gs_job *job)
{
    GS_TRY(clear_environment());
    gs_words options = {0}, lines = {0};
    int code = 1;
    gs_status status = gs_slurm_options(study, job, &options);
    if (status == GS_OK)
        status = run_sbatch(&options, gs_study_file(study, job->name, job->attempts, "sh").text,
                            &lines, &code);
    gs_words_free(&options);
    if (status == GS_OK)
        status = take_id(job, &lines, code);
    gs_words_free(&lines);
    GS_TRY(gs_file_write(
        gs_study_file(study, job->name, job->attempts, status == GS_OK ? "id" : "log").text,
        gs_path_of("%s\n", status == GS_OK ? job->id : gs_error()).text));
    return status;
}

static void read_queue_line(gs_study *study, char *line)
{
    const char *id = strsep(&line, "|"), *state = strsep(&line, "|");
    for (int j = 0; line && j < study->job_count; j++) {
        gs_job *job = &study->jobs[j];
        if (!job->id[0] || strtoll(job->id, NULL, 10) != strtoll(id, NULL, 10))
            continue;
        job->queue = strcmp(state, "PENDING") == 0 ? GS_POINT_QUEUED : GS_POINT_RUNNING;
        gs_text_copy(job->reason, sizeof job->reason, line);
    }
}

static gs_status ask_queue(gs_study *study, const char *ids, const char *cluster)
{
    gs_pathname clusters = gs_path_of("--clusters=%s", cluster ? cluster + 1 : "");
    const char *argv[] = {"squeue",
                          "--noheader",
                          "--all",
                          "--format=%A|%T|%r",
                          "--states=PENDING,CONFIGURING,RUNNING,SUSPENDED,COMPLETING",
                          ids,
                          cluster ? clusters.text : NULL,
                          NULL};
    /* A user's own defaults for squeue would hide jobs, and they would be submitted twice. */
    static const char *const filters[] = {"SQUEUE_ACCOUNT",   "SQUEUE_LICENSES", "SQUEUE_NAMES",
                                          "SQUEUE_PARTITION", "SQUEUE_QOS",      "SQUEUE_USERS"};
    for (int i = 0; i < GS_COUNT(filters); i++)
        unsetenv(filters[i]);
    gs_words lines = {0};
    int code = 1;
    gs_status status = gs_program_run(argv, &lines, &code);
    /* Asked for one job alone that it has forgotten, it fails. */
    if (status == GS_OK && code != 0 && !mentions(&lines, "Invalid job id"))
        status = fail_with(&lines, "squeue", code);
    for (int i = 0; status == GS_OK && i < lines.count; i++)
        read_queue_line(study, lines.word[i]);
    gs_words_free(&lines);
    return status;
}

gs_status gs_slurm_look(gs_study *study)
{
    if (!gs_program_exists("squeue")) /* the folder has been copied off the cluster */
        return GS_OK;
    size_t size = (size_t)(study->job_count + 1) * sizeof study->jobs->id;
    char *ids = calloc(size, 1);
    if (!ids)
        return GS_NO_MEMORY();
    const char *cluster = NULL;
    for (int j = 0; j < study->job_count; j++) {
        const char *id = study->jobs[j].id;
        if (!id[0])
            continue;
        gs_text_append(ids, size, "%s%.*s", ids[0] ? "," : "--jobs=", (int)strcspn(id, ";"), id);
        cluster = cluster ? cluster : strchr(id, ';');
    }
    gs_status status = ids[0] ? ask_queue(study, ids, cluster) : GS_OK;
    free(ids);
    return status;
}

/* Slurm's forms are M, M:S, H:M:S, D-H, D-H:M and D-H:M:S. */
int64_t gs_slurm_minutes(const gs_study *study, int64_t ours)
{
    const char *text = gs_words_value(&study->sbatch, "--time", 't');
    if (!text)
        return ours;
    if (!isdigit((unsigned char)text[0])) /* UNLIMITED, INFINITE or -1 */
        return GS_YEAR_MINUTES;
    const char *dash = strchr(text, '-');
    int64_t seconds = dash ? 86400 * gs_min(strtoll(text, NULL, 10), INT32_MAX) : 0;
    int64_t unit = dash || strchr(text, ':') != strrchr(text, ':') ? 3600 : 60;
    for (text = dash ? dash + 1 : text; text; unit /= 60) {
        seconds += unit * gs_min(strtoll(text, NULL, 10), INT32_MAX);
        text = strchr(text, ':');
        text = text ? text + 1 : NULL;
    }
    return seconds > 0 ? gs_ceil_div(seconds, 60) : GS_YEAR_MINUTES;
}

/* It is N or LEAST-MOST. */
int64_t gs_slurm_nodes(const gs_study *study, int64_t ours)
{
    const char *text = gs_words_value(&study->sbatch, "--nodes", 'N');
    if (!text)
        return ours;
    const char *dash = strchr(text, '-');
    int64_t nodes = strtoll(dash ? dash + 1 : text, NULL, 10);
    return nodes > 0 ? nodes : ours;
}

gs_word gs_slurm_time(int64_t minutes)
{
    gs_word word = {""};
    gs_text_append(word.text, sizeof word.text, "%" PRId64 ":%02d:00", minutes / 60,
                   (int)(minutes % 60));
    return word;
}
