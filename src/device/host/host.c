/* The host device: the CPU's own memory, with a CBLAS. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/text.h"
#include "device/arena.h"
#include "device/host/host_blas.h"
#include "device/host/host_tiled.h"
#include "device/microbench_ops.h"
#include "device/resources.h"
#include "device/topology.h"
#include "kernels/check/host.h"

/* Address space that a BLAS maps for each thread, and that the rest of a run takes. OpenBLAS does
 * not fail where it cannot have its part: it tries again for ever. */
#define THREAD_RESERVE (144 * GS_MIB)
#define RUN_RESERVE (192 * GS_MIB)

static gs_status attach(gs_device *device)
{
    gs_blas_set_threads(device->threads); /* OpenMP keeps the count for each thread */
    return GS_OK;
}

static void close_device(gs_device *device)
{
    gs_arena_free(device);
    free(device->workspace);
}

static void describe(gs_device *device, gs_provenance *provenance)
{
    (void)device;
    gs_provenance_add(provenance, "blas", "%s", gs_blas_name());
}

static gs_status free_memory(gs_device *device, int64_t *bytes)
{
    int ranks = (int)gs_max(1, device->node_ranks);
    int64_t node =
        gs_limit_memory() / 10 * 9; /* running out of memory kills here, where a GPU only refuses */
    int64_t own = gs_limit_address_space() - RUN_RESERVE - device->threads * THREAD_RESERVE;
    *bytes = own < node / ranks ? own * ranks : node;
    return GS_OK;
}

static gs_status allocate(gs_device *device, int64_t bytes, bool on_host, void **memory)
{
    (void)device;
    (void)on_host;
    bool huge = bytes >= 4 * GS_MIB;
    if (posix_memalign(memory, huge ? 2 * GS_MIB : 256, (size_t)bytes) != 0)
        return GS_FAIL(GS_ERR_RUN, "cannot allocate %s of host memory",
                       gs_format_bytes(bytes).text);
    if (huge) /* only a hint: transposing packs touch a new page with every row */
        madvise(*memory, (size_t)bytes, MADV_HUGEPAGE);
    return GS_OK;
}

static void release(gs_device *device, bool on_host, void *memory)
{
    (void)device;
    (void)on_host;
    free(memory);
}

static gs_status finish(gs_device *device, gs_lane lane)
{
    (void)device;
    (void)lane;
    return GS_OK;
}

static gs_status copy(gs_device *device, gs_lane lane, void *to, const void *from, int64_t bytes)
{
    memcpy(to, from, (size_t)bytes);
    return finish(device, lane);
}

static gs_status set_bytes(gs_device *device, void *memory, int value, int64_t bytes)
{
    (void)device;
    memset(memory, value, (size_t)bytes);
    return GS_OK;
}

static gs_status fill(gs_device *device, const gs_fill *job)
{
    (void)device;
    gs_host_fill(job);
    return GS_OK;
}

static gs_status probe(gs_device *device, const gs_probe *job)
{
    (void)device;
    gs_host_probe(job);
    return GS_OK;
}

static gs_status pack(gs_device *device, gs_lane lane, const gs_pack *job)
{
    gs_host_pack(job);
    return finish(device, lane);
}

static gs_status sum(gs_device *device, gs_lane lane, const gs_sum *job)
{
    gs_host_sum(job);
    return finish(device, lane);
}

struct gs_gemm {
    gs_gemm_shape shape;
};

static gs_status gemm_prepare(gs_device *device, const gs_gemm_shape *shape, gs_gemm **gemm)
{
    (void)device;
    if (gs_matrices_longest(&shape->matrices) > INT_MAX)
        return GS_FAIL(GS_ERR_RUN, "a side of a local product is 2^31 or more, beyond CBLAS; use "
                                   "more ranks");
    *gemm = malloc(sizeof **gemm);
    if (!*gemm)
        return GS_NO_MEMORY();
    (*gemm)->shape = *shape;
    return GS_OK;
}

/* A CBLAS has no narrow types, so those too go tile by tile. */
static gs_status multiply(gs_device *device, const gs_gemm *gemm, const gs_gemm_call *call)
{
    const gs_gemm_shape *shape = &gemm->shape;
    if (shape->fused || gs_type_is_narrow(shape->product.type)) {
        gs_gemm_call unswapped = *call;
        unswapped.a = shape->matrices.swapped ? call->b : call->a;
        unswapped.b = shape->matrices.swapped ? call->a : call->b;
        gs_host_tiled(&shape->product, &unswapped, device->workspace);
    } else {
        gs_blas_gemm(shape->product.type, &shape->matrices, call);
    }
    return GS_OK;
}

static void gemm_free(gs_gemm *gemm)
{
    free(gemm);
}

/* An event is the time of its recording: all work before it has ended by then. */
struct gs_event {
    double time;
};

static gs_status event_create(gs_event **event)
{
    *event = calloc(1, sizeof **event);
    return *event ? GS_OK : GS_NO_MEMORY();
}

static void event_free(gs_event *event)
{
    free(event);
}

static gs_status event_record(gs_device *device, gs_lane lane, gs_event *event)
{
    event->time = gs_now();
    return finish(device, lane);
}

static gs_status event_wait(gs_device *device, gs_lane lane, gs_event *event)
{
    (void)event;
    return finish(device, lane);
}

static gs_status event_happened(gs_event *event, bool *happened)
{
    (void)event;
    *happened = true;
    return GS_OK;
}

static gs_status event_seconds(gs_event *from, gs_event *to, double *seconds)
{
    *seconds = to->time - from->time;
    return GS_OK;
}

static const gs_device_ops host_ops = {
    .attach = attach,
    .close = close_device,
    .describe = describe,
    .free_memory = free_memory,
    .allocate = allocate,
    .release = release,
    .copy = copy,
    .set_bytes = set_bytes,
    .finish = finish,
    .fill = fill,
    .probe = probe,
    .pack = pack,
    .sum = sum,
    .gemm_prepare = gemm_prepare,
    .gemm = multiply,
    .gemm_free = gemm_free,
    .event_create = event_create,
    .event_free = event_free,
    .event_record = event_record,
    .event_wait = event_wait,
    .event_happened = event_happened,
    .event_seconds = event_seconds,
};

gs_status gs_host_open(gs_device *device, int threads)
{
    *device = (gs_device){.kind = GS_DEVICE_HOST, .name = "CPU", .threads = threads};
    char model[sizeof device->name];
    if (gs_text_read_line("/proc/cpuinfo", "model name\t:", model, sizeof model))
        gs_text_copy(device->name, sizeof device->name, model);
    struct utsname system;
    gs_text_copy(device->architecture, sizeof device->architecture,
                 uname(&system) == 0 ? system.machine : "unknown");
    if (!gs_text_read_line("/proc/cpuinfo", "vendor_id\t:", device->vendor, sizeof device->vendor))
        gs_text_copy(device->vendor, sizeof device->vendor, "unknown");
    for (int type = 0; type < GS_TYPE_COUNT; type++)
        device->has_type[type] = true;
    int64_t needed = RUN_RESERVE + threads * THREAD_RESERVE + 2 * GS_WORKSPACE_BYTES;
    if (gs_limit_address_space() < needed)
        return GS_FAIL(GS_ERR_INPUT,
                       "ulimit -v or -d leaves %s of memory, and %d BLAS thread%s need%s %s; raise "
                       "it, or run in a job and not on the login node",
                       gs_format_bytes(gs_max(0, gs_limit_address_space())).text, threads,
                       threads == 1 ? "" : "s", threads == 1 ? "s" : "",
                       gs_format_bytes(needed).text);
    GS_TRY(allocate(device, GS_WORKSPACE_BYTES, false, &device->workspace));
    const cpu_set_t cpus = gs_cpus_allowed();
    device->cache_bytes = gs_last_cache_bytes(&cpus);
    device->ops = &host_ops;
    device->suite = &gs_host_microbench_ops;
    return attach(device);
}
