/* peer-cublas HEATING_S TIMING_S [M N K TYPE OUT_TYPE OP]...: prints the seconds that a bare
 * cublasGemmEx takes on each case, called back to back, as the median of short bursts.
 *
 * Only the inputs are gemmscale's, since the speed depends on the data. */
#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "../test/kernels/exit_on_error.h"
#include "kernels/check/launchers.h"
#include "run/series.h"

enum { WORDS_OF_A_CASE = 6, MAX_BURSTS = 4096, FEWEST_BURSTS = 3 };
static const double BURST_S = 0.02;

typedef struct {
    int m, n, k;
    gs_type type, out_type;
    bool transposed[2];
    void *a, *b, *c;
} product;

static cublasHandle_t blas;
static cudaEvent_t start, end;

static cudaDataType_t data_type(gs_type type)
{
    static const cudaDataType_t types[GS_TYPE_COUNT] = {[GS_F64] = CUDA_R_64F,
                                                        [GS_F32] = CUDA_R_32F,
                                                        [GS_TF32] = CUDA_R_32F,
                                                        [GS_F16] = CUDA_R_16F,
                                                        [GS_BF16] = CUDA_R_16BF};
    CHECK(type > GS_BF16);
    return types[type];
}

static void *random_matrix(int64_t rows, int64_t columns, gs_type type, int operand)
{
    void *matrix;
    CHECK(cudaMalloc(&matrix, (size_t)(rows * columns * gs_types[type].size)));
    gs_fill fill = gs_fill_of_array(matrix, type, rows * columns, gs_stream_key(1, operand));
    CHECK(gs_gpu_fill(&fill, NULL));
    return matrix;
}

/* The matrices are row-major, so cuBLAS gets B first. */
static void multiply(const product *p)
{
    cublasComputeType_t compute =
        p->type == GS_TF32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
    const void *one = &(float){1}, *zero = &(double){0};
    const double wide_one = 1;
    if (p->type == GS_F64) {
        compute = CUBLAS_COMPUTE_64F;
        one = &wide_one;
    }
    const bool a_turned = p->transposed[GS_A], b_turned = p->transposed[GS_B];
    CHECK(cublasGemmEx(blas, b_turned ? CUBLAS_OP_T : CUBLAS_OP_N,
                       a_turned ? CUBLAS_OP_T : CUBLAS_OP_N, p->n, p->m, p->k, one, p->b,
                       data_type(p->type), b_turned ? p->k : p->n, p->a, data_type(p->type),
                       a_turned ? p->m : p->k, zero, p->c, data_type(p->out_type), p->n, compute,
                       CUBLAS_GEMM_DEFAULT));
}

static double seconds_of_each(const product *p, int calls)
{
    CHECK(cudaEventRecord(start, NULL));
    for (int i = 0; i < calls; i++)
        multiply(p);
    CHECK(cudaEventRecord(end, NULL));
    CHECK(cudaEventSynchronize(end));
    float milliseconds;
    CHECK(cudaEventElapsedTime(&milliseconds, start, end));
    return milliseconds * 1e-3 / calls;
}

static double sustained_seconds(const product *p, double heating_s, double timing_s)
{
    seconds_of_each(p, 1);
    const int calls = (int)ceil(BURST_S / seconds_of_each(p, 1));
    for (double spent = 0; spent < heating_s;)
        spent += calls * seconds_of_each(p, calls);
    static double seconds[MAX_BURSTS];
    int count = 0;
    for (double spent = 0; (spent < timing_s || count < FEWEST_BURSTS) && count < MAX_BURSTS;) {
        seconds[count] = seconds_of_each(p, calls);
        spent += calls * seconds[count++];
    }
    return gs_sort_for_median(seconds, count);
}

static int number(const char *text)
{
    return (int)strtol(text, NULL, 10);
}

int main(int argc, char **argv)
{
    CHECK(argc % WORDS_OF_A_CASE != 3);
    CHECK(cublasCreate(&blas) || cudaEventCreate(&start) || cudaEventCreate(&end));
    for (char **word = &argv[3]; *word; word += WORDS_OF_A_CASE) {
        product p = {number(word[0]), number(word[1]), number(word[2]),
                     .transposed = {word[5][0] != 'N', word[5][1] != 'N'}};
        CHECK(gs_type_parse(word[3], &p.type) || gs_type_parse(word[4], &p.out_type));
        p.a = random_matrix(p.m, p.k, p.type, GS_A);
        p.b = random_matrix(p.k, p.n, p.type, GS_B);
        p.c = random_matrix(p.m, p.n, p.out_type, GS_C);
        printf("%.9f\n", sustained_seconds(&p, strtod(argv[1], NULL), strtod(argv[2], NULL)));
        CHECK(cudaFree(p.a) || cudaFree(p.b) || cudaFree(p.c));
    }
    return 0;
}
