#include "study/slurm.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/sizes.h"
#include "base/text.h"
#include "options/slurm_options.h"
#include "study/folder.h"
#include "study/queue.h"
#include "study/requests.h"

enum { LOOKS_AFTER_A_LOST_ANSWER = 5 };

bool gs_slurm_may_have_pmix(void)
{
    gs_words lines = {0};
    int code = 1;
    gs_program_run((const char *[]){"srun", "--mpi=list", NULL}, &lines, &code);
    bool may = code != 0 || gs_words_mention(&lines, "pmix");
    gs_words_free(&lines);
    return may;
}

static gs_status run_with(const char *program, const char *first, const gs_words *options,
                          const char *last, gs_words *lines, int *code)
{
    const char **argv = calloc((size_t)options->count + 4, sizeof *argv);
    if (!argv)
        return GS_NO_MEMORY();
    argv[0] = program;
    argv[1] = first;
    for (int i = 0; i < options->count; i++)
        argv[2 + i] = options->word[i];
    argv[2 + options->count] = last;
    gs_status status = gs_program_run(argv, lines, code);
    free(argv);
    return status;
}

/* srun reads options up to the first other word, and --version ends it there and then. --test-only
 * is in case it never gets that far. */
static gs_status ask_version(const gs_words *options, gs_words *lines, int *code)
{
    return run_with("srun", "--test-only", options, "--version", lines, code);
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
    return job->id[0] ? GS_OK : gs_program_failure("sbatch", lines, code);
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
        if (!gs_words_have(&study->omitted, overrides[i].request))
            unsetenv(overrides[i].variable);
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

/* A busy controller may queue a job and yet fail to say so in time. */
static bool lost_its_answer(const gs_words *lines, int code)
{
    return code == 0 || code > 128 || gs_words_mention(lines, "timed out") ||
           gs_words_mention(lines, "Zero Bytes") || gs_words_mention(lines, "receive failure");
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

static const char *cure_for(const gs_study *study, const gs_words *lines, int code)
{
    static const char *const of_gpus[] = {"configuration is not available", "gres", "GRES",
                                          "--gpus"};
    if (lost_its_answer(lines, code))
        return "; it is not in the queue yet, and --status and --resume will look again";
    for (int i = 0; i < GS_COUNT(of_gpus); i++)
        if (study->gpus_per_node > 0 && gs_requests_include(study, "gpus-per-node") &&
            gs_words_mention(lines, of_gpus[i]))
            return "; the job asks for a GPU for each of --ranks-per-node: on nodes without any, "
                   "give the command --device host, and where the site asks for them in another "
                   "way, use --omit gpus-per-node";
    return "";
}

static gs_status conclude(const gs_study *study, gs_job *job, const gs_words *lines, int code)
{
    if (take_id(job, lines, code) == GS_OK)
        return gs_folder_save_id(study, job);
    gs_pathname failure = gs_path_of("%s%s", gs_error(), cure_for(study, lines, code));
    if (was_queued_after_all(study, job,
                             lost_its_answer(lines, code) ? LOOKS_AFTER_A_LOST_ANSWER : 1)) {
        gs_log("sbatch failed for %s, but Slurm has the job", job->name);
        return gs_folder_save_id(study, job);
    }
    GS_TRY(gs_file_write(gs_study_file(study, job->name, job->attempts, "log").text,
                         gs_study_mode(study), gs_path_of("%s\n", failure.text).text));
    return GS_FAIL(GS_ERR_RUN, "%s", failure.text);
}

gs_status gs_slurm_submit(const gs_study *study, gs_job *job)
{
    GS_TRY(clear_environment(study));
    gs_words options = {0}, lines = {0};
    int code = 1;
    gs_status status = gs_slurm_options(study, job, &options);
    /* The options are in the script too, but there they would lose to SBATCH_* variables. */
    if (status == GS_OK)
        status = run_with("sbatch", "--parsable", &options,
                          gs_study_file(study, job->name, job->attempts, "sh").text, &lines, &code);
    if (status == GS_OK)
        status = conclude(study, job, &lines, code);
    gs_words_free(&options);
    gs_words_free(&lines);
    return status;
}

/* Slurm's forms are M, M:S, H:M:S, D-H, D-H:M and D-H:M:S. */
int64_t gs_slurm_minutes(const gs_study *study, int64_t ours)
{
    const char *text = gs_slurm_value(&study->sbatch, "time");
    if (!text)
        return gs_words_have(&study->omitted, "time") ? GS_YEAR_MINUTES : ours;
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
    const char *text = gs_slurm_value(&study->sbatch, "nodes");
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
