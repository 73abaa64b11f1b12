"""What the benchmarks share: the build to run, and running it."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BIN = Path(os.environ.get("GEMMSCALE_BUILD", ROOT / "build-gpu")).resolve() / "bin"


def output(*command, ranks=0, settings=None):
    launcher = [os.environ.get("MPIEXEC", "mpirun"), "-np", ranks] if ranks else []
    env = {
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
        **os.environ,
        **(settings or {}),
    }
    words = [str(word) for word in (*launcher, *command)]
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            words, cwd=folder, env=env, capture_output=True, text=True, check=False
        )
    if done.returncode != 0:
        sys.exit(f"{' '.join(words)} failed:\n{done.stderr}")
    return done.stdout


def rows_of(command, *options, ranks=0):
    """The rows of a run in which no result was wrong."""
    lines = output(BIN / "gemmscale", command, "--format", "json", *options, ranks=ranks)
    return [json.loads(line) for line in lines.splitlines() if line.startswith("{")]


def gemm(*options, ranks=0):
    return rows_of("gemm", *options, ranks=ranks)
