#include "record/hdf5/runs.h"

#include <errno.h>
#include <fts.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/sizes.h"
#include "base/text.h"

typedef struct {
    char *path;
    uint64_t run;
    int64_t rows;
} publication;

typedef struct {
    publication *files;
    int count;
} catalogue;

static gs_status add_file(catalogue *found, const char *path)
{
    gs_stored stored;
    gs_status status = gs_stored_open(&stored, path);
    if (status == GS_ERR_INPUT) {
        gs_log("%s; it is left out", gs_error());
        return GS_OK;
    }
    GS_TRY(status);
    publication file = {NULL, gs_stored_run(&stored), stored.row_count};
    gs_stored_close(&stored);
    int place = 0;
    while (place < found->count && found->files[place].run != file.run)
        place++;
    if (place == found->count) {
        GS_TRY(gs_grow(&found->files, found->count, sizeof file));
        found->files[found->count++] = (publication){.rows = -1};
    }
    if (file.rows <= found->files[place].rows)
        return GS_OK;
    free(found->files[place].path);
    file.path = gs_text_format("%s", path);
    found->files[place] = file;
    return GS_OK;
}

static bool has_result_suffix(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot && (!strcasecmp(dot, ".h5") || !strcasecmp(dot, ".hdf5"));
}

/* A link that leads upwards is a loop, and would bring in all beside the user's folder. */
static bool leads_upwards(const FTSENT *folder)
{
    char target[PATH_MAX], real[PATH_MAX];
    if (!realpath(folder->fts_path, target))
        return false;
    size_t length = strlen(target);
    for (const FTSENT *up = folder->fts_parent; up->fts_level >= FTS_ROOTLEVEL;
         up = up->fts_parent) {
        GS_AUTO_FREE char *holder = gs_text_format("%.*s", (int)up->fts_pathlen, folder->fts_path);
        if (realpath(holder, real) && gs_starts_with(real, target) &&
            (real[length] == '/' || length == 1))
            return true;
    }
    return false;
}

static gs_status add_entry(catalogue *found, FTS *walk, FTSENT *entry)
{
    bool named = entry->fts_level == FTS_ROOTLEVEL, folder = entry->fts_info == FTS_D;
    if (!named && (entry->fts_name[0] == '.' || (folder && leads_upwards(entry))))
        fts_set(walk, entry, FTS_SKIP);
    else if (entry->fts_info == FTS_DNR)
        gs_log("cannot read %s: %s; it is left out", entry->fts_path, strerror(entry->fts_errno));
    else if (entry->fts_info == FTS_SLNONE)
        gs_log("%s is a link that leads nowhere; it is left out", entry->fts_path);
    else if (!folder && entry->fts_info != FTS_DP && entry->fts_info != FTS_DC &&
             (named || has_result_suffix(entry->fts_name)))
        return add_file(found, entry->fts_path);
    return GS_OK;
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static gs_status add_path(catalogue *found, const char *path)
{
    FTS *walk = access(path, R_OK) == 0
                    ? fts_open((char *[]){(char *)path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, by_name)
                    : NULL;
    if (!walk)
        return GS_FAIL(GS_ERR_INPUT, "cannot read %s: %s", path, strerror(errno));
    gs_status status = GS_OK;
    for (FTSENT *entry; status == GS_OK && (entry = fts_read(walk));)
        status = add_entry(found, walk, entry);
    fts_close(walk);
    return status;
}

static gs_status visit_file(const char *path, gs_run_visit visit, void *context)
{
    gs_stored stored;
    GS_TRY(gs_stored_reopen(&stored, path));
    gs_status status = visit(context, &stored);
    gs_stored_close(&stored);
    return status;
}

gs_status gs_runs_each(const char *const *paths, int count, gs_run_visit visit, void *context)
{
    catalogue found = {0};
    gs_status status = GS_OK;
    for (int i = 0; i < count && status == GS_OK; i++)
        status = add_path(&found, paths[i]);
    for (int i = 0; i < found.count; i++) {
        if (status == GS_OK)
            status = visit_file(found.files[i].path, visit, context);
        free(found.files[i].path);
    }
    free(found.files);
    return status;
}
