#include "options/values.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "options/settings.h"

bool gs_is_auto(const char *text)
{
    return gs_name_equal(text, "auto");
}

gs_status gs_value_count(const char *text, int64_t least, int64_t most, int64_t *value)
{
    GS_TRY(gs_parse_count(text, value));
    if (*value < least)
        return GS_FAIL(GS_ERR_INPUT, "it must be %" PRId64 " or more, not %s", least, text);
    if (*value > most)
        return GS_FAIL(GS_ERR_INPUT, "it may be %" PRId64 " at most, not %s", most, text);
    return GS_OK;
}

gs_status gs_value_count_or_auto(const char *text, int64_t least, int64_t automatic, int64_t *value)
{
    *value = automatic;
    return gs_is_auto(text) ? GS_OK : gs_value_count(text, least, GS_MAX_ELEMENTS, value);
}

gs_status gs_value_name_or_auto(const char *what, const char *text, const char *const *names,
                                int count, int *index)
{
    const char *choices[16] = {"auto"};
    memcpy(&choices[1], names, (size_t)count * sizeof *names);
    GS_TRY(gs_name_find(what, text, choices, count + 1, index));
    *index += GS_AUTO;
    return GS_OK;
}

gs_status gs_value_real(const char *text, char unit, double *value)
{
    char number[64];
    gs_text_copy(number, sizeof number, text);
    size_t length = strlen(number);
    if (length > 1 && number[length - 1] == unit)
        number[length - 1] = '\0';
    GS_TRY(gs_parse_real(gs_text_trim(number), value));
    return *value >= 0 ? GS_OK : GS_FAIL(GS_ERR_INPUT, "'%s' is negative", number);
}

gs_status gs_value_label(const char *text, const char **value)
{
    if (!gs_utf8_valid(text) || !text[0] || strlen(text) >= GS_NAME_MAX)
        return GS_FAIL(GS_ERR_INPUT, "a name is 1 to %d bytes of UTF-8", GS_NAME_MAX - 1);
    *value = text;
    return GS_OK;
}

gs_status gs_value_path(const char *text, const char **value)
{
    *value = text;
    return text[0] ? GS_OK : GS_FAIL(GS_ERR_INPUT, "the file's name is empty");
}

gs_status gs_value_switch(const char *text, bool if_on, bool *value)
{
    static const char *const names[] = {"false", "true", "no", "yes", "0", "1"};
    int index;
    GS_TRY(gs_name_find("switch value", text, names, GS_COUNT(names), &index));
    *value = (index % 2 == 1) == if_on;
    return GS_OK;
}

gs_status gs_value_either(const char *what, const char *text, const char *first, const char *second,
                          bool *is_second)
{
    int index;
    GS_TRY(gs_name_find(what, text, (const char *[]){first, second}, 2, &index));
    *is_second = index == 1;
    return GS_OK;
}

gs_status gs_value_above_zero(const char *text, char unit, double *value)
{
    GS_TRY(gs_value_real(text, unit, value));
    return *value > 0 ? GS_OK : GS_FAIL(GS_ERR_INPUT, "it must be above 0");
}
