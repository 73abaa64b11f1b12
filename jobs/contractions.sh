#!/bin/bash
# Strong and weak scaling of the large built-in contractions: the CCSD ladder, a step of the
# four-index transform, and attention scores. Options go to `gemmscale study`, as in
#   RANKS=1:64:x2 jobs/contractions.sh --sbatch='-p gpu -A project' -o runs
# CONTRACT holds contract's options, unquoted; the default's tensors take up to 42 GiB on one rank.
# RANKS_PER_NODE is the number of GPUs in a node.
read -ra contract <<<"${CONTRACT:---cases suite:large --type f64}"
exec gemmscale study --ranks "${RANKS:-1:32:x2}" --ranks-per-node "${RANKS_PER_NODE:-4}" \
    --scaling strong,weak "$@" -- contract "${contract[@]}"
