#include "study/script.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/csv.h"
#include "base/sizes.h"
#include "base/text.h"
#include "study/slurm.h"

static void put_words(FILE *out, const gs_words *words)
{
    for (int i = 0; i < words->count; i++)
        gs_put_shell_word(out, words->word[i]);
}

static int64_t ranks_on_a_node(const gs_study *study, const gs_job *job)
{
    return gs_min(job->ranks, study->ranks_per_node);
}

/* A later directive replaces an earlier one, but these would clash with the user's instead. */
static void put_resources(FILE *out, const gs_study *study, const gs_job *job)
{
    const gs_words *theirs = &study->sbatch;
    if (!gs_words_any_starts(theirs, "--oversubscribe") && !gs_words_any_starts(theirs, "-s"))
        fputs("#SBATCH --exclusive\n", out);
    if (!gs_words_value(theirs, "--mem-per-cpu", 0) && !gs_words_value(theirs, "--mem-per-gpu", 0))
        fputs("#SBATCH --mem=0\n", out);
    const char *generic = gs_words_value(theirs, "--gres", 0);
    if (study->gpus_per_node > 0 && !gs_words_any_starts(theirs, "--gpus") &&
        !gs_words_any_starts(theirs, "-G") && !(generic && strstr(generic, "gpu")))
        fprintf(out, "#SBATCH --gpus-per-node=%" PRId64 "\n",
                gs_min(study->gpus_per_node, job->ranks));
    if (study->cpus_per_rank > 0)
        fprintf(out, "#SBATCH --cpus-per-task=%" PRId64 "\n", study->cpus_per_rank);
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

static void put_directives(FILE *out, const gs_study *study, const gs_job *job,
                           const gs_words *options)
{
    gs_booking booking = gs_job_booking(study, job);
    fprintf(out, "#SBATCH --job-name=gemmscale-%s\n", job->name);
    fprintf(out, "#SBATCH --nodes=%" PRId64 " --ntasks=%" PRId64 " --ntasks-per-node=%" PRId64 "\n",
            booking.nodes, job->ranks * (study->each_node ? booking.nodes : 1),
            ranks_on_a_node(study, job));
    put_resources(out, study, job);
    fprintf(out, "#SBATCH --time=%s --signal=USR1@60 --no-requeue\n",
            gs_slurm_time(booking.minutes).text);
    put_log(out, gs_study_file(study, job->name, job->attempts, "log").text);
    for (int i = 0; i < options->count; i++) {
        fputs(i == 0 ? "#SBATCH" : "", out);
        gs_put_directive_word(out, options->word[i]);
    }
    fputs(options->count > 0 ? "\n" : "", out);
}

static void put_setting_up(FILE *out, const gs_study *study, const gs_job *job)
{
    fputs("\ncd", out);
    put_words(out, &study->directory);
    fputs(" || exit\n", out);
    if (study->prologue.count > 0)
        fputs("trap 'echo \"gemmscale: " GS_PROLOGUE_FAILED ": $BASH_COMMAND\" >&2' ERR\n", out);
    for (int i = 0; i < study->prologue.count; i++)
        fprintf(out, "%s\n", study->prologue.word[i]);
    fputs(study->prologue.count > 0 ? "\ntrap - ERR" : "", out);
    fputs("\nfolder=", out);
    gs_put_shell_text(out, study->folder.text);
    fputs("\ntrap 'exit 1' INT TERM\n", out);
    if (study->local && study->cpus_per_rank > 0)
        fprintf(out, "export OMP_NUM_THREADS=%" PRId64 " OPENBLAS_NUM_THREADS=%" PRId64 "\n",
                study->cpus_per_rank, study->cpus_per_rank);
    if (!study->local) /* so that --status and --resume also see a job that was submitted by hand */
        fprintf(out, "[[ -e $folder/%s.%d.id ]] || echo \"$SLURM_JOB_ID\" >\"$folder/%s.%d.id\"\n",
                job->name, job->attempts, job->name, job->attempts);
    if (!study->local)
        fprintf(out, "cpus=${SLURM_CPUS_PER_TASK:-$((SLURM_CPUS_ON_NODE / %" PRId64 "))}\n",
                study->ranks_per_node);
    if (!study->local)
        fputs("# With the default, Slurm 22.05 can let a rank leave MPI_Init early.\n"
              "export SLURM_PMIX_FENCE=${SLURM_PMIX_FENCE:-ring}\n",
              out);
    if (study->each_node)
        fprintf(out,
                "list=$folder/%s.hosts\n"
                "[[ -s $list ]] || scontrol show hostnames \"$SLURM_JOB_NODELIST\" >\"$list\"\n"
                "mapfile -t hosts <\"$list\"\n",
                job->name);
}

static void put_launch(FILE *out, const gs_study *study, const gs_job *job)
{
    fprintf(out,
            "\n# launch NAME %s[OPTION...]: one that fails does not stop the next.\n"
            "launch() {\n    local files=$folder/$1 code=0\n   %s",
            study->each_node ? "HOST " : "", study->local ? " {" : "");
    put_words(out, &study->launcher);
    if (study->local)
        fprintf(out, " -np %" PRId64, job->ranks);
    else
        fprintf(out,
                " --nodes=%" PRId64 " --ntasks=%" PRId64 "%s \\\n"
                "        --cpus-per-task=$((cpus > 0 ? cpus : 1)) --kill-on-bad-exit",
                study->each_node ? 1 : job->nodes, job->ranks,
                study->each_node ? " --nodelist=\"$2\"" : "");
    put_words(out, &study->srun);
    fputs(" \\\n       ", out);
    put_words(out, &study->program);
    fputs(" \\\n       ", out);
    put_words(out, &study->command);
    fprintf(out, " \\\n        \"${@:%d}\"%s </dev/null", study->each_node ? 3 : 2,
            study->writes_file ? " -o \"$files.h5\"" : "");
    if (study->local) /* someone is watching, and rows must stay apart from messages */
        fputs(" 2>&1 >&3 |\n        tee -a \"$files.out\" >&2; } 3>&1 | tee -a \"$files.out\"",
              out);
    else
        fputs(" &>\"$files.out\"", out);
    fputs(" || code=$?\n", out);
    fputs("    echo \"$code\" >\"$files.exit\"\n    return \"$code\"\n}\n\n", out);
    fputs(study->local ? "set +e -o pipefail\n" : "set +e\n", out);
    fputs("failed=0\n", out);
}

static void put_points(FILE *out, const gs_study *study, const gs_job *job)
{
    for (int i = 0; i < job->point_count; i++) {
        const gs_point *point = &job->points[i];
        if (!point->whole) {
            fputs("launch", out);
            gs_put_shell_word(out, gs_path_of("%s.%d", point->name, job->attempts).text);
            if (study->each_node)
                fprintf(out, " \"${hosts[%d]}\"", point->node);
            if (study->link_specs.count > 0) {
                fputs(" --interconnect", out);
                gs_put_shell_word(out, study->link_specs.word[point->link]);
            }
            if (job->cases > 0 && point->rows > 0)
                fprintf(out, " --cases \"$folder/%s.%d.csv\"", point->name, job->attempts);
            else if (study->from_table)
                fputs(" --cases \"$folder/cases.csv\"", out);
            fputs(study->each_node ? " & started+=($!)\n" : " || failed=1\n", out);
        }
        if (study->each_node && point->node == job->nodes - 1)
            fputs("for pid in \"${started[@]}\"; do wait \"$pid\" || failed=1; done\nstarted=()\n",
                  out);
    }
    fputs("exit \"$failed\"\n", out);
}

/* `table` without its first `done` cases. */
static gs_status write_tail(const char *path, char *table, int64_t done)
{
    gs_pathname header = gs_path_of("%.*s", (int)strcspn(table, "\n"), table);
    gs_csv csv;
    GS_TRY(gs_csv_open(&csv, table, strlen(table)));
    for (int64_t record = 0; record <= done; record++)
        GS_TRY(gs_csv_read(&csv));
    FILE *out;
    GS_TRY(gs_file_begin(path, &out));
    fprintf(out, "%s\n%s", header.text, csv.next);
    return gs_file_end(path, out);
}

/* Sees to it that no row of a point that was cut short will be in the folder twice. */
static gs_status prepare_rest(const gs_study *study, const gs_job *job, const gs_point *point)
{
    if (job->cases == 0) { /* such a command can only start over */
        for (int attempt = 1; attempt < job->attempts; attempt++)
            rename(gs_study_file(study, point->name, attempt, "h5").text,
                   gs_study_file(study, point->name, attempt, "h5.unfinished").text);
        return GS_OK;
    }
    char *table;
    GS_TRY(gs_file_read(gs_path_of("%s/cases.csv", study->folder.text).text, &table));
    gs_status status = write_tail(gs_study_file(study, point->name, job->attempts, "csv").text,
                                  table, point->rows);
    free(table);
    return status;
}

static gs_status write_script(const gs_study *study, const gs_job *job, const gs_words *options)
{
    gs_pathname path = gs_study_file(study, job->name, job->attempts, "sh");
    FILE *out;
    GS_TRY(gs_file_begin(path.text, &out));
    fprintf(out, "#!/bin/bash\n# Written by gemmscale study. It stands alone: %s %s.%d.sh\n",
            study->local ? "bash" : "sbatch", job->name, job->attempts);
    if (!study->local)
        put_directives(out, study, job, options);
    put_setting_up(out, study, job);
    put_launch(out, study, job);
    put_points(out, study, job);
    return gs_file_end(path.text, out);
}

gs_status gs_script_write(const gs_study *study, gs_job *job)
{
    job->attempts++;
    for (int i = 0; i < job->point_count; i++)
        if (!job->points[i].whole && job->points[i].rows > 0)
            GS_TRY(prepare_rest(study, job, &job->points[i]));
    gs_words options = {0};
    gs_status status = gs_slurm_options(study, job, &options);
    if (status == GS_OK)
        status = write_script(study, job, &options);
    gs_words_free(&options);
    return status;
}
