/* The median pairs of a matrix, on made-up nodes of two ranks. */
#include <math.h>

#include "check.h"
#include "run/links/pairs.h"

enum { RANKS = 16, WITHIN = 900, NVLINK = 800, NETWORK = 50 };

/* NVLink joins the first `joined` ranks. */
static void find_typical(int joined, gs_typical_pair typical[GS_LEVELS])
{
    int node_of[RANKS];
    char domains[RANKS][2] = {""};
    double rates[RANKS * RANKS], latencies[RANKS * RANKS];
    for (int a = 0; a < RANKS; a++) {
        node_of[a] = a / 2 * 2;
        domains[a][0] = a < joined ? 'r' : '\0';
        for (int b = 0; b < RANKS; b++) {
            double rate = a / 2 == b / 2 ? WITHIN : a < joined && b < joined ? NVLINK : NETWORK;
            rates[a * RANKS + b] = a == b ? NAN : rate;
            latencies[a * RANKS + b] = 1 / rates[a * RANKS + b];
        }
    }
    assert_ok(gs_pairs_typical(&(gs_world){.size = RANKS, .node_of = node_of},
                               &(gs_text_dataset){.size = 2, .texts = (char *)domains}, rates,
                               latencies, typical));
    assert_true(typical[GS_INTRA].pair.bandwidth == WITHIN);
}

TEST(most_pairs_on_nvlink_do_not_hide_the_network)
{
    gs_typical_pair typical[GS_LEVELS];
    find_typical(RANKS - 2, typical);
    assert_true(typical[GS_INTER].pair.bandwidth == NETWORK);
    assert_true(typical[GS_INTER].pair.latency_s == 1.0 / NETWORK);
    assert_true(typical[GS_INTER].nvlink.bandwidth == NVLINK);
}

TEST(one_kind_of_link_between_nodes_leaves_nothing_out)
{
    for (int joined = 0; joined <= RANKS; joined += RANKS) {
        gs_typical_pair typical[GS_LEVELS];
        find_typical(joined, typical);
        assert_true(typical[GS_INTER].pair.bandwidth == (joined ? NVLINK : NETWORK));
        assert_true(isnan(typical[GS_INTER].nvlink.bandwidth));
    }
}

RUN_TESTS(NULL, NULL)
