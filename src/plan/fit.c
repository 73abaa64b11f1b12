#include "plan/fit.h"

#include <inttypes.h>
#include <math.h>

#include "base/sizes.h"
#include "base/text.h"
#include "plan/choose.h"

static bool fits(const gs_case *gemm, const gs_choice *wish, const gs_machine *machine, int ranks)
{
    gs_problem problem;
    int64_t bytes;
    return gs_case_problem(gemm, ranks, &problem) == GS_OK &&
           gs_choose_leanest(&problem, machine, wish, ranks, &bytes) == GS_OK &&
           bytes <= machine->memory;
}

/* A rank count that fits, close to the least; 0 if there is none. Memory does not fall steadily
 * with ranks (a prime makes a poor grid), so this walks up from the count that the blocks need. */
static int ranks_that_fit(const gs_case *gemm, const gs_problem *problem, gs_choice wish,
                          const gs_machine *machine, int ranks)
{
    double bytes = 0;
    for (int o = 0; o < GS_OPERANDS; o++)
        bytes += (double)gs_problem_elements(problem, o) * gs_types[problem->operand[o].type].size;
    wish.grid = (gs_grid){{0}};
    int64_t count = (int64_t)fmin(fmax(ranks + 1, bytes / (double)machine->memory), 0x1p40);
    for (; count <= GS_MAX_RANKS; count++) {
        count = gs_round_up(count, gs_power_of_two_below(count / 16));
        if (fits(gemm, &wish, machine, (int)count))
            return (int)count;
    }
    return 0;
}

/* The case with its longest size brought down to `longest`, and the others in proportion. */
static gs_case shrunk(const gs_case *gemm, int64_t longest)
{
    gs_case smaller = *gemm;
    int64_t was = gs_max(gemm->size[0], gs_max(gemm->size[1], gemm->size[2]));
    for (int i = 0; i < GS_SPLIT_ROLES; i++)
        smaller.size[i] = (int64_t)ceil((double)gemm->size[i] / (double)was * (double)longest);
    return smaller;
}

/* Options for a smaller case that fits; empty if there is none. */
static void size_that_fits(const gs_case *gemm, const gs_choice *wish, const gs_machine *machine,
                           int ranks, char *text, size_t size)
{
    int64_t low = 0, high = gs_max(gemm->size[0], gs_max(gemm->size[1], gemm->size[2]));
    for (int64_t unit = 1; high - low > unit; unit = gs_power_of_two_below(high / 64)) {
        int64_t middle = gs_max(low + 1, (low + high) / 2 / unit * unit);
        gs_case smaller = shrunk(gemm, middle);
        *(fits(&smaller, wish, machine, ranks) ? &low : &high) = middle;
    }
    if (low == 0)
        return;
    const gs_case smaller = shrunk(gemm, low);
    const int64_t *s = smaller.size;
    if (s[0] == s[1] && s[1] == s[2])
        gs_text_append(text, size, "-n %" PRId64, s[1]);
    else
        gs_text_append(text, size, "-m %" PRId64 " -n %" PRId64 " -k %" PRId64, s[0], s[1], s[2]);
}

static gs_status refuse(const gs_case *gemm, const gs_problem *problem, const gs_choice *wish,
                        const gs_machine *machine, int ranks)
{
    int64_t needed;
    GS_TRY(gs_choose_leanest(problem, machine, wish, ranks, &needed));
    char extents[128], smaller[128] = "", cures[256] = "";
    gs_problem_extents(problem, extents, sizeof extents);

    const gs_choice no_wish = {0};
    if (fits(gemm, &no_wish, machine, ranks))
        gs_text_append(cures, sizeof cures, "auto for the grid, algorithm and panel, or ");
    /* A weakly scaled case grows with the ranks, so more of them are no cure. */
    int more = gemm->scaling == GS_WEAK ? 0 : ranks_that_fit(gemm, problem, *wish, machine, ranks);
    if (more > 0)
        gs_text_append(cures, sizeof cures, "%d ranks, or ", more);
    size_that_fits(gemm, wish, machine, ranks, smaller, sizeof smaller);
    return GS_FAIL(GS_ERR_INPUT,
                   "%s %s needs %s per rank on %d rank%s, and %s is available; use %s%s", extents,
                   gs_types[gemm->type].name, gs_format_bytes(needed).text, ranks,
                   ranks == 1 ? "" : "s", gs_format_bytes(machine->memory).text, cures,
                   smaller[0] ? smaller : "a smaller --batch or more memory");
}

gs_status gs_fit_case(const gs_case *gemm, const gs_choice *wish, const gs_machine *machine,
                      int ranks, gs_fit *fit)
{
    *fit = (gs_fit){0};
    GS_TRY(gs_case_problem(gemm, ranks, &fit->problem));
    GS_TRY(gs_choose(&fit->problem, machine, wish, ranks, &fit->choice));
    if (!fit->choice.algorithm)
        return refuse(gemm, &fit->problem, wish, machine, ranks);
    gs_plan plan;
    GS_TRY(gs_plan_make(&fit->problem, machine, &fit->choice, 0, &plan));
    fit->depth = plan.depth;
    fit->repacks = plan.repacks;
    fit->memory = gs_plan_memory(&plan);
    gs_plan_free(&plan);
    return gs_choice_bytes_received(&fit->problem, machine, &fit->choice, &fit->bytes_received);
}
