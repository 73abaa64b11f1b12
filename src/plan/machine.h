/* What planning needs to know of the machine. Every rank must plan with the same values. */
#ifndef GS_PLAN_MACHINE_H
#define GS_PLAN_MACHINE_H

#include <stdint.h>

#include "base/types.h"

typedef enum { GS_DEVICE_CUDA, GS_DEVICE_HOST } gs_device_kind;
enum { GS_DEVICE_KINDS = GS_DEVICE_HOST + 1 };
extern const char *const gs_device_names[GS_DEVICE_KINDS];

#define GS_NO_LIMIT INT64_MAX

/* `rate` is the bytes per second of a product that is bound by them, and `matrix_s` the fixed cost
 * of each matrix in a batch. */
typedef struct {
    double rate, matrix_s;
    bool packs;   /* it first copies both inputs, which its arithmetic does not hide */
    int64_t tile; /* the side of the smallest good one */
    double unaligned[GS_TYPE_COUNT]; /* the time that rows off a 16-byte edge add, as a share */
    /* Types in which the first operand is best with k fastest, if its rows then end on such an
     * edge. */
    bool along_k[GS_TYPE_COUNT];
    /* The time that it adds, as a share, where k is fastest in neither input. */
    double across_k[GS_TYPE_COUNT];
    /* Likewise, where a product is shallower than `deep` and gets a slower kernel. */
    double shallow[GS_TYPE_COUNT];
    int64_t deep;
} gs_library_rates;

typedef struct {
    double rate, matrix_s, flops[GS_TYPE_COUNT];
} gs_fused_rates;

/* Bytes per second in each direction, and the time of one hop of a short message. */
typedef struct {
    double rate, latency_s;
} gs_hop_rates;

typedef struct {
    gs_hop_rates within, between; /* a rank's within its node; a whole node's to the others */
    double interference_s;        /* what a byte that a rank moves takes from its multiplies */
    /* The mpi transport: all groups of a transfer move at once, and members exchange their pieces
     * directly. NCCL takes one group after the other, each round a ring. */
    bool direct;
} gs_network;

typedef struct {
    int ranks;    /* on the fullest */
    int together; /* ranks come in runs of this many that share a node, or are `round_robin` so many
                   * each
                   */
    bool round_robin;
} gs_nodes;

enum { GS_SHAPE_AXES = 6 };

/* How much longer than the typical rates say the local steps of one measured plan took. */
typedef struct {
    gs_type type;
    double shape[GS_SHAPE_AXES], factor;
} gs_speed;

typedef struct {
    int64_t memory;    /* bytes that a rank may allocate, or GS_NO_LIMIT */
    int64_t min_chunk; /* the thinnest panel or tile that is cut for the sake of overlap alone */
    int64_t deepest;   /* the deepest panel that `auto` tries; it bounds the panel buffers */
    /* fp8 products need k fastest in A and B, and n and k padded to a multiple of this; or 0. */
    int64_t fp8_pad_multiple;
    gs_nodes nodes;
    bool shared_gpu; /* ranks share a GPU: one runs at a time, and cannot send and receive at once
                      */

    /* Typical rates. A plan's steps may depend on these, so calibration leaves them alone. */
    double flops[GS_TYPE_COUNT];
    double copy_rate, port_rate; /* bytes per second; the second is a rank's share of the network */
    double turning;              /* what a pack takes that changes the fastest index, over a copy */
    double launch_s;             /* the fixed cost of a step */
    double beside;               /* a multiply's slowing where it leaves room for transfers */
    gs_library_rates library;
    gs_fused_rates fused;

    /* What calibration replaces. */
    gs_network network;
    bool network_known; /* its rate between nodes was measured or given */
    const gs_speed *speeds;
    int speed_count;
} gs_machine;

/* Its nodes are of a typical size. */
gs_machine gs_machine_typical(gs_device_kind kind, int64_t memory);

/* Gives it other nodes, with a typical network for so many ranks. */
void gs_machine_set_nodes(gs_machine *machine, gs_nodes nodes);

/* Nodes that are filled one after the other. */
static inline gs_nodes gs_nodes_of(int ranks)
{
    return (gs_nodes){.ranks = ranks, .together = ranks};
}

/* The nodes of a job. `node_of` gives each rank the first rank of its node. */
gs_nodes gs_nodes_found(const int *node_of, int ranks, int fullest);

/* For --share-gpu, where ranks talk over loopback sockets. */
void gs_machine_share(gs_machine *machine, gs_device_kind kind, bool share_gpu);

#endif
