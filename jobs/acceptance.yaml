# Acceptance of a cluster: its set-up, every link, every node alone, and all of them together.
#   gemmscale study jobs/acceptance.yaml --nodes 16 --sbatch='-p gpu' --wait -o acceptance
#   gemmscale report acceptance
# The report exits with 3 if a check fails, and prints the hosts to blame.
nodes: 4 # all that are to be accepted
ranks-per-node: 4 # the GPUs in a node
scaling: weak # every GPU has as much to hold
runs:
  - name: set-up
    command: doctor
  - name: network
    command: links
  - name: each-node
    each-node: true
    command: &product gemm -n auto --type f64,bf16
  - name: all-nodes
    command: *product

# Your contract's figures go here.
# require:
#   - efficiency>=80% where run=all-nodes
#   - tflops_per_rank>=45TFLOP/s where run=each-node,type=f64
#   - bus_bandwidth>=150GB/s where operation=all-reduce,bytes=256Mi

fail-on:
  - slow-device
  - slow-link
  - wrong-result
  - unexpected-path
  - ecc-errors # leave it out for GPUs without ECC, since a check without readings fails
  - port-errors
  - pcie-width
  - remapped-rows # leave these two out before the A100, and for MIG slices
  - remap-pending
  # - nvlink-down # add these two for GPUs with NVLink
  # - nvlink-errors
  - throttling
  - not-run
