#!/bin/bash
# UNTESTED: a study in a Pyxis container that has gemmscale in /usr/local/bin. The one on the login
# node only plans and submits, and needs no CUDA. The results must lie below the working folder.
image=${IMAGE:?set it to the image, such as /images/gemmscale.sqsh}
exec gemmscale study --nodes 1:8:x2 --ranks-per-node 8 --scaling strong,weak \
    --exe /usr/local/bin/gemmscale \
    --srun="--mpi=pmix --container-image=$(printf %q "$image")" \
    --srun="--container-mounts=$(printf %q "$PWD:$PWD")" "$@" \
    -- gemm --device cuda -n 32Ki --type f64,bf16
