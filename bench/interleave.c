#include "interleave.h"

#include <cuda_runtime_api.h>

#include "run/series.h"

enum { TURNS = 7 };

#define TURN_SECONDS 2e-3

typedef struct {
    void (*run)(void *, int);
    void *context;
    cudaEvent_t start, end;
} stopwatch;

static double take_turn(const stopwatch *watch, int rival, int repeats)
{
    watch->run(watch->context, rival);
    CHECK(cudaEventRecord(watch->start, NULL));
    for (int i = 0; i < repeats; i++)
        watch->run(watch->context, rival);
    float milliseconds;
    CHECK(cudaEventRecord(watch->end, NULL) || cudaEventSynchronize(watch->end));
    CHECK(cudaEventElapsedTime(&milliseconds, watch->start, watch->end));
    return 1e-3 * milliseconds / repeats;
}

void time_in_turns(void (*run)(void *context, int rival), void *context, int rivals,
                   double *seconds)
{
    stopwatch watch = {.run = run, .context = context};
    int repeats[MAX_RIVALS];
    double times[MAX_RIVALS][TURNS];
    CHECK(rivals > MAX_RIVALS || cudaEventCreate(&watch.start) || cudaEventCreate(&watch.end));
    for (int rival = 0; rival < rivals; rival++)
        repeats[rival] = 1 + (int)(TURN_SECONDS / take_turn(&watch, rival, 1));
    for (int turn = 0; turn < TURNS; turn++)
        for (int rival = 0; rival < rivals; rival++)
            times[rival][turn] = take_turn(&watch, rival, repeats[rival]);
    for (int rival = 0; rival < rivals; rival++)
        seconds[rival] = gs_sort_for_median(times[rival], TURNS);
    CHECK(cudaEventDestroy(watch.start) || cudaEventDestroy(watch.end));
}
