/*
 * Makes the subjects of `tune` (see search.h): what a case has to tune, and the candidates for it.
 */
#ifndef GS_TUNE_CANDIDATES_H
#define GS_TUNE_CANDIDATES_H

#include "tune/search.h"

/* Whether this job has a choice of plan, of CTAs or of the library's kernel for the request. */
bool gs_product_is_tunable(const gs_session *session, const gs_request *request, gs_tunable what);

/*
 * Both fill in the rest of a subject whose `session`, `observer` and `what` are set. They also
 * start the case's row, whose status is not `ok` if the case cannot run.
 *
 * gs_subject_of_product is collective, and its result depends on what was tuned before it. Listing
 * the candidates takes time, so it does that only if `lists` is true.
 */
gs_status gs_subject_of_product(gs_subject *subject, const gs_request *request, bool lists,
                                gs_row *row);
void gs_subject_of_kernel(gs_subject *subject, const gs_kernel_case *c, gs_row *row);

#endif
