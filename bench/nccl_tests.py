#!/usr/bin/env python3
"""`gemmscale links` beside nccl-tests, with the same flags, on ranks that share one GPU.

Both get the same set-up. Each rank has cores of its own, takes its turn on the GPU in the ring's
order, and poses as a host of its own, so NCCL uses sockets over the loopback. The sockets' rate
differs between launches, so the programs run in pairs of launches, in alternating order. Every
operation gets two pairs, and the rest of the time goes to those whose bursts scatter most. It exits
with 1 if the sizes differ, or a bus bandwidth by over 10%.
"""

import argparse
import json
import math
import os
import statistics
import sys
import time
from collections import defaultdict
from pathlib import Path

from common import BIN, output

# nccl-tests' name, and the bus bandwidth over the algorithm's on n ranks.
OPERATIONS = {
    "all_reduce": lambda n: 2 * (n - 1) / n,
    "all_gather": lambda n: (n - 1) / n,
    "reduce_scatter": lambda n: (n - 1) / n,
    "sendrecv": lambda n: 1,
    "broadcast": lambda n: 1,
}
# A broadcast's root waits for no answer, so 20 short ones take only three or four of the GPU's time
# slices, and where in a slice they start decides their time.
USUAL_BURST, BROADCAST_BURST = 20, 100
IN_TURN = BIN / "libin-turn.so"
ENVIRONMENT = {
    "NCCL_SOCKET_IFNAME": "lo",
    "NCCL_TESTS_DEVICE": "0",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "PRTE_MCA_hwloc_default_binding_policy": "none",
}
CORES = 4
FEWEST_PAIRS = 2
START_S = 2  # of a launch, which should time for about as long
TOLERANCE, SMALLEST = 0.1, 2**20
OURS, THEIRS = "links", "nccl-tests"


def set_up(rank, ranks):
    """The words before a rank's program."""
    cpus = sorted(os.sched_getaffinity(0))
    each = min(CORES, len(cpus) // ranks)
    mine = cpus[rank * each : (rank + 1) * each] if each > 1 else cpus  # NCCL has a thread too
    settings = [f"NCCL_HOSTID=rank-{rank}", f"LD_PRELOAD={IN_TURN}", f"IN_TURN_DONE=turn-{rank}"]
    settings += [f"IN_TURN_AFTER=turn-{rank - 1}"] if rank else []
    return ["taskset", "-c", ",".join(map(str, mine)), "env", *settings]


def read_links(lines):
    for row in (json.loads(line) for line in lines if line.startswith("{")):
        yield row["bytes"], row["bus_bandwidth"]


def read_nccl_tests(lines, factor):
    """The printed bandwidth has too few digits, so it only confirms the one from the time."""
    for words in map(str.split, lines):
        if len(words) != 13 or not words[0].isdigit():
            continue
        for micros, _, printed, wrong in (words[5:9], words[9:]):
            rate = factor * int(words[0]) / (float(micros) * 1e-6)
            if abs(rate - float(printed) * 1e9) > 0.01 * max(1e9, rate):
                sys.exit(f"nccl-tests has another bus bandwidth than we take it to: {words}")
            if wrong != "N/A":  # it cannot send and receive in place
                yield int(words[0]), rate


def typical(rates):
    """From the mean time of the middle bursts. Time slices make steps, on which a median jumps."""
    cut = len(rates) // 5
    return statistics.harmonic_mean(sorted(rates)[cut : len(rates) - cut])


class Contest:
    """The launches of both programs for one operation, on one number of ranks."""

    def __init__(self, args, name, ranks):
        self.args, self.name, self.ranks = args, name, ranks
        self.factor = OPERATIONS[name](ranks)
        self.burst = args.n or (BROADCAST_BURST if name == "broadcast" else USUAL_BURST)
        self.pairs = []  # by side and size: the bus bandwidth of each burst, in and out of place

    def sizes(self):
        return sorted(self.pairs[0][OURS])

    def rates(self, side, size):
        return [rate for pair in self.pairs for rate in pair[side][size]]

    def cycles(self):
        if not self.pairs:
            return 1
        first = self.pairs[0][THEIRS]
        one_s = sum(self.factor * size / rate for size in first for rate in first[size])
        return max(1, round(START_S / (self.burst * one_s)))

    def launch(self, side):
        args = self.args
        program = [args.build.resolve() / f"{self.name}_perf"]
        if side == OURS:  # with one burst in each cycle, as in nccl-tests
            program = [BIN / "gemmscale", "links", self.name, "--iterations", 1, "--warmup", 0]
            program += ["--device", "cuda", "--share-gpu", "--bind", "launcher", "--format", "json"]
        program += ["-b", args.b, "-e", args.e, "-f", args.f, "-g", 1]
        program += ["-n", self.burst, "-N", self.cycles()]
        words = []
        for rank in range(self.ranks):
            words += [*([":", "-np", 1] if rank else []), *set_up(rank, self.ranks), *program]
        lines = output(*words, ranks=1, settings=ENVIRONMENT).splitlines()
        bursts = defaultdict(list)
        for size, rate in (
            read_links(lines) if side == OURS else read_nccl_tests(lines, self.factor)
        ):
            bursts[size].append(rate)
        if not bursts:
            sys.exit(f"{side} printed no result for {self.name}:\n" + "\n".join(lines))
        rates = (f"{typical(rates) / 1e9:.3f}" for rates in bursts.values())
        print(f"  {self.ranks} ranks {self.name:15}{side:11}", *rates, flush=True)
        return bursts

    def run_pair(self):
        order = (OURS, THEIRS) if len(self.pairs) % 2 else (THEIRS, OURS)
        pair = {side: self.launch(side) for side in order}
        if odd := set(pair[OURS]) ^ set(pair[THEIRS]):
            sys.exit(f"the sizes of {self.name} differ in {sorted(odd)}")
        self.pairs.append(pair)

    def gain_of_a_pair(self):
        """How much another would lower the largest variance. The ratio itself plays no part."""
        scatter = max(
            sum(
                statistics.variance(map(math.log, self.rates(side, size)))
                for side in (OURS, THEIRS)
            )
            for size in self.sizes()
        )
        return scatter / len(self.pairs) - scatter / (len(self.pairs) + 1)

    def compare(self, size):
        """Prints a line of the table, and returns its ratio."""
        ours, theirs = (typical(self.rates(side, size)) for side in (OURS, THEIRS))
        each = [typical(pair[OURS][size]) / typical(pair[THEIRS][size]) for pair in self.pairs]
        error = statistics.stdev(map(math.log, each)) / math.sqrt(len(each))
        own = [typical(pair[THEIRS][size]) for pair in self.pairs]
        print(
            f"{self.ranks:5} {self.name:15}{size:10}{len(each):6}{ours / 1e9:8.3f}"
            f"{theirs / 1e9:11.3f}{ours / theirs:7.2f}{error:7.2f}{max(own) / min(own):7.2f}"
        )
        return ours / theirs


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder of an nccl-tests built with MPI=1")
    parser.add_argument("--ranks", type=int, nargs="+", default=[2, 4])
    parser.add_argument("--operations", nargs="+", choices=OPERATIONS, default=list(OPERATIONS))
    parser.add_argument("-b", default="1M", help="the first size")
    parser.add_argument("-e", default="16M", help="the last size")
    parser.add_argument("-f", default="4", help="the factor between sizes")
    parser.add_argument("-n", type=int, help="the operations in a burst: 20, or 100 broadcasts")
    parser.add_argument("--seconds", type=float, default=500, help="the time to aim at")
    args = parser.parse_args()
    for name in args.operations:
        if not (args.build / f"{name}_perf").is_file():
            parser.error(f"{args.build} has no {name}_perf; give nccl-tests' build folder")
    if not IN_TURN.is_file():
        parser.error(f"{IN_TURN} is missing; build with -DGEMMSCALE_TESTS=ON")

    start = time.monotonic()
    contests = [Contest(args, name, ranks) for ranks in args.ranks for name in args.operations]
    print("Each launch, with its bus GB/s at each size:")
    for contest in contests * FEWEST_PAIRS:
        contest.run_pair()
    while time.monotonic() < start + args.seconds:
        max(contests, key=Contest.gain_of_a_pair).run_pair()

    print(f"\nranks operation           bytes pairs{OURS:>8}{THEIRS:>11}  ratio  error spread")
    every = [(size, one.compare(size)) for one in contests for size in one.sizes()]
    ratios = [ratio for size, ratio in every if size >= SMALLEST]
    print("\n'error' is the ratio's standard error, from the scatter of the pairs.")
    print("'spread' is nccl-tests' quickest launch over its slowest.")
    print(f"The sizes are the same. It took {time.monotonic() - start:.0f} s.")
    if not ratios:
        sys.exit("no size reaches 1 MiB; raise -e")
    within = sum(abs(one - 1) <= TOLERANCE for one in ratios)
    print(
        f"From 1 MiB up, {within} of {len(ratios)} ratios, of both placements together, are within"
        f" {TOLERANCE:.0%}: {min(ratios):.2f} to {max(ratios):.2f},"
        f" with a geometric mean of {statistics.geometric_mean(ratios):.3f}."
    )
    sys.exit(within < len(ratios))


if __name__ == "__main__":
    main()
