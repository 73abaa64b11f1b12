#include "options/values.h"

#include <inttypes.h>
#include <string.h>

#include "base/numbers.h"
#include "base/text.h"
#include "record/row.h"

static gs_status parse_count(const gs_value *value, const char *text, int64_t *count)
{
    GS_TRY(gs_parse_count(text, count));
    if (*count >= value->least && *count <= value->most)
        return GS_OK;
    const char *message = *count < value->least ? value->if_low : value->if_high;
    if (message)
        return GS_FAIL(GS_ERR_INPUT, "%s", message);
    if (*count < value->least)
        return GS_FAIL(GS_ERR_INPUT, "it must be %" PRId64 " or more, not %s", value->least, text);
    return GS_FAIL(GS_ERR_INPUT, "it may be %" PRId64 " at most, not %s", value->most, text);
}

static gs_status parse_real(const gs_value *value, const char *text, double *real)
{
    GS_AUTO_FREE char *number = gs_text_format("%s", text);
    size_t length = strlen(number);
    if (length > 1 && number[length - 1] == value->unit)
        number[length - 1] = '\0';
    GS_TRY(gs_parse_real(gs_text_trim(number), real));
    if (*real < 0)
        return GS_FAIL(GS_ERR_INPUT, "'%.60s' is negative", number);
    if (*real == 0 && value->above_zero)
        return GS_FAIL(GS_ERR_INPUT, "%s", value->if_low ? value->if_low : "it must be above 0");
    return GS_OK;
}

static gs_status parse_name(const gs_value *value, const char *text, int64_t *index)
{
    const char *choices[64] = {"auto"}; /* a message lists it too */
    memcpy(&choices[value->takes_auto], value->names, (size_t)value->name_count * sizeof *choices);
    int found;
    GS_TRY(gs_name_find(value->what, text, choices, value->name_count + value->takes_auto, &found));
    *index = found - value->takes_auto;
    return GS_OK;
}

static gs_status parse_switch(const gs_value *value, const char *text, int64_t *on)
{
    static const char *const names[] = {"false", "true", "no", "yes", "0", "1"};
    int index;
    GS_TRY(gs_name_find("switch value", text, names, GS_COUNT(names), &index));
    *on = index % 2 != value->negated;
    return GS_OK;
}

static gs_status set_integer(const gs_value *value, const char *text, bool is_auto, void *field)
{
    int64_t integer = value->automatic;
    if (value->type == GS_VALUE_SWITCH)
        GS_TRY(parse_switch(value, text, &integer));
    else if (!is_auto)
        GS_TRY((value->type == GS_VALUE_NAME ? parse_name : parse_count)(value, text, &integer));
    if (value->size == sizeof(int64_t))
        *(int64_t *)field = integer;
    else if (value->size == sizeof(int))
        *(int *)field = (int)integer;
    else if (value->size == sizeof(bool))
        *(bool *)field = integer;
    return GS_OK;
}

static gs_status set_real(const gs_value *value, const char *text, bool is_auto, double *field)
{
    double real = value->automatic;
    if (!is_auto)
        GS_TRY(parse_real(value, text, &real));
    *field = real;
    return GS_OK;
}

static gs_status set_text(const gs_value *value, const char *text, const char **field)
{
    if (value->type == GS_VALUE_LABEL &&
        (!gs_utf8_valid(text) || !text[0] || strlen(text) >= GS_NAME_MAX))
        return GS_FAIL(GS_ERR_INPUT, "a name is 1 to %d bytes of UTF-8", GS_NAME_MAX - 1);
    if (value->type == GS_VALUE_PATH && !text[0])
        return GS_FAIL(GS_ERR_INPUT, "the file's name is empty");
    if (value->size > 0)
        *field = text;
    return GS_OK;
}

gs_status gs_value_parse(const gs_value *value, const char *text, void *target)
{
    void *field = (char *)target + value->offset;
    if (value->refusal)
        return GS_FAIL(GS_ERR_INPUT, "%s", value->refusal);
    if (value->parse)
        return value->parse(text, field);
    bool is_auto = value->takes_auto && gs_name_equal(text, "auto");
    switch (value->type) {
    case GS_VALUE_SWITCH:
    case GS_VALUE_NAME:
    case GS_VALUE_COUNT:
        return set_integer(value, text, is_auto, field);
    case GS_VALUE_REAL:
        return set_real(value, text, is_auto, field);
    default:
        return set_text(value, text, field);
    }
}
