#include "microbench/kernel.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "run/arithmetic.h"
#include "run/tuning/setting_text.h"

gs_kernel_site gs_kernel_site_of(const gs_session *session)
{
    gs_kernel_site site = {.device = session->device.kind,
                           .memory = session->machine.memory,
                           .cache_bytes = session->cache_bytes};
    memcpy(site.has_type, session->has_type, sizeof site.has_type);
    return site;
}

static gs_status lacks_type(const gs_kernel_case *c)
{
    GS_AUTO_FREE char *list = gs_text_empty();
    for (int type = 0; type < GS_KERNEL_TYPES; type++)
        if (c->kernel->types >> type & 1)
            gs_text_join(&list, ", ", "%s", gs_kernel_type_name(type));
    return GS_FAIL(GS_ERR_INPUT, "%s takes %s", c->kernel->name, list);
}

gs_status gs_kernel_offered(const gs_kernel_case *c, const gs_kernel_site *site)
{
    const gs_kernel *kernel = c->kernel;
    bool on_host = site->device == GS_DEVICE_HOST;
    if (!(kernel->types >> c->type & 1))
        return lacks_type(c);
    if (on_host && kernel->gpu_variants >> c->variant & 1)
        return GS_FAIL(GS_ERR_INPUT, "it needs a GPU, and the device is the host");
    if (on_host && c->tile != GS_AUTO)
        return GS_FAIL(GS_ERR_INPUT, "tiles are for GPUs, and the device is the host");
    if (kernel->multiplies && !site->has_type[c->type])
        return GS_FAIL(GS_ERR_INPUT, "not every GPU of this job has tensor cores for %s",
                       gs_types[c->type].name);
    if (c->cache == GS_COLD && kernel->sustained)
        return GS_FAIL(GS_ERR_INPUT, "a sustained run is never cold");
    if (c->cache == GS_COLD && site->cache_bytes == 0)
        return GS_FAIL(GS_ERR_INPUT, "the size of the cache is unknown, so it cannot be flushed");
    return GS_OK;
}

gs_status gs_kernel_fit(const gs_kernel_case *c, const gs_kernel_site *site, gs_kernel_cost *cost)
{
    *cost = (gs_kernel_cost){0};
    GS_TRY(gs_kernel_offered(c, site));
    GS_TRY(c->kernel->cost(c, site->device, cost));
    cost->launches = gs_max(1, cost->launches);
    cost->memory += gs_bench_flush_bytes(c, site);
    if (cost->memory > site->memory)
        return GS_FAIL(GS_ERR_INPUT, "it needs %s per rank, and %s is available; lower -n",
                       gs_format_bytes(cost->memory).text, gs_format_bytes(site->memory).text);
    return GS_OK;
}

const char *gs_kernel_first_variant(gs_kernel_case *c)
{
    c->variant = 0;
    return c->kernel->variants[0];
}

const char *gs_kernel_op(const gs_kernel_case *c)
{
    return c->type == GS_FP8 ? "NT" : "NN";
}

gs_tuning_key gs_kernel_key(const gs_kernel_case *c)
{
    gs_tuning_key key = {""};
    if (c->kernel->variants[0])
        GS_TEXT_SET(key.text, "variant=%s ", c->kernel->variants[c->variant]);
    GS_TEXT_SET(key.text, "%stype=%s n=%" PRId64 " cache=%s", key.text,
                gs_kernel_type_name(c->type), c->n, gs_cache_names[c->cache]);
    return key;
}

/* This is the one place that settles a case's tile, and records where it came from. */
static int settle_tile(const gs_session *session, const gs_kernel_case *c, gs_row *row)
{
    const gs_kernel *kernel = c->kernel;
    int what, tile = 0;
    bool has_tiles =
        kernel->tile_variants >> c->variant & 1 && session->device.kind == GS_DEVICE_CUDA;
    if ((!has_tiles && c->tile == GS_AUTO) ||
        gs_name_find("kernel", kernel->name, gs_tunable_names, GS_TUNABLES, &what) != GS_OK)
        return tile;
    gs_tuning_key key = gs_kernel_key(c);
    gs_found found = gs_tuned_find(session->tuned, (gs_tunable)what, &key);
    if (c->tile != GS_AUTO)
        tile = c->tile;
    else if (found.setting.text[0])
        gs_setting_tile((gs_tunable)what, found.setting.text, &tile);
    GS_ROW_SET(row, tile, kernel->tiles[tile]);
    gs_row_tuned(row, (gs_tunable)what, c->tile != GS_AUTO ? GS_BY_OPTION : found.source);
    return tile;
}

static void describe(const gs_kernel_case *c, gs_row *row)
{
    GS_ROW_SET(row, problem, c->kernel->name);
    if (row->variant[0])
        GS_ROW_JOIN(row, problem, " ", "variant=%s", row->variant);
    GS_ROW_JOIN(row, problem, " ", "type=%s n=%" PRId64, row->type, c->n);
    if (c->kernel->takes_batch)
        GS_ROW_JOIN(row, problem, " ", "batch=%" PRId64, c->batch);
    GS_ROW_JOIN(row, problem, " ", "cache=%s", row->cache);
    if (c->kernel->sustained)
        GS_ROW_JOIN(row, problem, " ", "duration=%s", gs_format_real(c->duration_s).text);
    if (c->tile != GS_AUTO)
        GS_ROW_JOIN(row, problem, " ", "tile=%s", c->kernel->tiles[c->tile]);
}

int gs_kernel_row(const gs_trial *trial, const gs_kernel_case *c)
{
    const gs_session *session = trial->session;
    const gs_kernel *kernel = c->kernel;
    gs_row *row = &trial->result->row;
    gs_row_clear(row);
    row->kind = GS_KIND_KERNELS;
    GS_ROW_SET(row, name, kernel->name);
    GS_ROW_SET(row, variant, kernel->variants[0] ? kernel->variants[c->variant] : "");
    GS_ROW_SET(row, type, gs_kernel_type_name(c->type));
    GS_ROW_SET(row, cache, gs_cache_names[c->cache]);
    row->status = GS_ROW_OK;
    describe(c, row);
    row->n = c->n;
    if (kernel->takes_batch)
        row->batch = c->batch;
    gs_trial_place(trial);
    int tile = settle_tile(session, c, row);
    trial->result->seed = trial->request->seed;
    if (!kernel->multiplies || c->type >= GS_FIRST_INTEGER)
        return tile;
    gs_type type = (gs_type)c->type;
    GS_ROW_SET(row, op, gs_kernel_op(c));
    GS_ROW_SET(row, out_type, gs_types[gs_type_is_narrow(type) ? GS_F32 : type].name);
    if (kernel->uses_library && session->device.kind == GS_DEVICE_CUDA) {
        gs_row_cublas_settings(type, row);
        gs_row_cublas_note(type, row);
    } else if (kernel->uses_library) {
        gs_row_host_arithmetic(session->device.kind, type, row);
    }
    return tile;
}

int64_t gs_bench_flush_bytes(const gs_kernel_case *c, const gs_kernel_site *site)
{
    /* No cache evicts strictly the oldest line. A GPU reads fast enough to leave more margin. */
    int times = site->device == GS_DEVICE_CUDA ? 4 : 2;
    return c->cache == GS_COLD ? gs_round_up(times * site->cache_bytes, GS_KIB) : 0;
}
