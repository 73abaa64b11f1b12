/* Toolkits may lack nvml.h, and login nodes the library, so its few calls are declared here and
 * looked up at run time. Each returns 0 on success. */
#include "device/telemetry.h"

#include <dlfcn.h>
#include <math.h>
#include <stdio.h>

#include "base/status.h"

enum { CLOCK_SM = 1, SENSOR_DIE = 0, FIELD_POWER_INSTANT = 186, MAX_NVLINKS = 36 };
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
    telemetry.wear = gs_telemetry_wear(&telemetry);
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

typedef struct {
    unsigned id, scope;
    long long timestamp, latency;
    int type, result;
    union {
        unsigned narrow;
        unsigned long long wide;
    };
} field;

static bool read_fields(const gs_telemetry *telemetry, field *fields, int count)
{
    int (*get)(void *, int, field *) =
        (int (*)(void *, int, field *))find(telemetry, "nvmlDeviceGetFieldValues");
    return telemetry->gpu && get && get(telemetry->gpu, count, fields) == 0;
}

/* nvmlDeviceGetPowerUsage averages over the last second, which for a short case was mostly idle. */
static double read_power(const gs_telemetry *telemetry)
{
    field power = {.id = FIELD_POWER_INSTANT};
    bool read = read_fields(telemetry, &power, 1) && power.result == 0;
    return read && !telemetry->partitioned ? power.narrow * 1e-3 : NAN;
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

static double ecc_errors(const gs_telemetry *telemetry)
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

static double read_number(const gs_telemetry *telemetry, const char *name)
{
    unsigned value;
    int (*get)(void *, unsigned *) = (int (*)(void *, unsigned *))find(telemetry, name);
    return telemetry->gpu && get && get(telemetry->gpu, &value) == 0 ? (double)value : NAN;
}

static void read_remapping(const gs_telemetry *telemetry, gs_wear *wear)
{
    typedef int call(void *, unsigned *, unsigned *, unsigned *, unsigned *);
    call *get = (call *)find(telemetry, "nvmlDeviceGetRemappedRows");
    unsigned corrected, uncorrected, pending, failed;
    if (!telemetry->gpu || !get ||
        get(telemetry->gpu, &corrected, &uncorrected, &pending, &failed) != 0)
        return;
    wear->of[GS_REMAPPED_ROWS] = (double)corrected + uncorrected;
    wear->of[GS_REMAP_STATE] = (pending != 0) + 2 * (failed != 0);
}

static double add_known(double sum, double value)
{
    return isnan(sum) ? value : sum + value;
}

/* Each generation of NVLink has its own counters, and refuses the others'. */
static double nvlink_errors(const gs_telemetry *telemetry, const unsigned *links, int count)
{
    enum { REPLAY = 161, RECOVERY, CRC, RECEIVE_ERRORS = 208, RECOVERY_EVENTS = 215 };
    enum { UNSIGNED = 1, SIGNED_LONG_LONG = 4, OLD_COUNTERS = 4 };
    static const unsigned ids[] = {REPLAY, RECOVERY, CRC, RECEIVE_ERRORS, RECOVERY_EVENTS};
    field fields[MAX_NVLINKS * GS_COUNT(ids)];
    int asked = count * GS_COUNT(ids);
    for (int i = 0; i < asked; i++)
        fields[i] = (field){ids[i % GS_COUNT(ids)], links[i / GS_COUNT(ids)], .result = -1};
    double sum = NAN;
    if (count > 0 && read_fields(telemetry, fields, asked))
        for (const field *f = fields; f < fields + asked; f++)
            if (f->result == 0 && f->type >= UNSIGNED && f->type <= SIGNED_LONG_LONG)
                sum = add_known(sum, (double)(f->type == UNSIGNED ? f->narrow : f->wide));
    typedef int call(void *, unsigned, int, unsigned long long *);
    call *get = isnan(sum) ? (call *)find(telemetry, "nvmlDeviceGetNvLinkErrorCounter") : NULL;
    unsigned long long value;
    for (int i = 0; get && i < count * OLD_COUNTERS; i++)
        if (get(telemetry->gpu, links[i / OLD_COUNTERS], i % OLD_COUNTERS, &value) == 0)
            sum = add_known(sum, (double)value);
    return sum;
}

static void read_nvlinks(const gs_telemetry *telemetry, gs_wear *wear)
{
    typedef int call(void *, unsigned, int *);
    call *get = (call *)find(telemetry, "nvmlDeviceGetNvLinkState");
    unsigned links[MAX_NVLINKS];
    int count = 0, state;
    for (unsigned link = 0; telemetry->gpu && get && link < MAX_NVLINKS; link++) {
        if (get(telemetry->gpu, link, &state) != 0)
            continue;
        links[count++] = link;
        wear->of[GS_NVLINKS_UP] = add_known(wear->of[GS_NVLINKS_UP], state != 0);
    }
    wear->of[GS_NVLINK_ERRORS] = nvlink_errors(telemetry, links, count);
}

gs_wear gs_telemetry_wear(const gs_telemetry *telemetry)
{
    gs_wear wear;
    for (int i = 0; i < GS_WEAR_KINDS; i++)
        wear.of[i] = NAN;
    wear.of[GS_ECC_ERRORS] = ecc_errors(telemetry);
    wear.of[GS_PCIE_REPLAYS] = read_number(telemetry, "nvmlDeviceGetPcieReplayCounter");
    double width = read_number(telemetry, "nvmlDeviceGetCurrPcieLinkWidth");
    double most = read_number(telemetry, "nvmlDeviceGetMaxPcieLinkWidth");
    if (width > 0) /* some virtual machines say 0 */
        wear.of[GS_PCIE_WIDTH] = width;
    if (width > 0 && most >= width)
        wear.of[GS_PCIE_LANES_DOWN] = most - width;
    read_remapping(telemetry, &wear);
    read_nvlinks(telemetry, &wear);
    return wear;
}
