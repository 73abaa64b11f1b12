/* Times rivals on a GPU in turns, so that drifts of its clock and heat fall on all alike. */
#ifndef GS_BENCH_INTERLEAVE_H
#define GS_BENCH_INTERLEAVE_H

#include <stdio.h>
#include <stdlib.h>

#define CHECK(call)                                                                                \
    do {                                                                                           \
        if ((int)(call) != 0) {                                                                    \
            fprintf(stderr, "%s:%d: %s failed\n", __FILE__, __LINE__, #call);                      \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

enum { MAX_RIVALS = 32 };

/* `run` queues one rival's work on the default stream. A turn is an untimed run and then about
 * 2 ms of runs without a pause. Gives each rival's median over its turns, in seconds a run. */
void time_in_turns(void (*run)(void *context, int rival), void *context, int rivals,
                   double *seconds);

#endif
