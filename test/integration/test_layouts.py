"""Patterns of tensor parallelism, grids with R, and batches that are split over ranks."""

import random
from pathlib import Path

import h5py
import pytest

from harness import (
    ON_GPU,
    ONCE,
    PROGRAM,
    TRANSPORTS,
    assert_all_verified,
    drive,
    gemm,
    launcher,
    plan,
    run,
)
from oracle import check_contraction
from tiled_cases import PATTERNS, check_against_numpy, draw_layout_cases

BF16 = "--type bf16 --out-type bf16 --op NT"
LAYER = f"-m 8192 -n 8192 -k 28672 {BF16} --device cuda"
MIB = 2**20
LAUNCHES = [("nccl", 2), ("nccl", 3), ("nccl", 4), ("mpi", 3)]


@pytest.mark.device
@pytest.mark.parametrize(
    ("transport", "ranks"), LAUNCHES if ON_GPU else [("mpi", ranks) for ranks in (1, 2, 3, 4, 6)]
)
def test_dumps_agree_with_numpy(transport, ranks):
    cases = draw_layout_cases(random.Random(ranks), ranks)
    commands = [f"{case.options} --transport {transport}" for case in cases]
    check_against_numpy(drive(commands, ranks)[0], cases)


@pytest.mark.device
def test_all_reduces_are_timed_with_their_bounds_and_replayed():
    case = f"-n 512 {BF16} --pattern gemm-allreduce --overlap on,off --transport {TRANSPORTS[0]}"
    case += " --iterations 2 --warmup 2 --max-time 0.01"
    rows = gemm(f"{case} --cuda-graph on", 2).expect(0).rows
    assert_all_verified(rows, 2)
    assert [row["bytes_received"] for row in rows] == [512 * 512 * 2] * 2
    assert all(row["comm_only_s"] > 0 for row in rows)
    replays = gemm(f"{case} --replay 4 --no-bounds").expect(0).rows
    assert [(row["grid"], row["status"]) for row in replays] == [("1x1x4", "ok")] * 2


def test_a_replay_of_a_rank_count_takes_the_grid_that_a_run_would():
    rows = gemm(f"-n 64 --batch 8 --replay 8 --grid auto,Rx2,1xRx1x2 {ONCE}").expect(0).rows
    assert [(row["ranks"], row["grid"]) for row in rows] == [
        (8, grid) for grid in ("1x1x1x8", "4x2", "1x4x1x2")
    ]


def test_the_check_reads_every_ranks_copy_of_c():
    """With two chunks, a rank's last transfer brings it the other ranks' sums of the second."""
    case = f"-n 96 --pattern gemm-allreduce --overlap on --stages chunks=2 {ONCE} --warmup 1"
    for rank, outcome in enumerate(drive([(f"stale:{r}:3", 0, case) for r in range(3)], 3)[0]):
        assert outcome.row["verified"] is False
        assert f"wrong in the block of rank {rank} " in outcome.row["note"]


def test_each_pattern_holds_and_moves_what_a_training_framework_does():
    a, b, c = 448 * MIB, 448 * MIB, 128 * MIB
    wanted = {
        "gather-gemm": ("1x8", a + (b + c) // 8, a * 7 // 8),
        "gemm-scatter": ("1x1x8", (a + b) // 8 + c, c * 7 // 8),
        "gemm-allreduce": ("1x1x8", (a + b) // 8 + c, 2 * c * 7 // 8),
        "gather-k-gemm": ("1x8", a + (a + b + c) // 8, a * 7 // 8),
        "local-gemm": ("1x8", a + (b + c) // 8, 0),
    }
    rows = plan(8, f"{LAYER} --overlap off --pattern none,{','.join(PATTERNS)}").expect(0).rows
    assert rows[0]["pattern"] is None
    keys = ("grid", "memory_bytes", "bytes_received")
    assert {row["pattern"]: tuple(row[key] for key in keys) for row in rows[1:]} == wanted
    assert [row["bytes_over_bound"] is None for row in rows[3:]] == [True, False, True]


def test_auto_overlaps_a_long_product_and_not_a_short_one():
    patterns = f"--pattern {','.join(PATTERNS[:4])} --transport nccl"
    for ranks in 8, 16:
        rows = plan(ranks, f"{LAYER} {patterns} --overlap auto,on,off").expect(0).rows
        for auto, on, off in zip(rows[::3], rows[1::3], rows[2::3], strict=True):
            assert auto["time_s"] < 1.01 * min(on["time_s"], off["time_s"])
            assert auto["overlap"] == "on" or ranks > 8  # a network may be too slow to hide
    short = plan(2, f"-n 256 {BF16} --device cuda {patterns}").expect(0).rows
    assert [row["overlap"] for row in short[1:]] == ["off"] * 3  # for gather-gemm it is a tie


def test_an_all_reduce_takes_sends_on_copy_engines_and_else_may_be_nccls_own():
    options = f"{LAYER} --pattern gemm-allreduce --overlap on --transport nccl-ce"
    within, between = (plan(ranks, options).expect(0).row for ranks in (8, 16))
    assert "by_sends=1" in within["schedule"]
    assert "ctas" not in within["schedule"]
    assert "by_sends" not in between["schedule"]
    explain = [PROGRAM, "plan", "--ranks", 4, "--explain", "--", "gemm", *LAYER.split()]
    said = run([*explain, "--pattern", "gemm-allreduce", "--overlap", "off"]).expect(0).err
    assert "Asked for: pattern gemm-allreduce" in said
    assert "all-reduce b2, 128 MiB, among 0,1,2,3" in said


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--pattern gather-gemm --grid 2x2", "has the grid 1xR, not 2x2"),
        ("--pattern gemm-scatter --grid 1xR", "has the grid 1x1xR, not 1xR"),
        ("--pattern gemm-allreduce --algorithm summa", "takes the algorithm tiled, not summa"),
        ("--grid Rx3", "needs a multiple of 3 ranks, and there are 4"),
        ("--grid RxR", "only one side"),
        ("--grid 1x1x1xR", "splits a batch, and this case has none"),
    ],
)
def test_mistakes_are_named(options, message):
    assert message in plan(4, f"-n 64 {options}").expect(2).err


def test_a_recorded_plan_predicts_its_own_computation():
    """That holds only if --from rebuilds from the row the very plan that ran."""
    layouts = [f"--pattern gemm-allreduce --overlap {on}" for on in ("on", "off")]
    layouts += ["--batch 3 --grid 1x1x1x2"]
    outcomes, _ = drive([f"-n 256 {one} --iterations 6 --max-time 0.01" for one in layouts], 2)
    for number, (layout, ran) in enumerate(zip(layouts, outcomes, strict=True)):
        predicted = plan(2, f"-n 256 {layout}", source=f"{number}.h5").expect(0).row
        # The whole time stands in where nothing moves, or where the lane alone was disturbed.
        measured = [pytest.approx(ran.row[key], rel=1e-6) for key in ("compute_only_s", "time_s")]
        assert predicted["compute_only_s"] in measured


def test_tune_searches_no_plan_for_a_pattern():
    Path("c.csv").write_text("pattern,n\ngemm-scatter,32\nnone,48\n")
    tune = [PROGRAM, "tune", "plan", "--cases", "c.csv", "--tuning", "t.csv", "--budget", 0.2]
    rows = run([*launcher(2), *tune, "--device", "host", "--format", "json"]).rows
    assert [row["n"] for row in rows] == [48]  # a search that the budget cuts short has a row too


def test_tuned_ctas_belong_to_one_pattern():
    case = "system=s interconnect=default transport=nccl ranks=4 nodes=1 type=f32 out_type=f32"
    case += " op=NN m=4096 n=4096 k=4096 pattern=gemm-allreduce"
    Path("t.csv").write_text(
        f"vendor,architecture,device,what,case,setting\nNVIDIA,*,*,ctas,{case},5\n"
    )
    options = "-n 4096 --device cuda --transport nccl --overlap on --system s --tuning t.csv"
    rows = plan(4, f"{options} --pattern gemm-allreduce,gemm-scatter").expect(0).rows
    assert [row["schedule"].endswith("ctas_l=5") for row in rows] == [True, False]


def test_r_is_what_the_rank_count_leaves():
    for ranks, grids in (2, ["1x2", "1x2", "1x1x2"]), (6, ["1x6", "3x2", "1x1x6"]):
        rows = plan(ranks, "-n 256 --grid 1xR,Rx2,1x1xr").expect(0).rows
        assert [row["grid"] for row in rows] == grids
        assert [row["asked_grid"] for row in rows] == ["1xR", "Rx2", "1x1xR"]
    links = [PROGRAM, "links", "all-gather", "--device", "host", "--format", "json", "-e", "1Ki"]
    row = run([*launcher(4), *links, "-b", "1Ki", "--group", "column", "--grid", "Rx2"]).rows[0]
    assert (row["grid"], row["status"]) == ("2x2", "ok")
    assert "grid=Rx2" in row["problem"]


def test_auto_splits_a_batch_and_a_given_grid_does_not():
    rows = plan(8, "-n 4096 --batch 64,7,2 --type bf16 --device cuda").expect(0).rows
    assert [row["grid"] for row in rows[:2]] == ["1x1x1x8", "1x1x1x8"]
    assert rows[2]["grid"].split("x")[3] == "2"
    assert [row["bytes_received"] > 0 for row in rows] == [False, False, True]
    assert rows[0]["gemm_share"] == pytest.approx(1, rel=0.01)
    assert "1 of 8 ranks have no part" in rows[1]["note"]
    given = plan(8, "-n 4096 --batch 64 --type bf16 --device cuda --grid 2x4").expect(0).row
    assert (given["grid"], given["bytes_received"] > 0) == ("2x4", True)


def test_auto_leaves_ranks_idle_where_a_few_small_products_need_no_more():
    rows = plan("16,64", "-n 256 --batch 2,3,7 --type bf16 --device cuda").expect(0).rows
    assert [row["grid"] for row in rows] == ["1x1x1x16", "1x1x1x64"] * 3


def test_a_fused_product_is_not_predicted_as_a_share_of_a_gemm():
    case = "bij,bjk->bik --extents b=1000000,*=4 --device cuda --strategy fused,gemm"
    fused, library = plan(8, case, "contract").expect(0).rows
    assert (fused["local_tflops"], fused["gemm_share"]) == (None, None)
    assert 0 < library["gemm_share"] <= 1


def test_weak_scaling_grows_a_batch_that_it_is_told_to():
    case = "-n 512 --batch 8 --scaling weak,weak-work"
    for row in plan(3, f"{case} --grow b --weak-base 2").expect(0).rows:
        assert (row["batch"], row["n"], row["grow"], row["grid"]) == (12, 512, "b", "1x1x1x3")
    weak, work = plan(4096, f"{case} --grow b,m,n,k").expect(0).rows
    assert [(row["batch"], row["n"]) for row in (weak, work)] == [(128, 8192), (64, 4096)]
    assert {row["batch"] for row in plan(4, case).expect(0).rows} == {8}


def test_contractions_that_are_mostly_batch_move_nothing():
    forms = {
        "bhqd,bhkd->bhqk": {"b": 2, "h": 3, "q": 17, "k": 19, "d": 8},
        "ab,ba->ab": {"a": 301, "b": 203},
        "hqb,bkh->bhqk": {"b": 7, "h": 3, "q": 5, "k": 4},
    }
    commands = [
        f"'{expr}' --extents {','.join(f'{i}={size}' for i, size in extents.items())}"
        f" --iterations 2 --max-time 0.01 --dump d{number}.h5"
        for number, (expr, extents) in enumerate(forms.items())
    ]
    outcomes, _ = drive(commands, 3, name="contract")
    for number, (outcome, form) in enumerate(zip(outcomes, forms.items(), strict=True)):
        row = outcome.expect(0).row
        assert (row["grid"], row["bytes_received"], row["verified"]) == ("1x1x1x3", 0, True)
        check_contraction(f"d{number}.h5", row, *form)
    with h5py.File("0.h5") as file:
        assert file["cases/000000/grid_position"][:, 3].tolist() == [0, 1, 2]
        assert file["cases/000000"].attrs["local_extents"] == "b=2,m=17,n=19,k=8"
