"""Seeded GEMMs for the tiled schedule, of uneven sizes and every type, and their check."""

from typing import NamedTuple

from harness import ONCE, TYPES
from oracle import check_dump, draw_scalars, draw_type_options


class Case(NamedTuple):
    options: str
    scalars: dict
    dump: str


def draw_grid(draw, ranks):
    sides = [1, 1, 1]
    for prime in (2, 2, 2, 3, 5, 7):
        if ranks % prime == 0:
            ranks //= prime
            sides[draw.randrange(3)] *= prime
    return "x".join(map(str, sides))


def draw_case(draw, ranks, number):
    """Some have panels, whose buffers are used again within an iteration."""
    type_name = TYPES[number % len(TYPES)]
    m, n, k = (draw.choice([1, draw.randint(2, 40), draw.randint(41, 300), 256]) for _ in "mnk")
    scalars = draw_scalars(draw, type_name)
    schedule = draw.choice(
        ["--overlap off", "--overlap on", f"--panel {k}", f"--panel {k // 9 + 1}"]
    )
    options = (
        f"-m {m} -n {n} -k {k} --op {''.join(draw.choices('NTC', k=2))} {schedule}"
        f" --batch {draw.choice([1, 1, 2])} --grid {draw_grid(draw, ranks)} --algorithm tiled"
        f" --stages growth={draw.choice([1, 2, 4])} --reduce-type {draw.choice(['out', 'f32'])}"
        f" {draw_type_options(draw, type_name, scalars)} {ONCE} --dump dump{number}.h5"
    )
    return Case(options, scalars, f"dump{number}.h5")


def check_against_numpy(outcomes, cases):
    for outcome, case in zip(outcomes, cases, strict=True):
        assert outcome.expect(0).row["verified"] is True, case.options
        check_dump(case.dump, outcome.row, **case.scalars)
