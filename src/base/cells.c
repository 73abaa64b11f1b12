#include "base/cells.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "base/text.h"

static const char digits[] = "0123456789";

/*
 * Simplifies the cell to ASCII where it can, never making it longer. Returns false if the cell is
 * too long for a number.
 */
static bool simplify(const char *cell, gs_short_string *simple)
{
    static const char *const signs[][2] = {
        {"\u2212", "-"}, {"\u2019", "'"}, {"\xA0", " "} /* the no-break space of Windows-1252 */};
    if (strlen(cell) >= sizeof simple->text)
        return false;
    char *to = simple->text;
    while (*cell) {
        int length = gs_space_length(cell);
        *to = (char)(length ? ' ' : *cell);
        for (int i = 0; i < GS_COUNT(signs); i++) {
            if (gs_starts_with(cell, signs[i][0])) {
                *to = signs[i][1][0];
                length = (int)strlen(signs[i][0]);
            }
        }
        cell += length ? length : 1;
        to++;
    }
    *to = '\0';
    return true;
}

typedef struct {
    char mark;              /* between the groups; NUL if the number has none */
    int marks;              /* how many */
    const char *rest;       /* what follows the last group */
    gs_short_string joined; /* the whole text without the marks */
} grouping;

/* `text` comes from simplify, so it fits a short string. */
static grouping find_groups(const char *text)
{
    const char *first = text + (*text == '-' || *text == '+');
    size_t lead = strspn(first, digits);
    grouping g = {.mark = first[lead], .rest = first + lead};
    if (lead < 1 || lead > 3 || *first == '0' || !g.mark || !strchr(",.' ", g.mark))
        return (grouping){0};
    char *to = mempcpy(g.joined.text, text, (size_t)(g.rest - text));
    for (; *g.rest == g.mark && strspn(g.rest + 1, digits) == 3; g.rest += 4, g.marks++)
        to = mempcpy(to, g.rest + 1, 3);
    memcpy(to, g.rest, strlen(g.rest) + 1);
    return g.marks == 0 || (*g.rest == g.mark && g.mark != ' ') ? (grouping){0} : g;
}

/* Whether the one mark could be a decimal point or comma instead. */
static bool may_be_decimal(const grouping *g)
{
    return g->marks == 1 && strchr(",.", g->mark) && *g->rest != ',' && *g->rest != '.';
}

static void point_decimals(char *text)
{
    for (char *comma = text; (comma = strchr(comma, ',')); comma++)
        if (comma > text && isdigit((unsigned char)comma[-1]) && isdigit((unsigned char)comma[1]))
            *comma = '.';
}

/*
 * "128,256" may be meant as two sizes, as on the command line; "16,384" and "50,257" are
 * unlikely to be.
 */
static bool may_be_list(const char *text, const grouping *g)
{
    if (!g->mark || !strchr(", ", g->mark) || *g->rest ||
        strstr(text, (char[]){g->mark, '0', '\0'}) || strtoll(g->joined.text, NULL, 10) % 1024 == 0)
        return false;
    for (char *end;; text = end + 1) {
        long part = strtol(text, &end, 10);
        if (part < 8 || (part % 8 != 0 && part % 10 != 0))
            return false;
        if (!*end)
            return true;
    }
}

/* A spreadsheet saves 1048576 as 1.05E+06 if that is how it shows the cell. */
static bool may_be_rounded(const char *cell)
{
    const char *exponent = strstr(cell, "E+");
    return exponent && isdigit((unsigned char)cell[0]) && strchr(".,", cell[1]) &&
           strtol(exponent + 2, NULL, 10) > exponent - cell - 2;
}

gs_status gs_cell_respell_count(char *cell, char separator)
{
    int64_t value;
    gs_short_string text;
    if (may_be_rounded(cell))
        return GS_FAIL(GS_ERR_INPUT, "'%.40s' may have lost digits; have the sheet show them all",
                       cell);
    if (gs_parse_count(cell, &value) == GS_OK || !simplify(cell, &text))
        return GS_OK;
    grouping g = find_groups(text.text);
    if (may_be_list(text.text, &g))
        return GS_FAIL(GS_ERR_INPUT, "'%s' is ambiguous; write %s, or a row for each value", cell,
                       g.joined.text);
    /* 4,096 is no whole number if its comma is a decimal one, but 4,000 and 1,500Ki are. Where
     * commas are decimal, spreadsheets separate cells by something else. */
    if (may_be_decimal(&g) && !*g.rest && strcmp(g.rest - 3, "000") == 0 &&
        (g.mark != ',' || separator != ','))
        return GS_FAIL(GS_ERR_INPUT, "'%s' is ambiguous; write %s or %ld", cell, g.joined.text,
                       strtol(text.text, NULL, 10));
    if (may_be_decimal(&g) && *g.rest)
        return GS_OK;
    if (g.mark)
        text = g.joined;
    point_decimals(text.text);
    if (gs_parse_count(text.text, &value) == GS_OK)
        memcpy(cell, text.text, strlen(text.text) + 1);
    return GS_OK;
}

gs_status gs_cell_respell_real(char *cell, char separator)
{
    gs_short_string text;
    if (!simplify(cell, &text))
        return GS_OK;
    grouping g = find_groups(text.text);
    bool ambiguous = may_be_decimal(&g) && g.mark == ',' && separator != ';';
    if (g.mark && !may_be_decimal(&g))
        text = g.joined;
    point_decimals(text.text);
    if (ambiguous)
        return GS_FAIL(GS_ERR_INPUT, "'%s' is ambiguous; write %s or %s", cell, g.joined.text,
                       text.text);
    if (gs_utf8_valid(text.text))
        memcpy(cell, text.text, strlen(text.text) + 1);
    return GS_OK;
}

bool gs_cells_may_be_one(const char *left, const char *right)
{
    size_t lead = 0, length = strlen(left);
    while (lead < length && isdigit((unsigned char)left[length - 1 - lead]))
        lead++;
    return lead >= 1 && lead <= 3 && (lead == length || left[length - 1 - lead] == '=') &&
           strlen(right) == 3 && strspn(right, digits) == 3;
}
