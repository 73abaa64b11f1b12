#include "plan/problem/extents.h"

#include <string.h>

#include "base/text.h"
#include "plan/problem/mark.h"

static const char BLANKS[] = " \t";

int gs_extents_find(const gs_extents *extents, const char *name)
{
    for (int i = 0; i < extents->count; i++)
        if (strcmp(extents->item[i].name, name) == 0)
            return i;
    return -1;
}

static gs_status parse_extent(const char *text, int64_t *extent)
{
    GS_TRY(gs_parse_count(text, extent));
    return *extent > GS_MAX_ELEMENTS ? GS_FAIL(GS_ERR_INPUT, "an extent may be 2^50 at most")
                                     : GS_OK;
}

gs_status gs_extents_of_ellipsis(const char *value, int64_t extents[GS_MAX_GIVEN_ORDER], int *count)
{
    GS_AUTO_FREE char *copy = gs_text_format("%s", value);
    *count = 0;
    for (char *rest = copy[0] ? copy : NULL; rest; ++*count) {
        if (*count == GS_MAX_GIVEN_ORDER)
            return GS_FAIL(GS_ERR_INPUT, "an ellipsis may stand for %d axes at most",
                           GS_MAX_GIVEN_ORDER);
        if (parse_extent(gs_text_trim(strsep(&rest, "x")), &extents[*count]) != GS_OK)
            return GS_FAIL(GS_ERR_INPUT, "%s; an ellipsis takes numbers, as in ...=8x2",
                           gs_error());
    }
    return GS_OK;
}

/* A formula is checked later, when its names have values. */
static gs_status check_value(const gs_extent *item)
{
    int64_t extents[GS_MAX_GIVEN_ORDER];
    if (strcmp(item->name, GS_ELLIPSIS) == 0)
        return gs_extents_of_ellipsis(item->value.text, extents, &(int){0});
    return gs_is_formula(item->value.text) ? GS_OK : parse_extent(item->value.text, extents);
}

static gs_status read_value(const char *text, const char *at, gs_extent *item)
{
    gs_short_string value;
    size_t length = strcspn(at, ",");
    if (memchr(at, '=', length))
        return GS_FAIL_AT(text, at, "a comma is missing after this extent, as in a=64,b=32");
    if (length >= sizeof value.text)
        return GS_FAIL_AT(text, at, "this is too long for a number such as 4096, 4Ki or 2^12");
    gs_text_copy(value.text, length + 1, at);
    GS_TEXT_SET(item->value.text, "%s", gs_text_trim(value.text));
    return check_value(item) == GS_OK ? GS_OK : GS_FAIL_AT(text, at, "%s", gs_error());
}

static gs_status read_item(gs_extents *extents, const char *at)
{
    const char *text = extents->text;
    at += strspn(at, BLANKS);
    gs_extent item = {.place = (int)(at - text)};
    size_t length = gs_starts_with(at, GS_ELLIPSIS)     ? strlen(GS_ELLIPSIS)
                    : gs_starts_with(at, GS_ALL_OTHERS) ? strlen(GS_ALL_OTHERS)
                                                        : gs_name_length(at);
    if (length == 0)
        return GS_FAIL_AT(text, at, "a name or '*' belongs here, as in a=64,b=32,*=16");
    if (length >= sizeof item.name)
        return GS_FAIL_AT(text, at, "a name may have %zu letters at most", sizeof item.name - 1);
    const char *equals = at + length + strspn(at + length, BLANKS);
    if (*equals != '=')
        return GS_FAIL_AT(text, equals, "'=' and an extent belong here, as in a=64,b=32");
    gs_text_copy(item.name, length + 1, at);
    if (gs_extents_find(extents, item.name) >= 0)
        return GS_FAIL_AT(text, at, "%s has two extents; leave one out", item.name);
    if (extents->count == GS_COUNT(extents->item))
        return GS_FAIL_AT(text, at, "that is more than %d extents", extents->count);
    GS_TRY(read_value(text, equals + 1 + strspn(equals + 1, BLANKS), &item));
    extents->item[extents->count++] = item;
    return GS_OK;
}

gs_status gs_extents_parse(const char *text, gs_extents *extents)
{
    extents->text = text;
    extents->count = 0;
    if (!text || !text[strspn(text, BLANKS)])
        return GS_OK;
    for (const char *at = text;; at++) {
        GS_TRY(read_item(extents, at));
        at += strcspn(at, ",");
        if (!*at)
            return GS_OK;
    }
}

const char *gs_extents_take(gs_extents *const *lists, const char *name)
{
    for (; *lists; lists++) {
        int i = gs_extents_find(*lists, name);
        if (i < 0 && strcmp(name, GS_ELLIPSIS) != 0)
            i = gs_extents_find(*lists, GS_ALL_OTHERS);
        if (i >= 0) {
            (*lists)->item[i].used = true;
            return (*lists)->item[i].value.text;
        }
    }
    return NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): `depth` ends it. */
static gs_status define(gs_extents *const *lists, const char *name, int depth,
                        gs_named_sizes *names)
{
    const char *formula = NULL;
    for (gs_extents *const *list = lists; *list && !formula; list++) {
        const int i = gs_extents_find(*list, name);
        formula = i < 0 ? NULL : (*list)->item[i].value.text;
    }
    if (!formula || gs_name_length(name) == 0 || gs_named_sizes_find(names, name) >= 0)
        return GS_OK;
    if (depth > 2 * GS_MAX_SIZE_NAMES)
        return GS_FAIL(GS_ERR_INPUT, "%s=%s depends on itself; give %s a number", name, formula,
                       name);
    GS_AUTO_FREE char *words = gs_text_format("%s", formula);
    for (char *rest = words; rest;)
        GS_TRY(define(lists, strsep(&rest, GS_FORMULA_SIGNS), depth + 1, names));
    gs_formula_value size;
    GS_TRY(gs_formula_evaluate(formula, names, &size));
    return gs_named_sizes_add(names, name, size.value);
}

gs_status gs_extents_to_names(gs_extents *const *lists, gs_named_sizes *names)
{
    *names = (gs_named_sizes){0};
    for (gs_extents *const *list = lists; *list; list++)
        for (int i = 0; i < (*list)->count; i++)
            GS_TRY(define(lists, (*list)->item[i].name, 0, names));
    return GS_OK;
}
