#include "plan/machine.h"

#include "base/sizes.h"
#include "plan/machines/known.h"

const char *const gs_device_names[GS_DEVICE_KINDS] = {"cuda", "host"};

static const gs_machine typical[GS_DEVICE_KINDS] = {
    /* How an H100 behaves. Its GEMM, copy and link rates are in its machine file. */
    [GS_DEVICE_CUDA] =
        {.min_chunk = 128,
         .deepest = 16384,
         .fp8_pad_multiple = 16,
         .library =
             {.rate = 2.2e12,
              .tile = 64,
              .along_k = {[GS_F64] = true},
              .across_k = {[GS_TF32] = 0.65},
              .both_along_k = {[GS_F64] = 0.05},
              .shallow = {[GS_F64] = 0.05, [GS_F32] = 0.05, [GS_TF32] = 0.3},
              .deep = 8192,
              .drifting = {[GS_F64] = 0.08},
              .too_deep = 16384,
              .wave = 132 * 128 * 256 * 2,
              .unaligned =
                  {[GS_F64] = 0.3, [GS_F32] = 0.05, [GS_TF32] = 2, [GS_F16] = 3, [GS_BF16] = 3}},
         .fused = {.rate = 2.6e12,
                   .crosswise = 0.8,
                   .unaligned = {[GS_F32] = 0.15,
                                 [GS_TF32] = 0.3,
                                 [GS_F16] = 0.6,
                                 [GS_BF16] = 0.6,
                                 [GS_FP8] = 0.6},
                   .flops = {[GS_F64] = 30e12,
                             [GS_F32] = 33e12,
                             [GS_TF32] = 80e12,
                             [GS_F16] = 180e12,
                             [GS_BF16] = 180e12,
                             [GS_FP8] = 80e12,
                             [GS_CF32] = 29e12,
                             [GS_CF64] = 15e12}},
         .turning = 1.05,
         .launch_s = 5e-6,
         .beside = 0.05 / 8,
         .network = {.interference_s = 1e-12, .cta_rate = 37e9}},
    /* Cores with AVX2 that share memory, each with a 10 Gbit/s share of the network. */
    [GS_DEVICE_HOST] =
        {.min_chunk = 128,
         .deepest = 1024,
         .flops = {[GS_F64] = 40e9,
                   [GS_F32] = 80e9,
                   [GS_TF32] = 80e9,
                   [GS_F16] = 40e9,
                   [GS_BF16] = 40e9,
                   [GS_FP8] = 40e9,
                   [GS_CF32] = 80e9,
                   [GS_CF64] = 40e9},
         .library = {.rate = 10e9, .matrix_s = 1e-7, .packs = true, .tile = 8},
         .fused = {.rate = 4e9,
                   .matrix_s = 5e-8,
                   .flops = {[GS_F64] = 25e9,
                             [GS_F32] = 45e9,
                             [GS_TF32] = 45e9,
                             [GS_F16] = 20e9,
                             [GS_BF16] = 20e9,
                             [GS_FP8] = 20e9,
                             [GS_CF32] = 50e9,
                             [GS_CF64] = 25e9}},
         .copy_rate = 10e9,
         .port_rate = 1.2e9,
         .turning = 2,
         .launch_s = 5e-6,
         .nodes = {.ranks = 64},
         .network = {.within = {5e9, 10e-6},
                     .between = {.latency_s = 30e-6},
                     .interference_s = 2e-10}},
};

static void take(double *rate, double figure)
{
    *rate = figure > 0 ? figure : *rate;
}

static void take_figures(gs_machine *machine, const gs_machine_file *file)
{
    machine->file = file;
    for (int type = 0; type < GS_TYPE_COUNT; type++)
        take(&machine->flops[type], file->gemm[type].sustained);
    take(&machine->copy_rate, file->copy.sustained);
    take(&machine->port_rate, file->port.sustained);
    take(&machine->network.within.rate, file->intra.sustained);
    machine->network.within.latency_s = file->intra_latency_s;
    machine->network.between.latency_s = file->port_latency_s;
    if (file->gpus_per_node > 0)
        machine->nodes.ranks = (int)file->gpus_per_node;
}

/* The kernels' rates were measured on an H100, and follow another GPU's memory and plain GEMMs. */
static void scale_kernels(gs_machine *machine, const gs_machine_file *measured_on)
{
    const double memory = machine->copy_rate / measured_on->copy.sustained;
    machine->library.rate *= memory;
    machine->fused.rate *= memory;
    for (int type = 0; type < GS_TYPE_COUNT; type++) {
        const gs_type sum = gs_types[type].sum;
        machine->fused.flops[type] *= machine->flops[sum] / measured_on->gemm[sum].sustained;
    }
}

gs_machine gs_machine_typical(gs_device_kind kind, int64_t memory)
{
    return gs_machine_described(kind, NULL, memory);
}

gs_machine gs_machine_described(gs_device_kind kind, const gs_machine_file *file, int64_t memory)
{
    gs_machine machine = typical[kind];
    if (kind == GS_DEVICE_CUDA)
        take_figures(&machine, gs_known_default());
    if (kind == GS_DEVICE_CUDA && file) {
        take_figures(&machine, file);
        scale_kernels(&machine, gs_known_default());
    }
    machine.memory = memory;
    gs_machine_set_transport(&machine,
                             kind == GS_DEVICE_CUDA ? GS_TRANSPORT_NCCL_CE : GS_TRANSPORT_MPI);
    gs_machine_set_nodes(&machine, gs_nodes_of(machine.nodes.ranks));
    return machine;
}

void gs_machine_set_transport(gs_machine *machine, gs_transport_kind transport)
{
    machine->kernels = gs_transports[transport].kernels;
    machine->copy_engines = gs_transports[transport].copy_engines;
    machine->network.direct = gs_transports[transport].direct;
}

void gs_machine_set_nodes(gs_machine *machine, gs_nodes nodes)
{
    machine->nodes = nodes;
    machine->network.between.rate = machine->port_rate * nodes.ranks;
}

void gs_machine_set_job(gs_machine *machine, int ranks)
{
    if (!machine->file || machine->shared_gpu || ranks > machine->file->gpus_per_domain)
        return;
    machine->in_domain = true;
    machine->port_rate = machine->network.within.rate;
    machine->network.between.latency_s = machine->network.within.latency_s;
    gs_machine_set_nodes(machine, machine->nodes);
}

gs_nodes gs_nodes_found(const int *node_of, int ranks, int fullest)
{
    gs_nodes nodes = {.ranks = fullest, .together = ranks};
    nodes.round_robin = fullest > 1 && fullest < ranks && ranks % fullest == 0;
    for (int rank = 1; rank < ranks; rank++) {
        nodes.round_robin = nodes.round_robin && node_of[rank] == rank % (ranks / fullest);
        if (node_of[rank] != node_of[rank - 1])
            nodes.together = (int)gs_gcd(nodes.together, rank);
    }
    nodes.together = nodes.round_robin ? fullest : nodes.together;
    return nodes;
}

void gs_machine_share(gs_machine *machine, gs_device_kind kind, bool share_gpu)
{
    machine->shared_gpu = share_gpu && kind == GS_DEVICE_CUDA;
    if (machine->shared_gpu) {
        machine->port_rate = 4e9;
        machine->network.within = (gs_hop_rates){4e9, 100e-6};
        gs_machine_set_nodes(machine, machine->nodes);
    }
}
