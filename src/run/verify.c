#include "run/verify.h"

#include <math.h>
#include <stdlib.h>

#include "comm/watchdog.h"

/* The vectors are handled in parts of this many entries, so that three fit in the workspace. */
enum { PART = 1 << 16 };
_Static_assert(sizeof(gs_probe_entry) * 3 * PART <= GS_WORKSPACE_BYTES, "the parts must fit");

typedef struct {
    const gs_program *program;
    const gs_problem *problem;
    const gs_piece *piece;
    int index[GS_BATCH + 1];             /* the problem's index for each role; -1 without a batch */
    gs_range range[GS_BATCH + 1];        /* the part in hand */
    gs_probe_entry *x, *bx, *difference; /* on the device */
    gs_probe_entry *host;
} check;

static gs_range whole(const check *c, gs_role role)
{
    return c->index[role] < 0 ? (gs_range){0, 1} : c->piece->box.range[c->index[role]];
}

/* Steps the role's range through the piece; a range of size 0 starts over. */
static bool next_part(check *c, gs_role role, int64_t length)
{
    gs_range all = whole(c, role), *part = &c->range[role];
    *part = gs_range_overlap((gs_range){part->size ? gs_range_end(*part) : all.start, length}, all);
    return part->size > 0;
}

static gs_status clear(const check *c, gs_probe_entry *vector, gs_role role)
{
    gs_device *device = c->program->device;
    int64_t entries = c->range[GS_BATCH].size * c->range[role].size;
    return device->ops->set_bytes(device, vector, 0, entries * (int64_t)sizeof *vector);
}

/* The part in hand of an operand as it was generated, with `rows` against `columns`. */
static gs_probe generated(const check *c, int operand, gs_role rows, gs_role columns)
{
    int64_t stride[GS_BATCH + 1], first = 0;
    for (int role = 0; role <= GS_BATCH; role++) {
        stride[role] = gs_global_stride(c->problem, operand, c->index[role]);
        first += stride[role] * c->range[role].start;
    }
    return (gs_probe){.key = gs_stream_key(c->program->seed, operand),
                      .format = gs_format_of(c->problem->operand[operand].type),
                      .conjugate = c->problem->operand[operand].conjugate,
                      .batch = c->range[GS_BATCH].size,
                      .rows = c->range[rows].size,
                      .columns = c->range[columns].size,
                      .first = first,
                      .batch_stride = stride[GS_BATCH],
                      .row_stride = stride[rows],
                      .column_stride = stride[columns],
                      .scale = {1, 0},
                      .in = c->x,
                      .out = c->difference};
}

/* The part in hand of C as it lies in memory. */
static gs_probe computed(const check *c)
{
    const gs_view *view = &c->piece->view;
    gs_probe probe = generated(c, GS_C, GS_ROWS, GS_COLUMNS);
    int64_t stride[GS_BATCH + 1] = {0};
    probe.data = c->program->buffers[view->buffer];
    probe.first = view->offset;
    for (int d = 0; d < view->order; d++) {
        gs_role role = c->problem->role[view->index[d]];
        stride[role] = view->stride[d];
        probe.first += stride[role] * (c->range[role].start - whole(c, role).start);
    }
    probe.batch_stride = stride[GS_BATCH];
    probe.row_stride = stride[GS_ROWS];
    probe.column_stride = stride[GS_COLUMNS];
    return probe;
}

/* Minus alpha or beta, as the GEMM received it. */
static gs_scalar negated(const check *c, gs_scalar value)
{
    if (gs_type_roundoff(gs_types[c->problem->operand[GS_A].type].sum) < 1e-10)
        return (gs_scalar){-value.re, -value.im};
    return (gs_scalar){-(float)value.re, -(float)value.im};
}

static gs_status draw_probes(const check *c)
{
    gs_range columns = c->range[GS_COLUMNS];
    uint64_t key = gs_stream_key(c->program->seed, GS_STREAM_PROBES);
    for (int64_t i = 0; i < columns.size; i++) {
        uint64_t bits = gs_random_bits(key, (uint64_t)(columns.start + i));
        c->host[i] = (gs_probe_entry){{0}, {0}};
        for (int p = 0; p < GS_PROBES; p++)
            c->host[i].re[p] = bits >> p & 1 ? 1 : -1;
    }
    gs_device *device = c->program->device;
    return device->ops->copy(device, GS_LANE_COMPUTE, c->x, c->host,
                             columns.size * (int64_t)sizeof *c->x);
}

/* Adds the columns in hand to the difference. */
static gs_status add_columns(check *c)
{
    gs_device *device = c->program->device;
    GS_TRY(draw_probes(c));
    gs_probe probe = computed(c);
    GS_TRY(device->ops->probe(device, &probe));
    if (!gs_scalar_is(c->problem->beta, 0)) {
        probe = generated(c, GS_C, GS_ROWS, GS_COLUMNS);
        probe.scale = negated(c, c->problem->beta);
        GS_TRY(device->ops->probe(device, &probe));
    }
    while (next_part(c, GS_SUMMED, PART)) {
        GS_TRY(clear(c, c->bx, GS_SUMMED));
        probe = generated(c, GS_B, GS_SUMMED, GS_COLUMNS);
        probe.out = c->bx;
        GS_TRY(device->ops->probe(device, &probe));
        probe = generated(c, GS_A, GS_ROWS, GS_SUMMED);
        probe.scale = negated(c, c->problem->alpha);
        probe.in = c->bx;
        probe.in_batch_stride = probe.columns;
        GS_TRY(device->ops->probe(device, &probe));
    }
    return GS_OK;
}

static gs_status check_rows(check *c, double *largest)
{
    gs_device *device = c->program->device;
    GS_TRY(clear(c, c->difference, GS_ROWS));
    while (next_part(c, GS_COLUMNS, PART)) {
        if (device->kind == GS_DEVICE_CUDA)
            gs_watch("waiting for the GPU to check the result");
        GS_TRY(add_columns(c));
    }
    int64_t entries = c->range[GS_BATCH].size * c->range[GS_ROWS].size;
    GS_TRY(device->ops->copy(device, GS_LANE_COMPUTE, c->host, c->difference,
                             entries * (int64_t)sizeof *c->host));
    gs_unwatch();
    for (int64_t i = 0; i < entries; i++) {
        for (int p = 0; p < GS_PROBES; p++) {
            double size = hypot(c->host[i].re[p], c->host[i].im[p]);
            *largest = fmax(*largest, isnan(size) ? INFINITY : size);
        }
    }
    return GS_OK;
}

static gs_status check_piece(check *c, double *error)
{
    int64_t longest = gs_max(whole(c, GS_ROWS).size, whole(c, GS_SUMMED).size);
    double largest = 0;
    while (next_part(c, GS_BATCH, gs_max(1, PART / longest)))
        while (next_part(c, GS_ROWS, PART))
            GS_TRY(check_rows(c, &largest));
    double typical = gs_problem_typical(c->problem) * sqrt((double)whole(c, GS_COLUMNS).size);
    if (largest > 0) /* where C must be exactly 0, anything else is infinitely wrong */
        *error = fmax(*error, typical > 0 ? largest / typical : INFINITY);
    return GS_OK;
}

gs_status gs_verify(const gs_program *program, double *error)
{
    const gs_plan *plan = program->plan;
    gs_probe_entry *vectors = program->device->workspace;
    check c = {.program = program,
               .problem = &plan->problem,
               .index = {[GS_BATCH] = -1},
               .x = vectors,
               .bx = &vectors[PART],
               .difference = &vectors[PART + PART],
               .host = malloc(PART * sizeof *vectors)};
    for (int i = 0; i < c.problem->index_count; i++)
        c.index[c.problem->role[i]] = i;
    gs_status status = c.host ? GS_OK : GS_NO_MEMORY();
    *error = 0;
    for (int i = 0; i < plan->piece_count && status == GS_OK; i++) {
        gs_piece piece = plan->pieces[i];
        if (piece.operand != GS_C)
            continue;
        piece.box.range[c.index[GS_SUMMED]] = (gs_range){0, gs_problem_size(c.problem, GS_SUMMED)};
        c.piece = &piece;
        status = check_piece(&c, error);
    }
    free(c.host);
    return status;
}

double gs_tolerance(const gs_plan *plan)
{
    const gs_problem *problem = &plan->problem;
    gs_type type = problem->operand[GS_A].type;
    double terms = (double)gs_problem_size(problem, GS_SUMMED) * gs_types[type].parts;
    double u_sum = gs_type_roundoff(gs_types[type].sum);
    double u_out = gs_type_roundoff(problem->operand[GS_C].type);
    double truncation = gs_types[type].tensor_cores ? u_sum * terms / 16 : 0;
    if (type == GS_FP8) /* its tensor cores keep fewer bits between two promotions to f32 */
        truncation += 0x1p-12;
    /* Scaling by alpha and by beta rounds too, in the type of the sums. */
    double scalings = !gs_scalar_is(problem->alpha, 1) + !gs_scalar_is(problem->beta, 0);
    return 8 * (u_sum * sqrt(terms + 2 * scalings) + u_out * sqrt(plan->roundings) +
                0x1p-53 * sqrt((double)gs_problem_size(problem, GS_COLUMNS)) + truncation);
}
