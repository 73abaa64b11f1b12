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

#include "base/clock.h"

#define HEADING "gemmscale-study "

enum { ROOM_FOR_NAMES = 320 };

static const struct {
    const char *key;
    size_t offset;
    bool is_list; /* a gs_words, with a line for each word; otherwise an int64_t */
} fields[] = {
    {"local", offsetof(gs_study, local), false},
    {"each-node", offsetof(gs_study, each_node), false},
    {"repeats", offsetof(gs_study, repeats), false},
    {"ranks-per-node", offsetof(gs_study, ranks_per_node), false},
    {"cpus-per-rank", offsetof(gs_study, cpus_per_rank), false},
    {"gpus-per-node", offsetof(gs_study, gpus_per_node), false},
    {"from-table", offsetof(gs_study, from_table), false},
    {"writes-file", offsetof(gs_study, writes_file), false},
    {"directory", offsetof(gs_study, directory), true},
    {"prologue", offsetof(gs_study, prologue), true},
    {"launcher", offsetof(gs_study, launcher), true},
    {"sbatch", offsetof(gs_study, sbatch), true},
    {"srun", offsetof(gs_study, srun), true},
    {"program", offsetof(gs_study, program), true},
    {"command", offsetof(gs_study, command), true},
    {"interconnect-name", offsetof(gs_study, link_names), true},
    {"interconnect-spec", offsetof(gs_study, link_specs), true},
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
    gs_pathname path = gs_path_of("%s/", parent);
    for (char *slash = path.text; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (!gs_path_exists(path.text) && mkdir(path.text, 0777) != 0 && errno != EEXIST)
            return GS_FAIL(GS_ERR_INPUT, "cannot create %s: %s", path.text, strerror(errno));
    }
    GS_TRY(resolve(parent, &path));
    for (int number = 1;; number++) {
        study->folder = gs_path_of("%s/%s-%d", path.text, kind, number);
        if (mkdir(study->folder.text, 0777) == 0)
            return GS_OK;
        if (errno != EEXIST)
            return GS_FAIL(GS_ERR_INPUT, "cannot create %s: %s", study->folder.text,
                           strerror(errno));
    }
}

static gs_pathname manifest_of(const char *folder)
{
    return gs_path_of("%s/study.txt", folder);
}

gs_status gs_folder_list(const char *parent, gs_words *folders)
{
    gs_pathname path;
    GS_TRY(resolve(parent, &path));
    if (gs_path_exists(manifest_of(path.text).text))
        return gs_words_add(folders, "%s", path.text);
    struct dirent **entries = NULL;
    int count = scandir(path.text, &entries, NULL, versionsort);
    gs_status status = GS_OK;
    for (int i = 0; i < count; i++) {
        gs_pathname folder = gs_path_of("%s/%s", path.text, entries[i]->d_name);
        if (status == GS_OK && strncmp(entries[i]->d_name, "study-", strlen("study-")) == 0 &&
            gs_path_exists(manifest_of(folder.text).text))
            status = gs_words_add(folders, "%s", folder.text);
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

gs_status gs_folder_save(const gs_study *study)
{
    gs_pathname path = manifest_of(study->folder.text);
    FILE *out;
    GS_TRY(gs_file_begin(path.text, &out));
    fprintf(out, HEADING "%d\n", GS_STUDY_FORMAT);
    for (int f = 0; f < GS_COUNT(fields); f++) {
        const void *value = (const char *)study + fields[f].offset;
        const gs_words *list = value;
        if (!fields[f].is_list)
            fprintf(out, "%s %" PRId64 "\n", fields[f].key, *(const int64_t *)value);
        for (int i = 0; fields[f].is_list && i < list->count; i++)
            put_word(out, fields[f].key, list->word[i]);
    }
    for (int j = 0; j < study->job_count; j++) {
        const gs_job *job = &study->jobs[j];
        fprintf(out, "job %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 "\n", job->ranks,
                job->nodes, job->cases, job->launch_s);
    }
    return gs_file_end(path.text, out);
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

static gs_status read_job(gs_study *study, char *text)
{
    gs_job job = {0};
    int64_t *numbers[] = {&job.ranks, &job.nodes, &job.cases, &job.launch_s};
    for (int i = 0; i < GS_COUNT(numbers); i++) {
        GS_TRY(gs_parse_count(text ? strsep(&text, " ") : "", numbers[i]));
        if (*numbers[i] > INT32_MAX)
            return GS_FAIL(GS_ERR_INPUT, "a number is too large");
    }
    if (job.ranks < 1 || job.nodes < 1 || study->repeats < 1 || study->ranks_per_node < 1 ||
        study->directory.count != 1 || study->link_names.count != study->link_specs.count)
        return GS_FAIL(GS_ERR_INPUT, "the job, or the settings before it, are incomplete");
    return gs_study_add_job(study, &job);
}

static gs_status read_line(gs_study *study, char *line)
{
    const char *key = strsep(&line, " ");
    if (!line || (study->job_count > 0 && strcmp(key, "job") != 0))
        return GS_FAIL(GS_ERR_INPUT, "'%.60s' has no value, or comes after the jobs", key);
    if (strcmp(key, "job") == 0)
        return read_job(study, line);
    for (int f = 0; f < GS_COUNT(fields); f++) {
        void *value = (char *)study + fields[f].offset;
        if (strcmp(key, fields[f].key) == 0)
            return fields[f].is_list ? gs_words_add(value, "%s", unescape(line))
                                     : gs_parse_count(line, value);
    }
    return GS_FAIL(GS_ERR_INPUT, "unknown key '%.60s'", key);
}

static gs_status read_lines(gs_study *study, const char *path, const gs_words *lines)
{
    int64_t version;
    if (lines->count == 0 || strncmp(lines->word[0], HEADING, strlen(HEADING)) != 0 ||
        gs_parse_count(lines->word[0] + strlen(HEADING), &version) != GS_OK)
        return GS_FAIL(GS_ERR_INPUT, "%s does not describe a study", path);
    if (version > GS_STUDY_FORMAT)
        return GS_FAIL(GS_ERR_INPUT, "%s has format %" PRId64 "; use a newer gemmscale", path,
                       version);
    for (int i = 1; i < lines->count; i++)
        if (read_line(study, lines->word[i]) != GS_OK)
            return GS_FAIL(GS_ERR_INPUT, "%s, line %d: %s", path, i + 1, gs_error());
    return study->job_count > 0 ? GS_OK : GS_FAIL(GS_ERR_INPUT, "%s lists no job", path);
}

gs_status gs_folder_load(gs_study *study, const char *folder)
{
    *study = (gs_study){.folder = gs_path_of("%s", folder)};
    gs_pathname path = manifest_of(folder);
    gs_words lines = {0};
    gs_status status = gs_file_lines(path.text, &lines);
    if (status == GS_OK)
        status = read_lines(study, path.text, &lines);
    gs_words_free(&lines);
    return status;
}

/* A file system without locks gives another error, and then nothing is held. */
static bool is_held(int lock, int kind)
{
    return flock(lock, kind | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

gs_status gs_folder_lock(const gs_study *study, int *lock)
{
    *lock = open(gs_path_of("%s/.lock", study->folder.text).text, O_RDWR | O_CREAT, 0666);
    if (*lock < 0)
        return GS_FAIL(GS_ERR_RUN, "cannot write in %s: %s", study->folder.text, strerror(errno));
    for (int tries = 0; tries < 5; tries++) {
        if (!is_held(*lock, LOCK_EX))
            return GS_OK;
        gs_sleep(0.02); /* a survey holds it for an instant */
    }
    close(*lock);
    return GS_FAIL(GS_ERR_RUN, "another gemmscale is at work on %s", study->folder.text);
}

bool gs_folder_is_locked(const gs_study *study)
{
    int lock = open(gs_path_of("%s/.lock", study->folder.text).text, O_RDONLY | O_CLOEXEC);
    if (lock < 0)
        return false;
    bool held = is_held(lock, LOCK_SH);
    close(lock);
    return held;
}
