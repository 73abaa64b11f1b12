/* Makes the host's cblas_sgemm behave as a GPU's multiply does under a power limit, and stands in
 * for the NVML that reports it. A call takes 4 ms from rest, and 5 ms once the calls have gone on
 * for 0.7 s with no long pause. WATTS is the power that it draws, of a limit of 700. */
#include <dlfcn.h>
#include <stdlib.h>

#include "base/clock.h"

static unsigned watts(void)
{
    const char *text = getenv("WATTS");
    return text ? (unsigned)strtoul(text, NULL, 10) : 700;
}

typedef void sgemm(int, int, int, int, int, int, float, const float *, int, const float *, int,
                   float, float *, int);

void cblas_sgemm(int order, int op_a, int op_b, int m, int n, int k, float alpha, const float *a,
                 int lda, const float *b, int ldb, float beta, float *c, int ldc)
{
    static double loaded_since, ended;
    double start = gs_now();
    if (start - ended > 0.4)
        loaded_since = start;
    ((sgemm *)dlsym(RTLD_NEXT, "cblas_sgemm"))(order, op_a, op_b, m, n, k, alpha, a, lda, b, ldb,
                                               beta, c, ldc);
    double end = start + (watts() >= 700 && start - loaded_since > 0.7 ? 5e-3 : 4e-3);
    struct timespec until = {(time_t)end, (long)(1e9 * (end - (double)(time_t)end))};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
    ended = gs_now();
}

int nvmlDeviceGetEnforcedPowerLimit(const void *gpu, unsigned *milliwatts)
{
    (void)gpu;
    *milliwatts = 700000;
    return 0;
}

typedef struct {
    unsigned id, scope;
    long long timestamp, latency;
    int type, result;
    unsigned milliwatts;
} field;

int nvmlDeviceGetFieldValues(const void *gpu, int count, field *power)
{
    (void)gpu;
    (void)count;
    power->milliwatts = 1000 * watts();
    return 0;
}

int nvmlDeviceGetTotalEnergyConsumption(const void *gpu, unsigned long long *millijoules)
{
    (void)gpu;
    *millijoules = (unsigned long long)(1000 * watts() * gs_now());
    return 0;
}

int nvmlDeviceGetMigMode(const void *gpu, unsigned *current, unsigned *pending)
{
    (void)gpu;
    *current = *pending = getenv("MIG") != NULL;
    return 0;
}

int nvmlDeviceGetCurrentClocksEventReasons(const void *gpu, unsigned long long *reasons)
{
    (void)gpu;
    const char *text = getenv("REASONS");
    *reasons = text ? strtoull(text, NULL, 16) : 0;
    return 0;
}
