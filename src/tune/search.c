#include "tune/search.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"

enum { PAIRS = 6, LEAST_TRIED = 3 };

/* A gain under this is within what one machine varies from launch to launch. */
static const double WORTH_KEEPING = 1.02;
/*
 * The seconds of timing in one run: a glance ranks the candidates, and a look is for the rematch.
 */
static const double GLANCE_S = 0.04, LOOK_S = 0.1;

static const gs_setting untuned = {GS_DEFAULT_SETTING};

void gs_candidates_add(gs_candidates *candidates, const char *text)
{
    gs_setting added;
    GS_TEXT_SET(added.text, "%s", text);
    for (int i = 0; i < candidates->count; i++)
        if (strcmp(candidates->setting[i].text, added.text) == 0)
            return;
    if (candidates->count < GS_MAX_CANDIDATES)
        candidates->setting[candidates->count++] = added;
}

typedef struct {
    gs_subject *subject;
    gs_verdict *verdict;
    double start, elapsed; /* the second is the same on every rank */
    double one_s, setup_s; /* an iteration of the default, and the rest of a run */
    int tried, wrong;
} search;

static gs_status enter(search *s, const gs_setting *setting)
{
    s->verdict->entry.setting = *setting;
    return gs_tuning_put(&s->subject->session->tuned->file, &s->verdict->entry);
}

/* `*seconds` is infinite unless the result verifies. */
static gs_status measure(search *s, const gs_setting *setting, double span_s, gs_row *row,
                         double *seconds)
{
    int64_t iterations = (int64_t)fmin(fmax(2, span_s / s->one_s), 200);
    const gs_timing timing = {iterations, gs_max(1, iterations / 2), .max_time_s = INFINITY};
    gs_result result = {0};
    GS_TRY(enter(s, setting));
    gs_status status = s->subject->run(s->subject, &timing, &result);
    *row = result.row;
    gs_result_free(&result);
    GS_TRY(status);
    bool counts = row->status == GS_ROW_OK && row->verified == true && row->time_s > 0;
    double largest[] = {counts ? row->time_s : INFINITY, gs_now() - s->start};
    GS_TRY(gs_world_max(s->subject->session->world, largest, GS_COUNT(largest)));
    *seconds = largest[0];
    s->elapsed = largest[1];
    if (row->status == GS_ROW_WRONG && s->subject->session->world->prints)
        gs_log("%s %s gives a wrong result: %s", gs_tunable_names[s->subject->what], setting->text,
               row->note);
    s->wrong += row->status == GS_ROW_WRONG;
    return GS_OK;
}

static double run_seconds(const search *s, double span_s)
{
    return s->setup_s + fmax(3 * s->one_s, 1.5 * fmin(span_s, 200 * s->one_s));
}

/* Returns the time from the start that so many more glances and the rematch need. */
static double needed_seconds(const search *s, int glances)
{
    return s->elapsed + glances * run_seconds(s, GLANCE_S) + 2 * PAIRS * run_seconds(s, LOOK_S);
}

static gs_status find_best(search *s, double share_s, double most_s, gs_setting *best)
{
    gs_subject *subject = s->subject;
    double least, before = s->elapsed;
    gs_row row;
    GS_TRY(measure(s, &untuned, GLANCE_S, &row, &least));
    s->setup_s = fmax(0, s->elapsed - before - run_seconds(s, GLANCE_S));
    *best = untuned;
    for (bool refined = !subject->refine;; s->tried++) {
        if (s->tried == subject->candidates.count && !refined) {
            subject->refine(subject, best);
            refined = true;
        }

        if (s->tried == subject->candidates.count ||
            needed_seconds(s, 1) > (s->tried < LEAST_TRIED ? most_s : share_s))
            return GS_OK;
        double seconds;
        GS_TRY(measure(s, &subject->candidates.setting[s->tried], GLANCE_S, &row, &seconds));
        if (seconds < least) {
            least = seconds;
            *best = subject->candidates.setting[s->tried];
        }
    }
}

/* The best of many noisy times flatters its candidate, so only these runs decide. Neither side
 * always comes first, and the candidate may lose one pair at most. */
static gs_status rematch(search *s, const gs_setting *candidate, double *gain)
{
    const gs_setting *sides[] = {&untuned, candidate};
    double gains[PAIRS];
    gs_row rows[2];
    int losses = 0;
    *gain = 1;
    for (int pair = 0; pair < PAIRS; pair++) {
        double seconds[2];
        for (int turn = 0; turn < 2; turn++) {
            int side = (pair + turn) % 2;
            GS_TRY(measure(s, sides[side], LOOK_S, &rows[side], &seconds[side]));
        }
        s->verdict->row = rows[0];
        gains[pair] = seconds[0] / seconds[1];
        losses += gains[pair] <= 1;
        if (!isfinite(seconds[0] + seconds[1]) || losses > 1)
            return GS_OK;
    }
    double median = gs_sort_for_median(gains, PAIRS);
    if (median >= WORTH_KEEPING) {
        *gain = median;
        s->verdict->row = rows[1];
    }
    return GS_OK;
}

static gs_status settle(search *s, double share_s, double most_s)
{
    gs_verdict *verdict = s->verdict;
    double seconds, gain = 1;
    const gs_row started = verdict->row;
    GS_TRY(measure(s, &untuned, 0, &verdict->row, &seconds));
    if (!isfinite(seconds))
        return GS_OK;
    s->one_s = seconds;
    gs_setting best = untuned;
    if (needed_seconds(s, 2) <= most_s)
        GS_TRY(find_best(s, share_s, most_s, &best));
    if (s->tried == 0 && s->subject->candidates.count > 0) {
        verdict->row = started;
        verdict->row.status = GS_ROW_SKIPPED;
        gs_row_note(&verdict->row, "it needs %.0f s or more, and %.0f s of --budget are left",
                    ceil(needed_seconds(s, 2)), floor(most_s));
        return GS_OK;
    }
    if (strcmp(best.text, untuned.text) != 0)
        GS_TRY(rematch(s, &best, &gain));
    if (verdict->row.status != GS_ROW_OK)
        return GS_OK;
    GS_TEXT_SET(verdict->row.note, "tried %d of %d", s->tried, s->subject->candidates.count);
    if (s->wrong > 0)
        gs_row_note(&verdict->row, "%d runs gave a wrong result", s->wrong);
    verdict->row.reference_ratio = gain;
    verdict->settled = true;
    GS_TEXT_SET(verdict->entry.gain, "%.2f", gain);
    return enter(s, gain > 1 ? &best : &untuned);
}

gs_status gs_tune_search(gs_subject *subject, double share_s, double most_s, gs_verdict *verdict)
{
    gs_tuned *tuned = subject->session->tuned;
    *verdict = (gs_verdict){
        verdict->row, .entry = {.of = tuned->identity, .what = subject->what, .key = subject->key}};
    /*
     * The current setting goes first, so that a short search does not lose what a long one found.
     */
    gs_setting held = gs_tuned_find(tuned, subject->what, &subject->key).setting;
    gs_candidates others = subject->candidates;
    subject->candidates.count = 0;
    if (held.text[0])
        gs_candidates_add(&subject->candidates, held.text);
    for (int i = 0; i < others.count; i++)
        gs_candidates_add(&subject->candidates, others.setting[i].text);

    search s = {subject, verdict, gs_now(), .one_s = 1};
    GS_TRY(settle(&s, share_s, most_s));
    return verdict->settled ? GS_OK : enter(&s, held.text[0] ? &held : &untuned);
}
