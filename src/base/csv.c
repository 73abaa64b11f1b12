#include "base/csv.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/numbers.h"
#include "base/text.h"

static const char separators[] = ",;\t";

static void skip_line(gs_csv *csv)
{
    csv->next += strcspn(csv->next, "\r\n");
    csv->next += csv->next[0] == '\r' && csv->next[1] == '\n';
    csv->next += csv->next[0] != '\0';
    csv->next_line++;
}

/* Excel takes the separator from a first line such as "sep=;". */
static void read_sep_line(gs_csv *csv)
{
    const char *word = csv->next + (csv->next[0] == '"');
    if (strncasecmp(word, "sep=", strlen("sep=")) != 0)
        return;
    char named = word[strlen("sep=")];
    if (named == '\t' || (ispunct((unsigned char)named) && named != '"')) {
        csv->separator = named;
        skip_line(csv);
    }
}

gs_status gs_csv_open(gs_csv *csv, char *text, size_t size)
{
    if (strlen(text) != size)
        return GS_FAIL(GS_ERR_INPUT, "%s; save it as \"CSV UTF-8\"",
                       strncmp(text, "PK\3\4", 4) == 0 ? "a workbook, not text" : "not UTF-8 text");
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    while (strncmp(text, byte_order_mark, strlen(byte_order_mark)) == 0)
        text += strlen(byte_order_mark);
    *csv = (gs_csv){.next = text, .next_line = 1};
    read_sep_line(csv);
    return GS_OK;
}

gs_status gs_csv_blame(const gs_csv *csv, int cell)
{
    return GS_FAIL(GS_ERR_INPUT, "line %d: column %d: %s", csv->line, cell + 1, gs_error());
}

/* Keeps a remark without the empty cells that a spreadsheet pads it with. */
static void keep_remark(const gs_csv *csv, const char *text, size_t length)
{
    if (!csv->remarks)
        return;
    size_t bare = length;
    while (bare > 0 && strchr(separators, text[bare - 1]))
        bare--;
    fputs(text[0] == '#' ? "" : "# ", csv->remarks);
    for (size_t i = 0; i < (length - bare > 1 ? bare : length); i++)
        fputc(strchr("\r\n", text[i]) ? ' ' : text[i], csv->remarks);
    fputc('\n', csv->remarks);
}

static int separators_in(const gs_csv *csv, const char *text, size_t length)
{
    int count = 0;
    for (size_t i = 0; i < length; i++)
        count += text[i] == csv->separator;
    return count;
}

/* Skips the next line if it is blank or a comment. */
static bool skip_remark(gs_csv *csv)
{
    const char *start = csv->next + strspn(csv->next, " \t");
    if (!strchr("#\r\n", *start))
        return false;
    size_t length = strcspn(start, "\r\n");
    if (*start == '#') {
        size_t filled = length; /* a spreadsheet pads a comment with empty cells */
        while (start[filled - 1] == csv->separator && filled > 1)
            filled--;
        int cells = 1 + separators_in(csv, csv->next, (size_t)(start - csv->next) + length);
        bool like_a_row = cells == csv->columns && strcspn(start, "0123456789") < length;
        csv->hidden_records +=
            memchr(start, csv->separator, filled) && (start[1] != ' ' || like_a_row);
        keep_remark(csv, start, length);
    }
    skip_line(csv);
    return true;
}

static char *trim(char *cell)
{
    while (gs_space_length(cell) > 0)
        cell += gs_space_length(cell);
    char *end = cell;
    for (char *at = cell; *at;) {
        int space = gs_space_length(at);
        at += space ? space : 1;
        end = space ? end : at;
    }
    *end = '\0';
    return cell;
}

/* Moves a quoted cell's content to `*end`, and leaves `next` after the closing quote. */
static gs_status unquote(gs_csv *csv, char **end)
{
    for (csv->next++; csv->next[0] != '"' || csv->next[1] == '"'; csv->next++) {
        if (csv->next[0] == '\0')
            return GS_FAIL(GS_ERR_INPUT, "line %d: column %d: a quote is never closed", csv->line,
                           csv->count + 1);
        csv->next += csv->next[0] == '"';
        csv->next_line += csv->next[0] == '\n';
        *(*end)++ = csv->next[0];
    }
    csv->next++;
    return GS_OK;
}

/* Two stray quotes, such as ditto marks, would make one cell of all the rows between them. The
 * second then stands at the start of a cell, or inside one. */
static gs_status check_lines(const gs_csv *csv, const char *start, const char *end)
{
    const char *last = memrchr(start, '\n', (size_t)(end - start));
    last = last ? last : memrchr(start, '\r', (size_t)(end - start));
    char after = csv->next[strspn(csv->next, " ")];
    if (last && ((after != csv->separator && !strchr("\r\n", after)) ||
                 (end[-1] == csv->separator &&
                  separators_in(csv, last, (size_t)(end - last)) >= csv->count)))
        return GS_FAIL(GS_ERR_INPUT,
                       "line %d: column %d: a stray quote here takes in the rows below; close or "
                       "delete it",
                       csv->line, csv->count + 1);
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
    GS_TRY(check_lines(csv, start, end));
    while (*csv->next != csv->separator && !strchr("\r\n", *csv->next))
        *end++ = *csv->next++;
    *last = *csv->next != csv->separator;
    if (*last)
        skip_line(csv);
    else
        csv->next++;
    *end = '\0';
    csv->cells[csv->count++] = trim(start);
    return GS_OK;
}

static int filled_cells(const gs_csv *csv)
{
    int filled = 0;
    for (int i = 0; i < csv->count; i++)
        filled += csv->cells[i][0] != '\0';
    return filled;
}

gs_status gs_csv_read(gs_csv *csv)
{
    while (*csv->next) {
        if (skip_remark(csv))
            continue;
        if (!csv->separator) {
            csv->separator = csv->next[strcspn(csv->next, ",;\t\r\n")];
            if (csv->separator != ';' && csv->separator != '\t')
                csv->separator = ',';
        }
        csv->line = csv->next_line;
        csv->count = 0;
        for (bool last = false; !last;)
            GS_TRY(read_cell(csv, &last));
        int filled = filled_cells(csv);
        /* A spreadsheet puts a comment in quotes if it holds the separator. */
        if (filled == 1 && strncmp(csv->cells[0], "# ", 2) == 0) {
            csv->hidden_records++;
            keep_remark(csv, csv->cells[0], strlen(csv->cells[0]));
        } else if (filled > 0) {
            return GS_OK;
        }
    }
    csv->count = 0;
    return GS_OK;
}

/* What one line holds, if it is cut at a separator. */
typedef struct {
    char separator;
    int filled, headings;
    int number; /* the column of a cell that is a number, or 0 */
} line_tally;

static gs_status tally_line(const char *line, bool (*is_heading)(const char *), FILE *remarks,
                            line_tally *s)
{
    GS_AUTO_FREE char *copy = gs_text_format("%.*s", (int)strcspn(line, "\r\n"), line);
    gs_csv one = {.next = copy, .separator = s->separator, .remarks = remarks};
    bool readable = gs_csv_read(&one) == GS_OK;
    *s = (line_tally){one.separator, .filled = readable ? filled_cells(&one) : 1};
    for (int i = 0; readable && i < one.count; i++) {
        /* "Notes" by itself is a title. */
        s->headings +=
            is_heading(one.cells[i]) && (s->filled > 1 || !gs_csv_heads_notes(one.cells[i]));
        if (!s->number && gs_parse_count(one.cells[i], &(int64_t){0}) == GS_OK)
            s->number = i + 1;
    }
    return GS_OK;
}

/* Leaves `*header` alone if no line has a heading. */
static gs_status find_header(gs_csv scan, bool (*is_heading)(const char *), const char **header,
                             line_tally *best)
{
    enum { MAX_LINES_ABOVE = 1000 };
    scan.remarks = NULL;
    for (int lines = 0; *scan.next && lines <= MAX_LINES_ABOVE;) {
        if (skip_remark(&scan))
            continue;
        line_tally here = {0};
        for (int i = 0; i < (scan.separator ? 1 : 1 + (int)strlen(separators)); i++) {
            /* Without a sep= line, the first try is with the separator that comes first. */
            line_tally s = {.separator = (char)(i == 0 ? scan.separator : separators[i - 1])};
            GS_TRY(tally_line(scan.next, is_heading, NULL, &s));
            here = s.headings > here.headings ? s : here;
        }
        bool mostly = 2 * here.headings > here.filled;
        if (mostly || here.headings > best->headings) {
            *best = here;
            *header = scan.next;
        }
        if (mostly)
            break;
        skip_line(&scan);
        lines++;
    }
    return GS_OK;
}

gs_status gs_csv_read_header(gs_csv *csv, bool (*is_heading)(const char *cell))
{
    enum { MAX_TITLE_CELLS = 4 };
    const char *header = csv->next;
    line_tally best = {.separator = csv->separator};
    GS_TRY(find_header(*csv, is_heading, &header, &best));
    while (csv->next < header) {
        if (skip_remark(csv))
            continue;
        line_tally title = best;
        GS_TRY(tally_line(csv->next, is_heading, csv->remarks, &title));
        if (title.number || title.filled > MAX_TITLE_CELLS)
            return GS_FAIL(GS_ERR_INPUT,
                           "line %d: column %d: this looks like data, and lies above the header; "
                           "move it down, or start the line with #",
                           csv->next_line, title.number ? title.number : 1);
        if (title.filled > 0) {
            csv->title_lines++;
            keep_remark(csv, csv->next, strcspn(csv->next, "\r\n"));
        }
        skip_line(csv);
    }
    csv->separator = best.separator;
    GS_TRY(gs_csv_read(csv));
    csv->columns = csv->count;
    return GS_OK;
}

bool gs_csv_heads_notes(const char *heading)
{
    static const char *const names[] = {"note",   "notes",   "comment",    "comments",
                                        "remark", "remarks", "description"};
    return GS_ANY(gs_name_equal, heading, names);
}

gs_status gs_csv_count(const gs_csv *csv, int most, int *count)
{
    GS_AUTO_FREE char *copy = gs_text_format("%s", csv->next);
    gs_csv rest = {.next = copy, .separator = csv->separator};
    for (*count = 0; *count <= most && gs_csv_read(&rest) == GS_OK && rest.count > 0;)
        ++*count;
    return GS_OK;
}

/* Spreadsheets may split at a semicolon or a tab, and gs_csv_read takes # for a comment. */
static void put_cell(FILE *out, const char *prefix, const char *text)
{
    const char *quote = strpbrk(text, ",;\t\"#\r\n") ? "\"" : "";
    fprintf(out, "%s%s", quote, prefix);
    for (; *text; text++)
        fprintf(out, "%s%c", *text == '"' ? "\"" : "", *text);
    fputs(quote, out);
}

void gs_csv_put_text(FILE *out, const char *text)
{
    put_cell(out, strspn(text, "=+-@\t\r") ? "'" : "", text);
}

void gs_csv_put_record(FILE *out, const char *const *cells, int count)
{
    for (int i = 0; i < count; i++) {
        fputs(i ? "," : "", out);
        put_cell(out, "", cells[i]);
    }
    fputc('\n', out);
}
