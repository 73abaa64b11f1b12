/*
 * Estimates the time limits of a study's jobs, in seconds. A job that is cut short costs another
 * wait in the queue, and one that ends early costs nothing, so every figure here errs on the slow
 * side.
 */
#ifndef GS_STUDY_TIME_LIMIT_H
#define GS_STUDY_TIME_LIMIT_H

#include "comm/fabric/interconnect.h"
#include "microbench/suite.h"
#include "run/links/link_case.h"
#include "run/request.h"
#include "study/study.h"

/* Returns the time to start the ranks, MPI and NCCL, which each launch needs once. */
double gs_time_limit_start(const gs_job *job);

/* What a launch sends over: a fabric that it names, the libraries' choice, or perhaps sockets. */
typedef enum { GS_OVER_FABRIC, GS_OVER_DEFAULT, GS_OVER_SOCKETS } gs_carrier;
enum { GS_CARRIERS = GS_OVER_SOCKETS + 1 };

gs_carrier gs_time_limit_carrier(const gs_interconnect *interconnect);

/*
 * Returns the time for a case of `gemm` or `contract`. With `shared_gpu`, a node's ranks share one
 * GPU. `probed` is the measured bytes per second from another node, over the link that the
 * libraries chose, or NaN.
 */
double gs_time_limit_case(const gs_job *job, const gs_request *request,
                          const gs_resolved_case *resolved, gs_device_kind device, bool shared_gpu,
                          gs_carrier carrier, double probed);

/* Returns the time for a case of `links`, in a run whose sizes end at `most_bytes`. */
double gs_time_limit_link(const gs_job *job, const gs_request *request, const gs_link_case *link,
                          int64_t most_bytes, gs_device_kind device, gs_carrier carrier);

/* Returns a stand-in for the unknown device, which has every type and a large cache. */
gs_kernel_site gs_time_limit_site(gs_device_kind device, int64_t memory);

double gs_time_limit_kernels(const gs_job *job, const gs_timing *timing, const gs_suite *suite,
                             const gs_kernel_site *site, bool shared_gpu);

#endif
