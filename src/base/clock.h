/* The host's monotonic clock, and sleeping. */
#ifndef GS_BASE_CLOCK_H
#define GS_BASE_CLOCK_H

#include <time.h>

/* Returns seconds from an arbitrary start, which differs between nodes. */
static inline double gs_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static inline void gs_sleep(double seconds)
{
    struct timespec span = {.tv_sec = (time_t)seconds};
    span.tv_nsec = (long)((seconds - (double)span.tv_sec) * 1e9);
    nanosleep(&span, NULL);
}

#endif
