#include "device/gemm.h"

gs_status gs_gemm_of(const gs_plan *plan, const gs_step *step, void *const *buffers,
                     gs_gemm_shape *shape, gs_gemm_call *call)
{
    *shape = (gs_gemm_shape){.product = gs_step_product(plan, step),
                             .fused = plan->strategy == GS_FUSED};
    shape->reads_c = shape->fused && !gs_scalar_is(step->beta, 0);
    if (!shape->fused && !gs_product_matrices(&shape->product, &shape->matrices))
        return GS_FAIL(GS_ERR_RUN, "a multiply's operands are not batches of matrices");
    int first = shape->matrices.swapped ? GS_B : GS_A;
    const gs_view *views[GS_OPERANDS] = {&step->in[first], &step->in[GS_B - first], &step->out};
    char *start[GS_OPERANDS];
    for (int o = 0; o < GS_OPERANDS; o++) {
        int size = gs_types[views[o]->type].size;
        start[o] = (char *)buffers[views[o]->buffer] + views[o]->offset * size;
        uint64_t bits =
            (uintptr_t)start[o] | (uint64_t)(shape->matrices.batch_stride[o] * size) | 256;
        shape->alignment[o] = (int)(bits & -bits);
    }
    *call = (gs_gemm_call){start[GS_A], start[GS_B], start[GS_C], step->alpha, step->beta};
    return GS_OK;
}

bool gs_gemm_shapes_equal(const gs_gemm_shape *a, const gs_gemm_shape *b)
{
    for (int o = 0; o < GS_OPERANDS; o++)
        if (a->alignment[o] != b->alignment[o])
            return false;
    return a->fused == b->fused && a->reads_c == b->reads_c && a->reserved_sms == b->reserved_sms &&
           gs_products_equal(&a->product, &b->product);
}

gs_blas_scalar gs_blas_scalar_of(gs_scalar value, gs_type type)
{
    if (type == GS_F64 || type == GS_CF64)
        return (gs_blas_scalar){.f64 = {value.re, value.im}};
    return (gs_blas_scalar){.f32 = {(float)value.re, (float)value.im}};
}

const char *const gs_kernel_trait_names[GS_KERNEL_TRAITS] = {
    "id", "tile", "stages", "splits", "reduction", "swizzle", "custom", "inner", "cluster"};
