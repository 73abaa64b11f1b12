"""cannon and stationary-b on real ranks. The built-in check judges them."""

import re

import pytest

import einsums
from harness import ALGORITHMS, ONCE, TRANSPORTS, TYPES, assert_all_verified, drive, plan

ON_FOUR = [("cannon", "2x2"), ("cannon", "1x1x4"), ("stationary-b", "2x2"), ("stationary-b", "4x1")]


def test_the_harness_lists_every_algorithm_of_the_program():
    choices = plan(1, "-n 8 --algorithm ?").expect(2).err.partition("auto")[2]
    assert [name for name in re.findall(r"[\w-]+", choices) if name != "or"] == ALGORITHMS


@pytest.mark.device
@pytest.mark.parametrize("transport", TRANSPORTS)
@pytest.mark.parametrize(("ranks", "layouts"), [(4, ON_FOUR), (9, [("cannon", "3x3")])])
def test_gemms_of_every_type(ranks, layouts, transport):
    types = TYPES if ranks == 4 else ["cf64", "fp8"]
    case = f"-m 67 -n 131 -k 203 --type {','.join(types)} --op NN,CC --panel 48 --beta 2 {ONCE}"
    commands = [f"{case} --algorithm {a} --grid {g} --transport {transport}" for a, g in layouts]
    for outcome, layout in zip(drive(commands, ranks)[0], layouts, strict=True):
        assert_all_verified(outcome.expect(0).rows, 2 * len(types))
        assert {(row["algorithm"], row["grid"]) for row in outcome.rows} == {layout}


@pytest.mark.device
def test_contractions_of_every_form():
    commands = [
        f"{einsums.options(*einsums.special(number))} --algorithm cannon,stationary-b --grid 2x2"
        f" --strategy permute-gemm,fused --panel 5 {ONCE}"
        for number in range(len(einsums.SPECIAL))
    ]
    for outcome in drive(commands, 4, name="contract")[0]:
        assert_all_verified(outcome.expect(0).rows, 4)


def test_stationary_b_moves_what_stationary_a_moves_of_the_mirrored_product():
    b = plan(6, "-m 512 -n 6144 -k 4096 --algorithm stationary-b --grid 2x3").expect(0).row
    a = plan(6, "-m 6144 -n 512 -k 4096 --algorithm stationary-a --grid 3x2").expect(0).row
    assert b["bytes_received"] == a["bytes_received"] < 6144 * 4096 * 4 / 6


def test_cannon_receives_every_other_block_once_and_needs_a_square_grid():
    row = plan(16, "-n 4096 --type f64 --algorithm cannon --grid 4x4").expect(0).row
    assert (row["grid"], row["bytes_received"]) == ("4x4", 2 * 3 * 1024**2 * 8)
    for ranks, grid in (8, "auto"), (4, "1x4"):
        assert "square grid" in plan(ranks, f"-n 64 --algorithm cannon --grid {grid}").expect(2).err
