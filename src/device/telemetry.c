/* Toolkits may lack nvml.h, and login nodes the library, so its few calls are declared here and
 * looked up at run time. Each returns 0 on success. */
#include "device/telemetry.h"

#include <dlfcn.h>
#include <math.h>
#include <stdio.h>

enum { CLOCK_SM = 1, SENSOR_DIE = 0, FIELD_POWER_INSTANT = 186 };
enum { REASON_IDLE = 0x1, REASON_APPLICATION_CLOCKS = 0x2, REASON_DISPLAY_CLOCKS = 0x100 };

static void *find(const gs_telemetry *telemetry, const char *name)
{
    return telemetry->library ? dlsym(telemetry->library, name) : NULL;
}

static bool is_partitioned(const gs_telemetry *telemetry)
{
    unsigned current, pending;
    int (*get)(void *, unsigned *, unsigned *) =
        (int (*)(void *, unsigned *, unsigned *))find(telemetry, "nvmlDeviceGetMigMode");
    return get && get(telemetry->gpu, &current, &pending) == 0 && current != 0;
}

static double power_limit(const gs_telemetry *telemetry)
{
    unsigned milliwatts;
    int (*get)(void *, unsigned *) =
        (int (*)(void *, unsigned *))find(telemetry, "nvmlDeviceGetEnforcedPowerLimit");
    return get && get(telemetry->gpu, &milliwatts) == 0 ? 1e-3 * milliwatts : 0;
}

void gs_telemetry_open(gs_telemetry *telemetry, const char *pci)
{
    *telemetry = (gs_telemetry){.library = pci[0] ? dlopen("libnvidia-ml.so.1", RTLD_NOW) : NULL};
    int (*init)(void) = (int (*)(void))find(telemetry, "nvmlInit_v2");
    int (*by_address)(const char *, void **) =
        (int (*)(const char *, void **))find(telemetry, "nvmlDeviceGetHandleByPciBusId_v2");
    void *gpu;
    if (!init || !by_address || init() != 0)
        telemetry->library = NULL;
    else if (by_address(pci, &gpu) == 0)
        *telemetry = gs_telemetry_of(telemetry->library, gpu);
}

gs_telemetry gs_telemetry_of(void *library, void *gpu)
{
    gs_telemetry telemetry = {library, .gpu = gpu};
    telemetry.partitioned = is_partitioned(&telemetry);
    telemetry.power_limit_w = power_limit(&telemetry);
    return telemetry;
}

void gs_telemetry_close(gs_telemetry *telemetry)
{
    int (*shutdown)(void) = (int (*)(void))find(telemetry, "nvmlShutdown");
    if (shutdown)
        shutdown();
    *telemetry = (gs_telemetry){0};
}

void gs_telemetry_driver(const gs_telemetry *telemetry, char *text, size_t size)
{
    int (*get)(char *, unsigned) =
        (int (*)(char *, unsigned))find(telemetry, "nvmlSystemGetDriverVersion");
    if (!get || get(text, (unsigned)size) != 0)
        text[0] = '\0';
}

static double read_sensor(const gs_telemetry *telemetry, const char *name, int which)
{
    unsigned value;
    int (*get)(void *, int, unsigned *) = (int (*)(void *, int, unsigned *))find(telemetry, name);
    return telemetry->gpu && get && get(telemetry->gpu, which, &value) == 0 ? (double)value : NAN;
}

static double read_counter(const gs_telemetry *telemetry, const char *name)
{
    unsigned long long value;
    int (*get)(void *, unsigned long long *) =
        (int (*)(void *, unsigned long long *))find(telemetry, name);
    return telemetry->gpu && get && get(telemetry->gpu, &value) == 0 ? (double)value : NAN;
}

/* nvmlDeviceGetPowerUsage averages over the last second, which for a short case was mostly idle. */
static double read_power(const gs_telemetry *telemetry)
{
    struct field {
        unsigned id, scope;
        long long timestamp, latency;
        int type, result;
        union {
            unsigned milliwatts;
            double widest;
        };
    } power = {.id = FIELD_POWER_INSTANT};
    int (*get)(void *, int, struct field *) =
        (int (*)(void *, int, struct field *))find(telemetry, "nvmlDeviceGetFieldValues");
    bool read = telemetry->gpu && get && get(telemetry->gpu, 1, &power) == 0 && power.result == 0;
    return read && !telemetry->partitioned ? power.milliwatts * 1e-3 : NAN;
}

double gs_telemetry_throttling(const gs_telemetry *telemetry)
{
    double reasons = read_counter(telemetry, "nvmlDeviceGetCurrentClocksEventReasons");
    if (isnan(reasons)) /* its name in older drivers */
        reasons = read_counter(telemetry, "nvmlDeviceGetCurrentClocksThrottleReasons");
    unsigned long long harmless = REASON_IDLE | REASON_APPLICATION_CLOCKS | REASON_DISPLAY_CLOCKS;
    return isnan(reasons) ? NAN : (double)((unsigned long long)reasons & ~harmless);
}

gs_short_string gs_throttle_name(int bit)
{
    static const char *const names[GS_THROTTLE_BITS] = {
        [2] = "power-cap",  [3] = "hw-slowdown", [4] = "sync-boost",  [5] = "sw-thermal",
        [6] = "hw-thermal", [7] = "power-brake", [9] = "board-limit", [10] = "reliability"};
    gs_short_string word;
    if (names[bit])
        snprintf(word.text, sizeof word.text, "%s", names[bit]);
    else
        snprintf(word.text, sizeof word.text, "0x%x", 1U << bit);
    return word;
}

double gs_telemetry_memory_used(const gs_telemetry *telemetry)
{
    struct memory {
        unsigned long long total, free, used;
    } memory;
    int (*get)(void *, struct memory *) =
        (int (*)(void *, struct memory *))find(telemetry, "nvmlDeviceGetMemoryInfo");
    bool read = telemetry->gpu && get && get(telemetry->gpu, &memory) == 0;
    return read && !telemetry->partitioned ? (double)memory.used : NAN;
}

gs_reading gs_telemetry_read(const gs_telemetry *telemetry)
{
    return (gs_reading){
        .clock_hz = 1e6 * read_sensor(telemetry, "nvmlDeviceGetClockInfo", CLOCK_SM),
        .power_w = read_power(telemetry),
        .temperature_c = read_sensor(telemetry, "nvmlDeviceGetTemperature", SENSOR_DIE),
        .throttle_reasons = gs_telemetry_throttling(telemetry),
    };
}

double gs_telemetry_energy(const gs_telemetry *telemetry)
{
    if (telemetry->partitioned)
        return NAN;
    return 1e-3 * read_counter(telemetry, "nvmlDeviceGetTotalEnergyConsumption");
}

double gs_telemetry_ecc_errors(const gs_telemetry *telemetry)
{
    enum { CORRECTED, UNCORRECTED, SINCE_LOADING = 0 };
    unsigned long long corrected, uncorrected;
    int (*get)(void *, int, int, unsigned long long *) =
        (int (*)(void *, int, int, unsigned long long *))find(telemetry,
                                                              "nvmlDeviceGetTotalEccErrors");
    bool read = telemetry->gpu && get &&
                get(telemetry->gpu, CORRECTED, SINCE_LOADING, &corrected) == 0 &&
                get(telemetry->gpu, UNCORRECTED, SINCE_LOADING, &uncorrected) == 0;
    return read ? (double)(corrected + uncorrected) : NAN;
}
