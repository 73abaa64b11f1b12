"""Default runs give the rate at the power limit, on a host that is made to behave like a GPU."""

import shutil
import time

import h5py
import pytest
from pytest import approx

from harness import BIN, ON_GPU, drive

pytestmark = [pytest.mark.alone, pytest.mark.skipif(ON_GPU, reason="stands in for a GPU")]

RESTED_S, SUSTAINED_S = 0.004, 0.005


def limited(options, ranks=1, name="gemm", **settings):
    """The rows, and how long the launch took."""
    shutil.copy(BIN / "libpower-limit.so", "nvml.so")
    wrapper = ["env", "LD_PRELOAD=./nvml.so", *(f"{key}={settings[key]}" for key in settings)]
    start = time.monotonic()
    (outcome,), _ = drive([("nvml:0:0", 0, options)], ranks, wrapper, name)
    return outcome.expect(0).rows, time.monotonic() - start


def test_a_default_run_and_its_bound_give_the_sustained_rate():
    (rested,), short = limited("-n 32 --warmup 1 --iterations 9")
    (row,), long = limited("-n 32")
    assert RESTED_S <= rested["time_s"] < SUSTAINED_S <= row["time_s"]
    assert row["gemm_share"] == approx(1, abs=0.03)
    assert row["time_lo_s"] <= row["time_s"] / 1.01 and row["time_hi_s"] >= row["time_s"] * 1.01
    assert long - short < 3.5  # 3 s, and what two launches differ by


def test_a_sweep_heats_once():
    rows, seconds = limited("-n 16:40:+8 --no-bounds")
    assert min(row["time_s"] for row in rows) >= SUSTAINED_S
    assert seconds < len(rows) * 1.6  # a case takes 2 s from rest, and under 1 s when hot


def test_both_bounds_of_several_ranks_are_sustained_and_an_idle_rank_keeps_step():
    (row,), _ = limited("'bmk,bkn->bmn' --extents b=1,m=1,n=1,k=1 --strategy gemm", 2, "contract")
    assert "1 of 2 ranks have no part" in row["note"]
    assert min(row["time_s"], row["compute_only_s"]) >= SUSTAINED_S


def test_kernels_give_the_sustained_rate():
    (row,), _ = limited("blas -n 16 --type f32 --cache warm", name="kernels")
    assert row["time_s"] >= SUSTAINED_S


def test_work_far_from_the_limit_is_not_heated():
    (row,), _ = limited("-n 32 --no-bounds --noise 50%", WATTS=200)
    assert row["iterations"] == 6


@pytest.mark.parametrize("mig", [False, True])
def test_a_mig_slice_is_not_given_the_energy_of_its_board(mig):
    (row,), _ = limited(
        "-n 32 --warmup 0 --iterations 300 --no-bounds", **{"MIG": 1} if mig else {}
    )
    with h5py.File("0.h5") as file:
        (power,) = file["cases/000000/power_w"]
    assert (row["energy_j"] is None, power != 700) == (mig, mig)


def test_the_newest_reasons_for_throttling_have_names():
    options = "blas -n 16 --type f32 --cache warm --warmup 0 --iterations 2"
    (row,), _ = limited(options, name="kernels", REASONS="600")
    assert row["throttled_by"] == "board-limit,reliability"
    findings = pytest.importorskip("gemmscale.findings")
    study = pytest.importorskip("gemmscale.model.study")
    (found,) = [f for f in findings.find(study.read_study(["0.h5"])) if f.kind == "throttling"]
    assert "board limit, reliability limit" in found.text
