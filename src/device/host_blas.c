#include "device/host_blas.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>

#include "gemmscale_config.h"
#include "kernels/host.h"

#include GS_CBLAS_HEADER

void gs_blas_set_threads(int threads)
{
    /* CBLAS has no call for this, so try each library's own. All take the count in a register. */
    static const char *const setters[] = {"openblas_set_num_threads", "MKL_Set_Num_Threads",
                                          "bli_thread_set_num_threads", "nvpl_blas_set_num_threads",
                                          "omp_set_num_threads"};
    for (int i = 0; i < GS_COUNT(setters); i++) {
        void (*set)(long) = (void (*)(long))dlsym(RTLD_DEFAULT, setters[i]);
        if (set)
            set(threads);
    }
}

const char *gs_blas_name(void)
{
    const char *(*config)(void) = (const char *(*)(void))dlsym(RTLD_DEFAULT, "openblas_get_config");
    if (config)
        return config();
    Dl_info library;
    return dladdr(dlsym(RTLD_DEFAULT, "cblas_dgemm"), &library) ? library.dli_fname : "";
}

gs_status gs_blas_prepare(gs_device *device, const gs_gemm_shape *shape, gs_gemm **gemm)
{
    (void)device;
    int64_t longest = gs_max(shape->m, gs_max(shape->n, shape->k));
    for (int o = 0; o < GS_OPERANDS; o++)
        longest = gs_max(longest, shape->ld[o]);
    if (longest > INT_MAX)
        return GS_FAIL(GS_ERR_RUN, "a side of a local product is 2^31 or more, beyond CBLAS; use "
                                   "more ranks");
    gs_gemm_shape *copy = malloc(sizeof *copy);
    if (!copy)
        return GS_NO_MEMORY();
    *copy = *shape;
    *gemm = (gs_gemm *)copy;
    return GS_OK;
}

void gs_blas_free(gs_gemm *gemm)
{
    free(gemm);
}

static int transpose_of(char op)
{
    if (op == 'N')
        return CblasNoTrans;
    return op == 'T' ? CblasTrans : CblasConjTrans;
}

static void multiply_wide(const gs_gemm_shape *s, const gs_gemm_call *call)
{
    int ta = transpose_of(s->op[GS_A]), tb = transpose_of(s->op[GS_B]);
    int m = (int)s->m, n = (int)s->n, k = (int)s->k;
    int lda = (int)s->ld[GS_A], ldb = (int)s->ld[GS_B], ldc = (int)s->ld[GS_C];
    gs_blas_scalar alpha = gs_blas_scalar_of(call->alpha, s->type);
    gs_blas_scalar beta = gs_blas_scalar_of(call->beta, s->type);
    const void *a = call->a, *b = call->b;
    if (s->type == GS_F64)
        cblas_dgemm(CblasRowMajor, ta, tb, m, n, k, alpha.f64[0], a, lda, b, ldb, beta.f64[0],
                    call->c, ldc);
    else if (s->type == GS_CF64)
        cblas_zgemm(CblasRowMajor, ta, tb, m, n, k, &alpha, a, lda, b, ldb, &beta, call->c, ldc);
    else if (s->type == GS_CF32)
        cblas_cgemm(CblasRowMajor, ta, tb, m, n, k, &alpha, a, lda, b, ldb, &beta, call->c, ldc);
    else
        cblas_sgemm(CblasRowMajor, ta, tb, m, n, k, alpha.f32[0], a, lda, b, ldb, beta.f32[0],
                    call->c, ldc);
}

/* Narrow types go through f32 tiles, three of which fill the workspace. */
enum { TILE = 1024, TILE_ELEMENTS = TILE * TILE };
_Static_assert(sizeof(float) * GS_OPERANDS * TILE_ELEMENTS <= GS_WORKSPACE_BYTES, "tiles must fit");

/* Rows and columns of an operand as the product sees it, wherever it stores them. */
static gs_view tile_view(gs_type type, int64_t ld, bool transposed, gs_range rows, gs_range columns)
{
    gs_range slow = transposed ? columns : rows, fast = transposed ? rows : columns;
    return (gs_view){.type = type,
                     .order = 2,
                     .index = {0, 1},
                     .offset = slow.start * ld + fast.start,
                     .extent = {slow.size, fast.size},
                     .stride = {ld, 1}};
}

static gs_view as_f32_tile(gs_view view)
{
    view.type = GS_F32;
    view.offset = 0;
    view.stride[0] = view.extent[1];
    return view;
}

static void widen(gs_view view, const void *from, float *tile)
{
    gs_view to = as_f32_tile(view);
    gs_pack pack = gs_pack_of(&view, from, &to, tile, (gs_scalar){0, 0});
    gs_host_pack(&pack);
}

static void multiply_tile(const gs_gemm_shape *s, const gs_gemm_call *call, gs_range rows,
                          gs_range columns, float *workspace)
{
    float *a = workspace, *b = a + TILE_ELEMENTS, *c = b + TILE_ELEMENTS;
    for (int64_t start = 0; start < s->k; start += TILE) {
        gs_range depth = {start, gs_min(TILE, s->k - start)};
        gs_view in_a = tile_view(s->type, s->ld[GS_A], s->op[GS_A] != 'N', rows, depth);
        gs_view in_b = tile_view(s->type, s->ld[GS_B], s->op[GS_B] != 'N', depth, columns);
        widen(in_a, call->a, a);
        widen(in_b, call->b, b);
        gs_gemm_shape part = {.type = GS_F32,
                              .m = rows.size,
                              .n = columns.size,
                              .k = depth.size,
                              .op = {s->op[GS_A], s->op[GS_B]},
                              .ld = {in_a.extent[1], in_b.extent[1], columns.size}};
        multiply_wide(&part, &(gs_gemm_call){a, b, c, call->alpha, {start > 0, 0}});
    }
    gs_view out = tile_view(s->out_type, s->ld[GS_C], false, rows, columns), sum = as_f32_tile(out);
    gs_pack pack = gs_pack_of(&sum, c, &out, call->c, call->beta);
    gs_host_pack(&pack);
}

static void multiply_narrow(const gs_gemm_shape *s, const gs_gemm_call *call, float *workspace)
{
    for (int64_t top = 0; top < s->m; top += TILE)
        for (int64_t left = 0; left < s->n; left += TILE)
            multiply_tile(s, call, (gs_range){top, gs_min(TILE, s->m - top)},
                          (gs_range){left, gs_min(TILE, s->n - left)}, workspace);
}

gs_status gs_blas_gemm(gs_device *device, const gs_gemm *gemm, const gs_gemm_call *call)
{
    const gs_gemm_shape *s = (const gs_gemm_shape *)gemm;
    int in_size = gs_types[s->type].size, out_size = gs_types[s->out_type].size;
    for (int64_t i = 0; i < s->batch; i++) {
        gs_gemm_call one = *call;
        one.a = (const char *)call->a + i * s->batch_stride[GS_A] * in_size;
        one.b = (const char *)call->b + i * s->batch_stride[GS_B] * in_size;
        one.c = (char *)call->c + i * s->batch_stride[GS_C] * out_size;
        if (gs_type_is_narrow(s->type))
            multiply_narrow(s, &one, device->workspace);
        else
            multiply_wide(s, &one);
    }
    return GS_OK;
}
