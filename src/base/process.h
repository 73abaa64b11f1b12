/* Runs other programs. No shell ever interprets their names or arguments. */
#ifndef GS_BASE_PROCESS_H
#define GS_BASE_PROCESS_H

#include "base/strlist.h"

/* Whether a shell would find a program of that name. */
bool gs_process_exists(const char *name);

/*
 * Runs `argv`, which ends in NULL, and waits. `lines`, if given, gets both of its output streams.
 * `*code` is its exit status, as a shell gives it.
 */
gs_status gs_process_run(const char *const *argv, gs_strlist *lines, int *code);

/* Fails with a message made of the output of a program that ended with the status `code`. */
gs_status gs_process_failure(const char *name, const gs_strlist *lines, int code);

/*
 * Runs `argv` as a process group of its own, and waits. A signal to end this process ends that
 * whole group instead; `*stop` is then the signal's number, and the caller should end too.
 * Otherwise `*stop` is 0.
 */
gs_status gs_process_lead(const char *const *argv, int *stop);

#endif
