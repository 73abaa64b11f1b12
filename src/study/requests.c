#include "study/requests.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "base/text.h"
#include "options/slurm_options.h"
#include "study/slurm.h"

/* clang-format off */
static const char *const names[] = {
    "job-name", "nodes", "ntasks", "ntasks-per-node", "exclusive", "mem", "gpus-per-node",
    "cpus-per-task", "time", "signal", "no-requeue", "output",
    "distribution", "export", "kill-on-bad-exit"}; /* these are srun's */
/* clang-format on */

/* Slurm refuses each pair together, or adds them up. */
static const struct {
    const char *ours, *theirs, *holding;
} rivals[] = {
    {"ntasks-per-node", "ntasks-per-gpu", ""},
    {"exclusive", "oversubscribe", ""},
    {"mem", "mem-per-cpu", ""},
    {"mem", "mem-per-gpu", ""},
    {"gpus-per-node", "gpus", ""},
    {"gpus-per-node", "gpus-per-socket", ""},
    {"gpus-per-node", "gpus-per-task", ""},
    {"gpus-per-node", "gres", "gpu"},
    {"gpus-per-node", "tres-per-task", "gpu"},
    {"cpus-per-task", "cpus-per-gpu", ""},
    {"cpus-per-task", "tres-per-task", "cpu"},
    {"no-requeue", "requeue", ""},
};

gs_status gs_requests_parse(const char *list, gs_strlist *chosen)
{
    while (*(list += strspn(list, ", -"))) {
        int length = (int)strcspn(list, ", "), index;
        GS_TRY(gs_name_find("request", gs_file_path("%.*s", length, list).text, names,
                            GS_COUNT(names), &index));
        GS_TRY(gs_strlist_add(chosen, "%s", names[index]));
        list += length;
    }
    return GS_OK;
}

static bool is_wanted(const gs_study *study, const gs_strlist *theirs, const char *name)
{
    for (int i = 0; i < GS_COUNT(rivals); i++) {
        const char *value = gs_slurm_value(theirs, rivals[i].theirs);
        if (strcmp(rivals[i].ours, name) == 0 && value && strstr(value, rivals[i].holding))
            return false;
    }
    return !gs_strlist_have(&study->omitted, name) && !gs_slurm_value(theirs, name);
}

bool gs_requests_include(const gs_study *study, const char *name)
{
    return is_wanted(study, &study->sbatch, name);
}

static int64_t ranks_on_a_node(const gs_study *study, const gs_job *job)
{
    return gs_min(job->ranks, study->ranks_per_node);
}

typedef struct {
    FILE *out;
    const gs_study *study;
    bool begun;
} directive;

/* `format` gives the request without its dashes, as in "nodes=4". */
static GS_PRINTF(2, 3) void ask(directive *line, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    GS_AUTO_FREE char *text = gs_text_vformat(format, args);
    va_end(args);
    if (!gs_requests_include(line->study, gs_file_path("%.*s", (int)strcspn(text, "="), text).text))
        return;
    fprintf(line->out, "%s --%s", line->begun ? "" : "#SBATCH", text);
    line->begun = true;
}

static void end_line(directive *line)
{
    fputs(line->begun ? "\n" : "", line->out);
    line->begun = false;
}

/* Slurm reads the log's path as a pattern, in which % is doubled; but a backslash anywhere turns
 * patterns off, and is itself doubled. */
static void put_log(FILE *out, const char *path)
{
    char pattern[2 * PATH_MAX], *to = pattern;
    char special = strchr(path, '\\') ? '\\' : '%';
    for (; *path; *to++ = *path++)
        if (*path == special)
            *to++ = special;
    *to = '\0';
    fputs("#SBATCH --output", out);
    gs_put_directive_word(out, pattern);
    fputc('\n', out);
}

void gs_requests_put_directives(FILE *out, const gs_study *study, const gs_job *job,
                                const gs_strlist *options)
{
    gs_booking booking = gs_job_booking(study, job);
    directive line = {out, study, false};
    ask(&line, "job-name=" GS_JOB_NAME_PREFIX "%s", job->name);
    end_line(&line);
    ask(&line, "nodes=%" PRId64, booking.nodes);
    ask(&line, "ntasks=%" PRId64, job->ranks * (study->each_node ? booking.nodes : 1));
    ask(&line, "ntasks-per-node=%" PRId64, ranks_on_a_node(study, job));
    end_line(&line);
    ask(&line, "exclusive");
    end_line(&line);
    ask(&line, "mem=0");
    end_line(&line);
    if (study->gpus_per_node > 0)
        ask(&line, "gpus-per-node=%" PRId64, gs_min(study->gpus_per_node, job->ranks));
    end_line(&line);
    if (study->cpus_per_rank > 0)
        ask(&line, "cpus-per-task=%" PRId64, study->cpus_per_rank);
    end_line(&line);
    ask(&line, "time=%s", gs_slurm_time(booking.minutes).text);
    ask(&line, "signal=USR1@60");
    ask(&line, "no-requeue");
    end_line(&line);
    if (gs_requests_include(study, "output"))
        put_log(out, gs_study_file(study, job->name, job->attempts, "log").text);
    for (int i = 0; i < options->count; i++) {
        fputs(i == 0 ? "#SBATCH" : "", out);
        gs_put_directive_word(out, options->word[i]);
    }
    fputs(options->count > 0 ? "\n" : "", out);
}

/* The most CPUs that the user wants for a rank, or 0. */
static int64_t cpus_wanted(const gs_study *study)
{
    const char *per_gpu = gs_slurm_value(&study->sbatch, "cpus-per-gpu");
    return per_gpu ? gs_max(0, strtoll(per_gpu, NULL, 10)) : study->cpus_per_rank;
}

/* A step may use only the CPUs of its tasks. On the host a rank's share stays the same as ranks are
 * added. With GPUs the ranks divide the whole node, so that each can move to the CPUs of its GPU.
 */
static void put_cpus(FILE *out, const gs_study *study, const gs_job *job)
{
    int64_t wanted = cpus_wanted(study);
    bool whole_node = study->gpus_per_node > 0 || wanted > 0;
    fprintf(out,
            "# A rank's CPUs are a share of the smallest node, in a list such as 96(x2),40.\n"
            "cpus=$SLURM_CPUS_ON_NODE\n"
            "for count in ${SLURM_JOB_CPUS_PER_NODE//,/ }; do\n"
            "    count=${count%%(*}\n"
            "    cpus=$((count < cpus ? count : cpus))\n"
            "done\n"
            "cpus=$((cpus / %" PRId64 "))\n",
            whole_node ? ranks_on_a_node(study, job) : study->ranks_per_node);
    if (wanted > 0)
        fprintf(out, "cpus=$((cpus < %" PRId64 " ? cpus : %" PRId64 "))\n", wanted, wanted);
    fputs("cpus=${SLURM_CPUS_PER_TASK:-$((cpus > 0 ? cpus : 1))}\n", out);
    if (gs_sbatch_value(&study->sbatch, "cpus-per-gpu"))
        fputs("unset SLURM_CPUS_PER_GPU # srun takes it or --cpus-per-task\n", out);
}

void gs_requests_put_step_setup(FILE *out, const gs_study *study, const gs_job *job)
{
    if (is_wanted(study, &study->srun, "cpus-per-task"))
        put_cpus(out, study, job);
    fputs("# With the default, Slurm 22.05 can let a rank leave MPI_Init early.\n"
          "export SLURM_PMIX_FENCE=${SLURM_PMIX_FENCE:-ring}\n",
          out);
}

void gs_requests_put_step(FILE *out, const gs_study *study, const gs_job *job)
{
    const gs_strlist *theirs = &study->srun;
    fprintf(out, " --nodes=%" PRId64 " --ntasks=%" PRId64, study->each_node ? 1 : job->nodes,
            job->ranks);
    if (is_wanted(study, theirs, "cpus-per-task"))
        fputs(" --cpus-per-task=\"$cpus\"", out);
    /* A site's default may fill one socket first, which leaves the other's GPUs without a rank. */
    if (study->gpus_per_node > 0 && is_wanted(study, theirs, "distribution") &&
        !gs_sbatch_value(&study->sbatch, "distribution"))
        fputs(" --distribution=block:cyclic", out);
    /* Otherwise srun inherits sbatch's --export, and the ranks lose what the prologue set. */
    if (is_wanted(study, theirs, "export"))
        fputs(" --export=ALL", out);
    if (is_wanted(study, theirs, "kill-on-bad-exit"))
        fputs(" --kill-on-bad-exit", out);
}
