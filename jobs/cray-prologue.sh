# shellcheck shell=bash
# Module names differ from site to site. NCCL reaches Slingshot through the aws-ofi-nccl plugin,
# which its module must supply.
module load PrgEnv-gnu cudatoolkit craype-accel-nvidia80 nccl cray-hdf5
export MPICH_GPU_SUPPORT_ENABLED=1
# The sites' manuals set the first two against hangs of NCCL, and the third for GPUDirect.
export FI_CXI_DISABLE_HOST_REGISTER=1
export FI_MR_CACHE_MONITOR=userfaultfd
export NCCL_NET_GDR_LEVEL=PHB
export NCCL_CROSS_NIC=1
export NCCL_SOCKET_IFNAME=hsn
