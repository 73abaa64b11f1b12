#include "cli/output/phases.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "base/text.h"
#include "record/verbose.h"

static void end_current(gs_phases *phases)
{
    double now = gs_now();
    if (phases->count > 0)
        phases->seconds[phases->current] += now - phases->entered_at;
    phases->entered_at = now;
}

void gs_phases_enter(gs_phases *phases, const char *name)
{
    end_current(phases);
    int i = 0;
    while (i < phases->count && strcmp(phases->name[i], name) != 0)
        i++;
    if (i == GS_MAX_PHASES)
        return;
    phases->name[i] = name;
    phases->count += i == phases->count;
    phases->current = i;
}

void gs_phases_log(gs_phases *phases, int number, const char *subject, const gs_row *row)
{
    end_current(phases);
    const char *const chosen[][2] = {{"algorithm", row->algorithm}, {"grid", row->grid},
                                     {"strategy", row->strategy},   {"transport", row->transport},
                                     {"variant", row->variant},     {"tile", row->tile},
                                     {"schedule", row->schedule},   {"tuning", row->tuning}};
    GS_AUTO_FREE char *line = gs_text_empty();
    for (int i = 0; i < GS_COUNT(chosen); i++)
        if (chosen[i][1][0])
            gs_text_add(&line, ", %s %s", chosen[i][0], chosen[i][1]);
    if (row->panel > 0)
        gs_text_add(&line, ", panel %" PRId64, row->panel);
    gs_verbose("case %d, %s: %s%s", number, subject, gs_row_name(row, &row->status), line);

    line[0] = '\0';
    for (int i = 0; i < phases->count; i++)
        gs_text_join(&line, ", ", "%s %s", phases->name[i],
                     gs_format_seconds(phases->seconds[i]).text);
    if (line[0])
        gs_verbose("case %d took: %s", number, line);
    *phases = (gs_phases){0};
}
