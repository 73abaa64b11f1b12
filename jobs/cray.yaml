# UNTESTED: a study on an HPE Cray EX with Slingshot and four GPUs a node.
nodes: "1:16:x2"
ranks-per-node: 4
scaling: [strong, weak]
interconnect: [slingshot, tcp]
prologue: cray-prologue.sh
# A job on one node gets no network identifier, without which libfabric cannot start, unless it asks.
# Add your account here, since an --sbatch on the command line replaces this line.
sbatch: --network=single_node_vni
srun: --network=single_node_vni
command: gemm --device cuda -n 32Ki --type f64,bf16
