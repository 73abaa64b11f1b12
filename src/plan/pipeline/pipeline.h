/*
 * The panel pipeline that the algorithms share. A rank computes the block of C at its rows and
 * columns, over its layer of k. Ranks along the column axis need the same part of A, so each owns a
 * slice of it; likewise B along the row axis. Panel by panel they exchange their slices, one panel
 * ahead of the multiply. Where k is split, the partial sums are reduce-scattered, and each rank
 * keeps a share of the block's rows. An algorithm says which grid axis splits which role, and how a
 * group exchanges a panel.
 */
#ifndef GS_PLAN_PIPELINE_PIPELINE_H
#define GS_PLAN_PIPELINE_PIPELINE_H

#include "plan/pipeline/panel_group.h"

extern const gs_schedule gs_pipeline;
extern const gs_exchange_ops gs_exchange_by_all_gather;

/* The `write` function of gs_algorithm for any algorithm that has `exchange_ops`. */
void gs_pipeline_write(gs_plan *plan, const gs_machine *machine, const gs_plan_params *params,
                       int rank);

#endif
