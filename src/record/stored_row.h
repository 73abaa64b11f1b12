/*
 * Reads from a stored row what a result file holds only inside a text, such as alpha in `problem`.
 * No other code takes a row's text apart. All of it works on the files of every release.
 */
#ifndef GS_RECORD_STORED_ROW_H
#define GS_RECORD_STORED_ROW_H

#include "plan/algorithm.h"
#include "record/row.h"

/* Reads the simplified problem that a row of `gemm` or `contract` ran. */
gs_status gs_stored_row_problem(const gs_row *row, gs_problem *problem);

/*
 * Reads that row's algorithm, grid, panel and, for tensors, strategy. `placement` gets the block of
 * the grid that one node had, or zeros if the row does not say.
 */
gs_status gs_stored_row_params(const gs_row *row, const gs_problem *problem, gs_plan_params *params,
                               gs_grid *placement);

/* Whether it is a row of `links` that ran as a plan's transfers do: in place, on our collectives.
 */
bool gs_stored_row_is_plain_link(const gs_row *row);

bool gs_stored_row_lets_nccl_choose(const gs_row *row);

/* Writes the row's settings, without the mark of a tuning and the options of its schedule. */
void gs_stored_row_transport_settings(const gs_row *row, char settings[GS_NAME_MAX]);

#endif
