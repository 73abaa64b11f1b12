"""Runs a benchmark on the nodes of test/slurm-sandbox, with a rank on each, over a shaped link."""

import os
import subprocess
import sys
from pathlib import Path

SANDBOX = Path(__file__).resolve().parent.parent / "test/slurm-sandbox"
UNSHAPED = "100gbit"


def enter(nodes):
    """Starts this program again inside the sandbox. Only there does the call return."""
    if "SANDBOX_DIR" in os.environ:
        return
    # The sandbox must not reach the site's own Slurm, nor take on its defaults.
    env = {k: v for k, v in os.environ.items() if not k.startswith(("SLURM", "SBATCH_", "SRUN_"))}
    env |= {
        "OMPI_MCA_pml": "ob1",
        "OMPI_MCA_btl": "tcp,self",
        "OMPI_MCA_btl_tcp_if_include": "slow0",
        "SANDBOX_NODES": str(nodes),
    }
    options = ["--nodes", str(nodes), "--slow-rate", UNSHAPED]
    os.execve(SANDBOX, [SANDBOX, *options, "--", sys.executable, "-u", *sys.argv], env)


def set_rate(rate):
    """Holds every node to so many bytes per second, in each direction."""
    shape = f"root tbf rate {rate * 8:.0f}bit burst 128kb latency 20ms"
    for node in range(1, int(os.environ["SANDBOX_NODES"]) + 1):
        for place in (f"-n n{node} qdisc replace dev slow0", f"qdisc replace dev n{node}-slow0"):
            subprocess.run(["tc", *place.split(), *shape.split()], check=True)


def launcher(ranks):
    """The nodes share this machine's cores, so each rank is bound to one of them in turn."""
    cores = " ".join(map(str, sorted(os.sched_getaffinity(0))))
    bind = f'cores=({cores}); exec taskset -c "${{cores[SLURM_PROCID % ${{#cores[@]}}]}}" "$@"'
    return ["srun", "--mpi=pmix", "--nodes", ranks, "--ntasks", ranks, "bash", "-c", bind, "rank"]
