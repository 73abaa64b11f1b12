#include "plan/select/carriers.h"

#include <math.h>
#include <string.h>

#include "base/sizes.h"

/* With fewer, NCCL has too few channels for a node's network ports. */
enum { FEWEST_CTAS = 4, USUAL_CTAS = 8 };

static int ctas_for(const gs_machine *machine, double rate, int needed, int most)
{
    return (int)fmin(most, fmax(fmax(FEWEST_CTAS, needed), ceil(rate / machine->network.cta_rate)));
}

/* Gives each axis as many CTAs as fill its fastest link, and at most `most`. */
static void assign(const gs_search *s, bool copy_engines, int most, gs_plan_params *params)
{
    const gs_machine *machine = s->machine;
    const bool slices = gs_plan_params_sends_slices(params);
    int pinned = s->requested->carriers.ctas[0];
    /* Ranks on one GPU take turns whatever their kernels' size, and more slow their sockets. */
    if (pinned == 0 && machine->shared_gpu)
        pinned = USUAL_CTAS;
    if (pinned == 0 && params->overlap == GS_OVERLAP_OFF)
        pinned = GS_NCCL_CHOOSES;
    gs_carriers *carriers = &params->carriers;
    memset(carriers, 0, sizeof *carriers);
    for (int axis = 0; axis < GS_AXES && machine->kernels && gs_plan_params_communicates(params);
         axis++) {
        const gs_group group = gs_grid_group(params->grid, axis, 0);
        bool within = group.size > 1 && group.run != 1, between = group.run > 0;
        bool adds = axis == params->algorithm->axis[GS_CONTRACTED];
        bool sends = slices || (params->algorithm->square && !adds);
        bool copied = copy_engines && within && (sends || (!between && !adds));
        carriers->copy_engines |= copied;
        const double rate = within && !copied
                                ? machine->network.within.rate
                                : machine->network.between.rate / machine->nodes.ranks;
        const int needed =
            between && sends ? gs_ctas_for_sends(gs_machine_peer_channels(machine), group.size) : 0;
        if (between || (within && !copied))
            carriers->ctas[axis] = pinned ? pinned : ctas_for(machine, rate, needed, most);
    }
}

int gs_list_carriers(const gs_search *s, gs_plan_params params,
                     gs_plan_params list[GS_MAX_CARRIERS])
{
    static const int limits[] = {USUAL_CTAS, 2 * USUAL_CTAS, FEWEST_CTAS};
    /* Without overlap, the plan is the one that users know: NCCL's own collectives. */
    bool must_copy = s->requested->carriers.copy_engines;
    bool may_copy = must_copy || (s->machine->copy_engines && params.overlap != GS_OVERLAP_OFF);
    int count = 0;
    for (int copies = may_copy; copies >= must_copy; copies--) {
        for (int i = 0; i < GS_COUNT(limits); i++) {
            assign(s, copies, limits[i], &params);
            int same = 0;
            while (same < count && !gs_carriers_equal(&list[same].carriers, &params.carriers))
                same++;
            if (same == count)
                list[count++] = params;
        }
    }
    return count;
}
