#!/bin/bash
# One launch, without `gemmscale study`. sbatch's options replace these, and gemm's follow the name:
#   sbatch -p gpu --nodes=4 jobs/gemm.sbatch -n 128Ki
#SBATCH --job-name=gemmscale
#SBATCH --nodes=2 --ntasks-per-node=4 --gpus-per-node=4 --cpus-per-task=8 --exclusive
#SBATCH --time=15 --signal=USR1@60

# With the default, Slurm 22.05 can let a rank leave MPI_Init early.
export SLURM_PMIX_FENCE=${SLURM_PMIX_FENCE:-ring}

# --mpi=pmix is for Open MPI. Since Slurm 22.05, srun may not inherit --cpus-per-task. The ranks go
# round the sockets, so that each GPU has one near it.
srun --mpi=pmix --cpus-per-task="$SLURM_CPUS_PER_TASK" --distribution=block:cyclic \
    --export=ALL --kill-on-bad-exit \
    gemmscale gemm --device cuda -n 64Ki --type f64,bf16 -o "run-$SLURM_JOB_ID.h5" "$@"
