/* Runs other programs. No command passes through a shell. */
#ifndef GS_BASE_PROCESS_H
#define GS_BASE_PROCESS_H

#include "base/strlist.h"

/* Whether the shell would find it. */
bool gs_process_exists(const char *name);

/* Runs `argv`, which ends in NULL, and waits. With `lines`, they receive both of its output
 * streams. `*code` is its exit status, as a shell gives it. */
gs_status gs_process_run(const char *const *argv, gs_strlist *lines, int *code);

/* Fails with the words of a program that ended with the status `code`. */
gs_status gs_process_failure(const char *name, const gs_strlist *lines, int code);

/* Runs `argv` as a process group of its own, and waits. A signal to end this process ends that
 * whole group instead; `*stop` is then its number, and the caller should end too. Otherwise it is
 * 0. */
gs_status gs_process_lead(const char *const *argv, int *stop);

#endif
