#include "run/breakdown.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

gs_status gs_spans_read(const gs_program *program, unsigned lanes, gs_span *spans, int *count)
{
    const gs_device_ops *ops = program->device->ops;
    double lane_end[GS_LANES] = {0};
    *count = 0;
    for (int i = 0; i < program->plan->step_count; i++) {
        const gs_step *step = &program->plan->steps[i];
        const gs_ready_step *ready = &program->steps[i];
        if (!(lanes >> step->lane & 1))
            continue;
        gs_span *span = &spans[(*count)++];
        *span = (gs_span){lane_end[step->lane], .step = step};
        if (ready->begin)
            GS_TRY(ops->event_seconds(program->start, ready->begin, &span->begin));
        GS_TRY(ops->event_seconds(program->start, ready->end, &span->end));
        lane_end[step->lane] = span->end;
    }
    return GS_OK;
}

static int by_begin(const void *left, const void *right)
{
    const gs_span *a = left, *b = right;
    if (a->begin != b->begin)
        return a->begin < b->begin ? -1 : 1;
    return (a->end > b->end) - (a->end < b->end);
}

void gs_spans_total(gs_span *spans, int count, double times[GS_TIMES])
{
    double until[GS_ACTIVITIES] = {0};
    memset(times, 0, GS_TIMES * sizeof *times);
    qsort(spans, (size_t)count, sizeof *spans, by_begin);
    for (const gs_span *span = spans; span < spans + count; span++) {
        const gs_activity activity = gs_lane_activity(span->step->lane);
        const int local = span->step->kind == GS_STEP_MULTIPLY ? GS_TIME_COMPUTE : GS_TIME_PACK;
        times[activity == GS_COMMUNICATION ? GS_TIME_COMM : local] +=
            fmax(0, span->end - fmax(span->begin, until[activity]));
        until[activity] = fmax(until[activity], span->end);
    }
    times[GS_TIME_TOTAL] = fmax(until[GS_COMPUTATION], until[GS_COMMUNICATION]);
    times[GS_TIME_WAIT] =
        fmax(0, times[GS_TIME_TOTAL] - times[GS_TIME_COMPUTE] - times[GS_TIME_PACK]);
}
