#include "faults.h"

#include <dlfcn.h>
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../unit/random.h"
#include "base/clock.h"
#include "base/text.h"
#include "comm/watchdog.h"
#include "device/microbench_ops.h"

static struct {
    const gs_device_ops *device;
    const gs_transport_ops *transport;
    const gs_microbench_ops *suite;
    gs_telemetry telemetry;
    gs_microbench_ops wrapped_suite;
    gs_device_ops wrapped_device;
    gs_transport_ops wrapped_transport;
    char kind[16];
    int number, allocations;
    double size;
    gs_type out_type;
    /* Scratch is set to NaN at loading, and again before the verified iteration. */
    atomic_bool has_run, verifying;
    atomic_int multiplies, transfers;
    atomic_int round;
    uint64_t random;
    int readings_left; /* before the made-up GPU throttles */
    void *shadows[GS_MAX_BUFFERS];
} f;

static bool strikes(const char *kind, int count)
{
    return f.verifying && strcmp(f.kind, kind) == 0 && count == f.number;
}

static bool is(const char *kind)
{
    return strcmp(f.kind, kind) == 0;
}

static void jitter(void)
{
    if (is("jitter") && draw(&f.random, 0, 1))
        gs_sleep(f.size * draw(&f.random, 1, 100) / 100);
}

static bool idles(void)
{
    return is("idle") && f.round == f.number;
}

static gs_status allocate(gs_device *device, int64_t bytes, bool on_host, void **memory)
{
    if (strcmp(f.kind, "memory") == 0 && f.allocations++ == f.number)
        bytes = (int64_t)1 << 60;
    return f.device->allocate(device, bytes, on_host, memory);
}

static gs_status set_bytes(gs_device *device, void *memory, int value, int64_t bytes)
{
    if (f.has_run && value != 0) {
        f.verifying = true;
        f.round += f.multiplies > 0;
        f.multiplies = f.transfers = 0;
    }
    return f.device->set_bytes(device, memory, value, bytes);
}

static gs_status gemm_prepare(gs_device *device, const gs_gemm_shape *shape, gs_gemm **gemm)
{
    f.out_type = shape->product.out_type;
    return f.device->gemm_prepare(device, shape, gemm);
}

static gs_status corrupt_element(gs_device *device, void *at)
{
    gs_format format = gs_format_of(f.out_type);
    gs_scalar stored;
    GS_TRY(f.device->copy(device, GS_LANE_COMPUTE, &stored, at, format.size));
    gs_scalar value = gs_load(format, &stored);
    value.re += f.size;
    gs_store(format, &stored, value);
    return f.device->copy(device, GS_LANE_COMPUTE, at, &stored, format.size);
}

static gs_status slow_gemm(gs_device *device, const gs_gemm *prepared, const gs_gemm_call *call)
{
    double start = gs_now();
    GS_TRY(f.device->gemm(device, prepared, call));
    double end = start + fmax(gs_now() - start, f.size) * (1 + f.number / 100.0);
    if (f.size > 0) /* paced ranks may share a core */
        gs_sleep(end - gs_now());
    /* A slow device keeps its core. After a sleep, it would wait for other work's time slice. */
    while (gs_now() < end)
        ;
    return GS_OK;
}

static gs_status gemm(gs_device *device, const gs_gemm *prepared, const gs_gemm_call *call)
{
    f.has_run = true;
    int count = f.multiplies++;
    if (is("late"))
        gs_sleep(f.size);
    jitter();
    if (strikes("crash", count))
        return GS_FAIL(GS_ERR_RUN, "injected failure of a multiply");
    if (!strikes("drop", count) && !idles())
        GS_TRY(f.device->gemm(device, prepared, call));
    return strikes("element", count) ? corrupt_element(device, call->c) : GS_OK;
}

static bool kernel_runs(void)
{
    f.has_run = true;
    f.multiplies++;
    return !idles();
}

static gs_status flip(gs_device *device, void *result)
{
    f.out_type = GS_F32;
    GS_TRY(f.device->finish(device, GS_LANE_COMPUTE)); /* the result may be in host memory */
    return is("flip") ? corrupt_element(device, (float *)result + f.number) : GS_OK;
}

static gs_status copy(gs_device *device, void *to, const void *from, int64_t bytes)
{
    GS_TRY(kernel_runs() ? f.suite->copy(device, to, from, bytes) : GS_OK);
    return flip(device, to);
}

static gs_status permute_plainly(gs_device *device, const gs_pack *job)
{
    GS_TRY(kernel_runs() ? f.suite->permute_plainly(device, job) : GS_OK);
    return flip(device, job->to);
}

static gs_status pack(gs_device *device, gs_lane lane, const gs_pack *job)
{
    GS_TRY(kernel_runs() ? f.device->pack(device, lane, job) : GS_OK);
    return flip(device, job->to);
}

static gs_status nbody(gs_device *device, const gs_nbody *job)
{
    GS_TRY(kernel_runs() ? f.suite->nbody(device, job) : GS_OK);
    return flip(device, job->forces);
}

static gs_status wmma(gs_device *device, const gs_wmma *job)
{
    GS_TRY(kernel_runs() ? f.suite->wmma(device, job) : GS_OK);
    return flip(device, job->c);
}

static gs_status minmax(gs_device *device, const gs_minmax *job)
{
    gs_minmax changed = *job;
    changed.count -= is("short");
    GS_TRY(kernel_runs() ? f.suite->minmax(device, &changed) : GS_OK);
    if (!is("next") || f.round != f.number)
        return GS_OK;
    int64_t index;
    GS_TRY(f.device->copy(device, GS_LANE_COMPUTE, &index, job->index, sizeof index));
    index = (index + 1) % job->count;
    return f.device->copy(device, GS_LANE_COMPUTE, job->index, &index, sizeof index);
}

static void wrap_suite(gs_device *device)
{
    f.wrapped_suite = *f.suite;
    f.wrapped_suite.copy = copy;
    f.wrapped_suite.permute_plainly = permute_plainly;
    f.wrapped_suite.nbody = nbody;
    f.wrapped_suite.wmma = wmma;
    f.wrapped_suite.minmax = minmax;
    if (is("idle") || is("flip")) /* a plan's packs are no multiplies */
        f.wrapped_device.pack = pack;
    device->suite = &f.wrapped_suite;
}

static gs_status make_up_gpu(gs_session *session, int readings)
{
    f.readings_left = readings;
    session->counts_energy = true;
    session->telemetry = gs_telemetry_of(dlopen("./nvml.so", RTLD_NOW), &f.readings_left);
    return session->telemetry.library ? GS_OK : GS_FAIL(GS_ERR_RUN, "%s", dlerror());
}

/* The peers must still get this rank's data, so the transfer runs on copies of its buffers. */
static gs_status make_shadows(gs_device *device, const gs_op *ops, int count, void *const *buffers)
{
    int64_t reach[GS_MAX_BUFFERS] = {0};
    for (const gs_op *op = ops; op < ops + count; op++) {
        bool pieces = op->kind == GS_OP_ALL_GATHER || op->kind == GS_OP_REDUCE_SCATTER;
        int64_t end = op->offset + op->count * (pieces ? op->group.size : 1);
        reach[op->buffer] = gs_max(reach[op->buffer], end * gs_types[op->type].size);
    }
    for (int b = 0; b < GS_MAX_BUFFERS; b++) {
        if (reach[b] == 0)
            continue;
        GS_TRY(f.device->allocate(device, reach[b], false, &f.shadows[b]));
        GS_TRY(f.device->copy(device, GS_LANE_COMM, f.shadows[b], buffers[b], reach[b]));
    }
    return GS_OK;
}

static int begin_transfer(void)
{
    int number = f.transfers++;
    while (strikes("stall", number)) {
        gs_unwatch(); /* like a frozen process, it says nothing itself */
        pause();
    }
    jitter();
    return number;
}

static gs_status copy_later(gs_transport *transport, const gs_plan *plan, const gs_step *step,
                            void *const *buffers)
{
    begin_transfer();
    return f.transport->copy(transport, plan, step, buffers);
}

static gs_status start(gs_transport *transport, const gs_op *ops, int count, void *const *buffers)
{
    if (!strikes("stale", begin_transfer()))
        return f.transport->start(transport, ops, count, buffers);
    GS_TRY(make_shadows(transport->device, ops, count, buffers));
    return f.transport->start(transport, ops, count, f.shadows);
}

gs_status faults_arm(gs_session *session, gs_transport_kind kind, const char *fault, double size)
{
    gs_transport *transport;
    GS_TRY(gs_session_transport(session, kind, 0, &transport));
    memset(&f, 0, sizeof f);
    f.wrapped_device = *(f.device = session->device.ops);
    f.wrapped_transport = *(f.transport = transport->ops);
    f.suite = session->device.suite;
    f.telemetry = session->telemetry;
    char *rest = strchr(fault, ':');
    bool struck = rest && strtol(rest + 1, &rest, 10) == session->world->rank;
    if (strncmp(fault, "nvml:", strlen("nvml:")) == 0)
        return make_up_gpu(session, struck ? (int)strtol(rest + 1, NULL, 10) : -1);
    if (!struck && strncmp(fault, "slow:", strlen("slow:")) != 0)
        return GS_OK;
    f.number = struck ? (int)strtol(rest + 1, NULL, 10) : 0;
    GS_TEXT_SET(f.kind, "%.*s", (int)strcspn(fault, ":"), fault);
    f.size = size;
    f.wrapped_device.allocate = allocate;
    f.wrapped_device.set_bytes = set_bytes;
    f.wrapped_device.gemm_prepare = gemm_prepare;
    f.wrapped_device.gemm = strcmp(f.kind, "slow") == 0 ? slow_gemm : gemm;
    f.wrapped_transport.start = start;
    f.wrapped_transport.copy = copy_later;
    f.random = (uint64_t)f.number;
    wrap_suite(&session->device);
    session->device.ops = &f.wrapped_device;
    transport->ops = &f.wrapped_transport;
    return GS_OK;
}

void faults_disarm(gs_session *session, gs_transport_kind kind)
{
    session->device.ops = f.device;
    session->device.suite = f.suite;
    session->telemetry = f.telemetry;
    session->transports[kind].ops = f.transport;
    for (int b = 0; b < GS_MAX_BUFFERS; b++)
        if (f.shadows[b])
            f.device->release(&session->device, false, f.shadows[b]);
}
