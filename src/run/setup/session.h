/* What a launch sets up once for all its cases: each rank's device, and the transports. */
#ifndef GS_RUN_SETUP_SESSION_H
#define GS_RUN_SETUP_SESSION_H

#include "comm/fabric/interconnect.h"
#include "comm/transport/transport.h"
#include "device/telemetry.h"
#include "run/tuning/lookup.h"

enum { GS_AUTO = -1 };

typedef struct {
    int device; /* a gs_device_kind, or GS_AUTO */
    bool share_gpu;
    int64_t memory_limit;                /* bytes per rank, or GS_NO_LIMIT */
    int64_t message_bytes;               /* or GS_AUTO */
    const gs_interconnect *interconnect; /* it outlives the session */
    bool keep_binding;                   /* the launcher's, even if it is far from the GPU */
    bool mpi_staging;                    /* even where MPI says that it takes GPU memory */
} gs_session_settings;

typedef struct {
    gs_world *world;
    const gs_interconnect *interconnect;
    gs_device device;
    gs_telemetry telemetry;
    gs_transport transports[GS_TRANSPORT_KINDS];
    gs_transport_settings transport_settings;

    /* The same on every rank. */
    gs_device_id identity;
    gs_tuned *tuned;
    gs_machine machine;
    gs_machine replayed; /* a cluster of such devices, in nodes of a typical size */
    bool has_type[GS_TYPE_COUNT];
    int64_t cache_bytes; /* the largest of the devices'; 0 if one is unknown */
    bool oversubscribed; /* some node has more ranks than cores */
    bool mixed;          /* the ranks' devices are not all one model */

    bool spare_core;    /* a rank has a core beyond those that its compute lane needs */
    bool counts_energy; /* the first rank on its GPU */
    int gpu_sharers;    /* ranks on this rank's GPU, itself included */
    char cpus[128];
    bool probed;           /* the places hold the short probe of pairs */
    gs_rank_place *places; /* of every rank; on rank 0 */
} gs_session;

/* Collective. */
void gs_session_close(gs_session *session);

/* `tuned` must outlive its use. Until this call, nothing is tuned. */
void gs_session_tune(gs_session *session, gs_tuned *tuned);

/* Collective. Opens the transport on first use, and NCCL anew for another number of CTAs than it
 * was asked for. With 0 of them, any will do. */
gs_status gs_session_transport(gs_session *session, gs_transport_kind kind, int ctas,
                               gs_transport **transport);

/* On rank 0. */
void gs_session_describe(gs_session *session, gs_provenance *provenance);

#endif
