/* Rates and times with their units, as data sheets give them. */
#ifndef GS_BASE_UNITS_H
#define GS_BASE_UNITS_H

#include "base/numbers.h"

/*
 * Parses bytes per second, from 400Gbit, 400Gb/s, 400Gbps, 50GB/s, 46GiB/s or 5e10. As on a data
 * sheet, only prefixes with an `i` are 1024-based. A prefix without a unit could mean either, and
 * is refused.
 */
gs_status gs_parse_bandwidth(const char *text, double *value);

/* Parses seconds, from 2us, 0.1ms, 800ns, 1s or 2e-6. */
gs_status gs_parse_duration(const char *text, double *value);

gs_short_string gs_format_bandwidth(double value); /* 50 GB/s */

#endif
