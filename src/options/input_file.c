#include "options/input_file.h"

#include <stdlib.h>
#include <string.h>

gs_status gs_input_file_share(gs_input_file *table, gs_world *world, gs_status status)
{
    GS_TRY(gs_world_agree(world, status));
    int64_t size = table->text ? (int64_t)strlen(table->text) : -1;
    GS_TRY(gs_world_broadcast(world, &size, sizeof size));
    if (size < 0)
        return GS_OK;
    if (world->rank != 0)
        table->text = malloc((size_t)size + 1);
    if (!table->text)
        return GS_NO_MEMORY();
    return gs_world_broadcast(world, table->text, (int)size + 1);
}
