#include "run/trace.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"

enum { START, END, LANE, KIND, BYTES, FLOPS, FIELDS };
enum { BARRIERS = 9 };

/* This rank's clock less rank 0's. Ranks leave a barrier together to within its latency, and the
 * median of a few discards those that one of them left late. Rank 0's node shares its clock. */
static gs_status clock_offset(const gs_world *world, double *offset)
{
    double mine[BARRIERS], first[BARRIERS];
    for (int i = 0; i < BARRIERS; i++) {
        GS_TRY(gs_world_barrier(world));
        first[i] = mine[i] = gs_now();
    }
    GS_TRY(gs_world_broadcast(world, first, sizeof first));
    for (int i = 0; i < BARRIERS; i++)
        mine[i] -= first[i];
    gs_sort(mine, BARRIERS);
    *offset = world->node_of[world->rank] == world->node_of[0] ? 0 : mine[BARRIERS / 2];
    return GS_OK;
}

static void describe(const gs_plan *plan, const gs_step *step, double values[FIELDS])
{
    values[LANE] = step->lane;
    values[KIND] = step->kind;
    values[BYTES] = values[FLOPS] = 0;
    for (int i = 0; i < step->op_count; i++)
        values[BYTES] += (double)gs_op_bytes_received(&plan->ops[step->first_op + i]);
    if (step->kind != GS_STEP_TRANSFER)
        values[BYTES] = (double)gs_view_elements(&step->out) * gs_types[step->out.type].size;
    if (step->kind == GS_STEP_MULTIPLY) {
        gs_product product = gs_step_product(plan, step);
        values[FLOPS] = gs_product_flops(&product);
    }
}

/* `table` has `room` steps of each field; those beyond the plan's are NaN. */
static gs_status read_steps(const gs_executor *executor, double start, int64_t room, double *table)
{
    int count;
    GS_TRY(gs_spans_read(&executor->program, GS_ALL_LANES, executor->spans, &count));
    for (int64_t i = 0; i < room; i++) {
        double values[FIELDS] = {NAN, NAN, NAN, NAN, NAN, NAN};
        if (i < count) {
            describe(executor->program.plan, executor->spans[i].step, values);
            values[START] = start + executor->spans[i].begin;
            values[END] = start + executor->spans[i].end;
        }
        for (int field = 0; field < FIELDS; field++)
            table[field * room + i] = values[field];
    }
    return GS_OK;
}

static gs_status keep_steps(const gs_trial *trial, const gs_executor *executor, double start,
                            int64_t room, double *table)
{
    static const char *const labels[FIELDS][2] = {{"trace/start_s", "s"}, {"trace/end_s", "s"},
                                                  {"trace/lane", "1"},    {"trace/kind", "1"},
                                                  {"trace/bytes", "B"},   {"trace/flops", "flop"}};
    GS_TRY(read_steps(executor, start, room, table));
    for (int field = 0; field < FIELDS; field++)
        GS_TRY(gs_trial_keep(
            trial, (gs_dataset){labels[field][0], labels[field][1], room, &table[field * room]},
            NULL));
    return GS_OK;
}

gs_status gs_trace(const gs_trial *trial, gs_executor *executor)
{
    const gs_world *world = trial->session->world;
    double offset, times[GS_TIMES];
    trial->observer->report(trial->observer->context, "tracing", GS_AUTO);
    GS_TRY(clock_offset(world, &offset));
    GS_TRY(gs_iterate(executor, GS_ALL_LANES, times));
    double start = executor->started_s - offset;
    double largest[] = {executor->program.plan->step_count, -start};
    GS_TRY(gs_world_max(world, largest, GS_COUNT(largest)));

    int64_t steps = (int64_t)largest[0];
    int64_t room = gs_max(1, gs_min(steps, GS_MAX_SAMPLES / FIELDS / world->size));
    if (room < steps) {
        GS_AUTO_FREE char *note = gs_text_format(
            "the trace holds the first %" PRId64 " of %" PRId64 " steps", room, steps);
        gs_row_note(&trial->result->row, "%s", note);
    }
    double *table = malloc((size_t)room * FIELDS * sizeof *table);
    gs_status status =
        table ? keep_steps(trial, executor, start + largest[1], room, table) : GS_NO_MEMORY();
    free(table);
    return status;
}
