#!/usr/bin/env bash
# Measures and draws the README's figure on the test cluster. It needs root and two idle cores.
# usage: bench/readme_figure.sh FOLDER    with gemmscale on PATH
set -euo pipefail

folder=$1
network() { echo "$1:OMPI_MCA_btl=tcp,self OMPI_MCA_btl_tcp_if_include=$2 expect=$2"; }

# The sandbox must not reach the site's own Slurm, nor take on its defaults.
unset "${!SLURM@}" "${!SBATCH_@}" "${!SRUN_@}"
# The nodes share this machine's cores, so each rank is bound to its own and the jobs take turns.
bind="sh -c 'exec taskset -c \$SLURM_PROCID \"\$@\"' rank"
OMPI_MCA_pml=ob1 "$(dirname "$0")/../test/slurm-sandbox" --nodes 2 --cores 1 --slow-rate 300mbit -- \
    gemmscale study --nodes 1,2 --repeat 3 --sbatch='-J study --dependency=singleton' --wait \
    --interconnect "$(network unshaped fast0)" --interconnect "$(network 300Mbit slow0)" \
    --wrap "$bind" -o "$folder" -- gemm --device host -n 2048 --type f64 --max-time 2
gemmscale report "$folder" -o "$folder/report"
echo "$folder/report/figures/strong-scaling.png"
