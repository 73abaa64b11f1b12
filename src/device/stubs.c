/* Stubs that fail with a message, for the devices that this build lacks. */
#include "device/device.h"

#include "gemmscale_config.h"

const bool gs_device_built[GS_DEVICE_KINDS] = {
    [GS_DEVICE_CUDA] = GS_HAVE_CUDA, [GS_DEVICE_HOST] = GS_HAVE_CBLAS};

#if !GS_HAVE_CUDA
gs_status gs_cuda_count(int *count)
{
    *count = 0;
    return GS_FAIL(GS_ERR_INPUT, "this gemmscale was built without CUDA and NCCL");
}

gs_status gs_cuda_select(int ordinal)
{
    return gs_cuda_count(&ordinal);
}

gs_status gs_cuda_open(gs_device *device, int ordinal)
{
    (void)device;
    return gs_cuda_count(&ordinal);
}
#endif

#if !GS_HAVE_CBLAS
gs_status gs_host_open(gs_device *device, int threads)
{
    (void)device;
    (void)threads;
    return GS_FAIL(GS_ERR_INPUT, "this gemmscale was built without a CBLAS, so it has no host "
                                 "device; run it on GPUs, or rebuild it with OpenBLAS");
}
#endif
