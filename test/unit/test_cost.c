/* Ranks on nodes, the lower bound, the cost model and its calibration. */
#include <math.h>

#include "base/sizes.h"
#include "base/units.h"
#include "check.h"
#include "plan/model/calibration.h"
#include "plan/model/comm_lower_bound.h"
#include "plan/model/cost.h"
#include "plan/select/node_mapping.h"
#include "plan/select/resolve.h"
#include "random.h"

static void assert_near(double value, double expected, double share)
{
    if (!(fabs(value - expected) <= share * expected))
        fail_msg("%g is not within %g of %g", value, share, expected);
}

static gs_machine cluster(gs_device_kind kind, int ranks_per_node)
{
    gs_machine machine = gs_machine_typical(kind, GS_NO_LIMIT);
    gs_machine_set_nodes(&machine, gs_nodes_of(ranks_per_node));
    return machine;
}

static gs_resolved_case fitted(int64_t m, int64_t n, int64_t k, gs_plan_params requested,
                               const gs_machine *machine, int ranks)
{
    const gs_case gemm = {{m, n, k}, 1, "NN", GS_F64, GS_F32, .alpha = {1, 0}, .weak_base = 1};
    gs_resolved_case resolved;
    assert_ok(gs_case_resolve(&gemm, &requested, machine, ranks, &resolved));
    return resolved;
}

static gs_cost cost_of(gs_resolved_case resolved, const gs_machine *machine)
{
    gs_cost cost;
    assert_ok(gs_cost_of_params(&resolved.problem, machine, 1, &resolved.params, &cost));
    return cost;
}

TEST(a_row_on_the_node_hides_behind_a_column_on_the_network)
{
    const gs_machine machine = cluster(GS_DEVICE_CUDA, 8);
    const gs_grid grid = {.side = {2, 8, 1}, .node = {1, 8, 1}};
    const gs_op ops[] = {{GS_OP_ALL_GATHER, gs_grid_group(grid, GS_AXIS_Q, 0), .count = 1 << 24},
                         {GS_OP_ALL_GATHER, gs_grid_group(grid, GS_AXIS_P, 0), .count = 1 << 25}};
    double seconds[3];
    for (int i = 0; i < 3; i++) { /* the row, the column, and both */
        gs_comm_volume volume = {0};
        gs_comm_volume_add_transfer(&volume, GS_LANE_COMM, &ops[i % 2], 1 + i / 2, &machine);
        seconds[i] = gs_comm_volume_seconds(&volume, &machine.network);
    }
    assert_true(seconds[0] > seconds[1] / 4);
    assert_near(seconds[2], seconds[1], 0.01);
}

TEST(each_node_holds_one_block_of_the_grid)
{
    for (int seed = 0; seed < 300; seed++) {
        uint64_t random = (uint64_t)seed;
        gs_grid grid = {.round_robin = seed % 2};
        int per_node = 1;
        for (int axis = 0; axis < GS_AXES; axis++) {
            per_node *= grid.node[axis] = draw(&random, 1, 3);
            grid.side[axis] = grid.node[axis] * draw(&random, 1, 3);
        }
        int ranks = gs_grid_ranks(grid), nodes = ranks / per_node;
        for (int rank = 0; rank < ranks; rank++) {
            int position[GS_AXES], corner[GS_AXES];
            for (int axis = 0; axis < GS_AXES; axis++) {
                gs_group group = gs_grid_group(grid, axis, rank);
                assert_int_equal(gs_group_rank(group, group.self), rank);
                position[axis] = group.self;
                corner[axis] = group.self - group.self % grid.node[axis];
            }
            assert_int_equal(gs_grid_rank(grid, position), rank);
            int first = gs_grid_rank(grid, corner);
            assert_int_equal(first, grid.round_robin ? rank % nodes : rank - rank % per_node);
        }
    }
}

TEST(ranks_that_share_a_part_of_the_batch_share_as_few_nodes_as_can_be)
{
    for (int seed = 0; seed < 300; seed++) {
        uint64_t random = (uint64_t)seed;
        const int size = draw(&random, 1, 6), parts = draw(&random, 2, 6), ranks = size * parts;
        gs_nodes nodes = gs_nodes_of((int)gs_gcd(ranks, draw(&random, 2, 12)));
        nodes.round_robin = seed % 2;
        gs_grid grid = {.side = {1, size, 1, parts}};
        gs_map_nodes_in_order(&grid, nodes);
        assert_int_equal(gs_grid_spans_nodes(grid), nodes.ranks % size != 0);
        uint64_t places = 0;
        for (int rank = 0, count = ranks / nodes.ranks; rank < ranks; rank++) {
            const gs_group row = gs_grid_group(grid, GS_AXIS_Q, rank);
            const int part = gs_grid_group(grid, GS_AXIS_B, rank).self;
            places |= UINT64_C(1) << (part * size + row.self);
            for (int member = 0; member < size; member++) {
                const int peer = gs_group_rank(row, member);
                assert_int_equal(gs_grid_group(grid, GS_AXIS_B, peer).self, part);
                if (gs_op_stays_on_node(&(gs_op){.group = row, .peer = member}))
                    assert_true(nodes.round_robin ? peer % count == rank % count
                                                  : peer / nodes.ranks == rank / nodes.ranks);
            }
        }
        assert_int_equal(places, (UINT64_C(1) << ranks) - 1);
    }
}

TEST(a_split_batch_reaches_the_least_bytes)
{
    const gs_machine machine = gs_machine_typical(GS_DEVICE_CUDA, GS_NO_LIMIT);
    const gs_case gemm = {{4096, 4096, 4096}, 4, "NN", GS_F64, .alpha = {1, 0}, .weak_base = 1};
    const gs_plan_params requested = {&gs_allgather, .grid.side = {2, 2, 2, 4}};
    gs_resolved_case resolved;
    assert_ok(gs_case_resolve(&gemm, &requested, &machine, 32, &resolved));
    assert_near(gs_least_bytes(&resolved.problem, 32), (double)resolved.bytes_received, 1e-9);
    assert_true(gs_least_bytes(&resolved.problem, 4) == 0);
}

TEST(nodes_are_recognised)
{
    static const struct {
        int node_of[6], fullest, together;
        bool round_robin;
    } table[] = {{{0, 0, 0, 0, 0, 0}, 6, 6, false}, {{0, 0, 0, 3, 3, 3}, 3, 3, false},
                 {{0, 0, 0, 0, 4, 4}, 4, 2, false}, {{0, 1, 0, 1, 0, 1}, 3, 3, true},
                 {{0, 1, 1, 0, 0, 1}, 3, 1, false}, {{0, 1, 2, 3, 4, 5}, 1, 1, false}};
    for (int i = 0; i < GS_COUNT(table); i++) {
        gs_nodes nodes = gs_nodes_found(table[i].node_of, 6, table[i].fullest);
        assert_int_equal(nodes.together, table[i].together);
        assert_int_equal(nodes.round_robin, table[i].round_robin);
    }
}

TEST(the_heavier_direction_stays_within_a_node)
{
    static const struct {
        int64_t m, n, k;
        const gs_algorithm *algorithm;
        gs_grid grid;
        const char *block;
    } table[] = {
        {65536, 1024, 8192, &gs_summa, {.side = {4, 4, 1}}, "1x4"}, /* A moves along rows */
        {1024, 65536, 8192, &gs_summa, {.side = {4, 4, 1}}, "4x1"},
        {8192, 8192, 8192, &gs_summa, {.side = {8, 8, 1}}, "2x2"},
        {65536, 65536, 64, &gs_allgather, {.side = {2, 2, 4}}, "1x1x4"},
        {65536, 1024, 65536, &gs_stationary_b, {.side = {4, 4, 1}}, "1x4"},
        {8192, 8192, 8192, &gs_summa, {.side = {2, 2, 1}}, ""}};
    const gs_machine machine = cluster(GS_DEVICE_CUDA, 4);
    for (int i = 0; i < GS_COUNT(table); i++) {
        gs_resolved_case resolved =
            fitted(table[i].m, table[i].n, table[i].k,
                   (gs_plan_params){table[i].algorithm, .grid = table[i].grid}, &machine,
                   gs_grid_ranks(table[i].grid));
        assert_string_equal(gs_grid_format_node(resolved.params.grid).text, table[i].block);
    }
}

TEST(no_even_plan_moves_less_than_the_bound)
{
    const gs_machine machine = cluster(GS_DEVICE_CUDA, 8);
    for (int seed = 0; seed < 200; seed++) {
        uint64_t random = (uint64_t)seed;
        int ranks = 1 << draw(&random, 1, 6);
        int64_t m = 64 << draw(&random, 0, 8), n = 64 << draw(&random, 0, 8),
                k = 64 << draw(&random, 0, 8);
        gs_resolved_case resolved = fitted(m, n, k, (gs_plan_params){0}, &machine, ranks);
        assert_true((double)resolved.bytes_received >=
                    gs_least_bytes(&resolved.problem, ranks) * (1 - 1e-12));
    }
    /* It is reached by a line of ranks, a square and a cube, each on its own shape. */
    const int64_t shapes[][6] = {
        {65536, 64, 64, 8, 1, 1}, {65536, 65536, 64, 4, 4, 1}, {4096, 4096, 4096, 4, 4, 4}};
    for (int i = 0; i < GS_COUNT(shapes); i++) {
        const int64_t *s = shapes[i];
        gs_plan_params requested = {&gs_allgather, .grid.side = {(int)s[3], (int)s[4], (int)s[5]}};
        gs_resolved_case resolved =
            fitted(s[0], s[1], s[2], requested, &machine, gs_grid_ranks(requested.grid));
        assert_near(gs_least_bytes(&resolved.problem, gs_grid_ranks(requested.grid)),
                    (double)resolved.bytes_received, 1e-9);
    }
}

TEST(the_ranks_of_a_node_share_its_network)
{
    const double rate = 1e8, block = 8.0 * 4096 * 16384;
    const gs_plan_params requested = {&gs_summa, .grid.side = {4, 4, 1}, .panel = 1024};
    /* Alone on its node a rank takes in its A and B. A 2x2 block of them needs two of each. */
    const double crossing[] = {[1] = 2 * block, [4] = 4 * block};
    for (int per_node = 1; per_node <= 4; per_node *= 4) {
        gs_machine machine = cluster(GS_DEVICE_CUDA, per_node);
        machine.network.between.rate = rate;
        gs_cost cost = cost_of(fitted(16384, 16384, 16384, requested, &machine, 16), &machine);
        double over_bytes = cost.busy[GS_COMMUNICATION] * rate / crossing[per_node];
        assert_true(over_bytes >= 1 && over_bytes < 1.31);
        assert_near(cost.total, cost.busy[GS_COMMUNICATION], 0.01);
    }
}

TEST(a_ring_crosses_a_node_once_whatever_the_number_of_ranks)
{
    gs_machine machine = cluster(GS_DEVICE_CUDA, 8);
    machine.network.between.rate = 1e9;
    for (int ranks = 9; ranks <= 40; ranks++) {
        const gs_plan_params requested = {&gs_allgather, .grid.side = {ranks, 1, 1}};
        gs_resolved_case resolved = fitted(32768, 32768, 32768, requested, &machine, ranks);
        assert_near(cost_of(resolved, &machine).busy[GS_COMMUNICATION],
                    (double)resolved.bytes_received / 1e9, 0.01);
    }
}

/* Times that the model gives for one machine lead back to it, and to its time for another case. */
TEST(calibration_finds_the_machine)
{
    const gs_machine typical = cluster(GS_DEVICE_CUDA, 4);
    gs_machine real = typical;
    real.speeds = &(gs_speed){GS_F64, .factor = 3};
    real.speed_count = 1;
    real.network =
        (gs_network){{20e9, 8e-6}, {3e9, 60e-6}, .interference_s = typical.network.interference_s};

    gs_calibration_samples evidence = {0};
    gs_speed speeds[9];
    for (int i = 0; i < GS_COUNT(speeds); i++) {
        int64_t n = 256 << (i % 3 * 3);
        gs_resolved_case resolved =
            fitted(n, n, n, (gs_plan_params){.algorithm = &gs_allgather}, &typical, 4 << (i / 3));
        gs_cost cost = cost_of(resolved, &real);
        const gs_measured times = {cost.total, {cost.busy[0], cost.busy[1]}};
        assert_ok(gs_calibrate_case(&resolved.problem, &resolved.params, &typical, &times,
                                    &speeds[i], &evidence));
    }
    gs_machine found = typical;
    found.speeds = speeds;
    found.speed_count = GS_COUNT(speeds);
    gs_calibrate_network(&evidence, &found.network, &(gs_network_known){0});
    gs_calibration_samples_free(&evidence);
    assert_near(found.network.within.rate, 20e9, 0.05);
    assert_near(found.network.between.rate, 3e9, 0.05);
    assert_near(found.network.between.latency_s, 60e-6, 0.2);
    for (int ranks = 2; ranks <= 512; ranks *= 16) {
        gs_resolved_case resolved =
            fitted(50000, 30000, 40000, (gs_plan_params){.algorithm = &gs_summa}, &typical, ranks);
        assert_near(cost_of(resolved, &found).total, cost_of(resolved, &real).total, 0.05);
    }
}

TEST(a_rate_is_that_of_the_nearest_shapes_of_its_type)
{
    gs_machine machine = cluster(GS_DEVICE_HOST, 1);
    const gs_resolved_case small = fitted(64, 64, 64, (gs_plan_params){0}, &machine, 1);
    const gs_resolved_case large = fitted(4096, 4096, 4096, (gs_plan_params){0}, &machine, 1);
    const gs_resolved_case larger = fitted(9000, 9000, 9000, (gs_plan_params){0}, &machine, 1);
    double small_s = cost_of(small, &machine).total, larger_s = cost_of(larger, &machine).total;
    gs_speed speeds[3];
    const gs_measured slow = {5 * small_s, {NAN, NAN}},
                      fast = {cost_of(large, &machine).total / 2, {NAN, NAN}};
    assert_ok(gs_calibrate_case(&small.problem, &small.params, &machine, &slow, &speeds[0], NULL));
    assert_ok(gs_calibrate_case(&large.problem, &large.params, &machine, &fast, &speeds[1], NULL));
    speeds[2] = speeds[1];
    speeds[2].type = GS_F32;
    speeds[2].factor = 100;
    machine.speeds = speeds;
    machine.speed_count = GS_COUNT(speeds);
    assert_near(cost_of(small, &machine).total, 5 * small_s, 0.01);
    assert_near(cost_of(larger, &machine).total, larger_s / 2, 0.01);
}

TEST(rates_and_times_take_their_units)
{
    static const struct {
        const char *text;
        double value;
    } rates[] = {{"400Gbit", 50e9}, {"400 Gb/s", 50e9}, {"400gbps", 50e9},
                 {"50GB/s", 50e9},  {"50GB", 50e9},     {"2GiB/s", 0x1p31},
                 {"800mbit", 1e8},  {"5e10", 5e10},     {"1.6Tbit/s", 2e11}},
      times[] = {{"2us", 2e-6}, {"2 µs", 2e-6}, {"0.1ms", 1e-4}, {"800ns", 8e-7}, {"2e-6", 2e-6}};
    double value;
    for (int i = 0; i < GS_COUNT(rates); i++) {
        assert_ok(gs_parse_bandwidth(rates[i].text, &value));
        assert_near(value, rates[i].value, 1e-12);
    }
    for (int i = 0; i < GS_COUNT(times); i++) {
        assert_ok(gs_parse_duration(times[i].text, &value));
        assert_near(value, times[i].value, 1e-12);
    }
    static const char *const unclear[] = {"400G", "400", "-1GB", "0", "fast", "inf", "1GB/h", ""};
    for (int i = 0; i < GS_COUNT(unclear); i++)
        assert_refused(gs_parse_bandwidth(unclear[i], &value), "with its unit");
    assert_refused(gs_parse_duration("2 min", &value), "not a time");
    assert_refused(gs_parse_duration("-2us", &value), "not a time");
}

RUN_TESTS(NULL, NULL)
