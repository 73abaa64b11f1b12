"""gemmscale kernels: its figures against first principles, and its checks against faults."""

import csv
import io
import json
import os
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from pytest import approx

import oracle
from harness import (
    ON_GPU,
    PROGRAM,
    ROOT,
    TYPES,
    assert_all_verified,
    drive,
    gemm_command,
    needs_gpu,
    needs_sanitizer,
    run,
    sanitizer,
    words,
)

ONCE = "--iterations 1 --warmup 0"
KEYS = ["i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "fp8", "f16", "bf16", "f32", "f64"]
SIZES = {name: int("".join(filter(str.isdigit, name))) // 8 for name in KEYS + TYPES}
SIZES |= {"cf32": 8, "cf64": 16}
on_host = pytest.mark.skipif(ON_GPU, reason="needs the host device")


def kernels(commands, ranks=2, wrapper=()):
    """A command is its options, or (fault, size, options). The driver opens a transport."""
    triples = [("none", 0, one) if isinstance(one, str) else one for one in commands]
    lines = [(fault, size, f"{options} --transport mpi") for fault, size, options in triples]
    return drive(lines, ranks, wrapper, "kernels")


def alone(options):
    return run(gemm_command(options, "kernels"))


def datasets(command, case=0):
    with h5py.File(f"{command}.h5") as file:
        return {name: values[...] for name, values in file[f"cases/{case:06}"].items()}


def work(row):
    """The flops and the least bytes of one call."""
    n, size, batch = row["n"], SIZES[row["type"]], row["batch"] or 1
    if row["name"] in ("copy", "minmax"):
        return 0, n * size * (2 if row["variant"] == "device" else 1)
    if row["name"] == "permute":
        return 0, 2 * batch * n * n * size
    if row["name"] == "nbody":
        return 19 * n * n, 7 * n * size
    terms = 2 if row["name"] == "fused" else 1
    passes = 3 if row["variant"] == "two-calls" else 1
    flops = (8 if row["type"].startswith("c") else 2) * terms * batch * n**3
    return flops, batch * n * n * (2 * terms * size + passes * max(size, 4))


def check_rates(command, rows):
    for number, row in enumerate(rows):
        stored = datasets(command, number)
        assert stored["total_s"].shape == (2, row["iterations"])
        assert row["time_s"] == approx(np.median(stored["total_s"], axis=1).max())
        assert (stored["error"].shape, stored["error"].max()) == ((2,), row["error"])
        flops, moved = work(row)
        assert (row["bytes"], row["bandwidth"]) == (moved, approx(moved / row["time_s"]))
        assert row["tflops"] == (approx(flops / row["time_s"] / 1e12) if flops else None)
        assert row["intensity"] == (approx(flops / moved) if flops else None)
        assert (row["kind"], row["ranks"], row["transport"]) == ("kernels", 2, None)
        if "throttled" in stored:
            assert row["throttled_samples"] == stored["throttled"].max(axis=0).sum()
        else:
            assert row["throttled_samples"] is None


def check_references(rows, expected):
    times = {row["problem"]: row["time_s"] for row in rows}
    for row in rows:
        if row["name"] in expected:
            name, column = expected[row["name"]]
            problem = row["problem"].replace(f"{column}={row[column]}", f"{column}={name}")
            assert row["reference"] == name
            assert row["reference_ratio"] == approx(times[problem] / row["time_s"])


def check_precision(rows):
    for row in rows:
        n, name = row["n"], row["type"]

        def product(as_type, n=n, op=row["op"]):
            a, b = (oracle.generated(7, stream, (n, n), as_type) for stream in (0, 1))
            return a @ oracle.apply(op[1], b)

        exact = product("f64")
        off = abs(product(name) - exact) / np.sqrt(np.mean(exact**2))
        found = row["max_error"], row["mean_error"]
        if name == "f64":
            assert found == (None, None)
        elif name == "f32":  # the sums round as much as the inputs do
            assert off.mean() < found[1] < found[0] < 100 * off.max()
        else:
            assert found == approx((off.max(), off.mean()), rel=0.02)


def check_stress(command, row):
    stored = datasets(command)
    times = stored["total_s"]
    quarter = times.shape[1] // 4
    assert quarter > 0
    first, last = (np.median(part, axis=1) for part in (times[:, :quarter], times[:, -quarter:]))
    assert row["drift"] == approx((first / last - 1).min())
    assert row["spread"] == approx((np.ptp(times, axis=1) / np.median(times, axis=1)).max())
    assert stored["timeline_tflops"] == approx(work(row)[0] / stored["total_s"] / 1e12)
    assert (np.diff(stored["timeline_elapsed_s"]) > 0).all()
    assert (stored["timeline_elapsed_s"][:, -1] > 0.35).all()
    assert (stored["timeline_error"] > 0).all()
    assert stored["timeline_error"].max() == row["error"]
    assert (np.isfinite(stored["timeline_clock_hz"]) == ON_GPU).all()


def check_roofline(rows):
    timed = {row["problem"]: row for row in rows if row["name"] != "roofline"}
    memory, compute, *shares = (row for row in rows if row["name"] == "roofline")
    assert (memory["variant"], compute["variant"]) == ("memory-roof", "compute-roof")
    assert memory["bandwidth"] == max(timed.values(), key=lambda row: row["bytes"])["bandwidth"]
    assert compute["tflops"] == max(row["tflops"] or 0 for row in timed.values())
    assert compute["intensity"] == approx(compute["tflops"] * 1e12 / memory["bandwidth"])
    assert len(shares) == len(timed)
    for row in shares:
        source = timed[row["problem"].removeprefix("roofline of ")]
        flops, moved = work(source)
        floors = {
            "compute": flops / compute["tflops"] / 1e12,
            "memory": moved / memory["bandwidth"],
        }
        assert row["bottleneck"] == max(floors, key=floors.get)
        assert row["roof_share"] == approx(max(floors.values()) / source["time_s"])
    assert {row["bottleneck"] for row in shares} == {"compute", "memory"}
    assert shares == sorted(shares, key=lambda row: -row["roof_share"])


@pytest.mark.device
def test_every_kernel_is_right_at_odd_sizes_and_its_figures_follow_from_its_samples():
    thrice = "--iterations 3 --warmup 0"
    commands = {
        f"blas -n 1,67 --type f64,f32,tf32,f16,bf16,cf32,cf64 --cache warm --peak 2 {ONCE}": 14,
        f"batch fused permute -n 37 --batch 1,5 --type f32,f16 --cache warm {thrice}": 24,
        f"precision -n 96 --type f32,tf32,f16,bf16,fp8 --seed 7 {ONCE}": 6,
        f"copy permute -n 131 --type fp8,cf64 --cache cold {ONCE}": 10 if ON_GPU else 6,
        f"minmax -n 70001 {ONCE}": 2 * len(KEYS),
        f"minmax nbody -n 1,2,1031 --type f32,f64 --variant argmax {ONCE}": 12,
        "stress -n 67 --duration 0.4": 1,
    }
    if ON_GPU:
        commands[f"wmma -n 1,301 {ONCE}"] = 12
    roofline = f"roofline nbody minmax -n 1031 --type f32 {ONCE}"
    outcomes, _ = kernels([*commands, roofline])
    rows = [outcome.expect(0).rows for outcome in outcomes]
    for number, count in enumerate(commands.values()):
        assert_all_verified(rows[number], count)
        assert len({row["problem"] for row in rows[number]}) == count
        check_rates(number, rows[number])
    assert [row["peak_share"] for row in rows[0]] == approx([row["tflops"] / 2 for row in rows[0]])
    variants = {"batch": "one-by-one", "fused": "two-calls", "permute": "plain"}
    check_references(rows[1], {name: (variant, "variant") for name, variant in variants.items()})
    for row in rows[1][:12]:
        assert row["products_per_s"] == approx(row["batch"] / row["time_s"])
    check_references(rows[2], {"precision": ("f64", "type")})
    check_precision(rows[2])
    assert {row["repeats"] for row in rows[3]} == {1}
    assert [row["type"] for row in rows[4][::2]] == KEYS
    assert {row["tuning"] for row in rows[4]} == {"default" if ON_GPU else None}
    check_stress(6, rows[6][0])
    if ON_GPU:
        library = {(row["type"], row["n"]): row["time_s"] for row in rows[7][:4]}
        for row in rows[7][4:]:
            assert row["reference_ratio"] == approx(library[row["type"], row["n"]] / row["time_s"])
    check_roofline(rows[-1])


@pytest.mark.device
def test_each_check_catches_its_fault_and_names_the_rank():
    small = f"-n 67 --type f32 --cache warm {ONCE}"
    bodies = f"nbody -n 1031 --type f32 {ONCE}"
    keys = f"minmax -n 70001 --variant argmax {ONCE} --type"
    faults = [
        ("drop:1:0", 0, f"blas {small}"),
        ("element:1:0", 0.1, f"blas {small}"),
        ("drop:1:3", 0, f"batch --batch 5 --variant one-by-one {small}"),
        ("drop:1:1", 0, f"fused --variant two-calls {small}"),
        ("element:1:1", 0.1, f"precision {small}"),  # in the f64 product that it is compared with
        ("idle:1:1", 0, f"copy --variant device {small}"),
        ("flip:1:66", 1e-6, f"copy {small}"),
        ("idle:1:1", 0, f"permute --variant plain {small}"),
        ("flip:1:4488", 1e-6, f"permute {small}"),
        ("idle:1:1", 0, bodies),
        ("flip:1:0", 0.1, bodies),
        ("flip:1:4", 10, bodies),  # of a body that is not summed again
        ("next:1:1", 0, f"{keys} i8"),  # among the random values
        ("next:1:1", 0, f"{keys} f64"),
        ("short:1:0", 0, f"{keys} u8"),
        ("next:1:3", 0, f"{keys} i64"),  # on the tie
        ("next:1:4", 0, f"{keys} f16"),  # on the NaN
        *[("flip:1:5", 0.1, f"wmma -n 67 --type f16 --variant tiled {ONCE}")] * ON_GPU,
        ("idle:1:2", 0, "stress -n 67 --duration 0.3"),
    ]
    outcomes, _ = kernels([*faults, ("memory:1:1", 0, f"blas {small}")])
    for number, (fault, outcome) in enumerate(zip(faults, outcomes, strict=False)):
        row = outcome.expect(3).rows[-1]
        assert (row["status"], row["verified"], row["reference_ratio"]) == ("wrong", False, None)
        assert "rank 1" in row["note"] and "rank 0" not in row["note"], fault
        assert datasets(number, len(outcome.rows) - 1)["error"][0] <= row["tolerance"]
    errors = datasets(len(faults) - 1)["timeline_error"]
    assert np.argwhere(errors > row["tolerance"]).tolist() == [[1, 1]]
    assert outcomes[-1].expect(1).row["status"] == "failed"


@on_host
@pytest.mark.alone
def test_times_are_of_one_call_on_the_slowest_rank_and_telemetry_names_the_odd_one():
    compiler = [os.environ.get("CC", "cc"), "-shared", "-fPIC", "-o", "nvml.so"]
    subprocess.run([*compiler, ROOT / "test/ranks/nvml.c"], check=True)
    blas = "blas -n 16 --type f32 --cache warm --warmup 0 --iterations"
    outcomes, _ = kernels(
        [
            ("slow:1:100", 0.0005, f"{blas} 9"),
            ("nvml:1:8", 0, f"{blas} 20"),
            ("nvml:1:4", 0, "stress -n 64 --duration 1.1"),
            "copy -n 16Ki --cache cold,warm --warmup 0 --iterations 9",
        ]
    )
    slowed, throttled, stress, (cold, warm) = (outcome.expect(0).rows for outcome in outcomes)
    fastest = datasets(0)["total_s"].min(axis=1)
    assert 0.0005 <= fastest[0] < 0.001 <= fastest[1] < 0.002
    assert slowed[0]["time_s"] >= 0.001

    marks = datasets(1)["throttled"]
    assert marks[0].sum() == 0 < marks[1].sum() == throttled[0]["throttled_samples"] < 20
    assert (np.diff(marks[1]) >= 0).all()
    for row in throttled + stress:
        assert row["throttled_by"] == "power-cap,hw-thermal"
        assert (row["lowest_clock_hz"], row["highest_temperature_c"]) == (1.2e9, 88)
        assert row["highest_power_w"] is None
    stored, (row,) = datasets(2), stress
    assert stored["throttled"][1].tolist() == [0] * 4 + [1] * (row["iterations"] - 4)
    assert row["memory_used_bytes"] == 3000
    assert row["gflops_per_watt"] == stored["gflops_per_watt"].min()
    without_pauses = stored["timeline_tflops"].mean(axis=1) * 1000 / [100, 400]
    assert stored["gflops_per_watt"] == approx(without_pauses, rel=0.3)

    # Flushing takes milliseconds, and a warm copy of 64 KiB a few microseconds.
    assert 1.5 * warm["time_s"] < cold["time_s"] < 3e-4
    assert warm["repeats"] > 1


@on_host
@pytest.mark.alone
def test_timing_stops_when_the_interval_that_the_row_gives_is_narrow():
    options = "nbody -n 40:79 --type f32 --cache warm --warmup 0 --noise 4 --max-time 100"
    (outcome,), _ = kernels([f"{options} --no-verify"])
    assert len(outcome.expect(0).rows) == 40
    for row in outcome.rows:
        reach = max(row["time_hi_s"] - row["time_s"], row["time_s"] - row["time_lo_s"])
        assert reach <= 0.04001 * row["time_s"] or row["iterations"] == 10000


@needs_gpu
@needs_sanitizer
@pytest.mark.device
@pytest.mark.heavy
def test_memcheck_finds_nothing():
    commands = [
        f"wmma precision -n 67 --type f16 --cache warm {ONCE}",
        f"batch fused copy permute minmax -n 37 --batch 3 --type f32 --cache warm {ONCE}",
        f"minmax -n 1031 --type i8,u64 --cache warm {ONCE}",
        f"nbody -n 601 --tile 128x1,256x4 --cache warm {ONCE}",
        f"copy -n 9 --variant device --cache cold {ONCE}",
        "stress -n 37 --duration 0.02",
    ]
    outcomes, whole = kernels(commands, 0, sanitizer("memcheck"))
    rows = [row for outcome in outcomes for row in outcome.expect(0).rows]
    assert_all_verified(rows, 27)
    assert [row["tile"] for row in rows if row["tuning"] == "nbody=option"] == [
        "128x1",
        "256x4",
    ] * 2
    assert "ERROR SUMMARY: 0 errors" in whole.expect(0).out + whole.err


@on_host
def test_bad_input_is_refused_and_what_cannot_run_is_skipped():
    refused = {
        "nbdy": "did you mean nbody",
        "--type i33": "did you mean i32",
        "--cache hot": "cold",
        "wmma --variant tild": "did you mean tiled",
        "nbody --tile 3": "256x2",
        "blas --tile 256x2": "have no tiles",
        "blas --batch 2": "--batch is for batch and permute",
        "blas --duration 2": "--duration is for stress",
        "stress --duration 0": "above 0",
        "-n 0": "1 or more",
        "-n 1:2^40": "step the ranges",
        "wmma": "needs a GPU",
        "nbody --tile 256x2": "tiles are for GPUs",
        "nbody --type f16": "nbody takes f64, f32",
        "blas -n 2^50": "no case can run",
        "permute -n 2^50": "2^50 elements",
    }
    mixed = f"blas wmma minmax -n 8,2^20 --type f16,int8 --cache warm --variant tiled,argmin {ONCE}"
    default = f"--type u8 -n 9 {ONCE}"
    outcomes, _ = kernels([f"{mixed} --memory-limit 2Mi", default], 0)
    assert [row["name"] for row in outcomes[0].expect(0).rows if row["status"] == "ok"] == [
        "blas",
        *["minmax"] * 3,
    ]
    assert [row["status"] for row in outcomes[0].rows if row["note"]].count("skipped") == 8
    rows = outcomes[1].expect(0).rows
    assert [(row["name"], row["status"]) for row in rows] == [
        *[("minmax", "ok")] * 2,
        ("copy", "skipped"),
        *[("roofline", "skipped")] * 2,
    ]
    assert "did you mean nbody" in alone("nbdy").expect(2).err
    study = [PROGRAM, *words("study --launcher local --ranks 1 --dry-run -o s -- kernels")]
    for options, message in refused.items():
        assert message in run([*study, "--device", "host", *words(options)]).expect(2).err, options


@on_host
def test_a_study_runs_them_and_the_analysis_keeps_them_apart_from_products():
    study = [PROGRAM, *words("study --launcher local --ranks 2 -o runs -- kernels --device host")]
    run([*study, *words("nbody fused roofline -n 64 --type f32 --iterations 6")]).expect(0)
    table = run([PROGRAM, "study", "--status", "runs"]).expect(0).out.splitlines()
    (fused,) = (number for number, line in enumerate(table) if "speed-up" in line)
    assert table[fused + 1].split()[:5] == ["fused", "two-calls", "f32", "64", "warm"]
    assert table[fused + 1].split()[table[fused].split().index("speed-up") + 1].startswith("1.00")

    pytest.importorskip("gemmscale", reason="the analysis package is not installed")
    rows = list(csv.DictReader(io.StringIO(run([PROGRAM, "export", "runs"]).expect(0).out)))
    assert {(row["kind"], row["tflops_per_rank"]) for row in rows} == {("kernels", "")}
    compared = run([PROGRAM, "compare", "runs", "runs", "--format", "json"]).expect(0).out
    timed = [row["problem"] for row in rows if row["time_s"]]
    assert [case["problem"] for case in json.loads(compared)["cases"]] == timed
    assert [case["new_time_s"] for case in json.loads(compared)["cases"]] == approx(
        [float(row["time_s"]) for row in rows if row["time_s"]]
    )
    run([PROGRAM, "report", "runs", "-o", "report"]).expect(0)
    assert Path("report/index.html").exists()
