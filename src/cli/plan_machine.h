/*
 * The machine that `plan` predicts for: the typical one or that of --machine, with what --from
 * measured, and then the user's changes.
 */
#ifndef GS_CLI_PLAN_MACHINE_H
#define GS_CLI_PLAN_MACHINE_H

#include "options/arguments.h"
#include "predict/from_results.h"

typedef struct {
    const gs_settings *settings;
    gs_prediction_source source; /* the results of --from; without it, there are no rows */
    const gs_machine_file *file; /* of --machine, or else of the GPU of --from; may be NULL */
    gs_machine_file *own_file;   /* the same, where it is not built in */
    gs_device_kind device;
    gs_machine typical; /* the machine on which a real run would choose its plan */
    int most_ranks;
} gs_premises;

/*
 * Sets up the machine, and prints its assumptions on standard error. The caller frees `p`,
 * after a failure too.
 */
gs_status gs_premises_make(gs_premises *p, const gs_arguments *arguments,
                           const gs_settings *settings, int most_ranks);
void gs_premises_free(gs_premises *p);

/* Returns the name of the GPU that is planned for, or "". */
const char *gs_premises_gpu(const gs_premises *p);

/* Fails if the machine has GEMM rates, but neither it nor --from has this type: its GPU may lack
 * it. */
gs_status gs_premises_check_type(const gs_premises *p, gs_type type);

/* A machine to predict by, and the columns that describe it. */
typedef struct {
    gs_machine machine;
    gs_machine run; /* what a real run of this many ranks would choose its plan by */
    bool typical;   /* the two have the same rates */
    gs_row labels;
    const char *other_transport; /* set if --from measured the links only over that */
} gs_scenario;

/*
 * Fills in the scenario numbered `number`, or returns false past the last. It is for the
 * rank count that the settings now hold. There is one for each
 * interconnect that --from measured with the request's transport, or only for the one named `asked`
 * if that is not NULL. Scenario 0 always exists, with typical rates for what was not measured.
 */
bool gs_premises_scenario(const gs_premises *p, const gs_request *request, const char *asked,
                          int number, gs_scenario *scenario);

void gs_scenario_label(const gs_scenario *scenario, const gs_request *request, bool tuned,
                       gs_row *row);
void gs_scenario_log(const gs_scenario *scenario, const gs_premises *p);

#endif
