#!/usr/bin/env python3
"""One GPU with a tuning file beside the same without any, on shapes that were tuned and others.

Without --tuning it runs `gemmscale tune` first.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

from common import gemm, in_turn, rows_of

TUNED, OTHERS = [1024, 2048, 4096], [1536, 3000]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", type=Path, help="a file that has the tuned shapes already")
    parser.add_argument("--type", default="f64,f32,tf32,f16,bf16,fp8")
    parser.add_argument("--rounds", type=int, default=12)
    args = parser.parse_args()
    common = ["--device", "cuda", "--type", args.type]
    timing = ["--no-bounds", "--warmup", 20, "--noise", 0, "--max-time", 0.05]
    sizes = ",".join(map(str, TUNED + OTHERS))
    with tempfile.TemporaryDirectory() as folder:
        path = args.tuning.resolve() if args.tuning else Path(folder, "tuning.csv")
        if not args.tuning:
            rows_of("tune", "blas", *common, "-n", ",".join(map(str, TUNED)), "--tuning", path)
        runs = in_turn(
            args.rounds,
            lambda: gemm(*common, *timing, "-n", sizes, "--tuning", "none"),
            lambda: gemm(*common, *timing, "-n", sizes, "--tuning", path),
        )
    print(f"type      n  untuned us  tuned us  gain  tuning, on {runs[0][0][0]['device_name']}")
    gains = {"tuned": [], "other": []}
    for i, row in enumerate(runs[1][0]):
        plain, tuned = (statistics.median(run[i]["time_s"] for run in side) for side in runs)
        gains["tuned" if row["n"] in TUNED else "other"].append(plain / tuned)
        print(
            f"{row['type']:5} {row['n']:5} {plain * 1e6:11.1f} {tuned * 1e6:9.1f}"
            f" {plain / tuned:5.2f}  {row['tuning']}"
        )
    for name, values in gains.items():
        print(
            f"{name} shapes: gain {statistics.geometric_mean(values):.3f} as a geometric mean,"
            f" from {min(values):.3f} to {max(values):.3f}"
        )


if __name__ == "__main__":
    main()
