#include "base/csv.h"

#include <stdbool.h>
#include <string.h>

#include "base/text.h"

gs_status gs_csv_open(gs_csv *csv, char *text, size_t size)
{
    if (strlen(text) != size)
        return GS_FAIL(GS_ERR_INPUT, "not UTF-8 text; save it as \"CSV UTF-8\"");
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    if (strncmp(text, byte_order_mark, strlen(byte_order_mark)) == 0)
        text += strlen(byte_order_mark);
    *csv = (gs_csv){.next = text, .next_line = 1};
    return GS_OK;
}

static void skip_line(gs_csv *csv)
{
    csv->next += strcspn(csv->next, "\r\n");
    csv->next += csv->next[0] == '\r' && csv->next[1] == '\n';
    csv->next += csv->next[0] != '\0';
    csv->next_line++;
}

/* Moves a quoted cell's content to `*end`, and leaves `next` after the closing quote. */
static gs_status unquote(gs_csv *csv, char **end)
{
    for (csv->next++; csv->next[0] != '"' || csv->next[1] == '"'; csv->next++) {
        if (csv->next[0] == '\0')
            return GS_FAIL(GS_ERR_INPUT, "line %d: a quote is never closed", csv->line);
        csv->next += csv->next[0] == '"';
        csv->next_line += csv->next[0] == '\n';
        *(*end)++ = csv->next[0];
    }
    csv->next++;
    return GS_OK;
}

static gs_status read_cell(gs_csv *csv, bool *last)
{
    if (csv->count == GS_CSV_MAX_CELLS)
        return GS_FAIL(GS_ERR_INPUT, "line %d: more than %d columns", csv->line, GS_CSV_MAX_CELLS);
    csv->next += strspn(csv->next, " ");
    char *start = csv->next, *end = start;
    if (*csv->next == '"')
        GS_TRY(unquote(csv, &end));
    while (*csv->next != csv->separator && !strchr("\r\n", *csv->next))
        *end++ = *csv->next++;
    *last = *csv->next != csv->separator;
    if (*last)
        skip_line(csv);
    else
        csv->next++;
    *end = '\0';
    csv->cells[csv->count++] = gs_text_trim(start);
    return GS_OK;
}

gs_status gs_csv_read(gs_csv *csv)
{
    while (*csv->next) {
        const char *start = csv->next + strspn(csv->next, " \t");
        if (strchr("#\r\n", *start)) {
            csv->hidden_records += *start == '#' && start[1] != ' ' && csv->separator &&
                                   memchr(start, csv->separator, strcspn(start, "\r\n"));
            skip_line(csv);
            continue;
        }
        if (!csv->separator) {
            csv->separator = csv->next[strcspn(csv->next, ",;\t\r\n")];
            if (csv->separator != ';' && csv->separator != '\t')
                csv->separator = ',';
        }
        csv->line = csv->next_line;
        csv->count = 0;
        for (bool last = false; !last;)
            GS_TRY(read_cell(csv, &last));
        for (int i = 0; i < csv->count; i++)
            if (csv->cells[i][0])
                return GS_OK;
    }
    csv->count = 0;
    return GS_OK;
}

void gs_csv_put_record(FILE *out, const char *const *cells, int count)
{
    for (int i = 0; i < count; i++) {
        const char *quote = strpbrk(cells[i], ",\"#\r\n") ? "\"" : "";
        fprintf(out, "%s%s", i ? "," : "", quote);
        for (const char *at = cells[i]; *at; at++)
            fprintf(out, "%s%c", *at == '"' ? "\"" : "", *at);
        fputs(quote, out);
    }
    fputc('\n', out);
}
