#!/bin/bash
# Acceptance of a new cluster of NODES nodes: its set-up, every link, every node alone, and all of
# them together. Options go to `gemmscale study`, as in
#   NODES=16 jobs/acceptance.sh --sbatch='-p gpu' -o acceptance
# GEMM holds gemm's options, with the sizes of one rank, and LINKS holds those of links.
# RANKS_PER_NODE is the number of GPUs in a node. DEVICE=host is for nodes without GPUs.
read -ra gemm <<<"${GEMM:--n 16Ki --type f64,bf16}"
read -ra links <<<"${LINKS-}"
study=(gemmscale study --nodes "${NODES:?set it to the number of nodes}"
    --ranks-per-node "${RANKS_PER_NODE:-4}" "$@")
device=(--device "${DEVICE:-cuda}")
status=0
"${study[@]}" -- doctor "${device[@]}" || status=$?
"${study[@]}" -- links "${device[@]}" "${links[@]}" || status=$?
"${study[@]}" --each-node --scaling weak -- gemm "${device[@]}" "${gemm[@]}" || status=$?
"${study[@]}" --scaling weak -- gemm "${device[@]}" "${gemm[@]}" || status=$?
exit "$status"
