/* The machine that `plan` predicts for: typical, or as --from measured it, with the user's changes.
 */
#ifndef GS_CLI_PLAN_MACHINE_H
#define GS_CLI_PLAN_MACHINE_H

#include "options/arguments.h"
#include "predict/from_results.h"

typedef struct {
    const gs_settings *settings;
    gs_prediction_source basis; /* without --from it has no rows */
    gs_device_kind device;
    gs_machine typical; /* what a run would choose by */
    int most_ranks;
} gs_premises;

/* Says on standard error what it assumes. Free the basis, after a failure too. */
gs_status gs_premises_make(gs_premises *p, const gs_arguments *arguments,
                           const gs_settings *settings, int most_ranks);

/* A machine to predict by, and the columns that describe it. */
typedef struct {
    gs_machine machine;
    bool typical;
    gs_row labels;
} gs_scenario;

/* One for each interconnect that was measured with the request's transport, or for the one that is
 * `asked` for. False once `number` is past the last. */
bool gs_premises_scenario(const gs_premises *p, const gs_request *request, const char *asked,
                          int number, gs_scenario *scenario);

void gs_scenario_label(const gs_scenario *scenario, bool tuned, gs_row *row);
void gs_scenario_log(const gs_scenario *scenario, const gs_premises *p);

#endif
