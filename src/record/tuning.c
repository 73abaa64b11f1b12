#include "record/tuning.h"

#include <ctype.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "base/csv.h"
#include "base/sizes.h"
#include "base/text.h"

const char *const gs_tunable_names[GS_TUNABLES] = {"plan", "ctas",   "blas",
                                                   "wmma", "minmax", "nbody"};
const char *const gs_source_names[GS_BY_OPTION + 1] = {"default",      "built-in", "vendor",
                                                       "architecture", "device",   "option"};

#define HEADING "# gemmscale tuning format "
#define ANY "*"

enum { MOST_ENTRIES = 100000 };
enum { VENDOR, ARCHITECTURE, DEVICE, WHAT, CASE, SETTING, GAIN, NOTE, COLUMNS, NEEDED = GAIN };
static const char *const column_names[] = {"vendor",  "architecture", "device", "what", "case",
                                           "setting", "gain",         "note",   "notes"};

/* In any letter case, with numbers by their value, and the same under every locale. */
static int compare_text(const char *a, const char *b)
{
    for (; *a || *b; a++, b++) {
        size_t a_digits = strspn(a, "0123456789"), b_digits = strspn(b, "0123456789");
        if (a_digits && b_digits && a_digits != b_digits)
            return a_digits < b_digits ? -1 : 1;
        int difference = tolower((unsigned char)*a) - tolower((unsigned char)*b);
        if (difference != 0)
            return difference;
    }
    return 0;
}

static int by_place(const void *left, const void *right)
{
    const gs_tuning_entry *a = left, *b = right;
    int order = compare_text(a->of.vendor, b->of.vendor);
    order = order ? order : compare_text(a->of.architecture, b->of.architecture);
    order = order ? order : compare_text(a->of.device, b->of.device);
    order = order ? order : strcmp(gs_tunable_names[a->what], gs_tunable_names[b->what]);
    return order ? order : compare_text(a->key.text, b->key.text);
}

static void sort(gs_tuning *tuning)
{
    if (tuning->count > 1)
        qsort(tuning->entries, (size_t)tuning->count, sizeof *tuning->entries, by_place);
}

static gs_status keep_comments(gs_tuning *tuning, const char *text)
{
    char *end = tuning->comments = calloc(strlen(text) + 2, 1);
    if (!end)
        return GS_NO_MEMORY();
    for (const char *line = text; *line; line += strspn(line, "\r\n")) {
        line += strspn(line, " \t");
        size_t length = strcspn(line, "\r\n");
        bool heading = strncmp(line, HEADING, strlen(HEADING)) == 0;
        if (heading && strtol(line + strlen(HEADING), NULL, 10) > GS_TUNING_FORMAT)
            return GS_FAIL(GS_ERR_INPUT, "a later gemmscale wrote it; this one reads format %d",
                           GS_TUNING_FORMAT);
        if (line[0] == '#' && !heading) {
            end = mempcpy(end, line, length);
            *end++ = '\n';
        }
        line += length;
    }
    return GS_OK;
}

static gs_status read_header(const gs_csv *csv, int cell_of[COLUMNS])
{
    for (int c = 0; c < csv->count; c++) {
        int column;
        if (!csv->cells[c][0])
            continue;
        GS_TRY(
            gs_name_find("column", csv->cells[c], column_names, GS_COUNT(column_names), &column));
        column = (int)gs_min(column, NOTE);
        if (cell_of[column] >= 0)
            return GS_FAIL(GS_ERR_INPUT, "there are two columns named %s", column_names[column]);
        cell_of[column] = c;
    }
    for (int column = 0; column < NEEDED; column++)
        if (cell_of[column] < 0)
            return GS_FAIL(GS_ERR_INPUT, "the header has no column %s", column_names[column]);
    return GS_OK;
}

/* With single spaces between its words. */
static gs_status take(const char *const *cells, int column, char *to, size_t size)
{
    const char *cell = cells[column];
    if (strlen(cell) >= size || !gs_utf8_valid(cell))
        return GS_FAIL(GS_ERR_INPUT, "its %s is not UTF-8 of under %zu bytes", column_names[column],
                       size);
    if (!cell[0] && column < NEEDED)
        return GS_FAIL(GS_ERR_INPUT, "it has no %s%s", column_names[column],
                       column < WHAT || column == CASE ? "; write * for any" : "");
    for (; *cell; cell++)
        if (!isspace((unsigned char)cell[0]) || !isspace((unsigned char)cell[1]))
            *to++ = (char)(isspace((unsigned char)*cell) ? ' ' : *cell);
    *to = '\0';
    return GS_OK;
}

static gs_status check_names(const gs_tuning_entry *e)
{
    bool any[] = {strcmp(e->of.vendor, ANY) == 0, strcmp(e->of.architecture, ANY) == 0,
                  strcmp(e->of.device, ANY) == 0};
    if (any[VENDOR] && any[ARCHITECTURE] && any[DEVICE])
        return GS_FAIL(GS_ERR_INPUT, "it names no vendor, architecture or device");
    if (strcmp(e->key.text, ANY) != 0 && !strcasestr(e->key.text, "type="))
        return GS_FAIL(GS_ERR_INPUT, "the case '%.60s' is neither * nor one that tune writes",
                       e->key.text);
    return GS_OK;
}

static gs_status read_entry(const gs_csv *csv, const int cell_of[COLUMNS], gs_setting_check check,
                            gs_tuning_entry *e)
{
    const char *cells[COLUMNS];
    int filled = 0, what;
    for (int column = 0; column < COLUMNS; column++) {
        bool present = cell_of[column] >= 0 && cell_of[column] < csv->count;
        cells[column] = present ? csv->cells[cell_of[column]] : "";
        filled += cells[column][0] != '\0';
    }
    for (int c = 0; c < csv->count; c++)
        filled -= csv->cells[c][0] != '\0';
    if (filled != 0)
        return GS_FAIL(GS_ERR_INPUT, "it has a cell under no heading");
    *e = (gs_tuning_entry){.line = csv->line};
    GS_TRY(take(cells, VENDOR, e->of.vendor, sizeof e->of.vendor));
    GS_TRY(take(cells, ARCHITECTURE, e->of.architecture, sizeof e->of.architecture));
    GS_TRY(take(cells, DEVICE, e->of.device, sizeof e->of.device));
    GS_TRY(gs_name_find("thing to tune", cells[WHAT], gs_tunable_names, GS_TUNABLES, &what));
    e->what = (gs_tunable)what;
    GS_TRY(take(cells, CASE, e->key.text, sizeof e->key.text));
    GS_TRY(take(cells, SETTING, e->setting.text, sizeof e->setting.text));
    GS_TRY(take(cells, GAIN, e->gain, sizeof e->gain));
    GS_TRY(check_names(e));
    if (!gs_name_equal(e->setting.text, GS_DEFAULT_SETTING))
        GS_TRY(check(e->what, e->setting.text));
    e->note = cells[NOTE][0] ? strdup(cells[NOTE]) : NULL;
    return e->note || !cells[NOTE][0] ? GS_OK : GS_NO_MEMORY();
}

static gs_status check_twins(const gs_tuning *tuning)
{
    for (int i = 1; i < tuning->count; i++) {
        const gs_tuning_entry *a = &tuning->entries[i - 1], *b = a + 1;
        if (by_place(a, b) == 0)
            return GS_FAIL(GS_ERR_INPUT,
                           "line %d: line %d is for the same device and case; keep one",
                           (int)gs_max(a->line, b->line), (int)gs_min(a->line, b->line));
    }
    return GS_OK;
}

gs_status gs_tuning_parse(gs_tuning *tuning, char *text, size_t size, gs_setting_check check)
{
    gs_csv csv;
    int cell_of[COLUMNS];
    memset(cell_of, -1, sizeof cell_of);
    GS_TRY(gs_csv_open(&csv, text, size));
    GS_TRY(keep_comments(tuning, csv.next));
    for (bool header = true;; header = false) {
        GS_TRY(gs_csv_read(&csv));
        if (csv.count == 0)
            break;
        if (tuning->count == MOST_ENTRIES)
            return GS_FAIL(GS_ERR_INPUT, "line %d: it may have %d entries at most", csv.line,
                           MOST_ENTRIES);
        if (!header)
            GS_TRY(gs_grow(&tuning->entries, tuning->count, sizeof *tuning->entries));
        gs_status status = header
                               ? read_header(&csv, cell_of)
                               : read_entry(&csv, cell_of, check, &tuning->entries[tuning->count]);
        if (status != GS_OK)
            return GS_FAIL(status, "line %d: %s", csv.line, gs_error());
        tuning->count += !header;
    }
    sort(tuning);
    return check_twins(tuning);
}

void gs_tuning_write(const gs_tuning *tuning, FILE *out)
{
    fprintf(out, HEADING "%d\n%s", GS_TUNING_FORMAT, tuning->comments ? tuning->comments : "");
    gs_csv_put_record(out, column_names, COLUMNS);
    for (int i = 0; i < tuning->count; i++) {
        const gs_tuning_entry *e = &tuning->entries[i];
        const char *const cells[COLUMNS] = {
            e->of.vendor, e->of.architecture, e->of.device, gs_tunable_names[e->what],
            e->key.text,  e->setting.text,    e->gain,      e->note ? e->note : ""};
        gs_csv_put_record(out, cells, COLUMNS);
    }
}

void gs_tuning_free(gs_tuning *tuning)
{
    for (int i = 0; i < tuning->count; i++)
        free(tuning->entries[i].note);
    free(tuning->entries);
    free(tuning->comments);
    *tuning = (gs_tuning){0};
}

gs_status gs_tuning_put(gs_tuning *tuning, const gs_tuning_entry *entry)
{
    for (int i = 0; i < tuning->count; i++) {
        gs_tuning_entry *old = &tuning->entries[i];
        if (by_place(old, entry) == 0) {
            char *note = old->note;
            *old = *entry;
            old->note = note;
            return GS_OK;
        }
    }
    GS_TRY(gs_grow(&tuning->entries, tuning->count, sizeof *entry));
    tuning->entries[tuning->count] = *entry;
    tuning->entries[tuning->count++].note = NULL;
    sort(tuning);
    return GS_OK;
}

static bool same(const char *a, const char *b)
{
    return strcasecmp(a, b) == 0;
}

static gs_source guessed_source(const gs_identity *entry, const gs_identity *job)
{
    if (!same(entry->vendor, ANY) &&
        same(entry->vendor, GS_GPU_VENDOR) != same(job->vendor, GS_GPU_VENDOR))
        return GS_BY_DEFAULT;
    if (same(entry->device, ANY))
        return same(entry->architecture, ANY) ? GS_BY_VENDOR : GS_BY_ARCHITECTURE;
    return !job->device[0] || same(entry->device, job->device) ? GS_BY_DEVICE : GS_BY_DEFAULT;
}

/* What suits one device is worth a try on another of its architecture, but not on all its vendor's.
 */
static gs_source source_of(const gs_identity *entry, const gs_identity *job)
{
    if (job->unseen)
        return guessed_source(entry, job);
    if (same(entry->device, job->device))
        return GS_BY_DEVICE;
    if (!same(entry->vendor, job->vendor) && !same(entry->vendor, ANY))
        return GS_BY_DEFAULT;
    if (same(entry->architecture, job->architecture))
        return GS_BY_ARCHITECTURE;
    return same(entry->architecture, ANY) && same(entry->device, ANY) ? GS_BY_VENDOR
                                                                      : GS_BY_DEFAULT;
}

gs_found gs_tuning_find(const gs_tuning *tuning, const gs_identity *identity, gs_tunable what,
                        const gs_tuning_key *key)
{
    gs_found found = {.source = GS_BY_DEFAULT};
    int best = 0;
    for (int i = 0; i < tuning->count; i++) {
        const gs_tuning_entry *e = &tuning->entries[i];
        bool exact = e->what == what && same(e->key.text, key->text);
        if (!exact && (e->what != what || !same(e->key.text, ANY)))
            continue;
        /* Within a level this very case comes first, and then what was written for all devices. */
        gs_source source = source_of(&e->of, identity);
        int rank = 4 * (int)source + 2 * exact + same(e->of.device, ANY);
        if (source == GS_BY_DEFAULT || rank <= best)
            continue;
        best = rank;
        found = (gs_found){source, e->setting, source != GS_BY_DEVICE && !same(e->of.device, ANY)};
    }
    if (gs_name_equal(found.setting.text, GS_DEFAULT_SETTING))
        found.setting.text[0] = '\0';
    return found;
}
