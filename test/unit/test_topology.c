/* Ranks, CPUs and GPUs on a made-up node of two sockets. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "check.h"
#include "comm/launcher.h"
#include "device/device.h"
#include "device/topology.h"

/* Each socket has four CPUs and a GPU, and the GPUs are numbered against them. NUMA node 2 has
 * memory alone. */
static void describe_socket(FILE *out, int socket)
{
    unsigned cpus = 0xFU << 4 * socket, nodes = socket ? 0x6 : 0x1;
#define SETS "cpuset=\"0x%x\" complete_cpuset=\"0x%x\" nodeset=\"0x%x\" complete_nodeset=\"0x%x\""
    fprintf(out, "<object type=\"Package\" os_index=\"%d\" " SETS ">\n", socket, cpus, cpus, nodes,
            nodes);
    for (int numa = socket; numa <= 2 * socket; numa++)
        fprintf(out, "<object type=\"NUMANode\" os_index=\"%d\" " SETS "/>\n", numa, cpus, cpus,
                1U << numa, 1U << numa);
    fprintf(out,
            "<object type=\"L3Cache\" depth=\"3\" cache_type=\"0\" cache_size=\"%d\" " SETS ">\n",
            1000 + socket, cpus, cpus, nodes, nodes);
    for (int cpu = 4 * socket; cpu < 4 * socket + 4; cpu++)
        fprintf(out, "<object type=\"PU\" os_index=\"%d\" " SETS "/>\n", cpu, 1U << cpu, 1U << cpu,
                nodes, nodes);
    fprintf(out,
            "</object>\n<object type=\"PCIDev\" pci_busid=\"0000:%s:00.0\" "
            "pci_type=\"0302 [10de:2330] [10de:16c1] a1\"/>\n</object>\n",
            socket ? "1b" : "9d");
}

static char path[] = "node-XXXXXX";

static int describe_node(void **state)
{
    (void)state;
    int file = mkstemp(path);
    FILE *out = file < 0 ? NULL : fdopen(file, "w");
    if (!out)
        return 1;
    fprintf(out,
            "<?xml version=\"1.0\"?>\n<!DOCTYPE topology SYSTEM \"hwloc2.dtd\">\n<topology "
            "version=\"2.0\">\n"
            "<object type=\"Machine\" os_index=\"0\" allowed_cpuset=\"0xff\" "
            "allowed_nodeset=\"0x7\" " SETS ">\n",
            0xFFU, 0xFFU, 7U, 7U);
    describe_socket(out, 0);
    describe_socket(out, 1);
    fputs("</object>\n</topology>\n", out);
    return fclose(out) || setenv("HWLOC_XMLFILE", path, true);
}

static int remove_node(void **state)
{
    (void)state;
    return unlink(path);
}

static cpu_set_t cpus_of(unsigned bits)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    for (int cpu = 0; cpu < 32; cpu++)
        if (bits >> cpu & 1)
            CPU_SET(cpu, &cpus);
    return cpus;
}

static void assert_formats(void (*format)(const cpu_set_t *, char *, size_t), cpu_set_t cpus,
                           const char *expected)
{
    char text[64];
    format(&cpus, text, sizeof text);
    assert_string_equal(text, expected);
}

TEST(a_gpu_is_found_by_its_address)
{
    assert_formats(gs_cpus_format, gs_cpus_near("0000:1B:00.0"), "4-7");
    assert_formats(gs_numa_nodes_format, gs_cpus_near("0000:1B:00.0"), "1");
    assert_formats(gs_numa_nodes_format, gs_cpus_near("0000:9D:00.0"), "0");
    assert_formats(gs_numa_nodes_format, gs_cpus_near("0000:42:00.0"), "0,1");
    assert_formats(gs_cpus_format, cpus_of(0x10F), "0-3,8");
    const cpu_set_t second = cpus_of(0x20);
    assert_int_equal(gs_last_cache_bytes(&second), 1001);
}

TEST(ranks_move_to_the_cpus_near_their_gpus_only_where_all_have_room)
{
    static const struct {
        unsigned bound[4], chosen[4]; /* all 0: they stay */
    } table[] = {
        {{0x03, 0x30, 0x0C, 0xC0}, {0xF0, 0xF0, 0x0F, 0x0F}}, /* dealt round the sockets */
        {{0xFF, 0xFF, 0xFF, 0xFF}, {0xF0, 0xF0, 0x0F, 0x0F}}, /* not bound */
        {{0x30, 0xC0, 0x03, 0x0C}, {0}},                      /* near already */
        {{0x03, 0x0C, 0x30, 0x03}, {0}}, /* two of four CPUs are another job's */
    };
    for (int i = 0; i < GS_COUNT(table); i++) {
        gs_affinity ranks[4];
        for (int r = 0; r < 4; r++)
            ranks[r] = (gs_affinity){cpus_of(table[i].bound[r]),
                                     gs_cpus_near(r < 2 ? "0000:1B:00.0" : "0000:9D:00.0")};
        for (int r = 0; r < 4; r++) {
            cpu_set_t chosen, expected = cpus_of(table[i].chosen[r]);
            bool moves = gs_cpus_choose(ranks, 4, r, 2, &chosen);
            assert_int_equal(moves, table[i].chosen[r] != 0);
            assert_true(!moves || CPU_EQUAL(&chosen, &expected));
        }
    }
}

TEST(the_innermost_launcher_gives_the_local_rank)
{
    clearenv();
    setenv("SLURM_LOCALID", "0", true); /* in a batch script */
    assert_int_equal(gs_launcher_local_rank(), -1);
    setenv("SLURM_STEP_NUM_TASKS", "2", true);
    setenv("SLURM_LOCALID", "1", true);
    assert_int_equal(gs_launcher_local_rank(), 1);
    setenv("PMI_SIZE", "8", true); /* srun started a daemon on each node, and those the ranks */
    assert_int_equal(gs_launcher_local_rank(), -1);
    setenv("MPI_LOCALRANKID", "3", true);
    assert_int_equal(gs_launcher_local_rank(), 3);
    assert_false(gs_launcher_binds_gpus());
    setenv("SLURM_TRES_PER_TASK", "cpu=4,gres/gpu=1", true);
    assert_true(gs_launcher_binds_gpus());
}

TEST(a_gpu_that_cuda_13_dropped_is_sent_to_cuda_12)
{
    assert_non_null(strstr(gs_cuda_toolkit_advice(70), "CUDA 12"));
    assert_string_equal(gs_cuda_toolkit_advice(75), "");
}

RUN_TESTS(describe_node, remove_node)
