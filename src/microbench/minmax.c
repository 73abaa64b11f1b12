/* minmax: our own argmin and argmax over n elements. */
#include <math.h>

#include "microbench/suite.h"

enum { ARGMIN, ARGMAX };

typedef struct {
    gs_minmax job;
    gs_keys keys;
} state;

static gs_key key_of(int type)
{
    static const gs_key reals[GS_TYPE_COUNT] = {[GS_F64] = GS_KEY_F64,
                                                [GS_F32] = GS_KEY_F32,
                                                [GS_F16] = GS_KEY_F16,
                                                [GS_BF16] = GS_KEY_BF16,
                                                [GS_FP8] = GS_KEY_FP8};
    return type < GS_FIRST_INTEGER ? reals[type] : (gs_key)(type - GS_FIRST_INTEGER);
}

static gs_status cost_of(const gs_kernel_case *c, gs_device_kind device, gs_kernel_cost *cost)
{
    (void)device;
    cost->bytes = c->n * gs_key_sizes[key_of(c->type)];
    cost->memory = cost->bytes + GS_MINMAX_SCRATCH_BYTES + (int64_t)sizeof(int64_t);
    return GS_OK;
}

static gs_status load(gs_bench *bench)
{
    state *s = bench->state;
    const gs_kernel_case *c = &bench->c;
    gs_key key = key_of(c->type);
    s->keys =
        (gs_keys){.count = c->n,
                  .format = c->type < GS_FIRST_INTEGER ? gs_format_of((gs_type)c->type)
                                                       : (gs_format){.size = gs_key_sizes[key]},
                  .is_signed = key <= GS_KEY_I64,
                  .key = gs_stream_key(bench->seed, GS_A)};
    GS_TRY(gs_bench_allocate(bench, bench->cost.bytes, false, &s->keys.values));
    s->job = (gs_minmax){key, c->variant == ARGMAX, s->keys.values, c->n, .tile = bench->tile};
    GS_TRY(gs_bench_allocate(bench, sizeof *s->job.index, false, &s->job.index));
    GS_TRY(gs_bench_allocate(bench, GS_MINMAX_SCRATCH_BYTES, false, &s->job.scratch));
    GS_TRY(
        bench->device->ops->set_bytes(bench->device, s->job.scratch, 0, GS_MINMAX_SCRATCH_BYTES));
    return bench->device->suite->fill_keys(bench->device, &s->keys);
}

static gs_status call(gs_bench *bench)
{
    const state *s = bench->state;
    return bench->device->suite->minmax(bench->device, &s->job);
}

static gs_status poison(gs_bench *bench)
{
    const state *s = bench->state;
    return bench->device->ops->set_bytes(bench->device, s->job.index, 0xFF, sizeof *s->job.index);
}

static gs_status read_answer(gs_bench *bench, int64_t *index)
{
    const state *s = bench->state;
    return bench->device->ops->copy(bench->device, GS_LANE_COMPUTE, index, s->job.index,
                                    sizeof *index);
}

/* Writes a value beyond all the random ones, or a NaN, and expects the kernel to find it. */
static gs_status plant(gs_bench *bench, int64_t at, bool nan, double *wrong)
{
    const state *s = bench->state;
    const gs_keys *keys = &s->keys;
    union {
        uint64_t integer; /* a narrower one is its first bytes */
        gs_scalar real;
    } value = {gs_keys_turn(keys, s->job.largest ? gs_keys_last_place(keys) : 0)};
    if (keys->format.exponent_bits > 0) {
        gs_scalar stored;
        gs_store(keys->format, &stored, (gs_scalar){nan ? NAN : s->job.largest ? 2 : -2, 0});
        memcpy(&value, &stored, (size_t)keys->format.size);
    }
    int64_t index;
    GS_TRY(bench->device->ops->copy(bench->device, GS_LANE_COMPUTE,
                                    keys->values + at * keys->format.size, &value,
                                    keys->format.size));
    GS_TRY(poison(bench));
    GS_TRY(call(bench));
    GS_TRY(read_answer(bench, &index));
    *wrong += index != at;
    return GS_OK;
}

/* Among random values of a short type the winner comes early, so a kernel that stopped there would
 * pass. Hence a winner in the last place, a tie before it, and a NaN between the two. */
static gs_status check(gs_bench *bench, double *error, double *tolerance)
{
    const state *s = bench->state;
    int64_t count = s->keys.count, index, better = 1;
    GS_TRY(read_answer(bench, &index));
    if (index >= 0 && index < count)
        GS_TRY(bench->device->suite->count_better(bench->device, &s->keys, s->job.largest, index,
                                                  &better));
    *error = better > 0;
    *tolerance = 0;
    GS_TRY(plant(bench, count - 1, false, error));
    GS_TRY(plant(bench, count / 2, false, error));
    return s->keys.format.exponent_bits > 0 ? plant(bench, count - 1 - count / 4, true, error)
                                            : GS_OK;
}

#define EVERY_TYPE "i8,i16,i32,i64,u8,u16,u32,u64,fp8,f16,bf16,f32,f64"

const gs_kernel gs_minmax_kernel = {
    .name = "minmax",
    .variants = {"argmin", "argmax"},
    .types = ((1U << GS_KERNEL_TYPES) - 1) & ~(1U << GS_TF32 | 1U << GS_CF32 | 1U << GS_CF64),
    .tile_variants = 1U << ARGMIN | 1U << ARGMAX,
    .tiles = gs_minmax_tile_names,
    .tile_count = &gs_minmax_tile_count,
    .brief = {[GS_DEVICE_CUDA] = {.type = "i8,i32,f16,f32,f64", .n = "2^28"},
              [GS_DEVICE_HOST] = {.type = "i8,i32,f32,f64", .n = "2^24"}},
    .full = {[GS_DEVICE_CUDA] = {.type = EVERY_TYPE, .n = "2^16:2^28:x16"},
             [GS_DEVICE_HOST] = {.type = EVERY_TYPE, .n = "2^16:2^24:x16"}},
    .cost = cost_of,
    .state_size = sizeof(state),
    .load = load,
    .call = call,
    .poison = poison,
    .check = check,
};
