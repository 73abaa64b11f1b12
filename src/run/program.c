#include "run/program.h"

#include <stdlib.h>

#include "comm/watchdog.h"
#include "device/arena.h"

static gs_status set_all(gs_program *program, int buffer, int byte)
{
    if (!program->buffers[buffer])
        return GS_OK;
    return program->device->ops->set_bytes(program->device, program->buffers[buffer], byte,
                                           gs_buffer_bytes(&program->plan->buffers[buffer]));
}

static gs_status set_nan(gs_program *program, int buffer)
{
    return set_all(program, buffer, 0xFF);
}

static gs_status fill(gs_program *program, int operand)
{
    const gs_plan *plan = program->plan;
    for (int i = 0; i < plan->piece_count; i++) {
        const gs_piece *piece = &plan->pieces[i];
        if (piece->operand != operand)
            continue;
        void *buffer = program->buffers[piece->view.buffer];
        gs_fill job = gs_fill_of(&plan->problem, piece, buffer, program->seed);
        if (operand == GS_C && gs_scalar_is(plan->problem.beta, 0))
            GS_TRY(set_nan(program, piece->view.buffer));
        else if (operand == GS_C && program->zero_c)
            GS_TRY(set_all(program, piece->view.buffer, 0));
        else
            GS_TRY(program->device->ops->fill(program->device, &job));
    }
    return GS_OK;
}

/* Like the inputs, since a GPU's speed depends on the data. */
static gs_status fill_arrivals(gs_program *program)
{
    const gs_buffer *buffer = &program->plan->buffers[program->plan->arrivals];
    if (program->plan->arrivals == 0 || buffer->elements == 0)
        return GS_OK;
    gs_fill job = gs_fill_of_array(program->buffers[program->plan->arrivals], buffer->type,
                                   buffer->elements, gs_stream_key(program->seed, GS_C));
    return program->device->ops->fill(program->device, &job);
}

gs_status gs_program_reset_c(gs_program *program)
{
    GS_TRY(fill(program, GS_C));
    gs_watch("waiting for the GPU to fill the matrices");
    gs_status status = program->device->ops->finish(program->device, GS_LANE_COMPUTE);
    gs_unwatch();
    return status;
}

gs_status gs_program_poison(gs_program *program)
{
    const gs_plan *plan = program->plan;
    for (int b = 0; b < plan->buffer_count; b++)
        GS_TRY(set_nan(program, b)); /* padding stays NaN, and gives away any read past an edge */
    GS_TRY(fill(program, GS_A));
    GS_TRY(fill(program, GS_B));
    GS_TRY(fill_arrivals(program));
    return gs_program_reset_c(program);
}

static gs_status prepare_gemm(gs_program *program, const gs_gemm_shape *shape, const gs_gemm **gemm)
{
    for (int i = 0; i < program->gemm_count; i++) {
        if (gs_gemm_shapes_equal(&program->gemms[i].shape, shape)) {
            *gemm = program->gemms[i].gemm;
            return GS_OK;
        }
    }
    GS_TRY(gs_grow(&program->gemms, program->gemm_count, sizeof *program->gemms));
    gs_prepared_gemm *added = &program->gemms[program->gemm_count];
    added->shape = *shape;
    gs_source source;
    GS_TRY(gs_tuned_gemm(program->tuned, program->device, &added->shape, &source));
    program->tuned_by = (gs_source)gs_max(program->tuned_by, source);
    GS_TRY(program->device->ops->gemm_prepare(program->device, &added->shape, &added->gemm));
    program->gemm_count++;
    *gemm = added->gemm;
    return GS_OK;
}

static gs_status prepare_step(gs_program *program, int number, int reserved_sms)
{
    const gs_step *step = &program->plan->steps[number];
    gs_ready_step *ready = &program->steps[number];
    GS_TRY(program->device->ops->event_create(&ready->end));
    if (gs_step_waits(step))
        GS_TRY(program->device->ops->event_create(&ready->begin));
    if (step->kind == GS_STEP_PACK) {
        int from = step->in[0].buffer;
        ready->pack = gs_pack_of(&step->in[0], from == GS_NO_BUFFER ? NULL : program->buffers[from],
                                 &step->out, program->buffers[step->out.buffer], step->beta);
    } else if (step->kind == GS_STEP_SUM) {
        ready->sum = gs_sum_of(&step->in[0], program->buffers[step->in[0].buffer], &step->out,
                               program->buffers[step->out.buffer]);
        ready->sum.beta = step->beta;
        ready->sum.over_layers =
            program->plan->problem.role[step->in[0].index[0]] == GS_CONTRACTED &&
            gs_view_find(&step->out, step->in[0].index[0]) < 0;
    } else if (step->kind == GS_STEP_MULTIPLY) {
        gs_gemm_shape shape;
        GS_TRY(gs_gemm_of(program->plan, step, program->buffers, &shape, &ready->call));
        shape.reserved_sms = reserved_sms;
        GS_TRY(prepare_gemm(program, &shape, &ready->gemm));
    }
    return GS_OK;
}

static gs_status prepare_steps(gs_program *program, int channels)
{
    const gs_plan *plan = program->plan;
    program->steps = calloc((size_t)plan->step_count + 1, sizeof *program->steps);
    if (!program->steps)
        return GS_NO_MEMORY();
    GS_TRY(program->device->ops->event_create(&program->start));
    const int most = (int)gs_max(1, gs_carriers_most_ctas(&plan->carriers));
    for (int i = 0; i < plan->step_count; i++)
        GS_TRY(prepare_step(
            program, i,
            (int)gs_ceil_div((int64_t)plan->steps[i].ctas_beside * (channels ? channels : most),
                             most)));
    return GS_OK;
}

gs_status gs_program_load(gs_program *program, const gs_plan *plan, gs_device *device,
                          const gs_tuned *tuned, uint64_t seed, int channels)
{
    *program = (gs_program){.plan = plan, .device = device, .tuned = tuned, .seed = seed};
    for (int b = 0; b < plan->buffer_count; b++) {
        int64_t bytes = gs_buffer_bytes(&plan->buffers[b]);
        void *memory = NULL;
        if (bytes > 0)
            GS_TRY(gs_arena_take(device, bytes, &memory));
        program->buffers[b] = memory;
        program->allocated += bytes;
    }
    GS_TRY(prepare_steps(program, channels));
    return gs_program_poison(program);
}

void gs_program_unload(gs_program *program)
{
    gs_device *device = program->device;
    for (int i = 0; program->steps && i < program->plan->step_count; i++) {
        const gs_ready_step *step = &program->steps[i];
        gs_event *const events[] = {step->begin, step->end, step->in_graph};
        for (int e = 0; e < GS_COUNT(events); e++)
            if (events[e])
                device->ops->event_free(events[e]);
    }
    if (program->start)
        device->ops->event_free(program->start);
    for (int i = 0; i < program->gemm_count; i++)
        device->ops->gemm_free(program->gemms[i].gemm);
    for (int b = 0; b < GS_MAX_BUFFERS; b++)
        if (program->buffers[b])
            gs_arena_give_back(device, program->buffers[b]);
    free(program->gemms);
    free(program->steps);
    *program = (gs_program){0};
}
