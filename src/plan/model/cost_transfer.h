/* Predicts the time of transfers from the bytes and hops that they put on the links. */
#ifndef GS_PLAN_MODEL_COST_TRANSFER_H
#define GS_PLAN_MODEL_COST_TRANSFER_H

#include "plan/machine.h"
#include "plan/plan.h"

/* What the published curves make of some bytes on one link. */
typedef struct {
    double bytes;   /* as many as would take that long at the link's full rate */
    double seconds; /* on the machine that was measured; 0 where there is no curve */
} gs_slowed;

/*
 * The traffic of some transfers. It holds no rate, so calibration can try many rates on one volume.
 * Links work both ways at once, so bytes are those of the busier direction, and of the busiest
 * member of a group.
 */
typedef struct {
    double local; /* bytes of the transfers that stay on one node */
    /* Bytes of the others: inside the node, and through its network for all its ranks. */
    double within, between;
    gs_slowed slowed_local, slowed_between;
    double hops_within, hops_between;
    double per_cta; /* bytes divided by the number of CTAs that move them */
    double launch_s;
    double moved; /* bytes that the rank takes in or sends, weighted by how they slow multiplies */
} gs_comm_volume;

void gs_comm_volume_add_transfer(gs_comm_volume *volume, gs_lane lane, const gs_op *ops, int count,
                                 const gs_machine *machine);
/*
 * Returns the traffic of the plan's communication lane. The transfers of copy engines count only in
 * a plan that has no others, since they otherwise overlap transfers on slower links.
 */
gs_comm_volume gs_comm_volume_of_plan(const gs_plan *plan, const gs_machine *machine);

double gs_comm_volume_seconds(const gs_comm_volume *volume, const gs_network *network);

#endif
