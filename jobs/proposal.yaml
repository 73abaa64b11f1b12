# The scaling figure and table for an allocation proposal.
#   gemmscale study jobs/proposal.yaml --sbatch='-p gpu -A project' --wait -o proposal
#   gemmscale report proposal
ranks: "1:32:x2"
ranks-per-node: 4 # the GPUs in a node
runs:
  - name: strong # one product on more and more GPUs
    scaling: strong
    command: gemm -n auto --type f64,bf16
  - name: weak # the same memory, and the same flops, on every GPU
    scaling: [weak, weak-work]
    command: gemm -n auto --type f64,bf16
