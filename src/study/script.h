/* The script of a job: plain bash, which needs gemmscale nowhere but behind the launcher. */
#ifndef GS_STUDY_SCRIPT_H
#define GS_STUDY_SCRIPT_H

#include "study/study.h"

/* What a job's log says of each such line. */
#define GS_PROLOGUE_FAILED "a line of the prologue failed"

/* Begins the job's next attempt: writes a script for what its points still lack, which must
 * be something. */
gs_status gs_script_write(const gs_study *study, gs_job *job);

#endif
