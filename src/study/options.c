/* The command line of `study`. Its options describe jobs, and share nothing with a launch's. */
#include <argp.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "options/slurm_options.h"
#include "study/options.h"
#include "study/requests.h"

enum { FIRST_KEY = 256 };

#define OPTION(id, name, argument, help)                                                           \
    [GS_STUDY_##id] = {name, FIRST_KEY + GS_STUDY_##id, argument, 0, help, GS_STUDY_##id + 1}

static const struct argp_option options[GS_STUDY_OPTIONS + 1] = {
    OPTION(RANKS, "ranks", "COUNTS", "a job for each, as 1,2,4 or 1:32:x2"),
    OPTION(NODES, "nodes", "COUNTS", "the same, in whole nodes"),
    OPTION(RANKS_PER_NODE, "ranks-per-node", "N", "one for each GPU of a node [1]"),
    OPTION(CPUS_PER_RANK, "cpus-per-rank", "N", "[an equal share of the node]"),
    OPTION(SCALING, "scaling", "LIST", "strong, weak or weak-work [strong]"),
    OPTION(INTERCONNECT, "interconnect", "SPEC", "repeat it for each one to compare"),
    OPTION(REPEAT, "repeat", "N", "launches of each point [1]"),
    OPTION(EACH_NODE, "each-node", NULL, "run the one-node case on every node of each job"),
    OPTION(LAUNCHER, "launcher", "NAME",
           "slurm, or local for mpirun [slurm where sbatch is found]"),
    OPTION(PROLOGUE, "prologue", "FILE", "shell lines that start each job, such as module loads"),
    OPTION(EXE, "exe", "PATH", "gemmscale as the jobs find it [this program]"),
    OPTION(WRAP, "wrap", "COMMAND", "goes before it, as 'apptainer exec --nv x.sif'"),
    OPTION(FROM, "from", "PATH", "earlier results, for a rank's memory and its network's rate"),
    [GS_STUDY_OUTPUT] = {"output", 'o', "DIR", 0, "the folder; a later study may add to it [runs]",
                         GS_STUDY_OUTPUT + 1},
    OPTION(SBATCH, "sbatch", "ARGS", "options for sbatch, which win over ours"),
    OPTION(SRUN, "srun", "ARGS", "options for srun, which win over ours"),
    OPTION(OMIT, "omit", "LIST", "our requests of Slurm to leave out, as gpus-per-node,mem"),
    OPTION(MAX_NODE_HOURS, "max-node-hours", "HOURS", "refuse jobs whose limits add up to more"),
    OPTION(DRY_RUN, "dry-run", NULL, "plan and write the scripts, but start nothing"),
    OPTION(RESUME, "resume", "DIR", "run what the folder's studies still lack"),
    OPTION(WAIT, "wait", NULL, "show progress until the last job ends"),
    OPTION(VERBOSE, "verbose", NULL, "log on stderr each phase, and each command that is run"),
    OPTION(STATUS, "status", "DIR", "show the state of each point, and the results so far"),
    OPTION(CONTINUE, "continue", "SCRIPT", "what a requeued job calls, to write its next script"),
    [GS_STUDY_HELP] = {"help", 'h', NULL, 0, "show this help", -1},
};

typedef struct {
    gs_study_line *line;
    int next; /* the first word that no option has taken */
    gs_status status;
} progress;

static gs_status add_up(gs_study_line *line, int option, const char *value)
{
    if (option == GS_STUDY_INTERCONNECT)
        return gs_strlist_add(&line->interconnects, "%s", value);
    if (option == GS_STUDY_OMIT)
        return gs_requests_parse(value, &line->omitted);
    if (option == GS_STUDY_SBATCH && strpbrk(value, "\r\n"))
        return GS_FAIL(GS_ERR_INPUT, "it may not hold a line break");
    if (option == GS_STUDY_SBATCH || option == GS_STUDY_SRUN)
        return gs_strlist_split(option == GS_STUDY_SBATCH ? &line->sbatch : &line->srun, value);
    if (line->text[option] && options[option].arg)
        return GS_FAIL(GS_ERR_INPUT, "it is given twice");
    if (!value[0])
        return GS_FAIL(GS_ERR_INPUT, "it is empty");
    return option == GS_STUDY_MAX_NODE_HOURS ? gs_parse_real(value, &line->max_node_hours) : GS_OK;
}

static error_t take(int key, char *value, struct argp_state *state)
{
    progress *p = state->input;
    if (key == ARGP_KEY_ARGS) {
        p->line->command = state->argv + state->next;
        p->line->command_count = state->argc - state->next;
        return 0;
    }
    for (int i = 0; i < GS_STUDY_OPTIONS; i++) {
        if (options[i].key != key)
            continue;
        p->status = gs_arguments_check_abbreviation(state->argv[gs_min(p->next, state->argc - 1)],
                                                    options[i].name);
        if (p->status != GS_OK)
            return EINVAL;
        p->status = add_up(p->line, i, value ? value : "true");
        if (p->status != GS_OK)
            gs_error_set("--%s: %s", options[i].name, gs_error());
        p->line->text[i] = value ? value : "true";
        p->next = state->next;
        return p->status == GS_OK ? 0 : EINVAL;
    }
    return ARGP_ERR_UNKNOWN;
}

static const struct argp parser = {
    .options = options,
    .parser = take,
    .args_doc = "-- COMMAND [OPTION...]\n--status DIR\n--resume DIR",
    .doc = "Plan a command on several rank counts and interconnects, and run it as Slurm jobs."
           "\vCOMMAND is gemm, contract, links, kernels or doctor. Example:\n"
           "  gemmscale study --ranks 1:32:x2 --ranks-per-node 4 --scaling strong,weak \\\n"
           "    --interconnect ib --interconnect tcp --sbatch='-p gpu' -- gemm -n 32768"};

static gs_status explain(const char *word)
{
    char name[64];
    gs_text_copy(name, sizeof name, word + strspn(word, "-"));
    name[strcspn(name, "=")] = '\0';
    const char *names[GS_STUDY_OPTIONS];
    for (int i = 0; i < GS_STUDY_OPTIONS; i++) {
        names[i] = options[i].name;
        if (strcmp(name, names[i]) == 0 || (name[0] == options[i].key && !name[1]))
            return GS_FAIL(GS_ERR_INPUT, "--%s %s", names[i],
                           options[i].arg ? "needs a value" : "takes no value");
    }
    const char *of_slurm = gs_slurm_option_in(word);
    int of_command = gs_option_find(name);
    if (of_command >= 0 && (!of_slurm || strcmp(name, gs_options[of_command].name) == 0))
        return GS_FAIL(GS_ERR_INPUT, "%.60s belongs to the command; put it after the '--'%s", word,
                       of_slurm ? ", or in --sbatch if it is meant for Slurm" : "");
    const char *nearest = gs_name_nearest(name, names, GS_STUDY_OPTIONS);
    if (word[1] == '-' || !word[2] || !nearest)
        GS_TRY(gs_slurm_option_refuse(word));
    if (nearest)
        return GS_FAIL(GS_ERR_INPUT, "unknown option %.60s; did you mean --%s?", word, nearest);
    return GS_FAIL(GS_ERR_INPUT, "unknown option %.60s; see gemmscale study --help", word);
}

static gs_status check_together(const gs_study_line *line)
{
    const char *const *text = line->text;
    if (text[GS_STUDY_CONTINUE]) {
        for (int i = 0; i < GS_STUDY_CONTINUE; i++)
            if (text[i])
                return GS_FAIL(GS_ERR_INPUT, "--%s does not go with --continue", options[i].name);
        return GS_OK;
    }
    if (!text[GS_STUDY_STATUS] && !text[GS_STUDY_RESUME]) {
        if (!text[GS_STUDY_RANKS] == !text[GS_STUDY_NODES] || line->command_count == 0)
            return GS_FAIL(GS_ERR_INPUT, "study needs either --ranks or --nodes, and a command, as "
                                         "in: gemmscale study --ranks 1:8:x2 -- gemm -n 32768");
        return GS_OK;
    }
    const char *mode = text[GS_STUDY_STATUS] ? "--status" : "--resume";
    for (int i = 0; i < (text[GS_STUDY_STATUS] ? GS_STUDY_WAIT : GS_STUDY_SBATCH); i++)
        if (text[i])
            return GS_FAIL(GS_ERR_INPUT, "--%s does not go with %s", options[i].name, mode);
    if (line->command_count > 0)
        return GS_FAIL(GS_ERR_INPUT, "unexpected '%.60s' after %s", line->command[0], mode);
    return GS_OK;
}

gs_status gs_study_line_read(gs_study_line *line, int argc, char **argv)
{
    *line = (gs_study_line){.max_node_hours = INFINITY};
    progress p = {line, 1, GS_OK};
    error_t error =
        argp_parse(&parser, argc, argv, ARGP_NO_ERRS | ARGP_NO_HELP | ARGP_IN_ORDER, NULL, &p);
    if (line->text[GS_STUDY_HELP])
        return GS_OK;
    GS_TRY(p.status);
    return error ? explain(argv[gs_min(p.next, argc - 1)]) : check_together(line);
}

void gs_study_line_free(gs_study_line *line)
{
    gs_strlist_free(&line->interconnects);
    gs_strlist_free(&line->sbatch);
    gs_strlist_free(&line->srun);
    gs_strlist_free(&line->omitted);
}

void gs_study_help(void)
{
    argp_help(&parser, stdout, ARGP_HELP_SHORT_USAGE | ARGP_HELP_LONG | ARGP_HELP_DOC,
              "gemmscale study");
}
