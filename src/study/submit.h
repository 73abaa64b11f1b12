/* Submits a job with sbatch, exactly once. */
#ifndef GS_STUDY_SUBMIT_H
#define GS_STUDY_SUBMIT_H

#include "study/study.h"

/*
 * Submits the job's last script and records its job id. A refusal fails with Slurm's own message,
 * which also becomes the job's log.
 */
gs_status gs_slurm_submit(const gs_study *study, gs_job *job);

#endif
