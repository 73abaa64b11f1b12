#include "study/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/atomic_file.h"
#include "base/clock.h"
#include "base/text.h"

#define HEADING "gemmscale-study "

enum { ROOM_FOR_NAMES = 320 };

/* A list is a gs_strlist, with a line for each word. */
typedef enum { NUMBER, LIST, PRIVATE_LIST } field_kind;

static const struct {
    const char *key;
    size_t offset;
    field_kind kind;
} fields[] = {
    {"created", offsetof(gs_study, created), LIST},
    {"run", offsetof(gs_study, name), LIST},
    {"local", offsetof(gs_study, local), NUMBER},
    {"each-node", offsetof(gs_study, each_node), NUMBER},
    {"repeats", offsetof(gs_study, repeats), NUMBER},
    {"ranks-per-node", offsetof(gs_study, ranks_per_node), NUMBER},
    {"cpus-per-rank", offsetof(gs_study, cpus_per_rank), NUMBER},
    {"gpus-per-node", offsetof(gs_study, gpus_per_node), NUMBER},
    {"from-table", offsetof(gs_study, from_table), NUMBER},
    {"writes-file", offsetof(gs_study, writes_file), NUMBER},
    {"private", offsetof(gs_study, is_private), NUMBER},
    {"directory", offsetof(gs_study, directory), LIST},
    {"prologue", offsetof(gs_study, prologue), PRIVATE_LIST},
    {"launcher", offsetof(gs_study, launcher), LIST},
    {"sbatch", offsetof(gs_study, sbatch), PRIVATE_LIST},
    {"srun", offsetof(gs_study, srun), PRIVATE_LIST},
    {"omit", offsetof(gs_study, omitted), LIST},
    {"program", offsetof(gs_study, program), PRIVATE_LIST},
    {"command", offsetof(gs_study, command), LIST},
    {"interconnect-name", offsetof(gs_study, link_names), LIST},
    {"interconnect-spec", offsetof(gs_study, link_specs), LIST},
};

static gs_status resolve(const char *path, gs_pathname *absolute)
{
    if (!realpath(path, absolute->text))
        return GS_FAIL(GS_ERR_INPUT, "cannot use the folder %s: %s", path, strerror(errno));
    /* An #SBATCH line has no way to hold a line break. */
    if (strlen(absolute->text) > PATH_MAX - ROOM_FOR_NAMES || strpbrk(absolute->text, "\r\n"))
        return GS_FAIL(GS_ERR_INPUT, "the folder's path is too long, or has a line break in it");
    return GS_OK;
}

gs_status gs_folder_create(gs_study *study, const char *parent, const char *kind)
{
    gs_pathname path = gs_file_path("%s/", parent);
    for (char *slash = path.text; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (!gs_file_exists(path.text) && mkdir(path.text, 0777) != 0 && errno != EEXIST)
            return GS_FAIL(GS_ERR_INPUT, "cannot create %s: %s", path.text, strerror(errno));
    }
    GS_TRY(resolve(parent, &path));
    for (int number = 1;; number++) {
        study->folder = gs_file_path("%s/%s-%d", path.text, kind, number);
        if (mkdir(study->folder.text, 0777) == 0)
            return gs_strlist_add(&study->created, "%s", gs_format_now().text);
        if (errno != EEXIST)
            return GS_FAIL(GS_ERR_INPUT, "cannot create %s: %s", study->folder.text,
                           strerror(errno));
    }
}

static gs_pathname manifest_of(const char *folder)
{
    return gs_file_path("%s/study.txt", folder);
}

static gs_pathname private_part_of(const char *folder)
{
    return gs_file_path("%s/private.txt", folder);
}

gs_status gs_folder_list(const char *parent, gs_strlist *folders)
{
    gs_pathname path;
    GS_TRY(resolve(parent, &path));
    if (gs_file_exists(manifest_of(path.text).text))
        return gs_strlist_add(folders, "%s", path.text);
    struct dirent **entries = NULL;
    int count = scandir(path.text, &entries, NULL, versionsort);
    gs_status status = GS_OK;
    for (int i = 0; i < count; i++) {
        gs_pathname folder = gs_file_path("%s/%s", path.text, entries[i]->d_name);
        if (status == GS_OK && gs_starts_with(entries[i]->d_name, "study-") &&
            gs_file_exists(manifest_of(folder.text).text))
            status = gs_strlist_add(folders, "%s", folder.text);
        free(entries[i]);
    }
    free(entries);
    if (status == GS_OK && folders->count == 0)
        return GS_FAIL(GS_ERR_INPUT, "%s holds no study; give the folder that -o named", parent);
    return status;
}

static void put_word(FILE *out, const char *key, const char *word)
{
    fprintf(out, "%s ", key);
    for (; *word; word++)
        fprintf(out, "%s%c", strchr("\\\n", *word) ? "\\" : "", *word == '\n' ? 'n' : *word);
    fputc('\n', out);
}

static void put_fields(FILE *out, const gs_study *study, bool private_part)
{
    for (int f = 0; f < GS_COUNT(fields); f++) {
        if (private_part != (study->is_private && fields[f].kind == PRIVATE_LIST))
            continue;
        const void *value = (const char *)study + fields[f].offset;
        const gs_strlist *list = value;
        if (fields[f].kind == NUMBER)
            fprintf(out, "%s %" PRId64 "\n", fields[f].key, *(const int64_t *)value);
        for (int i = 0; fields[f].kind != NUMBER && i < list->count; i++)
            put_word(out, fields[f].key, list->word[i]);
    }
}

static void put_job(FILE *out, const gs_study *study, const gs_job *job)
{
    fprintf(out, "job %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64, job->ranks, job->nodes,
            job->cases, job->launch_s);
    const ptrdiff_t width = gs_job_width(study, job);
    for (int link = 0; link < gs_study_links(study); link++)
        fprintf(out, " %" PRId64, job->points[link * width].seconds);
    fputc('\n', out);
}

gs_status gs_folder_save(const gs_study *study)
{
    gs_text_stream stream;
    if (study->is_private) {
        put_fields(gs_text_open(&stream), study, true);
        GS_AUTO_FREE char *text = gs_text_close(&stream);
        GS_TRY(gs_file_write(private_part_of(study->folder.text).text, GS_OWNER_ONLY, text));
    }
    FILE *out = gs_text_open(&stream);
    fprintf(out, HEADING "%d\n", GS_STUDY_FORMAT);
    put_fields(out, study, false);
    for (int j = 0; j < study->job_count; j++)
        put_job(out, study, &study->jobs[j]);
    GS_AUTO_FREE char *text = gs_text_close(&stream);
    gs_pathname path = manifest_of(study->folder.text);
    struct stat old;
    return gs_file_write(path.text,
                         stat(path.text, &old) == 0 ? old.st_mode & GS_SHARED : GS_SHARED, text);
}

static gs_status save_note(const gs_study *study, const gs_job *job, const char *suffix,
                           const char *line)
{
    return gs_file_write(gs_study_file(study, job->name, job->attempts, suffix).text, GS_SHARED,
                         gs_file_path("%s\n", line).text);
}

gs_status gs_folder_date(const gs_study *study, const gs_job *job)
{
    return save_note(study, job, "date", gs_format_now().text);
}

gs_status gs_folder_save_id(const gs_study *study, const gs_job *job)
{
    return save_note(study, job, "id", job->id);
}

gs_pathname gs_folder_note(const gs_study *study, const gs_job *job, int attempt,
                           const char *suffix)
{
    gs_pathname line;
    if (!gs_text_read_line(gs_study_file(study, job->name, attempt, suffix).text, "", line.text,
                           sizeof line.text))
        line.text[0] = '\0';
    return line;
}

static const char *unescape(char *word)
{
    char *to = word;
    for (const char *c = word; *c; c++) {
        bool escaped = *c == '\\' && c[1];
        c += escaped;
        *to++ = (char)(escaped && *c == 'n' ? '\n' : *c);
    }
    *to = '\0';
    return word;
}

static gs_status read_number(char **text, int64_t *number)
{
    GS_TRY(gs_parse_count(*text ? strsep(text, " ") : "", number));
    return *number <= INT32_MAX ? GS_OK : GS_FAIL(GS_ERR_INPUT, "a number is too large");
}

static gs_status read_job(gs_study *study, char *text)
{
    gs_job job = {0};
    int64_t *numbers[] = {&job.ranks, &job.nodes, &job.cases, &job.launch_s};
    for (int i = 0; i < GS_COUNT(numbers); i++)
        GS_TRY(read_number(&text, numbers[i]));
    if (job.ranks < 1 || job.nodes < 1 || study->repeats < 1 || study->ranks_per_node < 1 ||
        study->directory.count != 1 || study->link_names.count != study->link_specs.count)
        return GS_FAIL(GS_ERR_INPUT, "the job, or the settings before it, are incomplete");
    if (!text)
        return gs_study_add_job(study, &job, NULL);
    GS_AUTO_FREE int64_t *seconds = calloc((size_t)gs_study_links(study), sizeof *seconds);
    if (!seconds)
        return GS_NO_MEMORY();
    for (int link = 0; link < gs_study_links(study); link++)
        GS_TRY(read_number(&text, &seconds[link]));
    return gs_study_add_job(study, &job, seconds);
}

static gs_status read_line(gs_study *study, char *line)
{
    const char *key = strsep(&line, " ");
    if (!line)
        return GS_FAIL(GS_ERR_INPUT, "'%.60s' has no value", key);
    if (strcmp(key, "job") == 0)
        return read_job(study, line);
    for (int f = 0; f < GS_COUNT(fields); f++) {
        void *value = (char *)study + fields[f].offset;
        if (strcmp(key, fields[f].key) != 0)
            continue;
        if (study->job_count > 0 && fields[f].kind != PRIVATE_LIST)
            return GS_FAIL(GS_ERR_INPUT, "'%s' comes after the jobs", key);
        return fields[f].kind != NUMBER ? gs_strlist_add(value, "%s", unescape(line))
                                        : gs_parse_count(line, value);
    }
    return GS_FAIL(GS_ERR_INPUT, "unknown key '%.60s'", key);
}

static gs_status read_lines(gs_study *study, const char *path, const gs_strlist *lines, int first)
{
    for (int i = first; i < lines->count; i++)
        if (read_line(study, lines->word[i]) != GS_OK)
            return GS_FAIL(GS_ERR_INPUT, "%s, line %d: %s", path, i + 1, gs_error());
    return GS_OK;
}

static gs_status read_manifest(gs_study *study, const char *path, const gs_strlist *lines)
{
    int64_t version;
    if (lines->count == 0 || !gs_starts_with(lines->word[0], HEADING) ||
        gs_parse_count(lines->word[0] + strlen(HEADING), &version) != GS_OK)
        return GS_FAIL(GS_ERR_INPUT, "%s does not describe a study", path);
    if (version > GS_STUDY_FORMAT)
        return GS_FAIL(GS_ERR_INPUT, "%s has format %" PRId64 "; use a newer gemmscale", path,
                       version);
    GS_TRY(read_lines(study, path, lines, 1));
    return study->job_count > 0 ? GS_OK : GS_FAIL(GS_ERR_INPUT, "%s lists no job", path);
}

gs_status gs_folder_load(gs_study *study, const char *folder)
{
    *study = (gs_study){.folder = gs_file_path("%s", folder)};
    gs_pathname path = manifest_of(folder);
    GS_SCOPED(gs_strlist) lines = {0}, private_lines = {0};
    GS_TRY(gs_file_lines(path.text, &lines));
    GS_TRY(read_manifest(study, path.text, &lines));
    path = private_part_of(folder);
    if (study->is_private && gs_file_lines(path.text, &private_lines) == GS_OK)
        return read_lines(study, path.text, &private_lines, 0);
    return GS_OK;
}

/* A file system without locks gives another error, and then nothing is held. */
static bool is_held(int lock, int kind)
{
    return flock(lock, kind | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

gs_status gs_folder_lock(const gs_study *study, int *lock)
{
    *lock = open(gs_file_path("%s/.lock", study->folder.text).text, O_RDWR | O_CREAT, 0666);
    if (*lock < 0)
        return GS_FAIL(GS_ERR_RUN, "cannot write in %s: %s", study->folder.text, strerror(errno));
    for (int tries = 0; tries < 5; tries++) {
        if (!is_held(*lock, LOCK_EX))
            return GS_OK;
        gs_sleep(0.02); /* a status check holds the lock for an instant */
    }
    close(*lock);
    return GS_FAIL(GS_ERR_RUN, "another gemmscale is at work on %s", study->folder.text);
}

bool gs_folder_is_locked(const gs_study *study)
{
    int lock = open(gs_file_path("%s/.lock", study->folder.text).text, O_RDONLY | O_CLOEXEC);
    if (lock < 0)
        return false;
    bool held = is_held(lock, LOCK_SH);
    close(lock);
    return held;
}
