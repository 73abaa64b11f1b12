/* cuBLAS is column-major. A row-major matrix is its own transpose there, so C = A B is asked for as
 * C' = B' A': our B is its first operand. No other file knows this. */
#include "device/cuda/cuda_blas.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"

#define BLAS(function, ...) GS_TRY(checked(function(__VA_ARGS__), #function))
#define SET(function, object, attribute, type, value)                                              \
    BLAS(function, object, attribute, &(type){value}, sizeof(type))

struct gs_cublas_plan {
    gs_type type;
    cublasLtMatmulDesc_t operation;
    cublasLtMatrixLayout_t layout[GS_OPERANDS];
    cublasLtMatmulPreference_t preference;
    cublasLtMatmulAlgo_t algorithm;
};

static const struct {
    cudaDataType_t data;
    cublasComputeType_t compute;
} cuda_types[GS_TYPE_COUNT] = {
    [GS_F64] = {CUDA_R_64F, CUBLAS_COMPUTE_64F},
    [GS_F32] = {CUDA_R_32F, CUBLAS_COMPUTE_32F},
    [GS_TF32] = {CUDA_R_32F, CUBLAS_COMPUTE_32F_FAST_TF32},
    [GS_F16] = {CUDA_R_16F, CUBLAS_COMPUTE_32F},
    [GS_BF16] = {CUDA_R_16BF, CUBLAS_COMPUTE_32F},
    [GS_FP8] = {CUDA_R_8F_E4M3, CUBLAS_COMPUTE_32F},
    [GS_CF32] = {CUDA_C_32F, CUBLAS_COMPUTE_32F},
    [GS_CF64] = {CUDA_C_64F, CUBLAS_COMPUTE_64F},
};

static gs_status checked(cublasStatus_t status, const char *call)
{
    if (status == CUBLAS_STATUS_SUCCESS)
        return GS_OK;
    return GS_FAIL(GS_ERR_RUN, "%s: %s", call, cublasLtGetStatusString(status));
}

gs_status gs_cublas_open(gs_cuda_context *context)
{
    BLAS(cublasLtCreate, &context->blas);
    return GS_OK;
}

static int32_t operation_of(char op)
{
    if (op == 'N')
        return CUBLAS_OP_N;
    return op == 'T' ? CUBLAS_OP_T : CUBLAS_OP_C;
}

static gs_status describe_operation(const gs_device *device, const gs_gemm_shape *s,
                                    gs_cublas_plan *gemm)
{
    BLAS(cublasLtMatmulDescCreate, &gemm->operation, cuda_types[s->product.type].compute,
         cuda_types[gs_types[s->product.type].sum].data);
    SET(cublasLtMatmulDescSetAttribute, gemm->operation, CUBLASLT_MATMUL_DESC_TRANSA, int32_t,
        operation_of(s->matrices.op[GS_B]));
    SET(cublasLtMatmulDescSetAttribute, gemm->operation, CUBLASLT_MATMUL_DESC_TRANSB, int32_t,
        operation_of(s->matrices.op[GS_A]));
    /* A kernel with one long-lived block per multiprocessor would otherwise run in two waves. */
    if (s->reserved_sms > 0 && 2 * s->reserved_sms < device->multiprocessors)
        SET(cublasLtMatmulDescSetAttribute, gemm->operation, CUBLASLT_MATMUL_DESC_SM_COUNT_TARGET,
            int32_t, device->multiprocessors - s->reserved_sms);
    return GS_OK;
}

static gs_status describe_operand(const gs_gemm_shape *s, int operand, gs_cublas_plan *gemm)
{
    const int64_t sides[GS_OPERANDS][2] = {{s->matrices.m, s->matrices.k},
                                           {s->matrices.k, s->matrices.n},
                                           {s->matrices.m, s->matrices.n}};
    bool transposed = operand != GS_C && s->matrices.op[operand] != 'N';
    cublasLtMatrixLayout_t *layout = &gemm->layout[operand];
    BLAS(cublasLtMatrixLayoutCreate, layout,
         cuda_types[operand == GS_C ? s->product.out_type : s->product.type].data,
         (uint64_t)sides[operand][!transposed], (uint64_t)sides[operand][transposed],
         s->matrices.ld[operand]);
    if (s->matrices.batch > 1) {
        SET(cublasLtMatrixLayoutSetAttribute, *layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, int32_t,
            (int32_t)s->matrices.batch);
        SET(cublasLtMatrixLayoutSetAttribute, *layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
            int64_t, s->matrices.batch_stride[operand]);
    }
    return GS_OK;
}

static gs_status describe_preference(const gs_gemm_shape *s, gs_cublas_plan *gemm)
{
    static const struct {
        cublasLtMatmulPreferenceAttributes_t attribute;
        int operand;
    } alignments[] = {{CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, GS_B},
                      {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, GS_A},
                      {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, GS_C},
                      {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, GS_C}};
    BLAS(cublasLtMatmulPreferenceCreate, &gemm->preference);
    SET(cublasLtMatmulPreferenceSetAttribute, gemm->preference,
        CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, uint64_t, GS_CUDA_WORKSPACE_BYTES);
    for (int i = 0; i < GS_COUNT(alignments); i++)
        SET(cublasLtMatmulPreferenceSetAttribute, gemm->preference, alignments[i].attribute,
            uint32_t, (uint32_t)s->alignment[alignments[i].operand]);
    /* A kernel that splits k must not round its partial sums to a 16-bit C. */
    if (gs_type_is_narrow(s->product.out_type))
        SET(cublasLtMatmulPreferenceSetAttribute, gemm->preference,
            CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, uint32_t,
            CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
    return GS_OK;
}

/* Fails unless the library offers at least one kernel. */
static gs_status list_kernels(const gs_device *device, const gs_gemm_shape *s, gs_cublas_plan *gemm,
                              int wanted, cublasLtMatmulHeuristicResult_t *kernels, int *found)
{
    const gs_cuda_context *context = device->context;
    if (s->matrices.batch > INT32_MAX)
        return GS_FAIL(GS_ERR_RUN, "a batch of 2^31 or more is beyond cuBLAS");
    GS_TRY(describe_operation(device, s, gemm));
    for (int o = 0; o < GS_OPERANDS; o++)
        GS_TRY(describe_operand(s, o, gemm));
    GS_TRY(describe_preference(s, gemm));
    *found = 0;
    cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
        context->blas, gemm->operation, gemm->layout[GS_B], gemm->layout[GS_A], gemm->layout[GS_C],
        gemm->layout[GS_C], gemm->preference, wanted, kernels, found);
    if (status != CUBLAS_STATUS_SUCCESS || *found == 0)
        return GS_FAIL(GS_ERR_RUN,
                       "cuBLAS has no kernel for m=%" PRId64 " n=%" PRId64 " k=%" PRId64
                       " batch=%" PRId64 " %.2s, %s to %s (%s)",
                       s->matrices.m, s->matrices.n, s->matrices.k, s->matrices.batch,
                       s->matrices.op, gs_types[s->product.type].name,
                       gs_types[s->product.out_type].name, cublasLtGetStatusName(status));
    return GS_OK;
}

static gs_status choose_kernel(const gs_device *device, const gs_gemm_shape *s,
                               gs_cublas_plan *gemm)
{
    cublasLtMatmulHeuristicResult_t kernels[GS_MAX_KERNELS];
    int found;
    GS_TRY(list_kernels(device, s, gemm, s->kernel > 0 ? GS_MAX_KERNELS : 1, kernels, &found));
    if (s->kernel > found)
        return GS_FAIL(GS_ERR_RUN, "cuBLAS no longer offers the tuned kernel");
    gemm->algorithm = kernels[gs_max(1, s->kernel) - 1].algo;
    return GS_OK;
}

static gs_setting name_of(const cublasLtMatmulAlgo_t *kernel)
{
    static const struct {
        cublasLtMatmulAlgoConfigAttributes_t attribute;
        size_t size;
    } traits[GS_KERNEL_TRAITS] = {{CUBLASLT_ALGO_CONFIG_ID, 4},
                                  {CUBLASLT_ALGO_CONFIG_TILE_ID, 4},
                                  {CUBLASLT_ALGO_CONFIG_STAGES_ID, 4},
                                  {CUBLASLT_ALGO_CONFIG_SPLITK_NUM, 4},
                                  {CUBLASLT_ALGO_CONFIG_REDUCTION_SCHEME, 4},
                                  {CUBLASLT_ALGO_CONFIG_CTA_SWIZZLING, 4},
                                  {CUBLASLT_ALGO_CONFIG_CUSTOM_OPTION, 4},
                                  {CUBLASLT_ALGO_CONFIG_INNER_SHAPE_ID, 2},
                                  {CUBLASLT_ALGO_CONFIG_CLUSTER_SHAPE_ID, 2}};
    gs_setting name = {""};
    for (int i = 0; i < GS_KERNEL_TRAITS; i++) {
        uint32_t value = 0; /* its low bytes come first on every processor that CUDA runs on */
        size_t written;
        cublasLtMatmulAlgoConfigGetAttribute(kernel, traits[i].attribute, &value, traits[i].size,
                                             &written);
        GS_TEXT_SET(name.text, "%s%s%s=%" PRIu32, name.text, i ? " " : "", gs_kernel_trait_names[i],
                    value);
    }
    return name;
}

gs_status gs_cublas_kernels(gs_device *device, const gs_gemm_shape *shape,
                            gs_setting names[GS_MAX_KERNELS], int *count)
{
    gs_cublas_plan *gemm = calloc(1, sizeof *gemm);
    if (!gemm)
        return GS_NO_MEMORY();
    cublasLtMatmulHeuristicResult_t kernels[GS_MAX_KERNELS];
    gs_status status = list_kernels(device, shape, gemm, GS_MAX_KERNELS, kernels, count);
    for (int i = 0; status == GS_OK && i < *count; i++)
        names[i] = name_of(&kernels[i].algo);
    gs_cublas_free(gemm);
    return status;
}

gs_status gs_cublas_prepare(gs_device *device, const gs_gemm_shape *shape, gs_cublas_plan **gemm)
{
    gs_cublas_plan *made = calloc(1, sizeof *made);
    if (!made)
        return GS_NO_MEMORY();
    made->type = shape->product.type;
    gs_status status = choose_kernel(device, shape, made);
    if (status == GS_OK)
        *gemm = made;
    else
        gs_cublas_free(made);
    return status;
}

gs_status gs_cublas_gemm(gs_device *device, const gs_cublas_plan *gemm, const gs_gemm_call *call)
{
    const gs_cuda_context *context = device->context;
    _Alignas(16) gs_blas_scalar alpha = gs_blas_scalar_of(call->alpha, gemm->type);
    _Alignas(16) gs_blas_scalar beta = gs_blas_scalar_of(call->beta, gemm->type);
    BLAS(cublasLtMatmul, context->blas, gemm->operation, &alpha, call->b, gemm->layout[GS_B],
         call->a, gemm->layout[GS_A], &beta, call->c, gemm->layout[GS_C], call->c,
         gemm->layout[GS_C], &gemm->algorithm, device->workspace, GS_CUDA_WORKSPACE_BYTES,
         device->stream[GS_LANE_COMPUTE]);
    return GS_OK;
}

void gs_cublas_free(gs_cublas_plan *gemm)
{
    if (gemm->preference)
        cublasLtMatmulPreferenceDestroy(gemm->preference);
    for (int o = 0; o < GS_OPERANDS; o++)
        if (gemm->layout[o])
            cublasLtMatrixLayoutDestroy(gemm->layout[o]);
    if (gemm->operation)
        cublasLtMatmulDescDestroy(gemm->operation);
    free(gemm);
}
