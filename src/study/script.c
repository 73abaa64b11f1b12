#include "study/script.h"

#include <inttypes.h>
#include <string.h>

#include "base/atomic_file.h"
#include "base/csv.h"
#include "base/text.h"
#include "options/slurm_options.h"
#include "study/fit.h"
#include "study/requests.h"
#include "study/slurm.h"

static void put_words(FILE *out, const gs_strlist *words)
{
    for (int i = 0; i < words->count; i++)
        gs_put_shell_word(out, words->word[i]);
}

/* This comes before the prologue, which may end the job or print a secret. */
static void put_arrival(FILE *out, const gs_study *study, const gs_job *job)
{
    if (study->is_private)
        fputs(
            "for log in /dev/stdout /dev/stderr; do [[ ! -f $log ]] || chmod go= \"$log\"; done\n",
            out);
    fputs("# So that --status and --resume also see a job that was submitted by hand.\nid=", out);
    gs_put_shell_text(out, gs_study_file(study, job->name, job->attempts, "id").text);
    fprintf(out, "\n[[ -e $id ]] || echo \"$SLURM_JOB_ID%s\" >\"$id\"\n",
            gs_sbatch_value(&study->sbatch, "clusters") ? ";$SLURM_CLUSTER_NAME" : "");
}

static void put_setting_up(FILE *out, const gs_study *study, const gs_job *job)
{
    fputs("cd", out);
    put_words(out, &study->directory);
    fputs(" || exit\n", out);
    if (study->prologue.count > 0)
        fputs("trap 'echo \"gemmscale: " GS_PROLOGUE_FAILED ": $BASH_COMMAND\" >&2' ERR\n", out);
    for (int i = 0; i < study->prologue.count; i++)
        fprintf(out, "%s\n", study->prologue.word[i]);
    fputs(study->prologue.count > 0 ? "\ntrap - ERR" : "", out);
    fputs(study->local ? "\nset +eu -o pipefail\nfolder=" : "\nset +eu\nfolder=", out);
    gs_put_shell_text(out, study->folder.text);
    fputs("\ntrap 'exit 1' INT TERM\n", out);
    if (study->local && study->cpus_per_rank > 0)
        fprintf(out, "export OMP_NUM_THREADS=%" PRId64 " OPENBLAS_NUM_THREADS=%" PRId64 "\n",
                study->cpus_per_rank, study->cpus_per_rank);
    if (!study->local)
        gs_requests_put_step_setup(out, study, job);
    if (study->each_node)
        fprintf(out,
                "list=$folder/%s.hosts\n"
                "[[ -s $list ]] || scontrol show hostnames \"$SLURM_JOB_NODELIST\" >\"$list\"\n"
                "mapfile -t hosts <\"$list\"\n",
                job->name);
    fputs("\nlauncher=(", out);
    put_words(out, &study->launcher);
    if (study->local)
        fprintf(out, " -np %" PRId64, job->ranks);
    else
        gs_requests_put_step(out, study, job);
    put_words(out, &study->srun);
    fputs(" )\nprogram=(", out);
    put_words(out, &study->program);
    fputs(" )\n", out);
}

/* Only the program can tell which cases have rows, so it writes the script that takes over. */
static void put_second_start(FILE *out, const gs_study *study, const gs_job *job)
{
    const gs_point *first = job->points;
    while (first->whole)
        first++;
    fprintf(out,
            "\n# This attempt has run before, as after a requeue, or a later one has replaced it.\n"
            "next=%d\n"
            "if [[ -e $folder/%s.%d.out || -e $folder/%s.$next.sh ]]; then\n",
            job->attempts + 1, first->name, job->attempts, job->name);
    if (study->each_node)
        fputs("    echo 'gemmscale: this script has had its turn; --resume runs what is missing' "
              ">&2\n"
              "    exit 1\n",
              out);
    else
        fprintf(out,
                "    while [[ -e $folder/%s.$next.sh ]]; do next=$((next + 1)); done\n"
                "    next=$folder/%s.$next\n"
                "    \"${launcher[@]}\" \"${program[@]}\" study --continue \"$next.sh\" </dev/null "
                "|| exit\n"
                "    [[ -e $next.sh ]] || exit 0 # nothing is missing\n"
                "    exec bash \"$next.sh\" &>\"$next.log\"\n",
                job->name, job->name);
    fputs("fi\n", out);
}

static void put_launch(FILE *out, const gs_study *study)
{
    fprintf(out,
            "\n# launch NAME %s[OPTION...]: one that fails does not stop the next.\n"
            "launch() {\n    local files=$folder/$1 code=0\n",
            study->each_node ? "HOST " : "");
    if (study->is_private) /* libraries print their settings when they are asked to */
        fputs("    (umask 077 && : >>\"$files.out\")\n", out);
    fprintf(out, "    %s\"${launcher[@]}\"%s \"${program[@]}\" \\\n       ",
            study->local ? "{ " : "", study->each_node ? " --nodelist=\"$2\"" : "");
    put_words(out, &study->command);
    if (gs_study_fits(study))
        fputs(" --fit-file \"$folder/memory.txt\"", out);
    fprintf(out, " \\\n        \"${@:%d}\"%s </dev/null", study->each_node ? 3 : 2,
            study->writes_file ? " -o \"$files.h5\"" : "");
    if (study->local) /* someone is watching, and rows must stay apart from messages */
        fputs(" 2>&1 >&3 |\n        tee -a \"$files.out\" >&2; } 3>&1 | tee -a \"$files.out\"",
              out);
    else
        fputs(" &>\"$files.out\"", out);
    fputs(" || code=$?\n", out);
    fputs("    echo \"$code\" >\"$files.exit\"\n    return \"$code\"\n}\n\nfailed=0\n", out);
}

static void put_interconnect(FILE *out, const gs_study *study, int link)
{
    const char *spec = study->link_specs.word[link];
    fputs(" --interconnect", out);
    if (gs_study_link_is_private(study, link))
        gs_put_shell_word(out,
                          gs_file_path("%s%s", spec, gs_study_link_file(study, link).text).text);
    else
        gs_put_shell_word(out, spec);
}

static void put_points(FILE *out, const gs_study *study, const gs_job *job)
{
    for (int i = 0; i < job->point_count; i++) {
        const gs_point *point = &job->points[i];
        if (!point->whole) {
            fputs("launch", out);
            gs_put_shell_word(out, gs_file_path("%s.%d", point->name, job->attempts).text);
            if (study->each_node)
                fprintf(out, " \"${hosts[%d]}\"", point->node);
            if (study->link_specs.count > 0)
                put_interconnect(out, study, point->link);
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
    gs_pathname header = gs_file_path("%.*s", (int)strcspn(table, "\n"), table);
    gs_csv csv;
    GS_TRY(gs_csv_open(&csv, table, strlen(table)));
    for (int64_t record = 0; record <= done; record++)
        GS_TRY(gs_csv_read(&csv));
    GS_AUTO_FREE char *tail = gs_text_format("%s\n%s", header.text, csv.next);
    return gs_file_write(path, GS_SHARED, tail);
}

/* Sees to it that no row of a point that was cut short will be in the folder twice. */
static gs_status prepare_rest(const gs_study *study, const gs_job *job, const gs_point *point)
{
    /* A command without cases can only start over. */
    for (int attempt = job->cases == 0 ? 1 : point->first_lost;
         attempt > 0 && attempt < job->attempts; attempt++)
        rename(gs_study_file(study, point->name, attempt, "h5").text,
               gs_study_file(study, point->name, attempt, "h5.unfinished").text);
    if (job->cases == 0 || point->rows == 0)
        return GS_OK;
    GS_AUTO_FREE char *table = NULL;
    GS_TRY(gs_file_read(gs_file_path("%s/cases.csv", study->folder.text).text, &table));
    return write_tail(gs_study_file(study, point->name, job->attempts, "csv").text, table,
                      point->rows);
}

static gs_status write_script(const gs_study *study, const gs_job *job)
{
    GS_SCOPED(gs_strlist) options = {0};
    GS_TRY(gs_slurm_options(study, job, &options));
    gs_pathname path = gs_study_file(study, job->name, job->attempts, "sh");
    gs_text_stream stream;
    FILE *out = gs_text_open(&stream);
    fprintf(out, "#!/bin/bash\n# Written by gemmscale study. It stands alone: %s %s.%d.sh\n",
            study->local ? "bash" : "sbatch", job->name, job->attempts);
    if (!study->local)
        gs_requests_put_directives(out, study, job, &options);
    fputc('\n', out);
    if (!study->local)
        put_arrival(out, study, job);
    put_setting_up(out, study, job);
    if (!study->local)
        put_second_start(out, study, job);
    put_launch(out, study);
    put_points(out, study, job);
    GS_AUTO_FREE char *text = gs_text_close(&stream);
    return gs_file_write(path.text, gs_study_mode(study), text);
}

gs_status gs_script_write(const gs_study *study, gs_job *job)
{
    job->attempts++;
    job->id[0] = '\0';
    for (int i = 0; i < job->point_count; i++)
        if (!job->points[i].whole)
            GS_TRY(prepare_rest(study, job, &job->points[i]));
    return write_script(study, job);
}
