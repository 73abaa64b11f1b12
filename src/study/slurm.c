#include "study/slurm.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/process.h"
#include "base/sizes.h"
#include "base/text.h"
#include "options/slurm_options.h"
#include "record/verbose.h"

bool gs_slurm_may_have_pmix(void)
{
    GS_SCOPED(gs_strlist) lines = {0};
    int code = 1;
    gs_slurm_run("srun", "--mpi=list", &(gs_strlist){0}, NULL, &lines, &code);
    return code != 0 || gs_strlist_mention(&lines, "pmix");
}

gs_status gs_slurm_run(const char *program, const char *first, const gs_strlist *options,
                       const char *last, gs_strlist *lines, int *code)
{
    GS_AUTO_FREE const char **argv = calloc((size_t)options->count + 4, sizeof *argv);
    if (!argv)
        return GS_NO_MEMORY();
    argv[0] = program;
    argv[1] = first;
    for (int i = 0; i < options->count; i++)
        argv[2 + i] = options->word[i];
    argv[2 + options->count] = last;
    gs_verbose_command(argv);
    return gs_process_run(argv, lines, code);
}

/* srun reads options up to the first other word, and --version ends it there and then. --test-only
 * is in case it never gets that far. */
static gs_status ask_version(const gs_strlist *options, gs_strlist *lines, int *code)
{
    return gs_slurm_run("srun", "--test-only", options, "--version", lines, code);
}

gs_status gs_slurm_check_srun(const gs_strlist *options)
{
    GS_SCOPED(gs_strlist) plain = {0}, lines = {0};
    int code = 1;
    /* Where srun is missing, or fails even so, nothing can be said of the options. */
    if (options->count == 0 || ask_version(&(gs_strlist){0}, &plain, &code) != GS_OK || code != 0)
        return GS_OK;
    GS_TRY(ask_version(options, &lines, &code));
    return code != 0 && lines.count > 0 ? GS_FAIL(GS_ERR_INPUT, "--srun: %s", lines.word[0])
                                        : GS_OK;
}

gs_status gs_slurm_options(const gs_study *study, const gs_job *job, gs_strlist *options)
{
    for (int i = 0; i < study->sbatch.count; i++)
        GS_TRY(gs_strlist_add(options, "%s", study->sbatch.word[i]));
    GS_AUTO_FREE char *hosts = gs_job_hosts_needed(job);
    return hosts[0] ? gs_strlist_add(options, "--nodelist=%s", hosts) : GS_OK;
}

/* Slurm's forms are M, M:S, H:M:S, D-H, D-H:M and D-H:M:S. */
int64_t gs_slurm_minutes(const gs_study *study, int64_t ours)
{
    const char *text = gs_slurm_value(&study->sbatch, "time");
    if (!text)
        return gs_strlist_have(&study->omitted, "time") ? GS_YEAR_MINUTES : ours;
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

gs_short_string gs_slurm_time(int64_t minutes)
{
    gs_short_string word;
    GS_TEXT_SET(word.text, "%" PRId64 ":%02d:00", minutes / 60, (int)(minutes % 60));
    return word;
}
