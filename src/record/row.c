#include "record/row.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "base/text.h"

#define TEXT(name, size) {#name, GS_COLUMN_TEXT, offsetof(gs_row, name)},
#define INTEGER(name) {#name, GS_COLUMN_INTEGER, offsetof(gs_row, name)},
#define REAL(name) {#name, GS_COLUMN_REAL, offsetof(gs_row, name)},
#define BOOLEAN(name) {#name, GS_COLUMN_BOOLEAN, offsetof(gs_row, name)},

const gs_column gs_columns[] = {GS_ROW_COLUMNS(TEXT, INTEGER, REAL, BOOLEAN)};
const int gs_column_count = GS_COUNT(gs_columns);

void gs_row_clear(gs_row *row)
{
    memset(row, 0, sizeof *row);
    for (int i = 0; i < gs_column_count; i++) {
        void *value = (char *)row + gs_columns[i].offset;
        if (gs_columns[i].type == GS_COLUMN_REAL)
            *(double *)value = NAN;
        else if (gs_columns[i].type != GS_COLUMN_TEXT)
            *(int64_t *)value = GS_UNKNOWN;
    }
}

const void *gs_row_value(const gs_row *row, const gs_column *column)
{
    return (const char *)row + column->offset;
}

bool gs_row_knows(const gs_row *row, const gs_column *column)
{
    const void *value = gs_row_value(row, column);
    if (column->type == GS_COLUMN_TEXT)
        return *(const char *)value != '\0';
    if (column->type == GS_COLUMN_REAL)
        return isfinite(*(const double *)value);
    return *(const int64_t *)value != GS_UNKNOWN;
}

void gs_row_note(gs_row *row, const char *text)
{
    gs_text_append(row->note, sizeof row->note, "%s%s", row->note[0] ? "; " : "", text);
    gs_utf8_mend(row->note);
}

static void put_json_text(const char *text, FILE *out)
{
    fputc('"', out);
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (*c < 0x20)
            fprintf(out, "\\u%04x", *c);
        else
            fprintf(out, "%s%c", *c == '"' || *c == '\\' ? "\\" : "", *c);
    }
    fputc('"', out);
}

static void put_csv_text(const char *text, FILE *out)
{
    const char *quote = strpbrk(text, ",;\"\t\r\n") ? "\"" : "";
    bool formula = strchr("=+-@\t\r", text[0]) != NULL;
    fprintf(out, "%s%s", quote, formula ? "'" : "");
    for (const char *c = text; *c; c++)
        fprintf(out, "%s%c", *c == '"' ? "\"" : "", *c);
    fputs(quote, out);
}

static void put_value(const gs_row *row, const gs_column *column,
                      void (*put_text)(const char *, FILE *), FILE *out)
{
    const void *value = gs_row_value(row, column);
    switch (column->type) {
    case GS_COLUMN_TEXT:
        put_text(value, out);
        break;
    case GS_COLUMN_INTEGER:
        fprintf(out, "%" PRId64, *(const int64_t *)value);
        break;
    case GS_COLUMN_REAL:
        fputs(gs_format_real(*(const double *)value).text, out);
        break;
    case GS_COLUMN_BOOLEAN:
        fputs(*(const int64_t *)value ? "true" : "false", out);
        break;
    }
}

void gs_row_put_json(const gs_row *row, FILE *out)
{
    for (int i = 0; i < gs_column_count; i++) {
        fprintf(out, "%s\"%s\": ", i ? ", " : "{", gs_columns[i].name);
        if (gs_row_knows(row, &gs_columns[i]))
            put_value(row, &gs_columns[i], put_json_text, out);
        else
            fputs("null", out);
    }
    fputc('}', out);
}

void gs_row_put_csv(const gs_row *row, FILE *out)
{
    for (int i = 0; i < gs_column_count; i++) {
        fputs(i ? "," : "", out);
        if (gs_row_knows(row, &gs_columns[i]))
            put_value(row, &gs_columns[i], put_csv_text, out);
    }
}

void gs_row_put_csv_header(FILE *out)
{
    for (int i = 0; i < gs_column_count; i++)
        fprintf(out, "%s%s", i ? "," : "", gs_columns[i].name);
}
