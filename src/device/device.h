/*
 * The interface of a device: memory, lanes of work, events, and the local steps of a plan.
 *
 * On a GPU a lane is a stream, and a call only queues its work unless it says that it waits. On the
 * host a call does its work at once, on the calling thread. Calls without a `lane` argument use the
 * compute lane. No call is collective. The description of a job, such as a gs_pack, is needed only
 * during the call, but the memory that it points at must last until the work has ended.
 */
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
typedef struct gs_microbench_ops gs_microbench_ops;
typedef struct gs_gemm gs_gemm; /* a multiply of one shape, ready to launch */

/* Every device has this much scratch memory or more, for whatever the compute lane is doing. */
#define GS_WORKSPACE_BYTES (12 * GS_MIB)

typedef struct {
    /*
     * Makes the device usable on the calling thread. Any thread but the one that opened the device
     * must call this before its first other call.
     */
    gs_status (*attach)(gs_device *device);
    /* Frees all that opening the device made, and its arena. The gs_device stays the caller's. */
    void (*close)(gs_device *device);
    /* Adds the versions of the device's libraries to `provenance`. */
    void (*describe)(gs_device *device, gs_provenance *provenance);
    /* Finds how many bytes are still free. Ranks that share this memory must share that amount. */
    gs_status (*free_memory)(gs_device *device, int64_t *bytes);

    /*
     * Allocates memory, which the caller passes to `release` with the same `on_host`. `on_host`
     * asks for host memory that the device copies from and to at full speed.
     */
    gs_status (*allocate)(gs_device *device, int64_t bytes, bool on_host, void **memory);
    void (*release)(gs_device *device, bool on_host, void *memory);
    /*
     * Copies between host or device memory, after the lane's earlier work, and waits for the copy.
     */
    gs_status (*copy)(gs_device *device, gs_lane lane, void *to, const void *from, int64_t bytes);
    /* Sets every byte to `value`, like memset. A value of 0xFF gives NaN in every type. */
    gs_status (*set_bytes)(gs_device *device, void *memory, int value, int64_t bytes);
    /* Waits until all the lane's work has ended. */
    gs_status (*finish)(gs_device *device, gs_lane lane);

    /*
     * `fill` writes an operand's random values, and `probe` multiplies an operand by the check's
     * vectors; see kernels/args.h. `pack` and `sum` run the plan's steps of those names; see
     * kernels/pack/. Only work on the compute lane may use the workspace.
     */
    gs_status (*fill)(gs_device *device, const gs_fill *fill);
    gs_status (*probe)(gs_device *device, const gs_probe *probe);
    gs_status (*pack)(gs_device *device, gs_lane lane, const gs_pack *pack);
    gs_status (*sum)(gs_device *device, gs_lane lane, const gs_sum *sum);
    /*
     * Chooses the kernel for a shape, before the timed loop. The caller frees `*gemm` with
     * `gemm_free`; after a failure there is nothing to free.
     */
    gs_status (*gemm_prepare)(gs_device *device, const gs_gemm_shape *shape, gs_gemm **gemm);
    /* Runs a prepared multiply on the matrices of `call`, which must have the shape's alignment. */
    gs_status (*gemm)(gs_device *device, const gs_gemm *gemm, const gs_gemm_call *call);
    void (*gemm_free)(gs_gemm *gemm);
    /*
     * Writes the names of the library's kernels for a shape into the caller's `names`, with the
     * library's own preference first. The function is NULL where the library offers no choice.
     */
    gs_status (*gemm_kernels)(gs_device *device, const gs_gemm_shape *shape,
                              gs_setting names[GS_MAX_KERNELS], int *count);

    /* Makes an event, which the caller frees with `event_free`. It may be recorded many times. */
    gs_status (*event_create)(gs_event **event);
    void (*event_free)(gs_event *event);
    /* Makes the event happen once the lane's earlier work has ended. */
    gs_status (*event_record)(gs_device *device, gs_lane lane, gs_event *event);
    /*
     * Makes the lane's later work wait until the event has happened. The event must have been
     * recorded already.
     */
    gs_status (*event_wait)(gs_device *device, gs_lane lane, gs_event *event);
    /* Tells, without waiting, whether a recorded event has happened. */
    gs_status (*event_happened)(gs_event *event, bool *happened);
    /* Finds the time between two events, which must both have happened. */
    gs_status (*event_seconds)(gs_event *from, gs_event *to, double *seconds);

    /*
     * NULL on the host. What is queued on `side_stream` between these two calls belongs to the
     * communication lane, but runs beside what that lane's own stream gets meanwhile.
     */
    gs_status (*fork_comm)(gs_device *device);
    gs_status (*join_comm)(gs_device *device);
} gs_device_ops;

/* See device/arena.h. */
typedef struct {
    char *memory;
    int64_t bytes, used;
    int buffers; /* the number of buffers that were taken, and not yet given back */
    /*
     * If a transport allocated the memory, gs_arena_free calls `release` with `owner` to free it.
     */
    void (*release)(void *owner, void *memory);
    void *owner;
} gs_arena;

struct gs_device {
    const gs_device_ops *ops;
    /* The further operations that `gemmscale kernels` needs; see device/microbench_ops.h. */
    const gs_microbench_ops *suite;
    gs_device_kind kind;
    char name[96], vendor[32], architecture[32];
    /* Such as cublas=13.1.0; set where the library offers a choice of kernels. */
    char library[32];
    char uuid[48], pci[24]; /* empty on the host */
    bool has_type[GS_TYPE_COUNT];
    int threads;         /* of the BLAS; 0 on a GPU */
    int64_t cache_bytes; /* a GPU's L2 cache, or the host's last-level cache; 0 if unknown */
    /* The seconds of load at the power limit, and when that load ended; see run/heat.h. */
    double heat_s, heated_at;
    int node_ranks;      /* host: the ranks that share its memory; 0 counts as 1 */
    int visible;         /* cuda: the GPUs that this rank sees */
    int multiprocessors; /* cuda */
    gs_arena arena;
    void *workspace;
    void *stream[GS_LANES]; /* cudaStream_t, for the transport; NULL on the host */
    void *side_stream;      /* likewise; see `fork_comm` */
    /* The implementation's own state, which `close` frees. */
    void *context;
};

/* Which kinds of device this build has. */
extern const bool gs_device_built[GS_DEVICE_KINDS];

/*
 * Each opens a device in the caller's `device`: the host with `threads` BLAS threads, or the GPU
 * with that CUDA ordinal. The caller ends with `ops->close`; after a failure there is nothing to
 * close.
 */
gs_status gs_host_open(gs_device *device, int threads);
gs_status gs_cuda_open(gs_device *device, int ordinal);

/* Counts the visible GPUs. Fails, with the reason, if there is none to use. */
gs_status gs_cuda_count(int *count);

/*
 * Returns words for the message that tells a user how to rebuild. They name the older CUDA that is
 * needed for a compute capability such as 70, and are empty if the newest CUDA supports it.
 */
static inline const char *gs_cuda_toolkit_advice(int capability)
{
    return capability < 75 ? "CUDA 12, since CUDA 13 starts at architecture 75, and " : "";
}

/* Makes that GPU the current one, for the libraries that start later. */
gs_status gs_cuda_select(int ordinal);

#endif
