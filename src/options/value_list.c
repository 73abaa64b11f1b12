#include "options/value_list.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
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
    axis->copy = gs_text_format("%s", text);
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

gs_status gs_value_list_set(gs_value_list *axis, int64_t number, void *target)
{
    const gs_value_list_item *item = axis->items;
    for (int left = axis->item_count; left > 1; left -= left / 2)
        if (item[left / 2].start <= number)
            item += left / 2;
    if (!item->word)
        GS_TEXT_SET(axis->digits.text, "%" PRId64,
                    gs_series_at(&item->series, number - item->start));
    axis->current = item->word ? item->word : axis->digits.text;
    return gs_option_set(axis->option, axis->current, target);
}

int64_t gs_axes_size(const gs_value_list *axes, int count)
{
    int64_t size = 1;
    for (int i = 0; i < count; i++)
        size = gs_mul_capped(size, gs_max(1, axes[i].count));
    return size;
}

gs_status gs_axes_set(gs_value_list *axes, int count, int64_t number, void *target)
{
    int64_t rest = number;
    for (int i = count - 1; i >= 0; i--) {
        if (axes[i].count > 1 || (axes[i].count == 1 && number == 0)) {
            GS_TRY(gs_value_list_set(&axes[i], rest % axes[i].count, target));
            rest /= axes[i].count;
        }
    }
    return GS_OK;
}
