#!/usr/bin/env python3
"""Wall time of `gemmscale plan` for 65536 ranks, start-up included. It needs no GPU."""

import statistics
import time

from common import BIN, output

CASES = [
    "-n 1Mi --type bf16",
    "-n 1000003 --type fp8 --algorithm summa",
    "-m 4096 -n 4096 -k 1e9 --type f64",
    "-m 1 -n 2 -k 2",
]


def main():
    for case in CASES:
        options = f"--ranks 65536 -- gemm --device cuda --memory-limit 80Gi {case}".split()
        seconds = []
        for _ in range(5):
            start = time.perf_counter()
            output(BIN / "gemmscale", "plan", *options)
            seconds.append(time.perf_counter() - start)
        print(f"{statistics.median(seconds):.3f} s  {case}")


if __name__ == "__main__":
    main()
