#include "plan/case.h"

#include <inttypes.h>
#include <math.h>

#include "base/sizes.h"
#include "base/text.h"

const char *const gs_scaling_names[GS_SCALING_COUNT] = {"strong", "weak", "weak-work"};

gs_type gs_case_out_type(const gs_case *gemm)
{
    return gs_type_is_narrow(gemm->type) ? gemm->out_type : gs_types[gemm->type].sum;
}

/* The factor on each size that grows. Weak scaling keeps a rank's share of the largest growing
 * matrix, which has two sizes at most; weak-work keeps its flops, which all three multiply. */
static double growth(const gs_case *gemm, int ranks)
{
    int growing = gemm->grows[GS_ROWS] + gemm->grows[GS_COLUMNS] + gemm->grows[GS_SUMMED];
    if (gemm->scaling == GS_STRONG || growing == 0)
        return 1;
    int64_t root = gemm->scaling == GS_WEAK ? gs_min(growing, 2) : growing;
    return pow((double)ranks / (double)gemm->weak_base, 1.0 / (double)root);
}

/* Keeps the size's alignment, so that the rate does not dip by accident; but no more of it than
 * a GEMM gains from, so that the size stays close to its target. */
static int64_t grown(int64_t size, double factor)
{
    if (size == 0 || factor == 1)
        return size;
    double target = fmin((double)size * factor, 2.0 * (double)GS_MAX_ELEMENTS);
    int64_t useful = gs_min(256, gs_max(8, gs_power_of_two_below((int64_t)target / 32)));
    int64_t unit = gs_min(size & -size, useful);
    int64_t exact = llround(target);
    if (fabs(target - (double)exact) < 1e-6 && exact > 0 && exact % size == 0)
        return exact;
    return unit * gs_max(1, llround(target / (double)unit));
}

static gs_status check_sizes(const int64_t *size, int64_t batch)
{
    for (int i = 0; i < GS_SPLIT_ROLES; i++) {
        int64_t matrix = gs_mul_capped(gs_max(1, size[i]), gs_max(1, size[(i + 1) % 3]));
        if (gs_mul_capped(matrix, gs_max(1, batch)) > GS_MAX_ELEMENTS)
            return GS_FAIL(GS_ERR_INPUT,
                           "m=%" PRId64 " n=%" PRId64 " k=%" PRId64 " batch=%" PRId64
                           " is too large: a matrix may have 2^50 elements at most",
                           size[0], size[1], size[2], batch);
    }
    return GS_OK;
}

/* A result that overflows or underflows would fail its check through no fault of the machine. */
static gs_status check_scalars(const gs_problem *problem)
{
    const gs_type_info *in = &gs_types[problem->operand[GS_A].type];
    gs_type out = problem->operand[GS_C].type;
    if (in->parts == 1 && (problem->alpha.im != 0 || problem->beta.im != 0))
        return GS_FAIL(GS_ERR_INPUT, "a complex alpha or beta needs type cf32 or cf64, not %s",
                       in->name);
    double typical = gs_problem_typical(problem);
    double huge = fmin(gs_type_huge(out), 1e100), tiny = fmax(gs_type_tiny(out), 1e-100);
    if (typical != 0 && (typical > huge / 8 || typical < tiny * 8))
        return GS_FAIL(GS_ERR_INPUT,
                       "with alpha=%s and beta=%s the elements of C are near %.1e, too %s to "
                       "check in %s; scale alpha and beta, or choose a wider type",
                       gs_format_scalar(problem->alpha).text, gs_format_scalar(problem->beta).text,
                       typical, typical > 1 ? "large" : "small", gs_types[out].name);
    return GS_OK;
}

gs_status gs_case_problem(const gs_case *gemm, int ranks, gs_problem *problem)
{
    int64_t extents[1 + GS_SPLIT_ROLES] = {gemm->batch};
    for (int i = 0; i < GS_SPLIT_ROLES; i++)
        extents[1 + i] = grown(gemm->size[i], gemm->grows[i] ? growth(gemm, ranks) : 1);
    GS_TRY(check_sizes(extents + 1, gemm->batch));

    int skip = gemm->batch == 1; /* a single product has no batch index */
    const char *const terms[GS_OPERANDS] = {&(gemm->op[0] == 'N' ? "bmk" : "bkm")[skip],
                                            &(gemm->op[1] == 'N' ? "bkn" : "bnk")[skip],
                                            &"bmn"[skip]};
    gs_problem_init(problem, terms, &("b" GS_SIZE_LETTERS)[skip], extents + skip, gemm->type,
                    gs_case_out_type(gemm));
    for (int o = GS_A; o <= GS_B; o++)
        problem->operand[o].conjugate = gemm->op[o] == 'C' && gs_types[gemm->type].parts == 2;
    problem->alpha = gemm->alpha;
    problem->beta = gemm->beta;
    return check_scalars(problem);
}

gs_status gs_case_describe(const gs_case *gemm, char *text, size_t size)
{
    gs_problem given;
    char extents[128];
    GS_TRY(gs_case_problem(gemm, (int)gemm->weak_base, &given));
    gs_problem_expr(&given, text, size);
    gs_problem_extents(&given, extents, sizeof extents);
    gs_text_append(text, size, " %s op=%s batch=%" PRId64 " type=%s out_type=%s alpha=%s beta=%s",
                   extents, gemm->op, gemm->batch, gs_types[gemm->type].name,
                   gs_types[gs_case_out_type(gemm)].name, gs_format_scalar(gemm->alpha).text,
                   gs_format_scalar(gemm->beta).text);
    return GS_OK;
}
