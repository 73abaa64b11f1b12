/* What `plan --explain` prints: why `auto` chose a plan, and that plan's steps on one rank. */
#ifndef GS_CLI_OUTPUT_EXPLAIN_H
#define GS_CLI_OUTPUT_EXPLAIN_H

#include <stdio.h>

#include "predict/predict.h"

/* `forecast` and `row` come from one successful call of gs_predict. */
gs_status gs_explain(FILE *out, const gs_forecast *forecast, const gs_row *row);

#endif
