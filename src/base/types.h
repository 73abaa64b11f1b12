/* The element types, and what every other module needs to know about them. */
#ifndef GS_BASE_TYPES_H
#define GS_BASE_TYPES_H

#include <stdbool.h>

#include "base/status.h"

typedef enum { GS_F64, GS_F32, GS_TF32, GS_F16, GS_BF16, GS_FP8, GS_CF32, GS_CF64 } gs_type;
enum { GS_TYPE_COUNT = GS_CF64 + 1 };

typedef struct {
    const char *name;
    const char *aliases; /* separated by spaces */
    int size;            /* bytes of an element as stored */
    int parts;           /* reals in an element: 2 if complex */
    int exponent_bits;   /* of one real */
    int fraction_bits;
    gs_type sum;       /* the type that products are summed in */
    bool tensor_cores; /* it runs on tensor cores, whose sums are truncated and not rounded */
} gs_type_info;

extern const gs_type_info gs_types[GS_TYPE_COUNT];

gs_status gs_type_parse(const char *text, gs_type *type);

/* Whether the type has 16 bits or fewer. C's type is then chosen separately. */
bool gs_type_is_narrow(gs_type type);

/* Returns the largest relative error of rounding to the type. */
double gs_type_roundoff(gs_type type);

/* Returns the type's largest power of two. */
double gs_type_huge(gs_type type);

/* Whether values of about this size neither overflow nor lose digits, in the type or in a check. */
bool gs_type_holds(gs_type type, double typical);

#endif
