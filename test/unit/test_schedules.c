/* Which steps a schedule makes, and how many, beyond giving the right result. */
#include "base/sizes.h"
#include "plan/replay.h"
#include "plan/select/pattern_rules.h"
#include "trial.h"

static int count_steps(const gs_plan *plan, gs_step_kind kind)
{
    int count = 0;
    for (int i = 0; i < plan->step_count; i++)
        count += plan->steps[i].kind == kind;
    return count;
}

TEST(tiled_writes_c_once_from_few_growing_multiplies)
{
    set_tiled(8192, (gs_grid){.side = {1, 8, 1}});
    make_plans();
    for (int rank = 0; rank < t.ranks; rank++) {
        assert_int_equal(count_steps(&t.plans[rank], GS_STEP_PACK), 0);
        assert_int_equal(count_steps(&t.plans[rank], GS_STEP_MULTIPLY), 4);
        for (int i = 0; i < 4; i++) {
            const gs_step *step = nth_step(rank, GS_STEP_MULTIPLY, i);
            gs_product product = gs_step_product(&t.plans[rank], step);
            assert_int_equal(gs_dims_size(&product.role[GS_ROWS]), 1024 << gs_max(0, i - 1));
            assert_int_equal(gs_dims_size(&product.role[GS_CONTRACTED]), 8192);
            assert_true(gs_scalar_is(step->beta, 0) && step->out.type == GS_BF16);
            assert_int_equal(step->ctas_beside, 0);
        }
        gs_plan_free(&t.plans[rank]);
    }
}

TEST(a_slice_enters_each_node_once)
{
    set_tiled(4096, (gs_grid){.side = {1, 16, 1}, .node = {1, 4, 1}});
    t.params.carriers.ctas[GS_AXIS_Q] = 4;
    assert_ok(gs_plan_make(&t.problem, &t.machine, &t.params, 6, &t.plans[0]));
    const gs_plan *plan = &t.plans[0];
    int from_other_nodes = 0;
    for (int i = 0; i < plan->op_count; i++)
        from_other_nodes +=
            plan->ops[i].kind == GS_OP_RECEIVE && !gs_op_stays_on_node(&plan->ops[i]);
    assert_int_equal(from_other_nodes, 3);
    assert_int_equal(nth_step(0, GS_STEP_MULTIPLY, 0)->ctas_beside, 4);
    assert_int_equal(plan->steps[plan->step_count - 1].ctas_beside, 0);
    gs_plan_free(&t.plans[0]);
}

TEST(a_multiply_leaves_room_for_the_kernels_of_rows_and_columns_together)
{
    set_tiled(4096, (gs_grid){.side = {2, 4, 1}});
    t.params = (gs_plan_params){&gs_summa, t.params.grid, .panel = 256, .carriers.ctas = {4, 8}};
    assert_ok(gs_plan_make(&t.problem, &t.machine, &t.params, 0, &t.plans[0]));
    assert_int_equal(nth_step(0, GS_STEP_MULTIPLY, 0)->ctas_beside, 12);
    gs_plan_free(&t.plans[0]);
}

TEST(stages_from_other_nodes_come_in_two_parts)
{
    for (int split = 0; split <= 4; split++) {
        set_tiled(128, (gs_grid){.side = {8, 8, 1}, .node = {2, 4, 1}});
        t.params.carriers = (gs_carriers){true, {4, 4}};
        t.params.stages = (gs_stages){2, 1, 1, .split = split};
        make_plans();
        assert_int_equal(count_steps(&t.plans[0], GS_STEP_MULTIPLY), 8 + split);
        assert_ok(prove_and_free());
    }
}

TEST(a_replay_does_not_put_one_by_one_what_a_real_rank_gets_in_one_batch)
{
    set_tiled(1024, (gs_grid){.side = {1, 8, 1}});
    t.params.carriers.copy_engines = true;
    t.params.stages.growth = 8;
    gs_plan *plan = &t.plans[0];
    assert_ok(gs_plan_make(&t.problem, &t.machine, &t.params, 5, plan));
    assert_int_equal(plan->op_count, 2 * 7);
    gs_plan_replay(plan);
    assert_int_equal(plan->op_count, 2 * 2); /* the slices before its own, and those after */
    assert_int_equal(gs_plan_bytes_received(plan), 7 * 128 * 1024 * 2);
    gs_plan_free(plan);
}

TEST(a_replay_copies_and_adds_what_the_real_rank_does)
{
    for (gs_overlap overlap = GS_OVERLAP_ON; overlap <= GS_OVERLAP_OFF; overlap++) {
        set_tiled(1024, (gs_grid){.side = {2, 2, 4}});
        t.params.overlap = overlap;
        gs_plan *plan = &t.plans[0];
        assert_ok(gs_plan_make(&t.problem, &t.machine, &t.params, 5, plan));
        int64_t bytes = gs_plan_bytes_received(plan);
        gs_plan_replay(plan);
        assert_int_equal(gs_plan_bytes_received(plan), bytes);
        assert_int_equal(count_steps(plan, GS_STEP_SUM), 1);
        assert_int_equal(gs_view_elements(&nth_step(0, GS_STEP_SUM, 0)->in[0]), 512 * 512);
        gs_plan_free(plan);
    }
}

TEST(without_overlap_a_pattern_is_one_gemm_and_one_collective)
{
    static const gs_op_kind kinds[] = {GS_OP_ALL_GATHER, GS_OP_REDUCE_SCATTER, GS_OP_ALL_REDUCE};
    for (gs_pattern pattern = GS_GATHER_GEMM; pattern <= GS_GEMM_ALLREDUCE; pattern++) {
        set_tiled(1024, gs_grid_on(gs_pattern_grid(pattern), 4));
        t.params.carriers.copy_engines = false;
        t.params.pattern = pattern;
        t.params.overlap = GS_OVERLAP_OFF;
        gs_plan *plan = &t.plans[0];
        assert_ok(gs_plan_make(&t.problem, &t.machine, &t.params, 1, plan));
        assert_true(plan->step_count == 2 && plan->op_count == 1);
        assert_int_equal(plan->ops[0].kind, kinds[pattern - GS_GATHER_GEMM]);
        gs_plan_free(plan);
    }
}

TEST(a_replayed_all_reduce_moves_and_adds_as_much_in_every_form)
{
    for (int form = 0; form < 3; form++) {
        set_all_reduce(1024, form == 0 ? 0 : 4, form == 2);
        gs_plan *plan = &t.plans[0];
        assert_ok(gs_plan_make(&t.problem, &t.machine, &t.params, 3, plan));
        assert_int_equal(gs_plan_bytes_received(plan), 2 * 768 * 1024 * 2);
        gs_plan_replay(plan);
        assert_int_equal(gs_plan_bytes_received(plan), 2 * 768 * 1024 * 2);
        int64_t terms = 0;
        for (const gs_step *step = plan->steps; step < plan->steps + plan->step_count; step++)
            if (step->kind == GS_STEP_SUM)
                terms += gs_view_elements(&step->in[0]) +
                         (int64_t)step->beta.re * gs_view_elements(&step->out);
        assert_int_equal(terms, 1024 * 1024);
        gs_plan_free(plan);
    }
}

TEST(a_chunk_is_added_without_waiting_for_the_next_ones_transfer)
{
    set_all_reduce(1024, 4, true);
    make_plans();
    const gs_step *first = nth_step(0, GS_STEP_TRANSFER, 0);
    assert_int_equal(nth_step(0, GS_STEP_SUM, 0)->after[GS_LANE_COPY], first - t.plans[0].steps);
    for (int chunk = 0; chunk < 4; chunk++)
        assert_false(gs_step_waits(nth_step(0, GS_STEP_MULTIPLY, chunk)));
    for (int rank = 0; rank < t.ranks; rank++)
        gs_plan_free(&t.plans[rank]);
}

TEST(one_rank_makes_one_call)
{
    for (int a = 0; a < gs_algorithm_count; a++) {
        set_gemm(4096, gs_algorithms[a], (gs_grid){.side = {1, 1, 1}}, 4096);
        make_plans();
        assert_int_equal(t.plans[0].step_count, 1);
        assert_int_equal(gs_plan_memory(&t.plans[0]), 3 * 4096 * 4096 * 8);
        gs_plan_free(&t.plans[0]);
    }
}

/* Per rank the steps grow with the grid's side, where the ranks grow with its square. */
TEST(a_plan_grows_with_the_side_of_the_grid)
{
    for (int a = 0; a < gs_algorithm_count; a++) {
        int sizes[2];
        for (int i = 0, side = 16; i < 2; i++, side *= 16) {
            set_gemm(1024 * (int64_t)side, gs_algorithms[a], (gs_grid){.side = {side, side, 1}},
                     gs_algorithms[a] == &gs_tiled ? INT32_MAX : 1024);
            assert_ok(gs_plan_make(&t.problem, &t.machine, &t.params, side + 1, &t.plans[0]));
            sizes[i] = t.plans[0].step_count + t.plans[0].op_count + t.plans[0].piece_count;
            gs_plan_free(&t.plans[0]);
        }
        assert_true(sizes[1] >= sizes[0] && sizes[1] <= 40 * sizes[0]);
    }
}

TEST(thin_blocks_join_into_deep_panels)
{
    set_gemm(16384, &gs_summa, (gs_grid){.side = {32, 32, 1}}, 4096);
    assert_ok(gs_plan_make(&t.problem, &t.machine, &t.params, 37, &t.plans[0]));
    assert_int_equal(nth_step(0, GS_STEP_MULTIPLY, 0)->in[GS_B].extent[0], 1024);
    assert_int_equal(nth_step(0, GS_STEP_MULTIPLY, 3)->in[GS_B].extent[0], 4096);
    assert_int_equal(nth_step(0, GS_STEP_TRANSFER, 3)->op_count, 2 * 4096 / 512);
    gs_plan_free(&t.plans[0]);
}

RUN_TESTS(NULL, NULL)
