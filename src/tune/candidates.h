/* What there is to tune of a case, and the candidates for each. */
#ifndef GS_TUNE_CANDIDATES_H
#define GS_TUNE_CANDIDATES_H

#include "microbench/kernel.h"
#include "tune/search.h"

/* Whether this job has a choice of plan, of CTAs or of the library's kernel for the request. */
bool gs_product_is_tunable(const gs_session *session, const gs_request *request, gs_tunable what);

/* Both complete a subject that has its session, observer and `what`, and start the case's row,
 * which is not `ok` if it cannot run. The first is collective, and depends on what was tuned before
 * it. It takes time to list the candidates, and does so only if `lists`. */
gs_status gs_subject_of_product(gs_subject *subject, const gs_request *request, bool lists,
                                gs_row *row);
void gs_subject_of_kernel(gs_subject *subject, const gs_kernel_case *c, gs_row *row);

#endif
