# UNTESTED: a study in a Pyxis container that has gemmscale in /usr/local/bin. The one on the login
# node only plans and submits, and needs no CUDA.
nodes: "1:8:x2"
ranks-per-node: 8
scaling: [strong, weak]
exe: /usr/local/bin/gemmscale
srun:
  - --mpi=pmix
  - --container-image=/images/gemmscale.sqsh
  - --container-mounts=/scratch:/scratch # it must hold this file and the results
command: gemm --device cuda -n 32Ki --type f64,bf16
