/* A study file: several runs, each with the options of one `gemmscale study` command line. */
#ifndef GS_STUDY_RUNS_H
#define GS_STUDY_RUNS_H

#include "study/options.h"
#include "study/yaml_file.h"

typedef struct {
    gs_yaml_file yaml;
    gs_study_line *runs;
    gs_strlist *commands; /* the words of each run's command */
    int count;
    gs_strlist texts; /* what the runs point to, beside the YAML and the command line */
} gs_study_runs;

/*
 * Reads the file that `typed` names, whose own options win over the file's. It changes to the
 * file's folder, and makes the paths of the command line absolute. Free it after a failure too.
 */
gs_status gs_study_runs_read(gs_study_runs *file, const gs_study_line *typed);
void gs_study_runs_free(gs_study_runs *file);

/* Puts the line that is at fault before the message of a failure to plan that run. */
void gs_study_runs_blame(const gs_study_runs *file, int run);

#endif
