/* Brings a GPU to the rate that it sustains at its power limit.
 *
 * A GPU's controller holds the mean power over about a second. From rest it lets the clock run up
 * to 10% high for 0.7 s, overcorrects, and then swings about the sustained rate every 0.85 s, by a
 * few percent (measured on an H200). So work that comes near the limit is first run for some time,
 * and then timed over one whole swing. */
#ifndef GS_RUN_HEAT_H
#define GS_RUN_HEAT_H

#include "run/session.h"

#define GS_SWING_S 0.85

/* The most that heating and timing whole swings add to a case, with its bounds. */
#define GS_HEATING_S 3.0

/* Follows one stretch of iterations. Its decisions are the same on every rank. */
typedef struct {
    gs_session *session;
    double scale; /* of all its durations; 0 where there is no power limit to reach */
    double began, read_at;
    double needed_s; /* of load, before the GPU is hot */
    bool reading, near_limit;
    double elapsed_s, iteration_s;
} gs_heating;

/* Collective. `computes` is false for transfers alone. A `max_time_s` under one swing shortens
 * everything in proportion. */
gs_status gs_heating_begin(gs_heating *heating, gs_session *session, bool computes,
                           double max_time_s);

/* Collective, after each iteration. Replaces this rank's time for it with the slowest rank's. */
gs_status gs_heating_note(gs_heating *heating, double *seconds);

/* Whether the work must go on before it is timed. */
bool gs_heating_is_cold(const gs_heating *heating);

/* Whether timing that started when `elapsed_s` was `since_s` is still short of so many swings. */
bool gs_heating_is_short(const gs_heating *heating, double since_s, double swings);

/* Leaves the heat with the device, for the work that follows. */
void gs_heating_end(const gs_heating *heating);

#endif
