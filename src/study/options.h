/* The parts of `gemmscale study`. */
#ifndef GS_STUDY_OPTIONS_H
#define GS_STUDY_OPTIONS_H

#include "options/arguments.h"
#include "study/study.h"

typedef enum {
    GS_STUDY_RANKS,
    GS_STUDY_NODES,
    GS_STUDY_RANKS_PER_NODE,
    GS_STUDY_CPUS_PER_RANK,
    GS_STUDY_SCALING,
    GS_STUDY_INTERCONNECT,
    GS_STUDY_REPEAT,
    GS_STUDY_EACH_NODE,
    GS_STUDY_LAUNCHER,
    GS_STUDY_PROLOGUE,
    GS_STUDY_EXE,
    GS_STUDY_WRAP,
    GS_STUDY_FROM,
    GS_STUDY_OUTPUT,
    GS_STUDY_SBATCH, /* from here on they also go with --resume */
    GS_STUDY_SRUN,
    GS_STUDY_OMIT,
    GS_STUDY_MAX_NODE_HOURS,
    GS_STUDY_DRY_RUN,
    GS_STUDY_RESUME,
    GS_STUDY_WAIT, /* and from here on with --status */
    GS_STUDY_STATUS,
    GS_STUDY_CONTINUE,
    GS_STUDY_HELP,
} gs_study_option;
enum { GS_STUDY_OPTIONS = GS_STUDY_HELP + 1 };

typedef struct {
    const char *text[GS_STUDY_OPTIONS];            /* the last given, or NULL */
    gs_words interconnects, sbatch, srun, omitted; /* these add up */
    double max_node_hours;
    char **command;
    int command_count;
} gs_study_line;

/* study_options.c. `argv[0]` is "study". Free the line after a failure too. */
gs_status gs_study_line_read(gs_study_line *line, int argc, char **argv);
void gs_study_line_free(gs_study_line *line);
void gs_study_help(void);

/* study_site.c: everything but the command and the jobs. */
gs_status gs_study_set_site(gs_study *study, const gs_study_line *line);
/* Once the device is known. */
gs_status gs_study_set_binding(gs_study *study);
/* Fails for Slurm's options that cannot work in this study, and warns of those that may not. */
gs_status gs_study_check_slurm_options(const gs_study *study);

/* study_continue.c: writes `script`, the next attempt of the Slurm job that we are running in. */
gs_status gs_study_continue(const char *script);

/* What planning found, beyond the study itself. */
typedef struct {
    int64_t *memory; /* for each job, the most bytes on a rank; or GS_UNKNOWN */
    char *cases;     /* the text of cases.csv, or NULL */
} gs_study_plan;

/* study_plan.c: the command and the jobs. The caller frees the plan's fields. */
gs_status gs_study_set_jobs(gs_study *study, const gs_study_line *line, gs_study_plan *plan);

/* study_cases.c: the sweep as a cases file with a row for each case, in the order of the run.
 * `table` is the user's own file, or NULL, and is overwritten. */
gs_status gs_study_cases(const gs_arguments *arguments, char *table, char **cases);

/* study_from.c: the least that a rank had on one device, in the results at `path`. */
typedef struct {
    gs_device_kind device;
    int64_t memory;
    double probed; /* bytes a second from another node, by the libraries' choice; or NaN */
} gs_study_earlier;

gs_status gs_study_from(const char *path, gs_device_kind device, gs_study_earlier *least);

/* study_status.c. All take the folders of studies. */
gs_status gs_study_print_status(const gs_words *folders);
/* Waits for the files of the jobs that have just ended, which a file server may show late. */
gs_status gs_study_settle(const gs_words *folders);
/* Shows progress until no job is left, and then does the same. */
gs_status gs_study_watch(const gs_words *folders);
/* Fails unless every point is done. */
gs_status gs_study_judge(const gs_words *folders);

#endif
