#include "cli/table.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/numbers.h"
#include "base/sizes.h"
#include "base/utf16.h"

#define MOST_BYTES (64 * GS_MIB)

static gs_status refuse_size(const gs_table *table)
{
    return GS_FAIL(GS_ERR_INPUT, "%s is too large: such a file may have %s", table->path,
                   gs_format_bytes(MOST_BYTES).text);
}

gs_status gs_table_read(gs_table *table)
{
    struct stat facts;
    if (stat(table->path, &facts) == 0 && facts.st_size > MOST_BYTES)
        return refuse_size(table);
    FILE *file = fopen(table->path, "re");
    if (!file)
        return GS_FAIL(GS_ERR_INPUT, "cannot read %s: %s", table->path, strerror(errno));
    table->text = malloc(MOST_BYTES + 1); /* only the pages that it fills are ever touched */
    if (table->text)
        table->size = (int64_t)fread(table->text, 1, MOST_BYTES + 1, file);
    int error = ferror(file) ? errno : 0;
    fclose(file);
    if (!table->text)
        return GS_NO_MEMORY();
    if (error)
        return GS_FAIL(GS_ERR_INPUT, "cannot read %s: %s", table->path, strerror(error));
    if (table->size > MOST_BYTES)
        return refuse_size(table);
    table->text[table->size] = '\0';
    gs_status status = gs_utf16_decode(&table->text, &table->size);
    return status == GS_OK ? GS_OK : GS_FAIL(status, "%s: %s", table->path, gs_error());
}

gs_status gs_table_share(gs_table *table, gs_world *world, gs_status status)
{
    GS_TRY(gs_world_agree(world, status));
    int64_t size = table->text ? table->size : -1;
    GS_TRY(gs_world_broadcast(world, &size, sizeof size));
    if (size < 0)
        return GS_OK;
    table->size = size;
    if (world->rank != 0)
        table->text = malloc((size_t)size + 1);
    if (!table->text)
        return GS_NO_MEMORY();
    return gs_world_broadcast(world, table->text, (int)size + 1);
}
