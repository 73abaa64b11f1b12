/* The table of algorithms. A new one is a file in this folder, and a line here. */
#include "base/text.h"
#include "plan/algorithm.h"

const gs_algorithm *const gs_algorithms[] = {&gs_summa,        &gs_allgather,    &gs_cannon,
                                             &gs_stationary_a, &gs_stationary_b, &gs_tiled};
const int gs_algorithm_count = GS_COUNT(gs_algorithms);

gs_status gs_algorithm_find(const char *name, const gs_algorithm **algorithm)
{
    const char *names[1 + GS_COUNT(gs_algorithms)] = {"auto"};
    for (int i = 0; i < gs_algorithm_count; i++)
        names[1 + i] = gs_algorithms[i]->name;
    int index;
    GS_TRY(gs_name_find("algorithm", name, names, GS_COUNT(names), &index));
    *algorithm = index == 0 ? NULL : gs_algorithms[index - 1];
    return GS_OK;
}
