/* The search for one setting. It puts each candidate into the session's tuning and runs the case,
 * so it measures just what a later launch with that entry would. */
#ifndef GS_TUNE_SEARCH_H
#define GS_TUNE_SEARCH_H

#include "run/trial.h"

enum { GS_MAX_CANDIDATES = 64 };

typedef struct {
    gs_setting setting[GS_MAX_CANDIDATES];
    int count;
} gs_candidates;

/* Leaves out one that is there already, or past the room. */
void gs_candidates_add(gs_candidates *candidates, const char *format, ...) GS_PRINTF(2, 3);

typedef struct gs_subject gs_subject;
struct gs_subject {
    gs_session *session;
    const gs_observer *observer;
    const void *item; /* the case */
    gs_tunable what;
    gs_tuning_key key;
    gs_candidates candidates; /* the most promising first */
    /* Collective. Times and verifies the case, and starts `result->row` itself. */
    gs_status (*run)(const gs_subject *subject, const gs_timing *timing, gs_result *result);
    /* Once the candidates are through, adds those near the best. It may be NULL. */
    void (*refine)(gs_subject *subject, const gs_setting *best);
};

typedef struct {
    gs_row row;            /* of the last run of what is kept, or of the failure */
    bool settled;          /* otherwise nothing is kept, and the note says why */
    gs_tuning_entry entry; /* it is in the session's tuning */
} gs_verdict;

/* Collective. It aims to take `share_s`, and starts nothing that would end after `most_s`. The
 * verdict comes with the case's row started. */
gs_status gs_tune_search(gs_subject *subject, double share_s, double most_s, gs_verdict *verdict);

#endif
