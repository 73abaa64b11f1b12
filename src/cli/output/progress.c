#include "cli/output/progress.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "comm/launcher.h"

static const double TERMINAL_GAP_S = 0.2, LOG_CASE_GAP_S = 5, LOG_PHASE_GAP_S = 30;

/* mpirun gives its ranks a pipe, and passes what they write on to its own stderr. Open MPI 5's
 * holds back a line without an end, and then puts it before the next row, on stdout. */
static bool parent_writes_to_terminal(void)
{
    if (getenv("PRTE_LAUNCHED"))
        return false;
    GS_AUTO_FREE char *link = gs_text_format("/proc/%d/fd/2", (int)getppid());
    char target[64] = "";
    return gs_launcher_find().found && readlink(link, target, sizeof target - 1) > 0 &&
           (gs_starts_with(target, "/dev/pts/") || gs_starts_with(target, "/dev/tty"));
}

static bool stderr_is_pipe(void)
{
    return lseek(STDERR_FILENO, 0, SEEK_CUR) < 0;
}

gs_progress gs_progress_for(int total)
{
    const char *term = getenv("TERM");
    bool terminal = isatty(STDERR_FILENO) || (stderr_is_pipe() && parent_writes_to_terminal());
    return (gs_progress){.terminal = terminal && !(term && strcmp(term, "dumb") == 0),
                         .total = total,
                         .shown_at = -INFINITY};
}

void gs_progress_case(gs_progress *progress, int number, const char *subject)
{
    GS_TEXT_SET(progress->what, "case %d of %d, %s", number, progress->total, subject);
    if (!progress->terminal && gs_now() - progress->shown_at >= LOG_CASE_GAP_S) {
        gs_log("%s", progress->what);
        progress->shown_at = gs_now();
    }
}

void gs_progress_phase(gs_progress *progress, const char *phase, int64_t done)
{
    double gap = LOG_PHASE_GAP_S;
    if (progress->terminal)
        gap = phase == progress->shown_phase && progress->drawn ? TERMINAL_GAP_S : 0;
    if (gs_now() - progress->shown_at < gap)
        return;
    GS_AUTO_FREE char *line = gs_text_format("%s: %s", progress->what, phase);
    if (done >= 0)
        gs_text_add(&line, ", iteration %" PRId64, done + 1);
    /* The cursor goes back to the line's start. A launcher may deliver a row before the line is
     * cleared; the row then covers it. */
    if (progress->terminal)
        fprintf(stderr, "\r\033[K%.79s\r", line);
    else
        gs_log("%s", line);
    progress->drawn = progress->terminal;
    progress->shown_phase = phase;
    progress->shown_at = gs_now();
}

void gs_progress_clear(gs_progress *progress)
{
    if (progress->drawn)
        fputs("\r\033[K", stderr);
    progress->drawn = false;
}
