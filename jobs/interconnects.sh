#!/bin/bash
# The same strong and weak study on each interconnect. Options go to `gemmscale study`, as in
#   jobs/interconnects.sh --interconnect efa --interconnect tcp --sbatch='-p gpu' -o runs
# Without any --interconnect, it compares InfiniBand, with and without GPUDirect, to TCP.
# NODES holds the node counts, RANKS_PER_NODE the GPUs in a node, and GEMM gemm's options.
read -ra gemm <<<"${GEMM:--n 32Ki --type bf16}"
if [[ " $*" != *' --interconnect'* ]]; then
    set -- --interconnect ib --interconnect ib-nogdr --interconnect tcp "$@"
fi
exec gemmscale study --nodes "${NODES:-1:8:x2}" --ranks-per-node "${RANKS_PER_NODE:-4}" \
    --scaling strong,weak "$@" -- gemm "${gemm[@]}"
