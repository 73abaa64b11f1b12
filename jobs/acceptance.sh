#!/bin/bash
# Acceptance of a new cluster of NODES nodes: its set-up, every link, every node alone, and all of
# them together. It waits for the jobs, writes DIR/report, and exits with 3 if a check fails, after
# printing the hosts to blame. Options go to `gemmscale study`, as in
#   NODES=16 jobs/acceptance.sh --sbatch='-p gpu' -o acceptance
# GEMM holds gemm's options, with the sizes of one rank, and LINKS holds those of links.
# RANKS_PER_NODE is the number of GPUs in a node. DEVICE=host is for nodes without GPUs.
# REQUIRE holds further conditions, as in REQUIRE='efficiency>=0.8 gemm_share>=0.7'.
# FAULTS replaces the checks. GPUs without ECC need that, since a check without readings fails.
read -ra gemm <<<"${GEMM:--n 16Ki --type f64,bf16}"
read -ra links <<<"${LINKS-}"
study=(gemmscale study --nodes "${NODES:?set it to the number of nodes}"
    --ranks-per-node "${RANKS_PER_NODE:-4}" "$@")
device=(--device "${DEVICE:-cuda}")
status=0
"${study[@]}" -- doctor "${device[@]}" || status=$?
"${study[@]}" -- links "${device[@]}" "${links[@]}" || status=$?
"${study[@]}" --each-node --scaling weak -- gemm "${device[@]}" "${gemm[@]}" || status=$?
"${study[@]}" --scaling weak -- gemm "${device[@]}" "${gemm[@]}" || status=$?

folder=runs
while (($#)); do
    case $1 in
    --dry-run) exit "$status" ;;
    -o | --output) folder=$2 ;;
    --output=*) folder=${1#*=} ;;
    -o*) folder=${1#-o} ;;
    esac
    shift
done
read -ra conditions <<<"${REQUIRE-}"
faults=slow-device,slow-link,wrong-result,unexpected-path,ecc-errors,port-errors,throttling
faults=${FAULTS:-$faults}
gemmscale study --status "$folder" --wait >&2 || status=$?
gemmscale report "$folder" -o "$folder/report" "${conditions[@]/#/--require=}" \
    --fail-on "$faults,not-run,incomplete" || status=$?
exit "$status"
