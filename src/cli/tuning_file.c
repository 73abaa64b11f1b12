#include "cli/tuning_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/launch.h"
#include "record/publish.h"

static gs_status read_if_any(gs_table *table, bool may_be_new)
{
    if (!table->path || strcmp(table->path, GS_NO_TUNING) == 0 ||
        (may_be_new && access(table->path, F_OK) != 0 && errno == ENOENT))
        return GS_OK;
    return gs_table_read(table);
}

gs_status gs_tuning_file_load(gs_tuned *tuned, const gs_arguments *arguments,
                              const gs_settings *settings, gs_world *world)
{
    gs_row named;
    gs_system_name(settings, &named);
    GS_ROW_SET(tuned, system, named.system);
    gs_table table = {.path = settings->tuning};
    gs_status status = GS_OK;
    if (!world || world->rank == 0)
        status = read_if_any(&table, arguments->command == GS_OPTION_OF_TUNE);
    if (world && table.path)
        status = gs_table_share(&table, world, status);
    if (world && table.path && status == GS_OK)
        status = gs_world_broadcast(world, tuned->system, sizeof tuned->system);
    if (status == GS_OK) {
        status = gs_tuned_load(tuned, table.path, table.text, (size_t)table.size);
        status = world ? gs_world_agree(world, status) : status;
    }
    free(table.text);
    return status;
}

static gs_status write_whole(const gs_tuning *tuning, const char *path)
{
    gs_target target;
    GS_TRY(gs_target_init(&target, path, true));
    FILE *out = fopen(target.scratch, "wxe");
    if (!out)
        return GS_FAIL(GS_ERR_RUN, "cannot write %s: %s", path, strerror(errno));
    gs_tuning_write(tuning, out);
    bool failed = ferror(out);
    if (fclose(out) != 0 || failed) {
        gs_error_set("cannot write %s: %s", path, strerror(errno));
        unlink(target.scratch);
        return GS_ERR_RUN;
    }
    struct stat old;
    bool existed = stat(path, &old) == 0;
    gs_status status = gs_target_adopt(&target);
    if (status == GS_OK)
        status = gs_target_publish(&target);
    if (status == GS_OK && existed) /* a group may share it */
        chmod(path, old.st_mode & ACCESSPERMS);
    gs_target_close(&target);
    return status;
}

gs_status gs_tuning_file_merge(const char *path, const gs_tuning_entry *entry)
{
    gs_table table = {.path = path};
    gs_tuning tuning = {0};
    gs_status status = read_if_any(&table, true);
    if (status == GS_OK && table.text)
        status = gs_tuned_parse(&tuning, path, table.text, (size_t)table.size);
    if (status == GS_OK && entry)
        status = gs_tuning_put(&tuning, entry);
    if (status == GS_OK)
        status = write_whole(&tuning, path);
    gs_tuning_free(&tuning);
    free(table.text);
    return status;
}
