/* Times rivals on a GPU in turns, so that drifts of its clock and heat fall on all alike. */
#ifndef GS_BENCH_INTERLEAVE_H
#define GS_BENCH_INTERLEAVE_H

#include "../test/kernels/exit_on_error.h"

enum { MAX_RIVALS = 32 };

/* `run` queues one rival's work on the default stream. A turn is an untimed run and then about
 * 2 ms of runs without a pause. Gives each rival's median over its turns, in seconds a run. */
void time_in_turns(void (*run)(void *context, int rival), void *context, int rivals,
                   double *seconds);

#endif
