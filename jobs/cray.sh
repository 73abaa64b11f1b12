#!/bin/bash
# UNTESTED: a study on an HPE Cray EX with Slingshot and four GPUs a node. Module names differ from
# site to site. NCCL reaches Slingshot through the aws-ofi-nccl plugin, which its module must supply.
exec gemmscale study --nodes 1:16:x2 --ranks-per-node 4 --scaling strong,weak \
    --interconnect slingshot --interconnect tcp --prologue /dev/stdin "$@" \
    -- gemm -n 32Ki --type f64,bf16 <<'END'
module load PrgEnv-gnu cudatoolkit craype-accel-nvidia80 nccl cray-hdf5
export MPICH_GPU_SUPPORT_ENABLED=1
END
