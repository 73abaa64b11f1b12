/* The element types and reductions of collectives. They are NCCL's, so integers are among them. */
#ifndef GS_COMM_TRANSPORT_DATATYPE_H
#define GS_COMM_TRANSPORT_DATATYPE_H

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    GS_DATA_F32,
    GS_DATA_F64,
    GS_DATA_F16,
    GS_DATA_BF16,
    GS_DATA_E4M3,
    GS_DATA_E5M2,
    GS_DATA_I8,
    GS_DATA_U8,
    GS_DATA_I32,
    GS_DATA_U32,
    GS_DATA_I64,
    GS_DATA_U64,
} gs_datatype;
enum { GS_DATATYPES = GS_DATA_U64 + 1 };

typedef struct {
    const char *name, *nccl_tests_name;
    int size;                         /* bytes */
    int exponent_bits, fraction_bits; /* 0 for an integer */
} gs_datatype_info;

extern const gs_datatype_info gs_datatypes[GS_DATATYPES];

/*
 * Whether the type is floating point of 16 bits or fewer, for which C and MPI have no arithmetic.
 */
bool gs_datatype_is_narrow(gs_datatype type);

double gs_datatype_load(gs_datatype type, const void *data, int64_t index);
/* Stores `value` as element `index`. An integer type drops the fraction. */
void gs_datatype_store(gs_datatype type, void *data, int64_t index, double value);

/* GS_MULSUM is the sum of the ranks' values, each multiplied by GS_MULSUM_FACTOR. */
typedef enum { GS_SUM, GS_PROD, GS_MAX, GS_MIN, GS_AVG, GS_MULSUM } gs_reduction;
enum { GS_REDUCTIONS = GS_MULSUM + 1, GS_MULSUM_FACTOR = 2 };
extern const char *const gs_reduction_names[GS_REDUCTIONS];

/*
 * Both work on host memory. gs_reduce combines one more member's `part` into `result`, and
 * gs_reduce_finish follows once all members are in.
 */
void gs_reduce(gs_datatype type, gs_reduction reduction, void *result, const void *part,
               int64_t count);
void gs_reduce_finish(gs_datatype type, gs_reduction reduction, int members, void *result,
                      int64_t count);

#endif
