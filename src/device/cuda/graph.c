#include "device/cuda/graph.h"

#include "gemmscale_config.h"

#if GS_HAVE_CUDA
#include "device/cuda/cuda_check.h"

gs_status gs_graph_begin(gs_device *device, gs_lane lane)
{
    /* NCCL's other threads may call CUDA meanwhile, which the global mode would forbid. */
    return CUDA(cudaStreamBeginCapture, device->stream[lane], cudaStreamCaptureModeThreadLocal);
}

gs_status gs_graph_end(gs_device *device, gs_lane lane, gs_graph **graph)
{
    cudaGraph_t captured;
    cudaGraphExec_t ready = NULL;
    GS_TRY(CUDA(cudaStreamEndCapture, device->stream[lane], &captured));
    gs_status status = CUDA(cudaGraphInstantiateWithFlags, &ready, captured,
                            cudaGraphInstantiateFlagUseNodePriority);
    cudaGraphDestroy(captured);
    *graph = (gs_graph *)ready;
    return status;
}

gs_status gs_graph_record(gs_device *device, gs_lane lane, gs_event *event)
{
    return CUDA(cudaEventRecordWithFlags, (cudaEvent_t)event, device->stream[lane],
                cudaEventRecordExternal);
}

gs_status gs_graph_launch(gs_device *device, gs_lane lane, gs_graph *graph)
{
    return CUDA(cudaGraphLaunch, (cudaGraphExec_t)graph, device->stream[lane]);
}

void gs_graph_free(gs_graph *graph)
{
    if (graph)
        cudaGraphExecDestroy((cudaGraphExec_t)graph);
}
#else
gs_status gs_graph_begin(gs_device *device, gs_lane lane)
{
    (void)device;
    (void)lane;
    return GS_FAIL(GS_ERR_INPUT, "this gemmscale was built without CUDA and NCCL");
}

gs_status gs_graph_end(gs_device *device, gs_lane lane, gs_graph **graph)
{
    *graph = NULL;
    return gs_graph_begin(device, lane);
}

gs_status gs_graph_record(gs_device *device, gs_lane lane, gs_event *event)
{
    (void)event;
    return gs_graph_begin(device, lane);
}

gs_status gs_graph_launch(gs_device *device, gs_lane lane, gs_graph *graph)
{
    (void)graph;
    return gs_graph_begin(device, lane);
}

void gs_graph_free(gs_graph *graph)
{
    (void)graph;
}
#endif
