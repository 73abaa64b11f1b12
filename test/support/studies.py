"""Reads the folder and the status of a study."""

import json
import os
import re
from pathlib import Path

import h5py

from harness import ONCE, PROGRAM, run, words

TINY = words(f"-- gemm --device host -n 64 {ONCE}")
ENDLESS = "-- gemm --device host -n 64 --iterations 10000000"
# A line for the shell that then becomes a rank.
KILL_ONCE_RUNNING = "(until grep -qs writing runs/*/*.out; do sleep 0.1; done; kill -KILL $$) & :"


def study(options, command=(), env=None):
    return run([PROGRAM, "study", *words(options), *words(command)], env)


def stand_in(name, body):
    """Writes a command in shell, and returns an environment in which it is found first."""
    path = Path("stand-ins", name)
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/bash\n{body}\n")
    path.chmod(0o755)
    return {"PATH": f"{path.parent.resolve()}:{PROGRAM.parent}:{os.environ['PATH']}"}


def dry(options, command="-- gemm --device cuda -n 32Ki", plugins="pmix", env=None):
    """A dry run for Slurm. Its srun is a stand-in: a real one looks for the site's cluster."""
    found = stand_in("srun", f"echo {plugins}")
    return study(f"--launcher slurm --dry-run {options}", command, found | (env or {}))


def script(name):
    return Path(f"runs/dry-run-1/{name}.1.sh").read_text()


def jobs(outcome):
    lines = [line.split() for line in outcome.expect(0).out.splitlines()]
    return {line[0]: line[1:] for line in lines if line[0].startswith("ranks-")}


def minutes_of(outcome, name):
    hours, rest, _ = map(int, jobs(outcome)[name][-2].split(":"))
    return 60 * hours + rest


def stored_rows(folder):
    """Every row below the folder, with its file's name and its ranks' hosts."""
    rows = []
    for path in sorted(Path(folder).rglob("*.h5")):
        with h5py.File(path, locking=False) as file:
            place = {"file": path.name, "hosts": list(file["ranks/host"].asstr())}
            rows += [json.loads(row) | place for row in file["rows"]]
    return rows


def keep_rows(path, count):
    """Leaves a result file as a launch does that is killed after that many cases."""
    with h5py.File(path, "r+") as file:
        file["rows"].resize((count,))
        file.attrs.modify("complete", False)
        for name in list(file["cases"])[count:]:
            del file["cases"][name]


def states(status):
    """From the output of --status: each point's state, and its reason."""
    line = r"^((?:ranks|each)-\S+)(?: \(\S+\))? +(not started|\w+) +\d+ *(.*)$"
    found = re.findall(line, status.expect(0).out, re.MULTILINE)
    return {name: (state, why) for name, state, why in found}
