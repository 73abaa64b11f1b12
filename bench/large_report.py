"""Times `report` on made-up result files of a large job, and prints its peak memory.

python bench/large_report.py [--ranks 4096] [--iterations 100] [--cases 50] [--keep DIR]
python bench/large_report.py --series 5000

With --series, it times a sweep of that many sizes, and one of a tenth as many: on one rank, and
then on one and two ranks. It fails if the larger takes over 12 times as long.
"""

import argparse
import multiprocessing
import os
import sys
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "analysis/tests"))
import figure_cases
import synthetic

RANKS_PER_NODE = 4
MAX_GROWTH = 12
TYPES = ("f64", "f32", "tf32", "f16", "bf16")


def make_case(random, ranks, iterations, number):
    n = 65536 + 4096 * (number // len(TYPES))
    element = TYPES[number % len(TYPES)]
    teraflop = 2 * n**3 / 1e12
    alone = teraflop / 50 / ranks
    shape = (ranks, iterations)
    compute = alone * random.normal(1, 0.005, shape)
    pack = 0.02 * alone * random.normal(1, 0.02, shape)
    wait = alone * ranks / 16384 * random.uniform(0.9, 1, shape)
    total = compute + pack + wait
    comm = 0.5 * total
    datasets = {
        "total_s": total,
        "compute_s": compute,
        "pack_s": pack,
        "wait_s": wait,
        "comm_s": comm,
        "compute_only_s": np.median(compute + pack, axis=1),
        "comm_only_s": np.median(comm, axis=1),
        "local_tflops": random.normal(51, 0.2, ranks),
        "clock_hz": random.normal(1.7e9, 1e7, ranks),
        "power_w": random.normal(650, 10, ranks),
        "temperature_c": random.normal(60, 2, ranks),
        **dict.fromkeys(("throttle_reasons", "ecc_errors", "port_errors"), np.zeros(ranks)),
        "path_intra": np.full(ranks, b"p2p"),
        "path_inter": np.full(ranks, b"net/ib+gdr"),
        "interfaces": np.full(ranks, b"mlx5_0"),
    }
    return synthetic.case(
        ranks,
        samples=total.max(axis=0),
        teraflop=teraflop,
        datasets=datasets,
        type=element,
        problem=synthetic.problem(n, element),
        extents=f"m={n},n={n},k={n}",
        **dict.fromkeys("mnk", n),
        nodes=-(-ranks // RANKS_PER_NODE),
        path_intra="p2p",
        path_inter="net/ib+gdr",
        compute_only_s=datasets["compute_only_s"].max(),
        comm_only_s=datasets["comm_only_s"].max(),
        local_tflops=51.0,
        bytes_received=int(8 * n**2 / ranks**0.5),
        energy_j=650 * ranks * np.median(total),
    )


def make_file(path, ranks, iterations, cases):
    random = np.random.default_rng(ranks)
    synthetic.write(path, [make_case(random, ranks, iterations, n) for n in range(cases)])
    rank = np.arange(ranks)
    texts = {
        "host": [f"node{number:04d}" for number in rank // RANKS_PER_NODE],
        "gpu_name": ["Test GPU"] * ranks,
        "driver": ["1.0"] * ranks,
        "link_rates": ["mlx5_0 400 Gb/s"] * ranks,
    }
    with h5py.File(path, "r+") as file:
        for name, values in texts.items():
            file["ranks"].pop(name, None)
            file["ranks"].create_dataset(name, data=values, dtype=h5py.string_dtype())
        strides = np.array([1, RANKS_PER_NODE, 2 * RANKS_PER_NODE, ranks // 2])
        file["ranks/probe_peer"] = (rank[:, None] ^ strides) % ranks
        file["ranks/probe_latency_s"] = random.normal(5e-6, 1e-7, (ranks, 4))
        file["ranks/probe_bandwidth"] = random.normal(4e10, 4e8, (ranks, 4))


def make(function, *arguments):
    """In a process of its own, since a child's peak memory starts at its parent's."""
    maker = multiprocessing.Process(target=function, args=arguments)
    maker.start()
    maker.join()
    if maker.exitcode:
        sys.exit(1)


def report(folder):
    """The seconds that the report of `folder`/runs takes, and its use of resources."""
    command = [sys.executable, "-m", "gemmscale", "report", folder / "runs", "-o", folder / "out"]
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(sys.executable, command, os.environ), 0)
    if status:
        sys.exit(1)
    return time.perf_counter() - start, usage


def measure_sweeps(folder, most):
    lines, worst = [], 0
    for counts in ((1,), (1, 2)):
        times = []
        for series in (most // 10, most):
            place = folder / f"{series}-series-{len(counts)}"
            make(figure_cases.sweep, place / "runs", series, counts)
            seconds, usage = report(place)
            times.append((seconds, usage.ru_utime + usage.ru_stime))
            lines.append(
                f"{series:6} series on {list(counts)} ranks: {seconds:.1f} s "
                f"({times[-1][1]:.1f} s of CPU), {usage.ru_maxrss / 2**10:.0f} MiB"
            )
        wall, cpu = np.divide(times[1], times[0])
        lines.append(f"       {wall:.1f} times as long ({cpu:.1f} times the CPU)")
        worst = max(worst, wall)
    print(*lines, sep="\n")
    return int(worst > MAX_GROWTH)


def measure(folder, options):
    """Smaller jobs join the large one, so that the scaling figures and tables are made too."""
    counts = sorted({max(1, options.ranks // share) for share in (64, 16, 4, 1)})
    for ranks in counts:
        make(make_file, folder / f"runs/{ranks:05d}.h5", ranks, options.iterations, options.cases)
    seconds, usage = report(folder)
    stored = sum(path.stat().st_size for path in folder.glob("runs/*"))
    print(f"{options.cases} cases of {options.iterations} iterations on each of {counts} ranks")
    print(f"result files  {stored / 2**20:.0f} MiB")
    print(f"time          {seconds:.1f} s ({usage.ru_utime + usage.ru_stime:.1f} s of CPU)")
    print(f"peak memory   {usage.ru_maxrss / 2**10:.0f} MiB")
    print(f"page          {(folder / 'out/index.html').stat().st_size / 2**20:.1f} MiB")
    return 0


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--ranks", type=int, default=4096)
    parser.add_argument("--iterations", type=int, default=100)
    parser.add_argument("--cases", type=int, default=50)
    parser.add_argument("--series", type=int, help="time sweeps of sizes instead")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the files and the report")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        if options.series:
            return measure_sweeps(folder, options.series)
        return measure(folder, options)


if __name__ == "__main__":
    sys.exit(main())
