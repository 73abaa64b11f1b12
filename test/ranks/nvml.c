/* A made-up NVML for the `nvml` fault. A GPU's handle points at the number of readings that are
 * left before it throttles, which is negative for a sound one. The other runs slower and hotter. */
#include <time.h>

static unsigned either(const int *gpu, unsigned sound, unsigned other)
{
    return *gpu < 0 ? sound : other;
}

int nvmlDeviceGetCurrentClocksEventReasons(int *gpu, unsigned long long *reasons)
{
    enum { IDLE = 0x1, POWER_CAP = 0x4, HW_THERMAL = 0x40 };
    *reasons = *gpu == 0 ? POWER_CAP | HW_THERMAL : IDLE;
    *gpu -= *gpu > 0;
    return 0;
}

int nvmlDeviceGetClockInfo(const int *gpu, int clock, unsigned *megahertz)
{
    (void)clock;
    *megahertz = either(gpu, 1900, 1200);
    return 0;
}

int nvmlDeviceGetTemperature(const int *gpu, int sensor, unsigned *degrees)
{
    (void)sensor;
    *degrees = either(gpu, 50, 88);
    return 0;
}

int nvmlDeviceGetMemoryInfo(const int *gpu, unsigned long long total_free_used[3])
{
    total_free_used[2] = either(gpu, 1000, 3000);
    return 0;
}

int nvmlDeviceGetTotalEnergyConsumption(const int *gpu, unsigned long long *millijoules)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    double watts = either(gpu, 100, 400), seconds = (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
    *millijoules = (unsigned long long)(1000 * watts * seconds);
    return 0;
}
