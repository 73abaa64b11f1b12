#include "run/executor.h"

#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "comm/watchdog.h"
#include "device/cuda/nvtx.h"
#include "device/resources.h"

/* Naps between polls double from the first to the longest while nothing moves. */
static const double FIRST_NAP_S = 20e-6, LONGEST_NAP_S = 320e-6;

static bool runs(gs_lanes lanes, const gs_step *step)
{
    return (lanes & 1U << step->lane) != 0;
}

static void watch(const gs_executor *e, int number)
{
    const gs_plan *plan = e->program.plan;
    const gs_step *step = &plan->steps[number];
    if (step->kind != GS_STEP_TRANSFER) {
        gs_watch_step("waiting for the GPU", number, NULL, 0);
        return;
    }
    const gs_op *ops = &plan->ops[step->first_op];
    gs_group groups[GS_WATCHED_GROUPS] = {ops[0].group, ops[step->op_count - 1].group};
    gs_watch_step("waiting for a transfer", number, groups,
                  gs_groups_parallel(groups[0], groups[1]) ? 1 : 2);
}

static void take_nap(double *nap)
{
    gs_sleep(*nap);
    *nap = fmin(2 * *nap, LONGEST_NAP_S);
}

/* Polling must not take the core from a GEMM, ours or another rank's. */
static void pause_polling(const gs_executor *e, double *nap)
{
    bool gemm_wants_core = e->thread_computes && e->session->device.kind == GS_DEVICE_HOST;
    if (e->session->spare_core || !(gemm_wants_core || e->session->oversubscribed))
        sched_yield();
    else
        take_nap(nap);
}

/* Waits on the host until the device has passed an event. The device keeps the time, so sleeping
 * costs nothing unless work is held back meanwhile, and it leaves the core to NCCL's network
 * thread. */
static gs_status await_event(gs_executor *e, gs_event *event, bool holds_work_back)
{
    for (double nap = FIRST_NAP_S;; holds_work_back ? pause_polling(e, &nap) : take_nap(&nap)) {
        bool happened;
        GS_TRY(e->session->device.ops->event_happened(event, &happened));
        if (happened)
            return GS_OK;
        gs_heartbeat_keep(e->session->world->heartbeat);
        gs_transfer_state state;
        if (e->transport->ops->stream_ordered)
            GS_TRY(e->transport->ops->poll(e->transport, &state));
    }
}

static gs_status transfer(gs_executor *e, int number)
{
    const gs_plan *plan = e->program.plan;
    const gs_step *step = &plan->steps[number];
    const gs_transport_ops *ops = e->transport->ops;
    watch(e, number);
    if (step->lane == GS_LANE_COPY)
        return ops->copy(e->transport, plan, step, e->program.buffers);
    if (!ops->stream_ordered)
        GS_TRY(e->session->device.ops->finish(&e->session->device, GS_LANE_COMM));
    GS_TRY(
        ops->start(e->transport, &plan->ops[step->first_op], step->op_count, e->program.buffers));
    gs_transfer_state state = ops->stream_ordered ? GS_TRANSFER_DONE : GS_TRANSFER_MOVING;
    for (double nap = FIRST_NAP_S; state != GS_TRANSFER_DONE;) {
        GS_TRY(ops->poll(e->transport, &state));
        if (state == GS_TRANSFER_WAITING) {
            gs_heartbeat_keep(e->session->world->heartbeat);
            pause_polling(e, &nap);
        } else {
            nap = FIRST_NAP_S;
            watch(e, number);
        }
    }
    if (!ops->stream_ordered) /* queueing behind a stuck transfer can block too */
        gs_unwatch();
    return GS_OK;
}

/* A device cannot wait for an event that has not been recorded, so wait for that first. */
static gs_status await_issue(gs_executor *e, int number)
{
    gs_lane lane = e->program.plan->steps[number].lane;
    pthread_mutex_lock(&e->lock);
    while (e->issued[lane] < number && e->thread_status == GS_OK && !e->stopping) {
        if (lane == GS_LANE_COMM)
            e->thread_computes = false;
        pthread_cond_wait(&e->changed, &e->lock);
    }
    bool issued = e->issued[lane] >= number;
    if (!issued)
        gs_error_set("%s", e->thread_error);
    if (lane == GS_LANE_COMM)
        e->thread_computes = true;
    pthread_mutex_unlock(&e->lock);
    return issued ? GS_OK : GS_ERR_RUN;
}

/* A compute stream that waits keeps its whole time slice on a shared GPU, so the peer whose copy it
 * waits for cannot run. There the host holds the step back instead. */
static gs_status wait_for(gs_executor *e, gs_lane lane, int number)
{
    const gs_ready_step *ready = &e->program.steps[number];
    gs_device *device = &e->session->device;
    if (e->session->transport_settings.gpus_shared && lane == GS_LANE_COMPUTE &&
        e->program.plan->steps[number].lane == GS_LANE_COPY) {
        watch(e, number);
        GS_TRY(await_event(e, ready->end, true));
    }
    return device->ops->event_wait(device, lane, e->capturing ? ready->in_graph : ready->end);
}

static gs_status record(gs_executor *e, gs_lane lane, gs_event *event)
{
    gs_device *device = &e->session->device;
    return (e->capturing ? gs_graph_record : device->ops->event_record)(device, lane, event);
}

static gs_status issue(gs_executor *e, int number)
{
    const gs_step *step = &e->program.plan->steps[number];
    const gs_ready_step *ready = &e->program.steps[number];
    gs_device *device = &e->session->device;
    for (int lane = 0; lane < GS_LANES; lane++) {
        if (step->after[lane] == GS_NO_STEP || !(e->lanes >> lane & 1))
            continue;
        if (e->threaded && e->lanes == GS_ALL_LANES)
            GS_TRY(await_issue(e, step->after[lane]));
        GS_TRY(wait_for(e, step->lane, step->after[lane]));
    }
    if (ready->begin)
        GS_TRY(record(e, step->lane, ready->begin));
    if (step->kind == GS_STEP_TRANSFER)
        GS_TRY(transfer(e, number));
    else if (step->kind == GS_STEP_MULTIPLY)
        GS_TRY(device->ops->gemm(device, ready->gemm, &ready->call));
    else if (step->kind == GS_STEP_SUM)
        GS_TRY(device->ops->sum(device, step->lane, &ready->sum));
    else
        GS_TRY(device->ops->pack(device, step->lane, &ready->pack));
    GS_TRY(record(e, step->lane, ready->end));
    return e->capturing ? device->ops->event_record(device, step->lane, ready->in_graph) : GS_OK;
}

/* Issues the steps of the given lanes in the plan's order, in which none waits for a later one. */
static gs_status issue_all(gs_executor *e, gs_lanes lanes)
{
    const gs_plan *plan = e->program.plan;
    for (int i = 0; i < plan->step_count; i++) {
        if (!runs(lanes, &plan->steps[i]))
            continue;
        gs_nvtx_push(gs_step_names[plan->steps[i].kind]);
        GS_TRY(issue(e, i));
        gs_nvtx_pop();
        if (e->threaded) {
            pthread_mutex_lock(&e->lock);
            e->issued[plan->steps[i].lane] = i;
            pthread_mutex_unlock(&e->lock);
            pthread_cond_broadcast(&e->changed);
        }
    }
    return GS_OK;
}

static void *compute_thread(void *executor)
{
    gs_executor *e = executor;
    e->thread_id = (int)syscall(SYS_gettid);
    /* On a core that they share, this thread's wake-ups then do not displace the other. */
    pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){0});
    gs_status status = e->session->device.ops->attach(&e->session->device);
    pthread_mutex_lock(&e->lock);
    while (!e->stopping) {
        if (!e->thread_has_work) {
            pthread_cond_wait(&e->changed, &e->lock);
            continue;
        }
        pthread_mutex_unlock(&e->lock);
        if (status == GS_OK)
            status = issue_all(e, GS_COMPUTE_ONLY);
        pthread_mutex_lock(&e->lock);
        e->thread_status = status;
        if (status != GS_OK)
            gs_text_copy(e->thread_error, sizeof e->thread_error, gs_error());
        e->thread_has_work = false;
        e->thread_computes = false;
        pthread_cond_broadcast(&e->changed);
    }
    pthread_mutex_unlock(&e->lock);
    return NULL;
}

/* The other lanes start once the compute lane has reached `event`. */
static gs_status fork_lanes(gs_executor *e, gs_event *event)
{
    gs_device *device = &e->session->device;
    GS_TRY(device->ops->event_record(device, GS_LANE_COMPUTE, event));
    for (gs_lane lane = GS_LANE_COMM; (int)lane < GS_LANES; lane++)
        if (gs_plan_uses(e->program.plan, lane))
            GS_TRY(device->ops->event_wait(device, lane, event));
    return GS_OK;
}

/* The compute lane goes on once the others have ended the iteration. */
static gs_status join_lanes(gs_executor *e)
{
    const gs_plan *plan = e->program.plan;
    unsigned open = plan->lanes_used & e->lanes & ~(1U << GS_LANE_COMPUTE);
    for (int i = plan->step_count - 1; open != 0; open &= ~(1U << plan->steps[i--].lane))
        if (open >> plan->steps[i].lane & 1)
            GS_TRY(wait_for(e, GS_LANE_COMPUTE, i));
    return GS_OK;
}

static bool launches_graph(const gs_executor *e)
{
    return e->graph && e->lanes == GS_ALL_LANES;
}

static gs_status queue_iteration(gs_executor *e)
{
    gs_device *device = &e->session->device;
    if (launches_graph(e)) {
        GS_TRY(gs_graph_launch(device, GS_LANE_COMPUTE, e->graph));
        return device->ops->event_record(device, GS_LANE_COMPUTE, e->joined);
    }
    GS_TRY(fork_lanes(e, e->program.start));
    return issue_all(e, e->lanes);
}

bool gs_executor_queues_ahead(const gs_executor *e)
{
    return e->session->device.kind == GS_DEVICE_CUDA &&
           (e->transport->ops->stream_ordered || e->program.plan->op_count == 0);
}

static gs_status capture_steps(gs_executor *e)
{
    GS_TRY(record(e, GS_LANE_COMPUTE, e->program.start));
    GS_TRY(fork_lanes(e, e->joined));
    GS_TRY(issue_all(e, GS_ALL_LANES));
    return join_lanes(e);
}

gs_status gs_executor_capture(gs_executor *e)
{
    gs_device *device = &e->session->device;
    for (int i = 0; i < e->program.plan->step_count; i++)
        if (!e->program.steps[i].in_graph)
            GS_TRY(device->ops->event_create(&e->program.steps[i].in_graph));
    GS_TRY(gs_graph_begin(device, GS_LANE_COMPUTE));
    e->lanes = GS_ALL_LANES;
    e->capturing = true;
    GS_TRY(capture_steps(e));
    e->capturing = false;
    gs_unwatch();
    return gs_graph_end(device, GS_LANE_COMPUTE, &e->graph);
}

void gs_executor_drop_graph(gs_executor *e)
{
    gs_graph_free(e->graph);
    e->graph = NULL;
}

gs_status gs_executor_start(gs_executor *e, gs_lanes lanes, int lead_in)
{
    e->lanes = lanes;
    for (int i = 0; i < lead_in; i++) {
        GS_TRY(queue_iteration(e));
        if (!launches_graph(e))
            GS_TRY(join_lanes(e));
    }
    gs_nvtx_push(lanes == GS_ALL_LANES   ? "iteration"
                 : lanes == GS_COMM_ONLY ? "transfers alone"
                                         : "computation alone");
    e->started_s = gs_now();
    if (!e->threaded || lanes != GS_ALL_LANES)
        return queue_iteration(e);

    GS_TRY(fork_lanes(e, e->program.start));
    pthread_mutex_lock(&e->lock);
    for (int lane = 0; lane < GS_LANES; lane++)
        e->issued[lane] = GS_NO_STEP;
    e->thread_has_work = true;
    e->thread_computes = true;
    pthread_mutex_unlock(&e->lock);
    pthread_cond_broadcast(&e->changed);
    return issue_all(e, GS_COMM_ONLY);
}

static gs_status join_thread_work(gs_executor *e)
{
    pthread_mutex_lock(&e->lock);
    while (e->thread_has_work)
        pthread_cond_wait(&e->changed, &e->lock);
    gs_status status = e->thread_status;
    if (status != GS_OK)
        gs_error_set("%s", e->thread_error);
    pthread_mutex_unlock(&e->lock);
    return status;
}

gs_status gs_executor_finish(gs_executor *e, double times[GS_TIMES])
{
    const gs_plan *plan = e->program.plan;
    GS_TRY(join_thread_work(e));
    if (launches_graph(e)) {
        gs_watch("waiting for the GPU and its transfers");
        GS_TRY(await_event(e, e->joined, false));
    }
    for (int i = 0; i < plan->step_count; i++) {
        if (!runs(e->lanes, &plan->steps[i]))
            continue;
        watch(e, i);
        GS_TRY(await_event(e, e->program.steps[i].end, false));
    }
    gs_unwatch();
    gs_nvtx_pop();
    int count;
    GS_TRY(gs_spans_read(&e->program, e->lanes, e->spans, &count));
    gs_spans_total(e->spans, count, times);
    return GS_OK;
}

double gs_executor_preempted_s(const gs_executor *e)
{
    gs_thread_times main_thread = gs_thread_times_of(getpid());
    if (!e->threaded)
        return main_thread.waited_s;
    /* Without a core of its own, the communication lane takes its time from the other too. */
    double waited = e->thread_id ? gs_thread_times_of(e->thread_id).waited_s : 0;
    return waited - (e->session->spare_core ? 0 : main_thread.ran_s);
}

gs_status gs_executor_open(gs_executor *e, gs_session *session, gs_transport *transport,
                           const gs_plan *plan, uint64_t seed)
{
    *e = (gs_executor){.session = session,
                       .transport = transport,
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .changed = PTHREAD_COND_INITIALIZER};
    GS_TRY(gs_program_load(&e->program, plan, &session->device, session->tuned, seed,
                           transport->channels));
    GS_TRY(session->device.ops->event_create(&e->joined));
    e->spans = calloc((size_t)plan->step_count + 1, sizeof *e->spans);
    if (!e->spans)
        return GS_NO_MEMORY();
    bool computes = plan->lanes_used & GS_COMPUTE_ONLY;
    if (transport->ops->stream_ordered || plan->op_count == 0 || !computes)
        return GS_OK;
    prctl(PR_SET_TIMERSLACK, 1000); /* nanoseconds; by default Linux adds 50 us to every nap */
    int error = pthread_create(&e->thread, NULL, compute_thread, e);
    e->threaded = error == 0;
    return e->threaded ? GS_OK : GS_FAIL(GS_ERR_RUN, "cannot start a thread: %s", strerror(error));
}

void gs_executor_close(gs_executor *e)
{
    gs_executor_stop(e);
    gs_executor_drop_graph(e);
    if (e->joined)
        e->session->device.ops->event_free(e->joined);
    free(e->spans);
    gs_program_unload(&e->program);
}

void gs_executor_stop(gs_executor *e)
{
    if (!e->threaded)
        return;
    pthread_mutex_lock(&e->lock);
    e->stopping = true;
    pthread_cond_broadcast(&e->changed);
    pthread_mutex_unlock(&e->lock);
    pthread_join(e->thread, NULL);
    e->threaded = false;
}
