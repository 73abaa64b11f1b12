/* The tiled schedule's candidates for `auto`: ways to multiply, panels and stages. */
#include "base/sizes.h"
#include "plan/copy_order.h"
#include "plan/tiled/shifts.h"
#include "plan/tiled/tiled.h"

/* Where `auto` chooses the overlap, every way comes again without it. */
static int list_ways(const gs_search *s, gs_plan_params params, gs_plan_params list[GS_MAX_WAYS])
{
    if (params.stages.growth == 0)
        params.stages.growth = 2;
    if (params.stages.far_growth == 0 && params.grid.node[GS_AXIS_P] > 0)
        params.stages.far_growth = 2;
    params.stages.head = (int)gs_max(1, params.stages.head);
    if (params.overlap == GS_OVERLAP_OFF || s->ranks == 1)
        params.stages = (gs_stages){0};
    int count = gs_list_strategies(s, params, list);
    const int64_t panel = s->requested->panel;
    if (s->requested->overlap != GS_OVERLAP_AUTO || s->ranks == 1 ||
        (panel > 0 && panel < gs_plan_params_size(&params, s->problem, GS_CONTRACTED)))
        return count;
    for (int i = 0; i < count; i++) {
        list[count + i] = list[i];
        list[count + i].overlap = GS_OVERLAP_OFF;
        list[count + i].stages = (gs_stages){0};
    }
    return 2 * count;
}

/* Two panels are in memory at once, so it takes more than two to save any. */
static int list_panels(const gs_search *s, const gs_plan_params *way, int64_t list[GS_MAX_DEPTHS])
{
    enum { FEWEST = 4, MOST = 32 };
    const int64_t layer = gs_max(1, gs_plan_params_size(way, s->problem, GS_CONTRACTED));
    int count = 0;
    list[count++] = s->requested->panel > 0 ? s->requested->panel : layer;
    if (s->requested->panel > 0 || way->overlap == GS_OVERLAP_OFF)
        return count;
    for (int panels = FEWEST; panels <= MOST && layer / panels >= s->machine->min_chunk;
         panels *= 2)
        list[count++] = gs_round_up(gs_ceil_div(layer, panels), s->machine->min_chunk);
    return count;
}

static int64_t fit(const gs_search *s, gs_plan_params *params)
{
    return gs_plan_params_memory(s->problem, s->machine, params);
}

/* Counts the stages that bring slices in, and of those the ones from other nodes. */
static int count_stages(const gs_plan_params *params, int *far)
{
    int stages = 0;
    *far = 0;
    for (int axis = GS_AXIS_P; axis <= GS_AXIS_Q; axis++) {
        const gs_shifts shifts = gs_shifts_of(gs_grid_group(params->grid, axis, 0));
        for (int done = 1; done < shifts.group.size; stages++) {
            *far += done >= shifts.on_node;
            done = gs_shifts_stage_end(&shifts, done, &params->stages);
        }
    }
    return stages;
}

/* Lists the growths that make a difference to groups of up to `members`, or the requested one. */
static int list_growths(int requested, int members, int growths[4])
{
    int count = 0;
    growths[count++] = requested ? requested : 1;
    for (int growth = 2; !requested && growth <= 8 && growth / 2 < members && members > 2;
         growth *= 2)
        growths[count++] = growth;
    return count;
}

static int largest(const int sides[GS_AXES])
{
    return (int)gs_max(gs_max(sides[GS_AXIS_P], sides[GS_AXIS_Q]), sides[GS_AXIS_L]);
}

static int list_far_stages(const gs_stages *requested, gs_plan_params params, gs_plan_params *list)
{
    int growths[4], nodes[GS_AXES], count = 0, far;
    for (int axis = 0; axis < GS_AXES; axis++)
        nodes[axis] = params.grid.side[axis] / params.grid.node[axis];
    for (int i = list_growths(requested->far_growth, largest(nodes), growths) - 1; i >= 0; i--) {
        params.stages.far_growth = growths[i];
        count_stages(&params, &far);
        const int split[] = {requested->split, 1, 2, 3, far};
        for (int h = 0; h < (requested->split ? 1 : gs_min(far + 1, GS_COUNT(split))); h++) {
            params.stages.split = split[h];
            list[count++] = params;
        }
    }
    return count;
}

/* A head of all stages would overlap nothing, so it is not listed. */
static int list_near_stages(const gs_stages *requested, gs_plan_params params, gs_plan_params *list)
{
    enum { LONGEST_HEAD = 6 };
    const int *on_node = params.grid.node[GS_AXIS_P] > 0 ? params.grid.node : params.grid.side;
    int growths[4], count = 0, far;
    for (int i = list_growths(requested->growth, largest(on_node), growths) - 1; i >= 0; i--) {
        params.stages.growth = growths[i];
        int64_t heads = requested->head ? 1 : gs_min(LONGEST_HEAD, count_stages(&params, &far));
        for (int head = 1; head <= gs_max(1, heads); head++) {
            params.stages.head = requested->head ? requested->head : head;
            list[count++] = params;
        }
    }
    return count;
}

static int list_stages(const gs_search *s, gs_plan_params params, int round,
                       gs_plan_params list[GS_MAX_STAGINGS])
{
    if (params.overlap == GS_OVERLAP_OFF)
        return 0;
    if (round > 0)
        return list_near_stages(&s->requested->stages, params, list);
    return params.grid.node[GS_AXIS_P] > 0 ? list_far_stages(&s->requested->stages, params, list)
                                           : 0;
}

const gs_schedule gs_tiled_schedule = {list_ways, list_panels, fit, list_stages,
                                       .sends_slices = true};
