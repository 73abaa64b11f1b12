/* Turns one rank's plan into a plan that it can run alone. */
#ifndef GS_PLAN_REPLAY_H
#define GS_PLAN_REPLAY_H

#include "plan/plan.h"

/*
 * Rewrites the plan in place, keeping every step and its waits. Each operation becomes sends to the
 * rank itself: what would arrive comes out of a buffer of random numbers, and what would only leave
 * or be added goes into a spare buffer. A sum follows each reduction, for the additions that its
 * kernel makes. So C is not the true product. A failure goes into
 * `plan->status`.
 */
void gs_plan_replay(gs_plan *plan);

#endif
