#include "plan/product.h"

static bool runs_on_from(const gs_dim *slow, const gs_dim *fast)
{
    for (int o = 0; o < GS_OPERANDS; o++)
        if (slow->stride[o] != fast->extent * fast->stride[o])
            return false;
    return true;
}

static void add_dim(gs_dims *dims, gs_dim dim)
{
    for (int d = 0; d < dims->count; d++) {
        gs_dim other = dims->dim[d];
        bool slower = runs_on_from(&dim, &other);
        if (!slower && !runs_on_from(&other, &dim))
            continue;
        int64_t extent = dim.extent * other.extent;
        dim = slower ? other : dim;
        dim.extent = extent;
        dims->dim[d] = dims->dim[--dims->count];
        dims->dim[dims->count] = (gs_dim){0};
        d = -1; /* it may now meet one that it did not before */
    }
    dims->dim[dims->count++] = dim;
}

gs_product gs_product_of(const gs_problem *problem, const gs_view *const views[GS_OPERANDS])
{
    gs_dim dims[GS_MAX_INDICES];
    for (int i = 0; i < problem->index_count; i++)
        dims[i] = (gs_dim){.extent = 1};
    for (int o = 0; o < GS_OPERANDS; o++) {
        for (int d = 0; d < views[o]->order; d++) {
            dims[views[o]->index[d]].extent = views[o]->extent[d];
            dims[views[o]->index[d]].stride[o] = views[o]->stride[d];
        }
    }
    gs_product product = {.type = views[GS_A]->type, .out_type = views[GS_C]->type};
    for (int i = 0; i < problem->index_count; i++)
        if (dims[i].extent > 1)
            add_dim(&product.role[problem->role[i]], dims[i]);
    return product;
}

int64_t gs_dims_size(const gs_dims *dims)
{
    int64_t size = 1;
    for (int d = 0; d < dims->count; d++)
        size *= dims->dim[d].extent;
    return size;
}
