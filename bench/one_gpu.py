#!/usr/bin/env python3
"""One rank of gemmscale beside a bare cublasGemmEx, on the same inputs."""

import argparse
import statistics

from common import AS_LONG, cublas_seconds, gemm_cases, in_turn

OUT_TYPES = {"f64": "f64", "f32": "f32", "tf32": "f32", "f16": "f32", "bf16": "f32"}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-n", type=int, default=16384)
    parser.add_argument("--rounds", type=int, default=4, help="pairs of runs, in alternating order")
    args = parser.parse_args()
    cases = [{"type": name} for name in OUT_TYPES]
    peer_runs, our_runs = in_turn(
        args.rounds,
        lambda: cublas_seconds([(*[args.n] * 3, *types, "NN") for types in OUT_TYPES.items()]),
        lambda: gemm_cases(cases, "--device", "cuda", "-n", args.n, *AS_LONG),
    )
    print(f"n = {args.n} on {our_runs[0][0]['device_name']}")
    print("type  cuBLAS TFLOP/s  gemmscale TFLOP/s  ratio  ratio of each pair")
    for i, type_name in enumerate(OUT_TYPES):
        peer, ours = [run[i] for run in peer_runs], [run[i]["time_s"] for run in our_runs]
        rates = [2 * args.n**3 / statistics.median(times) / 1e12 for times in (peer, ours)]
        pairs = " ".join(f"{theirs / mine:.3f}" for theirs, mine in zip(peer, ours, strict=True))
        print(
            f"{type_name:5} {rates[0]:14.1f} {rates[1]:18.1f} {rates[1] / rates[0]:6.3f}  {pairs}"
        )


if __name__ == "__main__":
    main()
