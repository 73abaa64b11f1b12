#include <math.h>

#include "check.h"
#include "record/stats.h"

/* For n samples, the largest rank j with P(Binomial(n, 1/2) < j) of 2.5% at most. */
TEST(intervals_match_the_binomial_table)
{
    static const int table[][2] = {{6, 1},   {8, 1},   {9, 2},    {12, 3},     {20, 6},
                                   {30, 10}, {50, 18}, {100, 40}, {1000, 469}, {10000, 4902}};
    static double sorted[10000];
    for (int i = 0; i < GS_COUNT(sorted); i++)
        sorted[i] = i + 1;
    for (int i = 0; i < GS_COUNT(table); i++) {
        int n = table[i][0], rank = table[i][1];
        gs_interval interval = gs_interval_of(sorted, n);
        assert_true(interval.median == (n + 1) / 2.0);
        assert_int_equal((int)interval.low, rank);
        assert_int_equal((int)interval.high, n + 1 - rank);
    }
}

TEST(five_samples_have_a_median_and_no_interval)
{
    double values[] = {5, 1, 9, 2, 4};
    gs_sort(values, GS_COUNT(values));
    gs_interval interval = gs_interval_of(values, GS_COUNT(values));
    assert_true(interval.median == 4);
    assert_true(isnan(interval.low) && isnan(interval.high));
    assert_true(isnan(gs_interval_of(values, 0).median));
}

RUN_TESTS(NULL, NULL)
