/* Puts a file in place whole or not at all, so that a kill or a reader never meets half of one. */
#ifndef GS_RECORD_ATOMIC_FILE_H
#define GS_RECORD_ATOMIC_FILE_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/status.h"

typedef struct {
    char path[PATH_MAX];
    char scratch[PATH_MAX]; /* a hidden name beside `path`, unique to this process */
    bool may_replace;
    bool yields;    /* if `path` is taken, use another name and do not fail, even the first time */
    bool displaces; /* a file was at `path` at the start */
    bool sealed;    /* each copy gets the checksum of gs_seal */
    bool published;
    uint64_t mark; /* identifies the file last published */
    int working;   /* the descriptor of the working file, which has no name; or -1 */
} gs_target;

/* Fails unless a file may be put at `path`. It creates nothing. */
gs_status gs_target_init(gs_target *target, const char *path, bool overwrite);

/*
 * Takes over the file that the caller has just created at `scratch`, as the working file. That file
 * is unlinked, so that no kill can leave it behind.
 */
gs_status gs_target_adopt(gs_target *target);

/* Copies the working file to `path`, with the permissions of the file that it replaces. From then
 * on that file is ours to replace. If another job replaces it, `path` changes to a free name, with
 * a warning. */
gs_status gs_target_publish(gs_target *target);

void gs_target_close(gs_target *target);

/*
 * Fails unless each of the first `written` paths can be written, and is not the same file as any
 * other of the `count` paths. Any path may be NULL.
 */
gs_status gs_targets_check(const char *const *paths, int written, int count, bool overwrite);

#endif
