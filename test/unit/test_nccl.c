/* What the nccl transport asks of NCCL in jobs that no test machine has. One process plays one rank
 * of six, and a stand-in for NCCL logs its channels as the real one does. */
#include <dlfcn.h>
#include <nccl.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "check.h"
#include "run/trial.h"

struct communicator {
    char name[16];
};

static struct {
    char calls[512];
    int own_choice, least_channels, open;
    int version;
    bool no_windows, no_puts, old_driver;
} nccl;

#define NOTE(...)                                                                                  \
    (gs_text_set(strchr(nccl.calls, 0), sizeof nccl.calls - strlen(nccl.calls), __VA_ARGS__),      \
     ncclSuccess)

static ncclResult_t make(ncclComm_t *comm, const char *name, const ncclConfig_t *config)
{
    *comm = calloc(1, sizeof **comm);
    gs_text_copy((*comm)->name, sizeof(*comm)->name, name);
    nccl.open++;
    const char *path = getenv("NCCL_DEBUG_FILE");
    FILE *log = path ? fopen(path, "w") : NULL;
    if (log) {
        fprintf(
            log, "n1:7:7 [0] NCCL INFO %d coll channels, 0 collnet channels, 0 nvls channels\n",
            (int)gs_max(nccl.least_channels, config->maxCTAs ? config->maxCTAs : nccl.own_choice));
        fclose(log);
    }
    return NOTE("make %s %d-%d; ", name, config->minCTAs, config->maxCTAs);
}

static ncclResult_t destroy(ncclComm_t comm)
{
    free(comm);
    nccl.open--;
    return ncclSuccess;
}

static ncclResult_t other(int first, ...)
{
    return (ncclResult_t)first;
}

#define ncclCommInitRankConfig(comm, size, id, rank, config) make(comm, "world", config)
static ncclResult_t ncclCommSplit(ncclComm_t from, int color, int key, ncclComm_t *comm,
                                  const ncclConfig_t *config)
{
    (void)from;
    (void)key;
    gs_short_string name = {""};
    GS_TEXT_SET(name.text, "part%d", color);
    return color == NCCL_SPLIT_NOCOLOR ? NOTE("none; ") : make(comm, name.text, config);
}

/* The lanes' streams are NULL. */
static ncclResult_t move(const char *what, const void *data, int peer, ncclComm_t comm,
                         cudaStream_t stream)
{
    return NOTE("%s %c %s:%d%s; ", what, *(const char *)data, comm->name, peer,
                stream ? " beside" : "");
}

#define ncclSend(data, count, type, peer, comm, stream)                                            \
    (other(0, count), move("send", data, peer, comm, stream))
#define ncclRecv(data, count, type, peer, comm, stream) move("receive", data, peer, comm, stream)
#define ncclCommDestroy destroy
#define ncclGetVersion(found) (*(found) = nccl.version)
#define ncclGetLastError(comm) ""
#define ncclGetErrorString(result) ""
#define ncclGroupStart() ncclSuccess
#define ncclGroupEnd() ncclSuccess
#define ncclGetUniqueId(...) other(0, __VA_ARGS__)
#define ncclCommGetAsyncError(...) other(0, __VA_ARGS__)
#define ncclBroadcast(...) other(0, __VA_ARGS__)
#define ncclAllGather(...) other(0, __VA_ARGS__)
#define ncclReduce(...) other(0, __VA_ARGS__)
#define ncclReduceScatter(...) other(0, __VA_ARGS__)
#define ncclAllReduce(...) other(0, __VA_ARGS__)
#define ncclRedOpCreatePreMulSum(...) other(0, __VA_ARGS__)
#define ncclRedOpDestroy(...) other(0, __VA_ARGS__)

/* The program's library has these names too. */
#define gs_nccl_open open_stand_in
#define gs_nccl_describe describe_stand_in
#define gs_nccl_communicator communicator_stand_in
#define gs_nccl_reduces stand_in_reduces
#define gs_nccl_version stand_in_version
#define gs_nccl_checked stand_in_checked
#define gs_nccl_has_copy_engines stand_in_has_copy_engines
#define gs_copier_try stand_in_try
#define gs_copier_reserve stand_in_reserve
#define gs_copier_load stand_in_load
#define gs_copier_copy stand_in_copy
#define gs_copier_close stand_in_close
gs_status stand_in_has_copy_engines(void);
static void *look_up(const char *name);
#define dlsym(library, name) look_up(name)
#include "comm/transport/nccl.c"      /* NOLINT(bugprone-suspicious-include) */
#include "comm/transport/nccl_copy.c" /* NOLINT(bugprone-suspicious-include) */

static ncclResult_t allocate(void **memory, size_t bytes)
{
    *memory = calloc(1, bytes);
    nccl.open++;
    return ncclSuccess;
}

static ncclResult_t query(ncclComm_t comm, properties *found)
{
    found->domains = comm != NULL;
    found->host_rma = !nccl.no_puts;
    return ncclSuccess;
}

static ncclResult_t register_window(ncclComm_t comm, void *memory, size_t bytes, void **window,
                                    int flags)
{
    *window = nccl.no_windows ? NULL : memory;
    return other(0, comm, bytes, flags);
}

static ncclResult_t deregister(ncclComm_t comm, void *window)
{
    return other(0, comm, window);
}

static ncclResult_t put(const char *from, size_t count, ncclDataType_t type, int peer, char *window,
                        size_t offset, int index, int context, unsigned flags, ncclComm_t comm,
                        cudaStream_t stream)
{
    other(0, type, index, context, flags, comm, stream);
    return NOTE("put %zu from %td to %d:%zu; ", count, from - window, peer, offset);
}

static ncclResult_t send_signal(int peer, int index, int context, unsigned flags, ncclComm_t comm,
                                cudaStream_t stream)
{
    other(0, index, context, flags, comm, stream);
    if (nccl.old_driver)
        return ncclInvalidUsage;
    return NOTE("signal %d; ", peer);
}

static ncclResult_t wait_signal(int count, awaited *peers, ncclComm_t comm, cudaStream_t stream)
{
    other(0, comm, stream);
    assert_int_equal(count, 1);
    return NOTE("wait for %d of %d; ", peers->signals, peers->peer);
}

static void *look_up(const char *name)
{
    const struct {
        const char *name;
        void *function;
    } calls[] = {{"ncclMemAlloc", allocate},
                 {"ncclMemFree", destroy},
                 {"ncclCommQueryProperties", query},
                 {"ncclCommWindowRegister", register_window},
                 {"ncclCommWindowDeregister", deregister},
                 {"ncclPutSignal", put},
                 {"ncclSignal", send_signal},
                 {"ncclWaitSignal", wait_signal}};
    for (int i = 0; i < GS_COUNT(calls); i++)
        if (strcmp(calls[i].name, name) == 0)
            return calls[i].function;
    return NULL;
}

static gs_world job;
static gs_device gpu;
static gs_transport over;

/* The ranks are dealt round two nodes, but for the last, which is alone on a third. */
static void open_as(int rank, int ctas, int least_channels)
{
    static int node_of[] = {0, 1, 0, 1, 0, 5};
    static const int node_sizes[] = {3, 2, 3, 2, 3, 1};
    job = (gs_world){.all = MPI_COMM_SELF,
                     .rank = rank,
                     .size = 6,
                     .nodes = 3,
                     .node_size = node_sizes[rank],
                     .node_of = node_of};
    nccl.calls[0] = '\0';
    nccl.version = NCCL_VERSION_CODE;
    nccl.own_choice = 24;
    nccl.least_channels = least_channels;
    over = (gs_transport){.world = &job, .device = &gpu};
    assert_ok(open_stand_in(&over, &(gs_transport_settings){.ctas = ctas}));
}

static void expect_calls(const char *calls)
{
    assert_string_equal(nccl.calls, calls);
    nccl.calls[0] = '\0';
}

static int close_all(void **unused)
{
    (void)unused;
    over.ops->close(&over);
    return nccl.open;
}

/* Returns the row of a GEMM on GPUs that asks for `ctas`, once `transport`, if any, is connected.
 */
static gs_row row_of(int ranks, int ctas, bool tuned, const gs_transport *transport)
{
    static const gs_interconnect unsteered;
    gs_session session = {.world = &(gs_world){.size = ranks},
                          .device.kind = GS_DEVICE_CUDA,
                          .tuned = &(gs_tuned){.given = tuned},
                          .interconnect = &unsteered};
    const gs_request request = {.spec.type = GS_TF32, .transport = GS_AUTO, .ctas = ctas};
    gs_result result;
    const gs_trial trial = {&session, &request, .result = &result};
    gs_row_clear(&result.row);
    result.row.kind = GS_KIND_GEMM;
    gs_trial_place(&trial);
    if (transport)
        gs_trial_keep_channels(&trial, transport);
    return result.row;
}

static void expect_settings(int ctas, bool tuned, const char *recorded, int channels)
{
    const gs_row row = row_of(6, ctas, tuned, &over);
    assert_string_equal(row.settings, recorded);
    assert_int_equal(row.channels, channels);
    assert_int_equal(over.channels, channels);
}

static void left_to_nccl_no_communicator_gets_a_count(void **unused)
{
    (void)unused;
    open_as(4, GS_NCCL_CHOOSES, 0);
    nccl.own_choice = 12;
    assert_ok(over.ops->connect(&over, (gs_grid){.side = {2, 3, 1}}, NULL));
    expect_calls("make world 0-0; make part1 0-0; make part3 0-0; ");
    expect_settings(GS_NCCL_CHOOSES, false, "ctas=nccl", 12);
    assert_ok(over.ops->connect(&over, (gs_grid){.side = {1, 6, 1}}, NULL));
    expect_settings(GS_NCCL_CHOOSES, false, "ctas=nccl", 24);
}

static void the_channels_in_the_log_are_recorded_and_reserved(void **unused)
{
    (void)unused;
    open_as(4, 8, 32);
    assert_ok(over.ops->connect(&over, (gs_grid){.side = {1, 6, 1}}, NULL));
    expect_calls("make world 8-8; ");
    setenv("NVIDIA_TF32_OVERRIDE", "0", true);
    expect_settings(8, true, "tuned ctas=32 NVIDIA_TF32_OVERRIDE=0", 32);
    unsetenv("NVIDIA_TF32_OVERRIDE");
}

static void expect_lone_rank(const char *conf, const char *settings)
{
    char path[] = "/tmp/gemmscale-nccl-XXXXXX";
    FILE *file = fdopen(mkstemp(path), "w");
    assert_non_null(file);
    fputs(conf, file);
    fclose(file);
    setenv("NCCL_CONF_FILE", path, true);
    const gs_row row = row_of(1, 8, false, NULL);
    remove(path);
    assert_string_equal(row.settings, settings);
}

static void one_rank_has_the_settings_that_the_log_gives_many(void **unused)
{
    (void)unused;
    expect_lone_rank("NCCL_MIN_NCHANNELS=32\n", "ctas=32");
    expect_lone_rank("NCCL_MIN_NRINGS=16\n", "ctas=16");
    expect_lone_rank("NCCL_MIN_NCHANNELS=4\nNCCL_MAX_NCHANNELS=4\n", "ctas=8");
    expect_lone_rank("NCCL_MAX_CTAS=4\nNCCL_MIN_NCHANNELS=2\n", "ctas=4");
    setenv("NCCL_MIN_NCHANNELS", "12", true);
    expect_lone_rank("NCCL_MIN_NCHANNELS=32\n", "ctas=12");
    unsetenv("NCCL_MIN_NCHANNELS");
}

static void make_call(gs_op_kind kind, int peer, bool in_place)
{
    char send[] = "abcdef", receive[] = "ABCDEF";
    gs_call call = {kind, gs_group_of(0, job.size, job.rank), peer, GS_DATA_U8, .count = 1};
    gs_call_place(&call, send, in_place ? send : receive);
    assert_ok(over.ops->call(&over, &call, 1));
}

static void a_pair_within_a_node_takes_the_nodes_communicator(void **unused)
{
    (void)unused;
    open_as(2, 8, 0);
    assert_ok(over.ops->separate_nodes(&over, true));
    expect_calls("make world 8-8; make part0 8-8; ");
    make_call(GS_OP_SEND, 4, false);
    make_call(GS_OP_RECEIVE, 0, false);
    make_call(GS_OP_SEND, 3, false);
    expect_calls("send a part0:2; receive A part0:0; send a world:3; ");
    assert_ok(over.ops->separate_nodes(&over, false));
    make_call(GS_OP_SEND, 4, false);
    expect_calls("send a world:4; ");
    assert_int_equal(nccl.open, 1);
}

static void a_rank_alone_on_its_node_takes_part_in_the_split(void **unused)
{
    (void)unused;
    open_as(5, 8, 0);
    assert_ok(over.ops->separate_nodes(&over, true));
    make_call(GS_OP_SEND, 4, false);
    expect_calls("make world 8-8; none; send a world:4; ");
}

static void gather_and_scatter_move_each_piece_once(void **unused)
{
    (void)unused;
    open_as(1, 8, 0);
    job.size = 3;
    expect_calls("make world 8-8; ");
    make_call(GS_OP_GATHER, 1, false);
    expect_calls("receive A world:0; send a world:1; receive B world:1; receive C world:2; ");
    make_call(GS_OP_GATHER, 2, true);
    expect_calls("send b world:2; ");
    make_call(GS_OP_SCATTER, 1, true);
    expect_calls("send a world:0; send c world:2; ");
    make_call(GS_OP_SCATTER, 0, false);
    expect_calls("receive A world:0; ");
}

static void each_axis_gets_its_plans_ctas_without_a_new_start(void **unused)
{
    (void)unused;
    open_as(4, 8, 0);
    const gs_grid grid = {.side = {2, 3, 1}};
    assert_ok(over.ops->connect(&over, grid, &(gs_carriers){.ctas = {4, 16}}));
    assert_ok(over.ops->connect(&over, grid, &(gs_carriers){.ctas = {4, 0}}));
    assert_ok(
        over.ops->connect(&over, (gs_grid){.side = {1, 6, 1}}, &(gs_carriers){.ctas = {0, 4}}));
    expect_calls("make world 8-8; make part1 4-4; make part3 16-16; make part0 4-4; ");
    gs_op op = {GS_OP_SEND, gs_grid_group(grid, GS_AXIS_Q, 4), .count = 1, .ctas = 16};
    assert_ok(over.ops->start(&over, &op, 1, (void *[]){"a"}));
    expect_calls("send a part3:0; ");
    op.ctas = 8;
    assert_refused(over.ops->start(&over, &op, 1, (void *[]){"a"}), "not been connected");
}

static gs_status fork_comm(gs_device *device)
{
    device->side_stream = device;
    return stand_in_checked(NOTE("fork; "), "");
}

static gs_status join_comm(gs_device *device)
{
    device->side_stream = NULL;
    return stand_in_checked(NOTE("join; "), "");
}

static void rows_and_columns_run_side_by_side_only_where_both_fit(void **unused)
{
    (void)unused;
    open_as(4, 8, 0);
    const gs_grid grid = {.side = {2, 3, 1}};
    assert_ok(over.ops->connect(&over, grid, &(gs_carriers){.ctas = {4, 16}}));
    nccl.calls[0] = '\0';
    const gs_op ops[] = {{GS_OP_SEND, gs_grid_group(grid, GS_AXIS_Q, 4), .count = 1, .ctas = 16},
                         {GS_OP_RECEIVE, gs_grid_group(grid, GS_AXIS_P, 4), .count = 1, .ctas = 4}};
    static const gs_device_ops forking = {.fork_comm = fork_comm, .join_comm = join_comm};
    gpu.ops = &forking;
    gpu.multiprocessors = 132;
    assert_ok(over.ops->start(&over, ops, 2, (void *[]){"a"}));
    expect_calls("fork; send a part3:0; receive a part1:0 beside; join; ");
    gpu.multiprocessors = 16;
    assert_ok(over.ops->start(&over, ops, 2, (void *[]){"a"}));
    expect_calls("send a part3:0; receive a part1:0; ");
}

static gs_status finish(gs_device *device, gs_lane lane)
{
    (void)device;
    (void)lane;
    return GS_OK;
}

static gs_status open_copy_engines_of(int version)
{
    static const gs_device_ops ops = {.finish = finish};
    open_as(0, 8, 0);
    gpu.ops = &ops;
    job.size = job.nodes = job.node_size = 1;
    job.node = MPI_COMM_SELF;
    nccl.version = version;
    return over.ops->open_copy_engines(&over);
}

static void copy_engines_are_refused_with_the_reason(void **unused)
{
    assert_refused(open_copy_engines_of(NCCL_VERSION(2, 28, 9)), "need NCCL 2.29, and 2.28.9 is");
    close_all(unused);
    nccl.no_puts = true;
    assert_refused(open_copy_engines_of(NCCL_VERSION(2, 30, 7)), "no one-sided puts");
    close_all(unused);
    nccl.no_puts = false;
    nccl.no_windows = true;
    assert_refused(open_copy_engines_of(NCCL_VERSION(2, 29, 2)), "registers no windows");
    nccl.no_windows = false;
    close_all(unused);
    nccl.old_driver = true;
    assert_int_equal(open_copy_engines_of(NCCL_VERSION(2, 30, 7)), GS_ERR_INPUT);
    assert_int_equal(nccl.open, 1);
    nccl.old_driver = false;
}

static void a_put_waits_for_its_receiver_and_lands_where_that_says(void **unused)
{
    (void)unused;
    assert_ok(open_copy_engines_of(NCCL_VERSION(2, 30, 7)));
    assert_ok(over.ops->reserve(&over, 1000));
    gs_plan plan = {.carriers.copy_engines = true};
    gs_plan_add_buffer(&plan, (gs_view){.type = GS_F32, .order = 1, .extent = {99}, .stride = {1}});
    const int64_t offsets[] = {0, 50, 10, 70};
    for (int i = 0; i < GS_COUNT(offsets); i++)
        gs_plan_add_op(&plan, (gs_op){i % 2 ? GS_OP_RECEIVE : GS_OP_SEND, gs_group_of(0, 1, 0),
                                      .offset = offsets[i], .count = 10});
    gs_plan_add_transfer(&plan);
    void *buffers[] = {gpu.arena.memory + 100};
    nccl.calls[0] = '\0';
    assert_ok(over.ops->load(&over, &plan, buffers));
    assert_ok(over.ops->copy(&over, &plan, plan.steps, buffers));
    expect_calls("signal 0; wait for 1 of 0; put 40 from 100 to 0:300; put 40 from 140 to 0:380; "
                 "wait for 2 of 0; ");
    gs_plan_free(&plan);
}

/* The log keeps this line, so no test that needs copy engines may follow. */
static void copy_engines_go_only_where_nccls_kernels_take_p2p(void **unused)
{
    (void)unused;
    FILE *log = fopen(getenv("NCCL_DEBUG_FILE"), "w");
    assert_non_null(log);
    fputs("n1:7:7 [0] NCCL INFO Channel 00 : 0[0] -> 1[1] via SHM/direct/direct\n", log);
    fclose(log);
    assert_refused(open_copy_engines_of(NCCL_VERSION(2, 30, 7)), "does not use P2P");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(left_to_nccl_no_communicator_gets_a_count, close_all),
        cmocka_unit_test_teardown(the_channels_in_the_log_are_recorded_and_reserved, close_all),
        cmocka_unit_test(one_rank_has_the_settings_that_the_log_gives_many),
        cmocka_unit_test_teardown(a_pair_within_a_node_takes_the_nodes_communicator, close_all),
        cmocka_unit_test_teardown(a_rank_alone_on_its_node_takes_part_in_the_split, close_all),
        cmocka_unit_test_teardown(each_axis_gets_its_plans_ctas_without_a_new_start, close_all),
        cmocka_unit_test_teardown(rows_and_columns_run_side_by_side_only_where_both_fit, close_all),
        cmocka_unit_test_teardown(copy_engines_are_refused_with_the_reason, close_all),
        cmocka_unit_test_teardown(a_put_waits_for_its_receiver_and_lands_where_that_says,
                                  close_all),
        cmocka_unit_test_teardown(gather_and_scatter_move_each_piece_once, close_all),
        cmocka_unit_test_teardown(copy_engines_go_only_where_nccls_kernels_take_p2p, close_all),
    };
    if (MPI_Init(NULL, NULL) != MPI_SUCCESS || gs_nccl_log_capture("n1") != GS_OK)
        return 1;
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    MPI_Finalize();
    return failed;
}
