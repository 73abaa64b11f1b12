#include "record/damage.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/sizes.h"

#define MAGIC "gemmscal"
/* The start of an HDF5 superblock of version 0, which has the file's length at byte 40. */
#define SUPERBLOCK "\x89HDF\r\n\x1a\n\0"

typedef struct {
    char magic[8];
    uint64_t sum; /* of all 64-bit words before the seal, little-endian */
} seal;

static bool make_seal(int file, int64_t size, seal *made)
{
    uint64_t words[1 << 14], sum = 0;
    for (int64_t at = 0; at < size; at += (int64_t)sizeof words) {
        ssize_t count = gs_min(size - at, sizeof words);
        words[(count - 1) / 8] = 0;
        if (pread(file, words, (size_t)count, at) != count)
            return false;
        for (ssize_t i = 0; i * 8 < count; i++)
            sum += le64toh(words[i]);
    }
    memcpy(made->magic, MAGIC, sizeof made->magic);
    made->sum = htole64(sum);
    return true;
}

bool gs_seal(int file)
{
    seal made;
    off_t size = lseek(file, 0, SEEK_END);
    if (size < 0 || !make_seal(file, size, &made))
        return false;
    errno = ENOSPC; /* a short write sets none */
    return write(file, &made, sizeof made) == sizeof made;
}

typedef enum { WHOLE, DAMAGED, UNSEALED } verdict;

static verdict check_seal(int file, int64_t file_size)
{
    seal found, expected;
    uint64_t start[6];
    int64_t size = file_size - (int64_t)sizeof found;
    if (pread(file, start, sizeof start, 0) != sizeof start ||
        pread(file, &found, sizeof found, size) != sizeof found)
        return UNSEALED;
    if (memcmp(found.magic, MAGIC, sizeof found.magic) == 0)
        return make_seal(file, size, &expected) && found.sum == expected.sum ? WHOLE : DAMAGED;
    bool had_one = memcmp(start, SUPERBLOCK, sizeof SUPERBLOCK - 1) == 0 &&
                   le64toh(start[5]) == (uint64_t)size;
    return had_one ? DAMAGED : UNSEALED;
}

/* CPU time, which a slow disk or a busy machine does not use up. Only the child sets it. */
static struct itimerval step_limit;

void gs_damage_step(void)
{
    setitimer(ITIMER_PROF, &step_limit, NULL);
}

static _Noreturn void run_trial(const char *path, int64_t size, gs_damage_reader trial, int report)
{
    enum { SLOWEST_BYTES_PER_S = 20000000 };
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    close(STDERR_FILENO); /* libraries' handlers print a backtrace on a crash */
    signal(SIGPROF, SIG_DFL);
    step_limit.it_value.tv_sec = 1 + size / SLOWEST_BYTES_PER_S;
    gs_damage_step();
    _exit(trial(path) && write(report, ".", 1) == 1 ? 0 : 1);
}

/* The child reports through a pipe, since its exit status is lost where SIGCHLD is ignored. */
static gs_status try_in_child(const char *path, int64_t size, gs_damage_reader trial,
                              verdict *found)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return GS_FAIL(GS_ERR_RUN, "cannot check %s: %s", path, strerror(errno));
    pid_t child = fork();
    if (child == 0)
        run_trial(path, size, trial, ends[1]);
    gs_status status =
        child > 0 ? GS_OK : GS_FAIL(GS_ERR_RUN, "cannot check %s: %s", path, strerror(errno));
    close(ends[1]);
    *found = TEMP_FAILURE_RETRY(read(ends[0], &(char){0}, 1)) == 1 ? WHOLE : DAMAGED;
    close(ends[0]);
    if (child > 0)
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    return status;
}

gs_status gs_damage_check(const char *path, gs_damage_reader trial)
{
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return GS_FAIL(GS_ERR_INPUT, "cannot read %s: %s", path, strerror(errno));
    struct stat facts;
    bool plain = fstat(file, &facts) == 0 && S_ISREG(facts.st_mode);
    verdict found = plain ? check_seal(file, facts.st_size) : DAMAGED;
    close(file);
    if (found == UNSEALED)
        GS_TRY(try_in_child(path, facts.st_size, trial, &found));
    if (found == WHOLE)
        return GS_OK;
    return GS_FAIL(GS_ERR_INPUT, "%s is %s", path, plain ? "damaged" : "not a plain file");
}

bool gs_file_is_zero_from(const char *path, int64_t offset)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    int byte = fseeko(file, offset, SEEK_SET);
    while (byte == 0)
        byte = getc(file);
    bool zero = feof(file);
    fclose(file);
    return zero;
}
