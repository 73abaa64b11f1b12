/* peer-pdgemm M N K P Q BLOCK LOGICAL ITERATIONS: prints the median seconds of ScaLAPACK's pdgemm
 * on a P x Q grid, each iteration at its slowest rank, after one to warm up. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernels/args.h"
#include "record/stats.h"

/* ScaLAPACK ships no C header. */
void Cblacs_get(int context, int what, int *value);
void Cblacs_gridinit(int *context, const char *order, int rows, int columns);
void Cblacs_gridinfo(int context, int *rows, int *columns, int *row, int *column);
int numroc_(const int *n, const int *block, const int *place, const int *first, const int *count);
void pdgemm_(const char *op_a, const char *op_b, const int *m, const int *n, const int *k,
             const double *alpha, const double *a, const int *ia, const int *ja,
             const int *a_layout, const double *b, const int *ib, const int *jb,
             const int *b_layout, const double *beta, double *c, const int *ic, const int *jc,
             const int *c_layout);

enum { M, N, K, P, Q, BLOCK, LOGICAL, ITERATIONS, ARGUMENTS, MAX_ITERATIONS = 99 };
static int given[ARGUMENTS];

/* The depth of pdgemm's local products. This takes the place of the library's own, which says 32.
 */
int pilaenv_(const int *context, const char *precision)
{
    (void)context;
    (void)precision;
    return given[LOGICAL];
}

typedef struct {
    double *data;
    int layout[9];
} matrix;

static matrix random_matrix(int context, int rows, int columns, int operand)
{
    int p, q, row, column, first = 0, block = given[BLOCK];
    Cblacs_gridinfo(context, &p, &q, &row, &column);
    int height = numroc_(&rows, &block, &row, &first, &p);
    int64_t count = (int64_t)height * numroc_(&columns, &block, &column, &first, &q);
    matrix made = {malloc((size_t)(count + 1) * sizeof(double)),
                   {1, context, rows, columns, block, block, 0, 0, height > 0 ? height : 1}};
    if (!made.data)
        abort();
    uint64_t key = gs_stream_key((uint64_t)row * (uint64_t)q + (uint64_t)column, operand);
    for (int64_t i = 0; i < count; i++)
        made.data[i] = gs_random_real(gs_format_of(GS_F64), key, i);
    return made;
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc && i <= ARGUMENTS; i++)
        given[i - 1] = (int)strtol(argv[i], NULL, 10);
    if (given[ITERATIONS] < 1 || given[ITERATIONS] > MAX_ITERATIONS) {
        fputs("usage: peer-pdgemm M N K P Q BLOCK LOGICAL ITERATIONS\n", stderr);
        return 2;
    }
    int rank, context;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    Cblacs_get(-1, 0, &context);
    Cblacs_gridinit(&context, "Row", given[P], given[Q]);
    matrix a = random_matrix(context, given[M], given[K], GS_A);
    matrix b = random_matrix(context, given[K], given[N], GS_B);
    matrix c = random_matrix(context, given[M], given[N], GS_C);

    const int one = 1;
    double seconds[1 + MAX_ITERATIONS];
    for (int i = 0; i <= given[ITERATIONS]; i++) {
        MPI_Barrier(MPI_COMM_WORLD);
        double start = MPI_Wtime();
        pdgemm_("N", "N", &given[M], &given[N], &given[K], &(double){1}, a.data, &one, &one,
                a.layout, b.data, &one, &one, b.layout, &(double){0}, c.data, &one, &one, c.layout);
        seconds[i] = MPI_Wtime() - start;
        MPI_Allreduce(MPI_IN_PLACE, &seconds[i], 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    }
    gs_sort(seconds + 1, given[ITERATIONS]);
    if (rank == 0)
        printf("%.6f\n", gs_interval_of(seconds + 1, given[ITERATIONS]).median);
    free(a.data);
    free(b.data);
    free(c.data);
    return MPI_Finalize();
}
