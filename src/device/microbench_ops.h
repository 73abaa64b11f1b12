/* What `gemmscale kernels` needs of a device, beyond a plan's steps. All of it runs on the compute
 * lane. A kernel that this GPU cannot run fails with GS_ERR_INPUT. */
#ifndef GS_DEVICE_MICROBENCH_OPS_H
#define GS_DEVICE_MICROBENCH_OPS_H

#include "device/device.h"
#include "kernels/check/reference.h"
#include "kernels/minmax/minmax.h"
#include "kernels/nbody/nbody.h"
#include "kernels/wmma/wmma.h"

struct gs_suite_ops {
    /* Delays the lane, so that the host can queue work ahead of it. NULL where nothing queues. */
    gs_status (*hold)(gs_device *device, double seconds);
    /* Fills the cache with unchanged lines of `memory`, so that nothing waits to be written back.
     */
    gs_status (*flush)(gs_device *device, void *memory, int64_t bytes);

    /* Unlike the device's own copy, it does not wait. Host memory is that of `allocate`. */
    gs_status (*copy)(gs_device *device, void *to, const void *from, int64_t bytes);
    gs_status (*permute_plainly)(gs_device *device, const gs_pack *pack);
    gs_status (*minmax)(gs_device *device, const gs_minmax *job);
    gs_status (*nbody)(gs_device *device, const gs_nbody *job);
    gs_status (*wmma)(gs_device *device, const gs_wmma *job); /* NULL on the host */

    gs_status (*fill_keys)(gs_device *device, const gs_keys *keys);
    /* These two wait for their count, and use the workspace. */
    gs_status (*count_differences)(gs_device *device, const gs_fill *fill, int64_t *count);
    gs_status (*count_better)(gs_device *device, const gs_keys *keys, bool largest, int64_t winner,
                              int64_t *count);
};

extern const gs_suite_ops gs_host_suite_ops, gs_cuda_suite_ops;

#endif
