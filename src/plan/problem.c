#include "plan/problem.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/text.h"

static gs_role role_of(char letter, const char *const terms[GS_OPERANDS])
{
    if (!strchr(terms[GS_C], letter))
        return GS_SUMMED;
    if (!strchr(terms[GS_B], letter))
        return GS_ROWS;
    return strchr(terms[GS_A], letter) ? GS_BATCH : GS_COLUMNS;
}

void gs_problem_init(gs_problem *problem, const char *const terms[GS_OPERANDS], const char *letters,
                     const int64_t *extents, gs_type type, gs_type out_type)
{
    *problem =
        (gs_problem){.index_count = (int)strlen(letters), .lead = {-1, -1, -1}, .alpha = {1, 0}};
    for (int i = 0; i < problem->index_count; i++) {
        gs_role role = role_of(letters[i], terms);
        problem->letter[i] = letters[i];
        problem->role[i] = role;
        problem->extent[i] = extents[i];
        if (role != GS_BATCH &&
            (problem->lead[role] < 0 || extents[i] > extents[problem->lead[role]]))
            problem->lead[role] = i;
    }
    for (int o = 0; o < GS_OPERANDS; o++) {
        gs_operand *operand = &problem->operand[o];
        operand->type = o == GS_C ? out_type : type;
        for (const char *letter = terms[o]; *letter; letter++)
            operand->index[operand->order++] = (uint8_t)(strchr(letters, *letter) - letters);
    }
}

static int64_t product_without(const gs_problem *problem, gs_role role, int left_out)
{
    int64_t size = 1;
    for (int i = 0; i < problem->index_count; i++)
        if (problem->role[i] == role && i != left_out)
            size *= problem->extent[i];
    return size;
}

int64_t gs_problem_size(const gs_problem *problem, gs_role role)
{
    return product_without(problem, role, -1);
}

int64_t gs_problem_inner(const gs_problem *problem, gs_role role)
{
    return product_without(problem, role, problem->lead[role]);
}

int64_t gs_problem_elements(const gs_problem *problem, int operand)
{
    int64_t elements = 1;
    for (int d = 0; d < problem->operand[operand].order; d++)
        elements *= problem->extent[problem->operand[operand].index[d]];
    return elements;
}

double gs_problem_flops(const gs_problem *problem)
{
    int parts = gs_types[problem->operand[GS_A].type].parts;
    double flops = 2.0 * parts * parts;
    for (int i = 0; i < problem->index_count; i++)
        flops *= (double)problem->extent[i];
    return flops;
}

double gs_problem_typical(const gs_problem *problem)
{
    double variance = gs_types[problem->operand[GS_A].type].parts / 3.0; /* of one input */
    double depth = (double)gs_problem_size(problem, GS_SUMMED);
    return hypot(hypot(problem->alpha.re, problem->alpha.im) * variance * sqrt(depth),
                 hypot(problem->beta.re, problem->beta.im) * sqrt(variance));
}

void gs_problem_expr(const gs_problem *problem, char *text, size_t size)
{
    static const char *const after[GS_OPERANDS] = {",", "->", ""};
    text[0] = '\0';
    for (int o = 0; o < GS_OPERANDS; o++) {
        for (int d = 0; d < problem->operand[o].order; d++)
            gs_text_append(text, size, "%c", problem->letter[problem->operand[o].index[d]]);
        gs_text_append(text, size, "%s", after[o]);
    }
}

void gs_problem_extents(const gs_problem *problem, char *text, size_t size)
{
    text[0] = '\0';
    for (int i = 0; i < problem->index_count; i++)
        gs_text_append(text, size, "%s%c=%" PRId64, i ? "," : "", problem->letter[i],
                       problem->extent[i]);
}
