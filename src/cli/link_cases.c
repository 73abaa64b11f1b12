#include "cli/link_cases.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "plan/wish.h"

gs_status gs_links_read(gs_sweep *sweep, gs_arguments arguments, gs_settings *settings)
{
    if (!arguments.text[gs_option_find("maxbytes")])
        settings->last_bytes = gs_max(settings->last_bytes, settings->first_bytes);
    if (settings->last_bytes < settings->first_bytes)
        return GS_FAIL(GS_ERR_INPUT, "-e is below -b");
    GS_TRY(gs_arguments_names(&arguments, "operation", gs_link_names, GS_LINK_OPERATIONS,
                              &settings->operations));
    if (settings->operations == 0)
        settings->operations = ~0U;
    const char **max_time = &arguments.text[gs_option_find("max-time")];
    *max_time = *max_time ? *max_time : "0.5";
    return gs_sweep_expand_sizeless(sweep, arguments);
}

/* The grid that was asked for, or else the squarest, with the longer rows. */
static gs_grid grid_of(const gs_request *request, int ranks)
{
    if (request->wish.grid.side[GS_AXIS_P] > 0)
        return request->wish.grid;
    int p = (int)sqrt(ranks);
    while (ranks % p != 0)
        p--;
    return (gs_grid){.side = {p, ranks / p, 1}};
}

static gs_status add(gs_listed_link item, gs_listed_link **list, int *count)
{
    GS_TRY(gs_grow(list, *count, sizeof **list));
    (*list)[(*count)++] = item;
    return GS_OK;
}

static gs_status add_sizes(gs_listed_link item, const gs_settings *settings, int ranks,
                           gs_listed_link **list, int *count)
{
    gs_link_case *link = &item.link;
    link->grid = item.group == GS_GROUP_WORLD ? (gs_grid){.side = {1, ranks, 1}}
                                              : grid_of(item.request, ranks);
    link->axis = item.group == GS_GROUP_COLUMN ? GS_AXIS_P : GS_AXIS_Q;
    if (link->grid.side[link->axis] < 2)
        return GS_FAIL(GS_ERR_INPUT, "a %s of the grid %s has one rank; give another --grid",
                       gs_group_names[item.group], gs_grid_format(link->grid).text);
    for (link->bytes = settings->first_bytes; link->bytes <= settings->last_bytes;
         link->bytes = gs_mul_capped(link->bytes, settings->factor))
        if (gs_link_bytes(link) > 0)
            GS_TRY(add(item, list, count));
    return GS_OK;
}

gs_status gs_links_list(const gs_sweep *sweep, const gs_settings *settings, gs_device_kind device,
                        int ranks, gs_listed_link **list, int *count)
{
    *list = NULL;
    *count = 0;
    if (ranks < 2)
        return GS_FAIL(GS_ERR_INPUT, "links needs 2 ranks or more; start it with mpirun or srun");
    for (int i = 0; i < sweep->count; i++) {
        gs_listed_link item = {.request = &sweep->requests[i]};
        GS_TRY(gs_request_check(item.request, device, ranks));
        GS_TRY(gs_wish_check(&item.request->wish, ranks));
        item.link.transport = gs_request_transport(item.request, device);
        for (; item.link.operation < GS_LINK_MATRIX; item.link.operation++)
            for (item.group = 0; item.group < GS_GROUPS; item.group++)
                if (settings->operations >> item.link.operation & settings->groups >> item.group &
                    1)
                    GS_TRY(add_sizes(item, settings, ranks, list, count));
        if (settings->operations >> GS_LINK_MATRIX & 1)
            GS_TRY(add(item, list, count));
    }
    return *count > 0 ? GS_OK : GS_FAIL(GS_ERR_INPUT, "no size gives each rank 4 bytes; raise -e");
}
