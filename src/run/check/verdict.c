#include "run/check/verdict.h"

#include <math.h>

#include "base/text.h"

/* Past this, a lost hundredth of the sum could pass for rounding. */
static const double LOOSEST_TOLERANCE = 0.1;

static void name_wrong_ranks(const gs_trial *trial, const double *errors)
{
    enum { LISTED = 12 };
    const gs_session *session = trial->session;
    gs_row *row = &trial->result->row;
    char list[GS_MESSAGE_MAX / 2] = "", note[GS_MESSAGE_MAX] = "";
    int count = 0;
    for (int r = 0; r < session->world->size; r++)
        if (errors[r] > row->tolerance && count++ < LISTED)
            gs_text_append(list, sizeof list, "%srank %d on %.24s", count > 1 ? ", " : "", r,
                           session->places[r].host);
    if (count > LISTED)
        gs_text_append(list, sizeof list, " and %d more", count - LISTED);
    if (trial->resolved)
        gs_text_append(note, sizeof note, "C is wrong in the block%s of %s: ", count > 1 ? "s" : "",
                       list);
    else
        gs_text_append(note, sizeof note, "the result is wrong in %s: ", list);
    if (row->tolerance == 0)
        gs_text_append(note, sizeof note, "%.0f of its values differ%s from the reference",
                       row->error, row->error == 1 ? "s" : "");
    else if (isfinite(row->error))
        gs_text_append(note, sizeof note, "the error is %.2e, and %.2e is allowed", row->error,
                       row->tolerance);
    else
        gs_text_append(note, sizeof note, "it holds NaN or infinity");
    gs_row_note(row, "%s", note);
}

gs_status gs_trial_judge(const gs_trial *trial, double error, double tolerance)
{
    gs_row *row = &trial->result->row;
    const double *errors;
    GS_TRY(gs_trial_keep(trial, (gs_dataset){"error", "1", 0, &error}, &errors));
    row->error = error;
    GS_TRY(gs_world_max(trial->session->world, &row->error, 1));
    row->tolerance = tolerance;
    row->verified = row->error <= row->tolerance;
    if (!row->verified)
        row->status = GS_ROW_WRONG;
    if (!row->verified && errors)
        name_wrong_ranks(trial, errors);
    if (row->verified && row->tolerance > LOOSEST_TOLERANCE) {
        row->verified = GS_UNKNOWN;
        gs_row_note(row, "k is too deep for the check to tell rounding from a fault in this type");
    }
    if (!isfinite(row->error))
        row->error = NAN;
    return GS_OK;
}
