/*
 * A plan: what one rank owns, allocates and does. It is plain data, which an algorithm writes
 * through plan/writing.h, and which the executor, the cost model and test/unit/proof.c
 * read.
 */
#ifndef GS_PLAN_PLAN_H
#define GS_PLAN_PLAN_H

#include "plan/product.h"

/* A lane runs its steps in order. Traces store these numbers, so they must not change. */
typedef enum {
    GS_LANE_COMPUTE,
    GS_LANE_COMM, /* transfers by NCCL's kernels or by MPI */
    GS_LANE_COPY, /* transfers by copy engines: sends and receives within a node */
} gs_lane;
enum { GS_LANES = GS_LANE_COPY + 1, GS_MAX_BUFFERS = 19, GS_NO_STEP = -1 };
extern const char *const gs_lane_names[GS_LANES];

/* Each lane belongs to one of these, and times are reported for each. */
typedef enum { GS_COMPUTATION, GS_COMMUNICATION } gs_activity;
enum { GS_ACTIVITIES = GS_COMMUNICATION + 1 };

static inline gs_activity gs_lane_activity(gs_lane lane)
{
    return lane == GS_LANE_COMPUTE ? GS_COMPUTATION : GS_COMMUNICATION;
}

/* In place of a count of CTAs: NCCL takes as many as it likes, which is about this many. */
enum { GS_NCCL_CHOOSES = -1, GS_NCCL_OWN_CTAS = 32 };

/* The hardware that moves a plan's data on GPUs: copy engines, NCCL's kernels, or both. */
typedef struct {
    /* Whether copy engines take the transfers that stay within a node and are not reductions. */
    bool copy_engines;
    /* The CTAs of NCCL's kernels along each axis, or GS_NCCL_CHOOSES; 0 where none run. */
    int ctas[GS_AXES];
} gs_carriers;

/* How a rank multiplies: by a strided-batched GEMM on the data where it lies, by one on permuted
 * copies, or by our own kernel, which takes any layout. */
typedef enum { GS_STRATEGY_AUTO, GS_GEMM, GS_PERMUTE_GEMM, GS_FUSED } gs_strategy;
enum { GS_STRATEGY_COUNT = GS_FUSED + 1 };
extern const char *const gs_strategy_names[GS_STRATEGY_COUNT];

typedef struct {
    gs_type type;
    int64_t elements;
    /* While the plan is written: the last step of each lane that read it, and that wrote it. */
    int last_read[GS_LANES], last_write[GS_LANES];
} gs_buffer;

/* A box of A, B or C that this rank owns, and where it lies in a buffer. */
typedef struct {
    int operand;
    gs_box box;
    gs_view view;
} gs_piece;

typedef enum {
    GS_OP_BROADCAST,      /* from the root to all */
    GS_OP_ALL_GATHER,     /* each member's piece to all */
    GS_OP_REDUCE,         /* the sum replaces the root's own data */
    GS_OP_REDUCE_SCATTER, /* the sum of all members' piece i replaces member i's piece i */
    GS_OP_SEND,
    GS_OP_RECEIVE,
    GS_OP_ALL_REDUCE, /* the sum to all; it must be alone in its transfer */
    /* Only the `links` command uses the rest. */
    GS_OP_ALL_TO_ALL, /* piece i to member i */
    GS_OP_GATHER,     /* each member's piece to the root */
    GS_OP_SCATTER,    /* the root's piece i to member i */
} gs_op_kind;
enum { GS_OP_KINDS = GS_OP_SCATTER + 1 };

/*
 * One operation of a transfer. Every kind works in place on contiguous elements. There are `count`
 * of them, or for the kinds that have pieces, a piece of `count` for each member.
 */
typedef struct {
    gs_op_kind kind;
    gs_group group;
    int peer; /* the root or the other end, as a member of the group */
    int buffer;
    gs_type type;
    int64_t offset, count;
    int ctas; /* of the kernel that carries it, as in gs_carriers */
} gs_op;

/* Traces store these numbers, so they must not change. */
typedef enum {
    GS_STEP_TRANSFER, /* runs its operations, group by group; see gs_ops_together */
    GS_STEP_MULTIPLY, /* out = alpha in[0] in[1] + beta out */
    /* out = in[0] + beta out, in out's order and type. Beyond in[0]'s extents, and where it has no
     * buffer, in[0] counts as zero. */
    GS_STEP_PACK,
    GS_STEP_SUM, /* out = in[0], summed over the indices that out lacks, + beta out */
} gs_step_kind;
enum { GS_STEP_KINDS = GS_STEP_SUM + 1 };
extern const char *const gs_step_names[GS_STEP_KINDS];

/* One step of a lane. Where beta is 0, `out` is not read. */
typedef struct {
    gs_step_kind kind;
    gs_lane lane;
    int after[GS_LANES]; /* the step of each other lane that must end first, or GS_NO_STEP */
    int ctas_beside;     /* the most CTAs of a transfer that can run while this step does */
    int first_op, op_count;
    gs_view in[2], out;
    gs_scalar alpha, beta;
} gs_step;

typedef struct {
    gs_problem problem;
    /* If set before writing, pieces and steps are left out, for a quick answer on memory. */
    bool buffers_only;
    gs_grid grid;
    gs_carriers carriers;
    /* The first failure in writing the plan; no piece or step is added after it. */
    gs_status status;

    int64_t depth; /* of the deepest multiply on any rank */
    int roundings; /* how often an element of C is rounded to its type, at most */
    gs_strategy strategy;
    bool mirrored; /* multiplies have B as their first input, and compute C transposed */
    /* A bit for each operand that every rank holds whole. Any other element has one owner. */
    unsigned replicated;

    /* In a replay (plan/replay.h), the buffer that stands in for other ranks' data; otherwise 0. */
    int arrivals;

    int buffer_count, piece_count, op_count, step_count;
    unsigned lanes_used; /* a bit for each lane that has a step */
    int ops_in_steps;    /* later operations await gs_plan_add_transfer */
    /*
     * While the plan is written, awaited[a][b] is 1 plus the number of the last step of lane b that
     * lane a has waited for, or 0. Lane a need not wait for an earlier step of b again.
     */
    int awaited[GS_LANES][GS_LANES];
    gs_buffer buffers[GS_MAX_BUFFERS];
    gs_piece *pieces;
    gs_op *ops;
    gs_step *steps;
} gs_plan;

void gs_plan_free(gs_plan *plan);

static inline bool gs_plan_uses(const gs_plan *plan, gs_lane lane)
{
    return plan->lanes_used >> lane & 1;
}

bool gs_step_waits(const gs_step *step);
/* Returns the multiprocessors that NCCL's kernels take, given a count as in gs_carriers. */
static inline int gs_ctas_taken(int ctas)
{
    return ctas == GS_NCCL_CHOOSES ? GS_NCCL_OWN_CTAS : ctas;
}
/* Returns the CTAs with which NCCL gives each peer in a group of that size so many channels. */
static inline int gs_ctas_for_sends(int channels, int members)
{
    return channels * ((members + 7) / 8);
}
int gs_carriers_most_ctas(const gs_carriers *carriers);
bool gs_carriers_equal(const gs_carriers *a, const gs_carriers *b);

static inline bool gs_op_is_point_to_point(const gs_op *op)
{
    return op->kind == GS_OP_SEND || op->kind == GS_OP_RECEIVE;
}

gs_product gs_step_product(const gs_plan *plan, const gs_step *multiply);
int64_t gs_buffer_bytes(const gs_buffer *buffer);
/* Whether a send or a receive has both its ends on one node. */
static inline bool gs_op_stays_on_node(const gs_op *op)
{
    return op->group.run == 0 || op->peer / op->group.run == op->group.self / op->group.run;
}

int64_t gs_op_bytes_received(const gs_op *op);
/*
 * Returns how many of the operations at the start of `ops` are in one group. Those run at once, and
 * a transport may hold the rest back until they have ended.
 */
int gs_ops_together(const gs_op *ops, int count);
/* Returns the multiprocessors that a transfer takes, with its groups' kernels side by side. */
int gs_ops_ctas(const gs_op *ops, int count);
int64_t gs_plan_memory(const gs_plan *plan);
int64_t gs_plan_bytes_received(const gs_plan *plan);

#endif
