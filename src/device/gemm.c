#include "device/gemm.h"

/* The roles of each operand's rows and columns when it is not transposed. */
static const gs_role sides[GS_OPERANDS][2] = {
    {GS_ROWS, GS_SUMMED}, {GS_SUMMED, GS_COLUMNS}, {GS_ROWS, GS_COLUMNS}};

static gs_status describe(const gs_problem *problem, int operand, const gs_view *view,
                          gs_gemm_shape *shape)
{
    int64_t *const extents[] = {&shape->m, &shape->n, &shape->k, &shape->batch};
    int64_t stride[GS_BATCH + 1] = {0};
    int seen[GS_BATCH + 1] = {0};
    for (int d = 0; d < view->order; d++) {
        gs_role role = problem->role[view->index[d]];
        *extents[role] = view->extent[d];
        stride[role] = view->stride[d];
        if (seen[role]++ || (role == GS_BATCH && d + 1 == view->order))
            return GS_FAIL(GS_ERR_RUN, "a multiply's operand is not a batch of matrices");
    }
    bool transposed = problem->role[view->index[view->order - 1]] == sides[operand][0];
    if (operand == GS_C ? transposed : view->conjugate && !transposed)
        return GS_FAIL(GS_ERR_RUN, "a multiply's operand has a layout that BLAS does not take");
    if (operand != GS_C)
        shape->op[operand] = "NTC"[transposed + view->conjugate];
    shape->ld[operand] = stride[sides[operand][transposed]];
    shape->batch_stride[operand] = stride[GS_BATCH];
    return GS_OK;
}

gs_status gs_gemm_of(const gs_problem *problem, const gs_step *step, void *const *buffers,
                     gs_gemm_shape *shape, gs_gemm_call *call)
{
    const gs_view *views[GS_OPERANDS] = {&step->in[GS_A], &step->in[GS_B], &step->out};
    char *start[GS_OPERANDS];
    *shape = (gs_gemm_shape){.type = views[GS_A]->type, .out_type = step->out.type, .batch = 1};
    for (int o = 0; o < GS_OPERANDS; o++) {
        GS_TRY(describe(problem, o, views[o], shape));
        int size = gs_types[views[o]->type].size;
        start[o] = (char *)buffers[views[o]->buffer] + views[o]->offset * size;
        uint64_t bits = (uintptr_t)start[o] | (uint64_t)(shape->batch_stride[o] * size) | 256;
        shape->alignment[o] = (int)(bits & -bits);
    }
    *call = (gs_gemm_call){start[GS_A], start[GS_B], start[GS_C], step->alpha, step->beta};
    return GS_OK;
}

bool gs_gemm_shapes_equal(const gs_gemm_shape *a, const gs_gemm_shape *b)
{
    for (int o = 0; o < GS_OPERANDS; o++)
        if (a->ld[o] != b->ld[o] || a->batch_stride[o] != b->batch_stride[o] ||
            a->alignment[o] != b->alignment[o])
            return false;
    return a->type == b->type && a->out_type == b->out_type && a->m == b->m && a->n == b->n &&
           a->k == b->k && a->batch == b->batch && a->op[0] == b->op[0] && a->op[1] == b->op[1] &&
           a->spared_sms == b->spared_sms;
}

gs_blas_scalar gs_blas_scalar_of(gs_scalar value, gs_type type)
{
    if (type == GS_F64 || type == GS_CF64)
        return (gs_blas_scalar){.f64 = {value.re, value.im}};
    return (gs_blas_scalar){.f32 = {(float)value.re, (float)value.im}};
}
