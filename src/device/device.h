/* A device: memory, two lanes of work, events, and the local steps of a plan.
 *
 * On a GPU a lane is a stream, and calls only queue work. On the host they do it at once, on the
 * calling thread. Calls without a lane use the compute lane. */
#ifndef GS_DEVICE_DEVICE_H
#define GS_DEVICE_DEVICE_H

#include "base/sizes.h"
#include "device/gemm.h"
#include "kernels/args.h"
#include "kernels/pack/pack.h"
#include "kernels/pack/sum.h"
#include "plan/machine.h"
#include "record/provenance.h"
#include "record/tuning.h"

typedef struct gs_device gs_device;
typedef struct gs_event gs_event;
typedef struct gs_suite_ops gs_suite_ops;
typedef struct gs_gemm gs_gemm; /* a multiply of one shape, ready to launch */

/* Every device has this much scratch memory or more, for whatever the compute lane is doing. */
#define GS_WORKSPACE_BYTES (12 * GS_MIB)

typedef struct {
    /* A second thread calls this before anything else. */
    gs_status (*attach)(gs_device *device);
    void (*close)(gs_device *device);
    void (*describe)(gs_device *device, gs_provenance *provenance);
    /* What all ranks that share the device's memory may still allocate, together. */
    gs_status (*free_memory)(gs_device *device, int64_t *bytes);

    /* `on_host` asks for host memory that the device copies from and to at full speed. */
    gs_status (*allocate)(gs_device *device, int64_t bytes, bool on_host, void **memory);
    void (*release)(gs_device *device, bool on_host, void *memory);
    /* Between any two places, after the lane's earlier work. It returns when the copy has ended. */
    gs_status (*copy)(gs_device *device, gs_lane lane, void *to, const void *from, int64_t bytes);
    /* All ones is NaN in every type. */
    gs_status (*set_bytes)(gs_device *device, void *memory, int value, int64_t bytes);
    gs_status (*finish)(gs_device *device, gs_lane lane);

    gs_status (*fill)(gs_device *device, const gs_fill *fill);
    gs_status (*probe)(gs_device *device, const gs_probe *probe);
    gs_status (*pack)(gs_device *device, gs_lane lane, const gs_pack *pack);
    gs_status (*sum)(gs_device *device, const gs_sum *sum);
    gs_status (*gemm_prepare)(gs_device *device, const gs_gemm_shape *shape, gs_gemm **gemm);
    gs_status (*gemm)(gs_device *device, const gs_gemm *gemm, const gs_gemm_call *call);
    void (*gemm_free)(gs_gemm *gemm);
    /* The library's kernels for a shape, its favourite first. NULL where it offers no choice. */
    gs_status (*gemm_kernels)(gs_device *device, const gs_gemm_shape *shape,
                              gs_setting names[GS_MAX_KERNELS], int *count);

    gs_status (*event_create)(gs_event **event);
    void (*event_free)(gs_event *event);
    gs_status (*event_record)(gs_device *device, gs_lane lane, gs_event *event);
    /* Holds the lane back until an event has happened. It must have been recorded already. */
    gs_status (*event_wait)(gs_device *device, gs_lane lane, gs_event *event);
    gs_status (*event_happened)(gs_event *event, bool *happened);
    gs_status (*event_seconds)(gs_event *from, gs_event *to, double *seconds);
} gs_device_ops;

/* See device/arena.h. */
typedef struct {
    char *memory;
    int64_t bytes, used;
    int buffers; /* that are in use */
} gs_arena;

struct gs_device {
    const gs_device_ops *ops;
    const gs_suite_ops *suite;
    gs_device_kind kind;
    char name[96], vendor[32], architecture[32];
    char library[32];       /* with a choice of kernels: its name and version, as cublas=13.1.0 */
    char uuid[48], pci[24]; /* empty on the host */
    bool has_type[GS_TYPE_COUNT];
    int threads;              /* of the BLAS; 0 on a GPU */
    int64_t cache_bytes;      /* a GPU's L2, or the host's last level; 0 if unknown */
    double heat_s, heated_at; /* of load at its power limit, and when that ended; see run/heat.h */
    int node_ranks;           /* host: the ranks that share its memory; 0 is 1 */
    int visible;              /* cuda: the GPUs that this rank sees */
    gs_arena arena;
    void *workspace;
    void *stream[GS_LANES]; /* cudaStream_t, for the transport; NULL on the host */
    void *context;
};

/* Which kinds this build has. */
extern const bool gs_device_built[GS_DEVICE_KINDS];

/* After a failure there is nothing to close. */
gs_status gs_host_open(gs_device *device, int threads);
gs_status gs_cuda_open(gs_device *device, int ordinal);

/* Fails, with the reason, unless there is a GPU to use. */
gs_status gs_cuda_count(int *count);

/* What a message adds where the newest CUDA cannot compile for a compute capability, such as 70. */
static inline const char *gs_cuda_toolkit_advice(int capability)
{
    return capability < 75 ? "CUDA 12, since CUDA 13 starts at architecture 75, and " : "";
}

/* Makes that GPU the current one, for the libraries that start later. */
gs_status gs_cuda_select(int ordinal);

#endif
