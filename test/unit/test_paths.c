/* Reading NCCL's log, the byte counters, and --interconnect. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/sizes.h"
#include "base/text.h"
#include "check.h"
#include "comm/counters.h"
#include "comm/nccl_log.h"

#define VIA "n1:70:91 [0] NCCL INFO Channel 00/0 : 0[0] -> 1[0] [send] via "
#define ADAPTERS "n1:70:91 [0] NCCL INFO NET/IB : Using "

static void every_form_of_log_line_is_read(void **state)
{
    (void)state;
    static const char *const table[][3] = {
        {"", VIA "P2P/CUMEM", "p2p"},
        {"", VIA "P2P/IPC/read", "p2p"},
        {"", VIA "P2P/MNNVL", "p2p/mnnvl"},
        {"", VIA "SHM/direct/direct", "shm"},
        {"", VIA "NET/Socket/0", "net/socket"},
        {ADAPTERS "[0]mlx5_0:1/IB [RO]; OOB ib0:192.0.2.1<0>", VIA "NET/IB/0", "net/ib"},
        {ADAPTERS "[0]mlx5_0:1/IB/SHARP", VIA "NET/IB/0/GDRDMA", "net/ib+gdr"},
        {ADAPTERS "[0]mlx5_0:1/RoCE", VIA "NET/IB/0", "net/roce"},
        {ADAPTERS "[0]mlx5_0:1/IB [1]mlx5_1:1/RoCE", VIA "NET/IBext_v11/1/GDRDMA", "net/roce+gdr"},
        {ADAPTERS "[0]mlx5_0:1/IB [1]mlx5_1:1/IB", VIA "NET/IB/2", "net/ib"},
        {ADAPTERS "[0]mlx5_0:1/IB [1]mlx5_1:1/RoCE", VIA "NET/IB/2", "unknown"},
        {"", VIA "NET/IB/0", "unknown"},
        {"NET/OFI Selected Provider is efa (found 4 nics)", VIA "NET/AWS Libfabric/0", "net/efa"},
        {"NET/OFI Selected provider is cxi, fabric", VIA "NET/Libfabric/1/GDRDMA",
         "net/slingshot+gdr"},
        {"NET/OFI Selected provider is tcp;ofi_rxm", VIA "NET/OFI/0", "net/socket"},
        {"NET/OFI Selected provider is verbs", VIA "NET/OFI/0", "unknown"},
        {"", VIA "NET/FasTrak/0", "unknown"},
        {"", VIA, "unknown"},
        {VIA "P2P/IPC", VIA "SHM/direct/direct", "p2p,shm"},
        {"NCCL INFO Using network Socket", "NCCL INFO Channel 00/02 : 0 1", ""}};
    for (int i = 0; i < GS_COUNT(table); i++) {
        gs_nccl_facts facts = {0};
        char text[96];
        gs_nccl_read_line(&facts, table[i][0]);
        gs_nccl_read_line(&facts, table[i][1]);
        gs_paths_format(facts.seen, text, sizeof text);
        assert_string_equal(text, table[i][2]);
    }
}

static void expectations_are_met_by_their_kind_of_path(void **state)
{
    (void)state;
    assert_true(gs_paths_satisfy(GS_PATHS(GS_PATH_IB_GDR), "net/ib"));
    assert_true(gs_paths_satisfy(GS_PATHS(GS_PATH_ROCE), "net"));
    assert_true(gs_paths_satisfy(GS_PATHS(GS_PATH_IB), "net/ib-gdr"));
    assert_true(gs_paths_satisfy(GS_PATHS(GS_PATH_UNKNOWN), "net/ib"));
    assert_false(gs_paths_satisfy(GS_PATHS(GS_PATH_IB_GDR), "net/ib-gdr"));
    assert_false(gs_paths_satisfy(GS_PATHS(GS_PATH_IB), "net/ib+gdr"));
    assert_false(gs_paths_satisfy(GS_PATHS(GS_PATH_ROCE), "net/ib"));
    assert_false(gs_paths_satisfy(GS_PATHS(GS_PATH_IB) | GS_PATHS(GS_PATH_SOCKET), "net/ib"));
}

static void every_path_that_can_be_seen_can_be_expected(void **state)
{
    (void)state;
    for (int path = 0; path < GS_PATH_UNKNOWN; path++) {
        char name[GS_PATH_MAX], spec[64] = "";
        gs_paths_format(GS_PATHS(path), name, sizeof name);
        gs_text_append(spec, sizeof spec, "mine:expect=%s", name);
        gs_interconnect parsed;
        assert_ok(gs_interconnect_parse(spec, &parsed));
        assert_string_equal(parsed.expected[GS_PATHS(path) & GS_LOCAL_PATHS ? GS_INTRA : GS_INTER],
                            name);
        gs_interconnect_free(&parsed);
    }
}

static void put(const char *name, const char *text)
{
    char path[256] = "";
    gs_text_append(path, sizeof path, "counters-root/%s", name);
    for (char *slash = path; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        mkdir(path, 0777);
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

/* A made-up node with one InfiniBand port, whose counters stand at so many MiB. */
static void read_node(gs_counters *counters, long long loopback, long long ipoib, long long port)
{
    char text[512] = "Inter-| Receive | Transmit\n";
    gs_text_append(text, sizeof text,
                   "    lo: %lld 1 0 0 0 0 0 0 0 1\n   ib0: 0 1 0 0 0 0 0 0 %lld 1\n",
                   loopback * GS_MIB, ipoib * GS_MIB);
    put("proc/net/dev", text);
    put("sys/class/infiniband/mlx5_0/ports/1/link_layer", "InfiniBand\n");
    put("sys/class/infiniband/mlx5_0/ports/1/counters/port_rcv_data", "5\n");
    snprintf(text, sizeof text, "%lld\n", port * GS_MIB / 4);
    put("sys/class/infiniband/mlx5_0/ports/1/counters/port_xmit_data", text);
    gs_counters_read(counters, "counters-root");
}

static void counters_tell_the_paths_apart(void **state)
{
    (void)state;
    static const struct {
        int loopback, ipoib, port;
        gs_path intra, inter;
        const char *busy;
    } table[] = {{0, 1, 100, GS_PATH_UNKNOWN, GS_PATH_IB, "mlx5_0:1"},
                 {100, 100, 104, GS_PATH_SOCKET, GS_PATH_SOCKET, "mlx5_0:1,lo,ib0"},
                 {1, 1, 1, GS_PATH_SHM, GS_PATH_UNKNOWN, ""}};
    const int64_t bytes[GS_LEVELS] = {100 * GS_MIB, 100 * GS_MIB};
    for (int i = 0; i < GS_COUNT(table); i++) {
        gs_counters before, rise;
        char busy[96];
        read_node(&before, 900, 900, 900);
        read_node(&rise, 900 + table[i].loopback, 900 + table[i].ipoib, 900 + table[i].port);
        gs_counters_subtract(&rise, &before);
        assert_int_equal(gs_counters_path(&rise, bytes, GS_INTRA), table[i].intra);
        assert_int_equal(gs_counters_path(&rise, bytes, GS_INTER), table[i].inter);
        assert_int_equal(gs_counters_path(&rise, (int64_t[]){8, 8}, GS_INTER), GS_PATH_UNKNOWN);
        gs_counters_busy(&rise, bytes, busy, sizeof busy);
        assert_string_equal(busy, table[i].busy);
        gs_counters_busy(&rise, (int64_t[]){100 * GS_GIB, bytes[GS_INTER]}, busy, sizeof busy);
        assert_int_equal(strstr(busy, "mlx5_0:1") != NULL, table[i].port >= 100);
    }
}

static void a_port_that_is_down_has_no_rate(void **state)
{
    (void)state;
    static const char *const table[][2] = {{"1: DOWN\n", "ib0 25 Gb/s"},
                                           {"4: ACTIVE\n", "mlx5_0:1 10 Gb/s, ib0 25 Gb/s"}};
    put("sys/class/infiniband/mlx5_0/ports/1/rate", "10 Gb/sec (4X SDR)\n");
    put("sys/class/net/ib0/speed", "25000\n");
    for (int i = 0; i < GS_COUNT(table); i++) {
        gs_counters counters;
        char rates[96];
        put("sys/class/infiniband/mlx5_0/ports/1/state", table[i][0]);
        read_node(&counters, 0, 0, 0);
        assert_int_equal(counters.items[0].down, i == 0);
        gs_counters_rates("counters-root", rates, sizeof rates);
        assert_string_equal(rates, table[i][1]);
    }
}

static void custom_settings_stay_text_and_read_back(void **state)
{
    (void)state;
    put("settings", "# a remark\r\nexport A=1,2  \r\nB='x \"y\" $(z)'\r\n\r\nC=it\"'\"s "
                    "two\r\nexpect=net/ib\r\n");
    char *spec = strdup("mine:@counters-root/settings");
    for (int round = 0; round < 2; round++) {
        gs_interconnect parsed;
        assert_ok(gs_interconnect_parse(spec, &parsed));
        assert_string_equal(parsed.name, "mine");
        assert_int_equal(parsed.count, 3);
        assert_string_equal(parsed.settings[0], "A=1,2");
        assert_string_equal(parsed.settings[1], "B=x \"y\" $(z)");
        assert_string_equal(parsed.settings[2], "C=it's two");
        assert_string_equal(parsed.expected[GS_INTER], "net/ib");
        free(spec);
        spec = gs_interconnect_spec(&parsed);
        gs_interconnect_free(&parsed);
    }
    free(spec);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_of_log_line_is_read),
        cmocka_unit_test(expectations_are_met_by_their_kind_of_path),
        cmocka_unit_test(every_path_that_can_be_seen_can_be_expected),
        cmocka_unit_test(counters_tell_the_paths_apart),
        cmocka_unit_test(a_port_that_is_down_has_no_rate),
        cmocka_unit_test(custom_settings_stay_text_and_read_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
