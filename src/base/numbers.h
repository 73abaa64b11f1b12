/* Numbers as users write and read them. The program never sets a locale, so none affects them. */
#ifndef GS_BASE_NUMBERS_H
#define GS_BASE_NUMBERS_H

#include <stdint.h>

#include "base/status.h"

typedef struct {
    double re, im;
} gs_scalar;

/*
 * Parses a whole number that is not negative: 4096, 4Ki, 4k, 4KiB, 2^12 or 1e6. Suffixes are
 * 1024-based.
 */
gs_status gs_parse_count(const char *text, int64_t *value);

/* Parses a finite real number. */
gs_status gs_parse_real(const char *text, double *value);

/* Parses a real or complex number: 2, -0.5, 1+2i, 3j. */
gs_status gs_parse_scalar(const char *text, gs_scalar *value);

/* A count, or a range of them: 32:255, 1024:8192:+1024 or 1Ki:64Ki:x2. */
typedef struct {
    int64_t first, last;
    int64_t add, times; /* the next value is the last one * times + add */
    int64_t count;
} gs_series;

gs_status gs_parse_series(const char *text, gs_series *series);
int64_t gs_series_at(const gs_series *series, int64_t index);

/* Short text, returned by value so that it can be used inside a printf call. */
typedef struct {
    char text[64];
} gs_short_string;

gs_short_string gs_format_bytes(int64_t bytes);  /* 1.5 GiB */
gs_short_string gs_format_seconds(double value); /* 12.3 ms */
gs_short_string gs_format_real(double value);    /* the fewest digits that read back exactly */
gs_short_string gs_format_scalar(gs_scalar value);
gs_short_string gs_format_now(void); /* 2025-03-01T12:00:00Z */

#endif
