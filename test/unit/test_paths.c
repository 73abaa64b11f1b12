/* Reading NCCL's log, the byte counters, and --interconnect. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/sizes.h"
#include "base/text.h"
#include "check.h"
#include "comm/fabric/counters.h"
#include "comm/fabric/interconnect.h"
#include "comm/fabric/nccl_lines.h"
#include "random.h"

#define VIA "n1:70:91 [0] NCCL INFO Channel 00/0 : 0[0] -> 1[0] [send] via "
#define ADAPTERS "n1:70:91 [0] NCCL INFO NET/IB : Using "

/* The route after two lines, with all its paths as those within a node. */
static gs_route route_of(const char *first, const char *second)
{
    gs_nccl_facts facts = {0};
    gs_nccl_read_line(&facts, first);
    gs_nccl_read_line(&facts, second);
    gs_route route = gs_nccl_route(&facts, 1);
    route.paths[GS_INTRA] |= route.paths[GS_INTER];
    for (int i = 0; i < facts.connection_count; i++)
        route.paths[GS_INTRA] |= facts.connections[i].paths;
    free(facts.connections);
    return route;
}

TEST(every_form_of_log_line_is_read)
{
    static const char *const table[][3] = {
        {"", VIA "P2P/CUMEM", "p2p"},
        {"", VIA "P2P/IPC/read", "p2p"},
        {"", VIA "P2P/MNNVL", "p2p,p2p/mnnvl"},
        {"", "NCCL INFO NVLS comm 0x5 headRank 0 nHeads 8 buffSize 1048576", "p2p"},
        {"", "NCCL INFO NVLS multicast support is available on dev 0", ""},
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
        {"NET/OFI Selected provider is psm3", VIA "NET/OFI/0", "net/psm3"},
        {ADAPTERS "[0]mlx5_0:1/IB", VIA "NET/OFI/0", "unknown"},
        {ADAPTERS "[0]mlx5_0:1/IB/SHARP", VIA "NET/NCCL RDMA Plugin v8/7/GDRDMA", "net/ib+gdr"},
        {ADAPTERS "[0]mlx5_0:1/IB [1]mlx5_1:1/IB", VIA "NET/SPCX/1/GDRDMA(PCI)", "net/ib+gdr"},
        {ADAPTERS "[0]mlx5_0:1:0:2/RoCE", VIA "NET/SPCX/0(3)/GDRDMA/Shared", "net/roce+gdr"},
        {ADAPTERS "[0]mlx5_0:1/RoCE", VIA "NET/UCX-RMA/0", "net/roce"},
        {ADAPTERS "[0]={[0] a:1/RoCE, [1] b:1/RoCE} [1]c:1/IB", VIA "NET/IB/0", "net/roce"},
        {ADAPTERS "[0]={[0] a:1/RoCE, [1] b:1/RoCE} [1]c:1/IB", VIA "NET/IB/1", "net/ib"},
        {"NET/Mine : Using [0]mlx5_0:1/RoCE", VIA "NET/Mine/0", "net/roce"},
        {"", VIA "NET/SPCX/1/GDRDMA(PCI)", "net/spcx+gdr"},
        {"", VIA "NET/FasTrak/0", "net/fastrak"},
        {ADAPTERS "[0]mlx5_0:1/IB", VIA "NET/GPUDirectTCPX_v7/0/GDRDMA",
         "net/gpudirecttcpx-v7+gdr"},
        {"", "NCCL INFO CollNet 00/0 : 0 [send] via COLLNET/SHARP/0/GDRDMA", "net/ib+gdr"},
        {"", VIA, "unknown"},
        {VIA "P2P/IPC", VIA "SHM/direct/direct", "p2p,shm"},
        {"NCCL INFO Using network Socket", "NCCL INFO Channel 00/02 : 0 1", ""}};
    for (int i = 0; i < GS_COUNT(table); i++) {
        char text[96];
        gs_route route = route_of(table[i][0], table[i][1]);
        gs_paths_format(route.paths[GS_INTRA], route.plugin, text, sizeof text);
        assert_string_equal(text, table[i][2]);
    }
}

TEST(the_log_names_the_interfaces_that_were_used)
{
    static const char *const table[][3] = {
        {"NET/Socket : Using [0]ib0:fe80::1%ib0<0> [1]eth0:192.0.2.1<0>", VIA "NET/Socket/0",
         "ib0"},
        {"NET/Socket : Using [0]ib0:192.0.2.9<0> [1]eth0:192.0.2.1<0>", VIA "NET/Socket/1", "eth0"},
        {ADAPTERS "[0]mlx5_0:1/IB [1]mlx5_3:1:7/IB", VIA "NET/IB/1(4)/GDRDMA", "mlx5_3:1"},
        {ADAPTERS "[0]={[0] a:1/IB, [1] b:1/IB} [1]c:1/IB", VIA "NET/IB/0", "a:1,b:1"},
        {ADAPTERS "[0]a:1/IB [1]b:1/IB", VIA "NET/IB/2", "ib/2"},
        {"", VIA "NET/Libfabric/3", "libfabric/3"},
        {ADAPTERS "[0]mlx5_0:1/IB", VIA "P2P/IPC", ""}};
    for (int i = 0; i < GS_COUNT(table); i++) {
        gs_route route = route_of(table[i][0], table[i][1]);
        assert_string_equal(route.interfaces.names, table[i][2]);
    }
}

TEST(a_set_of_interfaces_is_in_order_and_says_when_it_is_cut)
{
    gs_interfaces set = {""};
    char text[24];
    gs_interfaces_add(&set, "mlx5_10:1,eth0");
    gs_interfaces_add(&set, "mlx5_2:1,eth0,slow0,bond0");
    assert_string_equal(set.names, "bond0,eth0,mlx5_2:1,mlx5_10:1,slow0");
    gs_interfaces_format(&set, text, sizeof text);
    assert_string_equal(text, "bond0,eth0,mlx5_2:1,...");
    assert_true(gs_interfaces_have(&(gs_interfaces){"eth0,mlx5_1"}, "mlx5_1:1"));
    assert_false(gs_interfaces_have(&(gs_interfaces){"eth0,mlx5_1"}, "mlx5_10:1"));
}

TEST(expectations_are_met_by_their_kind_of_path)
{
    assert_false(gs_paths_contradict("net/ib+gdr", "net/ib"));
    assert_false(gs_paths_contradict("net/roce", "net"));
    assert_false(gs_paths_contradict("net/ib", "net/ib-gdr"));
    assert_false(gs_paths_contradict("unknown", "net/ib"));
    assert_true(gs_paths_contradict("net/ib+gdr", "net/ib-gdr"));
    assert_true(gs_paths_contradict("net/ib", "net/ib+gdr"));
    assert_true(gs_paths_contradict("net/roce", "net/ib"));
    assert_true(gs_paths_contradict("net/ibext-v8", "net/ib"));
    assert_true(gs_paths_contradict("net/socket,net/ib", "net/ib"));
}

TEST(every_path_that_can_be_seen_can_be_expected)
{
    static const char *const plugins[] = {"spcx", "ucx", "fastrak", "psm3", "ibext-v8"};
    for (int i = 0; i < GS_PATH_UNKNOWN * GS_COUNT(plugins); i++) {
        int path = i % GS_PATH_UNKNOWN;
        char name[GS_PATH_MAX];
        gs_paths_format(GS_PATHS(path), plugins[i / GS_PATH_UNKNOWN], name, sizeof name);
        GS_AUTO_FREE char *spec = gs_text_format("mine:expect=%s", name);
        gs_interconnect parsed;
        assert_ok(gs_interconnect_parse(spec, &parsed));
        bool local = path <= GS_PATH_SHM || path == GS_PATH_COPY_ENGINES;
        assert_string_equal(parsed.expected[local ? GS_INTRA : GS_INTER], name);
        gs_interconnect_free(&parsed);
    }
}

TEST(a_preset_leaves_mpi_alone_unless_it_carries_the_data)
{
    gs_interconnect tcp;
    assert_ok(gs_interconnect_parse("tcp", &tcp));
    unsetenv("OMPI_MCA_btl");
    gs_interconnect_apply(&tcp, false);
    assert_string_equal(getenv("NCCL_NET"), "Socket");
    assert_null(getenv("OMPI_MCA_btl"));
    gs_interconnect_apply(&tcp, true);
    assert_string_equal(getenv("OMPI_MCA_btl"), "self,vader,tcp");
    gs_interconnect_free(&tcp);
}

static void put(const char *name, const char *text)
{
    GS_AUTO_FREE char *path = gs_text_format("counters-root/%s", name);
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
    char text[512];
    GS_TEXT_SET(text,
                "Inter-| Receive | Transmit\n"

                "    lo: %lld 1 0 0 0 0 0 0 0 1\n   ib0: 0 1 0 0 0 0 0 0 %lld 1\n",
                loopback * GS_MIB, ipoib * GS_MIB);
    put("proc/net/dev", text);
    put("sys/class/infiniband/mlx5_0/ports/1/link_layer", "InfiniBand\n");
    put("sys/class/infiniband/mlx5_0/ports/1/counters/port_rcv_data", "5\n");
    snprintf(text, sizeof text, "%lld\n", port * GS_MIB / 4);
    put("sys/class/infiniband/mlx5_0/ports/1/counters/port_xmit_data", text);
    gs_counters_read(counters, "counters-root");
}

TEST(counters_tell_the_paths_apart)
{
    static const struct {
        int loopback, ipoib, port;
        gs_path intra, inter;
        const char *busy;
    } table[] = {{0, 1, 100, GS_PATH_UNKNOWN, GS_PATH_IB, "mlx5_0:1"},
                 {100, 100, 104, GS_PATH_SOCKET, GS_PATH_SOCKET, "ib0,lo,mlx5_0:1"},
                 {1, 1, 1, GS_PATH_SHM, GS_PATH_UNKNOWN, ""}};
    const int64_t bytes[GS_LEVELS] = {100 * GS_MIB, 100 * GS_MIB};
    for (int i = 0; i < GS_COUNT(table); i++) {
        gs_counters before, rise;
        read_node(&before, 900, 900, 900);
        read_node(&rise, 900 + table[i].loopback, 900 + table[i].ipoib, 900 + table[i].port);
        gs_counters_subtract(&rise, &before);
        assert_int_equal(gs_counters_path(&rise, bytes, GS_INTRA), table[i].intra);
        assert_int_equal(gs_counters_path(&rise, bytes, GS_INTER), table[i].inter);
        assert_int_equal(gs_counters_path(&rise, (int64_t[]){8, 8}, GS_INTER), GS_PATH_UNKNOWN);
        gs_interfaces busy = gs_counters_busy(&rise, bytes);
        assert_string_equal(busy.names, table[i].busy);
        busy = gs_counters_busy(&rise, (int64_t[]){100 * GS_GIB, bytes[GS_INTER]});
        assert_int_equal(strstr(busy.names, "mlx5_0:1") != NULL, table[i].port >= 100);
    }
}

TEST(a_port_that_is_down_has_no_rate)
{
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

TEST(custom_settings_stay_text_and_read_back)
{
    put("settings", "# a remark\r\nexport A=1,2  \r\nB='x \"y\" $(z)'\r\n\r\nC=it\"'s "
                    "two\"\r\nexpect=net/ib\r\n");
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

static gs_status parse_file(const char *text, gs_interconnect *parsed)
{
    put("settings", text);
    return gs_interconnect_parse("mine:@counters-root/settings", parsed);
}

TEST(a_file_is_read_alike_however_it_is_typed)
{
    static const char *const files[] = {
        "NCCL_IB_HCA=mlx5_0  # rail 0, isn't it\nA=1\t#\nexpect=net/ib",
        "NCCL_IB_HCA=mlx5_0\nA=1 expect=net/ib\n",
        "Expect=NET/IB\nNCCL_IB_HCA=mlx5_0\nA=1\nEXPECT=net/ib\nA=1\n",
        "# rail 0\rNCCL_IB_HCA=mlx5_0\rA=1\rexpect=net/ib\r",
        "\xEF\xBB\xBFNCCL_IB_HCA=mlx5_0\r\nA=1\r\nexpect=net/ib\r\n",
        "#!/bin/sh\nexport\tNCCL_IB_HCA=\"mlx5_0\" A='1'\n  export  expect=net/ib\n",
        "NCCL_IB_HCA = mlx5_0\nA =1\nexpect= net/ib\n",
        "export NCCL_IB_HCA=mlx5_0;export A=1; expect=net/ib;\n",
        "NCCL_IB_HCA=mlx5_0;A=1 ;\nexpect=net/ib;;\n",
        "NCCL_IB_HCA=mlx5_0 \\\n  A=1 \\\n  expect=net/ib\n",
        "export\u00A0NCCL_IB_HCA=mlx5_0\u00A0\n\u00A0A=1\u00A0# caf\xE9\nexpect=net/ib\u202F\n"};
    for (int i = 0; i < GS_COUNT(files); i++) {
        gs_interconnect parsed;
        assert_ok(parse_file(files[i], &parsed));
        char *spec = gs_interconnect_spec(&parsed);
        assert_string_equal(spec, "mine:NCCL_IB_HCA=mlx5_0 A=1 expect=net/ib");
        free(spec);
        gs_interconnect_free(&parsed);
    }
}

TEST(a_line_that_may_mean_two_things_is_refused_without_its_value)
{
    static const char *const table[][2] = {
        {"B=$hush", "nothing is expanded"},
        {"B=\"${hush}\"", "nothing is expanded"},
        {"B=`hush`", "nothing is expanded"},
        {"B=~/hush", "nothing is expanded"},
        {"B=\\^hush", "nothing is expanded"},
        {"B=\u201Chush\u201D", "curly quote"},
        {"B=hush\u200B", "invisible"},
        {"B=hush\xA0", "not UTF-8"},
        {"B=hush#0", "a space before a comment"},
        {"B=hush;rail", "a shell would not keep"},
        {" ; B=hush", "a comment starts with #"},
        {"B=<hush>", "a shell would not keep"},
        {"B=hush,expect=shm", "comma"},
        {"B=hush, hush", "comma"},
        {"B=hush // hush", "what follows B is not VAR=VALUE"},
        {"B=x hush", "quote a value that has spaces"},
        {"B= expect=shm", "its value or another setting"},
        {"B='hush\nC=it's", "never closed"},
        {"# rail 0\u2028B=hush", "line break"},
        {"# rail 0\vB=hush", "line break"},
        {"export B=hush_{0,1}", "a shell would not keep"},
        {"B: hush", "not VAR=VALUE"},
        {"setenv B hush", "not VAR=VALUE"},
        {"\"B=hush expect=shm\"", "not VAR=VALUE"},
        {"hush", "not VAR=VALUE"},
        {"A=hush", "A is given two values"},
        {"expected=shm", "did you mean expect"},
        {"exepct=shm", "did you mean expect"},
        {"expect=p2p expect=shm", "both p2p and shm"},
        {"expect=infiniband", "the choices are"},
        {"expect=net/tcp", "the choices are"},
        {"expect=net/rocee+gdr", "did you mean net/roce"},
        {"nccl_ib_hca=hush", "did you mean NCCL_IB_HCA"},
        {"OMPI_MCA_BTL=hush", "did you mean OMPI_MCA_btl"},
        {"btl_tcp_if_include = hush", "did you mean OMPI_MCA_btl_tcp_if_include"}};
    for (int i = 0; i < GS_COUNT(table); i++) {
        GS_AUTO_FREE char *text = gs_text_format("A=1\n\n%s\n", table[i][0]);
        gs_interconnect parsed;
        assert_int_equal(parse_file(text, &parsed), GS_ERR_INPUT);
        gs_interconnect_free(&parsed);
        if (!strstr(gs_error(), "settings: line 3: ") || !strstr(gs_error(), table[i][1]) ||
            strstr(gs_error(), "hush"))
            fail_msg("%s gave: %s", table[i][0], gs_error());
    }
}

TEST(any_value_reads_back_from_a_file_and_from_a_command_line)
{
    static const char *const pieces[] = {"a",  "B=", " ", ",",  ";",      "#",      "$",      "'",
                                         "\"", "\\", "~", "\t", "\u201C", "\u00A0", "export "};
    uint64_t seed = 1;
    for (int round = 0; round < 500; round++) {
        char setting[64] = "A=", *settings[] = {setting, (char[]){"Z=1"}};
        for (int length = round % 6; length > 0; length--)
            GS_TEXT_SET(setting, "%s%s", setting, pieces[draw(&seed, 0, GS_COUNT(pieces) - 1)]);
        const gs_interconnect given = {"mine", true, 2, settings,
                                       .interfaces = {{"lo"}, {"ib0,ib1"}}};
        char *texts[] = {gs_interconnect_file(&given), gs_interconnect_spec(&given)};
        for (int i = 0; i < GS_COUNT(texts); i++) {
            gs_interconnect parsed;
            assert_ok(i == 0 ? parse_file(texts[i], &parsed)
                             : gs_interconnect_parse(texts[i], &parsed));
            assert_int_equal(parsed.count, 2);
            assert_string_equal(parsed.settings[0], setting);
            assert_memory_equal(parsed.interfaces, given.interfaces, sizeof given.interfaces);
            gs_interconnect_free(&parsed);
            free(texts[i]);
        }
    }
}

RUN_TESTS(NULL, NULL)
