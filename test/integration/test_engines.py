"""--engine: ScaLAPACK on the host, and cuBLASMp against a stand-in or, on a GPU, itself."""

import functools
import itertools
import random
import re
import tempfile
from pathlib import Path

import h5py
import pytest

from harness import (
    BIN,
    ONCE,
    PROGRAM,
    drive,
    gemm,
    gemm_command,
    needs_gpu,
    plan,
    preload,
    run,
    words,
)
from oracle import check_dump, draw_scalars, draw_type_options
from studies import dry, minutes_of, study

BRIEF = f"{ONCE} --max-time 0"
SCALAPACK = f"--device host --engine scalapack {BRIEF}"
CUBLASMP = f"--engine cublasmp {BRIEF}"
OPS = ["".join(pair) for pair in itertools.product("NTC", repeat=2)]
PATTERNS = ["gather-gemm", "gemm-scatter", "gemm-allreduce"]


@functools.cache
def why_missing(options):
    """The program's own words if the engine's library is missing, or else None."""
    with tempfile.TemporaryDirectory() as folder:
        found = re.search(r"--engine \w+ needs .*", gemm(f"{options} -n 8 -o {folder}/r.h5").err)
    return found and found[0]


@pytest.fixture
def scalapack():
    if reason := why_missing(SCALAPACK):
        pytest.skip(reason)


def with_dumps(cases):
    return [f"{options} --dump dump{number}.h5" for number, (options, _) in enumerate(cases)]


def check_dumps(cases, outcomes):
    """A case is its options and its scalars. Returns the rows."""
    wrong = []
    for number, ((options, scalars), outcome) in enumerate(zip(cases, outcomes, strict=True)):
        try:
            assert outcome.code == 0, outcome.out
            assert outcome.row["verified"] is True, outcome.row["note"]
            check_dump(f"dump{number}.h5", outcome.row, **scalars)
        except AssertionError as error:
            wrong.append(f"{options}: {str(error)[:300]}")
    assert not wrong, "\n".join(wrong)
    return [outcome.row for outcome in outcomes]


def uneven_cases(engine, ranks, types):
    """Every op on every grid in turn, with blocks that leave some ranks short or empty."""
    draw = random.Random(ranks)
    grids = ["auto", *(f"{p}x{ranks // p}" for p in range(1, ranks + 1) if ranks % p == 0)]
    cases = []
    for op, grid, type_name in zip(OPS, itertools.cycle(grids), itertools.cycle(types)):
        m, n, k = (draw.choice([1, 5, *(draw.randint(20, 90) for _ in range(4))]) for _ in "mnk")
        block = draw.choice([3, 8, 16, "auto"])
        scalars = draw_scalars(draw, type_name)
        options = f"{engine} -m {m} -n {n} -k {k} --op {op} --grid {grid} --block {block}"
        cases.append((f"{options} {draw_type_options(draw, type_name, scalars)}", scalars))
    return cases


def pattern_cases(ranks, types="f64", unit=1):
    """Every pattern with every op that it takes, and with beta."""
    sizes = f"-m {6 * ranks * unit} -n {5 * ranks * unit} -k {7 * ranks * unit} --type {types}"
    kinds = [*itertools.product(PATTERNS[:2], ["NN", "NT", "TN", "TT"], [0])]
    kinds += [(PATTERNS[0], "NT", 2), (PATTERNS[1], "NT", 2), (PATTERNS[2], "NT", 0)]
    return [
        (f"{CUBLASMP} {sizes} --pattern {pattern} --op {op} --beta {beta}", {"beta": beta})
        for pattern, op, beta in kinds
    ]


@pytest.mark.usefixtures("scalapack")
@pytest.mark.parametrize("ranks", [1, 2, 3, 4, 5, 6])
def test_scalapack_agrees_with_numpy(ranks):
    cases = uneven_cases(f"{SCALAPACK} --panel 16", ranks, ["f64", "cf32", "f32", "cf64"])
    rows = check_dumps(cases, drive(with_dumps(cases), ranks)[0])
    assert {(row["engine"], row["ranks"]) for row in rows} == {("scalapack", ranks)}
    for (options, _), row in zip(cases, rows, strict=True):
        assert re.search(f"--grid (auto|{row['grid']}) ", options)


@pytest.mark.usefixtures("scalapack")
def test_the_check_catches_a_wrong_element_in_scalapacks_last_block():
    spy = {"LD_PRELOAD": preload("libdgemm-spy.so"), "SPY_SPOIL_RANK": "1"}
    options = f"{SCALAPACK} -m 61 -n 75 -k 9 --type f64 --grid 1x2 --block 8 --panel 32"
    row = gemm(options, 2, spy).expect(3).row
    assert (row["status"], row["verified"]) == ("wrong", False)
    assert "block of rank 1 " in row["note"]


@pytest.mark.usefixtures("scalapack")
@pytest.mark.parametrize("depth", [32, 256])
def test_the_search_finds_the_fastest_panel_and_scalapack_uses_it(depth):
    spy = {"LD_PRELOAD": preload("libdgemm-spy.so"), "SPY_FAST_DEPTH": str(depth)}
    options = f"{SCALAPACK} -m 256 -n 256 -k 256 --type f64 --grid 1x2 --block 64 --no-verify"
    outcome = gemm(options, 2, spy)
    depths = re.findall(r"spy: depth (\d+)", outcome.expect(0).err)
    assert set(depths) == {"32", "256"}
    assert (outcome.row["panel"], depths[-1]) == (depth, str(depth))
    assert outcome.row["search_s"] > 256 * 1e-3  # a slow setting sleeps a millisecond for each k


@pytest.mark.usefixtures("scalapack")
def test_a_study_has_rows_of_both_engines_and_plan_learns_only_from_ours():
    command = "-- gemm --device host -n 96 --engine gemmscale,scalapack --iterations 2 --max-time 0"
    study("--launcher local --ranks 2 -o runs", words(command)).expect(0)
    path = "runs/study-1/ranks-2.1.h5"
    with h5py.File(path) as file:
        ours, theirs = (dict(case.attrs) for case in file["cases"].values())
        assert "compute_s" not in file["cases/000001"]
        assert file["cases/000001/total_s"].shape == (2, 2)
    assert (ours["engine"], theirs["engine"]) == ("gemmscale", "scalapack")
    assert ours["problem"] == theirs["problem"]
    assert (theirs["algorithm"], theirs["settings"]) == ("psgemm", "")
    assert "scalapack" in theirs["engine_library"]
    assert theirs["gemm_share"] == pytest.approx(theirs["tflops"] / 2 / theirs["local_tflops"])

    gemm(f"{SCALAPACK} -n 96 -o theirs.h5").expect(0)
    refused = plan(2, "--device host -n 96", source="theirs.h5").expect(2)
    assert "of a rival engine" in refused.err


def test_what_an_engine_cannot_do_is_a_skipped_row_with_the_reason():
    reasons = {
        "--type bf16": "has no bf16",
        "--batch 2": "has no batches",
        "-k 0": "empty product",
        "--pattern gather-gemm": "no tensor-parallel patterns",
        "--algorithm summa": "does not take --algorithm",
        "--overlap off": "does not take --overlap",
        "--grid 1x1x2": "needs a grid PxQ of 2 ranks, not 1x1x2",
        "--trace": "does not take --trace",
    }
    both = f"--device host -n 16 --engine gemmscale,scalapack {BRIEF}"
    outcomes, _ = drive([f"{both} {options}" for options in reasons], 2)
    for outcome, reason in zip(outcomes, reasons.values(), strict=True):
        ours, theirs = outcome.expect(0).rows
        assert (ours["status"], theirs["status"], theirs["time_s"]) == ("ok", "skipped", None)
        assert reason in theirs["note"]
    contraction = gemm_command(f"ab,bc->ac --extents *=8 {SCALAPACK}", "contract")
    assert "has no contractions" in run(contraction).expect(2).err
    assert "needs GPUs" in gemm(f"--device host -n 8 {CUBLASMP}").expect(2).err
    assert "no model of scalapack" in plan(2, "-n 64 --engine scalapack").expect(2).err
    Path("cases.csv").write_text("engine,n\nscalapack,64\n")
    tune = run([PROGRAM, *words("tune --device host --cases cases.csv --tuning t.csv")])
    assert "tunes only gemmscale's own engine" in tune.expect(2).err


@pytest.mark.parametrize(
    ("file", "reason"), [("./none.so", "No such file"), ("libm.so.6", "has no Csys2blacs_handle")]
)
def test_a_missing_library_stops_the_run_and_says_how_to_get_it(file, reason):
    options = f"{SCALAPACK} -n 8 --engine gemmscale,scalapack"
    outcome = gemm(options, env={"GEMMSCALE_SCALAPACK": file}).expect(2)
    assert outcome.rows == []
    assert reason in outcome.err
    assert "libscalapack-openmpi-dev" in outcome.err


def test_a_studys_time_limit_allows_for_the_search():
    def minutes(engine):
        command = f"-- gemm --device cuda -n 1:100 --max-time 60 --engine {engine}"
        return minutes_of(dry("--ranks 1", command).expect(0), "ranks-1")

    assert minutes("cublasmp") >= minutes("gemmscale") + 100


def drive_stand_in(commands, ranks, mode=""):
    env = {"GEMMSCALE_CUBLASMP": str(BIN / "libmock-cublasmp.so"), "CUBLASMP_STAND_IN": mode}
    # The launch ends with a success, since mpirun is slow to end after a failure.
    on_host = [f"{command} --device host" for command in [*commands, f"-n 8 {ONCE}"]]
    return drive(on_host, ranks, env=env, driver="test-cublasmp-driver")[0][:-1]


@pytest.mark.parametrize("ranks", [1, 4, 6])
def test_cublasmp_is_called_as_its_header_asks(ranks):
    cases = uneven_cases(CUBLASMP, ranks, ["f64"]) + pattern_cases(ranks)
    rows = check_dumps(cases, drive_stand_in(with_dumps(cases), ranks))
    assert {(row["engine_library"], row["note"]) for row in rows} == {("cuBLASMp 0.12.0", None)}


def test_cublasmps_refusals_and_failures_are_told_apart():
    base = f"{CUBLASMP} -n 12 --type f64 --op NT"
    gather = f"{base} --pattern gather-gemm"
    skipped = {
        f"{base} --type f32": "cublasMpMatmul_bufferSize: not supported",
        f"{gather} -m 13": "2 ranks do not divide m=13",
        f"{base} --pattern gemm-allreduce --op NN": "only with --op NT",
        f"{base} --pattern local-gemm": "has no local-gemm",
        f"{base} --transport mpi": "no --transport mpi",
    }
    commands = [gather, f"{gather} --overlap on", f"{gather} --overlap off", *skipped]
    any_way, overlapped, plain, *refused = drive_stand_in(commands, 2, "broken")
    assert "a setting of the search failed" in any_way.expect(0).row["note"]
    assert overlapped.expect(1).row["status"] == "failed"
    assert [plain.expect(0).row[key] for key in ("algorithm", "overlap")] == ["no-overlap", "off"]
    for outcome, reason in zip(refused, skipped.values(), strict=True):
        assert reason in outcome.expect(2).out

    any_way, overlapped = drive_stand_in(commands[:2], 2, "unregistered")
    assert any_way.expect(0).row["overlap"] != "on"
    assert overlapped.expect(2).row["status"] == "skipped"
    assert drive_stand_in([gather], 2, "wrong")[0].expect(3).row["status"] == "wrong"
    assert "pip install nvidia-cublasmp" in drive_stand_in([base], 0, "old")[0].expect(2).out


@needs_gpu
@pytest.mark.device
def test_cublasmp_agrees_with_numpy():
    narrow = f"{CUBLASMP} -m 256 -n 384 -k 512 --op NT --type"
    cases = [(f"{narrow} {name}", {}) for name in ("tf32", "f16", "bf16")]
    cases += [(f"{narrow} bf16 --out-type bf16 --pattern {name}", {}) for name in PATTERNS]
    cases += pattern_cases(2, unit=16) + uneven_cases(CUBLASMP, 2, ["f64", "cf32", "f32", "cf64"])
    commands = [f"{command} --timeout 12" for command in with_dumps(cases)]
    outcomes, _ = drive(commands, 2, env={"NCCL_MAX_CTAS": "8"})
    if "needs cuBLASMp" in outcomes[0].out:
        pytest.skip(outcomes[0].out)
    check_dumps(cases, outcomes)
