/* Decides how many bursts a case of `links` gets and how long they are, and sums up their times. */
#ifndef GS_RUN_LINKS_LINK_TIMING_H
#define GS_RUN_LINKS_LINK_TIMING_H

#include "run/links/burst.h"
#include "run/trial.h"

/* Collective. Sets the row's times, and keeps the samples, telemetry and observed paths. */
gs_status gs_link_time(const gs_trial *trial, gs_bursts *bursts);

/*
 * Returns the most seconds that the case takes, with its check, if one operation takes
 * `operation_s`.
 */
double gs_link_seconds(const gs_link_case *link, const gs_timing *timing, double operation_s);

#endif
