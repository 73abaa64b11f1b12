/* Finds how far a study has come. Result files say what is done, the queue what is under way, and
 * logs why the rest is missing; nothing else keeps state, so no kill can make them disagree. */
#ifndef GS_STUDY_STATUS_H
#define GS_STUDY_STATUS_H

#include "study/study.h"

/*
 * Fills in the state of every job and point. `busy` says that another process is running this local
 * study now.
 */
gs_status gs_study_read_status(gs_study *study, bool busy);

/* Fills in the state of one job from its files alone, without the queue. */
gs_status gs_study_read_files(const gs_study *study, gs_job *job);

#endif
