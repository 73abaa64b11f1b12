#!/usr/bin/env python3
"""Four ranks of gemmscale beside PyTorch DTensor, both sharing one GPU over NCCL.

DTensor runs twice: as it comes, and with as many NCCL CTAs as gemmscale takes, which is faster.
"""

import argparse
import statistics
import sys
import tempfile

from common import ROOT, gemm, output


def dtensor_seconds(args, settings):
    with tempfile.TemporaryDirectory() as folder:
        peer = ROOT / "bench/peer_dtensor.py"
        command = [sys.executable, peer, args.n, args.type, args.iterations, f"{folder}/store"]
        return float(output(*command, ranks=4, settings=settings).split()[-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-n", type=int, default=16384)
    parser.add_argument("--type", choices=["f64", "bf16"], default="f64")
    parser.add_argument("--iterations", type=int, default=5)
    parser.add_argument("--rounds", type=int, default=2, help="pairs of runs")
    args = parser.parse_args()
    options = (
        f"--device cuda --share-gpu --transport nccl -n {args.n} --type {args.type}"
        f" --out-type {args.type} --warmup 1 --iterations {args.iterations} --max-time 20"
    )
    print("gemmscale s  DTensor s  with our CTAs s  bound_share  compute_only_s  comm_only_s  plan")
    rounds = []
    for _ in range(args.rounds):
        (row,) = gemm(*options.split(), ranks=4)
        ctas = row["settings"].split()[0].removeprefix("ctas=")
        peers = [dtensor_seconds(args, settings) for settings in ({}, {"NCCL_MIN_CTAS": ctas})]
        rounds.append([*(peer / row["time_s"] for peer in peers), row["bound_share"]])
        print(
            f"{row['time_s']:11.3f} {peers[0]:10.3f} {peers[1]:16.3f} {row['bound_share']:12.2f}"
            f" {row['compute_only_s']:15.3f} {row['comm_only_s']:12.3f}"
            f"  {row['algorithm']} {row['grid']}, panel {row['panel']}",
            flush=True,
        )
    plain, tuned, share = map(statistics.median, zip(*rounds, strict=True))
    print(
        f"{args.type}, n = {args.n} on {row['device_name']}: {plain:.2f} times DTensor's speed,"
        f" {tuned:.2f} times with our CTAs; bound_share {share:.2f}"
    )


if __name__ == "__main__":
    main()
