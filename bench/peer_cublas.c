/* peer-cublas M N K [TYPE WARMUP ITERATIONS]...: prints the median seconds of a bare cublasGemmEx
 * in each type. As in gemmscale, C is f32 for the 16-bit types.
 *
 * Only the inputs are gemmscale's, since the speed depends on the data. */
#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>

#include "../test/kernels/exit_on_error.h"
#include "kernels/check/launchers.h"
#include "record/stats.h"

enum { MAX_ITERATIONS = 1000 };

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

static double median_seconds(int m, int n, int k, gs_type type, int warmup, int iterations)
{
    gs_type out_type = gs_types[type].sum;
    CHECK(iterations > MAX_ITERATIONS);
    void *a = random_matrix(m, k, type, GS_A), *b = random_matrix(k, n, type, GS_B);
    void *c = random_matrix(m, n, out_type, GS_C);

    cublasComputeType_t compute =
        type == GS_TF32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
    const void *one = &(float){1}, *zero = &(double){0};
    const double wide_one = 1;
    if (type == GS_F64) {
        compute = CUBLAS_COMPUTE_64F;
        one = &wide_one;
    }
    cublasHandle_t blas;
    cudaEvent_t start, end;
    CHECK(cublasCreate(&blas));
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&end));
    double seconds[MAX_ITERATIONS];
    for (int i = -warmup; i < iterations; i++) {
        CHECK(cudaEventRecord(start, NULL));
        CHECK(cublasGemmEx(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, one, b, data_type(type), n, a,
                           data_type(type), k, zero, c, data_type(out_type), n, compute,
                           CUBLAS_GEMM_DEFAULT));
        CHECK(cudaEventRecord(end, NULL));
        CHECK(cudaEventSynchronize(end));
        float milliseconds;
        CHECK(cudaEventElapsedTime(&milliseconds, start, end));
        if (i >= 0)
            seconds[i] = milliseconds * 1e-3;
    }
    CHECK(cublasDestroy(blas) || cudaFree(a) || cudaFree(b) || cudaFree(c));
    gs_sort(seconds, iterations);
    return gs_interval_of(seconds, iterations).median;
}

static int number(const char *text)
{
    return (int)strtol(text, NULL, 10);
}

int main(int argc, char **argv)
{
    CHECK(argc < 4 || argc % 3 != 1);
    for (int i = 4; i < argc; i += 3) {
        gs_type type;
        CHECK(gs_type_parse(argv[i], &type));
        printf("%.9f\n", median_seconds(number(argv[1]), number(argv[2]), number(argv[3]), type,
                                        number(argv[i + 1]), number(argv[i + 2])));
    }
    return 0;
}
