"""`plan` against the run, and what does not fit."""

import math
import os
import re
import sys
from pathlib import Path

import pytest

from harness import (
    ONCE,
    PROGRAM,
    assert_all_verified,
    contract,
    gemm,
    gemm_command,
    launcher,
    plan,
    run,
)

PLANNED = ["problem", "extents", "grid", "algorithm", "panel", "strategy", "memory_bytes"]


@pytest.mark.device
@pytest.mark.parametrize("ranks", [1, 4, 6])
def test_plan_gives_the_memory_and_bytes_of_the_run(ranks):
    options = (
        "-m 1,389 -n 517 -k 300 --type f64,fp8 --out-type bf16 --scaling strong,weak"
        f" --algorithm auto,summa,stationary-a --memory-limit 1Gi {ONCE}"
    )
    planned, ran = plan(ranks, options).expect(0).rows, gemm(options, ranks).expect(0).rows
    assert len(planned) == 24
    for key in [*PLANNED, "bytes_received"]:
        assert [row[key] for row in planned] == [row[key] for row in ran], key
    assert {(row["mode"], row["verified"]) for row in planned} == {("predicted", None)}


def test_memory_and_bytes_by_hand():
    row = plan(4, "-n 4096 --type f64 --grid 2x2 --algorithm summa --panel 512").expect(0).row
    assert row["memory_bytes"] == 8 * (3 * 2048 * 2048 + 4 * 2048 * 512)
    assert row["bytes_received"] == 8 * 2 * 2048 * 2048


def test_close_to_the_limit_panels_get_shallower_and_both_agree():
    options = f"-n 1201 --type f64 {ONCE}"
    roomy = plan(6, options).expect(0).row
    tight = f"{options} --memory-limit {3 * 1201 * 1201 * 8 // 6 * 115 // 100}"
    planned, ran = plan(6, tight).expect(0).row, gemm(tight, 6).expect(0).row
    assert [planned[key] for key in PLANNED] == [ran[key] for key in PLANNED]
    assert ran["verified"]
    assert ran["panel"] < roomy["panel"]


def test_no_rank_holds_a_whole_matrix():
    """By the kernel's own count of each process, through the check and the bounds too."""
    measure = (
        "import os, resource, subprocess, sys; subprocess.run(sys.argv[1:], close_fds=False);"
        "peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024;"
        "open(f'peak-{os.getpid()}', 'w').write(str(peak))"
    )

    def peaks(options):
        command = gemm_command(f"{options} --device host --type f64 --iterations 1 --warmup 0")
        row = run([*launcher(6), sys.executable, "-c", measure, *command]).expect(0).row
        found = [int(path.read_text()) for path in Path().glob("peak-*")]
        for path in Path().glob("peak-*"):
            path.unlink()
        assert len(found) == 6
        return row, max(found)

    _, idle = peaks("-n 8")
    row, peak = peaks("-m 8192 -n 8192 -k 256")
    assert row["memory_bytes"] / 2 < peak - idle < row["memory_bytes"] + 48 * 2**20
    assert peak - idle < 8192 * 8192 * 8 / 3


def test_a_case_that_cannot_fit_is_refused_with_advice_that_works():
    limit = f"--type f64 --memory-limit 3Mi {ONCE}"
    outcome = gemm(f"-n 600 {limit}", 2).expect(2)
    assert (outcome.out, list(Path().iterdir())) == ("", [])
    ((ranks, n),) = re.findall(r"3 MiB is available; use (\d+) ranks, or -n (\d+)", outcome.err)
    assert gemm(f"-n 600 {limit}", int(ranks)).expect(0).row["verified"]
    assert gemm(f"-n {n} {limit}", 2).expect(0).row["verified"]
    plan(2, f"-n {int(n) * 105 // 100} {limit}").expect(2)


@pytest.mark.device
def test_in_a_sweep_it_is_skipped_and_the_rest_runs():
    rows = gemm(f"-n 64,4Mi,65 {ONCE}").expect(0).rows
    assert [row["status"] for row in rows] == ["ok", "skipped", "ok"]
    assert (rows[1]["n"], rows[1]["time_s"]) == (4194304, None)
    assert "needs 192 TiB per rank on 1 rank" in rows[1]["note"]


@pytest.mark.parametrize("sizes", ["-n 1", "-m 1 -n 2 -k 2", "-n 1Mi --type bf16"])
def test_plans_for_16384_ranks(sizes):
    row = plan(16384, f"{sizes} --device cuda --memory-limit 4Gi").expect(0).row
    assert (math.prod(map(int, row["grid"].split("x"))), row["status"]) == (16384, "ok")
    assert row["memory_bytes"] <= 4 * 2**30


def test_plan_starts_no_mpi_and_writes_nothing():
    broken_mpi = {"OMPI_MCA_pml": "none-such", "SLURM_STEP_NUM_TASKS": "4"}
    command = "plan --ranks 1:8:x2 --ranks-per-node 4 --format json -- gemm -n 2M -o x.h5"
    outcome = run([PROGRAM, *command.split()], broken_mpi).expect(0)
    assert [(row["ranks"], row["nodes"]) for row in outcome.rows] == [
        (1, 1),
        (2, 1),
        (4, 1),
        (8, 2),
    ]
    assert outcome.rows[0]["n"] == 2097152
    assert "the fit is unchecked" in outcome.err
    assert os.listdir() == []


@pytest.mark.device
@pytest.mark.parametrize("ranks", [1, 4])
def test_a_tight_limit_makes_a_contraction_work_in_slices(ranks):
    case = f"akbl,lckd->cadb --extents *=20 --type f64 --strategy permute-gemm {ONCE}"
    tensors = 3 * 20**4 * 8 // ranks
    roomy = plan(ranks, case, "contract").expect(0).row["memory_bytes"]
    assert roomy > 1.5 * tensors
    limits = [roomy, tensors * 14 // 10, tensors * 11 // 10]
    commands = [f"{case} --memory-limit {limit}" for limit in limits]
    rows = [contract(command, ranks).expect(0).row for command in commands]
    assert_all_verified(rows, 3)
    for row, limit, command in zip(rows, limits, commands, strict=True):
        assert tensors < row["memory_bytes"] <= limit
        assert row["memory_bytes"] == plan(ranks, command, "contract").row["memory_bytes"]
    assert rows[-1]["panel"] < rows[0]["panel"]


def test_a_contraction_with_no_room_for_scratch_is_fused_and_one_without_room_is_refused():
    case, tensors = "akbl,lckd->cadb --extents *=72 --type f64 --device cuda", 3 * 72**4 * 8
    assert plan(1, case, "contract").expect(0).row["strategy"] == "permute-gemm"
    row = plan(1, f"{case} --memory-limit {tensors}", "contract").expect(0).row
    assert (row["strategy"], row["memory_bytes"]) == ("fused", tensors)
    assert (
        "--extents a=7" in plan(1, f"{case} --memory-limit {tensors - 1}", "contract").expect(2).err
    )


@pytest.mark.parametrize(
    ("expr", "copies"),
    [
        ("akbl,lckd->cadb", 3),
        ("akbl,lckd->cdab", 2),
        ("abkl,lckd->cdab", 1),
        ("abkl,klcd->cdab", 0),
    ],
)
def test_only_the_operands_that_need_it_are_permuted(expr, copies):
    row = plan(1, f"{expr} --extents *=64 --type f64 --device cuda", "contract").expect(0).row
    assert row["memory_bytes"] == (3 + copies) * 64**4 * 8
