/* Puts a file in place whole or not at all, so that a kill or a reader never meets half of one. */
#ifndef GS_RECORD_ATOMIC_FILE_H
#define GS_RECORD_ATOMIC_FILE_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/status.h"

typedef struct {
    char path[PATH_MAX];
    char scratch[PATH_MAX]; /* a hidden name beside it, unique to this process */
    bool may_replace;
    bool yields;    /* even the first time, take another name rather than fail */
    bool displaces; /* a file was there at the start */
    bool sealed;    /* each copy gets the seal of damage.h */
    bool published;
    uint64_t mark; /* of the file last published */
    int working;   /* the descriptor of the working file, which has no name; or -1 */
} gs_target;

/* Fails unless a file may be put at `path`. It creates nothing. */
gs_status gs_target_init(gs_target *target, const char *path, bool overwrite);

/* Takes over the file that the caller has just created at `scratch`, as the working file. It loses
 * its name, so that no kill can leave it behind. */
gs_status gs_target_adopt(gs_target *target);

/* Copies the working file to `path`, with the permissions of the file that it replaces. From then
 * on that file is ours to replace. If another job replaces it, `path` changes to a free name, with
 * a warning. */
gs_status gs_target_publish(gs_target *target);

void gs_target_close(gs_target *target);

/* Fails unless each of the first `written` paths can be written, and is no other path's file. Any
 * may be NULL. */
gs_status gs_targets_check(const char *const *paths, int written, int count, bool overwrite);

#endif
