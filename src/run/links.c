#include "run/links.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "run/traffic.h"

const char *const gs_link_names[GS_LINK_OPERATIONS] = {"broadcast",  "all-gather", "reduce-scatter",
                                                       "all-reduce", "all-to-all", "send-receive",
                                                       "matrix"};

enum { ELEMENT = sizeof(float), MOST_REPEATS = 20 };

static int pieces_of(const gs_link_case *link)
{
    bool whole = link->operation == GS_LINK_BROADCAST || link->operation == GS_LINK_SEND_RECEIVE ||
                 (link->operation == GS_LINK_ALL_REDUCE && link->transport == GS_TRANSPORT_NCCL);
    return whole ? 1 : link->grid.side[link->axis];
}

int64_t gs_link_bytes(const gs_link_case *link)
{
    return link->bytes / ELEMENT / pieces_of(link) * pieces_of(link) * ELEMENT;
}

/* Turns bytes over time into the rate on the busiest link, whatever the group's size. */
static double bus_factor(const gs_link_case *link)
{
    double size = link->grid.side[link->axis];
    if (link->operation == GS_LINK_ALL_REDUCE)
        return 2 * (size - 1) / size;
    return pieces_of(link) == 1 ? 1 : (size - 1) / size;
}

static void add_operation(gs_plan *plan, const gs_link_case *link, gs_group group)
{
    static const gs_op_kind kinds[] = {GS_OP_BROADCAST,  GS_OP_ALL_GATHER, GS_OP_REDUCE_SCATTER,
                                       GS_OP_ALL_REDUCE, GS_OP_ALL_TO_ALL, GS_OP_SEND};
    gs_op_kind kind = kinds[link->operation];
    int64_t piece = gs_link_bytes(link) / ELEMENT / pieces_of(link);
    if (kind == GS_OP_ALL_REDUCE && link->transport != GS_TRANSPORT_NCCL) {
        gs_traffic_add(plan, GS_OP_REDUCE_SCATTER, group, 0, 0, piece);
        gs_plan_add_transfer(plan);
        kind = GS_OP_ALL_GATHER;
    }
    gs_traffic_add(plan, kind, group, kind == GS_OP_SEND ? (group.self + 1) % group.size : 0, 0,
                   piece);
    if (kind == GS_OP_SEND)
        gs_traffic_add(plan, GS_OP_RECEIVE, group, (group.self + group.size - 1) % group.size,
                       piece, piece);
    gs_plan_add_transfer(plan);
}

static int64_t buffer_elements(const gs_link_case *link)
{
    bool apart = link->operation == GS_LINK_ALL_TO_ALL || link->operation == GS_LINK_SEND_RECEIVE;
    return gs_link_bytes(link) / ELEMENT * (apart ? 2 : 1);
}

static gs_group group_of(const gs_trial *trial)
{
    const gs_link_case *link = trial->detail;
    return gs_grid_group(link->grid, link->axis, trial->session->world->rank);
}

static gs_group only(gs_group group, int member)
{
    return gs_group_of(gs_group_rank(group, member), 1, 0);
}

/* What the piece with that number should hold afterwards; a count of 0 where it is free. */
static gs_origin origin_of(const gs_link_case *link, gs_group group, int number)
{
    int64_t piece = gs_link_bytes(link) / ELEMENT / pieces_of(link), at = number * piece;
    switch (link->operation) {
    case GS_LINK_REDUCE_SCATTER:
        return (gs_origin){at, number == group.self ? piece : 0, at, group};
    case GS_LINK_ALL_REDUCE:
        return (gs_origin){at, piece, at, group};
    case GS_LINK_ALL_TO_ALL:
        return (gs_origin){group.size * piece + at, number == group.self ? 0 : piece,
                           group.self * piece, only(group, number)};
    case GS_LINK_SEND_RECEIVE:
        return (gs_origin){piece, piece, 0,
                           only(group, (group.self + group.size - 1) % group.size)};
    default:
        return (gs_origin){at, piece, at, only(group, number)};
    }
}

gs_status gs_link_judge(const gs_trial *trial, double wrong)
{
    const gs_world *world = trial->session->world;
    gs_row *row = &trial->result->row;
    int64_t first = wrong > 0 ? world->rank : world->size;
    GS_TRY(gs_world_least(world, &first));
    GS_TRY(gs_world_sum(world, &wrong, 1));
    row->verified = wrong == 0;
    if (row->verified)
        return GS_OK;
    char note[128] = "";
    gs_text_append(note, sizeof note, "%.0f elements arrived wrong, the first on rank %d", wrong,
                   (int)first);
    gs_row_note(row, note);
    GS_ROW_SET(row, status, "wrong");
    return GS_OK;
}

static gs_status check_it(const gs_trial *trial, gs_executor *executor)
{
    const gs_link_case *link = trial->detail;
    double times[GS_TIMES], wrong = 0;
    GS_TRY(gs_traffic_fill(&executor->program, trial->session->world->rank));
    GS_TRY(gs_iterate(executor, GS_BOTH_LANES, times));
    for (int piece = 0; piece < pieces_of(link); piece++)
        GS_TRY(
            gs_traffic_check(&executor->program, origin_of(link, group_of(trial), piece), &wrong));
    return gs_link_judge(trial, wrong);
}

static gs_status time_it(const gs_trial *trial, gs_executor *executor)
{
    gs_row *row = &trial->result->row;
    GS_TRY(gs_traffic_fill(&executor->program, trial->session->world->rank));
    GS_TRY(gs_trial_time(trial, executor));
    row->latency_s = row->time_s;
    row->bandwidth = (double)row->bytes / row->time_s;
    row->bus_bandwidth = row->bandwidth * bus_factor(trial->detail);
    return GS_OK;
}

static gs_status run_plan(gs_trial trial, const gs_link_case *link, int repeats, gs_trial_use use)
{
    trial.detail = link;
    trial.repeats = repeats;
    gs_plan plan;
    gs_traffic_init(&plan, buffer_elements(link));

    for (int i = 0; i < repeats; i++)
        add_operation(&plan, link, group_of(&trial));
    return gs_trial_with_plan(&trial, &plan, link->grid, use);
}

void gs_link_row(const gs_trial *trial, gs_link_operation operation, const char *group,
                 int64_t bytes)
{
    const gs_session *session = trial->session;
    gs_row *row = &trial->result->row;
    gs_row_clear(row);
    GS_ROW_SET(row, kind, "links");
    GS_ROW_SET(row, name, gs_link_names[operation]);
    GS_ROW_SET(row, operation, gs_link_names[operation]);
    GS_ROW_SET(row, type, gs_types[GS_F32].name);
    GS_ROW_SET(row, group, group);
    GS_ROW_SET(row, status, "ok");
    GS_ROW_SET(row, device, gs_device_names[session->device.kind]);
    GS_ROW_SET(row, transport,
               gs_transport_names[gs_request_transport(trial->request, session->device.kind)]);
    gs_text_append(row->problem, sizeof row->problem, "%s group=%s bytes=%" PRId64, row->operation,
                   group, bytes);
    row->ranks = session->world->size;
    row->bytes = bytes;
    gs_request_place(trial->request, session, row);
}

gs_status gs_link_run(const gs_trial *trial, const gs_link_case *link)
{
    gs_row *row = &trial->result->row;
    int64_t memory = buffer_elements(link) * ELEMENT, available = trial->session->machine.memory;
    if (memory > available) {
        GS_ROW_SET(row, status, "skipped");
        gs_text_append(row->note, sizeof row->note,
                       "it needs %s per rank, and %s is available; lower -e",
                       gs_format_bytes(memory).text, gs_format_bytes(available).text);
        return GS_OK;
    }
    /* Short operations run back to back, or the ranks' leaving the barrier apart would be timed. */
    int repeats = (int)gs_max(1, gs_min(MOST_REPEATS, 4 * GS_MIB / row->bytes));
    GS_TRY(run_plan(*trial, link, repeats, time_it));
    return trial->request->verify && row->iterations > 0 ? run_plan(*trial, link, 1, check_it)
                                                         : GS_OK;
}
