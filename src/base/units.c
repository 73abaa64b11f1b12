#include "base/units.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

/* What follows the number and its spaces; NULL unless that number is finite and not negative. */
static const char *after_number(const char *text, double *value)
{
    char *end;
    *value = strtod(text, &end);
    return end == text || !isfinite(*value) || *value < 0 ? NULL : end + strspn(end, " ");
}

/* 0 where it is none. Letter case matters only where it tells bits from bytes. */
static double bytes_of_unit(const char *unit)
{
    static const char prefixes[] = "KMGT";
    const char *prefix = unit[0] ? strchr(prefixes, toupper((unsigned char)unit[0])) : NULL;
    double scale = 1;
    if (prefix) {
        bool binary = tolower((unsigned char)unit[1]) == 'i';
        scale = pow(binary ? 1024 : 1000, (double)(prefix - prefixes + 1));
        unit += 1 + binary;
    }
    size_t length = strncasecmp(unit, "bit", 3) == 0 ? 3 : toupper((unsigned char)unit[0]) == 'B';
    const char *per = unit + length;
    if (length == 0 || (per[0] && strcasecmp(per, "/s") != 0 && strcasecmp(per, "ps") != 0))
        return 0;
    return length == 3 || unit[0] == 'b' ? scale / 8 : scale;
}

gs_status gs_parse_bandwidth(const char *text, double *value)
{
    const char *unit = after_number(text, value);
    if (unit && unit[0])
        *value *= bytes_of_unit(unit);
    if (!unit || !(*value >= 1000 && *value <= 1e18))
        return GS_FAIL(GS_ERR_INPUT,
                       "'%.60s' is not a link's rate; give it with its unit, as 400Gbit or 50GB/s, "
                       "or in bytes per second, as 5e10",
                       text);
    return GS_OK;
}

gs_status gs_parse_duration(const char *text, double *value)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"", 1},      {"s", 1},     {"ms", 1e-3}, {"us", 1e-6},
                 {"µs", 1e-6}, {"μs", 1e-6}, {"ns", 1e-9}};
    const char *unit = after_number(text, value);
    for (int i = 0; unit && i < GS_COUNT(units); i++) {
        if (strcasecmp(unit, units[i].name) == 0) {
            *value *= units[i].seconds;
            return GS_OK;
        }
    }
    return GS_FAIL(GS_ERR_INPUT, "'%.60s' is not a time such as 2us, 0.1ms or 2e-6", text);
}

gs_short_string gs_format_bandwidth(double value)
{
    static const char *const units[] = {"B/s", "kB/s", "MB/s", "GB/s", "TB/s"};
    int unit = 0;
    for (; value >= 999.95 && unit + 1 < GS_COUNT(units); unit++)
        value /= 1000;
    gs_short_string word;
    GS_TEXT_SET(word.text, "%.4g %s", value, units[unit]);
    return word;
}
