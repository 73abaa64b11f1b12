#!/usr/bin/env python3
"""Two host ranks beside ScaLAPACK's pdgemm, in f64, with one BLAS thread a rank.

The peer runs at its best grid and block size: as shipped, and with PILAENV raised. Build it with
`cmake --build BUILD --target peer-pdgemm`.
"""

import argparse
import itertools
import os
import statistics

from common import BIN, gemm, output

SHAPES = {"square": (4096, 4096, 4096), "long": (256, 256, 262144)}
GRIDS, BLOCKS, SHIPPED, RAISED = [(1, 2), (2, 1)], [64, 256, 1024], [32], [256, 1024]


def run_peer(shape, setting):
    grid, block, logical = setting
    return float(output(BIN / "peer-pdgemm", *shape, *grid, block, logical, 1, ranks=2))


def best_setting(shape, logicals):
    return min(itertools.product(GRIDS, BLOCKS, logicals), key=lambda one: run_peer(shape, one))


def run_ours(shape, options):
    sizes = itertools.chain(*zip(("-m", "-n", "-k"), shape, strict=True))
    timing = "--warmup", 1, "--iterations", 1
    (row,) = gemm("--device", "host", "--type", "f64", *sizes, *timing, *options, ranks=2)
    return row


def compare(shape, rounds, options):
    settings = {"as shipped": best_setting(shape, SHIPPED), "raised": best_setting(shape, RAISED)}
    rows, peers = [], {name: [] for name in settings}
    for _ in range(rounds):
        rows.append(run_ours(shape, options))
        for name, setting in settings.items():
            peers[name].append(run_peer(shape, setting))
    ours, share = (statistics.median(row[key] for row in rows) for key in ("time_s", "gemm_share"))
    plan = " ".join(str(rows[0][key]) for key in ("algorithm", "grid", "panel"))
    print(f"{rows[0]['extents']} on {rows[0]['device_name']}")
    print(f"  gemmscale ({plan}): {ours:.3f} s, {share:.2f} of the local dgemm's rate")
    for name, ((p, q), block, logical) in settings.items():
        theirs = statistics.median(peers[name])
        print(
            f"  pdgemm {name} ({p}x{q}, block {block}, PILAENV {logical}): {theirs:.3f} s;"
            f" gemmscale has {theirs / ours:.2f} times its speed"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to gemm.")
    parser.add_argument("--shape", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--rounds", type=int, default=7)
    args, options = parser.parse_known_args()
    os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    for name in args.shape:
        compare(SHAPES[name], args.rounds, options)


if __name__ == "__main__":
    main()
