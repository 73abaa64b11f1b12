#!/usr/bin/env python3
"""One rank of gemmscale beside a bare cublasGemmEx, on the same inputs."""

import argparse
import statistics

from common import cublas_seconds, gemm_cases, in_turn

# Type, warm-up and timed iterations: about a second at n = 16384, so that the GPU's power limit
# binds alike on both sides.
KINDS = [("f64", 3, 7), ("f32", 3, 7), ("tf32", 20, 40), ("f16", 40, 80), ("bf16", 40, 80)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-n", type=int, default=16384)
    parser.add_argument("--rounds", type=int, default=4, help="pairs of runs, in alternating order")
    args = parser.parse_args()
    cases = [dict(zip(("type", "warmup", "iterations"), kind, strict=True)) for kind in KINDS]
    peer_runs, our_runs = in_turn(
        args.rounds,
        lambda: cublas_seconds([args.n] * 3, KINDS),
        lambda: gemm_cases(cases, "--device", "cuda", "-n", args.n, "--no-bounds"),
    )
    print(f"n = {args.n} on {our_runs[0][0]['device_name']}")
    print("type  cuBLAS TFLOP/s  gemmscale TFLOP/s  ratio  ratio of each pair")
    for i, (type_name, *_) in enumerate(KINDS):
        peer, ours = [run[i] for run in peer_runs], [run[i]["time_s"] for run in our_runs]
        rates = [2 * args.n**3 / statistics.median(times) / 1e12 for times in (peer, ours)]
        pairs = " ".join(f"{theirs / mine:.3f}" for theirs, mine in zip(peer, ours, strict=True))
        print(
            f"{type_name:5} {rates[0]:14.1f} {rates[1]:18.1f} {rates[1] / rates[0]:6.3f}  {pairs}"
        )


if __name__ == "__main__":
    main()
