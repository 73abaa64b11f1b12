#include "run/tuning/lookup.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "base/text.h"
#include "gemmscale_tuning.h"
#include "run/tuning/setting_text.h"
#include "run/tuning/tuning_case.h"

const gs_tuning_rules gs_tuned_rules = {gs_tuning_case_respell, gs_setting_check_any};

gs_status gs_tuned_parse(gs_tuning *tuning, const char *path, char *text, size_t size)
{
    gs_status status = gs_tuning_parse(tuning, text, size, &gs_tuned_rules);
    return status == GS_OK ? GS_OK : GS_FAIL(status, "%s: %s", path, gs_error());
}

gs_status gs_tuned_load(gs_tuned *tuned, const char *path, char *text, size_t size)
{
    if (path && strcmp(path, GS_NO_TUNING) == 0)
        return GS_OK;
    tuned->given = path != NULL;
    char *built_in = strdup(tuning_builtin);
    gs_status status = built_in ? gs_tuned_parse(&tuned->built_in, "the built-in tuning", built_in,
                                                 strlen(built_in))
                                : GS_NO_MEMORY();
    free(built_in);
    GS_TRY(status);
    return text ? gs_tuned_parse(&tuned->file, path, text, size) : GS_OK;
}

gs_status gs_tuned_watch(gs_tuned *tuned, const char *path)
{
    tuned->use = malloc(sizeof *tuned->use);
    if (!tuned->use)
        return GS_NO_MEMORY();
    *tuned->use = (gs_tuning_use){.path = path, .file = &tuned->file};
    return GS_OK;
}

void gs_tuned_report(const gs_tuned *tuned)
{
    if (tuned->use)
        gs_tuning_use_report(tuned->use);
}

void gs_tuned_pass_over(const gs_tuned *tuned, const gs_found *found, const char *why)
{
    if (tuned->use && found->line > 0)
        gs_tuning_use_warn(tuned->use, found->line, why);
}

void gs_tuned_free(gs_tuned *tuned)
{
    free(tuned->use);
    tuned->use = NULL;
    gs_tuning_free(&tuned->file);
    gs_tuning_free(&tuned->built_in);
}

gs_found gs_tuned_find(const gs_tuned *tuned, gs_tunable what, const gs_tuning_key *key)
{
    const gs_device_id *identity = &tuned->identity;
    gs_found found = gs_tuning_find(&tuned->file, identity, what, key);
    if (tuned->use)
        gs_tuning_use_note(tuned->use, identity, what, key, &found);
    if (found.source != GS_BY_DEFAULT)
        return found;
    /*
     * The user did not ask for the built-in entries, so they hold only for the devices that they
     * name.
     */
    gs_found shipped = gs_tuning_find(&tuned->built_in, identity, what, key);
    if (!shipped.borrowed && shipped.setting.text[0])
        found = (gs_found){.source = GS_BY_BUILT_IN, .setting = shipped.setting};
    return found;
}

gs_tuning_key gs_key_of_gemm(const gs_gemm_shape *shape, const gs_device *device)
{
    const gs_matrices *g = &shape->matrices;
    gs_tuning_key key;
    GS_TEXT_SET(key.text,
                "%s type=%s out_type=%s op=%.2s m=%" PRId64 " n=%" PRId64 " k=%" PRId64
                " batch=%" PRId64 " spared=%d",
                device->library, gs_types[shape->product.type].name,
                gs_types[shape->product.out_type].name, g->op, g->m, g->n, g->k, g->batch,
                shape->reserved_sms);
    return key;
}

static int64_t trait_of(const char *kernel, const char *trait)
{
    gs_setting copy;
    GS_TEXT_SET(copy.text, "%s", kernel);
    int64_t number = GS_UNKNOWN;
    for (char *rest = copy.text, *value; (value = strsep(&rest, " "));)
        if (gs_name_equal(strsep(&value, "="), trait) && value)
            gs_parse_count(value, &number);
    return number;
}

/* A person may have put the traits in another order. */
static bool same_kernel(const char *a, const char *b)
{
    for (int i = 0; i < GS_KERNEL_TRAITS; i++)
        if (trait_of(a, gs_kernel_trait_names[i]) != trait_of(b, gs_kernel_trait_names[i]))
            return false;
    return true;
}

gs_status gs_tuned_gemm(const gs_tuned *tuned, gs_device *device, gs_gemm_shape *shape,
                        gs_source *source)
{
    *source = GS_BY_DEFAULT;
    if (shape->fused || !device->ops->gemm_kernels)
        return GS_OK;
    gs_tuning_key key = gs_key_of_gemm(shape, device);
    gs_found found = gs_tuned_find(tuned, GS_TUNE_BLAS, &key);
    if (!found.setting.text[0]) {
        *source = found.source;
        return GS_OK;
    }
    gs_setting offered[GS_MAX_KERNELS];
    int count;
    GS_TRY(device->ops->gemm_kernels(device, shape, offered, &count));
    for (int i = 0; i < count && *source == GS_BY_DEFAULT; i++) {
        if (same_kernel(offered[i].text, found.setting.text)) {
            shape->kernel = 1 + i;
            *source = found.source;
        }
    }
    if (*source == GS_BY_DEFAULT)
        gs_tuned_pass_over(tuned, &found, "cuBLASLt does not offer that algorithm; tune it again");
    return GS_OK;
}
