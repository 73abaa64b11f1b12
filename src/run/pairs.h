/* The latency and bandwidth between pairs of ranks. In a round, every rank has one partner. */
#ifndef GS_RUN_PAIRS_H
#define GS_RUN_PAIRS_H

#include "run/trial.h"

/* Collective. Every pair, in as many rounds as there are ranks, with messages of the row's `bytes`.
 * The row gets the slowest pair, and the result the matrices. On rank 0, `typical` gets the median
 * pair within and between nodes; NaN where there is none. */
gs_status gs_pairs_matrix(const gs_trial *trial, gs_pair typical[GS_LEVELS]);

/* Collective. GS_PROBE_ROUNDS partners at most, near and far, into rank 0's `places`. */
gs_status gs_pairs_probe(gs_session *session, const gs_request *like);

#endif
