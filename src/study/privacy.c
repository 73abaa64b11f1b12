#include "study/privacy.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "comm/fabric/interconnect.h"
#include "record/secrets.h"

/* Whether `path` grants `right`, one of the bits for others, to all who can read in the folder. */
static bool admits(const char *path, mode_t right, const struct stat *folder)
{
    struct stat facts;
    if (stat(path, &facts) != 0)
        return false;
    bool group = facts.st_mode & right << 3 && facts.st_gid == folder->st_gid;
    return facts.st_mode & right ||
           (!(folder->st_mode & S_IRWXO) && (group || !(folder->st_mode & S_IRWXG)));
}

/* A closed folder above the source guards it too, unless the study lies in that same folder. */
static bool copy_would_leak(const gs_study *study, const char *source)
{
    struct stat folder;
    gs_pathname path;
    if (stat(study->folder.text, &folder) != 0 || !admits(source, S_IROTH, &folder))
        return true;
    if (!realpath(source, path.text))
        return true;
    gs_pathname inside = gs_file_path("%s/", study->folder.text);
    for (char *slash; (slash = strrchr(path.text, '/')); *slash = '\0') {
        slash[1] = '\0';
        if (!gs_starts_with(inside.text, path.text) && !admits(path.text, S_IXOTH, &folder))
            return true;
    }
    return false;
}

static bool any_holds_secret(char *const *texts, int count)
{
    for (int i = 0; i < count; i++)
        if (gs_text_has_secret(texts[i]))
            return true;
    return false;
}

/* `source` is the file that it was read from, or NULL. */
static gs_status protect_link(gs_study *study, int link, const char *source)
{
    if (gs_study_link_is_private(study, link))
        return GS_OK;
    GS_SCOPED(gs_interconnect) interconnect = {0};
    GS_TRY(gs_interconnect_parse(study->link_specs.word[link], &interconnect));
    bool leaks = (source && copy_would_leak(study, source)) ||
                 any_holds_secret(interconnect.settings, interconnect.count);
    if (!interconnect.custom || !leaks)
        return GS_OK;
    GS_AUTO_FREE char *text = gs_interconnect_file(&interconnect);
    GS_TRY(gs_file_write(gs_study_link_file(study, link).text, GS_OWNER_ONLY, text));
    free(study->link_specs.word[link]);
    study->link_specs.word[link] = gs_text_format("%s:@", study->link_names.word[link]);
    study->is_private = true;
    return GS_OK;
}

static void protect_site(gs_study *study, const char *source)
{
    const gs_strlist *lists[] = {&study->prologue, &study->sbatch, &study->srun, &study->program};
    for (int i = 0; i < GS_COUNT(lists); i++)
        study->is_private |= any_holds_secret(lists[i]->word, lists[i]->count);
    study->is_private |= source && copy_would_leak(study, source);
}

gs_status gs_privacy_protect(gs_study *study, const char *prologue, const gs_strlist *specs)
{
    protect_site(study, study->prologue.count > 0 ? prologue : NULL);
    for (int link = 0; link < specs->count; link++) {
        const char *colon = strchr(specs->word[link], ':');
        GS_TRY(protect_link(study, link, colon && colon[1] == '@' ? colon + 2 : NULL));
    }
    return GS_OK;
}

gs_status gs_privacy_protect_loaded(gs_study *study)
{
    gs_pathname source = gs_file_path("%s/study.txt", study->folder.text);
    protect_site(study, source.text);
    for (int link = 0; link < study->link_specs.count; link++)
        GS_TRY(protect_link(study, link, source.text));
    return GS_OK;
}
