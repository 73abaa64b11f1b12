#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/scoped.h"

bool gs_process_exists(const char *name)
{
    if (strchr(name, '/'))
        return access(name, X_OK) == 0;
    /* posix_spawnp cannot search without running what it finds, so the shell is asked. It answers
     * in words, since its exit status is lost where SIGCHLD is ignored. */
    const char *argv[] = {"/bin/sh", "-c", "command -v -- \"$1\" && echo found", "sh", name, NULL};
    GS_SCOPED(gs_strlist) lines = {0};
    gs_process_run(argv, &lines, &(int){0});
    return gs_strlist_have(&lines, "found");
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

gs_status gs_process_run(const char *const *argv, gs_strlist *lines, int *code)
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
        status = gs_stream_lines(fdopen(ends[0], "r"), argv[0], lines);
    }
    if (error || waitpid(pid, &how, 0) < 0)
        return GS_FAIL(GS_ERR_RUN, "cannot run %s: %s", argv[0], strerror(error ? error : errno));
    *code = WIFEXITED(how) ? WEXITSTATUS(how) : 128 + WTERMSIG(how);
    return status;
}

gs_status gs_process_failure(const char *name, const gs_strlist *lines, int code)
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

gs_status gs_process_lead(const char *const *argv, int *stop)
{
    static const int signals[] = {SIGTERM, SIGINT, SIGUSR1, SIGHUP, SIGQUIT, SIGTSTP, SIGCHLD};
    sigset_t heeded, before;
    sigemptyset(&heeded);
    for (int i = 0; i < GS_COUNT(signals); i++) {
        struct sigaction action; /* nohup may have left a signal ignored */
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
