#!/bin/bash
# UNTESTED: a study on an HPE Cray EX with Slingshot and four GPUs a node. Module names differ from
# site to site. NCCL reaches Slingshot through the aws-ofi-nccl plugin, which its module must supply.
# A job on one node gets no network identifier, without which libfabric cannot start, unless it asks.
exec gemmscale study --nodes 1:16:x2 --ranks-per-node 4 --scaling strong,weak \
    --interconnect slingshot --interconnect tcp --prologue /dev/stdin \
    --sbatch=--network=single_node_vni --srun=--network=single_node_vni "$@" \
    -- gemm --device cuda -n 32Ki --type f64,bf16 <<'END'
module load PrgEnv-gnu cudatoolkit craype-accel-nvidia80 nccl cray-hdf5
export MPICH_GPU_SUPPORT_ENABLED=1
# The sites' manuals set the first two against hangs of NCCL, and the third for GPUDirect.
export FI_CXI_DISABLE_HOST_REGISTER=1
export FI_MR_CACHE_MONITOR=userfaultfd
export NCCL_NET_GDR_LEVEL=PHB
export NCCL_CROSS_NIC=1
export NCCL_SOCKET_IFNAME=hsn
END
