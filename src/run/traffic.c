#include "run/traffic.h"

enum { PART = 1 << 18 };
static float host[PART];

void gs_traffic_init(gs_plan *plan, int64_t elements)
{
    *plan = (gs_plan){0};
    gs_plan_add_buffer(plan,
                       (gs_view){.type = GS_F32, .order = 1, .extent = {elements}, .stride = {1}});
}

void gs_traffic_add(gs_plan *plan, gs_op_kind kind, gs_group group, int peer, int64_t offset,
                    int64_t count)
{
    gs_plan_add_op(plan, (gs_op){kind, group, peer, 0, GS_F32, offset, count});
}

/* The pattern is a part for the place plus a part for the rank, so a sum over ranks costs no more
 * to check than a copy. Both are small whole numbers, which f32 adds exactly in any order. */
static float of_place(int64_t place)
{
    return (float)(gs_random_bits(0, (uint64_t)place) >> 60);
}

static float of_rank(int rank)
{
    return (float)(1 + rank % 251);
}

gs_status gs_traffic_fill(const gs_program *program, int rank)
{
    int64_t elements = program->plan->buffers[0].elements;
    for (int64_t start = 0; start < elements; start += PART) {
        int64_t count = gs_min(PART, elements - start);
        for (int64_t i = 0; i < count; i++)
            host[i] = of_place(start + i) + of_rank(rank);
        GS_TRY(program->device->ops->copy(program->device, GS_LANE_COMM,
                                          (float *)program->buffers[0] + start, host,
                                          count * (int64_t)sizeof *host));
    }
    return GS_OK;
}

gs_status gs_traffic_check(const gs_program *program, gs_origin origin, double *wrong)
{
    float ranks = 0;
    for (int member = 0; member < origin.from.size; member++)
        ranks += of_rank(gs_group_rank(origin.from, member));
    const float *data = (const float *)program->buffers[0] + origin.offset;
    for (int64_t start = 0; start < origin.count; start += PART) {
        int64_t count = gs_min(PART, origin.count - start);
        GS_TRY(program->device->ops->copy(program->device, GS_LANE_COMM, host, data + start,
                                          count * (int64_t)sizeof *host));
        for (int64_t i = 0; i < count; i++)
            *wrong +=
                host[i] != ranks + (float)origin.from.size * of_place(origin.source + start + i);
    }
    return GS_OK;
}
