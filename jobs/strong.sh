#!/bin/bash
# Strong scaling: one product, on more and more GPUs. Options go to `gemmscale study`, as in
#   RANKS=1:64:x2 jobs/strong.sh --sbatch='-p gpu -A project' -o runs
# GEMM holds gemm's options; the default needs 24 GiB on one rank.
# RANKS_PER_NODE is the number of GPUs in a node.
read -ra gemm <<<"${GEMM:--n 32Ki --type f64,bf16}"
exec gemmscale study --ranks "${RANKS:-1:32:x2}" --ranks-per-node "${RANKS_PER_NODE:-4}" \
    --scaling strong "$@" -- gemm "${gemm[@]}"
