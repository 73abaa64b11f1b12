/* Lays out the packed copies of small inputs; see gs_packing. */
#include <math.h>

#include "kernels/fused/fused_plan.h"

/* To start the kernel, and for each element, whose read takes a whole sector. */
static const double START_SECONDS = 4e-6, ELEMENT_SECONDS = 4e-12;

/* Returns an input's dimensions that C has too, in C's order. */
static gs_dims lines_of(const gs_product *product, int operand)
{
    gs_dims lines = product->role[GS_BATCH];
    const gs_dims *own = &product->role[operand == GS_A ? GS_ROWS : GS_COLUMNS];
    for (int d = 0; d < own->count; d++)
        lines.dim[lines.count++] = own->dim[d];
    return gs_dims_sorted(&lines, GS_C);
}

/* Returns the lines from one position of a dimension to the next; 0 if the input lacks it. */
static int64_t lines_apart(const gs_dims *lines, const gs_dim *dim)
{
    int64_t apart = 1;
    for (const gs_dim *line = lines->dim; line < lines->dim + lines->count; line++) {
        if (line->stride[GS_C] == dim->stride[GS_C])
            return apart;
        apart *= line->extent;
    }
    return 0;
}

double gs_packing_choose(const gs_product *product, const gs_fused_limits *limits,
                         gs_packing *packing, gs_product *packed)
{
    const gs_dims lines[] = {lines_of(product, GS_A), lines_of(product, GS_B)};
    const int size = gs_types[product->type].size;
    const bool along_sum = gs_type_is_narrow(product->type);
    const int64_t terms = gs_dims_size(&product->role[GS_CONTRACTED]);
    const int64_t depth =
        along_sum ? gs_round_up(terms, gs_fused_read_width(product->type)) : terms;
    *packing =
        (gs_packing){size, along_sum,
                     .summed = gs_axis_of(&product->role[GS_CONTRACTED], gs_cut_plain(GS_A, 1))};
    gs_dim summed = {.extent = depth};
    int64_t end = 0;
    for (int o = GS_A; o <= GS_B; o++) {
        const int64_t count = gs_dims_size(&lines[o]);
        packing->lines[o] = gs_axis_of(&lines[o], gs_cut_plain(GS_C, 1));
        packing->fastest[o] = gs_divisor_of(along_sum ? depth : count);
        packing->elements[o] = count * depth;
        packing->start[o] = gs_round_up(end, GS_PACKED_ALIGNMENT);
        end = packing->start[o] + packing->elements[o] * size;
        summed.stride[o] = along_sum ? 1 : count;
    }
    if (end > gs_min(limits->workspace_bytes, INT32_MAX))
        return INFINITY;

    *packed = (gs_product){.type = product->type, .out_type = product->out_type};
    for (int role = 0; role < GS_PRODUCT_ROLES; role++) {
        for (int d = 0; role != GS_CONTRACTED && d < product->role[role].count; d++) {
            gs_dim dim = product->role[role].dim[d];
            for (int o = GS_A; o <= GS_B; o++)
                dim.stride[o] = lines_apart(&lines[o], &dim) * (along_sum ? depth : 1);
            gs_dims_add(&packed->role[role], dim);
        }
    }
    if (depth > 1)
        gs_dims_add(&packed->role[GS_CONTRACTED], summed);
    return START_SECONDS +
           ELEMENT_SECONDS * (double)(packing->elements[GS_A] + packing->elements[GS_B]);
}
