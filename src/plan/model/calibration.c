#include "plan/model/calibration.h"

#include <math.h>
#include <stdlib.h>

#include "base/sizes.h"
#include "plan/model/cost.h"
#include "plan/model/cost_local.h"

/* A product's own transfers predict another's better than a row of `links`, and so weigh more. */
static const double PRODUCT_WEIGHT = 4;
static const double NOISE = 0.05; /* the noise of a measured time, as a share of it */

gs_status gs_calibration_samples_add(gs_calibration_samples *evidence, gs_timed_volume volume)
{
    GS_TRY(gs_grow(&evidence->volumes, evidence->count, sizeof volume));
    evidence->volumes[evidence->count++] = volume;
    return GS_OK;
}

void gs_calibration_samples_free(gs_calibration_samples *evidence)
{
    free(evidence->volumes);
    *evidence = (gs_calibration_samples){0};
}

static void slow_down(gs_hop_rates *hop, double factor)
{
    hop->rate /= factor;
    hop->latency_s *= factor;
}

/*
 * With each activity as long as it was measured alone, whatever the whole took beyond the model's
 * time is interference.
 */
static gs_status weigh_interference(const gs_problem *problem, gs_plan_params params,
                                    gs_machine machine, const gs_speed *speed, double comm_factor,
                                    double seconds, gs_calibration_samples *evidence)
{
    machine.speeds = speed;
    machine.speed_count = 1;
    machine.network.cta_rate /= comm_factor;
    slow_down(&machine.network.within, comm_factor);
    slow_down(&machine.network.between, comm_factor);
    gs_machine machines[] = {machine, machine};
    machines[0].network.interference_s = 0;
    gs_cost costs[GS_COUNT(machines)];
    GS_TRY(gs_cost_of_params(problem, machines, GS_COUNT(machines), &params, costs));
    double typical = costs[1].total / costs[0].total - 1, measured = seconds / costs[0].total - 1;
    evidence->interference_sum += typical * measured;
    evidence->interference_weight += typical * typical;
    return GS_OK;
}

gs_status gs_calibrate_case(const gs_problem *problem, const gs_plan_params *params,
                            const gs_machine *machine, const gs_measured *times, gs_speed *speed,
                            gs_calibration_samples *evidence)
{
    gs_plan plan;
    GS_TRY(gs_plan_make(problem, machine, params, 0, &plan));
    gs_comm_volume volume = gs_comm_volume_of_plan(&plan, machine);
    *speed = gs_local_shape(problem, params, plan.depth);
    bool moves = plan.op_count > 0;
    gs_plan_free(&plan);

    gs_cost typical;
    gs_plan_params settled = *params;
    GS_TRY(gs_cost_of_params(problem, machine, 1, &settled, &typical));
    double compute_s = moves ? times->busy[GS_COMPUTATION] : times->total;
    double comm_s = times->busy[GS_COMMUNICATION];
    speed->factor = compute_s > 0 ? compute_s / typical.busy[GS_COMPUTATION] : NAN;
    if (!evidence || !moves || !(comm_s > 0) || !isfinite(speed->factor))
        return GS_OK;
    GS_TRY(gs_calibration_samples_add(evidence, (gs_timed_volume){volume, comm_s, PRODUCT_WEIGHT}));
    return weigh_interference(problem, *params, *machine, speed,
                              comm_s / typical.busy[GS_COMMUNICATION], times->total, evidence);
}

enum { UNKNOWNS = 4 };

static double *unknown(gs_network *network, int number)
{
    double *const all[UNKNOWNS] = {&network->between.rate, &network->within.rate,
                                   &network->between.latency_s, &network->within.latency_s};
    return all[number];
}

/*
 * Errors count by their size, not its square, so that one disturbed run does not skew the fit. The
 * first guess only settles what the samples leave open, which after large messages alone is the
 * latencies.
 */
static double misfit(const gs_calibration_samples *evidence, gs_network network, gs_network guess)
{
    static const double trust[UNKNOWNS] = {0.002, 0.002, 0.1, 0.1};
    double sum = 0;
    for (int i = 0; i < UNKNOWNS; i++)
        sum += trust[i] * pow(log(*unknown(&network, i) / *unknown(&guess, i)), 2);
    for (int i = 0; i < evidence->count; i++) {
        const gs_timed_volume *timed = &evidence->volumes[i];
        sum += timed->weight *
               hypot(log(gs_comm_volume_seconds(&timed->volume, &network) / timed->seconds), NOISE);
    }
    return sum;
}

/*
 * Searches widely along one unknown, since small changes to a link that is not the bottleneck make
 * no difference.
 */
static void improve(const gs_calibration_samples *evidence, gs_network *network, gs_network guess,
                    int number, double step)
{
    enum { REACH = 6 };
    gs_network tried = *network;
    double start = *unknown(network, number), least = misfit(evidence, tried, guess);
    for (int i = -REACH; i <= REACH; i++) {
        *unknown(&tried, number) = start * exp2(i * step);
        double found = misfit(evidence, tried, guess);
        if (found < least) {
            least = found;
            *network = tried;
        }
    }
}

void gs_calibrate_network(const gs_calibration_samples *evidence, gs_network *network)
{
    enum { ROUNDS = 24 };
    if (evidence->count > 0) /* the samples have whatever limit their CTAs set */
        network->cta_rate = 0;
    const gs_network guess = *network;
    for (int round = 0; round < ROUNDS; round++)
        for (int number = 0; number < UNKNOWNS; number++)
            improve(evidence, network, guess, number, exp2(1 - round / 2.0));
    /*
     * A least-squares fit, pulled to the typical interference where the cases moved too little to
     * show their own.
     */
    const double hold = pow(NOISE / 3, 2);
    network->interference_s *=
        fmax(0, (evidence->interference_sum + hold) / (evidence->interference_weight + hold));
}
