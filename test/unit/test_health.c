/* Warnings for set-ups that no test machine has, and the count and check of moved data. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "check.h"
#include "run/check/observed_paths.h"
#include "run/links/traffic.h"
#include "run/setup/health.h"

static int warnings_for(gs_rank_place odd)
{
    gs_rank_place places[] = {
        {.host = "n1", .gpu_name = "H100", .numa = "0", .gpu_numa = "0", .driver = "580"},
        odd,
        odd};
    gs_world world = {.size = GS_COUNT(places)};
    gs_session session = {.world = &world, .places = places, .spare_core = true};
    return gs_health_warn(&session);
}

TEST(each_kind_of_odd_rank_is_warned_of_once)
{
    assert_int_equal(warnings_for((gs_rank_place){
                         .gpu_name = "H100", .numa = "0,1", .gpu_numa = "1", .driver = "580"}),
                     0);
    assert_int_equal(warnings_for((gs_rank_place){
                         .gpu_name = "H100", .numa = "11", .gpu_numa = "1", .driver = "580"}),
                     1);
    assert_int_equal(
        warnings_for((gs_rank_place){.gpu_name = "A100", .numa = "0", .driver = "580"}), 1);
    assert_int_equal(warnings_for((gs_rank_place){.gpu_name = "A100", .driver = "570"}), 2);
}

static int by_cpus(const gs_rank_place *a, const gs_rank_place *b)
{
    return strcmp(a->cpus, b->cpus);
}

TEST(the_odd_rank_among_thousands_comes_first)
{
    static gs_rank_place places[4096];
    for (int r = 0; r < GS_COUNT(places); r++) {
        GS_TEXT_SET(places[r].host, "n%d", r / 2);
        GS_TEXT_SET(places[r].cpus, "%d", r == 3001 ? 7 : r % 2);
    }
    gs_world world = {.size = GS_COUNT(places)};
    gs_session session = {.world = &world, .places = places};
    static const char *const names[] = {"rank 3001 on n1500", "rank 1 on n0 and 2046 more",
                                        "rank 0 on n0 and 2047 more"};
    int count;
    gs_rank_kind *kinds = gs_health_kinds(&session, by_cpus, &count);
    assert_int_equal(count, GS_COUNT(names));
    for (int i = 0; i < GS_COUNT(names); i++) {
        GS_AUTO_FREE char *name = gs_health_name(&session, kinds[i]);
        assert_string_equal(name, names[i]);
    }
    free(kinds);
}

TEST(only_what_must_move_is_counted)
{
    static const struct {
        gs_op_kind kind;
        int rank, peer;
        int64_t intra, inter;
    } table[] = {{GS_OP_SEND, 0, 1, 80, 0},          {GS_OP_RECEIVE, 0, 5, 0, 80},
                 {GS_OP_ALL_GATHER, 4, 0, 160, 240}, {GS_OP_ALL_TO_ALL, 0, 0, 160, 240},
                 {GS_OP_BROADCAST, 1, 0, 80, 80},    {GS_OP_BROADCAST, 4, 0, 1, 80},
                 {GS_OP_BROADCAST, 2, 2, 1, 80},     {GS_OP_REDUCE, 2, 0, 80, 80},
                 {GS_OP_REDUCE, 4, 0, 1, 80}};
    int node_of[] = {0, 0, 0, 3, 3, 3};
    for (int i = 0; i < GS_COUNT(table); i++) {
        gs_world world = {.rank = table[i].rank, .size = 6, .node_of = node_of};
        gs_plan plan;
        gs_traffic_init(&plan, 120);
        gs_traffic_add(&plan, table[i].kind, gs_group_of(0, 6, world.rank), table[i].peer, 0, 10);
        int64_t bytes[GS_LEVELS] = {0};
        gs_plan_add_transfer(&plan);
        gs_count_traffic(&world, &plan, 2, bytes);
        assert_int_equal(bytes[GS_INTRA], table[i].intra);
        assert_int_equal(bytes[GS_INTER], table[i].inter);
        gs_plan_free(&plan);
    }
}

RUN_TESTS(NULL, NULL)
