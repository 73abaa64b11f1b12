"""Reads the folder and the status of a study."""

import json
import re
from pathlib import Path

import h5py

from harness import ONCE, words

TINY = words(f"-- gemm --device host -n 64 {ONCE}")
ENDLESS = "-- gemm --device host -n 64 --iterations 10000000"
# A line for the shell that then becomes a rank.
KILL_ONCE_RUNNING = "(until grep -qs writing runs/*/*.out; do sleep 0.1; done; kill -KILL $$) & :"


def stored_rows(folder):
    """Every row below the folder, with its file's name and its ranks' hosts."""
    rows = []
    for path in sorted(Path(folder).rglob("*.h5")):
        with h5py.File(path, locking=False) as file:
            place = {"file": path.name, "hosts": list(file["ranks/host"].asstr())}
            rows += [json.loads(row) | place for row in file["rows"]]
    return rows


def states(status):
    """From the output of --status: each point's state, and its reason."""
    line = r"^((?:ranks|each)-\S+)(?: \(\S+\))? +(not started|\w+) +\d+ *(.*)$"
    found = re.findall(line, status.expect(0).out, re.MULTILINE)
    return {name: (state, why) for name, state, why in found}
