/* Reads the command line of `gemmscale study`. */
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
    GS_STUDY_SBATCH, /* the options from here on also go with --resume */
    GS_STUDY_SRUN,
    GS_STUDY_OMIT,
    GS_STUDY_MAX_NODE_HOURS,
    GS_STUDY_DRY_RUN,
    GS_STUDY_RESUME,
    GS_STUDY_WAIT, /* and those from here on also with --status */
    GS_STUDY_VERBOSE,
    GS_STUDY_STATUS,
    GS_STUDY_CONTINUE,
    GS_STUDY_HELP,
} gs_study_option;
enum { GS_STUDY_OPTIONS = GS_STUDY_HELP + 1 };

typedef struct {
    const char *text[GS_STUDY_OPTIONS];              /* the last given, or NULL */
    gs_strlist interconnects, sbatch, srun, omitted; /* each use of these options adds to a list */
    double max_node_hours;
    char **command;
    int command_count;
} gs_study_line;

/* `argv[0]` is "study". Free the line after a failure too. */
gs_status gs_study_line_read(gs_study_line *line, int argc, char **argv);
void gs_study_line_free(gs_study_line *line);
void gs_study_help(void);

#endif
