#include "study/options.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "options/slurm_options.h"
#include "options/syntax.h"
#include "study/requests.h"

static gs_status add_whole(const char *text, void *list)
{
    return gs_strlist_add(list, "%s", text);
}

static gs_status add_words(const char *text, void *list)
{
    return gs_strlist_split(list, text);
}

static gs_status add_directives(const char *text, void *list)
{
    if (strpbrk(text, "\r\n"))
        return GS_FAIL(GS_ERR_INPUT, "it may not hold a line break");
    return gs_strlist_split(list, text);
}

static gs_status add_requests(const char *text, void *list)
{
    return gs_requests_parse(text, list);
}

static const char *const launchers[] = {"slurm", "local"};

/* These flags say which of the options that replace a command an option also goes with. */
enum {
    WITH_RESUME = GS_OPTION_OWN_FLAGS,
    WITH_STATUS = 2 * GS_OPTION_OWN_FLAGS,
    WITH_CONTINUE = 4 * GS_OPTION_OWN_FLAGS,
};
enum { COUNTS = GS_OPTION_LIST | GS_OPTION_RANGES, ADDS = GS_OPTION_ADDS };

#define GS_TARGET gs_study_line
#define POSITIVE(field) GS_AS_COUNT(field, 1, GS_MAX_RANKS)

/* clang-format off */
static const gs_option options[] = {
    {"ranks", 0, "COUNTS", COUNTS, NULL, {POSITIVE(job_size)},
     "a job for each, as 1,2,4 or 1:32:x2"},
    {"nodes", 0, "COUNTS", COUNTS, NULL, {POSITIVE(job_size)}, "the same, in whole nodes"},
    {"ranks-per-node", 0, "N", 0, "1", {POSITIVE(ranks_per_node)}, "one for each GPU of a node"},
    {"cpus-per-rank", 0, "N", 0, NULL, {POSITIVE(cpus_per_rank)}, "[an equal share of the node]"},
    {"scaling", 0, "LIST", 0, NULL, {GS_AS_TEXT(scaling)}, "strong, weak or weak-work [strong]"},
    {"interconnect", 0, "SPEC", ADDS, NULL, {GS_PARSED(interconnects, add_whole)},
     "repeat it for each one to compare"},
    {"repeat", 0, "N", 0, "1", {POSITIVE(repeat)}, "launches of each point"},
    {"each-node", 0, NULL, 0, NULL, {GS_AS_SWITCH(each_node)},
     "run the one-node case on every node of each job"},
    {"launcher", 0, "NAME", 0, NULL, {GS_AS_NAME(local, "launcher", launchers)},
     "slurm, or local for mpirun [slurm where sbatch is found]"},
    {"prologue", 0, "FILE", 0, NULL, {GS_AS_PATH(prologue)},
     "shell lines that start each job, such as module loads"},
    {"exe", 0, "PATH", 0, NULL, {GS_AS_PATH(exe)}, "gemmscale as the jobs find it [this program]"},
    {"wrap", 0, "COMMAND", 0, NULL, {GS_AS_PATH(wrap)},
     "goes before it, as 'apptainer exec --nv x.sif'"},
    {"from", 0, "PATH", 0, NULL, {GS_AS_PATH(from)},
     "earlier results, for a rank's memory and its network's rate"},
    {"output", 'o', "DIR", 0, "runs", {GS_AS_PATH(output)},
     "the folder; a later study may add to it"},
    {"sbatch", 0, "ARGS", ADDS | WITH_RESUME, NULL, {GS_PARSED(sbatch, add_directives)},
     "options for sbatch, which win over ours"},
    {"srun", 0, "ARGS", ADDS | WITH_RESUME, NULL, {GS_PARSED(srun, add_words)},
     "options for srun, which win over ours"},
    {"omit", 0, "LIST", ADDS | WITH_RESUME, NULL, {GS_PARSED(omitted, add_requests)},
     "our requests of Slurm to leave out, as gpus-per-node,mem"},
    {"max-node-hours", 0, "HOURS", WITH_RESUME, NULL, {GS_AS_REAL(max_node_hours, '\0')},
     "refuse jobs whose limits add up to more"},
    {"dry-run", 0, NULL, WITH_RESUME, NULL, {GS_AS_SWITCH(dry_run)},
     "plan and write the scripts, but start nothing"},
    {"resume", 0, "DIR", WITH_RESUME, NULL, {GS_AS_PATH(resume)},
     "run what the folder's studies still lack"},
    {"wait", 0, NULL, WITH_RESUME | WITH_STATUS, NULL, {GS_AS_SWITCH(wait)},
     "show progress until the last job ends"},
    {"verbose", 0, NULL, WITH_RESUME | WITH_STATUS, NULL, {GS_AS_SWITCH(verbose)},
     "log on stderr each phase, and each command that is run"},
    {"status", 0, "DIR", WITH_STATUS, NULL, {GS_AS_PATH(status)},
     "show the state of each point, and the results so far"},
    {"continue", 0, "SCRIPT", WITH_CONTINUE, NULL, {GS_AS_PATH(script)},
     "what a requeued job calls, to write its next script"},
    {0},
};
/* clang-format on */

static gs_status refuse_if_of_command(const char *word, const char *name)
{
    const gs_option *option = gs_syntax_option(&gs_links_syntax, name);
    option = option ? option : gs_syntax_option(&gs_kernels_syntax, name);
    const char *of_slurm = gs_slurm_option_in(word);
    if (!option || (of_slurm && strcmp(name, option->name) != 0))
        return GS_OK;
    return GS_FAIL(GS_ERR_INPUT, "%.60s belongs to the command; put it after the '--'%s", word,
                   of_slurm ? ", or in --sbatch if it is meant for Slurm" : "");
}

const gs_syntax gs_study_syntax = {
    .name = "study",
    .own = options,
    .operands = GS_OPERAND_COMMAND,
    .explain = refuse_if_of_command,
    .usage = "-- COMMAND [OPTION...]\nFILE.yaml [-- OPTION...]\n--status DIR\n--resume DIR",
    .about = "Plan a command on several rank counts and interconnects, and run it as Slurm jobs."
             "\vCOMMAND is gemm, contract, links, kernels or doctor. Example:\n"
             "  gemmscale study --ranks 1:32:x2 --ranks-per-node 4 --scaling strong,weak \\\n"
             "    --interconnect ib --interconnect tcp --sbatch='-p gpu' -- gemm -n 32768\n"
             "A study file has these options as keys, for several runs. Options after its '--' go "
             "to every command."};

bool gs_study_line_has(const gs_study_line *line, const char *name)
{
    return gs_arguments_text(&line->arguments, name) != NULL;
}

static gs_status check_mode(const gs_study_line *line, const char *mode, unsigned flag)
{
    for (const gs_option *option = options; option->name; option++)
        if (!(option->flags & flag) && gs_study_line_has(line, option->name))
            return GS_FAIL(GS_ERR_INPUT, "--%s does not go with %s", option->name, mode);
    if (line->arguments.rest_count > 0)
        return GS_FAIL(GS_ERR_INPUT, "unexpected '%.60s' after %s", line->arguments.rest[0], mode);
    return GS_OK;
}

/* No command has a dot or a slash in its name. */
static bool names_file(const gs_arguments *arguments)
{
    if (arguments->rest_count == 0 || strcmp(arguments->rest[-1], "--") == 0)
        return false;
    return strpbrk(arguments->rest[0], "./") != NULL;
}

static gs_status read_after_file(gs_study_line *line)
{
    gs_arguments *arguments = &line->arguments;
    line->file = arguments->rest[0];
    GS_TRY(gs_arguments_read(&gs_study_syntax, arguments->rest_count, arguments->rest, arguments));
    if (arguments->help)
        return GS_OK;
    if (line->script || line->status || line->resume)
        return GS_FAIL(GS_ERR_INPUT, "--status and --resume take the folder alone, without %s",
                       line->file);
    if (arguments->rest_count > 0 && arguments->rest[0][0] != '-')
        return GS_FAIL(GS_ERR_INPUT, "unexpected '%.60s'; %s has the commands", arguments->rest[0],
                       line->file);
    return GS_OK;
}

gs_status gs_study_line_read(gs_study_line *line, int argc, char **argv)
{
    *line = (gs_study_line){.arguments = {.in_study = true, .target = line},
                            .argc = argc,
                            .argv = argv,
                            .local = GS_AUTO,
                            .max_node_hours = INFINITY};
    GS_TRY(gs_syntax_defaults(&gs_study_syntax, line));
    GS_TRY(gs_arguments_read(&gs_study_syntax, argc, argv, &line->arguments));
    if (line->arguments.help)
        return GS_OK;
    if (names_file(&line->arguments))
        return read_after_file(line);
    if (line->script)
        return check_mode(line, "--continue", WITH_CONTINUE);
    if (line->status)
        return check_mode(line, "--status", WITH_STATUS);
    if (line->resume)
        return check_mode(line, "--resume", WITH_RESUME);
    if (gs_study_line_has(line, "ranks") == gs_study_line_has(line, "nodes") ||
        line->arguments.rest_count == 0)
        return GS_FAIL(GS_ERR_INPUT,
                       "study needs either --ranks or --nodes, and a command, as "
                       "in: gemmscale study --ranks 1:8:x2 -- gemm -n 32768; or a FILE.yaml");
    return GS_OK;
}

void gs_study_line_free(gs_study_line *line)
{
    gs_strlist_free(&line->interconnects);
    gs_strlist_free(&line->sbatch);
    gs_strlist_free(&line->srun);
    gs_strlist_free(&line->omitted);
}
