#!/usr/bin/env python3
"""One rank of gemmscale beside a bare cublasGemmEx, on the same inputs."""

import argparse
import itertools
import statistics
import tempfile

from common import BIN, gemm, output

# Type, warm-up and timed iterations: about a second at n = 16384, so that the GPU's power limit
# binds alike on both sides.
KINDS = [("f64", 3, 7), ("f32", 3, 7), ("tf32", 20, 40), ("f16", 40, 80), ("bf16", 40, 80)]


def run_peer(n):
    return [
        float(word) for word in output(BIN / "peer-cublas", n, *itertools.chain(*KINDS)).split()
    ]


def run_ours(n):
    with tempfile.NamedTemporaryFile("w", suffix=".csv") as cases:
        print("type,warmup,iterations", file=cases)
        print(*(",".join(map(str, kind)) for kind in KINDS), sep="\n", file=cases, flush=True)
        return gemm("--device", "cuda", "-n", n, "--no-bounds", "--cases", cases.name)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-n", type=int, default=16384)
    parser.add_argument("--rounds", type=int, default=4, help="pairs of runs, in alternating order")
    args = parser.parse_args()
    peer_runs, our_runs = [], []
    for turn in range(2 * args.rounds):
        if turn % 4 in (0, 3):
            peer_runs.append(run_peer(args.n))
        else:
            our_runs.append(run_ours(args.n))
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
