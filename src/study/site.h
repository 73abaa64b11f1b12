/* Takes a study's settings for the cluster from the command line. */
#ifndef GS_STUDY_SITE_H
#define GS_STUDY_SITE_H

#include "study/options.h"

/* Sets everything but the command and the jobs. */
gs_status gs_study_set_site(gs_study *study, const gs_study_line *line);
/* Unbinds the ranks of a local study where they need several cores. The device must be known. */
gs_status gs_study_set_binding(gs_study *study);
/* Fails for Slurm's options that cannot work in this study, and warns of those that may not. */
gs_status gs_study_check_slurm_options(const gs_study *study);

#endif
