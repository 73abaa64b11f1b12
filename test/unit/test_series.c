/* Batch means, against values worked out by hand. */
#include <math.h>

#include "check.h"
#include "run/series.h"

TEST(slow_stretches_widen_the_interval_and_single_outliers_do_not)
{
    double stretches[160], outliers[160];
    for (int i = 0; i < 160; i++) {
        stretches[i] = i < 80 ? 9 : 11;
        outliers[i] = i % 10 == 0 ? 100 : 10;
    }
    gs_batch_mean result;
    assert_ok(gs_batch_mean_of(stretches, 160, &result));
    assert_true(fabs(result.reach - 2.131 / sqrt(15) / 10) < 1e-12);
    assert_true(fabs(result.trimmed - 10) < 1e-12);
    assert_ok(gs_batch_mean_of(outliers, 160, &result));
    assert_true(result.reach < 1e-12 && fabs(result.trimmed - 10) < 1e-12);
}

TEST(a_few_samples_are_a_batch_each)
{
    gs_batch_mean result;
    assert_ok(gs_batch_mean_of((const double[]){50, 1, 2, 3, 4, 5, 10, 0}, 8, &result));
    assert_true(result.reach == 0 && fabs(result.trimmed - 25.0 / 6) < 1e-12);
}

RUN_TESTS(NULL, NULL)
