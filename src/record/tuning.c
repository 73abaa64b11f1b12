#include "record/tuning.h"

#include <ctype.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "base/cells.h"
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
static const char *const column_names[] = {"vendor", "architecture", "device", "what",
                                           "case",   "setting",      "gain",   "note"};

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

static int by_device(const gs_identity *a, const gs_identity *b)
{
    int order = compare_text(a->vendor, b->vendor);
    order = order ? order : compare_text(a->architecture, b->architecture);
    return order ? order : compare_text(a->device, b->device);
}

static int by_place(const void *left, const void *right)
{
    const gs_tuning_entry *a = left, *b = right;
    int order = by_device(&a->of, &b->of);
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
        size_t length = strcspn(line, "\r\n");
        bool heading = strncmp(line, HEADING, strlen(HEADING)) == 0;
        if (heading && strtol(line + strlen(HEADING), NULL, 10) > GS_TUNING_FORMAT)
            return GS_FAIL(GS_ERR_INPUT, "a later gemmscale wrote it; this one reads format %d",
                           GS_TUNING_FORMAT);
        if (!heading) {
            end = mempcpy(end, line, length);
            *end++ = '\n';
        }
        line += length;
    }
    return GS_OK;
}

/* The cell of each column, or -1. There may be several of notes. */
typedef struct {
    int cell_of[NOTE];
    bool is_note[GS_CSV_MAX_CELLS], is_named[GS_CSV_MAX_CELLS];
} header;

static bool is_heading(const char *cell)
{
    for (int column = 0; column < NOTE; column++)
        if (gs_name_equal(cell, column_names[column]))
            return true;
    return gs_csv_heads_notes(cell);
}

static gs_status read_header(const gs_csv *csv, header *h)
{
    memset(h->cell_of, -1, sizeof h->cell_of);
    for (int c = 0; c < csv->count; c++) {
        int column;
        h->is_named[c] = csv->cells[c][0] != '\0';
        h->is_note[c] = gs_csv_heads_notes(csv->cells[c]);
        if (!h->is_named[c] || h->is_note[c])
            continue;
        if (gs_name_find("column", csv->cells[c], column_names, COLUMNS, &column) != GS_OK)
            return gs_csv_blame(csv, c);
        if (h->cell_of[column] >= 0) {
            gs_error_set("there are two columns named %s", column_names[column]);
            return gs_csv_blame(csv, c);
        }
        h->cell_of[column] = c;
    }
    for (int column = 0; column < NEEDED; column++)
        if (h->cell_of[column] < 0)
            return GS_FAIL(GS_ERR_INPUT, "line %d: the header has no column %s", csv->line,
                           column_names[column]);
    return GS_OK;
}

/* With single spaces between its words. */
static gs_status take(const char *cell, int column, char *to, size_t size)
{
    if (strlen(cell) >= size || !gs_utf8_valid(cell))
        return GS_FAIL(GS_ERR_INPUT, "its %s is not UTF-8 of under %zu bytes", column_names[column],
                       size);
    if (!cell[0] && column < NEEDED)
        return GS_FAIL(GS_ERR_INPUT, "it has no %s%s", column_names[column],
                       column < WHAT || column == CASE ? "; write * for any" : "");
    while (*cell) {
        int space = gs_space_length(cell);
        if (!space || !gs_space_length(cell + space))
            *to++ = (char)(space ? ' ' : *cell);
        cell += space ? space : 1;
    }
    *to = '\0';
    return GS_OK;
}

static gs_status read_device(const char *cell, gs_identity *of)
{
    GS_TRY(take(cell, DEVICE, of->device, sizeof of->device));
    if (strcmp(of->vendor, ANY) == 0 && strcmp(of->architecture, ANY) == 0 &&
        strcmp(of->device, ANY) == 0)
        return GS_FAIL(GS_ERR_INPUT, "it names no vendor, architecture or device");
    return GS_OK;
}

/* Where the value of the word NAME=VALUE starts, or NULL. */
static const char *value_in(const char *key, const char *name)
{
    for (const char *at = key; (at = strcasestr(at, name)); at++)
        if ((at == key || at[-1] == ' ') && at[strlen(name)] == '=')
            return at + strlen(name) + 1;
    return NULL;
}

/* A case is compared as text, so one that is written in another way would never apply. */
static gs_status read_key(const char *cell, gs_tunable what, gs_tuning_key *key)
{
    static const char *const needed[][8] = {
        {"system", "interconnect", "transport", "ranks", "nodes", "type", "out_type"},
        {"type", "out_type", "op", "m", "n", "k", "batch", "spared"},
        {"type", "n", "cache"}};
    static const char *const counts[] = {"ranks", "nodes", "m", "n", "k", "batch"};
    GS_TRY(take(cell, CASE, key->text, sizeof key->text));
    const char *const *names = needed[(what >= GS_TUNE_BLAS) + (what > GS_TUNE_BLAS)];
    for (int i = 0; i < GS_COUNT(needed[0]) && names[i] && strcmp(key->text, ANY) != 0; i++)
        if (!value_in(key->text, names[i]))
            return GS_FAIL(GS_ERR_INPUT,
                           "the case '%.60s' is neither * nor one that tune writes: it lacks %s=",
                           key->text, names[i]);
    for (int i = 0; i < GS_COUNT(counts); i++) {
        const char *value = value_in(key->text, counts[i]);
        if (value && strspn(value, "0123456789") != strcspn(value, " "))
            return GS_FAIL(GS_ERR_INPUT, "write the case's %s=%.*s in plain digits", counts[i],
                           (int)strcspn(value, " "), value);
    }
    return GS_OK;
}

/* After the columns that come before it in column_names. */
static gs_status read_cell(const char *cell, int column, gs_setting_check check, gs_tuning_entry *e)
{
    int what;
    switch (column) {
    case VENDOR:
        return take(cell, column, e->of.vendor, sizeof e->of.vendor);
    case ARCHITECTURE:
        return take(cell, column, e->of.architecture, sizeof e->of.architecture);
    case DEVICE:
        return read_device(cell, &e->of);
    case WHAT:
        GS_TRY(gs_name_find("thing to tune", cell, gs_tunable_names, GS_TUNABLES, &what));
        e->what = (gs_tunable)what;
        return GS_OK;
    case CASE:
        return read_key(cell, e->what, &e->key);
    case SETTING:
        GS_TRY(take(cell, column, e->setting.text, sizeof e->setting.text));
        if (gs_name_equal(e->setting.text, GS_DEFAULT_SETTING))
            return GS_OK;
        if (e->what == GS_TUNE_CTAS)
            GS_TRY(gs_cell_respell_count(e->setting.text, ';'));
        return check(e->what, e->setting.text);
    default: /* a gain is never in the thousands, so its comma is a decimal one */
        GS_TRY(take(cell, column, e->gain, sizeof e->gain));
        return isdigit((unsigned char)e->gain[0]) ? gs_cell_respell_real(e->gain, ';') : GS_OK;
    }
}

static gs_status add_note(gs_tuning_entry *e, const char *text)
{
    char *joined;
    bool made = asprintf(&joined, "%s%s%s", e->note ? e->note : "", e->note ? "; " : "", text) >= 0;
    free(e->note);
    e->note = made ? joined : NULL;
    return made ? GS_OK : GS_NO_MEMORY();
}

static gs_status read_entry(const gs_csv *csv, const header *h, gs_setting_check check,
                            gs_tuning_entry *e)
{
    for (int c = 0; c < csv->count; c++) {
        if (csv->cells[c][0] && !h->is_named[c]) {
            gs_error_set("it has a cell under no heading");
            return gs_csv_blame(csv, c);
        }
    }
    int next = h->cell_of[SETTING] + 1;
    if (csv->separator == ',' && next < csv->count &&
        (gs_cells_may_be_one(csv->cells[next - 1], csv->cells[next]) ||
         (next == h->cell_of[GAIN] && strchr(csv->cells[next], '=')))) {
        gs_error_set("'%.40s' seems to belong to the setting, which takes spaces and no commas",
                     csv->cells[next]);
        return gs_csv_blame(csv, next);
    }
    *e = (gs_tuning_entry){.line = csv->line};
    for (int column = 0; column < NOTE; column++) {
        int c = h->cell_of[column];
        if (read_cell(c >= 0 && c < csv->count ? csv->cells[c] : "", column, check, e) != GS_OK)
            return gs_csv_blame(csv, c);
    }
    for (int c = 0; c < csv->count; c++)
        if (h->is_note[c] && csv->cells[c][0])
            GS_TRY(add_note(e, csv->cells[c]));
    return GS_OK;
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

static gs_status read_table(gs_tuning *tuning, gs_csv *csv, gs_setting_check check)
{
    GS_TRY(gs_csv_read_header(csv, is_heading));
    if (csv->count == 0)
        return GS_OK;
    header h = {0};
    int count;
    GS_TRY(read_header(csv, &h));
    GS_TRY(gs_csv_count(csv, MOST_ENTRIES, &count));
    if (count > MOST_ENTRIES)
        return GS_FAIL(GS_ERR_INPUT, "it may have %d entries at most", MOST_ENTRIES);
    for (;; tuning->count++) {
        GS_TRY(gs_csv_read(csv));
        if (csv->count == 0)
            return GS_OK;
        GS_TRY(gs_grow(&tuning->entries, tuning->count, sizeof *tuning->entries));
        GS_TRY(read_entry(csv, &h, check, &tuning->entries[tuning->count]));
    }
}

gs_status gs_tuning_parse(gs_tuning *tuning, char *text, size_t size, gs_setting_check check)
{
    gs_csv csv;
    GS_TRY(gs_csv_open(&csv, text, size));
    char *remarks = NULL;
    size_t length;
    csv.remarks = open_memstream(&remarks, &length);
    if (!csv.remarks)
        return GS_NO_MEMORY();
    gs_status status = read_table(tuning, &csv, check);
    /* A later format explains whatever else is wrong. */
    gs_status kept = fclose(csv.remarks) == 0 ? keep_comments(tuning, remarks) : GS_NO_MEMORY();
    free(remarks);
    GS_TRY(kept);
    GS_TRY(status);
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

/* The first entry after `start` that is for another device. */
static int next_device(const gs_tuning *tuning, int start)
{
    int end = tuning->count;
    for (int same_up_to = start; same_up_to + 1 < end;) {
        int middle = (same_up_to + end) / 2;
        if (by_device(&tuning->entries[middle].of, &tuning->entries[start].of) == 0)
            same_up_to = middle;
        else
            end = middle;
    }
    return end;
}

gs_found gs_tuning_find(const gs_tuning *tuning, const gs_identity *identity, gs_tunable what,
                        const gs_tuning_key *key)
{
    gs_found found = {.source = GS_BY_DEFAULT};
    gs_tuning_entry wanted[] = {{.what = what, .key = {ANY}}, {.what = what, .key = *key}};
    for (int best = 0, start = 0, end; start < tuning->count; start = end) {
        end = next_device(tuning, start);
        const gs_identity *of = &tuning->entries[start].of;
        gs_source source = source_of(of, identity);
        for (int exact = 0; exact < 2 && source != GS_BY_DEFAULT; exact++) {
            wanted[exact].of = *of;
            const gs_tuning_entry *e = bsearch(&wanted[exact], &tuning->entries[start],
                                               (size_t)(end - start), sizeof *e, by_place);
            /* Within a level this very case comes first, then what was written for all devices. */
            int rank = 4 * (int)source + 2 * exact + same(of->device, ANY);
            if (!e || rank <= best)
                continue;
            best = rank;
            found =
                (gs_found){source, e->setting, source != GS_BY_DEVICE && !same(of->device, ANY)};
        }
    }
    if (gs_name_equal(found.setting.text, GS_DEFAULT_SETTING))
        found.setting.text[0] = '\0';
    return found;
}
