#include "study/estimate.h"

#include <math.h>

#include "base/sizes.h"

enum {
    SLOWER = 10, /* than the typical device */
    LEAST_ITERATIONS = 6,
    LEAST_WARMUPS = 2,
    CHECK_PASSES = 3, /* filling the inputs, and the check */
    BOUND_PASSES = 4, /* each lane alone, and the local GEMM with its warm-up */
    LINK_OPERATIONS = 7,
};

/* A node's ranks share one Ethernet port: 10 Gbit/s on a GPU node, else 1 Gbit/s. */
static double link_rate(const gs_job *job, gs_device_kind device)
{
    double port = device == GS_DEVICE_CUDA ? 1e9 : 1e8;
    return job->nodes == 1 ? 10 * port : port / (double)gs_ceil_div(job->ranks, job->nodes);
}

double gs_estimate_start(const gs_job *job)
{
    return 60 + 0.1 * (double)job->ranks;
}

double gs_estimate_case(const gs_job *job, const gs_request *request, const gs_fit *fit,
                        gs_device_kind device)
{
    gs_machine typical = gs_machine_typical(device, GS_NO_LIMIT);
    double compute_s =
        gs_problem_flops(&fit->problem) / (double)job->ranks / typical.flops[request->gemm.type] +
        (double)fit->memory / typical.copy_rate;
    double pass_s = SLOWER * compute_s + (double)fit->bytes_received / link_rate(job, device);
    pass_s += job->ranks > 1 ? 1e-3 : 1e-4; /* barriers and launches */

    const gs_timing *timing = &request->timing;
    bool automatic = timing->iterations == GS_AUTO;
    double warmups = timing->warmup == GS_AUTO ? LEAST_WARMUPS : (double)timing->warmup;
    double passes = (automatic ? LEAST_ITERATIONS : (double)timing->iterations) + warmups +
                    CHECK_PASSES + (request->bounds ? BOUND_PASSES + warmups : 0);
    /* The warm-ups and each bound may take a quarter of --max-time. */
    double spans = automatic + 0.25 + (request->bounds ? 1 : 0);
    return 1 + spans * timing->max_time_s + passes * pass_s;
}

double gs_estimate_links(const gs_job *job, double max_time_s, int64_t most_bytes,
                         gs_device_kind device)
{
    double sizes = log2((double)most_bytes + 1) + 1;
    /* Doubling sizes add up to twice the last, and an all-reduce moves its bytes twice. */
    double pass_s = 4 * (double)most_bytes / link_rate(job, device);
    double matrix_s = (double)job->ranks * (1 + 2 * max_time_s);
    return LINK_OPERATIONS *
               (1.5 * sizes * max_time_s + (LEAST_ITERATIONS + LEAST_WARMUPS) * pass_s) +
           matrix_s;
}
