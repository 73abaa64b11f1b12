#include "run/tuning/tuning_use.h"

#include <stdint.h>
#include <string.h>

#include "base/text.h"

/* How an entry differs from a look-up. */
typedef struct {
    int parts;
    bool misspelt; /* the one part that differs looks like a typo */
    char entry_has[200], job_has[200];
} difference;

static void add(difference *d, const char *entry_has, const char *job_has, bool misspelt)
{
    const char *gap = d->parts++ > 0 ? " " : "";
    d->misspelt = misspelt && d->parts == 1;
    GS_TEXT_SET(d->entry_has, "%s%s%s", d->entry_has, entry_has[0] ? gap : "", entry_has);
    GS_TEXT_SET(d->job_has, "%s%s%s", d->job_has, job_has[0] ? gap : "", job_has);
}

static bool resembles(const char *typed, const char *real)
{
    return real[0] && !gs_name_equal(typed, real) && gs_name_nearest(typed, &real, 1);
}

/* People write "H100" and "AMD" for the full names. */
static bool means(const char *typed, const char *real)
{
    return resembles(typed, real) || (strlen(typed) != strlen(real) && real[0] &&
                                      (strcasestr(real, typed) || strcasestr(typed, real)));
}

static void compare_devices(difference *d, const gs_device_id *entry, const gs_device_id *job)
{
    if (gs_tuning_source(entry, job) != GS_BY_DEFAULT)
        return;
    char theirs[sizeof *entry], ours[sizeof *job];
    GS_TEXT_SET(theirs, "%s,%s,%s", entry->vendor, entry->architecture, entry->device);
    if (job->unseen && !job->device[0])
        GS_TEXT_SET(ours, "%s", job->vendor[0] ? "GPUs of " GS_GPU_VENDOR : "CPUs");
    else
        GS_TEXT_SET(ours, "%s,%s,%s", job->vendor, job->architecture, job->device);
    add(d, theirs, ours, means(entry->vendor, job->vendor) || means(entry->device, job->device));
}

/* The word of `key` that has the NAME= of `word`, or an empty one. */
static gs_setting word_like(const char *key, const char *word)
{
    gs_setting found = {""};
    size_t name = strcspn(word, "=") + (strchr(word, '=') != NULL);
    for (size_t length; *key && !found.text[0]; key += length + (key[length] == ' ')) {
        length = strcspn(key, " ");
        if (strncasecmp(key, word, name) == 0 && (length == name || strchr(word, '=')))
            GS_TEXT_SET(found.text, "%.*s", (int)length, key);
    }
    return found;
}

/* The other values have been checked, so only these names can be misspelt. */
static bool is_label(const char *word)
{
    return strncmp(word, "system=", 7) == 0 || strncmp(word, "interconnect=", 13) == 0;
}

static void compare_cases(difference *d, gs_tuning_key entry, gs_tuning_key job)
{
    const gs_tuning_key whole = entry;
    for (char *rest = entry.text, *word; (word = strsep(&rest, " "));) {
        gs_setting ours = word_like(job.text, word);
        if (strcasecmp(word, ours.text) != 0)
            add(d, word, ours.text,
                is_label(word) && ours.text[0] &&
                    resembles(strchr(word, '=') + 1, strchr(ours.text, '=') + 1));
    }
    for (char *rest = job.text, *word; (word = strsep(&rest, " "));)
        if (!word_like(whole.text, word).text[0])
            add(d, "", word, false);
}

static char *describe(const difference *d)
{
    if (!d->entry_has[0])
        return gs_text_format("it lacks this job's %s", d->job_has);
    if (!d->job_has[0])
        return gs_text_format("it has %s, which this job has not", d->entry_has);
    return gs_text_format("it has %s, and this job has %s", d->entry_has, d->job_has);
}

void gs_tuning_use_note(gs_tuning_use *use, const gs_device_id *job, gs_tunable what,
                        const gs_tuning_key *key, const gs_found *found)
{
    /* Each comparison reads the whole file, which a long sweep must not pay for in every case. */
    enum { MAX_COMPARISONS = 200000 };
    use->matched |= found->source != GS_BY_DEFAULT;
    if ((int64_t)use->look_ups * use->file->count > MAX_COMPARISONS || use->file->count == 0)
        return;
    use->look_ups++;
    for (const gs_tuning_entry *e = use->file->entries; e < use->file->entries + use->file->count;
         e++) {
        bool any_case = strcmp(e->key.text, "*") == 0;
        if (e->what != what || (!any_case && !key->text[0]))
            continue;
        difference d = {0};
        compare_devices(&d, &e->of, job);
        if (!any_case)
            compare_cases(&d, e->key, *key);
        GS_AUTO_FREE char *why = describe(&d);
        /* A file may hold the same case for this job, and for a twin with a like name. */
        if (d.misspelt && !(found->source == GS_BY_DEVICE && found->exact))
            gs_tuning_use_warn(use, e->line, why);
        if (d.parts > 0 && (!use->nearest[0] || d.parts < use->nearest_distance)) {
            use->nearest_distance = d.parts;
            GS_TEXT_SET(use->nearest, "; line %d is the nearest: %s", e->line, why);
        }
    }
}

void gs_tuning_use_warn(gs_tuning_use *use, int line, const char *why)
{
    for (int i = 0; i < use->warning_count; i++)
        if (use->warned[i] == line)
            return;
    if (use->warning_count == GS_COUNT(use->warned))
        return;
    use->warned[use->warning_count++] = line;
    gs_log("%s: line %d is not used: %s", use->path, line, why);
}

void gs_tuning_use_report(const gs_tuning_use *use)
{
    if (use->matched)
        return;
    const char *cause =
        use->file->count == 0 ? "; it has none" : "; none is for what this job does";
    gs_log("no entry of %s matches, so the tuning file changed nothing%s", use->path,
           use->nearest[0] ? use->nearest : cause);
}
