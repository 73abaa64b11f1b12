#include "record/publish.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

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
    *target = (gs_target){.may_replace = overwrite, .working = -1};
    if (path[0] == '\0' || strlen(path) > PATH_MAX - 64)
        return GS_FAIL(GS_ERR_INPUT, "'%.60s' cannot be a file's name", path);
    gs_text_copy(target->path, sizeof target->path, path);

    struct stat there;
    if (stat(path, &there) == 0) {
        if (!S_ISREG(there.st_mode))
            return GS_FAIL(GS_ERR_INPUT, "%s is %s; name a file to write", path,
                           S_ISDIR(there.st_mode) ? "a folder" : "not a plain file");
        if (!overwrite)
            return taken(target);
        if (!realpath(path, target->path)) /* replace what a link points to, not the link */
            return cannot_write(target, GS_ERR_INPUT);
    } else if (errno != ENOENT || path[strlen(path) - 1] == '/') {
        return cannot_write(target, GS_ERR_INPUT);
    }

    char copy[PATH_MAX];
    gs_text_copy(copy, sizeof copy, target->path);
    const char *folder = dirname(copy);
    if (access(folder, W_OK | X_OK) != 0)
        return cannot_write(target, GS_ERR_INPUT);
    unsigned nonce; /* processes on other nodes may have our id */
    if (getrandom(&nonce, sizeof nonce, GRND_NONBLOCK) != sizeof nonce)
        nonce = (unsigned)gethostid();
    gs_text_append(target->scratch, sizeof target->scratch, "%s/.gemmscale-%d-%08x.part", folder,
                   (int)getpid(), nonce);
    return GS_OK;
}

gs_status gs_target_adopt(gs_target *target)
{
    target->working = open(target->scratch, O_RDONLY | O_CLOEXEC);
    if (target->working < 0 || unlink(target->scratch) != 0)
        return cannot_write(target, GS_ERR_RUN);
    return GS_OK;
}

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

static gs_status write_copy(gs_target *target)
{
    int copy = open(target->scratch, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (copy < 0)
        return cannot_write(target, GS_ERR_RUN);
    gs_status status = GS_OK;
    if (!copy_all(target->working, copy) || fsync(copy) != 0)
        status = cannot_write(target, GS_ERR_RUN);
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

gs_status gs_target_publish(gs_target *target)
{
    gs_status status = write_copy(target);
    if (status == GS_OK)
        status = put_in_place(target);
    unlink(target->scratch);
    target->may_replace = target->may_replace || status == GS_OK;
    return status;
}

void gs_target_close(gs_target *target)
{
    if (target->working >= 0)
        close(target->working);
    target->working = -1;
}

static void resolve(const char *path, char resolved[PATH_MAX])
{
    if (realpath(path, resolved))
        return;
    char copy[PATH_MAX];
    gs_text_copy(copy, sizeof copy, path);
    if (!realpath(dirname(copy), resolved))
        gs_text_copy(resolved, PATH_MAX, path);
    gs_text_copy(copy, sizeof copy, path);
    gs_text_append(resolved, PATH_MAX, "/%s", basename(copy));
}

bool gs_paths_equal(const char *a, const char *b)
{
    char first[PATH_MAX], second[PATH_MAX];
    resolve(a, first);
    resolve(b, second);
    return strcmp(first, second) == 0;
}
