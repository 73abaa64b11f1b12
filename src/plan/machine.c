#include "plan/machine.h"

const char *const gs_device_names[GS_DEVICE_KINDS] = {"cuda", "host"};

static const gs_machine typical[GS_DEVICE_KINDS] = {
    /* An H100 with a 400 Gbit/s network port of its own. */
    [GS_DEVICE_CUDA] =
        {.grain = 128,
         .deepest = 8192,
         .fp8_quantum = 16,
         .flops = {[GS_F64] = 55e12,
                   [GS_F32] = 53e12,
                   [GS_TF32] = 370e12,
                   [GS_F16] = 700e12,
                   [GS_BF16] = 700e12,
                   [GS_FP8] = 1300e12,
                   [GS_CF32] = 53e12,
                   [GS_CF64] = 55e12},
         .library =
             {.rate = 2.2e12,
              .tile = 64,
              .along_k = {[GS_F64] = true},
              .unaligned =
                  {[GS_F64] = 0.3, [GS_F32] = 0.05, [GS_TF32] = 2, [GS_F16] = 3, [GS_BF16] = 3}},
         .fused = {.rate = 2.6e12,
                   .flops = {[GS_F64] = 30e12,
                             [GS_F32] = 29e12,
                             [GS_TF32] = 29e12,
                             [GS_F16] = 23e12,
                             [GS_BF16] = 23e12,
                             [GS_FP8] = 23e12,
                             [GS_CF32] = 29e12,
                             [GS_CF64] = 15e12}},
         .copy_rate = 3e12,
         .link_rate = 45e9,
         .launch_s = 5e-6,
         .latency_s = 10e-6},
    /* One core with AVX2, and shared memory between ranks. */
    [GS_DEVICE_HOST] =
        {.grain = 128,
         .deepest = 1024,
         .flops = {[GS_F64] = 40e9,
                   [GS_F32] = 80e9,
                   [GS_TF32] = 80e9,
                   [GS_F16] = 40e9,
                   [GS_BF16] = 40e9,
                   [GS_FP8] = 40e9,
                   [GS_CF32] = 80e9,
                   [GS_CF64] = 40e9},
         .library = {.rate = 10e9, .matrix_s = 1e-7, .tile = 8},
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
         .link_rate = 5e9,
         .launch_s = 5e-6,
         .latency_s = 20e-6},
};

gs_machine gs_machine_typical(gs_device_kind kind, int64_t memory)
{
    gs_machine machine = typical[kind];
    machine.memory = memory;
    return machine;
}

void gs_machine_share(gs_machine *machine, gs_device_kind kind, bool share_gpu)
{
    machine->takes_turns = share_gpu && kind == GS_DEVICE_CUDA;
    if (machine->takes_turns) { /* they talk over loopback sockets */
        machine->link_rate = 4e9;
        machine->latency_s = 100e-6;
    }
}
