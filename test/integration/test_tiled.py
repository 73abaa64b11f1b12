"""The tiled schedule, overlap and the type of partial sums, on real ranks against NumPy."""

import json
import random
from pathlib import Path

import h5py
import pytest

import einsums
from harness import (
    ON_GPU,
    ONCE,
    PROGRAM,
    TRANSPORTS,
    assert_all_verified,
    devices,
    drive,
    gemm,
    nccl_version,
    plan,
    run,
)
from tiled_cases import check_against_numpy, draw_case

BF16 = "--type bf16 --out-type bf16 --op NT"


@pytest.mark.device
@pytest.mark.parametrize("transport", TRANSPORTS)
@pytest.mark.parametrize("ranks", [4] if ON_GPU else [2, 3, 4, 6, 8])
def test_dumps_agree_with_numpy(ranks, transport):
    draw = random.Random(f"{ranks} {transport}")
    cases = [draw_case(draw, ranks, number) for number in range(48)]
    commands = [f"{case.options} --transport {transport}" for case in cases]
    check_against_numpy(drive(commands, ranks)[0], cases)


@pytest.mark.device
def test_contractions_take_it_where_their_layout_allows():
    forms = [einsums.special(number) for number in range(len(einsums.SPECIAL))]
    commands = [
        f"{einsums.options(*form)} --algorithm tiled --grid 2x2,1x2x2"
        f" --strategy permute-gemm,fused {ONCE}"
        for form in forms
    ]
    outcomes, _ = drive(commands, 4, name="contract")
    ran = [outcome for outcome in outcomes if outcome.code == 0]
    for outcome in ran:
        assert_all_verified(outcome.rows, 4)
    assert len(ran) > len(forms) / 2
    assert all("tiled does not sum" in outcome.out for outcome in outcomes if outcome.code != 0)


def test_it_needs_no_pack_for_nt_and_writes_16_bit_c_directly():
    options = f"-n 512 {BF16} --algorithm tiled --grid 2x2 --panel 512 --overlap on"
    row = gemm(f"{options} {ONCE} --trace -o r.h5", 4).expect(0).row
    assert (row["verified"], row["pack_s"], row["overlap"]) == (True, 0, "on")
    assert row["memory_bytes"] == (2 * 256 * 512 + 256 * 256) * 2
    with h5py.File("r.h5") as file:
        assert file["cases/000000/trace/flops"][:].sum() == 2 * 512**3


@pytest.mark.parametrize("algorithm", ["tiled", "summa"])
def test_partial_sums_travel_in_cs_type_unless_told_otherwise(algorithm):
    options = f"-n 256 {BF16} --algorithm {algorithm} --grid 1x1x4 --reduce-type out,f32"
    narrow, wide = gemm(f"{options} {ONCE}", 4).expect(0).rows
    assert (narrow["reduce_type"], wide["reduce_type"]) == ("bf16", "f32")
    assert wide["bytes_received"] == 2 * narrow["bytes_received"] == 3 * 64 * 256 * 4
    assert ["reduce-type=f32" in row["settings"] for row in (narrow, wide)] == [False, True]
    assert_all_verified([narrow, wide], 2)


@pytest.mark.device
@pytest.mark.parametrize("algorithm", ["tiled", "summa"])
def test_the_check_catches_one_lost_piece_of_eight_16_bit_partial_sums(algorithm):
    options = f"-n 256 {BF16} --algorithm {algorithm} --grid 1x1x8 --overlap on --transport mpi"
    faults = [(fault, 0, f"{options} {ONCE} --warmup 1") for fault in ("drop:5:0", "stale:2:0")]
    for outcome in drive(faults, 8)[0]:
        assert outcome.row["verified"] is False


def test_the_tolerance_of_16_bit_partial_sums_stays_far_below_a_layers_share():
    """A piece that held another iteration's numbers would be off by the root of 2 / 8."""
    options = f"-n 256 {BF16} --algorithm tiled,summa --grid 1x1x8 --overlap on {ONCE}"
    for row in gemm(options, 8).expect(0).rows:
        assert row["error"] < row["tolerance"] < 0.5 / 8


def test_without_overlap_one_gemm_follows_whole_collectives():
    options = "-n 8192 --type bf16 --device cuda --grid 2x2x2 --overlap off"
    for algorithm in "auto", "tiled", "summa", "allgather":
        outcome = plan(8, f"{options} --algorithm {algorithm}").expect(0)
        assert (outcome.row["overlap"], outcome.row["panel"]) == ("off", 4096)
        assert outcome.row["transport"] == "nccl"
        assert outcome.row["schedule"].endswith("ctas_p=32,ctas_q=32,ctas_l=32")
    for wrong in "--panel 512", "--algorithm cannon":
        assert "one GEMM of the whole k" in plan(8, f"{options} {wrong}").expect(2).err


def test_auto_finds_the_grid_that_splits_only_k():
    row = (
        plan(8, f"-m 8192 -n 8192 -k 28672 {BF16} --device cuda --transport nccl-ce").expect(0).row
    )
    assert [row[key] for key in ("algorithm", "grid", "transport")] == ["tiled", "1x1x8", "nccl-ce"]


def test_plan_counts_on_copy_engines_unless_the_nccl_at_hand_is_too_old():
    too_old = "cuda" in devices() and nccl_version({}) < (2, 29, 0)
    outcome = plan(8, f"-n 32768 {BF16} --device cuda").expect(0)
    assert outcome.row["transport"] == ("nccl" if too_old else "nccl-ce")
    assert outcome.row["asked_transport"] == "auto"
    assert ("need NCCL 2.29" in outcome.err) == too_old


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--stages growth", "growth takes a count"),
        ("--stages groth=2", "growth"),
        ("--stages tiles=2", "head"),
        ("--transport nccl-ce --device host", "needs GPUs"),
        ("--reduce-type f16", "out, f32"),
    ],
)
def test_mistakes_are_named(options, message):
    assert message in plan(4, f"-n 64 {options}").expect(2).err


def test_a_prediction_is_calibrated_on_the_recorded_plan():
    options = "-n 512 --grid 1x2 --algorithm tiled --overlap on --stages growth=1,head=2"
    row = gemm(f"{options} --iterations 6 -o r.h5", 2).expect(0).row
    assert row["schedule"] == "growth=1,head=2"
    assert "growth=1,head=2" in row["settings"]
    outcome = plan(4, "-n 512", source="r.h5").expect(0)
    assert "left out" not in outcome.err
    assert "growth" not in json.dumps(outcome.row["settings"])


def test_copy_engines_are_not_planned_where_the_job_rules_them_out():
    case = "-n 16384 --device cuda --interconnect tcp-only"
    assert plan(8, case).expect(0).row["transport"] == "nccl"
    assert "keeps data off P2P" in plan(8, f"{case} --transport nccl-ce").expect(2).err
    study = [PROGRAM, "study", "--dry-run", "--nodes", "1,2", "-o", "runs", "--ranks-per-node"]
    command = ["--", "gemm", "-n", "16384", "--device", "cuda", "--transport", "nccl,nccl-ce"]
    assert "no node has two ranks" in run([*study, 1, *command]).expect(2).err
    assert "off P2P" in run([*study, 8, "--interconnect", "tcp-only", *command]).expect(2).err
    row = plan(16, "-n 16384 --device cuda --grid 1x16 --overlap off --transport nccl-ce").row
    assert "copy engines reach none" in row["note"]


def test_tuned_ctas_do_not_weaken_the_baseline_without_overlap():
    Path("t.csv").write_text("vendor,architecture,device,what,case,setting\nNVIDIA,*,*,ctas,*,4\n")
    options = "-n 16384 --device cuda --grid 2x4 --transport nccl --tuning t.csv --overlap on,off"
    on, off = plan(8, options).expect(0).rows
    assert on["schedule"].endswith("ctas_p=4,ctas_q=4")
    assert off["schedule"].endswith("ctas_p=32,ctas_q=32")
