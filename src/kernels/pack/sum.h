/* Sums an operand over its presummed indices, in double precision, and rounds once to its type. */
#ifndef GS_KERNELS_PACK_SUM_H
#define GS_KERNELS_PACK_SUM_H

#include "kernels/element.h"
#include "plan/view.h"

typedef struct {
    int64_t extent;
    int64_t from_stride, to_stride; /* elements */
} gs_sum_dim;

/*
 * The job of one sum. `kept` and `summed` list the source's fastest dimension first, and may be
 * empty. No extent in `kept` is 0.
 */
typedef struct {
    char *to;
    const char *from;
    gs_format format;
    bool conjugates;
    int kept_count, summed_count;
    gs_sum_dim kept[GS_MAX_ORDER], summed[GS_MAX_ORDER];
} gs_sum;

/*
 * Makes the job that sums over the indices that `to_view` lacks. `from` and `to` are the starts of
 * the buffers.
 */
gs_sum gs_sum_of(const gs_view *from_view, const void *from, const gs_view *to_view, void *to);

/* Returns the product of the extents. */
int64_t gs_sum_positions(const gs_sum_dim *dims, int count);

void gs_host_sum(const gs_sum *sum);

#endif
