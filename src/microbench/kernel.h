/* One case of `gemmscale kernels`. Every rank runs the whole of it on its own device, at the same
 * time. The kernels themselves are in this folder, each a table of functions. */
#ifndef GS_MICROBENCH_KERNEL_H
#define GS_MICROBENCH_KERNEL_H

#include "device/kernel_type.h"
#include "device/microbench_ops.h"
#include "run/trial.h"

typedef struct gs_kernel gs_kernel;
typedef struct gs_bench gs_bench;

typedef struct {
    const gs_kernel *kernel;
    int variant; /* among the kernel's; 0 where it has none */
    int type;
    int64_t n, batch; /* 1 or more */
    gs_cache cache;
    int tile;          /* among the kernel's, or GS_AUTO */
    double duration_s; /* of a sustained kernel; else 0 */
} gs_kernel_case;

/* One call of a case, on one device. */
typedef struct {
    double flops;
    int64_t bytes;    /* the least that it must read and write */
    int64_t memory;   /* that the case allocates on the device */
    int64_t launches; /* that it queues; 0 stands for 1 */
    bool waits;      /* for the device after each launch, so the host's delays belong to its time */
    bool off_device; /* its bytes cross the link to the host */
} gs_kernel_cost;

/* What the options would say, for a case that leaves them out. NULL is one value, or all variants.
 */
typedef struct {
    const char *type, *n, *batch, *cache, *variant, *duration;
} gs_kernel_defaults;

enum { GS_MAX_VARIANTS = 3 };

struct gs_kernel {
    const char *name;
    const char *variants[GS_MAX_VARIANTS];
    unsigned types;         /* a bit for each that it takes */
    bool multiplies;        /* n is the side of a matrix product, which needs the type's hardware */
    bool uses_library;      /* through the device's gemm */
    bool takes_batch;       /* else the batch is 1 */
    bool sustained;         /* it runs for a duration, and is checked all along */
    unsigned gpu_variants;  /* a bit for each that the host lacks */
    unsigned tile_variants; /* and for each that has tiles, on a GPU */
    const char *const *tiles;
    const int *tile_count;
    /* In the default set; and where it is named, as far as that differs. */
    gs_kernel_defaults brief[GS_DEVICE_KINDS], full[GS_DEVICE_KINDS];

    /* GS_ERR_INPUT where no such device could run the case. */
    gs_status (*cost)(const gs_kernel_case *c, gs_device_kind device, gs_kernel_cost *cost);
    /* Optional: turns a case into the one that it is compared with, and returns a word for that. */
    const char *(*reference)(gs_kernel_case *c);

    /* None of these is collective. `unload` is optional, and follows a failure to load too. */
    size_t state_size;
    gs_status (*load)(gs_bench *bench);
    void (*unload)(gs_bench *bench);
    gs_status (*call)(gs_bench *bench); /* queues the work */
    /* Leaves a result that cannot pass the check. */
    gs_status (*poison)(gs_bench *bench);
    /* Of the last call's result. An exact check counts wrong values, and leaves a tolerance of 0.
     */
    gs_status (*check)(gs_bench *bench, double *error, double *tolerance);
    /* Optional and collective: adds the kernel's own columns, after timing and the check. */
    gs_status (*conclude)(gs_bench *bench);
};

/* What all the job's devices offer. */
typedef struct {
    gs_device_kind device;
    bool has_type[GS_TYPE_COUNT];
    int64_t memory, cache_bytes; /* the second is 0 if unknown */
} gs_kernel_site;

gs_kernel_site gs_kernel_site_of(const gs_session *session);

/* Both give GS_ERR_INPUT and the reason: where the kernel or the device lacks the case's type,
 * variant or tile; and also where its sizes do not suit or fit. */
gs_status gs_kernel_offered(const gs_kernel_case *c, const gs_kernel_site *site);
gs_status gs_kernel_fit(const gs_kernel_case *c, const gs_kernel_site *site, gs_kernel_cost *cost);

/* How the operands of a kernel that multiplies lie: NN, or NT for fp8, as cuBLAS demands. */
const char *gs_kernel_op(const gs_kernel_case *c);

/* What a tuning file calls the case. */
gs_tuning_key gs_kernel_key(const gs_kernel_case *c);

/* Starts the trial's row with the columns that say what runs, and where. */
void gs_kernel_row(const gs_trial *trial, const gs_kernel_case *c);

/* Sets the row's `tile` and `tuning`, and returns the tile. */
int gs_kernel_tile(const gs_session *session, const gs_kernel_case *c, gs_row *row);

/* What a cold case reads to flush the cache; 0 for a warm one. */
int64_t gs_bench_flush_bytes(const gs_kernel_case *c, const gs_kernel_site *site);

#endif
