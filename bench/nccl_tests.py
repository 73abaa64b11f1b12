#!/usr/bin/env python3
"""`gemmscale links` beside nccl-tests, with the same flags, on ranks that share one GPU.

Both get the same set-up. Each rank has cores of its own, takes its turn on the GPU in the ring's
order, and poses as a host of its own, so NCCL uses sockets over the loopback. The programs
alternate, for as many cycles as fit the time. It exits with 1 if the sizes differ, or a bus
bandwidth by over 10%.
"""

import argparse
import json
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
# These wait for the GPU's time slices, and hardly vary. A broadcast flows at the sockets' pace,
# which varies by a fifth from burst to burst, so it gets launches and cycles of its own.
*RINGS, NOISY = OPERATIONS
NOISY_SHARE = 0.45  # of the time that the launches leave
IN_TURN = BIN / "libin-turn.so"
ENVIRONMENT = {
    "NCCL_SOCKET_IFNAME": "lo",
    "NCCL_TESTS_DEVICE": "0",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "PRTE_MCA_hwloc_default_binding_policy": "none",
}
ITERS, UNTIMED, CASE_S = 20, 3, 0.01  # for each size, placement and cycle
CORES, MOST_CYCLES = 4, 40
TOLERANCE, SMALLEST = 0.1, 2**20
OURS, THEIRS = "links", "nccl-tests"


class Burst(NamedTuple):
    in_place: bool
    rate: float  # the bus bandwidth
    pace: float  # that of its launch and operation, at the first size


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
        self.cycle_s = {}  # by operation
        self.overheads = []  # of our launches, beyond their cycles

    def launch(self, side, names, cycles):
        args, start = self.args, time.monotonic()
        program = [args.build.resolve() / f"{names[0]}_perf"]
        if side == OURS:  # with one burst in each cycle, as in nccl-tests
            program = [BIN / "gemmscale", "links", *names, "--iterations", 1, "--warmup", 0]
            program += ["--device", "cuda", "--share-gpu", "--bind", "launcher", "--format", "json"]
        program += ["-b", args.b, "-e", args.e, "-f", args.f, "-g", 1, "-n", ITERS, "-N", cycles]
        words = []
        for rank in range(self.ranks):
            words += [*([":", "-np", 1] if rank else []), *set_up(rank, self.ranks), *program]
        lines = output(*words, ranks=1, settings=ENVIRONMENT).splitlines()
        read = read_links(lines) if side == OURS else read_nccl_tests(lines, names[0], self.ranks)
        found = list(read)

        seconds, firsts = time.monotonic() - start, []
        for name in names:
            operation, factor = OPERATIONS[name]
            own = [burst for burst in found if burst[0][0] == operation]
            if not own:
                sys.exit(f"{side} printed no result for {name}:\n" + "\n".join(lines))
            times = [factor(self.ranks) * key[1] / rate for key, _, rate in own]
            self.cycle_s[name] = sum((ITERS + UNTIMED) * one + CASE_S for one in times) / cycles
            pace = typical([rate for key, _, rate in own if key == own[0][0]])
            firsts.append(f"{name} {pace / 1e9:.3f}")
            for key, in_place, rate in own:
                self.bursts[side][key].append(Burst(in_place, rate, pace))
        self.overheads.append(seconds - cycles * self.cost(names))
        print(f"  {side:10} {cycles:2} cycles, {seconds:4.1f} s:", ", ".join(firsts), flush=True)

    def cost(self, names):
        return sum(self.cycle_s[name] for name in names)

    def cycles(self, seconds, cycle_s):
        return max(1, min(MOST_CYCLES, int(seconds / cycle_s)))

    def spare_s(self, deadline, launches):
        return deadline - time.monotonic() - launches * statistics.median(self.overheads)

    def run(self, deadline):
        print(f"\n{self.ranks} ranks. Each launch, with its GB/s at the first size:")
        self.launch(OURS, list(OPERATIONS), 1)
        spare_s = self.spare_s(deadline, len(RINGS) + 5)
        noisy = self.cycles(NOISY_SHARE * spare_s, 4 * self.cost([NOISY]))
        for side in THEIRS, OURS:
            self.launch(side, [NOISY], noisy)
        spare_s = self.spare_s(deadline, len(RINGS) + 3) - 2 * noisy * self.cost([NOISY])
        cycles = self.cycles(spare_s + self.cost(RINGS), 2.1 * self.cost(RINGS))
        for name in RINGS:
            self.launch(THEIRS, [name], cycles)
        if cycles > 1 and self.spare_s(deadline, 1) > self.cost(RINGS):
            most = self.cycles(self.spare_s(deadline, 1), self.cost(RINGS))
            self.launch(OURS, RINGS, min(most, cycles - 1))
        if (spare_s := self.spare_s(deadline, 2)) > 2 * self.cost([NOISY]):
            noisy = self.cycles(spare_s, 2 * self.cost([NOISY]))
            for side in OURS, THEIRS:
                self.launch(side, [NOISY], noisy)

    def alike(self, key):
        """Our bursts. Another order of turns changes a launch's pace by half or more, so where only
        some of our launches had that of nccl-tests' launch, they alone are comparable."""
        ours, pace = self.bursts[OURS][key], self.bursts[THEIRS][key][0].pace
        alike = [burst for burst in ours if 0.8 < burst.pace / pace < 1.25]
        return alike if alike and key[0] != NOISY and self.ranks > 2 else ours

    def compare(self):
        """Prints the table, and returns the ratios that count."""
        ours, theirs = self.bursts[OURS], self.bursts[THEIRS]
        if sorted(ours) != sorted(theirs):
            sys.exit(f"the sizes differ in {sorted(set(ours) ^ set(theirs))}")
        print(f"{'':25}{'bus GB/s (bursts)':^28}{'links / nccl-tests':^21}{'against itself':^16}")
        print(f"{'operation':15}{'bytes':>10}{OURS:>14}{THEIRS:>14}", end="")
        print("".join(f"{name:>7}" for name in ("both", "out", "in", "links", "theirs")))
        ratios, left_out = [], 0
        for key in sorted(theirs):
            sides = self.alike(key), theirs[key]
            left_out += len(ours[key]) - len(sides[0])
            both = ratio(*sides)
            placed = [
                ratio(*([burst for burst in side if burst.in_place == in_place] for side in sides))
                for in_place in (False, True)
            ]
            halves = [ratio(side[: len(side) // 2], side[len(side) // 2 :]) for side in sides]
            rates = [f"{typical([b.rate for b in side]) / 1e9:.3f} ({len(side)})" for side in sides]
            print(f"{key[0]:15}{key[1]:10}{rates[0]:>14}{rates[1]:>14}", end="")
            print(
                "".join(f"{one:7.2f}" if one else f"{'-':>7}" for one in (both, *placed, *halves))
            )
            ratios += [both] if key[1] >= SMALLEST else []
        if left_out:
            print(f"The turns on the GPU were not held in order: {left_out} bursts are left out.")
        sys.stdout.flush()
        return ratios


def ratio(first, second):
    if not (first and second):
        return None
    return typical([b.rate for b in first]) / typical([b.rate for b in second])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder of an nccl-tests built with MPI=1")
    parser.add_argument("--ranks", type=int, nargs="+", default=[2, 4])
    parser.add_argument("-b", default="1M", help="the first size")
    parser.add_argument("-e", default="16M", help="the last size")
    parser.add_argument("-f", default="4", help="the factor between sizes")
    parser.add_argument("--seconds", type=float, default=140, help="the time to aim at")
    args = parser.parse_args()
    for name in OPERATIONS:
        if not (args.build / f"{name}_perf").is_file():
            parser.error(f"{args.build} has no {name}_perf; give nccl-tests' build folder")
    if not IN_TURN.is_file():
        parser.error(f"{IN_TURN} is missing; build with -DGEMMSCALE_TESTS=ON")

    start, ratios = time.monotonic(), []
    weights = [ranks + 6 for ranks in args.ranks]  # most of the time goes to starting
    for done, ranks in enumerate(args.ranks, 1):
        contest = Contest(args, ranks)
        contest.run(start + args.seconds * sum(weights[:done]) / sum(weights))
        ratios += contest.compare()
    print("\n'Against itself' is a program's first half of bursts over its second: the noise.")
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
