/*
 * The options, called requests, that a job passes to sbatch and srun. A request gives way to the
 * user's own options, and --omit leaves any of them out.
 */
#ifndef GS_STUDY_REQUESTS_H
#define GS_STUDY_REQUESTS_H

#include "study/study.h"

/* Adds the requests that `list` names, such as "gpus-per-node,--mem", to `chosen`. */
gs_status gs_requests_parse(const char *list, gs_strlist *chosen);

/* Whether sbatch gets our request of that name. */
bool gs_requests_include(const gs_study *study, const char *name);

/* Writes the #SBATCH lines of the job's last attempt, which end with the user's `options`. */
void gs_requests_put_directives(FILE *out, const gs_study *study, const gs_job *job,
                                const gs_strlist *options);

/* Write the lines of shell that prepare for srun, and srun's options, each after a space. */
void gs_requests_put_step_setup(FILE *out, const gs_study *study, const gs_job *job);
void gs_requests_put_step(FILE *out, const gs_study *study, const gs_job *job);

#endif
