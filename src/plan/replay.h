/* Turns one rank's plan into a plan that it can run alone. */
#ifndef GS_PLAN_REPLAY_H
#define GS_PLAN_REPLAY_H

#include "plan/plan.h"

/* Every step stays, with its waits. Each operation becomes sends to the rank itself: what would
 * arrive comes out of a buffer of random numbers, and what would only leave or be added goes into
 * a spare one. So C is not the product. A failure is the plan's status. */
void gs_plan_replay(gs_plan *plan);

#endif
