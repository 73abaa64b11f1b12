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
    int64_t tile;                    /* the side of the smallest good one */
    double unaligned[GS_TYPE_COUNT]; /* the time that rows off a 16-byte edge add, as a share */
    /* Types in which the first operand is best with k fastest, if its rows then end on such an
     * edge. */
    bool along_k[GS_TYPE_COUNT];
} gs_library_rates;

typedef struct {
    double rate, matrix_s, flops[GS_TYPE_COUNT];
} gs_fused_rates;

typedef struct {
    int64_t memory;  /* bytes that a rank may allocate, or GS_NO_LIMIT */
    int64_t grain;   /* the thinnest panel or tile that is cut for the sake of overlap alone */
    int64_t deepest; /* the deepest panel that `auto` tries; it bounds the panel buffers */
    /* fp8 products need k fastest in A and B, and n and k padded to a multiple of this; or 0. */
    int64_t fp8_quantum;

    /* Typical rates. They rank plans against each other, and are never reported as a result. */
    double flops[GS_TYPE_COUNT];
    double copy_rate, link_rate; /* bytes per second */
    double launch_s, latency_s;  /* the fixed cost of a local step, and of a message */
    gs_library_rates library;    /* these two are for tensors */
    gs_fused_rates fused;
    bool takes_turns; /* a rank cannot send and receive at once */
} gs_machine;

gs_machine gs_machine_typical(gs_device_kind kind, int64_t memory);

/* For --share-gpu. Only one rank runs at a time, so a collective in which each sends and receives
 * in step advances by one buffer a turn, where a broadcast between two streams. */
void gs_machine_share(gs_machine *machine, gs_device_kind kind, bool share_gpu);

#endif
