/* The element types and cache states of `gemmscale kernels`, which tuning files name too. */
#ifndef GS_DEVICE_KERNEL_TYPE_H
#define GS_DEVICE_KERNEL_TYPE_H

#include "base/types.h"
#include "kernels/minmax/minmax.h"

/* A case's type is a gs_type, or for minmax's integers GS_FIRST_INTEGER plus a gs_key. */
enum { GS_FIRST_INTEGER = GS_TYPE_COUNT, GS_KERNEL_TYPES = GS_FIRST_INTEGER + GS_KEY_U64 + 1 };
const char *gs_kernel_type_name(int type);
gs_status gs_kernel_type_parse(const char *text, int *type);

/* A cold case times one call after the cache was flushed. A warm one times calls back to back. */
typedef enum { GS_COLD, GS_WARM } gs_cache;
enum { GS_CACHES = GS_WARM + 1 };
extern const char *const gs_cache_names[GS_CACHES];

#endif
