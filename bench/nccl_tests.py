#!/usr/bin/env python3
"""`gemmscale links` beside nccl-tests, with the same flags, on ranks that share one GPU.

Both get the same set-up. Each rank has cores of its own, takes its turn on the GPU in the ring's
order, and poses as a host of its own, so NCCL uses sockets over the loopback. Both run every size
once, and the rest of the time goes to the sizes whose bursts scatter. The sockets' rate drifts, so
the broadcast gets two launches of each, in the order ABBA. It exits with 1 if the sizes differ, or
a bus bandwidth by over 10%.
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
from typing import NamedTuple

from common import BIN, output

# nccl-tests' name, ours, and the bus bandwidth over the algorithm's on n ranks.
OPERATIONS = {
    "all_reduce": ("all-reduce", lambda n: 2 * (n - 1) / n),
    "all_gather": ("all-gather", lambda n: (n - 1) / n),
    "reduce_scatter": ("reduce-scatter", lambda n: (n - 1) / n),
    "sendrecv": ("send-receive", lambda n: 1),
    "broadcast": ("broadcast", lambda n: 1),
}
# Small messages wait for the GPU's time slices, and hardly vary. Large ones, and every broadcast,
# flow at the sockets' pace, which varies by a fifth from burst to burst.
FLOWING, ONE_PLACEMENT = "broadcast", "sendrecv"
STEADY = 1.03  # the most that a size's quickest burst may be over its slowest, to need no more
IN_TURN = BIN / "libin-turn.so"
ENVIRONMENT = {
    "NCCL_SOCKET_IFNAME": "lo",
    "NCCL_TESTS_DEVICE": "0",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "PRTE_MCA_hwloc_default_binding_policy": "none",
}
UNTIMED, CASE_S = 4, 0.02  # for each size, placement and cycle
PACING, TAIL = 10, 200  # the further operations that `links` runs where one is short
CORES, MAX_CYCLES = 4, 400
TOLERANCE, SMALLEST = 0.1, 2**20
OURS, THEIRS = "links", "nccl-tests"


class Burst(NamedTuple):
    in_place: bool
    rate: float  # the bus bandwidth


class Job(NamedTuple):
    """Operations that get as many cycles, from the size of this index up."""

    names: list[str]
    first: int

    def rounds(self):
        return 2 if FLOWING in self.names else 1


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
        yield (row["operation"], row["bytes"]), row["in_place"], row["bus_bandwidth"]


def read_nccl_tests(lines, name, ranks):
    """The printed bandwidth has too few digits, so it only confirms the one from the time."""
    operation, factor = OPERATIONS[name]
    for words in map(str.split, lines):
        if len(words) != 13 or not words[0].isdigit():
            continue
        for in_place, (micros, _, printed, wrong) in enumerate((words[5:9], words[9:])):
            rate = factor(ranks) * int(words[0]) / (float(micros) * 1e-6)
            if abs(rate - float(printed) * 1e9) > 0.01 * max(1e9, rate):
                sys.exit(f"{name}_perf has another bus bandwidth than we take it to: {words}")
            if wrong != "N/A":  # it cannot send and receive in place
                yield (operation, int(words[0])), bool(in_place), rate


def typical(rates):
    """From the mean time of the middle bursts. Time slices make steps, on which a median jumps."""
    cut = len(rates) // 5
    return statistics.harmonic_mean(sorted(rates)[cut : len(rates) - cut])


class Contest:
    """The launches of both programs on one number of ranks."""

    def __init__(self, args, ranks):
        self.args, self.ranks = args, ranks
        # By side, by operation and size: each burst in turn.
        self.bursts = {OURS: defaultdict(list), THEIRS: defaultdict(list)}
        self.overheads = []  # of launches, beyond their cycles

    def keys(self, name):
        return sorted(key for key in self.bursts[OURS] if key[0] == OPERATIONS[name][0])

    def cycle_s(self, job, sides=(OURS, THEIRS)):
        seconds = dict.fromkeys((OURS, THEIRS), 0)
        for name in job.names:
            for key in self.keys(name)[job.first :]:
                rate = typical([burst.rate for burst in self.bursts[OURS][key]])
                one_s = OPERATIONS[name][1](self.ranks) * key[1] / rate
                burst_s = (self.args.n + UNTIMED) * one_s + CASE_S
                more_s = one_s * (TAIL * (one_s < 1e-3) + PACING * (one_s < 1e-2))
                seconds[OURS] += placements(name) * (burst_s + more_s)
                seconds[THEIRS] += 2 * burst_s  # it also runs the placement that it cannot check
        return sum(seconds[side] for side in sides)

    def launch(self, side, job, cycles):
        args, names, start = self.args, job.names, time.monotonic()
        program = [args.build.resolve() / f"{names[0]}_perf"]
        if side == OURS:  # with one burst in each cycle, as in nccl-tests
            program = [BIN / "gemmscale", "links", *names, "--iterations", 1, "--warmup", 0]
            program += ["--device", "cuda", "--share-gpu", "--bind", "launcher", "--format", "json"]
        first = self.keys(FLOWING)[job.first][1] if job.first else args.b  # which is not rounded
        program += ["-b", first, "-e", args.e, "-f", args.f, "-g", 1, "-n", args.n, "-N", cycles]
        words = []
        for rank in range(self.ranks):
            words += [*([":", "-np", 1] if rank else []), *set_up(rank, self.ranks), *program]
        lines = output(*words, ranks=1, settings=ENVIRONMENT).splitlines()
        read = read_links(lines) if side == OURS else read_nccl_tests(lines, names[0], self.ranks)
        found = list(read)

        seconds, lasts = time.monotonic() - start, []
        for name in names:
            own = [burst for burst in found if burst[0][0] == OPERATIONS[name][0]]
            if not own:
                sys.exit(f"{side} printed no result for {name}:\n" + "\n".join(lines))
            rate = typical([rate for key, _, rate in own if key == own[-1][0]])
            lasts.append(f"{name} {rate / 1e9:.3f}")
        for key, in_place, rate in found:
            self.bursts[side][key].append(Burst(in_place, rate))
        self.overheads.append(max(0, seconds - cycles * self.cycle_s(job, [side])))
        said = f"  {side:10} {self.ranks} ranks, {cycles:2} cycles, {seconds:4.1f} s:"
        print(said, ", ".join(lasts), flush=True)

    def launch_each(self, job, cycles, sides):
        """nccl-tests has a program for each operation."""
        for side in sides:
            for names in [job.names] if side == OURS else [[name] for name in job.names]:
                self.launch(side, Job(names, job.first), cycles)

    def first_unsteady(self, name):
        for index, key in enumerate(self.keys(name)):
            rates = [burst.rate for side in self.bursts.values() for burst in side.get(key, [])]
            if name == FLOWING or max(rates) > STEADY * min(rates):
                return index
        return len(self.keys(name)) - 1

    def jobs(self):
        alike = defaultdict(list)
        for name in self.args.operations:
            alike[self.first_unsteady(name), placements(name), name == FLOWING].append(name)
        return sorted((Job(names, key[0]) for key, names in alike.items()), key=self.cycle_s)

    def weight(self, job):
        """Shares of the time in proportion to this make the sum of the variances least."""
        variance = sum(len(self.keys(one)[job.first :]) / placements(one) for one in job.names)
        return math.sqrt(self.cycle_s(job) * variance)

    def starts_s(self, job):
        return job.rounds() * (len(job.names) + 1) * statistics.median(self.overheads)

    def run_once(self):
        names = self.args.operations
        self.launch(OURS, Job(names, 0), 1)
        self.launch_each(Job([name for name in names if name != FLOWING], 0), 1, [THEIRS])

    def compare(self):
        """Prints the table, and returns the ratios that count."""
        if odd := set(self.bursts[OURS]) ^ set(self.bursts[THEIRS]):
            sys.exit(f"the sizes differ in {sorted(odd)}")
        title = f"{self.ranks} ranks"
        print(f"\n{title:25}{'bus GB/s (bursts)':^28}{'links / nccl-tests':^28}")
        print(f"{'operation':15}{'bytes':>10}{OURS:>14}{THEIRS:>14}", end="")
        print("".join(f"{name:>7}" for name in ("both", "error", "out", "in")))
        ratios = []
        for key in sorted(self.bursts[THEIRS]):
            sides = self.bursts[OURS][key], self.bursts[THEIRS][key]
            both = ratio(*sides)
            placed = [
                ratio(*([burst for burst in side if burst.in_place == in_place] for side in sides))
                for in_place in (False, True)
            ]
            rates = [f"{typical([b.rate for b in side]) / 1e9:.3f} ({len(side)})" for side in sides]
            print(f"{key[0]:15}{key[1]:10}{rates[0]:>14}{rates[1]:>14}", end="")
            figures = both, error(*sides), *placed
            print("".join(f"{'-':>7}" if one is None else f"{one:7.2f}" for one in figures))
            ratios += [both] if key[1] >= SMALLEST else []
        return ratios


def repeat_unsteady(contests, deadline):
    waiting = [(contest, job) for contest in contests for job in contest.jobs()]
    while waiting:
        spare_s = deadline - time.monotonic() - sum(one.starts_s(job) for one, job in waiting)
        weights = [one.weight(job) for one, job in waiting]
        contest, job = waiting.pop(0)
        cycles = min(MAX_CYCLES, round(spare_s * weights[0] / sum(weights) / contest.cycle_s(job)))
        if cycles > 0 or FLOWING in job.names:  # which nccl-tests has yet to run
            for turn in range(len(waiting), len(waiting) + job.rounds()):
                sides = (OURS, THEIRS) if turn % 2 else (THEIRS, OURS)
                contest.launch_each(job, max(1, cycles // job.rounds()), sides)


def placements(name):
    return 1 if name == ONE_PLACEMENT else 2


def error(*sides):
    if min(map(len, sides)) < 2:
        return None
    logs = [[math.log(burst.rate) for burst in side] for side in sides]
    return math.sqrt(sum(statistics.variance(side) / len(side) for side in logs))


def ratio(first, second):
    if not (first and second):
        return None
    return typical([b.rate for b in first]) / typical([b.rate for b in second])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder of an nccl-tests built with MPI=1")
    parser.add_argument("--ranks", type=int, nargs="+", default=[2, 4])
    parser.add_argument("--operations", nargs="+", choices=OPERATIONS, default=list(OPERATIONS))
    parser.add_argument("-b", default="1M", help="the first size")
    parser.add_argument("-e", default="16M", help="the last size")
    parser.add_argument("-f", default="4", help="the factor between sizes")
    parser.add_argument("-n", type=int, default=20, help="the operations in a burst")
    parser.add_argument("--seconds", type=float, default=150, help="the time to aim at")
    args = parser.parse_args()
    for name in args.operations:
        if not (args.build / f"{name}_perf").is_file():
            parser.error(f"{args.build} has no {name}_perf; give nccl-tests' build folder")
    if not IN_TURN.is_file():
        parser.error(f"{IN_TURN} is missing; build with -DGEMMSCALE_TESTS=ON")

    start, contests = time.monotonic(), [Contest(args, ranks) for ranks in args.ranks]
    print("Each launch, with its GB/s at the last size:")
    for contest in contests:
        contest.run_once()
    repeat_unsteady(contests, start + args.seconds)
    ratios = [one for contest in contests for one in contest.compare()]
    print("\n'Error' is the ratio's standard error, from the scatter of the bursts.")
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
