/* Brings a GPU to the rate that it sustains at its power limit.
 *
 * A GPU's controller holds the mean power over about a second. From rest it lets the clock run up
 * to 10% high for 0.7 s, overcorrects, and then swings about the sustained rate, about once a
 * second (measured on an H200). The mean over the second swing is right already. Its median is up
 * to 4% high, since the dips are short and deep; by the third swing they are shallow. So the local
 * GEMM, which may take a mean, comes first and heats the GPU for the case. */
#ifndef GS_RUN_HEAT_H
#define GS_RUN_HEAT_H

#include "run/setup/session.h"

#define GS_SWING_S 0.95

/* The most that heating and timing whole swings add to a case, with its bounds. */
#define GS_HEATING_S 3.0

bool gs_has_power_limit(const gs_session *session);

/* Follows one stretch of iterations. Its decisions are the same on every rank. */
typedef struct {
    gs_session *session;
    double scale; /* of all its durations; 0 where there is no power limit to reach */
    double began, read_at;
    double heat_s; /* seconds of load that count when it began; negative after a long rest */
    bool reading, near_limit;
    double elapsed_s, iteration_s;
} gs_heating;

/* Collective. `computes` is false for transfers alone. A `max_time_s` under one swing shortens
 * everything in proportion. */
gs_status gs_heating_begin(gs_heating *heating, gs_session *session, bool computes,
                           double max_time_s);

/* Collective, after each iteration. Replaces this rank's time for it with the slowest rank's. */
gs_status gs_heating_note(gs_heating *heating, double *seconds);

/* Counts an iteration that ended just before the heating began, and that was taken for rest. */
void gs_heating_credit(gs_heating *heating, double seconds);

/* Whether the work must go on before it is timed. A mean can start a swing earlier. */
bool gs_heating_is_cold(const gs_heating *heating, bool for_mean);

/* Whether timing that started when `elapsed_s` was `since_s` is still short of a whole swing. */
bool gs_heating_is_short(const gs_heating *heating, double since_s);

/* Leaves the heat with the device, for the work that follows. */
void gs_heating_end(const gs_heating *heating);

#endif
