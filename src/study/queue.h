/* Finds a study's jobs in Slurm's queue. It never asks sacct, which a site may lack. */
#ifndef GS_STUDY_QUEUE_H
#define GS_STUDY_QUEUE_H

#include "study/study.h"

/*
 * Sets `queue`, `reason` and `end` of those among the `count` jobs that Slurm still knows. A job
 * that was submitted but whose `id` was not recorded gets it from the queue.
 */
gs_status gs_queue_look(const gs_study *study, gs_job *jobs, int count);

#endif
