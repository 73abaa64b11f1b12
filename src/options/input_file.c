#include "options/input_file.h"

#include <stdlib.h>
#include <string.h>

#include "base/text_file.h"

gs_status gs_input_file_read(gs_input_file *table)
{
    GS_TRY(gs_text_file_read(table->path, &table->text));
    table->size = (int64_t)strlen(table->text);
    return GS_OK;
}

gs_status gs_input_file_share(gs_input_file *table, gs_world *world, gs_status status)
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
