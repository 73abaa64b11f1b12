#include "plan/model/calibration.h"

#include <math.h>
#include <stdlib.h>

#include "base/sizes.h"
#include "plan/model/cost.h"
#include "plan/model/cost_local.h"

/* Beside a row of `links`, a product's own transfers are the better guide to another's. */
static const double PRODUCT_WEIGHT = 4;
static const double NOISE = 0.05; /* of a measured time, as a share of it */

gs_status gs_evidence_add(gs_evidence *evidence, gs_timed_demand demand)
{
    GS_TRY(gs_grow(&evidence->demands, evidence->count, sizeof demand));
    evidence->demands[evidence->count++] = demand;
    return GS_OK;
}

void gs_evidence_free(gs_evidence *evidence)
{
    free(evidence->demands);
    *evidence = (gs_evidence){0};
}

static void slow_down(gs_hop_rates *hop, double factor)
{
    hop->rate /= factor;
    hop->latency_s *= factor;
}

/* With each lane as long as it was measured alone, what the whole took beyond the model's is drag.
 */
static gs_status weigh_drag(const gs_problem *problem, gs_choice choice, gs_machine machine,
                            const gs_speed *speed, double comm_factor, double seconds,
                            gs_evidence *evidence)
{
    machine.speeds = speed;
    machine.speed_count = 1;
    slow_down(&machine.network.within, comm_factor);
    slow_down(&machine.network.between, comm_factor);
    gs_machine machines[] = {machine, machine};
    machines[0].network.drag_s = 0;
    gs_cost costs[GS_COUNT(machines)];
    GS_TRY(gs_cost_of_choice(problem, machines, GS_COUNT(machines), &choice, costs));
    double typical = costs[1].total / costs[0].total - 1, measured = seconds / costs[0].total - 1;
    evidence->drag_sum += typical * measured;
    evidence->drag_weight += typical * typical;
    return GS_OK;
}

gs_status gs_calibrate_case(const gs_problem *problem, const gs_choice *choice,
                            const gs_machine *machine, const gs_measured *times, gs_speed *speed,
                            gs_evidence *evidence)
{
    gs_plan plan;
    GS_TRY(gs_plan_make(problem, machine, choice, 0, &plan));
    gs_demand demand = gs_demand_of_plan(&plan, machine);
    *speed = gs_local_shape(problem, choice, plan.depth);
    bool moves = plan.op_count > 0;
    gs_plan_free(&plan);

    gs_cost typical;
    gs_choice settled = *choice;
    GS_TRY(gs_cost_of_choice(problem, machine, 1, &settled, &typical));
    double compute_s = moves ? times->lane[GS_LANE_COMPUTE] : times->total;
    double comm_s = times->lane[GS_LANE_COMM];
    speed->factor = compute_s > 0 ? compute_s / typical.lane[GS_LANE_COMPUTE] : NAN;
    if (!evidence || !moves || !(comm_s > 0) || !isfinite(speed->factor))
        return GS_OK;
    GS_TRY(gs_evidence_add(evidence, (gs_timed_demand){demand, comm_s, PRODUCT_WEIGHT}));
    return weigh_drag(problem, *choice, *machine, speed, comm_s / typical.lane[GS_LANE_COMM],
                      times->total, evidence);
}

enum { UNKNOWNS = 4 };

static double *unknown(gs_network *network, int number)
{
    double *const all[UNKNOWNS] = {&network->between.rate, &network->within.rate,
                                   &network->between.latency_s, &network->within.latency_s};
    return all[number];
}

/* Errors count by their size, not its square, so that one disturbed run does not drag the rest. The
 * first guess only settles what the evidence leaves open, which after large messages alone is the
 * latencies. */
static double misfit(const gs_evidence *evidence, gs_network network, gs_network guess)
{
    static const double trust[UNKNOWNS] = {0.002, 0.002, 0.1, 0.1};
    double sum = 0;
    for (int i = 0; i < UNKNOWNS; i++)
        sum += trust[i] * pow(log(*unknown(&network, i) / *unknown(&guess, i)), 2);
    for (int i = 0; i < evidence->count; i++) {
        const gs_timed_demand *timed = &evidence->demands[i];
        sum += timed->weight *
               hypot(log(gs_demand_seconds(&timed->demand, &network) / timed->seconds), NOISE);
    }
    return sum;
}

/* Looks far along one unknown, since a link that is not the limit makes no difference nearby. */
static void improve(const gs_evidence *evidence, gs_network *network, gs_network guess, int number,
                    double step)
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

void gs_calibrate_network(const gs_evidence *evidence, gs_network *network)
{
    enum { ROUNDS = 24 };
    const gs_network guess = *network;
    for (int round = 0; round < ROUNDS; round++)
        for (int number = 0; number < UNKNOWNS; number++)
            improve(evidence, network, guess, number, exp2(1 - round / 2.0));
    /* Least squares, held to the typical drag where the cases moved too little to show theirs. */
    const double hold = pow(NOISE / 3, 2);
    network->drag_s *= fmax(0, (evidence->drag_sum + hold) / (evidence->drag_weight + hold));
}
