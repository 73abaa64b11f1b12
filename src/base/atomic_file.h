/* Puts a file in place whole or not at all, so that a kill or a reader never meets half of one. */
#ifndef GS_BASE_ATOMIC_FILE_H
#define GS_BASE_ATOMIC_FILE_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/status.h"

enum { GS_OWNER_ONLY = 0600, GS_SHARED = 0666 };

/* Replaces `path` by a file that holds `text`. The umask narrows its `mode`. */
gs_status gs_file_write(const char *path, mode_t mode, const char *text);

/* A file that the user has named. It keeps the permissions of the file that it replaces. */
typedef struct {
    char path[PATH_MAX + 1], scratch[PATH_MAX + 1]; /* `scratch` is a hidden name beside `path` */
    mode_t mode;
    bool may_replace, keeps_permissions;
    bool yields;    /* if `path` is taken, use another name and do not fail, even the first time */
    bool displaces; /* a file was at `path` at the start */
    bool published;
    bool (*finish)(int copy); /* if set, completes each copy; a failure sets errno */
    uint64_t mark;            /* identifies the file last published */
    int working;              /* the descriptor of the working file, or -1 */
} gs_target;

/* Fails unless a file may be put at `path`. It creates nothing. */
gs_status gs_target_init(gs_target *target, const char *path, bool overwrite);

/* Puts `text` at the target's path, in place of the three steps below. */
gs_status gs_target_write(gs_target *target, const char *text);

/*
 * Creates an empty working file at `scratch`. The caller opens it and unlinks it at once, so that
 * no kill can leave it behind.
 */
gs_status gs_target_open(gs_target *target);

/*
 * Copies the working file to `path`. From then on that file is ours to replace. If another job
 * replaces it, `path` changes to a free name, with a warning.
 */
gs_status gs_target_publish(gs_target *target);

void gs_target_close(gs_target *target);

/*
 * Fails unless each of the first `written` paths can be written, and is not the same file as any
 * other of the `count` paths. Any path may be NULL.
 */
gs_status gs_targets_check(const char *const *paths, int written, int count, bool overwrite);

#endif
