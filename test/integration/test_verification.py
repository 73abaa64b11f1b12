"""The check fails when it should, and only then."""

import math
import re

import h5py
import numpy as np
import pytest

from harness import ON_GPU, ONCE, TRANSPORTS, TYPES, assert_all_verified, drive, gemm

pytestmark = pytest.mark.device

CASE = "-m 128 -n 96 -k 256 --grid 2x2 --iterations 1 --warmup 1 --no-bounds"


def blamed(outcome, number):
    row = outcome.expect(3).row
    assert (row["status"], row["verified"]) == ("wrong", False)
    named = [int(rank) for rank in re.findall(r"rank (\d+) on", row["note"])]
    with h5py.File(f"{number}.h5") as file:
        case = file["cases/000000"]
        assert list(np.flatnonzero(case["error"][()] > row["tolerance"])) == named
        assert case.attrs["status"] == "wrong"
    return named


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_faults_are_caught_and_their_rank_is_named(transport):
    commands, culprits = [], []

    def inject(fault, size, options, ranks):
        commands.append((fault, size, f"{CASE} --transport {transport} {options}"))
        culprits.append(ranks)

    for i, kind in enumerate([*TYPES, "bf16 --out-type bf16", "f16 --out-type f16"]):
        rank, algorithm = i % 4, ["summa", "allgather"][i % 2]
        options = f"--type {kind} --algorithm {algorithm} --panel 32"
        inject(f"drop:{rank}:5", 0, options, [rank])
        inject(
            f"element:{rank}:7",
            16 if "out-type" in kind or kind == "fp8" else 0.01,
            options,
            [rank],
        )
        # With two panels, each buffer still holds the right one from the iteration before.
        inject(f"stale:{rank}:1", 0, f"--type {kind} --algorithm allgather --panel 128", [rank])
    inject("stale:1:0", 0, "--algorithm summa --panel 128", [1])
    inject("drop:2:0", 0, "--algorithm summa --panel 256", [2])  # C holds the last result too
    # A partial sum is spread over its grid row.
    inject("drop:3:1", 0, "--algorithm stationary-a --panel 32", [2, 3])

    sound = f"{CASE} --transport {transport}"
    outcomes, launch = drive([*commands, sound, commands[0]], 4)
    assert [blamed(outcomes[i], i) for i in range(len(commands))] == culprits
    assert outcomes[-2].expect(0).row["verified"] is True
    assert launch.code == 3
    assert "C is wrong in the block of rank 0 on" in launch.err


def test_it_is_as_sharp_as_the_docs_say():
    """One element that is off by 2 tolerance sqrt(n) of C's typical size is caught."""
    kinds = ["f64", "f32", "bf16", "fp8", "f16 --out-type f16"]
    options = [
        f"-m 64 -n 64 -k 4096 --iterations 1 --warmup 1 --no-bounds --type {k}" for k in kinds
    ]
    sizes = [
        2 * outcome.row["tolerance"] * math.sqrt(64) * math.sqrt(4096) / 3
        for outcome in drive(options, 1)[0]
    ]
    for factor, code in (1, 3), (0.1, 0):
        faulty = [("element:0:0", factor * s, o) for s, o in zip(sizes, options, strict=True)]
        assert [outcome.code for outcome in drive(faulty, 1)[0]] == [code] * len(kinds)


def test_the_tolerance_follows_its_formula():
    rows = (
        gemm(f"-m 8 -n 100 -k 1600 --type f64,f32,bf16,fp8 --out-type bf16 {ONCE}").expect(0).rows
    )
    u, probes = 2.0**-24, 2.0**-53 * 10
    assert [row["tolerance"] for row in rows] == pytest.approx(
        [
            8 * (2.0**-53 * 41 + probes),
            8 * (u * 41 + probes),
            8 * (u * 40 + 2.0**-8 + probes + u * 100),
            8 * (u * 40 + 2.0**-8 + probes + u * 100 + 2.0**-12),
        ]
    )


@pytest.mark.parametrize("ranks", [1, 2])
def test_no_false_alarm_from_k_1_to_802816(ranks):
    types = ",".join(TYPES)
    shallow = "-m 200 -n 1,200 -k 1,2,3,16,255,4096"
    deep = "-m 256 -n 1,256 -k 65537,802816" if ON_GPU else "-m 8 -n 1,8 -k 65537,802816"
    kinds = [
        (f"--type {types}", 8),
        (f"--type {types} --alpha -0.3 --beta 0.7 --op TC", 8),
        ("--type f16,bf16,fp8 --out-type bf16", 3),
        ("--type f16,bf16,fp8 --out-type f16", 3),
    ]
    cases = [(f"{shallow} {kind} {ONCE}", 12 * count) for kind, count in kinds]
    deep_kinds = kinds if ON_GPU or ranks == 1 else kinds[::2]
    cases += [(f"{deep} {kind} {ONCE}", 4 * count) for kind, count in deep_kinds]
    outcomes, _ = drive([options for options, _ in cases], ranks)
    worst = {}
    for outcome, (_, count) in zip(outcomes, cases, strict=True):
        assert_all_verified(outcome.rows, count)
        for row in outcome.rows:
            kind = f"{row['type']}>{row['out_type']}"
            worst[kind] = round(max(worst.get(kind, 0), row["error"] / row["tolerance"]), 3)
    print("largest error over tolerance:", worst)
    assert 0.01 < max(worst.values()) < 0.8


def test_a_check_too_loose_to_catch_a_fault_claims_nothing():
    deep, sound = gemm(f"-m 1 -n 1 -k 4Mi --type bf16,f32 {ONCE}").expect(0).rows
    assert (deep["status"], deep["verified"], sound["verified"]) == ("ok", None, True)
    assert "too deep for the check" in deep["note"]


def test_no_verify_claims_nothing():
    row = gemm(f"-n 50 --no-verify {ONCE}").expect(0).row
    assert (row["status"], row["verified"], row["error"]) == ("ok", None, None)


def test_faults_in_contractions_are_caught():
    """In every strategy, with k folded, with C in several boxes, and behind a lone sum."""
    shared = "--iterations 1 --warmup 1 --no-bounds --type f32 --beta 0.5"
    mixed = f"akbl,lckd->cadb --extents k=3,l=5,*=9 {shared}"
    cases = [
        ("drop:1:1", f"{mixed} --grid 2x2 --algorithm allgather --panel 4 --strategy fused", [1]),
        ("element:2:0", f"{mixed} --grid 2x2 --algorithm summa --strategy permute-gemm", [2]),
        ("stale:3:0", f"{mixed} --grid 2x2 --algorithm allgather --panel 16", [3]),
        ("drop:0:0", f"{mixed} --grid 2x1x2 --algorithm summa", [0, 2]),
        ("element:3:0", f"axk,kyb->ba --extents *=12 --grid 2x2 --algorithm summa {shared}", [3]),
    ]
    commands = [(fault, 0.05, options) for fault, options, _ in cases]
    outcomes, _ = drive([*commands, *(options for _, options, _ in cases)], 4, name="contract")
    assert [blamed(outcomes[i], i) for i in range(len(cases))] == [case[2] for case in cases]
    assert [outcome.row["verified"] for outcome in outcomes[len(cases) :]] == [True] * len(cases)


def test_a_product_that_beta_c_would_hide_is_checked_by_itself():
    case = "-n 512 --beta 1 --iterations 1 --warmup 1 --no-bounds --alpha"
    commands = [
        f"{case} 1e-7",
        *[("drop:0:0", 0, f"{case} {alpha}") for alpha in ("1e-7", "1e-4", "1")],
        f"{case} 1e-7 --type f16 --out-type f16",
    ]
    (sound, *dropped, underflowing), _ = drive(commands, 1)
    assert sound.expect(0).row["verified"] is True
    assert [outcome.expect(3).row["verified"] for outcome in dropped] == [False] * 3
    assert underflowing.expect(0).row["verified"] is None
    assert "raise --alpha" in underflowing.row["note"]
