#include "run/tuning/setting_text.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "device/microbench_ops.h"

gs_setting gs_setting_of_plan(const gs_plan_params *params)
{
    gs_setting setting;
    GS_TEXT_SET(setting.text, "algorithm=%s grid=%s panel=%" PRId64, params->algorithm->name,
                gs_grid_format(params->grid).text, params->panel);
    return setting;
}

/* Cuts the next NAME=VALUE off `*rest`, and finds its name. */
static gs_status next_part(char **rest, const char *const *names, int count, int *part,
                           char **value)
{
    *value = strsep(rest, " ");
    const char *name = strsep(value, "=");
    GS_TRY(gs_name_find("part of this setting", name, names, count, part));
    return *value ? GS_OK : GS_FAIL(GS_ERR_INPUT, "%s has no =VALUE", name);
}

gs_status gs_setting_plan(const char *setting, gs_plan_params *params)
{
    enum { ALGORITHM, GRID, PANEL };
    static const char *const names[] = {"algorithm", "grid", "panel"};
    gs_setting copy;
    GS_TEXT_SET(copy.text, "%s", setting);
    *params = (gs_plan_params){0};
    for (char *rest = copy.text, *value; rest;) {
        int part;
        GS_TRY(next_part(&rest, names, GS_COUNT(names), &part, &value));
        if (part == ALGORITHM)
            GS_TRY(gs_algorithm_find(value, &params->algorithm));
        else
            GS_TRY(part == GRID ? gs_grid_parse(value, &params->grid)
                                : gs_parse_count(value, &params->panel));
    }
    return GS_OK;
}

gs_status gs_setting_ctas(const char *setting, int64_t *ctas)
{
    GS_TRY(gs_parse_count(setting, ctas));
    if (*ctas < 1 || *ctas > GS_MAX_CTAS)
        return GS_FAIL(GS_ERR_INPUT, "NCCL takes 1 to %d CTAs, not %s", GS_MAX_CTAS, setting);
    return GS_OK;
}

gs_status gs_setting_tile(gs_tunable kernel, const char *setting, int *tile)
{
    if (kernel == GS_TUNE_WMMA)
        return gs_name_find("tile", setting, gs_wmma_tile_names, gs_wmma_tile_count, tile);
    if (kernel == GS_TUNE_MINMAX)
        return gs_name_find("tile", setting, gs_minmax_tile_names, gs_minmax_tile_count, tile);
    return gs_name_find("tile", setting, gs_nbody_tile_names, gs_nbody_tile_count, tile);
}

/* Only the library can tell whether it has such a kernel. */
static gs_status check_kernel(const char *setting)
{
    gs_setting copy;
    GS_TEXT_SET(copy.text, "%s", setting);
    unsigned seen = 0;
    for (char *rest = copy.text, *value; rest;) {
        int part;
        int64_t number;
        GS_TRY(next_part(&rest, gs_kernel_trait_names, GS_KERNEL_TRAITS, &part, &value));
        GS_TRY(gs_parse_count(value, &number));
        seen |= 1U << part;
    }
    if (seen != (1U << GS_KERNEL_TRAITS) - 1)
        return GS_FAIL(GS_ERR_INPUT,
                       "the setting lacks %s=", gs_kernel_trait_names[__builtin_ctz(~seen)]);
    return GS_OK;
}

gs_status gs_setting_check_any(gs_tunable what, const char *setting)
{
    if (what == GS_TUNE_PLAN)
        return gs_setting_plan(setting, &(gs_plan_params){0});
    if (what == GS_TUNE_CTAS)
        return gs_setting_ctas(setting, &(int64_t){0});
    return what == GS_TUNE_BLAS ? check_kernel(setting) : gs_setting_tile(what, setting, &(int){0});
}
