#!/usr/bin/env python3
"""gemmscale beside cuBLASMp, on ranks that share one GPU, over P2P and over sockets.

The cases are a square product and the three patterns of tensor parallelism, in f64 and bf16. Every
result is checked. cuBLASMp searches for its best setting, and runs in several environments while
time is left. gemmscale runs as often, with its defaults and as many connections to the GPU. The
fastest of each counts. P2P needs NCCL 2.30.3.

Sharing a GPU favours whoever waits without kernels, so these are no figures for a cluster.
"""

import argparse
import itertools
import json
import statistics
import subprocess
import sys
import tempfile
import threading
import time

from common import BIN, cases_file, environment, launcher

PATHS = {"P2P": [], "sockets": ["--interconnect", "tcp-only"]}
# With one connection, a stream that waits gives up its turn on the GPU.
ONE_CONNECTION = {"CUDA_DEVICE_MAX_CONNECTIONS": "1"}
# For cuBLASMp, whose best differs by case. Over sockets, NCCL's own CTAs take twice as long as 8.
ENVIRONMENTS = [
    ("P2P", {}),
    ("P2P", {"NCCL_MAX_CTAS": "8", **ONE_CONNECTION}),
    ("P2P", {"NCCL_MAX_CTAS": "8"}),
    ("sockets", {"NCCL_MIN_CTAS": "8", **ONE_CONNECTION}),
    ("sockets", {"NCCL_MIN_CTAS": "8"}),
    ("P2P", ONE_CONNECTION),
]
TIMING = ["--warmup", 1, "--iterations", 5, "--max-time", 1.4, "--no-bounds", "--timeout", 15]
LEAST_S = 6  # a launch needs about this long to give its first row
CLOSING_S = 6


def cases_of(n):
    """The patterns are a transformer's MLP: at n = 16384, that of Llama 70B on 4096 tokens."""
    tokens, hidden, ffn = n // 4, n // 2, 7 * n // 4
    cases = [{"name": f"square-{kind}", "type": kind, "n": n} for kind in ("bf16", "f64")]
    for kind in "bf16", "f64":
        for pattern in "gather-gemm", "gemm-scatter", "gemm-allreduce":
            columns, depth = (ffn, hidden) if pattern == "gather-gemm" else (hidden, ffn)
            sizes = {"m": tokens, "n": columns, "k": depth, "op": "NT", "pattern": pattern}
            narrow = {"out-type": kind} if kind == "bf16" else {}
            cases.append({"name": f"{pattern}-{kind}", "type": kind, **sizes, **narrow})
    return cases


def launch(args, cases, options, settings, deadline):
    """Yields the rows of one launch as they come, until it ends or the deadline passes."""
    with tempfile.TemporaryDirectory() as folder, cases_file(cases) as file:
        command = [*launcher(args.ranks), BIN / "gemmscale", "gemm", "--cases", file, *options]
        command += ["--device", "cuda", "--share-gpu", "--format", "json", "--verbose", *TIMING]
        print("$", *command, settings, file=args.log, flush=True)
        with subprocess.Popen(
            list(map(str, command)),
            cwd=folder,
            env=environment(settings),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=args.log,
            text=True,
        ) as process:
            # The launcher passes the signal on to its ranks, which a kill would leave running.
            timer = threading.Timer(deadline - time.monotonic(), process.terminate)
            timer.start()
            lines = (line for line in process.stdout if line.startswith("{"))
            for line in itertools.islice(lines, len(cases)):
                print(line, end="", file=args.log, flush=True)
                yield json.loads(line)
            try:
                process.wait(CLOSING_S)
            except subprocess.TimeoutExpired:
                print("  the launch did not end after its last row", flush=True)
                process.terminate()
            timer.cancel()


def rows_despite_failures(args, cases, options, settings, deadline):
    """Yields rows. After a launch that broke off, the next starts behind the case that broke it.

    If that was a pattern of cuBLASMp, it and those that are left get another try without overlap.
    """
    left = list(cases)
    while left and deadline - time.monotonic() > LEAST_S:
        for row in launch(args, left, options, settings, deadline):
            left = [case for case in left if case["name"] != row["name"]]
            yield row
        if not left or time.monotonic() >= deadline:
            break
        print(f"  {left[0]['name']} broke off the launch with {' '.join(options)}", flush=True)
        if "cublasmp" in options and "pattern" in left[0] and "overlap" not in left[0]:
            left = [case | {"overlap": "off"} if "pattern" in case else case for case in left]
        else:
            left = left[1:]


def is_good(row):
    return row["status"] == "ok" and row["verified"] is True


def show(row):
    seconds = f"{row['time_s']:.4f} s" if row["time_s"] else "no time"
    verdict = "" if is_good(row) else f"NOT COUNTED ({row['status']})"
    chosen = (row[name] for name in ("transport", "algorithm", "grid", "block", "settings"))
    said = [seconds, *chosen, row["path_intra"], verdict, row["note"]]
    print(f"  {row['name']:20} {row['engine']:9}", *filter(None, said), flush=True)


def summarise(best, cases):
    """Returns whether every case has both times."""
    ratios = []
    print(f"{'path':8} {'case':20} {'cuBLASMp, s':>12} {'gemmscale, s':>13} {'our speed':>10}")
    for path in PATHS:
        for case in cases:
            theirs, ours = (
                best.get((path, case["name"], one)) for one in ("cublasmp", "gemmscale")
            )
            if not (theirs and ours):
                print(f"{path:8} {case['name']:20} not compared")
                continue
            ratios.append(theirs["time_s"] / ours["time_s"])
            times = f"{theirs['time_s']:12.4f} {ours['time_s']:13.4f} {ratios[-1]:10.2f}"
            held_back = " (cuBLASMp without overlap)" * (
                "overlap=off" in (theirs["settings"] or "")
            )
            print(f"{path:8} {case['name']:20} {times}{held_back}")
    total = len(PATHS) * len(cases)
    if ratios:
        mean = statistics.geometric_mean(ratios)
        print(f"{len(ratios)} of {total} cases: geometric mean {mean:.2f}, least {min(ratios):.2f}")
    sys.stdout.flush()
    return len(ratios) == total


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-n", type=int, default=16384, help="of the square; the others follow")
    parser.add_argument("--ranks", type=int, default=4)
    parser.add_argument("--seconds", type=float, default=300, help="for the whole run")
    parser.add_argument(
        "--log", type=argparse.FileType("a"), default=sys.stderr, help="for the launches' output"
    )
    args = parser.parse_args()
    cases, best, start = cases_of(args.n), {}, time.monotonic()

    def measure(path, engine, settings):
        print(f"{path}, {engine}, at {time.monotonic() - start:.0f} s", *settings, flush=True)
        options, deadline = ["--engine", engine, *PATHS[path]], start + args.seconds
        for row in rows_despite_failures(args, cases, options, settings, deadline):
            show(row)
            key = path, row["name"], engine
            if is_good(row) and (key not in best or row["time_s"] < best[key]["time_s"]):
                best[key] = row

    # The sockets' rate drifts, so each of cuBLASMp's launches has one of ours beside it.
    for path, settings in ENVIRONMENTS:
        measure(path, "gemmscale", dict(settings.items() & ONE_CONNECTION.items()))
        measure(path, "cublasmp", settings)
    sys.exit(0 if summarise(best, cases) else 1)


if __name__ == "__main__":
    main()
