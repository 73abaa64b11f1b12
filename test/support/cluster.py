"""A real Slurm cluster of four nodes on this machine; test/slurm-sandbox describes it.

Run as a program, this is the part inside the sandbox, which runs the commands that it is sent.
"""

import json
import os
import subprocess
import sys
import time

import pytest

from harness import BIN, ROOT, Outcome, finish, open_mpi, skip_if_host_is_missing, start, words

PREREQUISITE_MISSING = 77


def network(interface):
    """An --interconnect that is named after one of the nodes' two networks."""
    settings = f"OMPI_MCA_btl=tcp,self OMPI_MCA_btl_tcp_if_include={interface} expect=net/socket"
    return f"{interface.rstrip('0')}:{settings}"


class Cluster:
    def __init__(self, sandbox):
        self.sandbox = sandbox

    def run(self, command, env=None):
        """Runs a command on the login node, in the current folder."""
        print(json.dumps([words(command), os.getcwd(), env or {}]), file=self.sandbox.stdin)
        self.sandbox.stdin.flush()
        return Outcome(*json.loads(self.sandbox.stdout.readline()))

    def drain(self):
        wait_for(lambda: not self.run("squeue --noheader").expect(0).out)


def wait_for(condition, timeout=60):
    end = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < end, "waited in vain"
        time.sleep(0.1)


def cluster_or_skip(options="--gpus 2"):
    """Yields the cluster once, for a fixture."""
    sandbox = [ROOT / "test/slurm-sandbox", *words(options), "--", sys.executable, __file__]
    # The sandbox must not reach the site's own Slurm, nor take on its defaults.
    theirs = [name for name in os.environ if name.startswith(("SLURM", "SBATCH_", "SRUN_"))]
    process = start(
        ["env", *(f"--unset={name}" for name in theirs), *sandbox],
        {
            "PATH": f"{BIN}:{os.environ['PATH']}",
            "OMPI_MCA_btl": "self,vader,tcp",
            "OMPI_MCA_btl_tcp_if_include": "fast0",
        },
        stdin=subprocess.PIPE,
    )
    if process.stdout.readline() != "ready\n":
        outcome = finish(process)
        assert outcome.code == PREREQUISITE_MISSING, outcome.err
        pytest.skip(outcome.err.strip())
    cluster = Cluster(process)
    try:
        offered = cluster.run("srun --mpi=list")
        skip_if_host_is_missing("--device host")
        if "pmix" not in offered.out + offered.err or not open_mpi():
            pytest.skip("the Slurm tests need Open MPI, and a Slurm with PMIx")
        yield cluster
    finally:
        finish(process)


def serve():
    print("ready", flush=True)
    for line in sys.stdin:
        command, folder, env = json.loads(line)
        done = subprocess.run(
            ["timeout", "180", *command],
            cwd=folder,
            env=os.environ | env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        print(json.dumps([done.returncode, done.stdout, done.stderr]), flush=True)


if __name__ == "__main__":
    serve()
