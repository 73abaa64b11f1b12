#include "base/numbers.h"

#include <ctype.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "base/sizes.h"
#include "base/text.h"

static const char digits[] = "0123456789";

/* The factor of a suffix such as "Ki", "m" or "GiB"; 0 if it is none. */
static long double suffix_factor(const char *suffix)
{
    static const char letters[] = "kmgtp";
    suffix += *suffix == ' ';
    if (*suffix == '\0')
        return 1;
    const char *letter = strchr(letters, tolower((unsigned char)*suffix));
    if (!letter)
        return 0;
    const char *rest = suffix + 1 + (tolower((unsigned char)suffix[1]) == 'i');
    if (*rest && strcasecmp(rest, "b") != 0)
        return 0;
    return ldexpl(1, 10 * (int)(letter - letters + 1));
}

/* "4.096" is 4096 in much of the world, and "096" is what is left of "4,096" cut at the comma. */
static bool looks_grouped(const char *text)
{
    size_t whole = strspn(text, digits);
    if (text[whole] == '\0')
        return whole == 3 && text[0] == '0';
    return whole <= 3 && (text[whole] == '.' || text[whole] == ',') &&
           strspn(text + whole + 1, digits) == 3 && text[whole + 4] == '\0';
}

gs_status gs_parse_count(const char *text, int64_t *value)
{
    if (text[0] == '-' && isdigit((unsigned char)text[1]))
        return GS_FAIL(GS_ERR_INPUT, "'%.60s' is negative", text);
    if (looks_grouped(text))
        return GS_FAIL(GS_ERR_INPUT, "'%s' is ambiguous; write a whole number without separators",
                       text);
    char *end = NULL;
    long double number = 0, factor = 0;
    if (isdigit((unsigned char)text[0]) && !strpbrk(text, "xX")) {
        number = strtold(text, &end);
        if (end[0] == '^' && isdigit((unsigned char)end[1]))
            number = powl(number, (long double)strtol(end + 1, &end, 10));
        factor = suffix_factor(end);
    }
    if (factor == 0)
        return GS_FAIL(GS_ERR_INPUT, "'%.60s' is not a number such as 4096, 4Ki, 2^12 or 1e6",
                       text);
    number *= factor;
    if (!(number < 0x1p63L))
        return GS_FAIL(GS_ERR_INPUT, "'%.60s' is too large", text);
    /* 79.5Gi need not come out even, but 1.5 is a mistake. */
    if (factor < GS_MIB && number != floorl(number))
        return GS_FAIL(GS_ERR_INPUT, "'%.60s' is not a whole number", text);
    *value = (int64_t)number;
    return GS_OK;
}

gs_status gs_parse_real(const char *text, double *value)
{
    char *end;
    *value = strtod(text, &end);
    if (end == text || *end || !isfinite(*value))
        return GS_FAIL(GS_ERR_INPUT, "'%.60s' is not a finite number", text);
    return GS_OK;
}

static bool is_imaginary_unit(const char *text)
{
    return text[0] && strchr("ijIJ", text[0]) && !text[1];
}

gs_status gs_parse_scalar(const char *text, gs_scalar *value)
{
    char *end;
    *value = (gs_scalar){strtod(text, &end), 0};
    bool valid = end != text;
    if (is_imaginary_unit(end)) {
        *value = (gs_scalar){0, value->re};
    } else if (*end) {
        const char *second = end;
        value->im = strtod(second, &end);
        valid = valid && strchr("+-", *second) && is_imaginary_unit(end);
    }
    if (!valid || !isfinite(value->re) || !isfinite(value->im))
        return GS_FAIL(GS_ERR_INPUT, "'%.60s' is not a finite number such as -0.5 or 1+2i", text);
    return GS_OK;
}

static gs_status parse_step(const char *text, gs_series *series)
{
    if (strchr("xX*", text[0]) && text[0]) {
        series->add = 0;
        GS_TRY(gs_parse_count(text + 1, &series->times));
        if (series->times < 2 || series->first == 0)
            return GS_FAIL(GS_ERR_INPUT, "a range that multiplies needs a start of 1 or more, and "
                                         "a factor of 2 or more");
        return GS_OK;
    }
    GS_TRY(gs_parse_count(text + (text[0] == '+'), &series->add));
    return series->add > 0 ? GS_OK : GS_FAIL(GS_ERR_INPUT, "a range's step cannot be 0");
}

gs_status gs_parse_series(const char *text, gs_series *series)
{
    char copy[128];
    if (!GS_TEXT_SET(copy, "%s", text))
        return GS_FAIL(GS_ERR_INPUT, "'%.60s...' is too long for a number or a range", text);
    char *rest = copy;
    *series = (gs_series){.add = 1, .times = 1};
    GS_TRY(gs_parse_count(gs_text_trim(strsep(&rest, ":")), &series->first));
    series->last = series->first;
    if (rest)
        GS_TRY(gs_parse_count(gs_text_trim(strsep(&rest, ":")), &series->last));
    if (rest)
        GS_TRY(parse_step(gs_text_trim(rest), series));
    if (series->last < series->first)
        return GS_FAIL(GS_ERR_INPUT, "the range '%s' ends before it starts", text);
    if (series->add > 0) {
        series->count = gs_min((series->last - series->first) / series->add, INT64_MAX - 1) + 1;
        return GS_OK;
    }
    for (int64_t room = series->last / series->first; room > 0; room /= series->times)
        series->count++;
    return GS_OK;
}

int64_t gs_series_at(const gs_series *series, int64_t index)
{
    int64_t value = series->first + index * series->add;
    for (int64_t i = 0; series->times > 1 && i < index; i++)
        value *= series->times;
    return value;
}

/* Formats with about three digits, and never an exponent. */
static gs_short_string with_unit(double value, const char *unit)
{
    gs_short_string word;
    snprintf(word.text, sizeof word.text, value < 999.5 ? "%.3g %s" : "%.0f %s", value, unit);
    return word;
}

gs_short_string gs_format_bytes(int64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double value = (double)bytes;
    int unit = 0;
    for (; value >= 1024 && unit + 1 < GS_COUNT(units); unit++)
        value /= 1024;
    return with_unit(value, units[unit]);
}

gs_short_string gs_format_seconds(double value)
{
    if (value >= 0.9995)
        return with_unit(value, "s");
    return value >= 0.9995e-3 ? with_unit(value * 1e3, "ms") : with_unit(value * 1e6, "us");
}

gs_short_string gs_format_real(double value)
{
    gs_short_string word;
    for (int precision = 15; precision <= 17; precision++) {
        snprintf(word.text, sizeof word.text, "%.*g", precision, value + 0.0);
        if (strtod(word.text, NULL) == value)
            break;
    }
    return word;
}

gs_short_string gs_format_scalar(gs_scalar value)
{
    gs_short_string word = gs_format_real(value.re);
    if (value.im != 0)
        GS_TEXT_SET(word.text, "%s%s%si", word.text, value.im > 0 ? "+" : "",
                    gs_format_real(value.im).text);
    return word;
}

gs_short_string gs_format_now(void)
{
    gs_short_string date;
    strftime(date.text, sizeof date.text, "%Y-%m-%dT%H:%M:%SZ",
             gmtime_r(&(time_t){time(NULL)}, &(struct tm){0}));
    return date;
}
