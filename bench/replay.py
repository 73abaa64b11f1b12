#!/usr/bin/env python3
"""gemmscale's own overhead on one GPU, beside a bare cuBLAS call, both at their sustained rate.

One rank of a large grid is replayed, beside one call on that rank's whole product. Real ranks that
share the GPU run a checked product over copy engines, beside one call on all of it. For each replay
it also prints what `plan` predicts on a cluster, for the chosen plan and for the best other one.
"""

import argparse
import json
import math
import statistics
from typing import NamedTuple

from common import AS_LONG, BIN, cublas_seconds, gemm, gemm_cases, in_turn, output


class Case(NamedTuple):
    m: int
    n: int
    k: int
    grid: str
    type: str = "bf16"
    out_type: str = "bf16"

    def sides(self):
        return [*map(int, self.grid.split("x")), 1][:3]

    def local(self):
        return [size // side for size, side in zip(self[:3], self.sides(), strict=True)]

    def options(self, op):
        sizes = {"m": self.m, "n": self.n, "k": self.k, "type": self.type, "op": op}
        return sizes | ({} if self.type != "bf16" else {"out-type": self.out_type})


CASES = [
    Case(8192, 57344, 8192, "1x8"),
    Case(8192, 8192, 28672, "1x1x8"),
    Case(16384, 16384, 16384, "2x4"),
    Case(32768, 32768, 32768, "2x4"),
    Case(65536, 65536, 65536, "8x8"),
    Case(131072, 131072, 131072, "8x8", out_type="f32"),
    Case(16384, 16384, 16384, "8x8", "f64", "f64"),
]
DEEP = [Case(*[131072] * 3, "8x8", "f64", "f64"), Case(*[131072] * 3, "8x8", "tf32", "f32")]
ALGORITHMS = "tiled,summa,allgather,cannon,stationary-a,stationary-b"


def words_of(options):
    return [w for name, value in options.items() for w in ("-" * min(2, len(name)) + name, value)]


def plan_of(row):
    return f"{row['algorithm']}, panel {row['panel']}, {row['transport']}, {row['schedule']}"


def best_other(case, op, chosen):
    """The predicted rows of the chosen plan and of the fastest with another algorithm or panel."""
    depth = case.local()[2]
    panels = ",".join(["auto", *(str(depth // parts) for parts in (1, 4, 8, 16))])
    transport = chosen["asked_transport"]
    lines = output(
        *(BIN / "gemmscale", "plan", "--ranks", math.prod(case.sides()), "--", "gemm"),
        *words_of(case.options(op)),
        *("--device", "cuda", "--grid", case.grid, "--transport", transport, "--format", "json"),
        *("--algorithm", ALGORITHMS, "--panel", panels),
    )
    rows = [row for row in map(json.loads, lines.splitlines()) if row["status"] == "ok"]
    same = [row for row in rows if plan_of(row) == plan_of(chosen)]
    other = (
        r for r in rows if (r["algorithm"], r["panel"]) != (chosen["algorithm"], chosen["panel"])
    )
    return same[0], min(other, key=lambda row: row["time_s"])


def compare(peer, ours):
    pairs = " ".join(f"{theirs / mine:.3f}" for theirs, mine in zip(peer, ours, strict=True))
    theirs, mine = statistics.median(peer), statistics.median(ours)
    return f"cuBLAS {theirs * 1e3:.3f} ms, ours {mine * 1e3:.3f} ms: {theirs / mine:.3f} ({pairs})"


def replays(cases, op, rounds, options):
    peer_runs, our_runs = in_turn(
        rounds,
        lambda: cublas_seconds([(*c.local(), c.type, c.out_type, op) for c in cases]),
        lambda: gemm_cases(
            [c.options(op) | {"replay": c.grid} for c in cases],
            *("--device", "cuda", *AS_LONG, *options),
        ),
    )
    print(f"Replays, op {op}, on {our_runs[0][0]['device_name']}")
    for i, (case, row) in enumerate(zip(cases, our_runs[0], strict=True)):
        times = [run[i] for run in peer_runs], [run[i]["time_s"] for run in our_runs]
        print(f"{case.m} x {case.n} x {case.k} {case.type}, {case.grid}: {compare(*times)}")
        for label, plan in zip(("chosen", "other"), best_other(case, op, row), strict=True):
            print(f"    {label:6} {plan['time_s'] * 1e3:8.3f} ms predicted: {plan_of(plan)}")


def real_ranks(size, ranks, rounds):
    case = Case(size, size, size, "")
    options = [*words_of(case.options("NT")), "--share-gpu", "--transport", "nccl-ce", *AS_LONG]
    peer, ours = in_turn(
        rounds,
        lambda: cublas_seconds([(*case[:3], case.type, case.out_type, "NT")])[0],
        lambda: gemm(*options, ranks=ranks)[0],
    )
    row = ours[0]
    print(f"{size} cubed on {ranks} ranks: {compare(peer, [run['time_s'] for run in ours])}")
    print(f"    {row['grid']} {plan_of(row)}; path {row['path_intra']}; checked {row['verified']}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to the replays.")
    parser.add_argument("--ops", nargs="*", default=["NT", "NN"], help="of the replays")
    parser.add_argument("--ranks", nargs="*", type=int, default=[4, 8], help="that share the GPU")
    parser.add_argument("-n", type=int, default=32768, help="of the real ranks' product")
    parser.add_argument("--rounds", type=int, default=2, help="pairs of runs, in alternating order")
    parser.add_argument("--deep", action="store_true", help="replay f64 and tf32 at n = 131072")
    args, options = parser.parse_known_args()
    for op in args.ops:
        replays(DEEP if args.deep else CASES, op, args.rounds, options)
    for ranks in args.ranks:
        real_ranks(args.n, ranks, args.rounds)


if __name__ == "__main__":
    main()
