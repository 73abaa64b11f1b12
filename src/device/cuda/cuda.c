/* The cuda device: one GPU, with a stream for each lane. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "device/arena.h"
#include "device/cuda/cuda_blas.h"
#include "device/cuda/cuda_check.h"
#include "device/microbench_ops.h"
#include "kernels/check/launchers.h"
#include "kernels/fused/fused.h"
#include "kernels/pack/pack_gpu.h"

#define LIBRARY "cublas="

gs_status gs_cuda_count(int *count)
{
    int driver = 0;
    *count = 0;
    cudaDriverGetVersion(&driver);
    if (driver == 0)
        return GS_FAIL(GS_ERR_RUN, "there is no NVIDIA driver");
    GS_TRY(CUDA(cudaGetDeviceCount, count));
    return *count > 0 ? GS_OK : GS_FAIL(GS_ERR_RUN, "CUDA sees no GPU");
}

gs_status gs_cuda_select(int ordinal)
{
    return CUDA(cudaSetDevice, ordinal); /* since CUDA 12, this also makes its context */
}

static gs_status attach(gs_device *device)
{
    const gs_cuda_context *context = device->context;
    return gs_cuda_select(context->ordinal);
}

static void close_device(gs_device *device)
{
    gs_cuda_context *context = device->context;
    gs_arena_free(device);
    cudaFree(device->workspace);
    if (context->blas)
        cublasLtDestroy(context->blas);
    for (int lane = 0; lane < GS_LANES; lane++)
        if (device->stream[lane])
            cudaStreamDestroy(device->stream[lane]);
    if (device->side_stream)
        cudaStreamDestroy(device->side_stream);
    if (context->reached)
        cudaEventDestroy(context->reached);
    free(context);
}

static void describe(gs_device *device, gs_provenance *provenance)
{
    int runtime = 0;
    cudaRuntimeGetVersion(&runtime);
    gs_provenance_add(provenance, "cuda_version", "%d.%d", runtime / 1000, runtime % 1000 / 10);
    gs_provenance_add(provenance, "cublas_version", "%s", device->library + strlen(LIBRARY));
}

static gs_status free_memory(gs_device *device, int64_t *bytes)
{
    (void)device;
    size_t available, total;
    GS_TRY(CUDA(cudaMemGetInfo, &available, &total));
    *bytes = (int64_t)available;
    return GS_OK;
}

static gs_status allocate(gs_device *device, int64_t bytes, bool on_host, void **memory)
{
    (void)device;
    /* NCCL reads whole words, and compute-sanitizer would take the last for an overrun. */
    bytes = gs_round_up(bytes, 16);
    gs_status status = on_host ? CUDA(cudaMallocHost, memory, (size_t)bytes)
                               : CUDA(cudaMalloc, memory, (size_t)bytes);
    if (status != GS_OK)
        gs_error_set("cannot allocate %s: %s", gs_format_bytes(bytes).text, gs_error());
    return status;
}

static void release(gs_device *device, bool on_host, void *memory)
{
    (void)device;
    (on_host ? cudaFreeHost : cudaFree)(memory);
}

static gs_status finish(gs_device *device, gs_lane lane)
{
    return CUDA(cudaStreamSynchronize, device->stream[lane]);
}

static gs_status copy(gs_device *device, gs_lane lane, void *to, const void *from, int64_t bytes)
{
    GS_TRY(CUDA(cudaMemcpyAsync, to, from, (size_t)bytes, cudaMemcpyDefault, device->stream[lane]));
    return finish(device, lane);
}

static gs_status set_bytes(gs_device *device, void *memory, int value, int64_t bytes)
{
    return CUDA(cudaMemsetAsync, memory, value, (size_t)bytes, device->stream[GS_LANE_COMPUTE]);
}

static gs_status fill(gs_device *device, const gs_fill *job)
{
    return CUDA(gs_gpu_fill, job, device->stream[GS_LANE_COMPUTE]);
}

static gs_status probe(gs_device *device, const gs_probe *job)
{
    return CUDA(gs_gpu_probe, job, device->stream[GS_LANE_COMPUTE]);
}

static gs_status pack(gs_device *device, gs_lane lane, const gs_pack *job)
{
    return CUDA(gs_gpu_pack, job, device->stream[lane]);
}

static gs_status sum(gs_device *device, gs_lane lane, const gs_sum *job)
{
    return CUDA(gs_gpu_sum, job, device->workspace,
                lane == GS_LANE_COMPUTE ? GS_CUDA_WORKSPACE_BYTES : 0, device->stream[lane]);
}

/* Exactly one of the two is set. */
struct gs_gemm {
    gs_cublas_plan *library;
    gs_fused *fused;
};

static gs_status gemm_prepare(gs_device *device, const gs_gemm_shape *shape, gs_gemm **gemm)
{
    gs_gemm *made = calloc(1, sizeof *made);
    if (!made)
        return GS_NO_MEMORY();
    const gs_fused_use use = {GS_CUDA_WORKSPACE_BYTES, shape->reserved_sms, shape->reads_c};
    gs_status status =
        shape->fused ? CUDA(gs_fused_prepare, &shape->product, shape->alignment, use, &made->fused)
                     : gs_cublas_prepare(device, shape, &made->library);
    if (status == GS_OK)
        *gemm = made;
    else
        free(made);
    return status;
}

static gs_status multiply(gs_device *device, const gs_gemm *gemm, const gs_gemm_call *call)
{
    if (gemm->library)
        return gs_cublas_gemm(device, gemm->library, call);
    return CUDA(gs_fused_run, gemm->fused, call->a, call->b, call->c, call->alpha, call->beta,
                device->workspace, device->stream[GS_LANE_COMPUTE]);
}

static void gemm_free(gs_gemm *gemm)
{
    if (gemm->library)
        gs_cublas_free(gemm->library);
    else
        gs_fused_free(gemm->fused);
    free(gemm);
}

static gs_status event_create(gs_event **event)
{
    cudaEvent_t made;
    GS_TRY(CUDA(cudaEventCreate, &made));
    *event = (gs_event *)made;
    return GS_OK;
}

static void event_free(gs_event *event)
{
    cudaEventDestroy((cudaEvent_t)event);
}

static gs_status event_record(gs_device *device, gs_lane lane, gs_event *event)
{
    return CUDA(cudaEventRecord, (cudaEvent_t)event, device->stream[lane]);
}

static gs_status event_wait(gs_device *device, gs_lane lane, gs_event *event)
{
    return CUDA(cudaStreamWaitEvent, device->stream[lane], (cudaEvent_t)event, 0);
}

static gs_status event_happened(gs_event *event, bool *happened)
{
    cudaError_t state = cudaEventQuery((cudaEvent_t)event);
    *happened = state == cudaSuccess;
    return state == cudaErrorNotReady ? GS_OK : checked(state, "cudaEventQuery");
}

static gs_status event_seconds(gs_event *from, gs_event *to, double *seconds)
{
    float milliseconds;
    GS_TRY(CUDA(cudaEventElapsedTime, &milliseconds, (cudaEvent_t)from, (cudaEvent_t)to));
    *seconds = milliseconds * 1e-3;
    return GS_OK;
}

static gs_status follow(const gs_cuda_context *context, cudaStream_t later, cudaStream_t earlier)
{
    GS_TRY(CUDA(cudaEventRecord, context->reached, earlier));
    return CUDA(cudaStreamWaitEvent, later, context->reached, 0);
}

static gs_status fork_comm(gs_device *device)
{
    return follow(device->context, device->side_stream, device->stream[GS_LANE_COMM]);
}

static gs_status join_comm(gs_device *device)
{
    return follow(device->context, device->stream[GS_LANE_COMM], device->side_stream);
}

static const gs_device_ops cuda_ops = {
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
    .gemm_kernels = gs_cublas_kernels,
    .event_create = event_create,
    .event_free = event_free,
    .event_record = event_record,
    .event_wait = event_wait,
    .event_happened = event_happened,
    .event_seconds = event_seconds,
    .fork_comm = fork_comm,
    .join_comm = join_comm,
};

static gs_status identify(gs_device *device, gs_cuda_context *context)
{
    struct cudaDeviceProp gpu;
    GS_TRY(CUDA(cudaGetDeviceProperties, &gpu, context->ordinal));
    GS_TRY(CUDA(cudaDeviceGetPCIBusId, device->pci, sizeof device->pci, context->ordinal));
    device->multiprocessors = gpu.multiProcessorCount;
    device->cache_bytes = gpu.l2CacheSize;
    gs_text_copy(device->name, sizeof device->name, gpu.name);
    gs_text_copy(device->vendor, sizeof device->vendor, GS_GPU_VENDOR);
    GS_TEXT_SET(device->architecture, "sm_%d%d", gpu.major, gpu.minor);
    int blas = (int)cublasLtGetVersion();
    GS_TEXT_SET(device->library, LIBRARY "%d.%d.%d", blas / 10000, blas / 100 % 100, blas % 100);
    gs_text_copy(device->uuid, sizeof device->uuid, "GPU");
    for (int i = 0; i < GS_COUNT(gpu.uuid.bytes); i++)
        GS_TEXT_SET(device->uuid, "%s%s%02x", device->uuid,
                    i % 2 == 0 && i != 2 && i <= 10 ? "-" : "", (uint8_t)gpu.uuid.bytes[i]);

    /* Without these tensor cores cuBLAS would refuse, or time another type under this one's name.
     */
    static const int needs[GS_TYPE_COUNT] = {[GS_TF32] = 80, [GS_BF16] = 80, [GS_FP8] = 89};
    int capability = 10 * gpu.major + gpu.minor;
    for (int type = 0; type < GS_TYPE_COUNT; type++)
        device->has_type[type] = capability >= needs[type];
    if (gs_gpu_check() != cudaSuccess)
        return GS_FAIL(GS_ERR_RUN,
                       "this build cannot run on the %s (%s); rebuild it with %s"
                       "-DCMAKE_CUDA_ARCHITECTURES=%d",
                       device->name, cudaGetErrorString(cudaGetLastError()),
                       gs_cuda_toolkit_advice(capability), capability);
    return GS_OK;
}

static gs_status create_stream(int priority, void **stream)
{
    return CUDA(cudaStreamCreateWithPriority, (cudaStream_t *)stream, cudaStreamNonBlocking,
                priority);
}

static gs_status start(gs_device *device, gs_cuda_context *context)
{
    GS_TRY(attach(device));
    GS_TRY(identify(device, context));
    int priority[GS_ACTIVITIES]; /* transfers get the highest, or they would queue behind a GEMM */
    GS_TRY(CUDA(cudaDeviceGetStreamPriorityRange, &priority[GS_COMPUTATION],
                &priority[GS_COMMUNICATION]));
    for (gs_lane lane = GS_LANE_COMPUTE; (int)lane < GS_LANES; lane++)
        GS_TRY(create_stream(priority[gs_lane_activity(lane)], &device->stream[lane]));
    GS_TRY(create_stream(priority[GS_COMMUNICATION], &device->side_stream));
    GS_TRY(CUDA(cudaEventCreateWithFlags, &context->reached, cudaEventDisableTiming));
    GS_TRY(allocate(device, GS_CUDA_WORKSPACE_BYTES, false, &device->workspace));
    return gs_cublas_open(context);
}

gs_status gs_cuda_open(gs_device *device, int ordinal)
{
    gs_cuda_context *context = calloc(1, sizeof *context);
    if (!context)
        return GS_NO_MEMORY();
    context->ordinal = ordinal;
    *device =
        (gs_device){.suite = &gs_cuda_microbench_ops, .kind = GS_DEVICE_CUDA, .context = context};
    gs_status status = start(device, context);
    if (status == GS_OK)
        device->ops = &cuda_ops;
    else
        close_device(device);
    return status;
}
