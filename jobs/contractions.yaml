# Strong and weak scaling of the large built-in contractions: the CCSD ladder, a step of the
# four-index transform, and attention scores. Their tensors take up to 42 GiB on one rank.
#   gemmscale study jobs/contractions.yaml --sbatch='-p gpu -A project'
ranks: "1:32:x2"
ranks-per-node: 4 # the GPUs in a node
scaling: [strong, weak]
command: contract --cases suite:large --type f64
