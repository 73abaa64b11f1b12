#include "options/value_list.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

static gs_status add_item(gs_value_list *axis, const char *word)
{
    gs_value_list_item item = {word, {.count = 1}, axis->count};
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

gs_status gs_value_list_read(gs_value_list *axis, const gs_option *option, const char *text)
{
    *axis = (gs_value_list){.option = option};
    if (!(option->flags & GS_OPTION_LIST))
        return add_item(axis, text);
    axis->copy = strdup(text);
    if (!axis->copy)
        return GS_NO_MEMORY();
    for (char *rest = axis->copy; rest;)
        GS_TRY(add_item(axis, gs_text_trim(strsep(&rest, ","))));
    return GS_OK;
}

void gs_value_list_free(gs_value_list *axis)
{
    free(axis->items);
    free(axis->copy);
    *axis = (gs_value_list){0};
}

const char *gs_value_list_value(const gs_value_list *axis, int64_t number, gs_short_string *digits)
{
    const gs_value_list_item *item = axis->items;
    for (int left = axis->item_count; left > 1; left -= left / 2)
        if (item[left / 2].start <= number)
            item += left / 2;
    if (item->word)
        return item->word;
    snprintf(digits->text, sizeof digits->text, "%" PRId64,
             gs_series_at(&item->series, number - item->start));
    return digits->text;
}

gs_status gs_value_list_set(const gs_value_list *axis, int64_t number, const gs_option_target *to)
{
    gs_short_string digits;
    return gs_option_set(axis->option, to, gs_value_list_value(axis, number, &digits));
}
