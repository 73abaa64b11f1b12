#include "run/series.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

double gs_sort_for_median(double *values, int64_t count)
{
    gs_sort(values, count);
    return gs_interval_of(values, count).median;
}

gs_status gs_interval_of_unsorted(const double *values, int64_t count, gs_interval *interval)
{
    double *sorted = malloc((size_t)count * sizeof *sorted);
    if (!sorted)
        return GS_NO_MEMORY();
    memcpy(sorted, values, (size_t)count * sizeof *sorted);
    gs_sort(sorted, count);
    *interval = gs_interval_of(sorted, count);
    free(sorted);
    return GS_OK;
}

gs_status gs_batch_mean_of(const double *values, int64_t count, gs_batch_mean *result)
{
    enum { BATCHES = 16 };
    static const double STUDENT_T = 2.131; /* with 15 degrees of freedom */
    int batches = count < BATCHES ? (int)count : BATCHES;
    double median[BATCHES];
    double mean = 0, squares = 0;
    for (int b = 0; b < batches; b++) {
        int64_t first = count * b / batches, end = count * (b + 1) / batches;
        gs_interval batch;
        GS_TRY(gs_interval_of_unsorted(values + first, end - first, &batch));
        median[b] = batch.median;
        mean += batch.median / batches;
    }
    gs_sort(median, batches);
    *result = (gs_batch_mean){0};
    for (int b = 0, cut = batches / 8; b < batches; b++) {
        squares += pow(median[b] - mean, 2);
        if (b >= cut && b < batches - cut)
            result->trimmed += median[b] / (batches - 2 * cut);
    }
    if (batches == BATCHES && mean > 0)
        result->reach = STUDENT_T * sqrt(squares / (BATCHES - 1) / BATCHES) / mean;
    return GS_OK;
}
