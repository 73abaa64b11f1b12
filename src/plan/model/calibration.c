#include "plan/model/calibration.h"

#include <math.h>
#include <stdlib.h>

#include "base/sizes.h"
#include "plan/model/cost.h"
#include "plan/model/cost_local.h"

/* A product's own transfers predict another's better than a row of `links`, and so weigh more. */
static const double PRODUCT_WEIGHT = 4;
static const double FAR_LONGER = 3;
static const double NOISE = 0.05; /* the noise of a measured time, as a share of it */

gs_status gs_calibration_samples_add(gs_calibration_samples *evidence, gs_timed_volume volume,
                                     const gs_machine *machine)
{
    volume.domain_ranks = machine->in_domain ? machine->nodes.ranks : 0;
    for (int i = 0; volume.message > 0 && i < evidence->count; i++) {
        gs_timed_volume *other = &evidence->volumes[i];
        if (other->operation != volume.operation || other->ranks != volume.ranks ||
            other->nodes != volume.nodes)
            continue;
        other->is_short |= volume.message > FAR_LONGER * other->message;
        volume.is_short |= other->message > FAR_LONGER * volume.message;
    }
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
    GS_TRY(gs_calibration_samples_add(evidence, (gs_timed_volume){volume, .seconds = comm_s},
                                      machine));
    return weigh_interference(problem, *params, *machine, speed,
                              comm_s / typical.busy[GS_COMMUNICATION], times->total, evidence);
}

typedef enum { BETWEEN_RATE, WITHIN_RATE, BETWEEN_LATENCY, WITHIN_LATENCY, UNKNOWNS } unknown;

static double *value_of(gs_network *network, unknown which)
{
    double *const all[UNKNOWNS] = {&network->between.rate, &network->within.rate,
                                   &network->between.latency_s, &network->within.latency_s};
    return all[which];
}

double gs_timed_volume_predict(const gs_timed_volume *timed, gs_network network)
{
    if (timed->domain_ranks > 0) /* as in gs_machine_set_job */
        network.between =
            (gs_hop_rates){network.within.rate * timed->domain_ranks, network.within.latency_s};
    return gs_comm_volume_seconds(&timed->volume, &network);
}

/*
 * A ring through several nodes is as slow as the slower of its two links, and cannot tell which
 * that is. It counts for the network alone.
 */
static bool bears_on(const gs_timed_volume *timed, unknown which)
{
    const bool is_stream = timed->volume.hops_within + timed->volume.hops_between == 0;
    if (which <= WITHIN_RATE ? timed->is_short : is_stream)
        return false;
    const bool on_network = timed->volume.between > 0 && timed->domain_ranks == 0;
    if (which == BETWEEN_RATE || which == BETWEEN_LATENCY)
        return on_network;
    return !on_network || timed->volume.local > 0;
}

typedef struct {
    const gs_calibration_samples *evidence;
    gs_network guess;
    double longest[UNKNOWNS]; /* the longest message that bears on each */
} fit;

/* Messages weigh on a rate by their size, since the longest show it best. */
static double weight_of(const fit *f, const gs_timed_volume *timed, unknown which)
{
    if (timed->message == 0)
        return PRODUCT_WEIGHT;
    return which <= WITHIN_RATE ? timed->message / f->longest[which] : 1;
}

/*
 * Errors count by their size, not its square, so that one disturbed run does not skew the fit. The
 * first guess only settles what the samples leave open, which after large messages alone is the
 * latencies.
 */
static double misfit(const fit *f, gs_network network, unknown which)
{
    static const double trust[UNKNOWNS] = {0.002, 0.002, 0.1, 0.1};
    gs_network guess = f->guess;
    double sum = trust[which] * pow(log(*value_of(&network, which) / *value_of(&guess, which)), 2);
    for (int i = 0; i < f->evidence->count; i++) {
        const gs_timed_volume *timed = &f->evidence->volumes[i];
        if (bears_on(timed, which))
            sum += weight_of(f, timed, which) *
                   hypot(log(gs_timed_volume_predict(timed, network) / timed->seconds), NOISE);
    }
    return sum;
}

/*
 * Searches widely along one unknown, since small changes to a link that is not the bottleneck make
 * no difference.
 */
static void improve(const fit *f, gs_network *network, unknown which, double step)
{
    enum { REACH = 12 };
    gs_network tried = *network;
    double start = *value_of(network, which), least = misfit(f, tried, which);
    for (int i = -REACH; i <= REACH; i++) {
        *value_of(&tried, which) = start * exp2(i * step);
        double found = misfit(f, tried, which);
        if (found < least) {
            least = found;
            *network = tried;
        }
    }
}

static bool any_bears_on(const gs_calibration_samples *evidence, unknown which)
{
    for (int i = 0; i < evidence->count; i++)
        if (bears_on(&evidence->volumes[i], which))
            return true;
    return false;
}

/* Whether the samples could tell the rate from `other`. */
static bool tells_apart(const gs_calibration_samples *evidence, gs_network network, unknown which,
                        double other)
{
    gs_network changed = network;
    *value_of(&changed, which) = other;
    for (const gs_timed_volume *t = evidence->volumes; t < evidence->volumes + evidence->count; t++)
        if (bears_on(t, which) && fabs(log(gs_timed_volume_predict(t, changed) /
                                           gs_timed_volume_predict(t, network))) > NOISE / 2)
            return true;
    return false;
}

/* The link within a node is at least as fast as it was in transfers through several nodes. */
static double least_rate_within(const gs_calibration_samples *evidence)
{
    double rate = 0;
    for (const gs_timed_volume *t = evidence->volumes; t < evidence->volumes + evidence->count; t++)
        if (!t->is_short)
            rate = fmax(rate, t->volume.within / t->seconds);
    return rate;
}

void gs_calibrate_network(const gs_calibration_samples *evidence, gs_network *network,
                          gs_network_known *known)
{
    enum { ROUNDS = 24 };
    if (any_bears_on(evidence, WITHIN_RATE) || any_bears_on(evidence, BETWEEN_RATE))
        network->cta_rate = 0; /* the samples have whatever limit their CTAs set */
    const double least = least_rate_within(evidence);
    known->within.rate |= least > network->within.rate || any_bears_on(evidence, WITHIN_RATE);
    network->within.rate = fmax(network->within.rate, least);

    fit f = {evidence, .guess = *network};
    for (const gs_timed_volume *t = evidence->volumes; t < evidence->volumes + evidence->count; t++)
        for (unknown which = 0; which < UNKNOWNS; which++)
            f.longest[which] = fmax(f.longest[which], bears_on(t, which) ? t->message : 0);
    for (int round = 0; round < ROUNDS; round++)
        for (unknown which = 0; which < UNKNOWNS; which++)
            improve(&f, network, which, exp2(-round / 2.0));
    /* Where NCCL's own costs set the time, a far lower rate fits only by a hair better. */
    for (unknown which = 0; which <= WITHIN_RATE; which++)
        if (!tells_apart(evidence, *network, which, *value_of(&f.guess, which)))
            *value_of(network, which) = *value_of(&f.guess, which);
    /* A network that was never the bottleneck may have any higher rate, so it is not measured. */
    known->between.rate |= tells_apart(evidence, *network, BETWEEN_RATE, network->between.rate / 4);
    known->between.latency |= any_bears_on(evidence, BETWEEN_LATENCY);
    known->within.latency |= any_bears_on(evidence, WITHIN_LATENCY);
    /*
     * A least-squares fit, pulled to the typical interference where the cases moved too little to
     * show their own.
     */
    const double hold = pow(NOISE / 3, 2);
    network->interference_s *=
        fmax(0, (evidence->interference_sum + hold) / (evidence->interference_weight + hold));
}
