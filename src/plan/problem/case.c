#include "plan/problem/case.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/sizes.h"
#include "base/text.h"

const char *const gs_scaling_names[GS_SCALING_COUNT] = {"strong", "weak", "weak-work"};

const char *gs_case_kind(const gs_case *spec)
{
    return spec->contraction ? "contract" : "gemm";
}

const char *gs_case_letters(const gs_case *spec)
{
    return spec->contraction ? spec->einsum.letters : GS_SIZE_LETTERS;
}

gs_type gs_case_out_type(const gs_case *spec)
{
    return gs_type_is_narrow(spec->type) ? spec->out_type : gs_types[spec->type].sum;
}

/* A problem with an index for each of the case's sizes and for a GEMM's batch, but without its op.
 */
static gs_problem problem_of(const gs_case *spec)
{
    static const gs_einsum product = {{"bmk", "bkn", "bmn"}, .letters = GS_GROWING_LETTERS};
    int64_t sizes[GS_MAX_GIVEN_INDICES];
    memcpy(sizes, spec->size, sizeof sizes);
    sizes[GS_BATCH] = spec->contraction ? sizes[GS_BATCH] : spec->batch;
    const gs_einsum *e = spec->contraction ? &spec->einsum : &product;
    gs_problem problem;
    const gs_short_string a = gs_einsum_held(e, GS_A), b = gs_einsum_held(e, GS_B);
    gs_problem_init(&problem, (const char *[]){a.text, b.text, e->term[GS_C]}, e->letters, sizes,
                    spec->type, gs_case_out_type(spec));
    problem.b_is_one = e->one_operand;
    problem.tensors = spec->contraction;
    return problem;
}

/* Unless it is named, a batch grows only where nothing else could. */
static bool grows(const gs_case *spec, const gs_problem *base, int index)
{
    const gs_role role = base->role[index];
    if (role == GS_PRESUMMED)
        return false;
    if (spec->grow[0])
        return strchr(spec->grow, base->letter[index]) != NULL;
    return gs_problem_lead(base, role) == index &&
           (role != GS_BATCH || (base->lead[GS_ROWS] < 0 && base->lead[GS_COLUMNS] < 0 &&
                                 base->lead[GS_CONTRACTED] < 0));
}

bool gs_case_grows(const gs_case *spec, int size)
{
    gs_problem base = problem_of(spec);
    return grows(spec, &base, size);
}

char *gs_case_growing(const gs_case *spec)
{
    char *list = gs_text_empty();
    const gs_problem base = problem_of(spec);
    for (int i = 0; !spec->names && i < base.index_count; i++)
        if (grows(spec, &base, i))
            gs_text_join(&list, ",", "%c", base.letter[i]);
    for (int i = 0; spec->names && i < spec->names->count; i++)
        if (spec->names->item[i].grows)
            gs_text_join(&list, ",", "%s", spec->names->item[i].name);
    return list;
}

static int64_t *size_in(gs_case *spec, int index)
{
    return !spec->contraction && index == GS_BATCH ? &spec->batch : &spec->size[index];
}

gs_status gs_case_evaluate(gs_case *spec, const gs_named_sizes *names)
{
    for (int i = 0; i < GS_MAX_GIVEN_INDICES; i++) {
        if (!spec->formula[i].text[0])
            continue;
        gs_formula_value size;
        GS_TRY(gs_formula_evaluate(spec->formula[i].text, names, &size));
        if (size.value > GS_MAX_ELEMENTS)
            return GS_FAIL(GS_ERR_INPUT, "%s is too large: a size may be 2^50 at most",
                           spec->formula[i].text);
        *size_in(spec, i) = size.value;
    }
    return GS_OK;
}

static gs_status check_growth(const gs_case *spec, const gs_problem *base)
{
    const char *letters = spec->contraction ? spec->einsum.letters : GS_GROWING_LETTERS;
    for (const char *letter = spec->grow; *letter; letter++) {
        const char *at = strchr(letters, *letter);
        if (!at)
            return GS_FAIL(GS_ERR_INPUT, "--grow: %s has no index %c",
                           gs_einsum_format(&spec->einsum).text, *letter);
        if (base->role[at - letters] == GS_PRESUMMED)
            return GS_FAIL(GS_ERR_INPUT,
                           "--grow: %c is summed in one operand of %s, which ranks do not split; "
                           "name indices that are in two or three of its terms",
                           *letter, gs_einsum_format(&spec->einsum).text);
    }
    for (int i = 0; i < base->index_count; i++)
        if (grows(spec, base, i))
            return GS_OK;
    if (spec->scaling == GS_STRONG)
        return GS_OK;
    return GS_FAIL(
        GS_ERR_INPUT,
        "%s has no index that ranks split, for weak scaling to grow; use --scaling strong",
        gs_einsum_format(&spec->einsum).text);
}

/*
 * The power of the groups' factor in a rank's load, given how many indices of each role grow. Under
 * weak the load is its share of the largest growing operand, which has the batch and two other
 * groups at most. Under weak-work it is its flops, which all groups multiply.
 */
static int load_degree(const gs_case *spec, const int count[GS_PRODUCT_ROLES])
{
    int groups = (count[GS_ROWS] > 0) + (count[GS_COLUMNS] > 0) + (count[GS_CONTRACTED] > 0);
    return (int)gs_min(groups, spec->scaling == GS_WEAK ? 2 : 3) + (count[GS_BATCH] > 0);
}

static double growth(const gs_case *spec, int degree, int ranks)
{
    return pow((double)ranks / (double)spec->weak_base, 1.0 / degree);
}

/* The factor by which rounding may change a rank's load; less if no size changes, for that is
 * strong scaling. */
static const double LOAD_SLACK = 1.25, UNGROWN_SLACK = 1.1;

static bool is_beyond(double ratio, double slack)
{
    return ratio > slack || ratio < 1 / slack;
}

/* `load` is that of a rank, over what it would be without rounding. */
static gs_status check_load(const gs_case *spec, double load, bool changed, int ranks)
{
    if (!is_beyond(load, changed ? LOAD_SLACK : UNGROWN_SLACK))
        return GS_OK;
    GS_AUTO_FREE char *growing = gs_case_growing(spec);
    return GS_FAIL(GS_ERR_INPUT,
                   "on %d rank%s, rounding %.200s gives a rank %.0f%% of the %s that weak scaling "
                   "should; use other rank counts, larger sizes or another --grow",
                   ranks, ranks == 1 ? "" : "s", growing, 100 * load,
                   spec->scaling == GS_WEAK ? "memory" : "flops");
}

/* Keeps the size's alignment, so that the rate does not dip by accident; but no more of it than
 * a GEMM gains from, so that the size stays close to its target. A short one keeps `least_unit`. */
static int64_t grown_in_units(int64_t size, double factor, int64_t least_unit)
{
    if (size == 0 || factor == 1)
        return size;
    double target = fmin((double)size * factor, 2.0 * (double)GS_MAX_ELEMENTS);
    int64_t useful = gs_min(256, gs_max(least_unit, gs_power_of_two_below((int64_t)target / 32)));
    int64_t unit = gs_min(size & -size, useful);
    int64_t exact = llround(target);
    if (fabs(target - (double)exact) < 1e-6 && exact > 0 && exact % size == 0)
        return exact;
    return unit * gs_max(1, llround(target / (double)unit));
}

/* A short size gives up alignment while its rounding, to the power `degree`, exceeds the slack. */
static int64_t grown(int64_t size, double factor, int degree)
{
    int64_t unit = 8, result; /* tensor cores want multiples of 8 */
    do
        result = grown_in_units(size, factor, unit);
    while ((unit /= 2) > 0 &&
           is_beyond(pow((double)result / ((double)size * factor), degree), LOAD_SLACK));
    return result;
}

/* A batch gains nothing from alignment. */
static int64_t grown_batch(int64_t size, double factor)
{
    return gs_max(size > 0, llround(fmin((double)size * factor, 2.0 * (double)GS_MAX_ELEMENTS)));
}

/* Shares a group's factor among its `count` growing indices. Short ones round coarsely, so they go
 * first, and the longer ones make up for it. */
static void grow_group(gs_case *spec, gs_role role, int *indices, int count, double factor,
                       int degree)
{
    for (; count > 0; count--) {
        int shortest = 0;
        for (int i = 1; i < count; i++)
            if (*size_in(spec, indices[i]) < *size_in(spec, indices[shortest]))
                shortest = i;
        int64_t *size = size_in(spec, indices[shortest]), was = *size;
        const double own = pow(factor, 1.0 / count);
        *size = role == GS_BATCH ? grown_batch(was, own) : grown(was, own, count > 1 ? 0 : degree);
        if (was > 0)
            factor *= (double)was / (double)*size;
        indices[shortest] = indices[count - 1];
    }
}

/* All growing names get one factor, which suits the workload's fastest growing operand or term. */
static gs_status grow_names(gs_case *spec, int ranks, gs_named_sizes *names)
{
    if (spec->scaling == GS_STRONG)
        return GS_OK;
    *names = *spec->names;
    int degree = spec->scaling == GS_WEAK ? names->memory_degree : names->flop_degree;
    if (degree <= 0)
        return GS_FAIL(GS_ERR_INPUT, "under weak scaling no operand would grow; give --grow a name "
                                     "that a size is a multiple of");
    const double factor = growth(spec, degree, ranks);
    const int power = (int)gs_max(degree, 4); /* a name's rounding recurs in a product */
    double before = 0, after = 0;             /* in these sums the longest names count most */
    bool changed = false;
    for (gs_named_size *size = names->item; size < names->item + names->count; size++) {
        if (!size->grows)
            continue;
        const int64_t was = size->value, steps = names->steps;
        size->value = steps > 0 ? gs_mul_capped(was / steps, grown(steps, factor, power))
                                : grown(was, factor, power);
        before += (double)was;
        after += (double)size->value;
        changed |= size->value != was;
    }
    GS_TRY(gs_case_evaluate(spec, names));
    return check_load(spec, pow(after / (before * factor), degree), changed, ranks);
}

char *gs_case_grown_sizes(const gs_case *spec, int ranks)
{
    gs_case scaled = *spec;
    gs_named_sizes names = {0};
    char *list = gs_text_empty();
    if (!spec->names || grow_names(&scaled, ranks, &names) != GS_OK)
        return list;
    for (const gs_named_size *size = names.item; size < names.item + names.count; size++)
        if (size->grows)
            gs_text_join(&list, ",", "%s=%" PRId64, size->name, size->value);
    return list;
}

/* The flops, or the elements of the operands that grow, if the roles have these sizes. */
static double load_of(const gs_case *spec, const double size[GS_PRODUCT_ROLES],
                      const int count[GS_PRODUCT_ROLES])
{
    if (spec->scaling == GS_WEAK_WORK)
        return size[GS_BATCH] * size[GS_ROWS] * size[GS_COLUMNS] * size[GS_CONTRACTED];
    double elements = 0;
    for (int one = 0; one < GS_SPLIT_ROLES; one++) {
        const int other = (one + 1) % GS_SPLIT_ROLES;
        if (count[GS_BATCH] + count[one] + count[other] > 0)
            elements += size[GS_BATCH] * size[one] * size[other];
    }
    return elements;
}

static gs_status grow_indices(gs_case *spec, int ranks)
{
    gs_problem base = problem_of(spec);
    GS_TRY(check_growth(spec, &base));
    if (spec->scaling == GS_STRONG)
        return GS_OK;
    int indices[GS_PRODUCT_ROLES][GS_MAX_GIVEN_ORDER] = {{0}}, count[GS_PRODUCT_ROLES] = {0};
    for (int i = 0; i < base.index_count; i++)
        if (grows(spec, &base, i))
            indices[base.role[i]][count[base.role[i]]++] = i;
    const int degree = load_degree(spec, count);
    const double factor = growth(spec, degree, ranks);
    double exact[GS_PRODUCT_ROLES], rounded[GS_PRODUCT_ROLES];
    for (gs_role role = GS_ROWS; role <= GS_BATCH; role++) {
        grow_group(spec, role, indices[role], count[role], factor, degree);
        exact[role] = count[role] > 0 ? factor : 1;
        rounded[role] = 1;
    }
    bool changed = false;
    for (int i = 0; i < base.index_count; i++) {
        if (base.role[i] == GS_PRESUMMED)
            continue;
        exact[base.role[i]] *= (double)base.extent[i];
        rounded[base.role[i]] *= (double)*size_in(spec, i);
        changed |= *size_in(spec, i) != base.extent[i];
    }
    return check_load(spec, load_of(spec, rounded, count) / load_of(spec, exact, count), changed,
                      ranks);
}

static gs_problem gemm_of(const gs_case *spec)
{
    const int64_t extents[] = {spec->batch, spec->size[GS_ROWS], spec->size[GS_COLUMNS],
                               spec->size[GS_CONTRACTED]};
    int skip = spec->batch == 1; /* a single product has no batch index */
    const char *const terms[GS_OPERANDS] = {&(spec->op[0] == 'N' ? "bmk" : "bkm")[skip],
                                            &(spec->op[1] == 'N' ? "bkn" : "bnk")[skip],
                                            &"bmn"[skip]};
    gs_problem problem;
    gs_problem_init(&problem, terms, &("b" GS_SIZE_LETTERS)[skip], extents + skip, spec->type,
                    gs_case_out_type(spec));
    for (int o = GS_A; o <= GS_B; o++)
        problem.operand[o].conjugate = spec->op[o] == 'C' && gs_types[spec->type].parts == 2;
    return problem;
}

/* An extent of 0 counts as 1, so that no product of an operand's other extents can overflow. */
static bool too_large(const gs_problem *problem, int operand)
{
    int64_t elements = 1;
    for (int d = 0; d < problem->operand[operand].order; d++)
        elements =
            gs_mul_capped(elements, gs_max(1, problem->extent[problem->operand[operand].index[d]]));
    return elements > GS_MAX_ELEMENTS;
}

static gs_status check_sizes(const gs_case *spec, const gs_problem *problem)
{
    for (int o = 0; o < GS_OPERANDS; o++) {
        if (!too_large(problem, o))
            continue;
        if (!spec->contraction)
            return GS_FAIL(GS_ERR_INPUT,
                           "m=%" PRId64 " n=%" PRId64 " k=%" PRId64 " batch=%" PRId64
                           " is too large: a matrix may have 2^50 elements at most",
                           spec->size[0], spec->size[1], spec->size[2], spec->batch);
        char extents[GS_MESSAGE_MAX - 256];
        gs_problem_extents(problem, extents, sizeof extents);
        return GS_FAIL(GS_ERR_INPUT,
                       "%s is too large with %s: a tensor may have 2^50 elements at most, where an "
                       "extent of 0 counts as 1",
                       spec->einsum.term[o], extents);
    }
    return GS_OK;
}

/*
 * A sum of L inputs has a standard deviation of sqrt(L / 3), and the type's range must hold eight
 * of those.
 */
static gs_status check_lone_sums(const gs_problem *problem)
{
    gs_type type = problem->operand[GS_A].type;
    double most = 3 * pow(2 * gs_type_huge(type) / 8, 2);
    for (int o = GS_A; o <= GS_B; o++)
        if ((double)gs_problem_presummed(problem, o) > most)
            return GS_FAIL(GS_ERR_INPUT,
                           "the indices of the %s operand alone sum %" PRId64
                           " elements into one, which could overflow %s; bring that down to %.0f, "
                           "or use bf16 or a wider type",
                           o == GS_A ? "first" : "second", gs_problem_presummed(problem, o),
                           gs_types[type].name, most);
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
    if (typical != 0 && !gs_type_holds(out, typical))
        return GS_FAIL(GS_ERR_INPUT,
                       "with alpha=%s and beta=%s the elements of C are near %.1e, too %s to "
                       "check in %s; scale alpha and beta, or choose a wider type",
                       gs_format_scalar(problem->alpha).text, gs_format_scalar(problem->beta).text,
                       typical, typical > 1 ? "large" : "small", gs_types[out].name);
    return GS_OK;
}

gs_status gs_case_problem(const gs_case *spec, int ranks, gs_problem *problem)
{
    gs_case scaled = *spec;
    gs_named_sizes names;
    GS_TRY(spec->names ? grow_names(&scaled, ranks, &names) : grow_indices(&scaled, ranks));
    *problem = spec->contraction ? problem_of(&scaled) : gemm_of(&scaled);
    problem->alpha = spec->alpha;
    problem->beta = spec->beta;
    GS_TRY(check_sizes(&scaled, problem));
    GS_TRY(check_lone_sums(problem));
    return check_scalars(problem);
}

gs_status gs_case_describe(const gs_case *spec, char *text, size_t size)
{
    gs_problem given;
    char extents[GS_EXTENTS_TEXT_MAX];
    GS_TRY(gs_case_problem(spec, (int)spec->weak_base, &given));
    gs_problem_expr(&given, text, size);
    if (spec->contraction)
        gs_text_copy(text, size, gs_einsum_format(&spec->einsum).text);
    gs_problem_extents(&given, extents, sizeof extents);
    GS_AUTO_FREE char *whole = gs_text_format("%s%s%s", text, extents[0] ? " " : "", extents);
    if (!spec->contraction)
        gs_text_add(&whole, " op=%s batch=%" PRId64, spec->op, spec->batch);
    gs_text_set(text, size, "%s type=%s out_type=%s alpha=%s beta=%s", whole,
                gs_types[spec->type].name, gs_types[gs_case_out_type(spec)].name,
                gs_format_scalar(spec->alpha).text, gs_format_scalar(spec->beta).text);
    return GS_OK;
}
