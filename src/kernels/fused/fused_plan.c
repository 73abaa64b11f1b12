#include "kernels/fused/fused_plan.h"

#include <math.h>

int64_t gs_product_elements(const gs_product *product, int operand)
{
    int64_t elements = 1;
    for (gs_role role = 0; role < (gs_role)GS_PRODUCT_ROLES; role++)
        if (gs_role_is_in(role, operand))
            elements *= gs_dims_size(&product->role[role]);
    return elements;
}

int64_t gs_fused_most_parts(const gs_product *product, const gs_fused_limits *limits)
{
    int64_t bytes = gs_product_elements(product, GS_C) * gs_types[gs_types[product->type].sum].size;
    return limits->workspace_bytes < bytes ? 1 : limits->workspace_bytes / bytes;
}

/* What a stride of C would be without C's gaps. */
static int64_t dense_stride(const gs_product *product, int64_t stride)
{
    int64_t dense = stride != 0;
    for (const gs_dims *dims = product->role; dims < product->role + GS_PRODUCT_ROLES; dims++)
        for (const gs_dim *dim = dims->dim; dim < dims->dim + dims->count; dim++)
            if (dim->stride[GS_C] && dim->stride[GS_C] < stride)
                dense *= dim->extent;
    return dense;
}

gs_product gs_fused_part(const gs_product *product)
{
    gs_product part = *product;
    part.out_type = gs_types[product->type].sum;
    for (gs_dims *dims = part.role; dims < part.role + GS_PRODUCT_ROLES; dims++)
        for (gs_dim *dim = dims->dim; dim < dims->dim + dims->count; dim++)
            dim->stride[GS_C] = dense_stride(product, dim->stride[GS_C]);
    return part;
}

/* Adding up the parts is a product too: A is the workspace, and B is the scalar 1. */
static gs_product total_of(const gs_product *product, int64_t parts)
{
    gs_product total = {.type = gs_types[product->type].sum, .out_type = product->out_type};
    gs_dims *rows = &total.role[GS_ROWS];
    for (const gs_dims *dims = product->role; dims < product->role + GS_PRODUCT_ROLES; dims++)
        for (const gs_dim *dim = dims->dim; dim < dims->dim + dims->count; dim++)
            if (dim->stride[GS_C])
                rows->dim[rows->count++] = (gs_dim){
                    dim->extent, {dense_stride(product, dim->stride[GS_C]), 0, dim->stride[GS_C]}};
    total.role[GS_CONTRACTED] = (gs_dims){1, {{parts, {gs_dims_size(rows), 0, 0}}}};
    return total;
}

static gs_product swapped(const gs_product *product)
{
    gs_product other = *product;
    other.role[GS_ROWS] = product->role[GS_COLUMNS];
    other.role[GS_COLUMNS] = product->role[GS_ROWS];
    for (gs_dims *dims = other.role; dims < other.role + GS_PRODUCT_ROLES; dims++)
        for (gs_dim *dim = dims->dim; dim < dims->dim + dims->count; dim++)
            *dim = (gs_dim){dim->extent, {dim->stride[GS_B], dim->stride[GS_A], dim->stride[GS_C]}};
    return other;
}

static void choose_total(const gs_product *product, gs_fused_limits limits, gs_fused_plan *plan)
{
    int64_t parts = plan->is_tiled ? plan->tiled.parts.value : plan->direct.parts;
    plan->has_parts = parts > 1;
    if (plan->has_parts) {
        const gs_product total = total_of(product, parts);
        limits.workspace_bytes = 0;
        gs_direct_choose(&total, &limits, &plan->total);
    }
}

/* Takes the tiled kernel if its estimate is under `*least`, which it then lowers. */
static bool try_tiled(const gs_product *product, const int alignment[GS_OPERANDS],
                      const gs_fused_limits *limits, double *least, gs_fused_plan *plan)
{
    const double before = *least;
    for (int swaps = 0; swaps <= !limits->forced; swaps++) {
        const gs_product seen = swaps ? swapped(product) : *product;
        const int aligned[] = {alignment[swaps], alignment[1 - swaps], alignment[GS_C]};
        gs_tiled tiled;
        double seconds = gs_tiled_choose(&seen, aligned, limits, &tiled);
        if (seconds < *least) {
            *least = seconds;
            plan->is_tiled = true;
            plan->swaps = swaps;
            plan->tiled = tiled;
        }
    }
    return *least < before;
}

/* The copies fill the workspace, so their sum is not cut into parts. */
static void try_packed(const gs_product *product, int c_alignment, gs_fused_limits limits,
                       double least, gs_fused_plan *plan)
{
    static const double MOST_SHARE = 0.2; /* of the time; packing hardly saves more */
    gs_product packed;
    const double packing_s = gs_packing_choose(product, &limits, &plan->packing, &packed);
    if (!(packing_s < MOST_SHARE * least))
        return;
    least -= packing_s;
    limits.workspace_bytes = 0;
    const int alignment[] = {GS_PACKED_ALIGNMENT, GS_PACKED_ALIGNMENT, c_alignment};
    plan->packs = try_tiled(&packed, alignment, &limits, &least, plan);
}

void gs_fused_choose(const gs_product *product, const int alignment[GS_OPERANDS],
                     const gs_fused_limits *limits, gs_fused_plan *plan)
{
    *plan = (gs_fused_plan){.sum_type = gs_types[product->type].sum, .out_type = product->out_type};
    double least = gs_direct_choose(product, limits, &plan->direct);
    if (limits->forced)
        least = INFINITY;
    try_tiled(product, alignment, limits, &least, plan);
    if (limits->packed || !limits->forced)
        try_packed(product, alignment[GS_C], *limits, limits->packed ? INFINITY : least, plan);
    choose_total(product, *limits, plan);
}
