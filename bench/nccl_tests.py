#!/usr/bin/env python3
"""`gemmscale links` beside nccl-tests, with the same flags, on ranks that share one GPU.

Both get the same environment: each rank poses as a host of its own, so NCCL uses sockets over the
loopback. `links` runs before and after nccl-tests' programs, and the medians of as many cycles as
fit the time are compared. It exits with 1 if the sizes differ, or a bus bandwidth by over 10%.
"""

import argparse
import json
import statistics
import sys
import time
from collections import defaultdict
from pathlib import Path

from common import BIN, output

# nccl-tests' name, ours, and the bus bandwidth over the algorithm's on n ranks.
OPERATIONS = {
    "all_reduce": ("all-reduce", lambda n: 2 * (n - 1) / n),
    "all_gather": ("all-gather", lambda n: (n - 1) / n),
    "reduce_scatter": ("reduce-scatter", lambda n: (n - 1) / n),
    "broadcast": ("broadcast", lambda n: 1),
    "sendrecv": ("send-receive", lambda n: 1),
}
ENVIRONMENT = {
    "NCCL_SOCKET_IFNAME": "lo",
    "NCCL_TESTS_DEVICE": "0",
    # NCCL's network thread would else share one core with the rank that waits for it.
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "PRTE_MCA_hwloc_default_binding_policy": "none",
}
AS_A_HOST = ["sh", "-c", 'NCCL_HOSTID="rank-$$" exec "$@"', "sh"]
ITERS, UNTIMED = 20, 4  # operations for each size, placement and cycle
MOST_CYCLES = 9
TOLERANCE, SMALLEST = 0.1, 2**20


def launch(program, args, ranks, cycles):
    flags = ["-b", args.b, "-e", args.e, "-f", args.f, "-g", 1, "-n", ITERS, "-N", cycles]
    return output(*AS_A_HOST, *program, *flags, ranks=ranks, settings=ENVIRONMENT).splitlines()


def run_links(args, ranks, cycles):
    """Each cycle has one burst, as in nccl-tests."""
    options = ["--device", "cuda", "--share-gpu", "--bind", "launcher", "--iterations", 1]
    program = [BIN / "gemmscale", "links", *OPERATIONS, *options, "--format", "json"]
    lines = launch(program, args, ranks, cycles)
    return [json.loads(line) for line in lines if line.startswith("{")]


def read_nccl_tests(lines, name, ranks):
    """The key and bus bandwidth of each result. The printed bandwidth has too few digits."""
    operation, factor = OPERATIONS[name]
    for words in map(str.split, lines):
        if len(words) != 13 or not words[0].isdigit():
            continue
        for in_place, (micros, _, printed, wrong) in enumerate((words[5:9], words[9:])):
            rate = factor(ranks) * int(words[0]) / (float(micros) * 1e-6)
            if abs(rate - float(printed) * 1e9) > 0.01 * max(1e9, rate):
                sys.exit(f"{name}_perf has another bus bandwidth than we take it to: {words}")
            if wrong != "N/A":  # it cannot send and receive in place
                yield (operation, int(words[0]), bool(in_place)), rate


def measure(args, ranks, deadline):
    """Bus bandwidths by operation, size and placement: ours, and those of nccl-tests."""
    start = time.monotonic()
    rows = run_links(args, ranks, 1)
    cycle_s = (ITERS + UNTIMED) * sum(row["time_s"] for row in rows)
    launch_s = max(0, time.monotonic() - start - cycle_s)
    left_s = deadline - time.monotonic() - (len(OPERATIONS) + 1) * launch_s
    cycles = max(1, min(MOST_CYCLES, int((left_s + cycle_s) / (2.3 * cycle_s))))

    ours, theirs = defaultdict(list), defaultdict(list)
    for name in OPERATIONS:
        lines = launch([args.build.resolve() / f"{name}_perf"], args, ranks, cycles)
        for key, rate in read_nccl_tests(lines, name, ranks):
            theirs[key].append(rate)
    if cycles > 1:
        rows += run_links(args, ranks, cycles - 1)
    for row in rows:
        ours[row["operation"], row["bytes"], row["in_place"]].append(row["bus_bandwidth"])
    print(f"\n{ranks} ranks on {rows[0]['device_name']}, {rows[0]['channels']} channels;", end=" ")
    print(f"GB/s as the median (least to most) of {cycles} cycles")
    return ours, theirs


def rates(values):
    return (
        f"{statistics.median(values) / 1e9:.3f} ({min(values) / 1e9:.3f}-{max(values) / 1e9:.3f})"
    )


def compare(ours, theirs):
    """Prints the table, and returns the ratios that count."""
    if sorted(ours) != sorted(theirs):
        sys.exit(f"the sizes differ in {sorted(set(ours) ^ set(theirs))}")
    print(f"{'operation':15}{'bytes':>10} place {'links':>22} {'nccl-tests':>22}  ratio")
    ratios = []
    for key in theirs:
        operation, size, in_place = key
        ratio = statistics.median(ours[key]) / statistics.median(theirs[key])
        ratios += [ratio] if size >= SMALLEST else []
        print(
            f"{operation:15}{size:10} {'in' if in_place else 'out':5}"
            f" {rates(ours[key]):>22} {rates(theirs[key]):>22} {ratio:6.2f}",
            flush=True,
        )
    return ratios


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder of an nccl-tests built with MPI=1")
    parser.add_argument("--ranks", type=int, nargs="+", default=[2, 4])
    parser.add_argument("-b", default="1M", help="the first size")
    parser.add_argument("-e", default="16M", help="the last size")
    parser.add_argument("-f", default="4", help="the factor between sizes")
    parser.add_argument("--seconds", type=float, default=135, help="the time to aim at")
    args = parser.parse_args()
    for name in OPERATIONS:
        if not (args.build / f"{name}_perf").is_file():
            parser.error(f"{args.build} has no {name}_perf; give nccl-tests' build folder")

    start, ratios = time.monotonic(), []
    for done, ranks in enumerate(args.ranks, 1):
        deadline = start + args.seconds * sum(args.ranks[:done]) / sum(args.ranks)
        ratios += compare(*measure(args, ranks, deadline))
    print(f"\nThe sizes are the same. It took {time.monotonic() - start:.0f} s.")
    if not ratios:
        sys.exit("no size reaches 1 MiB; raise -e")
    within = sum(abs(ratio - 1) <= TOLERANCE for ratio in ratios)
    print(
        f"From 1 MiB up, {within} of {len(ratios)} ratios are within {TOLERANCE:.0%}:"
        f" {min(ratios):.2f} to {max(ratios):.2f},"
        f" with a geometric mean of {statistics.geometric_mean(ratios):.3f}."
    )
    sys.exit(within < len(ratios))


if __name__ == "__main__":
    main()
