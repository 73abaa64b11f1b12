#!/usr/bin/env python3
"""One rank of a large grid, replayed on one GPU, beside a bare cuBLAS call on its whole product."""

import argparse
import statistics

from common import cublas_seconds, gemm_cases, in_turn, plan_of

# Type, warm-up and timed iterations: seconds each, so that the GPU's power limit binds alike on
# both sides.
KINDS = [("f64", 1, 3), ("tf32", 4, 9), ("bf16", 8, 15)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to gemm.")
    parser.add_argument("-n", type=int, default=131072)
    parser.add_argument("--side", type=int, default=8, help="of the square grid")
    parser.add_argument("--rounds", type=int, default=2, help="pairs of runs, in alternating order")
    args, options = parser.parse_known_args()
    grid, block = f"{args.side}x{args.side}", args.n // args.side
    options += ["--device", "cuda", "-n", args.n, "--replay", grid, "--no-bounds"]
    cases = [dict(zip(("type", "warmup", "iterations"), kind, strict=True)) for kind in KINDS]
    peer_runs, our_runs = in_turn(
        args.rounds,
        lambda: cublas_seconds((block, block, args.n), KINDS),
        lambda: gemm_cases(cases, *options),
    )
    print(f"one rank of {grid}, n = {args.n}, on {our_runs[0][0]['device_name']}")
    print("type  cuBLAS s  replay s  ratio  ratio of each pair, and the plan")
    for i, row in enumerate(our_runs[0]):
        peer, ours = [run[i] for run in peer_runs], [run[i]["time_s"] for run in our_runs]
        pairs = " ".join(f"{theirs / mine:.3f}" for theirs, mine in zip(peer, ours, strict=True))
        theirs, mine = statistics.median(peer), statistics.median(ours)
        print(
            f"{row['type']:5} {theirs:8.4f} {mine:9.4f} {theirs / mine:6.3f}  {pairs}"
            f"  {plan_of(row)}"
        )


if __name__ == "__main__":
    main()
