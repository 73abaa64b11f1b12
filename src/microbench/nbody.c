/* nbody: the forces between all pairs of n bodies, which keep the plain multiply-add units busy. */
#include <math.h>
#include <stdlib.h>

#include "comm/watchdog.h"
#include "microbench/suite.h"

enum { AXES = 3, BODY = AXES + 1, SAMPLED = 64 };

static gs_status cost_of(const gs_kernel_case *c, gs_device_kind device, gs_kernel_cost *cost)
{
    (void)device;
    cost->flops = GS_NBODY_FLOPS * (double)c->n * (double)c->n;
    cost->memory = cost->bytes = (BODY + AXES) * c->n * gs_types[c->type].size;
    return GS_OK;
}

static int64_t force_bytes(const gs_nbody *job)
{
    return AXES * job->count * gs_types[job->type].size;
}

static gs_status load(gs_bench *bench)
{
    gs_nbody *job = bench->state;
    *job = (gs_nbody){(gs_type)bench->c.type, .count = bench->c.n, .tile = bench->tile};
    gs_fill fill =
        gs_fill_of_array(NULL, job->type, BODY * job->count, gs_stream_key(bench->seed, GS_A));
    GS_TRY(gs_bench_allocate(bench, fill.elements * fill.format.size, false, &fill.to));
    GS_TRY(gs_bench_allocate(bench, force_bytes(job), false, &job->forces));
    job->bodies = fill.to;
    return bench->device->ops->fill(bench->device, &fill);
}

static gs_status call(gs_bench *bench)
{
    return bench->device->suite->nbody(bench->device, bench->state);
}

static gs_status poison(gs_bench *bench)
{
    const gs_nbody *job = bench->state;
    return bench->device->ops->set_bytes(bench->device, job->forces, 0xFF, force_bytes(job));
}

typedef struct {
    int64_t count;
    double *bodies; /* generated again */
    char *forces;   /* as computed */
    gs_format format;
} answer;

static double force(const answer *a, int64_t body, int axis)
{
    return gs_load(a->format, a->forces + (AXES * body + axis) * a->format.size).re;
}

static double length(const double v[AXES])
{
    return sqrt(v[0] * v[0] + v[1] * v[1] + v[2] * v[2]);
}

static double share(double off, double typical)
{
    return off == 0 ? 0 : isnan(off) ? INFINITY : off / typical;
}

/* How far one body's force is off. `squares` is the sum of the squares of its terms. */
static double body_error(const answer *a, int64_t i, double *squares)
{
    double sum[AXES] = {0};
    *squares = 0;
    for (const double *other = a->bodies; other < a->bodies + BODY * a->count; other += BODY) {
        double d[AXES], apart = 0;
        for (int axis = 0; axis < AXES; axis++) {
            d[axis] = other[axis] - a->bodies[BODY * i + axis];
            apart += d[axis] * d[axis];
        }
        double softened = apart + GS_NBODY_SOFTENING,
               pull = other[AXES] / softened / sqrt(softened);
        for (int axis = 0; axis < AXES; axis++)
            sum[axis] += pull * d[axis];
        *squares += pull * pull * apart;
    }
    for (int axis = 0; axis < AXES; axis++)
        sum[axis] -= force(a, i, axis);
    return share(length(sum), sqrt(*squares));
}

/*
 * The forces on some bodies are computed again. All must obey Newton's third law: weighted by mass,
 * they add up to 0.
 */
static double error_of(const answer *a)
{
    int64_t sampled = gs_min(SAMPLED, a->count);
    double error = 0, mean_squares = 0, weights = 0, total[AXES] = {0};
    for (int64_t s = 0; s < sampled; s++) {
        double squares;
        error = fmax(error, body_error(a, s * (a->count - 1) / gs_max(1, sampled - 1), &squares));
        mean_squares += squares / (double)sampled;
    }
    for (int64_t i = 0; i < a->count; i++) {
        double weight = a->bodies[BODY * i + AXES];
        weights += weight * weight;
        for (int axis = 0; axis < AXES; axis++)
            total[axis] += weight * force(a, i, axis);
    }
    return fmax(error, share(length(total), sqrt(weights * mean_squares)));
}

static gs_status check(gs_bench *bench, double *error, double *tolerance)
{
    const gs_nbody *job = bench->state;
    const answer a = {job->count, calloc((size_t)job->count, BODY * sizeof(double)),
                      malloc((size_t)force_bytes(job)), gs_format_of(job->type)};
    gs_status status = a.bodies && a.forces
                           ? bench->device->ops->copy(bench->device, GS_LANE_COMPUTE, a.forces,
                                                      job->forces, force_bytes(job))
                           : GS_NO_MEMORY();
    gs_unwatch();
    if (status == GS_OK) {
        uint64_t key = gs_stream_key(bench->seed, GS_A);
        for (int64_t i = 0; i < BODY * job->count; i++)
            a.bodies[i] = gs_random_real(a.format, key, i);
        *error = error_of(&a);
    }
    /* The sum rounds n times, and each term is off by a few roundoffs of its own. */
    *tolerance = 8 * gs_type_roundoff(job->type) * (sqrt((double)job->count) + 8);
    free(a.bodies);
    free(a.forces);
    return status;
}

const gs_kernel gs_nbody_kernel = {
    .name = "nbody",
    .types = 1U << GS_F64 | 1U << GS_F32,
    .tile_variants = 1,
    .tiles = gs_nbody_tile_names,
    .tile_count = &gs_nbody_tile_count,
    .brief = {[GS_DEVICE_CUDA] = {.type = "f64,f32", .n = "256Ki"},
              [GS_DEVICE_HOST] = {.type = "f64,f32", .n = "4Ki"}},
    .full = {[GS_DEVICE_CUDA] = {.n = "16Ki:256Ki:x4"}, [GS_DEVICE_HOST] = {.n = "1Ki:16Ki:x4"}},
    .cost = cost_of,
    .state_size = sizeof(gs_nbody),
    .load = load,
    .call = call,
    .poison = poison,
    .check = check,
};
