/* Whole text files, and other programs. No command passes through a shell. */
#ifndef GS_BASE_SYSTEM_H
#define GS_BASE_SYSTEM_H

#include <limits.h>
#include <sys/types.h>

#include "base/strlist.h"

/* Returned by value, so that it can be used inside a call. */
typedef struct {
    char text[PATH_MAX];
} gs_pathname;

gs_pathname gs_path_of(const char *format, ...) GS_PRINTF(1, 2);
bool gs_path_exists(const char *path);

/* These read our own files and logs, byte for byte. The caller frees `*text`. */
gs_status gs_file_read(const char *path, char **text);
gs_status gs_file_lines(const char *path, gs_words *lines);

enum { GS_OWNER_ONLY = 0600, GS_SHARED = 0666 };

/* A file is written under another name and then renamed, so that no reader meets half of it. The
 * umask narrows its `mode`. */
gs_status gs_file_begin(const char *path, mode_t mode, FILE **out);
gs_status gs_file_end(const char *path, FILE *out);
gs_status gs_file_write(const char *path, mode_t mode, const char *text);

/* Whether the shell would find it. */
bool gs_program_exists(const char *name);

/* Runs `argv`, which ends in NULL, and waits. With `lines`, they receive both of its output
 * streams. `*code` is its exit status, as a shell gives it. */
gs_status gs_program_run(const char *const *argv, gs_words *lines, int *code);

/* Fails with the words of a program that ended with the status `code`. */
gs_status gs_program_failure(const char *name, const gs_words *lines, int code);

/* Runs `argv` as a process group of its own, and waits. A signal to end this process ends that
 * whole group instead; `*stop` is then its number, and the caller should end too. Otherwise it is
 * 0. */
gs_status gs_program_lead(const char *const *argv, int *stop);

#endif
