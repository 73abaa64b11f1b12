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

enum { MAX_ENTRIES = 100000 };
enum { VENDOR, ARCHITECTURE, DEVICE, WHAT, CASE, SETTING, GAIN, NOTE, COLUMNS, NEEDED = GAIN };
static const char *const column_names[] = {"vendor", "architecture", "device", "what",
                                           "case",   "setting",      "gain",   "note"};

/* Compares in any letter case, with numbers by their value, and alike under every locale. */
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

static int by_device(const gs_device_id *a, const gs_device_id *b)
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

static gs_status put_comments(FILE *out, const char *text)
{
    for (const char *line = text; *line; line += strspn(line, "\r\n")) {
        size_t length = strcspn(line, "\r\n");
        if (!gs_starts_with(line, HEADING))
            fprintf(out, "%.*s\n", (int)length, line);
        else if (strtol(line + strlen(HEADING), NULL, 10) > GS_TUNING_FORMAT)
            return GS_FAIL(GS_ERR_INPUT, "a later gemmscale wrote it; this one reads format %d",
                           GS_TUNING_FORMAT);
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
    return GS_ANY(gs_name_equal, cell, column_names) || gs_csv_heads_notes(cell);
}

static bool is_header(const gs_csv *csv)
{
    for (int c = 0; c < csv->count; c++)
        if (csv->cells[c][0] && !is_heading(csv->cells[c]))
            return false;
    return true;
}

static gs_status read_header(const gs_csv *csv, header *h)
{
    *h = (header){0};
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

/* Reduces the white space between words to single spaces, in place. */
static void squeeze(char *text)
{
    char *to = text;
    for (const char *at = text; *at;) {
        int space = gs_space_length(at);
        if (!space || (to > text && at[space] && !gs_space_length(at + space)))
            *to++ = (char)(space ? ' ' : *at);
        at += space ? space : 1;
    }
    *to = '\0';
}

static gs_status take(const char *cell, int column, char *to, size_t size)
{
    if (strlen(cell) >= size || !gs_utf8_valid(cell))
        return GS_FAIL(GS_ERR_INPUT, "its %s is not UTF-8 of under %zu bytes", column_names[column],
                       size);
    if (!cell[0])
        return GS_FAIL(GS_ERR_INPUT, "it has no %s%s", column_names[column],
                       column < WHAT || column == CASE ? "; write * for any" : "");
    gs_text_set(to, size, "%s", cell);
    squeeze(to);
    return GS_OK;
}

/* A vendor, architecture or device is compared whole, so a pattern would never match. */
static gs_status take_name(const char *cell, int column, char *to, size_t size)
{
    GS_TRY(take(cell, column, to, size));
    bool has_name = false;
    for (const char *at = to; *at; at++)
        has_name |= isalnum((unsigned char)*at) != 0;
    bool like_any = !has_name || strchr(to, '*') || gs_name_equal(to, "any") ||
                    gs_name_equal(to, "all") || gs_name_equal(to, "n/a");
    if (like_any && strcmp(to, ANY) != 0)
        return GS_FAIL(GS_ERR_INPUT, "'%s' is no %s; write its whole name, or * alone for any", to,
                       column_names[column]);
    return GS_OK;
}

/*
 * A GPU's architecture is also written as sm90, 90 or 9.0, which a spreadsheet turns into 9 or 9,0.
 */
static gs_status read_architecture(const char *cell, gs_device_id *of)
{
    char *text = of->architecture;
    GS_TRY(take_name(cell, ARCHITECTURE, text, sizeof of->architecture));
    const char *number = text + (strncasecmp(text, "sm", 2) == 0 ? 2 + strspn(text + 2, "_- ") : 0);
    if (!isdigit((unsigned char)*number))
        return GS_OK;
    char *end;
    long version = strtol(number, &end, 10);
    if (version < 20) {
        bool minor = (end[0] == '.' || end[0] == ',') && isdigit((unsigned char)end[1]);
        version = 10 * version + (minor ? end[1] - '0' : 0);
        end += minor ? 2 : 0;
    }
    if (version > 999 || (*end && strcmp(end, "a") != 0))
        return GS_FAIL(GS_ERR_INPUT, "'%s' is no architecture such as sm_90 or x86_64", text);
    snprintf(text, sizeof of->architecture, "sm_%d", (int)version);
    return GS_OK;
}

static gs_status read_device(const char *cell, gs_device_id *of)
{
    GS_TRY(take_name(cell, DEVICE, of->device, sizeof of->device));
    if (strcmp(of->vendor, ANY) == 0 && strcmp(of->architecture, ANY) == 0 &&
        strcmp(of->device, ANY) == 0)
        return GS_FAIL(GS_ERR_INPUT, "it names no vendor, architecture or device");
    return GS_OK;
}

/* A list of NAME=VALUE, without the spaces round = or the commas between them that people type. */
static gs_status take_parts(const char *cell, int column, char *text, size_t size)
{
    GS_TRY(take(cell, column, text, size));
    char *to = text;
    for (const char *at = text; *at; at++) {
        const char *next = at + 1 + (at[1] == ' ');
        size_t name = strspn(next, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_");
        if (*at == ',' && name > 0 && next[name + (next[name] == ' ')] == '=')
            *to++ = ' ';
        else if (*at != ' ' || (at[1] != '=' && (to == text || to[-1] != '=')))
            *to++ = *at;
    }
    *to = '\0';
    squeeze(text);
    return GS_OK;
}

static gs_status check_repeats(const char *setting)
{
    for (const char *word = setting, *next; (next = strchr(word, ' ')); word = next + 1) {
        int name = (int)strcspn(word, "= ") + 1;
        for (const char *other = next; other && word[name - 1] == '=';
             other = strchr(other + 1, ' '))
            if (strncasecmp(word, other + 1, (size_t)name) == 0)
                return GS_FAIL(GS_ERR_INPUT, "the setting has %.*s twice", name, word);
    }
    return GS_OK;
}

/* A cell must be read after those that come before it in column_names. */
static gs_status read_cell(const char *cell, int column, const gs_tuning_rules *rules,
                           gs_tuning_entry *e)
{
    int what;
    switch (column) {
    case VENDOR:
        return take_name(cell, column, e->of.vendor, sizeof e->of.vendor);
    case ARCHITECTURE:
        return read_architecture(cell, &e->of);
    case DEVICE:
        return read_device(cell, &e->of);
    case WHAT:
        GS_TRY(gs_name_find("thing to tune", cell, gs_tunable_names, GS_TUNABLES, &what));
        e->what = (gs_tunable)what;
        return GS_OK;
    case CASE:
        GS_TRY(take_parts(cell, column, e->key.text, sizeof e->key.text));
        return strcmp(e->key.text, ANY) == 0 ? GS_OK : rules->respell_case(e->what, &e->key);
    case SETTING:
        GS_TRY(take_parts(cell, column, e->setting.text, sizeof e->setting.text));
        GS_TRY(check_repeats(e->setting.text));
        if (gs_name_equal(e->setting.text, GS_DEFAULT_SETTING))
            return GS_OK;
        if (e->what == GS_TUNE_CTAS)
            GS_TRY(gs_cell_respell_count(e->setting.text, ';'));
        return rules->check_setting(e->what, e->setting.text);
    default: /* A gain is only for people, so even a date that a spreadsheet made of it may stay. */
        GS_TEXT_SET(e->gain, "%s", cell);
        if (isdigit((unsigned char)e->gain[0]))
            gs_cell_respell_real(e->gain, ';'); /* it is never in the thousands */
        return GS_OK;
    }
}

/* A stray quote in a note takes in all lines up to the next one, which are entries. */
static bool holds_entry(const char *cell, char separator)
{
    int cells = 0;
    for (const char *at = cell + strcspn(cell, "\n"); *at && cells < NEEDED; at++)
        cells = *at == '\n' ? 1 : cells + (*at == separator);
    return cells == NEEDED && strpbrk(cell, "=*");
}

static gs_status read_entry(const gs_csv *csv, const header *h, const gs_tuning_rules *rules,
                            gs_tuning_entry *e)
{
    for (int c = 0; c < csv->count; c++) {
        if (csv->cells[c][0] && !h->is_named[c]) {
            gs_error_set("it has a cell under no heading");
            return gs_csv_blame(csv, c);
        }
        if (h->is_note[c] && holds_entry(csv->cells[c], csv->separator)) {
            gs_error_set("its quote runs on over the next entries; close it, or take it out");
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
        if (read_cell(c >= 0 && c < csv->count ? csv->cells[c] : "", column, rules, e) != GS_OK)
            return gs_csv_blame(csv, c);
    }
    e->note = gs_text_empty();
    for (int c = 0; c < csv->count; c++)
        if (h->is_note[c] && csv->cells[c][0])
            gs_text_join(&e->note, "; ", "%s", csv->cells[c]);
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

static gs_status read_table(gs_tuning *tuning, gs_csv *csv, const gs_tuning_rules *rules)
{
    GS_TRY(gs_csv_read_header(csv, is_heading));
    if (csv->count == 0)
        return GS_OK;
    header h;
    int count;
    GS_TRY(read_header(csv, &h));
    GS_TRY(gs_csv_count(csv, MAX_ENTRIES, &count));
    if (count > MAX_ENTRIES)
        return GS_FAIL(GS_ERR_INPUT, "it may have %d entries at most", MAX_ENTRIES);
    for (;;) {
        GS_TRY(gs_csv_read(csv));
        if (csv->count == 0)
            return GS_OK;
        if (is_header(csv)) { /* of a second file, joined to the first */
            GS_TRY(read_header(csv, &h));
            continue;
        }
        GS_TRY(gs_grow(&tuning->entries, tuning->count, sizeof *tuning->entries));
        GS_TRY(read_entry(csv, &h, rules, &tuning->entries[tuning->count]));
        tuning->count++;
    }
}

gs_status gs_tuning_parse(gs_tuning *tuning, char *text, size_t size, const gs_tuning_rules *rules)
{
    gs_csv csv;
    GS_TRY(gs_csv_open(&csv, text, size));
    gs_text_stream stream;
    csv.remarks = gs_text_open(&stream);
    gs_status status = read_table(tuning, &csv, rules);
    GS_AUTO_FREE char *remarks = gs_text_close(&stream);
    gs_status format = put_comments(gs_text_open(&stream), remarks);
    tuning->comments = gs_text_close(&stream);
    GS_TRY(format); /* a later format explains whatever else is wrong */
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
    gs_tuning_entry added = *entry;
    squeeze(added.of.device); /* some CPUs have runs of spaces in their names */
    entry = &added;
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

static gs_source guessed_source(const gs_device_id *entry, const gs_device_id *job)
{
    if (!gs_name_equal(entry->vendor, ANY) &&
        gs_name_equal(entry->vendor, GS_GPU_VENDOR) != gs_name_equal(job->vendor, GS_GPU_VENDOR))
        return GS_BY_DEFAULT;
    if (gs_name_equal(entry->device, ANY))
        return gs_name_equal(entry->architecture, ANY) ? GS_BY_VENDOR : GS_BY_ARCHITECTURE;
    return !job->device[0] || gs_name_equal(entry->device, job->device) ? GS_BY_DEVICE
                                                                        : GS_BY_DEFAULT;
}

/* What suits one device is worth a try on another of its architecture, but not on all its vendor's.
 */
gs_source gs_tuning_source(const gs_device_id *entry, const gs_device_id *job)
{
    if (job->unseen)
        return guessed_source(entry, job);
    if (gs_name_equal(entry->device, job->device))
        return GS_BY_DEVICE;
    if (!gs_name_equal(entry->vendor, job->vendor) && !gs_name_equal(entry->vendor, ANY))
        return GS_BY_DEFAULT;
    if (gs_name_equal(entry->architecture, job->architecture))
        return GS_BY_ARCHITECTURE;
    return gs_name_equal(entry->architecture, ANY) && gs_name_equal(entry->device, ANY)
               ? GS_BY_VENDOR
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

gs_found gs_tuning_find(const gs_tuning *tuning, const gs_device_id *identity, gs_tunable what,
                        const gs_tuning_key *key)
{
    gs_found found = {.source = GS_BY_DEFAULT};
    gs_device_id job = *identity;
    squeeze(job.device);
    gs_tuning_entry wanted[] = {{.what = what, .key = {ANY}}, {.what = what, .key = *key}};
    for (int best = 0, start = 0, end; start < tuning->count; start = end) {
        end = next_device(tuning, start);
        const gs_device_id *of = &tuning->entries[start].of;
        gs_source source = gs_tuning_source(of, &job);
        for (int exact = 0; exact < 2 && source != GS_BY_DEFAULT; exact++) {
            wanted[exact].of = *of;
            const gs_tuning_entry *e = bsearch(&wanted[exact], &tuning->entries[start],
                                               (size_t)(end - start), sizeof *e, by_place);
            /* Within a level this very case comes first, then what was written for all devices. */
            int rank = 4 * (int)source + 2 * exact + gs_name_equal(of->device, ANY);
            if (!e || rank <= best)
                continue;
            best = rank;
            found = (gs_found){source, e->setting,
                               source != GS_BY_DEVICE && !gs_name_equal(of->device, ANY), exact,
                               e->line};
        }
    }
    if (gs_name_equal(found.setting.text, GS_DEFAULT_SETTING))
        found.setting.text[0] = '\0';
    return found;
}
