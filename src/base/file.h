/* Reads and writes whole text files of our own. */
#ifndef GS_BASE_FILE_H
#define GS_BASE_FILE_H

#include <limits.h>
#include <sys/types.h>

#include "base/strlist.h"

/* A path that is returned by value, so that it can be built inside a call. */
typedef struct {
    char text[PATH_MAX];
} gs_pathname;

gs_pathname gs_file_path(const char *format, ...) GS_PRINTF(1, 2);
bool gs_file_exists(const char *path);

/* These read our own files and logs, byte for byte. The caller frees `*text`. */
gs_status gs_file_read(const char *path, char **text);
gs_status gs_file_lines(const char *path, gs_strlist *lines);
/* Reads the lines of an open stream, and closes it. `in` may be NULL after a failure to open it. */
gs_status gs_stream_lines(FILE *in, const char *name, gs_strlist *lines);

enum { GS_OWNER_ONLY = 0600, GS_SHARED = 0666 };

/* A file is written under another name and then renamed, so that no reader meets half of it. The
 * umask narrows its `mode`. */
gs_status gs_file_begin(const char *path, mode_t mode, FILE **out);
gs_status gs_file_end(const char *path, FILE *out);
gs_status gs_file_write(const char *path, mode_t mode, const char *text);

#endif
