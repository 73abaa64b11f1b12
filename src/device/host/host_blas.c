#include "device/host/host_blas.h"

#include <dlfcn.h>

#include "gemmscale_config.h"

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

static int transpose_of(char op)
{
    if (op == 'N')
        return CblasNoTrans;
    return op == 'T' ? CblasTrans : CblasConjTrans;
}

static void multiply_one(gs_type type, const gs_matrices *s, const gs_gemm_call *call)
{
    int ta = transpose_of(s->op[GS_A]), tb = transpose_of(s->op[GS_B]);
    int m = (int)s->m, n = (int)s->n, k = (int)s->k;
    int lda = (int)s->ld[GS_A], ldb = (int)s->ld[GS_B], ldc = (int)s->ld[GS_C];
    gs_blas_scalar alpha = gs_blas_scalar_of(call->alpha, type);
    gs_blas_scalar beta = gs_blas_scalar_of(call->beta, type);
    const void *a = call->a, *b = call->b;
    if (type == GS_F64)
        cblas_dgemm(CblasRowMajor, ta, tb, m, n, k, alpha.f64[0], a, lda, b, ldb, beta.f64[0],
                    call->c, ldc);
    else if (type == GS_CF64)
        cblas_zgemm(CblasRowMajor, ta, tb, m, n, k, &alpha, a, lda, b, ldb, &beta, call->c, ldc);
    else if (type == GS_CF32)
        cblas_cgemm(CblasRowMajor, ta, tb, m, n, k, &alpha, a, lda, b, ldb, &beta, call->c, ldc);
    else
        cblas_sgemm(CblasRowMajor, ta, tb, m, n, k, alpha.f32[0], a, lda, b, ldb, beta.f32[0],
                    call->c, ldc);
}

void gs_blas_gemm(gs_type type, const gs_matrices *s, const gs_gemm_call *call)
{
    int size = gs_types[type].size;
    for (int64_t i = 0; i < s->batch; i++) {
        gs_gemm_call one = *call;
        one.a = (const char *)call->a + i * s->batch_stride[GS_A] * size;
        one.b = (const char *)call->b + i * s->batch_stride[GS_B] * size;
        one.c = (char *)call->c + i * s->batch_stride[GS_C] * size;
        multiply_one(type, s, &one);
    }
}
