#include "study/fit.h"

#include <inttypes.h>

#include "base/sizes.h"
#include "run/fit.h"
#include "study/options.h"

#define PER_NODE "--fit-per-node"

/* An H200's. GPUs with more are faster than the one that the time limits are made for. */
#define LARGE_GPU (137 * GS_GIB)

gs_status gs_study_fit(gs_study *study, gs_sweep *sweep, const gs_settings *settings,
                       gs_value_list *counts, int64_t ranks_each, gs_device_kind device,
                       int64_t *limit)
{
    int open = gs_fit_count(sweep->requests, sweep->count);
    if (open == 0)
        return GS_OK;
    int64_t fewest = GS_MAX_RANKS, most = 1;
    for (int64_t i = 0; i < counts->count; i++) {
        gs_study_line one = {0};
        GS_TRY(gs_value_list_set(counts, i, &one));
        fewest = gs_min(fewest, gs_mul_capped(one.job_size, ranks_each));
        most = gs_max(most, gs_mul_capped(one.job_size, ranks_each));
    }
    int64_t per_node = gs_min(most, study->local ? GS_MAX_RANKS : study->ranks_per_node);
    per_node = gs_max(per_node, settings->session.fit_per_node);
    if (study->each_node)
        fewest = gs_min(fewest, study->ranks_per_node);
    int ranks = settings->fit_ranks > 0 ? (int)settings->fit_ranks
                                        : gs_fit_ranks(sweep->requests, sweep->count, (int)fewest);
    GS_TRY(gs_strlist_add(&study->command, "--fit-ranks=%d", ranks));
    GS_TRY(gs_strlist_add(&study->command, PER_NODE));
    GS_TRY(gs_strlist_add(&study->command, "%" PRId64, per_node));
    int64_t memory = *limit;
    if (memory == GS_NO_LIMIT)
        memory = gs_fit_assume(device, LARGE_GPU / (settings->session.share_gpu ? per_node : 1),
                               per_node);
    if (open == sweep->count) /* a size that was given must not be skipped on a guess */
        *limit = memory;
    return gs_fit(sweep->requests, sweep->count, device, memory, ranks);
}

bool gs_study_fits(const gs_study *study)
{
    return gs_strlist_have(&study->command, PER_NODE);
}
