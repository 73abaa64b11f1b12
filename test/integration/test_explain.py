"""`plan --explain`."""

import re

import pytest

from harness import ALGORITHMS, PROGRAM, run

UNITS = {"us": 1e-6, "ms": 1e-3, "s": 1}
TIME = r"([\d.e+]+ [mu]?s)"
RIVAL = re.compile(rf"^  (\S+) +(\d\S+) +(\d+) (\S+) +\S+ \w+ +{TIME} +{TIME}  (.*)", re.MULTILINE)
STEP = re.compile(
    rf"^ +(\d+) (compute|comm|copy) +(\w+) +(\S+) +{TIME} +{TIME}  (.*)", re.MULTILINE
)
CASES = [
    (16, "gemm -n 16384 --device cuda"),
    (1, "gemm -n 512 --device cuda"),
    (6, "gemm -m 65536 -n 256 -k 4096 --device cuda --memory-limit 256Mi"),
    (4, "contract abef,efij->abij --extents *=32 --device cuda"),
    (64, "gemm -n 1024 --device cuda --link-bandwidth 1Gbit"),
]


def plan(ranks, command, *options):
    command, _, rate = command.partition(" --link-bandwidth ")
    options += ("--link-bandwidth", rate) if rate else ()
    line = [PROGRAM, "plan", "--ranks", ranks, "--format", "json", *options, "--"]
    return run([*line, *command.split()]).expect(0)


def seconds(text):
    number, unit = text.split()
    return float(number) * UNITS[unit]


@pytest.mark.parametrize(("ranks", "command"), CASES)
def test_it_explains_the_plan_of_the_row_and_leaves_the_row_alone(ranks, command):
    outcome = plan(ranks, command, "--explain")
    assert outcome.out == plan(ranks, command).out
    row = outcome.row
    (algorithm, grid, _, strategy, time, _, verdict), *_ = RIVAL.findall(outcome.err)
    assert (algorithm, grid, strategy) == (row["algorithm"], row["grid"], row["strategy"])
    assert verdict == "chosen"
    assert seconds(time) == pytest.approx(row["time_s"], rel=0.01)
    steps = STEP.findall(outcome.err)
    assert [int(step[0]) for step in steps] == list(range(len(steps)))
    ends = [seconds(step[4]) + seconds(step[5]) for step in steps]
    assert max(ends) == pytest.approx(row["time_s"], rel=0.01)
    for _, lane, _, after, start, _, _ in steps:
        for earlier in map(int, after.split(",") if after != "-" else []):
            assert steps[earlier][1] != lane
            assert seconds(start) >= 0.99 * ends[earlier]


def test_a_rival_has_about_the_time_that_asking_for_it_predicts():
    ranks, command = CASES[0]
    _, *rivals = RIVAL.findall(plan(ranks, command, "--explain").err)
    assert {rival[0] for rival in rivals} == set(ALGORITHMS)
    for algorithm, grid, panel, _, time, _, verdict in rivals:
        row = plan(ranks, f"{command} --algorithm {algorithm} --grid {grid} --panel {panel}").row
        # Asked for by name, a plan also has its CTAs and stages varied, which a loser may not have.
        assert 0.99 * row["time_s"] < seconds(time) < 1.05 * row["time_s"]
        assert re.fullmatch(r"lost to \S+ \S+, panel \d+: (a higher score|a tie, .*)", verdict)


def test_a_plan_that_wins_once_refined_is_not_its_own_rival():
    command = "gemm -n 131072 --type f64 --device cuda --grid 8x8 --algorithm allgather"
    chosen, rival = RIVAL.findall(plan(64, command, "--explain").err)
    assert rival[2] != chosen[2]
    assert rival[-1].startswith(f"lost to allgather 8x8, panel {chosen[2]}:")


def test_it_says_why_an_algorithm_was_not_simulated():
    err = plan(4, "gemm -n 4096 --device cuda --grid 4x1", "--explain").err
    assert re.search(r"stationary-a +4x1 .* on this grid it is allgather", err)


def test_the_steps_name_the_peers_and_add_up_to_the_ranks_product():
    command = "gemm -m 4096 -n 2048 -k 8192 --device cuda --algorithm summa --grid 2x2"
    command += " --transport nccl"
    err = plan(4, command, "--explain").err
    rank = int(re.search(r"The steps of rank (\d+)", err)[1])
    groups = {0: {"0,1", "0,2"}, 3: {"2,3", "1,3"}}[rank]
    assert set(re.findall(r"broadcast b\d+, .* from rank \d, among (\S+)", err)) == groups
    multiplies = [step[6] for step in STEP.findall(err) if step[2] == "multiply"]
    assert all("[m=2048,n=1024]" in step for step in multiplies)
    assert sum(int(re.search(r"k=(\d+)", step)[1]) for step in multiplies) == 8192
