#include "cli/axis.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

static gs_status add_item(gs_axis *axis, const char *word)
{
    gs_axis_item item = {word, {.count = 1}};
    if (axis->option->flags & GS_OPTION_RANGES && strchr(word, ':')) {
        item.word = NULL;
        if (gs_parse_series(word, &item.series) != GS_OK)
            return GS_FAIL(GS_ERR_INPUT, "%s: %s", gs_option_spelling(axis->option).text,
                           gs_error());
    }
    GS_TRY(gs_grow(&axis->items, axis->item_count, sizeof item));
    axis->items[axis->item_count++] = item;
    axis->count += gs_min(item.series.count, INT64_MAX - axis->count);
    return GS_OK;
}

gs_status gs_axis_read(gs_axis *axis, const gs_option *option, const char *text)
{
    *axis = (gs_axis){.option = option};
    if (!(option->flags & GS_OPTION_LIST))
        return add_item(axis, text);
    axis->copy = strdup(text);
    if (!axis->copy)
        return GS_NO_MEMORY();
    for (char *rest = axis->copy; rest;)
        GS_TRY(add_item(axis, gs_text_trim(strsep(&rest, ","))));
    return GS_OK;
}

void gs_axis_free(gs_axis *axis)
{
    free(axis->items);
    free(axis->copy);
    *axis = (gs_axis){0};
}

gs_status gs_axis_set(const gs_axis *axis, int64_t number, const gs_option_target *to)
{
    const gs_axis_item *item = axis->items;
    for (; number >= item->series.count; item++)
        number -= item->series.count;
    if (item->word)
        return gs_option_set(axis->option, to, item->word);
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, gs_series_at(&item->series, number));
    return gs_option_set(axis->option, to, text);
}
