/* bench-wmma [N...]: our tensor-core GEMMs' speeds as shares of cublasGemmEx's, timed in turns, on
 * random square matrices with C in f32. Each result is first compared with cuBLAS's. Up to
 * n = 1024 or so, a time may be that of the call on the host, not of the kernel. */
#include <cublas_v2.h>
#include <math.h>

#include "base/sizes.h"
#include "interleave.h"
#include "kernels/element.h"
#include "kernels/wmma/wmma_gpu.h"

enum { PERIOD = 1000003, SAMPLED_ROWS = 8 };

/* Rival 0 is cuBLAS, and the others are those of our versions that this GPU can run. */
typedef struct {
    cublasHandle_t cublas;
    gs_wmma job;
    int rivals, tile[MAX_RIVALS];
} bench;

/* It repeats a prime number of random elements. */
static void *random_matrix(gs_type type, uint64_t key, int64_t count)
{
    static uint16_t pattern[PERIOD];
    const gs_format format = {2, 1, gs_types[type].exponent_bits, gs_types[type].fraction_bits};
    for (int64_t i = 0; i < gs_min(count, PERIOD); i++)
        gs_store(format, &pattern[i], gs_random_element(format, key, i));
    uint16_t *matrix;
    CHECK(cudaMalloc((void **)&matrix, (size_t)count * sizeof *matrix));
    for (int64_t done = 0; done < count; done += PERIOD)
        CHECK(cudaMemcpy(matrix + done, pattern,
                         (size_t)gs_min(PERIOD, count - done) * sizeof *matrix,
                         cudaMemcpyHostToDevice));
    return matrix;
}

static void run(void *context, int rival)
{
    const bench *on = context;
    gs_wmma job = on->job;
    if (rival > 0) {
        job.tile = on->tile[rival];
        CHECK(gs_gpu_wmma(&job, NULL));
        return;
    }
    const float one = 1, zero = 0;
    cudaDataType type = job.type == GS_F16 ? CUDA_R_16F : CUDA_R_16BF;
    CHECK(cublasGemmEx(on->cublas, CUBLAS_OP_N, CUBLAS_OP_N, (int)job.n, (int)job.m, (int)job.k,
                       &one, job.b, type, (int)job.ldb, job.a, type, (int)job.lda, &zero, job.c,
                       CUDA_R_32F, (int)job.ldc, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
}

/* Takes rows from the first to the last, and poisons C for the next rival. */
static float *take_samples(const gs_wmma *job)
{
    size_t row_bytes = (size_t)job->n * sizeof(float);
    float *rows = malloc(SAMPLED_ROWS * row_bytes);
    CHECK(!rows);
    for (int64_t i = 0; i < SAMPLED_ROWS; i++)
        CHECK(cudaMemcpy(rows + i * job->n,
                         job->c + i * (job->m - 1) / (SAMPLED_ROWS - 1) * job->ldc, row_bytes,
                         cudaMemcpyDeviceToHost));
    CHECK(cudaMemset(job->c, 0xFF, (size_t)(job->m * job->ldc) * sizeof(float)));
    return rows;
}

static bool agree(const float *found, const float *wanted, int64_t count)
{
    double error = 0, norm = 0;
    for (int64_t i = 0; i < count; i++) {
        error += pow(found[i] - wanted[i], 2);
        norm += pow(wanted[i], 2);
    }
    return sqrt(error) <= 1e-4 * sqrt(norm);
}

static void enter_rivals(bench *on)
{
    gs_wmma job = on->job;
    run(on, 0);
    float *wanted = take_samples(&job);
    on->rivals = 1;
    for (job.tile = GS_WMMA_WARP; job.tile < gs_wmma_tile_count; job.tile++) {
        cudaError_t error = gs_gpu_wmma(&job, NULL);
        if (error == cudaErrorNotSupported)
            continue;
        CHECK(error);
        float *found = take_samples(&job);
        CHECK(!agree(found, wanted, SAMPLED_ROWS * job.n));
        free(found);
        on->tile[on->rivals++] = job.tile;
    }
    free(wanted);
}

static void measure(bench *on, gs_type type, int64_t n)
{
    int64_t ld = gs_round_up(n, 8);
    void *a = random_matrix(type, 1, n * ld), *b = random_matrix(type, 2, n * ld), *c;
    CHECK(cudaMalloc(&c, (size_t)(n * ld) * sizeof(float)));
    on->job = (gs_wmma){type, a, b, c, n, n, n, ld, ld, ld, 0};
    enter_rivals(on);
    double seconds[MAX_RIVALS];
    time_in_turns(run, on, on->rivals, seconds);
    printf("%-4s n %5lld  cuBLAS %5.1f TFLOP/s", gs_types[type].name, (long long)n,
           2e-12 * pow((double)n, 3) / seconds[0]);
    for (int rival = 1; rival < on->rivals; rival++)
        printf("  %s %.3f",
               on->tile[rival] == GS_WMMA_WARP ? "warp" : gs_wmma_tile_names[on->tile[rival]],
               seconds[0] / seconds[rival]);
    putchar('\n');
    CHECK(cudaFree(a) || cudaFree(b) || cudaFree(c));
}

int main(int argc, char **argv)
{
    static const int64_t usual[] = {512, 1024, 2048, 4096, 4099, 8192};
    int sizes = argc > 1 ? argc - 1 : (int)(sizeof usual / sizeof *usual);
    bench on;
    CHECK(cublasCreate(&on.cublas));
    for (int i = 0; i < sizes; i++) {
        int64_t n = argc > 1 ? strtol(argv[i + 1], NULL, 10) : usual[i];
        CHECK(n < 1 || n > 1 << 20);
        measure(&on, GS_F16, n);
        measure(&on, GS_BF16, n);
    }
    CHECK(cublasDestroy(on.cublas));
    return 0;
}
