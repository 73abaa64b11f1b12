#include "plan/hazards.h"

#include <stdlib.h>

#include "base/sizes.h"

/* A step that meets none of so many earlier ones just waits, which keeps planning linear. */
enum { FARTHEST = 1024 };

/* Some elements that a step uses: a view's, or without one a contiguous range. */
typedef struct {
    int buffer;
    bool writes;
    gs_range range;
    const gs_view *view;
} access;

/* An operation has three: its own piece, the pieces before that, and those after it. */
enum { PER_OP = 3, PER_LOCAL_STEP = 3 };

static int access_count(const gs_step *step)
{
    return step->kind == GS_STEP_TRANSFER ? PER_OP * step->op_count : PER_LOCAL_STEP;
}

static access access_of_op(const gs_op *op, int number)
{
    if (gs_op_is_point_to_point(op))
        return (access){
            op->buffer, op->kind == GS_OP_RECEIVE, {op->offset, number ? 0 : op->count}, NULL};
    bool gathers = op->kind == GS_OP_ALL_GATHER;
    bool has_pieces = gathers || op->kind == GS_OP_REDUCE_SCATTER;
    int64_t self = has_pieces ? op->group.self : 0, pieces = has_pieces ? op->group.size : 1;
    const gs_range parts[PER_OP] = {{self, 1}, {0, self}, {self + 1, pieces - self - 1}};
    bool writes = has_pieces ? gathers == (number > 0) : gs_op_bytes_received(op) > 0;
    return (access){op->buffer,
                    writes,
                    {op->offset + parts[number].start * op->count, parts[number].size * op->count},
                    NULL};
}

static const gs_view *view_of(const gs_step *step, int number)
{
    return number < 2 ? &step->in[number] : &step->out;
}

static access access_of(const gs_plan *plan, const gs_step *step, int number)
{
    if (step->kind == GS_STEP_TRANSFER)
        return access_of_op(&plan->ops[step->first_op + number / PER_OP], number % PER_OP);
    const gs_view *view = view_of(step, number);
    gs_range range = view->buffer == GS_NO_BUFFER ? (gs_range){0, 0} : gs_view_range(view);
    return (access){view->buffer, view == &step->out, range, view};
}

static bool collide(access other, const access *mine)
{
    return other.buffer == mine->buffer && (other.writes || mine->writes) && other.range.size > 0 &&
           other.range.start < gs_range_end(mine->range) &&
           mine->range.start < gs_range_end(other.range) &&
           (!other.view || !mine->view || gs_views_overlap(other.view, mine->view));
}

static bool disturbs(const gs_plan *plan, const gs_step *step, const access *mine)
{
    for (int i = 0; step->kind != GS_STEP_TRANSFER && i < PER_LOCAL_STEP; i++)
        if (view_of(step, i)->buffer == mine->buffer && collide(access_of(plan, step, i), mine))
            return true;
    for (int i = step->first_op; i < step->first_op + step->op_count; i++) {
        const gs_op *op = &plan->ops[i];
        if (op->buffer != mine->buffer || op->offset >= gs_range_end(mine->range))
            continue;
        for (int part = 0; part < (gs_op_is_point_to_point(op) ? 1 : PER_OP); part++)
            if (collide(access_of_op(op, part), mine))
                return true;
    }
    return false;
}

/* Returns the last step of `lane`, from `first` on, that conflicts with `mine`, or GS_NO_STEP. */
static int last_conflict(const gs_plan *plan, gs_lane lane, int first, const access *mine)
{
    const gs_buffer *buffer = &plan->buffers[mine->buffer];
    int last =
        (int)gs_max(buffer->last_write[lane], mine->writes ? buffer->last_read[lane] : GS_NO_STEP);
    for (int i = last; i >= first; i--)
        if (plan->steps[i].lane == lane &&
            (last - i > FARTHEST || disturbs(plan, &plan->steps[i], mine)))
            return i;
    return GS_NO_STEP;
}

void gs_hazards_order_newest(gs_plan *plan)
{
    const int newest = plan->step_count - 1;
    gs_step *step = &plan->steps[newest];
    int *awaited = plan->awaited[step->lane];
    for (int lane = 0; lane < GS_LANES; lane++)
        step->after[lane] = GS_NO_STEP;
    for (int i = 0; i < access_count(step); i++) {
        const access mine = access_of(plan, step, i);
        if (mine.range.size == 0)
            continue;
        for (gs_lane lane = GS_LANE_COMPUTE; (int)lane < GS_LANES; lane++) {
            int found =
                lane == step->lane ? GS_NO_STEP : last_conflict(plan, lane, awaited[lane], &mine);
            if (found != GS_NO_STEP) {
                step->after[lane] = found;
                awaited[lane] = found + 1;
            }
        }
        gs_buffer *buffer = &plan->buffers[mine.buffer];
        (mine.writes ? buffer->last_write : buffer->last_read)[step->lane] = newest;
    }
}

/* The last step of each lane that has surely ended when a step has, and the next step of the
 * communication lane. */
typedef struct {
    int ended[GS_LANES];
    int next_comm;
} history;

static void join(history *into, const history *other)
{
    for (int lane = 0; lane < GS_LANES; lane++)
        into->ended[lane] = (int)gs_max(into->ended[lane], other->ended[lane]);
}

/* `of` has an entry for GS_NO_STEP too, which stands for the start. */
static void trace_history(const gs_plan *plan, history *of)
{
    int last[GS_LANES];
    for (int lane = 0; lane < GS_LANES; lane++)
        last[lane] = of[GS_NO_STEP].ended[lane] = GS_NO_STEP;
    of[GS_NO_STEP].next_comm = plan->step_count;
    for (int i = 0; i < plan->step_count; i++) {
        const gs_step *step = &plan->steps[i];
        of[i] = of[last[step->lane]];
        for (int lane = 0; lane < GS_LANES; lane++)
            join(&of[i], &of[step->after[lane]]);
        of[i].next_comm = plan->step_count;
        if (step->lane == GS_LANE_COMM)
            of[last[GS_LANE_COMM]].next_comm = i;
        last[step->lane] = of[i].ended[step->lane] = i;
    }
}

static int ctas_of(const gs_plan *plan, const gs_step *step)
{
    return step->op_count > 0 ? gs_ops_ctas(&plan->ops[step->first_op], step->op_count) : 0;
}

void gs_hazards_find_beside(gs_plan *plan)
{
    if (plan->status != GS_OK || gs_carriers_most_ctas(&plan->carriers) == 0)
        return;
    int most = 0;
    for (int i = 0; i < plan->step_count; i++)
        if (plan->steps[i].lane == GS_LANE_COMM)
            most = (int)gs_max(most, ctas_of(plan, &plan->steps[i]));
    if (most == 0)
        return;
    history *start = malloc(((size_t)plan->step_count + 1) * sizeof *start);
    if (!start) {
        plan->status = GS_NO_MEMORY();
        return;
    }
    history *of = start - GS_NO_STEP;
    trace_history(plan, of);
    for (int i = 0; i < plan->step_count; i++) {
        gs_step *step = &plan->steps[i];
        int next = of[of[i].ended[GS_LANE_COMM]].next_comm;
        for (int looked = 0; step->kind == GS_STEP_MULTIPLY && step->ctas_beside < most &&
                             next < plan->step_count && of[next].ended[step->lane] < i;
             next = of[next].next_comm) {
            step->ctas_beside = (int)gs_max(step->ctas_beside, ctas_of(plan, &plan->steps[next]));
            if (++looked > FARTHEST)
                step->ctas_beside = most;
        }
    }
    free(start);
}
