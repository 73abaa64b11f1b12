/* What `auto` picks, and what a refusal advises. */
#include <stdlib.h>

#include "base/sizes.h"
#include "check.h"
#include "plan/select/resolve.h"
#include "random.h"

static const gs_plan_params automatic = {0};

static gs_case gemm_of(int64_t m, int64_t n, int64_t k, gs_type type)
{
    return (gs_case){{m, n, k}, 1, "NN", type, GS_F32, .alpha = {1, 0}, .weak_base = 1};
}

static gs_status fit_in(const gs_case *gemm, int ranks, int64_t memory, gs_resolved_case *resolved)
{
    gs_machine machine = gs_machine_typical(GS_DEVICE_CUDA, memory);
    return gs_case_resolve(gemm, &automatic, &machine, ranks, resolved);
}

static void assert_picks(gs_case gemm, int ranks, const char *grid, const char *algorithm)
{
    gs_resolved_case resolved;
    assert_ok(fit_in(&gemm, ranks, GS_NO_LIMIT, &resolved));
    assert_string_equal(gs_grid_format(resolved.params.grid).text, grid);
    if (algorithm)
        assert_string_equal(resolved.params.algorithm->name, algorithm);
}

TEST(the_largest_matrix_stays_in_place)
{
    assert_picks(gemm_of(65536, 65536, 1024, GS_BF16), 16, "4x4", NULL);
    assert_picks(gemm_of(65536, 65536, 1024, GS_BF16), 256, "16x16", NULL);
    assert_picks(gemm_of(1 << 20, 1024, 1024, GS_BF16), 16, "16x1", NULL);
    assert_picks(gemm_of(1024, 1 << 20, 1024, GS_BF16), 16, "1x16", NULL);
    assert_picks(gemm_of(256, 256, 1 << 20, GS_F64), 16, "1x16", "stationary-a");
}

TEST(c_is_reduced_in_tiles_unless_k_is_very_long)
{
    gs_machine machine = gs_machine_typical(GS_DEVICE_CUDA, GS_NO_LIMIT);
    machine.network.within.rate = 50e9;
    const gs_plan_params requested = {&gs_stationary_a, .grid.side = {1, 4, 1}};
    const gs_case wide = gemm_of(16384, 16384, 16384, GS_F32),
                  deep = gemm_of(256, 256, 1 << 22, GS_F32);
    gs_resolved_case resolved;
    assert_ok(gs_case_resolve(&wide, &requested, &machine, 4, &resolved));
    assert_false(resolved.params.reduces_once);
    assert_ok(gs_case_resolve(&deep, &requested, &machine, 4, &resolved));
    assert_true(resolved.params.reduces_once);
}

static gs_plan_params chosen(gs_case gemm, gs_plan_params requested, gs_transport_kind transport,
                             int ranks)
{
    gs_machine machine = gs_machine_typical(GS_DEVICE_CUDA, GS_NO_LIMIT);
    gs_machine_set_transport(&machine, transport);
    gs_resolved_case resolved;
    gemm.out_type = GS_BF16;
    assert_ok(gs_case_resolve(&gemm, &requested, &machine, ranks, &resolved));
    return resolved.params;
}

TEST(a_long_k_is_split_over_all_ranks_and_sent_by_copy_engines)
{
    gs_case gemm = gemm_of(8192, 8192, 28672, GS_BF16);
    gs_plan_params params = chosen(gemm, automatic, GS_TRANSPORT_NCCL_CE, 8);
    assert_ptr_equal(params.algorithm, &gs_tiled);
    assert_string_equal(gs_grid_format(params.grid).text, "1x1x8");
    assert_true(gs_carriers_equal(&params.carriers, &(gs_carriers){.copy_engines = true}));
}

TEST(each_link_gets_the_ctas_that_fill_it)
{
    const gs_case gemm = gemm_of(65536, 65536, 65536, GS_BF16);
    gs_plan_params requested = {&gs_tiled, .grid.side = {8, 8, 1}};
    gs_carriers carriers = chosen(gemm, requested, GS_TRANSPORT_NCCL_CE, 64).carriers;
    assert_true(gs_carriers_equal(&carriers, &(gs_carriers){true, {4, 4}}));

    requested.grid = (gs_grid){.side = {16, 16, 1}}; /* four channels for each of twice the peers */
    carriers = chosen(gemm, requested, GS_TRANSPORT_NCCL_CE, 256).carriers;
    assert_true(gs_carriers_equal(&carriers, &(gs_carriers){true, {8, 8}}));

    requested.grid = (gs_grid){.side = {1, 8, 1}};
    carriers = chosen(gemm_of(8192, 8192, 8192, GS_BF16), requested, GS_TRANSPORT_NCCL, 8).carriers;
    assert_true(!carriers.copy_engines && gs_ctas_taken(carriers.ctas[GS_AXIS_Q]) > 8);
    requested.carriers.ctas[0] = 2;
    carriers = chosen(gemm, requested, GS_TRANSPORT_NCCL, 8).carriers;
    assert_true(gs_carriers_equal(&carriers, &(gs_carriers){false, {0, 2}}));
}

TEST(a_large_product_keeps_k_whole_where_nccl_gives_a_far_peer_four_channels)
{
    const gs_case gemm = gemm_of(16384, 16384, 16384, GS_F64);
    const gs_plan_params requested = {.grid.side = {8, 8, 1}};
    gs_machine machine = gs_machine_typical(GS_DEVICE_CUDA, GS_NO_LIMIT);
    gs_resolved_case resolved;
    assert_ok(gs_case_resolve(&gemm, &requested, &machine, 64, &resolved));
    assert_ptr_equal(resolved.params.algorithm, &gs_tiled);
    assert_int_equal(resolved.depth, 16384);
    machine.old_nccl = true;
    assert_ok(gs_case_resolve(&gemm, &requested, &machine, 64, &resolved));
    assert_true(resolved.depth < 16384);
}

TEST(of_two_plans_that_tie_the_one_with_fewer_panels_wins)
{
    const gs_case gemm = gemm_of(65536, 65536, 65536, GS_BF16);
    const gs_plan_params requested = {.grid.side = {8, 8, 1}};
    assert_int_equal(chosen(gemm, requested, GS_TRANSPORT_NCCL_CE, 64).panel, 65536);
}

TEST(two_host_nodes_keep_the_last_multiply_short_in_case_their_network_is_slow)
{
    const gs_case gemm = gemm_of(2048, 2048, 2048, GS_F64);
    gs_machine machine = gs_machine_typical(GS_DEVICE_HOST, GS_NO_LIMIT);
    gs_machine_set_nodes(&machine, gs_nodes_of(1));
    gs_resolved_case resolved;
    assert_ok(gs_case_resolve(&gemm, &automatic, &machine, 2, &resolved));
    assert_true(resolved.depth <= 512);
}

TEST(ranks_that_share_a_gpu_take_eight_ctas_without_overlap_too)
{
    const gs_case gemm = gemm_of(4096, 4096, 4096, GS_BF16);
    const gs_plan_params requested = {.grid.side = {1, 4, 1}, .overlap = GS_OVERLAP_OFF};
    gs_machine machine = gs_machine_typical(GS_DEVICE_CUDA, GS_NO_LIMIT);
    gs_machine_share(&machine, GS_DEVICE_CUDA, true);
    gs_resolved_case resolved;
    assert_ok(gs_case_resolve(&gemm, &requested, &machine, 4, &resolved));
    assert_true(gs_carriers_equal(&resolved.params.carriers, &(gs_carriers){false, {0, 8}}));
}

TEST(a_short_product_takes_one_collective_and_one_gemm)
{
    const gs_plan_params requested = {.grid.side = {2, 4, 1}};
    gs_plan_params params =
        chosen(gemm_of(2048, 2048, 2048, GS_BF16), requested, GS_TRANSPORT_NCCL_CE, 8);
    assert_int_equal(params.overlap, GS_OVERLAP_OFF);
    assert_true(gs_carriers_equal(&params.carriers,
                                  &(gs_carriers){false, {GS_NCCL_CHOOSES, GS_NCCL_CHOOSES}}));
}

TEST(tiled_cuts_k_where_memory_is_short)
{
    const gs_case gemm = gemm_of(32768, 32768, 32768, GS_BF16);
    const gs_plan_params requested = {&gs_tiled, .grid.side = {2, 4, 1}};
    gs_machine machine = gs_machine_typical(GS_DEVICE_CUDA, GS_NO_LIMIT);
    gs_resolved_case roomy, tight;
    assert_ok(gs_case_resolve(&gemm, &requested, &machine, 8, &roomy));
    machine.memory = roomy.memory * 3 / 4;
    assert_ok(gs_case_resolve(&gemm, &requested, &machine, 8, &tight));
    assert_int_equal(roomy.depth, 32768);
    assert_true(tight.depth < 32768 && tight.depth >= 2048 && tight.memory <= machine.memory);
}

TEST(spare_memory_goes_into_layers)
{
    const gs_case gemm = gemm_of(131072, 131072, 131072, GS_BF16);
    gs_resolved_case roomy, tight;
    assert_ok(fit_in(&gemm, 4096, GS_NO_LIMIT, &roomy));
    assert_ok(fit_in(&gemm, 4096, 48 * GS_MIB, &tight));
    assert_true(roomy.params.grid.side[GS_AXIS_L] > 1);
    assert_true(roomy.bytes_received < tight.bytes_received / 2);
    assert_true(tight.memory <= 48 * GS_MIB);
}

/* cuBLAS takes 1.65 times as long over tf32 panels that both have k slowest. */
TEST(tf32_is_multiplied_with_k_fastest_in_one_input)
{
    const gs_machine machine = gs_machine_typical(GS_DEVICE_CUDA, GS_NO_LIMIT);
    const gs_case gemm = gemm_of(32768, 32768, 32768, GS_TF32);
    for (int a = 0; a < gs_algorithm_count; a++) {
        gs_resolved_case resolved;
        gs_plan plan;
        assert_ok(gs_case_resolve(&gemm,
                                  &(gs_plan_params){gs_algorithms[a], .grid.side = {2, 2, 1}},
                                  &machine, 4, &resolved));
        assert_ok(gs_plan_make(&resolved.problem, &machine, &resolved.params, 3, &plan));
        for (const gs_step *step = plan.steps; step < plan.steps + plan.step_count; step++) {
            if (step->kind != GS_STEP_MULTIPLY)
                continue;
            gs_product product = gs_step_product(&plan, step);
            gs_matrices g;
            assert_true(gs_product_matrices(&product, &g));
            assert_true(g.op[GS_A] == 'N' || g.op[GS_B] == 'T');
        }
        gs_plan_free(&plan);
    }
}

TEST(ranks_that_take_turns_get_few_transfers)
{
    gs_machine machine = gs_machine_typical(GS_DEVICE_CUDA, GS_NO_LIMIT);
    gs_machine_set_nodes(&machine, gs_nodes_of(4));
    gs_machine_share(&machine, GS_DEVICE_CUDA, true);
    gs_machine_set_transport(&machine, GS_TRANSPORT_NCCL);
    static const struct {
        int64_t m, n, k;
        const char *algorithm, *grid;
        int64_t depth;
    } table[] = {{3584, 3584, 3584, "summa", "2x2", 3584},
                 {57344, 896, 896, "allgather", "4x1", 896},
                 {896, 57344, 896, "allgather", "1x4", 896},
                 {896, 896, 57344, "stationary-a", "1x4", 14336},
                 {16384, 16384, 16384, "summa", "2x2", 2048}};
    for (int i = 0; i < GS_COUNT(table); i++) {
        const gs_case gemm = gemm_of(table[i].m, table[i].n, table[i].k, GS_F64);
        gs_resolved_case resolved;
        assert_ok(gs_case_resolve(&gemm, &automatic, &machine, 4, &resolved));
        assert_string_equal(resolved.params.algorithm->name, table[i].algorithm);
        assert_string_equal(gs_grid_format(resolved.params.grid).text, table[i].grid);
        assert_int_equal(resolved.depth, table[i].depth);
    }
}

TEST(panels_get_shallower_before_a_refusal)
{
    gs_case gemm = gemm_of(36044, 36044, 36044, GS_F64);
    gs_resolved_case roomy, tight;
    int64_t blocks = 3 * gemm.size[0] * gemm.size[0] * 8 / 144;
    assert_ok(fit_in(&gemm, 144, GS_NO_LIMIT, &roomy));
    assert_ok(fit_in(&gemm, 144, blocks * 115 / 100, &tight));
    assert_true(tight.depth < roomy.depth);
    assert_true(tight.memory <= blocks * 115 / 100);
    assert_refused(fit_in(&gemm, 144, blocks, &tight), "per rank on 144 ranks");
}

TEST(panel_buffers_do_not_grow_with_k)
{
    for (int64_t n = 1 << 17; n <= 1 << 19; n *= 2) {
        gs_case gemm = gemm_of(n, n, n, GS_F64);
        const gs_machine machine = gs_machine_typical(GS_DEVICE_CUDA, GS_NO_LIMIT);
        gs_resolved_case resolved;
        assert_ok(gs_case_resolve(&gemm, &(gs_plan_params){&gs_summa, .grid.side = {4, 4, 1}},
                                  &machine, 16, &resolved));
        assert_true(resolved.memory - 3 * n * n * 8 / 16 <= 4 * (n / 4) * 16384 * 8);
    }
}

static int64_t number_after(const char *text, const char *mark)
{
    const char *at = strstr(text, mark);
    return at ? strtoll(at + strlen(mark), NULL, 10) : -1;
}

/* Any case on any ranks either fits its limit, or is refused with advice that does. */
TEST(seeded_cases_fit_or_get_advice_that_fits)
{
    int refusals = 0, fits = 0;
    for (int seed = 0; seed < FEWER_IF_SANITIZED(400); seed++) {
        uint64_t random = (uint64_t)seed;
        gs_case gemm = gemm_of(0, 0, 0, (gs_type)draw(&random, 0, GS_TYPE_COUNT - 1));
        for (int i = 0; i < GS_SPLIT_ROLES; i++)
            gemm.size[i] = draw(&random, 0, 1 << draw(&random, 1, 19));
        int ranks = draw(&random, 1, 1 << draw(&random, 0, 10));
        int64_t memory = GS_MIB << draw(&random, 0, 10);
        gs_resolved_case resolved;
        if (fit_in(&gemm, ranks, memory, &resolved) == GS_OK) {
            assert_true(resolved.memory <= memory);
            assert_int_equal(gs_grid_ranks(resolved.params.grid), ranks);
            fits++;
            continue;
        }
        refusals++;
        int64_t more = number_after(gs_error(), "; use ");
        gs_case smaller = gemm_of(number_after(gs_error(), "-m "), number_after(gs_error(), "-n "),
                                  number_after(gs_error(), "-k "), gemm.type);
        if (more > 0)
            assert_ok(fit_in(&gemm, (int)more, memory, &resolved));
        assert_true(smaller.size[GS_COLUMNS] >= 0);
        assert_ok(fit_in(&smaller, ranks, memory, &resolved));
    }
    assert_true(fits > FEWER_IF_SANITIZED(100) && refusals > FEWER_IF_SANITIZED(20));
}

RUN_TESTS(NULL, NULL)
