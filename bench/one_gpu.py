#!/usr/bin/env python3
"""One rank of gemmscale beside a bare cublasGemmEx, on the same inputs."""

import argparse
import statistics

from common import BIN, gemm, output

# Each side runs for about a second after its warm-up, so that the power limit binds alike on both.
KINDS = [
    ("f64", "f64", 3, 7),
    ("f32", "f32", 3, 7),
    ("tf32", "f32", 20, 40),
    ("f16", "f32", 40, 80),
    ("bf16", "f32", 40, 80),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-n", type=int, default=16384)
    parser.add_argument("--rounds", type=int, default=4, help="pairs of runs, in alternating order")
    args = parser.parse_args()
    print("type  cuBLAS TFLOP/s  gemmscale TFLOP/s  ratio  ratio of each pair")
    for type_name, out_type, warmup, iterations in KINDS:
        options = (
            f"--device cuda -n {args.n} --type {type_name} --no-bounds"
            f" --warmup {warmup} --iterations {iterations}"
        )
        peer, ours = [], []
        for turn in range(2 * args.rounds):
            if turn % 4 in (0, 3):
                peer.append(
                    float(
                        output(BIN / "peer-cublas", args.n, type_name, out_type, warmup, iterations)
                    )
                )
            else:
                row = gemm(options)
                ours.append(row["time_s"])
        rates = [2 * args.n**3 / statistics.median(times) / 1e12 for times in (peer, ours)]
        pairs = " ".join(f"{theirs / mine:.3f}" for theirs, mine in zip(peer, ours, strict=True))
        ratio = rates[1] / rates[0]
        print(f"{type_name:5} {rates[0]:14.1f} {rates[1]:18.1f} {ratio:6.3f}  {pairs}", flush=True)
    print(f"n = {args.n} on {row['device_name']}")


if __name__ == "__main__":
    main()
