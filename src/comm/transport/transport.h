/* A transport carries out a plan's transfers, on the device's communication lane. */
#ifndef GS_COMM_TRANSPORT_TRANSPORT_H
#define GS_COMM_TRANSPORT_TRANSPORT_H

#include "comm/transport/call.h"
#include "comm/world.h"
#include "device/device.h"

typedef enum { GS_TRANSPORT_NCCL, GS_TRANSPORT_MPI } gs_transport_kind;
enum { GS_TRANSPORT_KINDS = GS_TRANSPORT_MPI + 1 };
extern const char *const gs_transport_names[GS_TRANSPORT_KINDS];

enum { GS_NCCL_CHOOSES = -1 }; /* in place of a count of CTAs */

typedef struct gs_transport gs_transport;

typedef enum { GS_TRANSFER_DONE, GS_TRANSFER_MOVING, GS_TRANSFER_WAITING } gs_transfer_state;

typedef struct {
    /* If so, `start` queues the whole transfer on the lane's stream, and `poll` only looks for
     * errors. If not, the lane must be idle at `start`, and data moves during `poll`. */
    bool stream_ordered;
    /* Collective. Readies the groups along the grid's axes. */
    gs_status (*connect)(gs_transport *transport, gs_grid grid);
    /* `ops` and the plan's `buffers` stay valid until the transfer is done. */
    gs_status (*start)(gs_transport *transport, const gs_op *ops, int count, void *const *buffers);
    /* The same for calls, which are all in one group and run at once. */
    gs_status (*call)(gs_transport *transport, const gs_call *calls, int count);
    gs_status (*poll)(gs_transport *transport, gs_transfer_state *state);
    void (*close)(gs_transport *transport); /* collective */

    /* Only nccl has the rest. While this is on, calls are held back, to be launched as one. */
    gs_status (*aggregate)(gs_transport *transport, bool on);
    /* Collective. While this is on, sends and receives between the ranks of a node take a
     * communicator of that node alone. */
    gs_status (*separate_nodes)(gs_transport *transport, bool on);
} gs_transport_ops;

struct gs_transport {
    const gs_transport_ops *ops; /* NULL until it is open */
    gs_world *world;
    gs_device *device;
    int multiprocessors; /* that its kernels take from the GEMM, on the grid connected last */
    int channels;        /* nccl: the same where its log confirms it, else 0 */
    void *context;
};

typedef struct {
    int64_t message_bytes; /* mpi: the longest message */
    bool staged;           /* mpi: messages pass through host memory of ours */
    bool staging_forced;   /* mpi: the user asked for that */
    bool gpus_shared;      /* nccl: some ranks have the same GPU */
    int ctas;              /* nccl: a count, or GS_NCCL_CHOOSES */
} gs_transport_settings;

/* Collective. */
gs_status gs_transport_open(gs_transport *transport, gs_transport_kind kind, gs_world *world,
                            gs_device *device, const gs_transport_settings *settings);

/* Collective. The MPI library's own collectives, in `group` and in those parallel to it. They have
 * only `call`, `poll` and `close`, and take counts up to INT_MAX. */
gs_status gs_mpi_collectives_open(gs_transport *transport, gs_world *world, gs_device *device,
                                  gs_group group);
bool gs_mpi_reduces(gs_datatype type, gs_reduction reduction);

/* The transports' own parts of gs_transport_open, and their facts. */
gs_status gs_mpi_open(gs_transport *transport, const gs_transport_settings *settings);
gs_status gs_nccl_open(gs_transport *transport, const gs_transport_settings *settings);
bool gs_mpi_takes_gpu_memory(void);
/* What to ask NCCL for. `wanted` is a count, GS_NCCL_CHOOSES, or 0 for the default. NCCL's own
 * variables win over a count. */
int gs_nccl_ctas(int wanted);
bool gs_nccl_ctas_are_set(void);
/* Reductions in fp8 take NCCL 2.24 and a GPU of architecture 90. */
bool gs_nccl_reduces(const gs_device *device, gs_datatype type);
void gs_nccl_describe(gs_provenance *provenance);

#endif
