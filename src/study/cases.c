/* Spells a sweep out, a row for each case, so that a launch can start from any one of them.
 * It works on the options' text, which gs_sweep_expand has checked, and keeps that one's order. */
#include "study/cases.h"

#include <stdlib.h>
#include <string.h>

#include "base/csv.h"
#include "options/case_rows.h"
#include "options/value_list.h"

typedef struct {
    FILE *out;
    gs_value_list axes[GS_MAX_OPTIONS];
    bool is_column[GS_MAX_OPTIONS];
} speller;

static void put_record(const speller *s, const char *const *cells)
{
    const char *columns[GS_MAX_OPTIONS];
    int count = 0;
    for (int i = 0; i < gs_option_count; i++)
        if (s->is_column[i])
            columns[count++] = cells[i] ? cells[i] : "";
    gs_csv_put_record(s->out, columns, count);
}

/* A launch refuses an --out-type that none of its cases heeds, as may be so of the last few. */
static void drop_unheeded_out_type(const char **cells)
{
    const char *name = cells[gs_option_find("type")];
    gs_type type;
    if (!name || (gs_type_parse(name, &type) == GS_OK && !gs_type_is_narrow(type)))
        cells[gs_option_find("out-type")] = "f32";
}

static void put_product(const speller *s, const char *const *given)
{
    for (int64_t number = 0;; number++) {
        const char *cells[GS_MAX_OPTIONS] = {NULL};
        gs_short_string digits[GS_MAX_OPTIONS];
        int64_t rest = number;
        for (int i = gs_option_count - 1; i >= 0; i--) {
            cells[i] = given[i];
            if (given[i] || s->axes[i].count == 0)
                continue;
            cells[i] = gs_value_list_value(&s->axes[i], rest % s->axes[i].count, &digits[i]);
            rest /= s->axes[i].count;
        }
        if (rest > 0)
            return;
        drop_unheeded_out_type(cells);
        put_record(s, cells);
    }
}

static void put_header(const speller *s)
{
    const char *names[GS_MAX_OPTIONS] = {NULL};
    for (int i = 0; i < gs_option_count; i++)
        names[i] = gs_options[i].name;
    put_record(s, names);
}

static gs_status put_table(speller *s, char *table, unsigned command)
{
    gs_case_rows rows;
    GS_TRY(gs_case_rows_open(&rows, table, strlen(table), command));
    for (int i = 0; i < gs_option_count; i++)
        s->is_column[i] |= rows.column_of[i] > 0;
    put_header(s);
    for (;;) {
        bool found;
        GS_TRY(gs_case_rows_next(&rows, &found));
        if (!found)
            return GS_OK;
        put_product(s, rows.cells);
    }
}

static gs_status spell(speller *s, const gs_arguments *arguments, char *table)
{
    for (int i = 0; i < gs_option_count; i++) {
        /* --extents adds to a row's own, so it stays on the command line. */
        s->is_column[i] = arguments->text[i] && gs_options[i].flags & GS_OPTION_PER_CASE &&
                          i != gs_option_find("extents");
        if (s->is_column[i])
            GS_TRY(gs_value_list_read(&s->axes[i], &gs_options[i], arguments->text[i]));
    }
    if (table)
        return put_table(s, table, arguments->command);
    put_header(s);
    put_product(s, (const char *[GS_MAX_OPTIONS]){NULL});
    return GS_OK;
}

gs_status gs_study_cases(const gs_arguments *arguments, char *table, char **cases)
{
    size_t size;
    speller s = {.out = open_memstream(cases, &size)};
    if (!s.out)
        return GS_NO_MEMORY();
    gs_status status = spell(&s, arguments, table);
    for (int i = 0; i < gs_option_count; i++)
        gs_value_list_free(&s.axes[i]);
    return fclose(s.out) == 0 ? status : GS_NO_MEMORY();
}
