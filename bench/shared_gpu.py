#!/usr/bin/env python3
"""Four ranks of gemmscale beside PyTorch DTensor and `links`, all sharing one GPU over NCCL.

DTensor runs twice: as it comes, and with as many NCCL CTAs as gemmscale takes, which is faster.
"""

import argparse
import statistics
import sys
import tempfile

from common import ROOT, gemm_cases, output, plan_of, rows_of

SIZES = {"f64": 8, "bf16": 2}
SHARED = ["--device", "cuda", "--share-gpu", "--transport", "nccl", "--warmup", 1]


def dtensor_seconds(args, settings):
    with tempfile.TemporaryDirectory() as folder:
        peer = ROOT / "bench/peer_dtensor.py"
        command = [sys.executable, peer, args.n, args.iterations, f"{folder}/store", *SIZES]
        words = output(*command, ranks=4, settings=settings).split()
    return [float(word) for word in words[-len(SIZES) :]]


def links_seconds(n, operation):
    """For each type, what it takes to give every rank its neighbours' block of A and of B."""
    blocks, repeats = (2, 1) if operation == "all-gather" else (1, 2)
    sizes = [blocks * (n // 2) ** 2 * size for size in SIZES.values()]
    sweep = ["-b", min(sizes), "-e", max(sizes), "-f", max(sizes) // min(sizes)]
    options = ["--group", "row,column", "--grid", "2x2", "--iterations", 3, "--no-verify"]
    options += ["--in-place", "yes", "--ctas", "auto", "-n", 1, "-a", 3]  # as gemm's transfers are
    rows = rows_of("links", operation, *SHARED, *sweep, *options, ranks=4)
    return [repeats * sum(row["time_s"] for row in rows if row["bytes"] == size) for size in sizes]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-n", type=int, default=16384)
    parser.add_argument("--iterations", type=int, default=5)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    cases = [{"type": name, "out-type": name} for name in SIZES]
    options = [*SHARED, "-n", args.n, "--iterations", args.iterations, "--max-time", 6]
    runs = []
    for _ in range(args.rounds):
        rows = gemm_cases(cases, *options, ranks=4)
        ctas = rows[0]["settings"].split()[0].removeprefix("ctas=")
        times = {
            key: [row[key] for row in rows] for key in ("time_s", "comm_only_s", "bound_share")
        }
        times["DTensor"] = dtensor_seconds(args, {})
        times["DTensor with our CTAs"] = dtensor_seconds(args, {"NCCL_MIN_CTAS": ctas})
        runs.append(
            times | {name: links_seconds(args.n, name) for name in ("broadcast", "all-gather")}
        )
    for i, row in enumerate(rows):
        median = {key: statistics.median(run[key][i] for run in runs) for key in runs[0]}
        ours, moving = median["time_s"], median["comm_only_s"]
        print(f"{row['type']}, n = {args.n} on {row['device_name']}")
        each = ", ".join(f"{run['time_s'][i]:.3f}" for run in runs)
        print(
            f"  gemmscale ({plan_of(row)}): {ours:.3f} s ({each}),"
            f" bound_share {median['bound_share']:.2f}"
        )
        for peer in "DTensor", "DTensor with our CTAs":
            print(
                f"  {peer}: {median[peer]:.3f} s; we have {median[peer] / ours:.2f} times its speed"
            )
        for peer in "broadcast", "all-gather":
            print(
                f"  links {peer}: {median[peer]:.3f} s;"
                f" comm_only_s, {moving:.3f} s, is {moving / median[peer]:.2f} times that"
            )


if __name__ == "__main__":
    main()
