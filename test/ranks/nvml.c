/* A made-up NVML for the `nvml` fault. A GPU's handle points at the number of readings that are
 * left before it throttles, which is negative for a sound one. The other runs slower and hotter. */
#include <stdlib.h>
#include <string.h>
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

/* The other GPU also has the ailments that AILS names, and its counts rise at each reading.
 * With "old" there, NVLink's counters are those of an A100, and with "bare" there are no NVLinks.
 */
enum { NOT_SUPPORTED = 3, LINKS = 4 };

static int named(const char *word)
{
    const char *words = getenv("AILS");
    return words && strstr(words, word);
}

static unsigned ails(const int *gpu, const char *word)
{
    return *gpu >= 0 && named(word);
}

int nvmlDeviceGetTotalEccErrors(const int *gpu, int kind, int since, unsigned long long *count)
{
    static unsigned errors = 7;
    *count = errors += kind == 0 && since == 0 ? ails(gpu, "ecc") : 0;
    return 0;
}

int nvmlDeviceGetRemappedRows(const int *gpu, unsigned *corrected, unsigned *uncorrected,
                              unsigned *pending, unsigned *failed)
{
    static unsigned rows = 1;
    *corrected = *uncorrected = rows += ails(gpu, "rows");
    *pending = ails(gpu, "rows");
    *failed = 0;
    return 0;
}

int nvmlDeviceGetPcieReplayCounter(const int *gpu, unsigned *count)
{
    static unsigned replays = 100;
    *count = replays += 2 * ails(gpu, "pcie");
    return 0;
}

int nvmlDeviceGetCurrPcieLinkWidth(const int *gpu, unsigned *lanes)
{
    *lanes = ails(gpu, "pcie") ? 4 : 16;
    return 0;
}

int nvmlDeviceGetMaxPcieLinkWidth(const int *gpu, unsigned *lanes)
{
    (void)gpu;
    *lanes = 16;
    return 0;
}

int nvmlDeviceGetNvLinkState(const int *gpu, unsigned link, int *active)
{
    *active = link > 0 || !ails(gpu, "nvlink");
    return link < LINKS && !named("bare") ? 0 : NOT_SUPPORTED;
}

static unsigned long long link_errors(const int *gpu, unsigned link)
{
    static unsigned long long errors = 1ULL << 32;
    return link == 2 ? errors += 2ULL * ails(gpu, "nvlink") : 0;
}

int nvmlDeviceGetNvLinkErrorCounter(const int *gpu, unsigned link, int counter,
                                    unsigned long long *count)
{
    *count = named("old") && counter == 3 ? link_errors(gpu, link) : 0;
    return named("old") ? 0 : NOT_SUPPORTED;
}

typedef struct {
    unsigned id, scope;
    long long timestamp, latency;
    int type, result;
    unsigned long long value;
} field;

int nvmlDeviceGetFieldValues(const int *gpu, int count, field *fields)
{
    enum { NVLINK_CRC = 163, UNSIGNED_LONG_LONG = 3 };
    for (field *f = fields; f < fields + count; f++) {
        f->result = f->id == NVLINK_CRC && !named("old") ? 0 : NOT_SUPPORTED;
        f->type = UNSIGNED_LONG_LONG;
        f->value = f->result == 0 ? link_errors(gpu, f->scope) : 0;
    }
    return 0;
}
