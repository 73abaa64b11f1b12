#!/bin/bash
# Weak scaling, with the same memory and with the same flops on every GPU. Options go to
# `gemmscale study`, as in
#   RANKS=1:64:x2 jobs/weak.sh --sbatch='-p gpu -A project' -o runs
# GEMM holds gemm's options, with the sizes of one rank.
# RANKS_PER_NODE is the number of GPUs in a node.
read -ra gemm <<<"${GEMM:--n 16Ki --type f64,bf16}"
exec gemmscale study --ranks "${RANKS:-1:32:x2}" --ranks-per-node "${RANKS_PER_NODE:-4}" \
    --scaling weak,weak-work "$@" -- gemm "${gemm[@]}"
