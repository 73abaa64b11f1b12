#include "base/atomic_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

static gs_pathname folder_of(const char *path)
{
    gs_pathname copy = gs_file_path("%s", path);
    return gs_file_path("%s", dirname(copy.text));
}

static gs_status cannot_write(const gs_target *target, gs_status status)
{
    return GS_FAIL(status, "cannot write %s: %s", target->path, strerror(errno));
}

static gs_status taken(const gs_target *target)
{
    return GS_FAIL(GS_ERR_INPUT, "%s exists; choose another name, or pass --overwrite",
                   target->path);
}

gs_status gs_target_init(gs_target *target, const char *path, bool overwrite)
{
    *target = (gs_target){
        .mode = GS_SHARED, .may_replace = overwrite, .keeps_permissions = true, .working = -1};
    if (path[0] == '\0' || strlen(path) > PATH_MAX - 64)
        return GS_FAIL(GS_ERR_INPUT, "'%.60s' cannot be a file's name", path);
    GS_TEXT_SET(target->path, "%s", path);

    struct stat there;
    if (stat(path, &there) == 0) {
        if (!S_ISREG(there.st_mode))
            return GS_FAIL(GS_ERR_INPUT, "%s is %s; name a file to write", path,
                           S_ISDIR(there.st_mode) ? "a folder" : "not a plain file");
        if (!overwrite)
            return taken(target);
        target->displaces = true;
        /* Replace what a link points to, not the link. A rename would heed no write protection. */
        if (!realpath(path, target->path) || access(path, W_OK) != 0)
            return cannot_write(target, GS_ERR_INPUT);
    } else if (errno != ENOENT || path[strlen(path) - 1] == '/') {
        return cannot_write(target, GS_ERR_INPUT);
    }

    if (access(folder_of(target->path).text, W_OK | X_OK) != 0)
        return cannot_write(target, GS_ERR_INPUT);
    return GS_OK;
}

gs_status gs_target_open(gs_target *target)
{
    GS_TEXT_SET(target->scratch, "%s/.gemmscale-XXXXXX.part", folder_of(target->path).text);
    target->working = mkostemps(target->scratch, strlen(".part"), O_CLOEXEC);
    return target->working < 0 ? cannot_write(target, GS_ERR_RUN) : GS_OK;
}

/* sendfile is known to fail on some Lustre and GPFS clients, where reads and writes work. */
static bool copy_all(int from, int to)
{
    char block[1 << 18];
    for (off_t at = 0;;) {
        ssize_t count = pread(from, block, sizeof block, at);
        if (count == 0)
            return true;
        if (count > 0)
            count = write(to, block, (size_t)count);
        if (count < 0 && errno != EINTR)
            return false;
        at += count > 0 ? count : 0;
    }
}

/*
 * Identifies a file by its size and its first bytes, where a result file has its time, command and
 * length. Inodes and time stamps are not steady on every cluster file system.
 */
static uint64_t mark_of(int file)
{
    unsigned char start[1 << 16];
    uint64_t mark = (uint64_t)lseek(file, 0, SEEK_END);
    for (ssize_t i = 0, count = pread(file, start, sizeof start, 0); i < count; i++)
        mark = (mark ^ start[i]) * 0x100000001B3; /* as in FNV-1a */
    return mark;
}

/* Whether another job has put its own file where ours was. */
static bool is_displaced(const gs_target *target)
{
    int there = target->published ? open(target->path, O_RDONLY | O_CLOEXEC) : -1;
    if (there < 0)
        return false;
    bool displaced = mark_of(there) != target->mark;
    close(there);
    return displaced;
}

/* A file system that has no owners, modes or access lists refuses these, and nothing is lost. */
static void inherit_permissions(int copy, const char *path, const struct stat *old)
{
    mode_t mode = old->st_mode & ACCESSPERMS;
    bool same_group =
        fchown(copy, old->st_uid, old->st_gid) == 0 || fchown(copy, -1, old->st_gid) == 0;
    struct stat ours;
    if (!same_group && fstat(copy, &ours) == 0 && ours.st_gid != old->st_gid) {
        gs_log("%s has lost its group, of which you are no member", path);
        fchmod(copy, (mode & ~S_IRWXG) | (mode & S_IRWXO) << 3);
        return;
    }
    static const char access_list[] = "system.posix_acl_access";
    char entries[4096];
    ssize_t size = getxattr(path, access_list, entries, sizeof entries);
    if (size > 0)
        fsetxattr(copy, access_list, entries, (size_t)size, 0);
    else
        fremovexattr(copy, access_list);
    fchmod(copy, mode);
}

/* The copy takes the working file's former name. It is created with its final mode, since only then
 * do the umask and the folder's default access list apply as they do to any new file. */
static gs_status write_copy(gs_target *target, uint64_t *mark)
{
    struct stat old;
    bool inherits =
        target->may_replace && target->keeps_permissions && stat(target->path, &old) == 0;
    int copy = open(target->scratch, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC,
                    inherits ? GS_OWNER_ONLY : target->mode);
    if (copy < 0)
        return cannot_write(target, GS_ERR_RUN);
    if (inherits)
        inherit_permissions(copy, target->path, &old);
    gs_status status = GS_OK;
    if (!copy_all(target->working, copy) || (target->finish && !target->finish(copy)) ||
        fsync(copy) != 0)
        status = cannot_write(target, GS_ERR_RUN);
    *mark = mark_of(copy);
    if (close(copy) != 0 && status == GS_OK)
        status = cannot_write(target, GS_ERR_RUN);
    return status;
}

/* Of two jobs that want one name, exactly one gets it. */
static gs_status put_in_place(gs_target *target)
{
    if (!target->may_replace) {
        if (link(target->scratch, target->path) == 0)
            return GS_OK;
        /* Some file systems have no hard links. */
        int claim = errno == EEXIST ? -1 : open(target->path, O_WRONLY | O_CREAT | O_EXCL, 0666);
        if (claim < 0)
            return errno == EEXIST ? taken(target) : cannot_write(target, GS_ERR_RUN);
        close(claim);
    }
    return rename(target->scratch, target->path) == 0 ? GS_OK : cannot_write(target, GS_ERR_RUN);
}

/* Moves on from NAME.h5 to the first free one of NAME-2.h5, NAME-3.h5 and so on. */
static gs_status move_aside(gs_target *target)
{
    GS_AUTO_FREE char *lost = gs_text_format("%s", target->path);
    const char *ending = strrchr(lost, '.');
    if (!ending || strchr(ending, '/'))
        ending = lost + strlen(lost);
    target->may_replace = false;
    gs_status status = GS_ERR_INPUT;
    for (int number = 2; status == GS_ERR_INPUT; number++) {
        GS_TEXT_SET(target->path, "%.*s-%d%s", (int)(ending - lost), lost, number, ending);
        status = put_in_place(target);
    }
    if (status == GS_OK)
        gs_log("another job has taken %s, so this one writes %s", lost, target->path);
    return status;
}

gs_status gs_target_publish(gs_target *target)
{
    uint64_t mark = 0;
    gs_status status = write_copy(target, &mark);
    if (status == GS_OK)
        status = is_displaced(target) ? GS_ERR_INPUT : put_in_place(target);
    if (status == GS_ERR_INPUT && (target->published || target->yields))
        status = move_aside(target);
    unlink(target->scratch);
    if (status == GS_OK) {
        target->may_replace = target->published = true;
        target->mark = mark;
    }
    return status;
}

void gs_target_close(gs_target *target)
{
    if (target->working >= 0)
        close(target->working);
    target->working = -1;
}

gs_status gs_target_write(gs_target *target, const char *text)
{
    GS_TRY(gs_target_open(target));
    unlink(target->scratch);
    gs_status status = dprintf(target->working, "%s", text) < 0 ? cannot_write(target, GS_ERR_RUN)
                                                                : gs_target_publish(target);
    gs_target_close(target);
    return status;
}

gs_status gs_file_write(const char *path, mode_t mode, const char *text)
{
    gs_target target = {.mode = mode, .may_replace = true};
    GS_TEXT_SET(target.path, "%s", path);
    return gs_target_write(&target, text);
}

/* The file need not exist yet. */
static gs_pathname resolve(const char *path)
{
    gs_pathname real, copy = gs_file_path("%s", path);
    if (realpath(path, real.text))
        return real;
    if (!realpath(folder_of(path).text, real.text))
        return copy;
    return gs_file_path("%s/%s", real.text, basename(copy.text));
}

gs_status gs_targets_check(const char *const *paths, int written, int count, bool overwrite)
{
    for (int i = 0; i < written; i++) {
        for (int other = i + 1; paths[i] && other < count; other++)
            if (paths[other] && strcmp(resolve(paths[i]).text, resolve(paths[other]).text) == 0)
                return GS_FAIL(GS_ERR_INPUT,
                               "%s is named twice; what is written needs a file of its own",
                               paths[i]);
        if (paths[i])
            GS_TRY(gs_target_init(&(gs_target){0}, paths[i], overwrite));
    }
    return GS_OK;
}
