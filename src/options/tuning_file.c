#include "options/tuning_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/atomic_file.h"
#include "base/scoped.h"
#include "base/text.h"
#include "base/text_file.h"
#include "comm/watchdog.h"
#include "options/input_file.h"

static gs_status read_if_any(gs_input_file *table, bool may_be_new)
{
    if (!table->path || strcmp(table->path, GS_NO_TUNING) == 0 ||
        (may_be_new && access(table->path, F_OK) != 0 && errno == ENOENT))
        return GS_OK;
    return gs_text_file_read(table->path, &table->text);
}

gs_status gs_tuning_file_load(gs_tuned *tuned, const gs_arguments *arguments,
                              const gs_settings *settings, gs_world *world)
{
    gs_row named;
    gs_system_name(settings, &named);
    GS_ROW_SET(tuned, system, named.system);
    gs_input_file table = {.path = settings->tuning};
    gs_status status = GS_OK;
    if (!world || world->rank == 0)
        status = read_if_any(&table, arguments->syntax->shared == GS_OPTION_OF_TUNE);
    if (world && table.path)
        status = gs_input_file_share(&table, world, status);
    if (world && table.path && status == GS_OK)
        status = gs_world_broadcast(world, tuned->system, sizeof tuned->system);
    if (status == GS_OK) {
        status = gs_tuned_load(tuned, table.path, table.text, table.text ? strlen(table.text) : 0);
        bool warns = table.text && arguments->syntax->shared != GS_OPTION_OF_TUNE;
        if (status == GS_OK && warns && (!world || world->rank == 0))
            status = gs_tuned_watch(tuned, table.path);
        status = world ? gs_world_agree(world, status) : status;
    }
    free(table.text);
    return status;
}

static gs_status merge_locked(const char *path, const gs_tuning_entry *entry)
{
    GS_AUTO_FREE char *old = NULL;
    GS_SCOPED(gs_tuning) tuning = {0};
    GS_TRY(gs_text_file_read(path, &old));
    GS_TRY(gs_tuned_parse(&tuning, path, old, strlen(old)));
    if (entry)
        GS_TRY(gs_tuning_put(&tuning, entry));
    gs_target target;
    GS_TRY(gs_target_init(&target, path, true));
    gs_text_stream stream;
    gs_tuning_write(&tuning, gs_text_open(&stream));
    GS_AUTO_FREE char *text = gs_text_close(&stream);
    return gs_target_write(&target, text);
}

/*
 * Locks the file, where the file system has locks. Each writer replaces the file with a new one, so
 * a job that has waited for the lock must open it again.
 */
static gs_status take_turn(const char *path, int *lock)
{
    for (;; close(*lock)) {
        *lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
        if (*lock < 0)
            return GS_FAIL(GS_ERR_INPUT, "cannot write %s: %s", path, strerror(errno));
        struct stat held, named;
        if (flock(*lock, LOCK_EX) != 0 || fstat(*lock, &held) != 0 || stat(path, &named) != 0 ||
            held.st_ino == named.st_ino)
            return GS_OK;
    }
}

gs_status gs_tuning_file_merge(const char *path, const gs_tuning_entry *entry)
{
    int lock;
    gs_watch("waiting for another job to write the tuning file");
    gs_status status = take_turn(path, &lock);
    gs_unwatch();
    GS_TRY(status);
    status = merge_locked(path, entry);
    close(lock);
    return status;
}
