/* permute: reverses the axes of a batch x n x n tensor; with a batch of 1, a transposition. */
#include "microbench/suite.h"

enum { PLAIN, TILED };
enum { ORDER = 3 };

typedef struct {
    gs_pack pack;
    gs_fill due; /* what the target must hold */
} state;

static int64_t elements_of(const gs_kernel_case *c)
{
    return gs_mul_capped(c->batch, gs_mul_capped(c->n, c->n));
}

static gs_status cost_of(const gs_kernel_case *c, gs_device_kind device, gs_kernel_cost *cost)
{
    (void)device;
    if (elements_of(c) > GS_MAX_ELEMENTS)
        return GS_FAIL(GS_ERR_INPUT, "a tensor may have 2^50 elements at most; lower -n");
    cost->memory = cost->bytes = 2 * elements_of(c) * gs_types[c->type].size;
    return GS_OK;
}

static gs_status load(gs_bench *bench)
{
    state *s = bench->state;
    gs_type type = (gs_type)bench->c.type;
    int64_t n = bench->c.n, batch = bench->c.batch;
    void *from, *to;
    GS_TRY(gs_bench_allocate(bench, bench->cost.bytes / 2, false, &from));
    GS_TRY(gs_bench_allocate(bench, bench->cost.bytes / 2, false, &to));
    const gs_box box = {{{0, batch}, {0, n}, {0, n}}};
    const gs_view source = gs_view_dense(&(gs_operand){ORDER, {0, 1, 2}, type, false}, &box);
    const gs_view target = gs_view_dense(&(gs_operand){ORDER, {2, 1, 0}, type, false}, &box);
    s->pack = gs_pack_of(&source, from, &target, to, (gs_scalar){0, 0});

    /* Spelled out, so that the check shares neither the views nor the pack. */
    const gs_fill fill =
        gs_fill_of_array(from, type, elements_of(&bench->c), gs_stream_key(bench->seed, GS_A));
    s->due = (gs_fill){.to = to,
                       .format = fill.format,
                       .key = fill.key,
                       .elements = fill.elements,
                       .order = batch > 1 ? ORDER : ORDER - 1,
                       .extent = {n, n, batch},
                       .stride = {n * batch, batch, 1},
                       .global_stride = {1, n, n * n}};
    return bench->device->ops->fill(bench->device, &fill);
}

static gs_status call(gs_bench *bench)
{
    const state *s = bench->state;
    gs_device *device = bench->device;
    return bench->c.variant == PLAIN ? device->suite->permute_plainly(device, &s->pack)
                                     : device->ops->pack(device, GS_LANE_COMPUTE, &s->pack);
}

static gs_status poison(gs_bench *bench)
{
    const state *s = bench->state;
    return bench->device->ops->set_bytes(bench->device, s->due.to, 0xFF, bench->cost.bytes / 2);
}

static gs_status check(gs_bench *bench, double *error, double *tolerance)
{
    const state *s = bench->state;
    int64_t wrong;
    GS_TRY(bench->device->suite->count_differences(bench->device, &s->due, &wrong));
    *error = (double)wrong;
    *tolerance = 0;
    return GS_OK;
}

const gs_kernel gs_permute_kernel = {
    .name = "permute",
    .variants = {"plain", "tiled"},
    .types = GS_ALL_REALS,
    .takes_batch = true,
    .brief = {[GS_DEVICE_CUDA] = {.type = "f32,f16", .n = "8Ki"},
              [GS_DEVICE_HOST] = {.type = "f32", .n = "2Ki"}},
    .full = {[GS_DEVICE_CUDA] = {.type = "f64,f32,f16", .n = "1Ki:16Ki:x4", .cache = "cold,warm"},
             [GS_DEVICE_HOST] = {.type = "f64,f32", .n = "256:4Ki:x4", .cache = "cold,warm"}},
    .cost = cost_of,
    .reference = gs_kernel_first_variant,
    .state_size = sizeof(state),
    .load = load,
    .call = call,
    .poison = poison,
    .check = check,
};
