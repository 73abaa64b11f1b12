#include "run/setup/wear.h"

#include <math.h>

#define RESEAT "have the site check the GPU's slot, riser or cable"
#define NVLINK "see nvidia-smi nvlink -s and -e, and the fabric manager's log"

const gs_wear_kind gs_wear_kinds[GS_WEAR_KINDS] = {
    [GS_ECC_ERRORS] = {"ecc_errors", "counted ECC errors meanwhile",
                       "drain the node, and see nvidia-smi -q -d ECC"},
    [GS_REMAPPED_ROWS] = {"remapped_rows", "remapped rows of its memory meanwhile",
                          "drain the node, and see nvidia-smi -q -d ROW_REMAPPER"},
    [GS_PCIE_REPLAYS] = {"pcie_replays", "counted PCIe replays meanwhile", RESEAT},
    [GS_NVLINK_ERRORS] = {"nvlink_errors", "counted NVLink errors meanwhile", NVLINK},
    [GS_REMAP_STATE] = {"remap_state", "has a pending or failed row remapping",
                        "have the site reset the GPU, or replace it if the remapping failed"},
    [GS_PCIE_WIDTH] = {"pcie_width"},
    [GS_PCIE_LANES_DOWN] = {"pcie_lanes_down", "has a narrowed PCIe link", RESEAT},
    [GS_NVLINKS_UP] = {"nvlinks_up"},
    [GS_NVLINKS_DOWN] = {"nvlinks_down", "has NVLinks down", NVLINK},
};

gs_status gs_wear_read(gs_session *session, gs_wear *wear)
{
    *wear = gs_telemetry_wear(&session->telemetry);
    double *now = wear->of, *was = session->telemetry.wear.of;
    for (int i = 0; i < GS_WEAR_COUNTERS; i++) {
        double rise = now[i] - was[i];
        was[i] = isnan(now[i]) ? was[i] : now[i];
        now[i] = rise < 0 ? NAN : rise; /* it was reset */
    }
    /* A card without a bridge has no link up, so what counts is its own past and its peers. */
    double own = was[GS_NVLINKS_UP] = fmax(was[GS_NVLINKS_UP], now[GS_NVLINKS_UP]);
    double most = fmax(own, 0);
    GS_TRY(gs_world_max(session->world, &most, 1));
    now[GS_NVLINKS_DOWN] = (session->identity.device[0] ? most : own) - now[GS_NVLINKS_UP];
    return GS_OK;
}
