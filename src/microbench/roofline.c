#include "microbench/roofline.h"

#include <math.h>
#include <stdlib.h>

#include "base/text.h"

/* A case that moves this many times the cache's size takes its bytes from memory. */
enum { BEYOND_CACHE = 4 };

/* A compute roof has its type's number, and the memory roof comes after them. */
enum { MEMORY = GS_TYPE_COUNT, ROOFS };

static const int64_t ROOF_SIDE[GS_DEVICE_KINDS] = {
    [GS_DEVICE_CUDA] = 8 * GS_KIB, [GS_DEVICE_HOST] = GS_KIB};
static const int64_t ROOF_ELEMENTS[GS_DEVICE_KINDS] = {
    [GS_DEVICE_CUDA] = 256 * GS_MIB, [GS_DEVICE_HOST] = 32 * GS_MIB};

static gs_status add_roof(gs_suite *suite, const gs_kernel *kernel, int type, int64_t n,
                          const gs_kernel_site *site)
{
    const gs_kernel_case c = {kernel, 0, type, n, 1, GS_WARM, GS_AUTO, 0};
    int place;
    GS_TRY(gs_suite_add(suite, &c, site, &place));
    suite->cases[place].for_roof = true;
    return GS_OK;
}

gs_status gs_roofline_add_roofs(gs_suite *suite, const gs_kernel_site *site)
{
    bool used[GS_TYPE_COUNT] = {false};
    for (int i = 0; i < suite->count; i++) {
        gs_kernel_cost cost;
        if (gs_kernel_fit(&suite->cases[i].c, site, &cost) == GS_OK && cost.flops > 0)
            used[suite->cases[i].c.type] = true;
    }
    for (int type = 0; type < GS_TYPE_COUNT; type++)
        if (used[type])
            GS_TRY(add_roof(suite, &gs_blas_kernel, type, ROOF_SIDE[site->device], site));
    int64_t n = ROOF_ELEMENTS[site->device];
    while (2 * n * gs_types[GS_F32].size < BEYOND_CACHE * site->cache_bytes)
        n *= 2;
    return add_roof(suite, &gs_copy_kernel, GS_F32, n, site);
}

typedef struct {
    int place;
    double share; /* NaN without its roofs */
    bool by_compute;
} rating;

typedef struct {
    gs_trial trial;
    const gs_suite *suite;
    const gs_row *rows;
    gs_kernel_site site;
    int best[ROOFS]; /* the case that set each roof, or GS_NO_CASE */
} roofline;

static bool counts(const roofline *r, int place)
{
    gs_kernel_cost cost;
    return r->rows[place].status == GS_ROW_OK &&
           gs_kernel_fit(&r->suite->cases[place].c, &r->site, &cost) == GS_OK && !cost.off_device;
}

static bool beyond_cache(const roofline *r, const gs_row *row)
{
    return r->site.cache_bytes > 0 && row->bytes >= BEYOND_CACHE * r->site.cache_bytes;
}

static double rate_of(const gs_row *row, int roof)
{
    return roof == MEMORY ? row->bandwidth : row->tflops;
}

static double height(const roofline *r, int roof)
{
    return r->best[roof] == GS_NO_CASE ? NAN : rate_of(&r->rows[r->best[roof]], roof);
}

/* A roof is the best rate of any case, but only if the case that was added to reach it has run. */
static int find_roof(const roofline *r, int roof)
{
    int best = GS_NO_CASE;
    bool reached = false;
    for (int i = 0; i < r->suite->count; i++) {
        const gs_suite_case *item = &r->suite->cases[i];
        const gs_row *row = &r->rows[i];
        bool made_for_it =
            item->for_roof && (item->c.kernel == &gs_copy_kernel) == (roof == MEMORY);
        bool bears = roof == MEMORY ? made_for_it || beyond_cache(r, row)
                                    : item->c.type == roof && row->tflops > 0;
        if (!bears || !counts(r, i))
            continue;
        reached |= made_for_it;
        if (best == GS_NO_CASE || rate_of(row, roof) > rate_of(&r->rows[best], roof))
            best = i;
    }
    return reached ? best : GS_NO_CASE;
}

static rating rate(const roofline *r, int place)
{
    const gs_row *row = &r->rows[place];
    double memory = row->bandwidth / height(r, MEMORY);
    double compute = row->tflops > 0 ? row->tflops / height(r, r->suite->cases[place].c.type) : 0;
    return (rating){place, isnan(memory + compute) ? NAN : fmax(memory, compute), compute > memory};
}

static int by_share(const void *left, const void *right)
{
    const rating *a = left, *b = right;
    double x = isnan(a->share) ? -1 : a->share, y = isnan(b->share) ? -1 : b->share;
    return x != y ? (x < y) - (x > y) : a->place - b->place;
}

/* A row about the case at `place`, which names it as its reference and has no times of its own. */
static gs_row *start_row(roofline *r, gs_result *result, int place)
{
    const gs_row *source = &r->rows[place];
    gs_row *row = &result->row;
    r->trial.result = result;
    gs_kernel_row(&r->trial, &r->suite->cases[place].c);
    GS_ROW_SET(row, name, "roofline");
    GS_ROW_SET(row, reference, source->name);
    if (source->variant[0])
        GS_ROW_JOIN(row, reference, "/", "%s", source->variant);
    row->verified = source->verified;
    return row;
}

static void put_roof(roofline *r, int roof, gs_result *result)
{
    gs_row *row = start_row(r, result, r->best[roof]);
    GS_ROW_SET(row, variant, roof == MEMORY ? "memory-roof" : "compute-roof");
    GS_TEXT_SET(row->problem, "roofline variant=%s", row->variant);
    if (roof == MEMORY) {
        row->bandwidth = height(r, roof);
        return;
    }
    GS_ROW_JOIN(row, problem, " ", "type=%s", row->type);
    row->tflops = height(r, roof);
    row->intensity = row->tflops * 1e12 / height(r, MEMORY);
}

static void put_rating(roofline *r, rating rated, gs_result *result)
{
    const gs_row *source = &r->rows[rated.place];
    gs_row *row = start_row(r, result, rated.place);
    GS_ROW_SET(row, variant, "share");
    GS_TEXT_SET(row->problem, "roofline of %s", source->problem);
    if (isnan(rated.share)) {
        row->status = GS_ROW_SKIPPED;
        gs_row_note(row, "the case that measures its roof did not run, or was wrong");
        row->verified = GS_UNKNOWN;
        return;
    }
    row->tflops = source->tflops;
    row->bandwidth = source->bandwidth;
    row->intensity = source->intensity;
    row->roof_share = rated.share;
    GS_ROW_SET(row, bottleneck, rated.by_compute ? "compute" : "memory");
    bool warm = r->suite->cases[rated.place].c.cache == GS_WARM;
    if (!rated.by_compute && !beyond_cache(r, source) && (warm || rated.share > 1))
        gs_row_note(row, warm ? "the cache may serve it" : "its writes may stay in the cache");
}

gs_status gs_roofline(gs_trial trial, const gs_suite *suite, const gs_row *rows, gs_result_use use,
                      void *context)
{
    roofline r = {trial, suite, rows, .site = gs_kernel_site_of(trial.session)};
    gs_result result = {0};
    for (int i = 0; i < ROOFS; i++) {
        int roof = (MEMORY + i) % ROOFS; /* a ridge needs the memory's */
        r.best[roof] = find_roof(&r, roof);
        if (r.best[roof] == GS_NO_CASE)
            continue;
        put_roof(&r, roof, &result);
        GS_TRY(use(context, &result));
    }
    GS_AUTO_FREE rating *ratings = calloc((size_t)suite->count, sizeof *ratings);
    if (!ratings)
        return GS_NO_MEMORY();
    size_t count = 0;
    for (int i = 0; i < suite->count; i++)
        if (counts(&r, i))
            ratings[count++] = rate(&r, i);
    qsort(ratings, count, sizeof *ratings, by_share);
    for (size_t i = 0; i < count; i++) {
        put_rating(&r, ratings[i], &result);
        GS_TRY(use(context, &result));
    }
    return GS_OK;
}
