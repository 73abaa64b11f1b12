#include "base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

gs_pathname gs_path_of(const char *format, ...)
{
    gs_pathname path;
    va_list args;
    va_start(args, format);
    vsnprintf(path.text, sizeof path.text, format, args);
    va_end(args);
    return path;
}

bool gs_path_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

/* Reads up to the end or a NUL, and closes the stream. */
static gs_status drain(FILE *in, const char *name, char **text)
{
    *text = NULL;
    if (!in)
        return GS_FAIL(GS_ERR_INPUT, "cannot read %s: %s", name, strerror(errno));
    size_t size = 0;
    bool empty = getdelim(text, &size, '\0', in) < 0;
    int error = ferror(in) ? errno : 0;
    fclose(in);
    if (empty || error) {
        free(*text);
        *text = NULL;
        if (error)
            return GS_FAIL(GS_ERR_INPUT, "cannot read %s: %s", name, strerror(error));
        *text = strdup("");
    }
    return *text ? GS_OK : GS_NO_MEMORY();
}

static gs_status drain_lines(FILE *in, const char *name, gs_words *lines)
{
    char *text;
    GS_TRY(drain(in, name, &text));
    gs_status status = gs_words_lines(lines, text);
    free(text);
    return status;
}

gs_status gs_file_read(const char *path, char **text)
{
    return drain(fopen(path, "re"), path, text);
}

gs_status gs_file_lines(const char *path, gs_words *lines)
{
    return drain_lines(fopen(path, "re"), path, lines);
}

gs_status gs_file_begin(const char *path, mode_t mode, FILE **out)
{
    gs_pathname part = gs_path_of("%s.part", path);
    unlink(part.text); /* one that was left behind would keep its mode */
    int file = open(part.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    *out = file < 0 ? NULL : fdopen(file, "w");
    return *out ? GS_OK : GS_FAIL(GS_ERR_RUN, "cannot write %s: %s", path, strerror(errno));
}

gs_status gs_file_end(const char *path, FILE *out)
{
    gs_pathname part = gs_path_of("%s.part", path);
    bool failed = ferror(out);
    if (fclose(out) == 0 && !failed && rename(part.text, path) == 0)
        return GS_OK;
    gs_error_set("cannot write %s: %s", path, strerror(errno));
    unlink(part.text);
    return GS_ERR_RUN;
}

gs_status gs_file_write(const char *path, mode_t mode, const char *text)
{
    FILE *out;
    GS_TRY(gs_file_begin(path, mode, &out));
    fputs(text, out);
    return gs_file_end(path, out);
}

bool gs_program_exists(const char *name)
{
    if (strchr(name, '/'))
        return access(name, X_OK) == 0;
    for (const char *folder = getenv("PATH"); folder && *folder;) {
        int length = (int)strcspn(folder, ":");
        if (access(gs_path_of("%.*s/%s", length, folder, name).text, X_OK) == 0)
            return true;
        folder += length + (folder[length] == ':');
    }
    return false;
}

static int spawn(const char *const *argv, int output, const posix_spawnattr_t *how, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (output >= 0) {
        posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
        posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    }
    int error = posix_spawnp(pid, argv[0], &actions, how, (char *const *)argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

gs_status gs_program_run(const char *const *argv, gs_words *lines, int *code)
{
    int ends[2] = {-1, -1};
    if (lines && pipe2(ends, O_CLOEXEC) != 0)
        return GS_FAIL(GS_ERR_RUN, "cannot start %s: %s", argv[0], strerror(errno));
    fflush(stdout);
    pid_t pid;
    int error = spawn(argv, ends[1], NULL, &pid), how = 0;
    gs_status status = GS_OK;
    if (lines) {
        close(ends[1]);
        status = drain_lines(fdopen(ends[0], "r"), argv[0], lines);
    }
    if (error || waitpid(pid, &how, 0) < 0)
        return GS_FAIL(GS_ERR_RUN, "cannot run %s: %s", argv[0], strerror(error ? error : errno));
    *code = WIFEXITED(how) ? WEXITSTATUS(how) : 128 + WTERMSIG(how);
    return status;
}

gs_status gs_program_failure(const char *name, const gs_words *lines, int code)
{
    gs_error_set("%s ended with status %d", name, code);
    for (int i = 0; i < lines->count; i++)
        gs_error_set("%s%s%s", i ? gs_error() : "", i ? "; " : "", lines->word[i]);
    return GS_ERR_RUN;
}

/* Returns the signal that ended the job, or 0. */
static int follow(pid_t job, const sigset_t *heeded)
{
    int stop = 0;
    while (waitpid(job, NULL, WNOHANG) == 0) {
        int number = sigtimedwait(heeded, NULL, &(struct timespec){.tv_sec = 1});
        if (number == SIGTSTP) {
            killpg(job, SIGTSTP);
            raise(SIGSTOP);
            killpg(job, SIGCONT);
        } else if (number > 0 && number != SIGCHLD) {
            stop = number;
            killpg(job, SIGTERM);
        }
    }
    /* The launcher outlives the script, while its ranks save. */
    for (double end = gs_now() + 5; stop && killpg(job, 0) == 0 && gs_now() < end;)
        gs_sleep(0.05);
    return stop;
}

gs_status gs_program_lead(const char *const *argv, int *stop)
{
    static const int signals[] = {SIGTERM, SIGINT, SIGUSR1, SIGHUP, SIGQUIT, SIGTSTP, SIGCHLD};
    sigset_t heeded, before;
    sigemptyset(&heeded);
    for (int i = 0; i < GS_COUNT(signals); i++) {
        struct sigaction action; /* nohup has one ignored */
        if (sigaction(signals[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&heeded, signals[i]);
    }
    sigprocmask(SIG_BLOCK, &heeded, &before);
    posix_spawnattr_t how;
    posix_spawnattr_init(&how);
    posix_spawnattr_setsigmask(&how, &before);
    posix_spawnattr_setflags(&how, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    fflush(stdout);
    pid_t job;
    int error = spawn(argv, -1, &how, &job);
    posix_spawnattr_destroy(&how);
    *stop = error ? 0 : follow(job, &heeded);
    if (!*stop)
        sigprocmask(SIG_SETMASK, &before, NULL);
    return error ? GS_FAIL(GS_ERR_RUN, "cannot run %s: %s", argv[0], strerror(error)) : GS_OK;
}
