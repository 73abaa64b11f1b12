/* What planning needs to know of the machine. Every rank must plan with the same values. */
#ifndef GS_PLAN_MACHINE_H
#define GS_PLAN_MACHINE_H

#include <stdint.h>

#include "base/types.h"
#include "plan/machines/machine_file.h"
#include "plan/transport_kind.h"

typedef enum { GS_DEVICE_CUDA, GS_DEVICE_HOST } gs_device_kind;
enum { GS_DEVICE_KINDS = GS_DEVICE_HOST + 1 };
extern const char *const gs_device_names[GS_DEVICE_KINDS];

#define GS_NO_LIMIT INT64_MAX

/*
 * The speed of the GEMM library. `rate` is the bytes per second of a memory-bound product, and
 * `matrix_s` is the fixed cost of each matrix in a batch.
 */
typedef struct {
    double rate, matrix_s;
    /* The library first copies both inputs, and that does not overlap its arithmetic. */
    bool packs;
    int64_t tile; /* the side of its smallest efficient tile; sizes are padded to it */
    /* The share of time that is added where rows do not start and end on a 16-byte boundary. */
    double unaligned[GS_TYPE_COUNT];
    /*
     * The types whose first operand is best with k fastest, if its rows are then 16-byte aligned.
     */
    bool along_k[GS_TYPE_COUNT];
    /* The share of time that is added where k is fastest in neither input. */
    double across_k[GS_TYPE_COUNT];
    double both_along_k[GS_TYPE_COUNT]; /* the share added where k is fastest in both inputs */
    /* The share of time that is added where k is less than `deep`, and the kernel is slower. */
    double shallow[GS_TYPE_COUNT];
    int64_t deep;
    /*
     * The share of time that is added where k exceeds `too_deep`. Thread blocks then drift apart
     * along k, and share less of the cache.
     */
    double drifting[GS_TYPE_COUNT];
    int64_t too_deep;
    /*
     * The size of one wave, which is the tiles of C that the device computes at once. It is their
     * number of elements, times the bytes of an input element.
     */
    double wave;
} gs_library_rates;

typedef struct {
    double rate, matrix_s, flops[GS_TYPE_COUNT];
    /* The share of time that is added where an input cannot be read in vectors. */
    double unaligned[GS_TYPE_COUNT];
    double crosswise; /* the share added where the inputs run along different indices of k */
} gs_fused_rates;

/* Bytes per second in each direction, and the time of one hop of a short message. */
typedef struct {
    double rate, latency_s;
} gs_hop_rates;

typedef struct {
    /* `within` is one rank's link inside its node, and `between` a whole node's to the others. */
    gs_hop_rates within, between;
    /* The seconds that a rank's multiplies lose for each byte that it moves. */
    double interference_s;
    /* The most bytes per second that one CTA of a kernel moves; 0 if that is no limit. */
    double cta_rate;
    bool direct; /* as in gs_transport_traits */
} gs_network;

typedef struct {
    int ranks; /* on the fullest node */
    /*
     * Consecutive ranks share a node in runs of this many. With `round_robin`, each node gets this
     * many.
     */
    int together;
    bool round_robin;
} gs_nodes;

enum { GS_SHAPE_AXES = 6 };

/*
 * One measured plan: its local steps took `factor` times as long as the typical rates predict.
 * `shape` holds the coordinates by which similar plans are found; see gs_local_shape.
 */
typedef struct {
    gs_type type;
    double shape[GS_SHAPE_AXES], factor;
} gs_speed;

typedef struct {
    int64_t memory;    /* bytes that a rank may allocate, or GS_NO_LIMIT */
    int64_t min_chunk; /* the thinnest panel or tile that is cut for the sake of overlap alone */
    int64_t deepest;   /* the deepest panel that `auto` tries; it bounds the panel buffers */
    /*
     * fp8 products need k fastest in A and B, and n and k padded to a multiple of this; 0 if not.
     */
    int64_t fp8_pad_multiple;
    gs_nodes nodes;
    /* Whether ranks share a GPU. Only one runs at a time, and none sends and receives at once. */
    bool shared_gpu;

    bool kernels, copy_engines; /* what can carry transfers, as in gs_transport_traits */
    bool old_nccl;              /* it is from before 2.29 */

    const gs_machine_file *file; /* where the rates are from; NULL for the host */
    bool in_domain;              /* NVLink joins all the nodes of the job */

    /* Typical rates. A plan's steps may depend on these, so calibration leaves them alone. */
    double flops[GS_TYPE_COUNT];
    double copy_rate, port_rate; /* bytes per second; the second is a rank's share of the network */
    /* The time of a pack that changes the fastest index, relative to a copy. */
    double turning;
    double launch_s; /* the fixed cost of a step */
    /* The share of time that is added to a multiply for each CTA that it leaves to transfers. */
    double beside;
    gs_library_rates library;
    gs_fused_rates fused;

    /* Calibration replaces the fields below with measured values. */
    gs_network network;
    bool network_known; /* the rate between nodes was measured or given */
    const gs_speed *speeds;
    int speed_count;
} gs_machine;

/* Returns a machine with typical rates, and nodes of a typical size. For GPUs that is dgx-h100. */
gs_machine gs_machine_typical(gs_device_kind kind, int64_t memory);

/* Returns the typical machine with the figures of `file`, unless that is NULL or this is the host.
 */
gs_machine gs_machine_described(gs_device_kind kind, const gs_machine_file *file, int64_t memory);

/* Puts NVLink between the nodes of a job of `ranks` that fits one of the machine's domains. */
void gs_machine_set_job(gs_machine *machine, int ranks);

/* Sets `kernels`, `copy_engines` and `network.direct` from the transport's traits. */
void gs_machine_set_transport(gs_machine *machine, gs_transport_kind transport);

/* Replaces the machine's nodes, and gives each a typical network rate for its number of ranks. */
void gs_machine_set_nodes(gs_machine *machine, gs_nodes nodes);

/* Returns nodes of `ranks` ranks each, which are filled one after the other. */
static inline gs_nodes gs_nodes_of(int ranks)
{
    return (gs_nodes){.ranks = ranks, .together = ranks};
}

/*
 * Describes the nodes of a running job. `node_of` gives each rank the first rank of its node, and
 * `fullest` is the most ranks on one node.
 */
gs_nodes gs_nodes_found(const int *node_of, int ranks, int fullest);

/* Returns the most channels that NCCL gives the sends to one peer on another node. */
static inline int gs_machine_peer_channels(const gs_machine *machine)
{
    return machine->old_nccl ? 2 : 4;
}

/* Adjusts the machine for --share-gpu, where ranks talk over loopback sockets. */
void gs_machine_share(gs_machine *machine, gs_device_kind kind, bool share_gpu);

#endif
