#!/usr/bin/env python3
"""`plan --from` beside measurements, on the nodes of test/slurm-sandbox. It needs root.

The model is calibrated on one and two nodes at one link rate. It then predicts other sizes and
shapes, other rates, and more nodes. Those outnumber the cores of a small machine, so they run only
at rates at which the link is the limit.
"""

import argparse
import json
import statistics
import tempfile

import sandbox
from common import BIN, gemm_cases, output, plan_of

MBIT = 1e6 / 8
CALIBRATION = 1000 * MBIT, [1, 2], [(n, n, n) for n in (512, 1024, 2048)]
TRIALS = [
    (1000 * MBIT, [1, 2], [(1500, 1500, 1500), (2800, 2800, 2800), (6000, 700, 1300)]),
    (2500 * MBIT, [2], [(1800, 1800, 1800), (600, 600, 12000), (900, 5000, 1400)]),
    (400 * MBIT, [2], [(1300, 1300, 1300), (2600, 2600, 2600), (3000, 3000, 500)]),
    (200 * MBIT, [3, 4, 6], [(900, 900, 900), (2000, 600, 1200)]),
    (80 * MBIT, [4, 8], [(700, 700, 700), (500, 500, 3000)]),
]
COMMON = ["--device", "host", "--type", "f64"]


def measure(ranks, shapes, iterations, *options):
    cases = [dict(zip("mnk", shape, strict=True)) for shape in shapes]
    timing = "--warmup", 1, "--iterations", iterations
    return gemm_cases(cases, *COMMON, *timing, *options, ranks=ranks)


def predict(folder, row, link):
    """Of the plan that ran, which under other rates need not be the one that `plan` favours."""
    same = [f"--{key}={row[key]}" for key in ("grid", "algorithm", "panel")]
    same += [f"-{key}{row[key]}" for key in "mnk"]
    command = ["plan", "--ranks", row["ranks"], "--from", folder, *link, "--format", "json"]
    return json.loads(output(BIN / "gemmscale", *command, "--", "gemm", *COMMON, *same))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--iterations", type=int, default=7)
    args = parser.parse_args()
    sandbox.enter(nodes=max(max(counts) for _, counts, _ in TRIALS))
    errors = []
    with tempfile.TemporaryDirectory() as folder:
        base, counts, shapes = CALIBRATION
        sandbox.set_rate(base)
        for ranks in counts:
            measure(ranks, shapes, args.iterations, "-o", f"{folder}/{ranks}.h5")
        print("Mbit/s ranks  measured s  predicted s   error  case and plan")
        for rate, counts, shapes in TRIALS:
            sandbox.set_rate(rate)
            link = [] if rate == base else ["--link-bandwidth", rate]
            for ranks in counts:
                for row in measure(ranks, shapes, args.iterations, "--no-bounds"):
                    predicted = predict(folder, row, link)["time_s"]
                    errors.append(predicted / row["time_s"] - 1)
                    print(
                        f"{rate / MBIT:6.0f} {ranks:5} {row['time_s']:11.3f} {predicted:12.3f}"
                        f" {errors[-1]:+7.1%}  {row['extents']}  {plan_of(row)}"
                    )
    sizes = [abs(error) for error in errors]
    print(
        f"{len(sizes)} cases: median error {statistics.median(sizes):.1%}, worst {max(sizes):.1%}"
    )


if __name__ == "__main__":
    main()
