#include "record/verbose.h"

#include <stdarg.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "base/text.h"
#include "record/secrets.h"

static bool is_on;
static double started_at, phase_started_at;

void gs_verbose_start(bool on)
{
    is_on = on;
    started_at = phase_started_at = gs_now();
}

bool gs_verbose_is_on(void)
{
    return is_on;
}

/* Frees `hidden`. */
static void put_line(const char *prefix, char *hidden)
{
    gs_log("[%.3f s] %s%s", gs_now() - started_at, prefix, hidden);
    free(hidden);
}

void gs_verbose(const char *format, ...)
{
    if (!is_on)
        return;
    va_list args;
    va_start(args, format);
    GS_AUTO_FREE char *text = gs_text_vformat(format, args);
    va_end(args);
    put_line("", gs_secrets_hide(text));
}

void gs_verbose_phase(const char *phase)
{
    gs_verbose("%s took %s", phase, gs_format_seconds(gs_now() - phase_started_at).text);
    phase_started_at = gs_now();
}

void gs_verbose_command(const char *const *argv)
{
    int count = 0;
    while (argv[count])
        count++;
    if (is_on)
        put_line("running ", gs_secrets_hide_command(count, (char *const *)argv));
}
