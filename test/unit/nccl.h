/* A stand-in for NCCL's header, with as much as the transport uses. test_nccl.c has the functions.
 */
#ifndef GS_TEST_NCCL_H
#define GS_TEST_NCCL_H

#include <stddef.h>

#define NCCL_VERSION(major, minor, patch) ((major)*10000 + (minor)*100 + (patch))
#define NCCL_VERSION_CODE NCCL_VERSION(2, 27, 0)
#define NCCL_SPLIT_NOCOLOR (-1)
#define NCCL_CONFIG_INITIALIZER                                                                    \
    {                                                                                              \
        0, 0                                                                                       \
    }

typedef void *cudaStream_t;
typedef struct communicator *ncclComm_t;
typedef struct {
    char internal[8];
} ncclUniqueId;
typedef struct {
    int minCTAs, maxCTAs; /* 0 where they are left to NCCL */
} ncclConfig_t;
typedef enum { ncclSuccess, ncclInvalidUsage } ncclResult_t;
typedef enum { ncclSum, ncclProd, ncclMax, ncclMin, ncclAvg } ncclRedOp_t;
typedef enum { ncclScalarHostImmediate = 1 } ncclScalarResidence_t;
typedef enum {
    ncclInt8,
    ncclUint8,
    ncclInt32,
    ncclUint32,
    ncclInt64,
    ncclUint64,
    ncclFloat16,
    ncclFloat32,
    ncclFloat64
} ncclDataType_t;

#endif
