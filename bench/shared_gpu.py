#!/usr/bin/env python3
"""Four ranks of gemmscale beside PyTorch DTensor, both sharing one GPU over NCCL."""

import argparse
import statistics
import sys
import tempfile

from common import ROOT, gemm, output


def dtensor_seconds(args):
    with tempfile.TemporaryDirectory() as folder:
        peer = ROOT / "bench/peer_dtensor.py"
        command = [sys.executable, peer, args.n, args.type, args.iterations, f"{folder}/store"]
        return float(output(*command, ranks=4).split()[-1])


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
    print("DTensor s  gemmscale s  ratio  bound_share  compute_only_s  comm_only_s  plan")
    ratios, shares = [], []
    for _ in range(args.rounds):
        peer, (row,) = dtensor_seconds(args), gemm(*options.split(), ranks=4)
        ratios.append(peer / row["time_s"])
        shares.append(row["bound_share"])
        print(
            f"{peer:9.3f} {row['time_s']:12.3f} {ratios[-1]:6.2f} {shares[-1]:12.2f}"
            f" {row['compute_only_s']:15.3f} {row['comm_only_s']:12.3f}"
            f"  {row['algorithm']} {row['grid']}, panel {row['panel']}",
            flush=True,
        )
    print(
        f"{args.type}, n = {args.n} on {row['device_name']}: {statistics.median(ratios):.2f} times"
        f" DTensor's speed, bound_share {statistics.median(shares):.2f}"
    )


if __name__ == "__main__":
    main()
