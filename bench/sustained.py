#!/usr/bin/env python3
"""Default runs on one idle GPU, beside the rate that each case sustains after three seconds."""

import argparse
import json
import math
import subprocess
import sys
import tempfile
import time

from common import BIN

HEATING_S, TIMING_S, REST_S = 3, 3, 0.5
LEAD_IN_S = 4e-3  # of untimed iterations, before each short one that is timed
UNHEATED = ["--warmup", 2, "--iterations", 6]


def from_idle(*options):
    """A launch's row, and the seconds from the start of its case to that row."""
    time.sleep(REST_S)  # starting MPI and CUDA takes another second
    command = [BIN / "gemmscale", "gemm", "--device", "cuda", "--format", "json", *options]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(
            [str(word) for word in command],
            cwd=folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as process,
    ):
        lines = [(time.monotonic(), line) for line in process.stdout]
    if process.returncode != 0:
        sys.exit("".join(line for _, line in lines))
    start = next(at for at, line in lines if "case 1 of 1" in line)
    end, row = next((at, line) for at, line in lines if line.startswith("{"))
    return json.loads(row), end - start


def sustained_case(row):
    sample_s = row["time_s"] + (LEAD_IN_S if row["time_s"] < LEAD_IN_S else 0)
    warmup, iterations = (math.ceil(span / sample_s) for span in (HEATING_S, TIMING_S))
    case = ["--type", row["type"], "-n", row["n"], "--no-bounds"]
    return [*case, "--warmup", warmup, "--iterations", iterations]


def covers(first, second):
    return first["time_lo_s"] <= second["time_s"] <= first["time_hi_s"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--types", nargs="+", default=["bf16", "tf32", "f64"])
    parser.add_argument("-n", nargs="+", type=int, default=[4096, 8192, 16384, 32768])
    parser.add_argument("--launches", type=int, default=2, help="default runs of each case")
    args = parser.parse_args()
    print("type      n  sustained  unheated  default runs   gemm_share  interval  added s")
    pairs = []
    for kind in args.types:
        cases = [("--type", kind, "-n", n) for n in args.n]
        unheated = [from_idle(*case, *UNHEATED) for case in cases]
        launches = [[from_idle(*case) for case in cases] for _ in range(args.launches)]
        sustained = [from_idle(*sustained_case(row))[0] for row, _ in launches[0]]
        for peer, (brief, brief_s), *runs in zip(sustained, unheated, *launches, strict=True):
            rows = [row for row, _ in runs]
            pairs += [covers(a, b) for a in rows for b in rows if a is not b]
            ratios = [f"{row['tflops'] / peer['tflops']:.3f}" for row in (brief, *rows)]
            shares = " ".join(f"{row['gemm_share']:.3f}" for row in rows)
            reach = max(row["time_hi_s"] / row["time_s"] - 1 for row in rows)
            added = max(seconds for _, seconds in runs) - brief_s
            print(
                f"{kind:4} {peer['n']:6} {peer['tflops']:10.1f} {ratios[0]:>9}"
                f"  {' '.join(ratios[1:]):>12}  {shares:>11}  {reach:8.1%}  {added:7.2f}",
                flush=True,
            )
    print(f"On {peer['device_name']}. Sustained is TFLOP/s, and the next two are shares of it.")
    if pairs:
        print(f"An interval held another launch's time in {sum(pairs)} of {len(pairs)} pairs.")


if __name__ == "__main__":
    main()
