/* Boxes of the global index space, and views: how a box lies in a buffer. */
#ifndef GS_PLAN_VIEW_H
#define GS_PLAN_VIEW_H

#include "plan/grid.h"
#include "plan/problem/problem.h"

/* A range for each of the problem's indices. */
typedef struct {
    gs_range range[GS_MAX_INDICES];
} gs_box;

enum { GS_NO_BUFFER = -1 };

/*
 * How a box lies in a buffer, in elements. Each dimension names its index of the problem. A new
 * view lists its dimensions slowest first.
 */
typedef struct {
    int buffer;
    gs_type type;
    bool conjugate; /* readers take the conjugate of what is stored */
    int order;
    uint8_t index[GS_MAX_ORDER];
    int64_t offset;
    int64_t extent[GS_MAX_ORDER];
    int64_t stride[GS_MAX_ORDER];
} gs_view;

/* Returns `layout` with one of its indices made the slowest. */
gs_operand gs_layout_slowest(gs_operand layout, int index);

/* Lays the box out in `layout`'s order and type, with no gaps. The view has no buffer yet. */
gs_view gs_view_dense(const gs_operand *layout, const gs_box *box);

/*
 * Like gs_view_dense, but pads each row so that it starts aligned and holds a multiple of
 * `pad_multiple` elements. A row is the last `row_order` dimensions.
 */
gs_view gs_view_padded(const gs_operand *layout, const gs_box *box, int row_order,
                       int64_t pad_multiple);

/* Returns the view's dimension for `index`, or -1. */
int gs_view_find(const gs_view *view, int index);

/* Returns a part of the view along one index. `start` counts from the view's own start. */
gs_view gs_view_cut(gs_view view, int index, int64_t start, int64_t extent);

int64_t gs_view_elements(const gs_view *view);

/* Returns the elements from the view's first to its last, gaps included. */
gs_range gs_view_range(const gs_view *view);

/* Whether two views may share an element. For cuts of one new view, the answer is exact. */
bool gs_views_overlap(const gs_view *a, const gs_view *b);

/* Returns the elements that a new, uncut view takes up, padding included. */
int64_t gs_view_span(const gs_view *view);

#endif
