/* copy: n elements within the device's memory, or between that and pinned host memory. */
#include <string.h>

#include "microbench/suite.h"

enum { WITHIN, TO_DEVICE, TO_HOST };

typedef struct {
    gs_fill from, to; /* the second is what the target must then hold */
    int64_t bytes;
} state;

static gs_status cost_of(const gs_kernel_case *c, gs_device_kind device, gs_kernel_cost *cost)
{
    (void)device;
    cost->off_device = c->variant != WITHIN;
    cost->memory = cost->bytes = (cost->off_device ? 1 : 2) * c->n * gs_types[c->type].size;
    return GS_OK;
}

/* A GPU's kernels reach pinned memory too, so they fill and check either end. */
static gs_status load(gs_bench *bench)
{
    state *s = bench->state;
    const gs_kernel_case *c = &bench->c;
    s->bytes = c->n * gs_types[c->type].size;
    s->from = s->to =
        gs_fill_of_array(NULL, (gs_type)c->type, c->n, gs_stream_key(bench->seed, GS_A));
    GS_TRY(gs_bench_allocate(bench, s->bytes, c->variant == TO_DEVICE, &s->from.to));
    GS_TRY(gs_bench_allocate(bench, s->bytes, c->variant == TO_HOST, &s->to.to));
    return bench->device->ops->fill(bench->device, &s->from);
}

static gs_status call(gs_bench *bench)
{
    const state *s = bench->state;
    return bench->device->suite->copy(bench->device, s->to.to, s->from.to, s->bytes);
}

static gs_status poison(gs_bench *bench)
{
    const state *s = bench->state;
    if (bench->c.variant != TO_HOST)
        return bench->device->ops->set_bytes(bench->device, s->to.to, 0xFF, s->bytes);
    GS_TRY(gs_bench_wait(bench));
    memset(s->to.to, 0xFF, (size_t)s->bytes);
    return GS_OK;
}

static gs_status check(gs_bench *bench, double *error, double *tolerance)
{
    const state *s = bench->state;
    int64_t wrong;
    GS_TRY(bench->device->suite->count_differences(bench->device, &s->to, &wrong));
    *error = (double)wrong;
    *tolerance = 0;
    return GS_OK;
}

const gs_kernel gs_copy_kernel = {
    .name = "copy",
    .variants = {"device", "host-to-device", "device-to-host"},
    .types = GS_ALL_REALS,
    .gpu_variants = 1U << TO_DEVICE | 1U << TO_HOST,
    .brief = {[GS_DEVICE_CUDA] = {.type = "f32", .n = "1Mi,64Mi", .cache = "cold,warm"},
              [GS_DEVICE_HOST] =
                  {.type = "f32", .n = "256Ki,32Mi", .cache = "cold,warm", .variant = "device"}},
    .full = {[GS_DEVICE_CUDA] = {.n = "16Ki:256Mi:x4"}, [GS_DEVICE_HOST] = {.n = "8Ki:32Mi:x4"}},
    .cost = cost_of,
    .state_size = sizeof(state),
    .load = load,
    .call = call,
    .poison = poison,
    .check = check,
};
