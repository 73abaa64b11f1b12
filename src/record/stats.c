#include "record/stats.h"

#include <math.h>
#include <stdlib.h>

static int ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

void gs_sort(double *values, int64_t count)
{
    qsort(values, (size_t)count, sizeof *values, ascending);
}

/* The largest j for which j or fewer of n samples fall below the median with a probability of 2.5%
 * at most; -1 if there is none. That count is binomial. Terms are summed from the middle down,
 * since the first ones underflow. */
static int64_t left_out_at_each_end(int64_t n)
{
    int64_t j = n / 2;
    double term = exp(lgamma((double)n + 1) - lgamma((double)j + 1) - lgamma((double)(n - j) + 1) -
                      (double)n * M_LN2);
    double up_to_j = n % 2 ? 0.5 : 0.5 + term / 2;
    for (; j >= 0 && up_to_j > 0.025; j--) {
        up_to_j -= term;
        term *= (double)j / (double)(n - j + 1);
    }
    return j;
}

gs_interval gs_interval_of(const double *sorted, int64_t count)
{
    gs_interval interval = {NAN, NAN, NAN};
    if (count == 0)
        return interval;
    interval.median = (sorted[(count - 1) / 2] + sorted[count / 2]) / 2;
    int64_t j = left_out_at_each_end(count);
    if (j >= 0) {
        interval.low = sorted[j];
        interval.high = sorted[count - 1 - j];
    }
    return interval;
}
