#!/usr/bin/env python3
"""What `auto` picks beside the best of every algorithm, grid and panel.

A first pass times each distinct plan. The best of so many noisy times flatters its plan, so the
fastest few then meet `auto` in interleaved rounds, and only those times count.
"""

import argparse
import itertools
import json
import statistics

from common import gemm_cases, plan_of

ALGORITHMS = ["summa", "allgather", "cannon", "stationary-a", "stationary-b"]
FINALISTS = 3


def shapes(n):
    """Of equal flops."""
    short, long = n // 4, 16 * n
    sizes = {"square": (n, n, n), "tall": (long, short, short), "wide": (short, long, short)}
    sizes["long-k"] = (short, short, long)
    return {name: dict(zip("mnk", size, strict=True)) for name, size in sizes.items()}


def plans(ranks, k, least):
    panels = [*itertools.takewhile(lambda p: p < k, (least * 4**i for i in itertools.count())), k]
    for p, q in itertools.product(range(1, ranks + 1), repeat=2):
        layers, rest = divmod(ranks, p * q)
        for algorithm in ALGORITHMS if rest == 0 else []:
            stationary = algorithm.startswith("stationary")
            if (stationary and layers > 1) or (algorithm == "cannon" and p != q):
                continue
            pools = {"stationary-a": p, "stationary-b": q}.get(algorithm, p * q) > 1
            for panel in panels if pools else [k]:  # with nothing to wait for, one call is best
                yield {"algorithm": algorithm, "grid": f"{p}x{q}x{layers}", "panel": panel}


def compare(name, shape, args, options):
    def run(cases):
        rows = gemm_cases([shape | case for case in cases], *options, ranks=args.ranks)
        if args.log:
            print(*map(json.dumps, rows), sep="\n", file=args.log, flush=True)
        return rows

    every = list(plans(args.ranks, shape["k"], args.least_panel))
    first = sorted(zip(run(every), every, strict=True), key=lambda one: one[0]["time_s"] or 1e9)
    finalists = [{}, *(case for _, case in first[:FINALISTS])]
    rows = run(finalists * args.rounds)
    times = [
        statistics.median(row["time_s"] for row in rows[i :: len(finalists)])
        for i in range(len(finalists))
    ]
    best = min(range(1, len(finalists)), key=times.__getitem__)
    print(
        f"{name:7} {len(every):5} {times[0]:8.4f} {times[best]:8.4f} {times[0] / times[best]:6.2f}"
        f"  {plan_of(rows[0])}; {plan_of(rows[best])}",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to gemm.")
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("-n", type=int, default=2048, help="of the square shape")
    parser.add_argument("--least-panel", type=int, default=128)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--log", type=argparse.FileType("w"), help="a file for every row")
    args, options = parser.parse_known_args()
    brief = "--type f64 --warmup 1 --iterations 3 --no-bounds --no-verify"
    print("shape   plans   auto s   best s  ratio  auto's plan; the best")
    for name, shape in shapes(args.n).items():
        compare(name, shape, args, [*brief.split(), *options])


if __name__ == "__main__":
    main()
