"""Writes logs in the layouts of nccl-tests and OSU, for a link of known latency and rate."""

import json
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import PROGRAM, run, words

RATE = "Bandwidth (MB/s)"
GPU = "Test GPU 9000"
SIZES = (1024, 1 << 20, 1 << 26, 1 << 30)
IN_PIECES = ("all_gather", "reduce_scatter", "alltoall", "gather", "scatter", "hypercube")
REDUCING = ("all_reduce", "reduce_scatter", "reduce", "sendrecv")  # the last only says so
ROOTED = ("broadcast", "reduce", "gather", "scatter")


@dataclass
class NcclRun:
    """One run of nccl-tests. Its times in place are 10% longer, so that a mix-up shows."""

    program: str = "all_reduce"
    hosts: tuple[str, ...] = ("n1", "n1", "n2", "n2")
    rate: float = 50e9  # the bus bandwidth of long messages
    sizes: tuple[int, ...] = SIZES
    groups: int = 1
    wrong: tuple[int, ...] = ()  # the sizes that fail their check
    gpu: str = GPU

    @property
    def factor(self):
        n = len(self.hosts) // self.groups
        if self.program == "all_reduce":
            return 2 * (n - 1) / n
        return (n - 1) / n if self.program in IN_PIECES else 1

    def seconds(self, size):
        return 20e-6 + self.factor * size / self.rate

    def figures(self, size, stretch=1.0):
        """Microseconds, algbw and busbw."""
        time = self.seconds(size) * stretch
        return time * 1e6, size / time / 1e9, self.factor * size / time / 1e9

    def labels(self):
        return "sum" if self.program in REDUCING else "none", 0 if self.program in ROOTED else -1

    def text(self, year=2025):
        """The layout of 2017, 2019, 2022 or 2025."""
        lines = [*self._start(year), *self._heading(year)]
        lines += [self._row(size, year) for size in self.sizes]
        verdict = f"{len(self.wrong)} {'FAILED' if self.wrong else 'OK'}"
        mark = "#" * (year > 2017)
        lines += [f"{mark} Out of bounds values : {verdict}", f"{mark} Avg bus bandwidth    : 1 "]
        lines += [f"# Collective test concluded: {self.program}_perf"] * (year >= 2025)
        return "\n".join(lines) + "\n"

    def _start(self, year):
        if year >= 2025:
            yield "# nccl-tests version 2.17.1 nccl-headers=22803 nccl-library=22807"
            yield f"# Collective test starting: {self.program}_perf"
        later = " agg iters: 1 validation: 1 graph: 0" if year >= 2022 else " validation: 1"
        yield (
            f"{'# ' * (year > 2017)}nThread 1 nGpus 1 minBytes 8 maxBytes 8 step: 2(factor) "
            f"warmup iters: 5 iters: 20{later}"
        )
        yield "# Using devices"
        for rank, host in enumerate(self.hosts):
            group = f" Group {rank % self.groups:2}" * (year >= 2022)
            pid = f" Pid {700 + rank:6}" * (year > 2017)
            bus = f"0000:{rank:02x}:00" if year >= 2025 else f"0x{rank:02x}"
            yield f"#  Rank {rank:2}{group}{pid} on {host:>10} device {rank:2} [{bus}] {self.gpu}"

    def _columns(self, year):
        """Before 2022 each program had its own."""
        has_reduction = year >= 2022 or self.program in (*REDUCING[:3], "alltoall")
        return has_reduction, year >= 2022 or self.program in ROOTED

    def _heading(self, year):
        reduction, root = self._columns(year)
        check = {2017: "res", 2019: "error"}.get(year, "#wrong")
        start = "bytes  N  type" if year == 2017 else "size  count  type"
        start += ("  op" if year == 2017 else "  redop") * reduction + "  root" * root
        yield "#                       out-of-place                       in-place"
        yield f"#       {start}" + f"     time   algbw   busbw  {check}" * 2
        if year > 2017:
            yield "#        (B)    (elements)" + "     (us)  (GB/s)  (GB/s)" * 2

    def _row(self, size, year):
        reduction, root = self.labels()
        has_reduction, has_root = self._columns(year)
        reduction = "" if year < 2022 and reduction == "none" else reduction
        count = size // 4 // (len(self.hosts) if self.program in IN_PIECES else 1)
        row = f"{size:12}  {count:12}     float" + f"  {reduction:>6}" * has_reduction
        row += f"  {root:6}" * has_root
        failed = size in self.wrong
        check = ("17" if failed else "0") if year >= 2022 else ("3e+00" if failed else "1e-07")
        for time, algorithm, bus in (self.figures(size), self.figures(size, 1.1)):
            shown = f"{time / 1e3:.3f}" if year == 2017 else f"{time:.{2 * (time < 1e4)}f}"
            row += f"  {shown:>7}  {algorithm:6.2f}  {bus:6.2f}  {check:>6}"
        return row

    def document(self, gpus=1):
        """What -J writes, which lists only the first GPU of each process."""

        def timed(size, stretch):
            figures = (round(one, 6) for one in self.figures(size, stretch))
            named = dict(zip(("time", "alg_bw", "bus_bw"), figures, strict=True))
            return named | {"nwrong": 17.0 * (size in self.wrong)}

        reduction, root = self.labels()
        devices = [
            {"rank": rank, "group": 0, "hostname": host, "device_hex": "0"}
            | {"device_info": self.gpu}
            for rank, host in enumerate(self.hosts)
        ]
        return {
            "version": 3,
            "args": [f"./build/{self.program}_perf", "-g", str(gpus)],
            "env": ["API_TOKEN=hunter2"],
            "nccl_version": 22807,
            "config": {"nthreads": 1, "ngpus": gpus, "iterations": 20, "devices": devices[::gpus]},
            "results": [
                {"size": size, "type": "float", "redop": reduction, "root": f"{root:6}"}
                | {"out_of_place": timed(size, 1), "in_place": timed(size, 1.1)}
                for size in self.sizes
            ],
            "out_of_bounds": {"count": len(self.wrong)},
        }


def as_json(document):
    """On one line, and with slashes escaped, as nccl-tests writes it."""
    return json.dumps(document, separators=(",", ":")).replace("/", "\\/")


def osu(title, rows, heading="Avg Latency(us)", comments=()):
    """Each of `rows` is a size, a figure, and any further columns."""
    lines = ["", f"# OSU {title} Test v7.4", *comments, f"# Size      {heading}"]
    lines += [
        f"{size:<10}{figure:18.2f}" + "".join(f"{one:>18}" for one in more)
        for size, figure, *more in rows
    ]
    return "\n".join(lines) + "\n"


def imported(text, options="", code=0):
    Path("a.log").write_bytes(text if isinstance(text, bytes) else text.encode())
    outcome = run([PROGRAM, "import", "a.log", "--format", "json", *words(options)])
    if "built without libyaml" in outcome.err:
        pytest.skip("needs libyaml")
    return outcome.expect(code)
