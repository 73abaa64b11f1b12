# The same products and messages over InfiniBand, with and without GPUDirect, and over TCP.
#   gemmscale study jobs/interconnects.yaml --sbatch='-p gpu' --wait -o interconnects
#   gemmscale report interconnects
# Other fabrics go in the list, or on the command line: --interconnect efa --interconnect tcp
ranks-per-node: 4 # the GPUs in a node
interconnect: [ib, ib-nogdr, tcp]
runs:
  - name: scaling
    nodes: "1:8:x2"
    scaling: [strong, weak]
    command: gemm -n 32Ki --type bf16
  - name: sizes # a faster link gains less as the product grows
    nodes: 2
    command: gemm -n 4Ki:64Ki:x2 --type bf16
  - name: messages
    nodes: 2
    command: links all-reduce all-gather
fail-on: [wrong-result, unexpected-path, not-run]
