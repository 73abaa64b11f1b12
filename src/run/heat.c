#include "run/heat.h"

#include <math.h>

#include "base/clock.h"

static const double HEAT_S = 1.85;
static const double COOLING = 4; /* seconds of load that a second of rest undoes */
static const double NEAR_LIMIT = 0.7;
/* A power reading is up to 0.1 s old. Work that shows no high one by PROBE_S needs no heating. */
static const double STALE_S = 0.1, READING_GAP_S = 0.05, PROBE_S = 0.3;
/* With shorter iterations, even after their lead-in, the GPU rests for about as long as it works.
 */
static const double SHORTEST_LOAD_S = 30e-6;

bool gs_has_power_limit(const gs_session *session)
{
    return session->device.kind == GS_DEVICE_CUDA || session->telemetry.power_limit_w > 0;
}

gs_status gs_heating_begin(gs_heating *heating, gs_session *session, bool computes,
                           double max_time_s)
{
    const gs_device *device = &session->device;
    double began = gs_now();
    double lost = COOLING * (began - device->heated_at) - device->heat_s;
    double largest[] = {lost,
                        computes && gs_has_power_limit(session)}; /* a rank may have no part */
    GS_TRY(gs_world_max(session->world, largest, GS_COUNT(largest)));
    double scale = largest[1] * fmin(1, max_time_s / GS_SWING_S);
    *heating = (gs_heating){session,
                            scale,
                            began,
                            .heat_s = -largest[0],
                            .reading = scale > 0,
                            .iteration_s = SHORTEST_LOAD_S};
    return GS_OK;
}

/* A power that cannot be read counts as near the limit. */
static bool reads_near_limit(gs_heating *heating)
{
    double now = gs_now();
    if (!heating->reading || now - heating->began < STALE_S ||
        now - heating->read_at < READING_GAP_S)
        return false;
    heating->read_at = now;
    const gs_telemetry *telemetry = &heating->session->telemetry;
    gs_reading reading = gs_telemetry_read(telemetry);
    return reading.throttle_reasons > 0 ||
           !(reading.power_w < NEAR_LIMIT * telemetry->power_limit_w);
}

gs_status gs_heating_note(gs_heating *heating, double *seconds)
{
    bool near = *seconds >= SHORTEST_LOAD_S && reads_near_limit(heating);
    double largest[] = {*seconds, gs_now() - heating->began, near};
    GS_TRY(gs_world_max(heating->session->world, largest, GS_COUNT(largest)));
    heating->iteration_s = *seconds = largest[0];
    heating->elapsed_s = largest[1];
    heating->near_limit = heating->near_limit || largest[2] > 0;
    heating->reading = heating->reading && !heating->near_limit && heating->elapsed_s < PROBE_S;
    return GS_OK;
}

static bool may_reach_limit(const gs_heating *heating)
{
    return heating->near_limit || (heating->reading && heating->iteration_s >= SHORTEST_LOAD_S);
}

void gs_heating_credit(gs_heating *heating, double seconds)
{
    heating->heat_s = fmax(seconds, heating->heat_s + (1 + COOLING) * seconds);
}

static double heat_of(const gs_heating *heating)
{
    return fmax(0, heating->heat_s) + heating->elapsed_s;
}

bool gs_heating_is_cold(const gs_heating *heating, bool for_mean)
{
    return may_reach_limit(heating) &&
           heat_of(heating) < heating->scale * (HEAT_S - (for_mean ? GS_SWING_S : 0));
}

bool gs_heating_is_short(const gs_heating *heating, double since_s)
{
    return may_reach_limit(heating) && heating->elapsed_s - since_s < heating->scale * GS_SWING_S;
}

void gs_heating_end(const gs_heating *heating)
{
    if (!heating->near_limit)
        return;
    gs_device *device = &heating->session->device;
    device->heat_s = fmin(HEAT_S, heat_of(heating));
    device->heated_at = gs_now();
}
