"""--dump against NumPy."""

import itertools
import random

import numpy as np
import pytest

from harness import ON_GPU, ONCE, TRANSPORTS, TYPES, algorithms_for, drive, gemm, grids
from oracle import check_dump, draw_scalars, draw_type_options

pytestmark = pytest.mark.device

OPS = ["".join(pair) for pair in itertools.product("NTC", repeat=2)]


def draw_case(draw, type_name, op):
    large = draw.random() < 0.15  # deep enough for the shallow first panels, and for tiles
    m, n = (draw.choice([1, 2, draw.randint(3, 90), 64]) for _ in "mn")
    k = draw.choice([1, draw.randint(2, 200), draw.randint(2, 200), 96])
    panel = draw.choice(["auto", max(1, k // draw.randint(1, 4)), 32])
    if large:
        m, n, k, panel = (
            draw.randint(100, 300),
            draw.randint(260, 600),
            draw.randint(1024, 1400),
            512,
        )
    scalars = draw_scalars(draw, type_name)
    batch = 1 if large else draw.choice([1, 1, 3])
    options = f"-m {m} -n {n} -k {k} --op {op} --panel {panel} --batch {batch}"
    return f"{options} {draw_type_options(draw, type_name, scalars)}", scalars


@pytest.mark.parametrize("transport", TRANSPORTS)
@pytest.mark.parametrize("ranks", [1, 2, 4, 6] if ON_GPU else [1, 2, 3, 4, 6, 7])
def test_dumps_agree_with_numpy(ranks, transport):
    """Every type with every op, spread over every grid with every algorithm."""
    draw = random.Random(f"{ranks} {transport}")
    layouts = [
        (grid, algorithm) for grid in grids(ranks) for algorithm in algorithms_for(grid, ranks)
    ]
    kinds = list(itertools.product(TYPES, OPS)) * (1 if ON_GPU and ranks > 1 else 2)
    draw.shuffle(kinds)
    commands, scalars = [], []
    for number, kind in enumerate(kinds):
        grid, algorithm = layouts[number * len(layouts) // len(kinds)]
        options, given = draw_case(draw, *kind)
        commands.append(
            f"{options} --grid {grid} --algorithm {algorithm} --transport {transport}"
            f" --message-size 16Ki {ONCE} --dump dump{number}.h5"
        )
        scalars.append(given)
    outcomes, _ = drive(commands, ranks)
    wrong = []
    for number, outcome in enumerate(outcomes):
        try:
            row = outcome.row
            assert (outcome.code, row["verified"], row["ranks"]) == (0, True, ranks), row["note"]
            assert f"--grid {row['grid']} --algorithm {row['algorithm']} " in commands[number]
            check_dump(f"dump{number}.h5", row, **scalars[number])
        except AssertionError as error:
            wrong.append(f"{commands[number]}: {str(error)[:400]}")
    assert not wrong, "\n".join(wrong)


def test_the_program_itself_dumps_and_transposing_is_not_conjugating():
    results = []
    for op in "TN", "CN":
        row = (
            gemm(f"-m 33 -n 21 -k 40 --type cf64 --op {op} {ONCE} --dump {op}.h5", 2).expect(0).row
        )
        results.append(check_dump(f"{op}.h5", row))
    assert np.abs(results[0] - results[1]).mean() > 1


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_empty_products_give_an_empty_c_or_beta_c(transport):
    shapes = [(0, 5, 5, 1), (5, 0, 5, 1), (0, 0, 0, 1), (10, 10, 0, 1), (7, 11, 0, 1), (4, 4, 4, 0)]
    cases = list(itertools.product(shapes, algorithms_for("2x3", 6), [(0, "f64"), (2, "fp8")]))
    commands = [
        f"-m {m} -n {n} -k {k} --batch {batch} --beta {beta} --type {type_name} --grid 2x3"
        f" --algorithm {algorithm} --transport {transport} --iterations 2 --warmup 0 --dump d{i}.h5"
        for i, ((m, n, k, batch), algorithm, (beta, type_name)) in enumerate(cases)
    ]
    for i, outcome in enumerate(drive(commands, 6)[0]):
        row = outcome.expect(0).row
        assert (row["verified"], row["tflops"], row["gemm_share"]) == (True, 0, None)
        check_dump(f"d{i}.h5", row, beta=cases[i][2][0])
