"""How often the verdicts are right, on seeded launches that drift and are disturbed."""

import numpy as np
import pytest

import kernel_cases
from clusters import TFLOPS, gemm, speeds, write
from gemmscale.cli import main
from gemmscale.compare import compare
from gemmscale.findings import examine, find, interconnects
from gemmscale.findings.inputs import read_survey
from gemmscale.findings.series import read_series
from gemmscale.model.study import read_study
from synthetic import case, problem

TRIES = 20
DRIFT = {"cuda": 0.03, "host": 0.06}  # of a launch, as a standard deviation


def launch(rng, time, device, busy=False, **changes):
    """Its iterations agree closely, unless other work takes a share of a rank's core."""
    preempted = rng.uniform(0, 0.6, 2) * busy
    samples = time * rng.lognormal(0, DRIFT[device]) * rng.lognormal(0, 0.01 + 0.1 * busy, 15)
    alone = 0.1 * time * rng.lognormal(0, 2 * DRIFT[device]) + busy * rng.choice([0, 0.004, 0.012])
    datasets = {"preempted_share": preempted} if device == "host" else {}
    samples /= 1 - preempted.max()
    return case(2, samples=samples, device=device, comm_only_s=alone, datasets=datasets, **changes)


def tally(tmp_path, factor, device, repeats=1, busy=False):
    """Of TRIES, how many have a winner, one in communication alone, and a `slower`."""
    rng = np.random.default_rng(7)
    for name, time in ("a", 0.05), ("b", 0.05 * factor):
        cases = [  # each try is a system of its own
            launch(rng, time, device, busy, interconnect=name, system=f"try {number}")
            for number in range(TRIES)
            for _ in range(repeats)
        ]
        write(tmp_path / f"{name}.h5", cases)
    slower = compare(tmp_path / "a.h5", tmp_path / "b.h5").regressions
    survey = read_survey(read_study([tmp_path]))
    tries = {}
    for series in read_series(survey):
        tries.setdefault(series.points[0].values["system"], []).append(series)
    found = [next(interconnects.find(survey, both)).evidence for both in tries.values()]
    assert len(found) == TRIES
    return sum(one["clear"] for one in found), sum(one["clear_alone"] for one in found), slower


@pytest.mark.parametrize(
    ("device", "repeats", "busy"),
    [
        ("cuda", 1, False),
        ("host", 1, False),
        ("host", 3, False),
        ("host", 1, True),
        ("host", 3, True),
    ],
)
def test_identical_setups_have_no_winner(tmp_path, device, repeats, busy):
    assert max(tally(tmp_path, 1, device, repeats, busy)) <= 1


@pytest.mark.parametrize(("device", "repeats"), [("cuda", 1), ("host", 1), ("host", 3)])
def test_a_factor_of_one_and_a_half_is_found(tmp_path, device, repeats):
    winners, _, slower = tally(tmp_path, 1.5, device, repeats)
    assert min(winners, slower) >= TRIES - 1


def test_repeats_narrow_the_margin_and_the_output_gives_it(tmp_path, capsys):
    for repeats, status, margin in (1, 0, "15%"), (4, 3, "7.2%"):
        old, new = (write(tmp_path / f"{t}.h5", [case(2, t)] * repeats) for t in (1, 1.1))
        assert main(["compare", str(old), str(new), "--fail-on-slower"]) == status
        assert f"takes a change of over {margin}" in capsys.readouterr().out


@pytest.mark.parametrize(("slowed", "slower"), [(1, 0), (3, 3)])
def test_a_hosts_passing_slow_spell_is_no_regression(tmp_path, slowed, slower):
    def sweep(name, count):
        shares = speeds(4, range(count), 0.6)
        cases = [gemm([shares[n]] * 2, device="host", problem=problem(n)) for n in range(4)]
        return write(tmp_path / name, cases)

    assert compare(sweep("old.h5", 0), sweep("new.h5", slowed)).regressions == slower


def on_host(compute, rest=0.0, n=64, **changes):
    """Two ranks that multiply for these seconds in each iteration, and spend `rest` besides."""
    compute = np.tile(compute, (2, 1))
    changes |= {"samples": compute[0] + rest, "datasets": {"compute_s": compute}}
    return case(2, device="host", problem=problem(n), **changes)


def verdicts(tmp_path, old, new):
    found = compare(write(tmp_path / "old.h5", old), write(tmp_path / "new.h5", new))
    return [(one["verdict"], one["note"]) for one in found.cases]


BRIEF, LASTING = np.linspace(0.010, 0.0102, 20), np.linspace(0.010, 0.0102, 400)


def in_spell(times):
    """All but a few iterations take half as long again."""
    return np.concatenate([times[:3], 1.5 * times[3:]])


def test_a_hosts_best_iterations_decide_where_a_spell_moves_its_median(tmp_path):
    sound, slowed = [on_host(LASTING)], [on_host(1.5 * LASTING)]
    spoilt = [on_host(in_spell(LASTING))]
    note = "by its quickest iteration, whose ratio is 1.50"
    assert verdicts(tmp_path, spoilt, slowed) == [("slower", note)]
    assert verdicts(tmp_path, slowed, spoilt)[0][0] == "faster"
    assert verdicts(tmp_path, sound, spoilt) == [("unclear", "")]


def test_longer_multiplies_that_the_iteration_makes_up_for_are_no_loss(tmp_path):
    old, new = on_host(LASTING, rest=0.0101), on_host(2 * LASTING)
    assert verdicts(tmp_path, [old], [new]) == [("same", "")]


@pytest.mark.parametrize(
    ("times", "factors", "slower"),
    [
        (BRIEF, [1.3], 0),
        (BRIEF, [1.5], 1),
        (LASTING, [1.3], 1),
        (BRIEF, [1.3, 1.3, 1.3], 3),
        (BRIEF, [2, 2, 1], 0),
        (BRIEF, [1, 1, 1, 3, 1], 1),
    ],
)
def test_the_briefer_the_timing_the_more_a_spell_explains(tmp_path, times, factors, slower):
    old = [on_host(times, n=n) for n in range(len(factors))]
    new = [on_host(factor * times, n=n) for n, factor in enumerate(factors)]
    assert [one for one, _ in verdicts(tmp_path, old, new)].count("slower") == slower


@pytest.mark.parametrize(
    ("a", "b", "faster"),
    [
        ((BRIEF, 0), (1.4 * BRIEF, 0), None),
        ((in_spell(LASTING), 0), (1.5 * LASTING, 0), None),
        ((BRIEF, 0.01), (1.3 * BRIEF, 0.017), "a"),
    ],
)
def test_a_network_wins_by_what_the_multiplies_do_not_explain(tmp_path, a, b, faster):
    path = write(tmp_path / "r.h5", [on_host(*a, interconnect="a"), on_host(*b, interconnect="b")])
    (found,) = (one for one in find(read_study([path])) if one.kind == "interconnect")
    assert found.evidence["faster"] == faster


def among_others(times, others, name, alone=1e-4):
    """With so many other processes on each core, which the local GEMM shows."""
    datasets = {"preempted_share": [0.0] * 2, "local_preempted_share": [others / (others + 1)] * 2}
    changes = {"interconnect": name, "comm_only_s": alone, "datasets": datasets}
    return case(2, samples=1e-3 * np.array(times), device="host", **changes)


def judged(tmp_path, a, b):
    """Whether there is a winner, one in communication alone, and a `slower`."""
    slower = verdicts(tmp_path, [a], [b])[0][0] == "slower"
    (found,) = (one for one in find(read_study([tmp_path])) if one.kind == "interconnect")
    return found.evidence["clear"], found.evidence["clear_alone"], slower


@pytest.mark.parametrize("others", [1, 2, 7, 15])
def test_waiting_for_a_crowded_core_is_no_loss_against_an_idle_run(tmp_path, others):
    times, waited = np.linspace(0.6, 0.61, 9), 4 * others
    idle = among_others(times, 0, "a")
    crowded = among_others(times + waited, others, "b", alone=1e-3 * (waited + 4))
    assert judged(tmp_path, idle, crowded) == (False, False, False)


@pytest.mark.parametrize("others", [0.5, 1, 1.5])
def test_a_slower_link_is_found_though_other_work_scatters_the_samples(tmp_path, others):
    scatter = np.array([-9, -3, -1, 0, 0, 0, 0, 1, 4])
    fast, slow = among_others(44 + scatter, others, "a"), among_others(66 + scatter, others, "b")
    assert judged(tmp_path, fast, slow) == (True, False, True)


def on_busy_cores(rng, speeds):
    """Each rank loses a share of its core. Short multiplies lose it in some samples only."""
    speeds, preempted = np.array(speeds), rng.uniform(0, 0.7, (2, 1))

    def times(count):
        short = 1 + (rng.random((2, count)) < 0.5) * 2 * preempted / (1 - preempted)
        lost = short if rng.random() < 0.5 else 1 / (1 - preempted)
        return lost * rng.lognormal(0, 0.03, (2, count)) / speeds[:, None]

    local = times(7)
    datasets = {"local_s": local, "local_tflops": TFLOPS / np.median(local, axis=1)}
    datasets |= dict.fromkeys(("preempted_share", "local_preempted_share"), preempted[:, 0])
    return gemm(speeds, device="host", datasets=datasets | {"compute_s": times(9)})


@pytest.mark.parametrize(("speed", "named"), [(1, []), (1 / 3, [[1]])])
def test_on_busy_cores_a_rank_at_a_third_is_named_and_a_sound_one_is_not(tmp_path, speed, named):
    rng = np.random.default_rng(3)
    for _ in range(TRIES):
        cases = [on_busy_cores(rng, [1, speed]) for _ in range(3)]
        found = find(read_study([write(tmp_path / "r.h5", cases, per_node=2)]))
        assert [one.ranks for one in found if one.kind == "slow-device"] == named
        assert any(one.text.startswith("Timing was disturbed") for one in found)


@pytest.mark.parametrize(("preempted", "named"), [(0, [[1]]), (0.5, [])])
def test_undisturbed_iterations_confirm_a_disturbed_local_gemm(tmp_path, preempted, named):
    local = 1e-3 * np.array([[1.8, 2.3, 6.6, 6.8, 7.5], [5.2, 5.4, 6.0, 9.6, 10.3]])
    datasets = {"local_s": local, "local_tflops": TFLOPS / np.median(local, axis=1)}
    datasets |= {"local_preempted_share": [0.46, 0.57], "preempted_share": [0.0, preempted]}
    path = write(
        tmp_path / "r.h5", [gemm([1, 1 / 3], device="host", datasets=datasets)], per_node=2
    )
    assert [one.ranks for one in find(read_study([path])) if one.kind == "slow-device"] == named


def test_comparisons_that_other_work_spoilt_do_not_outvote_a_clear_one(tmp_path):
    def contest(n, local, timed):
        local, timed = (1e-3 * np.outer(one, [1, 1.1, 1.2, 9]) for one in (local, timed))
        datasets = {"local_s": local, "local_tflops": TFLOPS / np.median(local, axis=1)}
        datasets |= {"local_preempted_share": [0.8, 0.8], "preempted_share": [0.2, 0.4]}
        return gemm(
            [1, 1], device="host", problem=problem(n), datasets=datasets | {"compute_s": timed}
        )

    cases = [contest(1, [0.7, 2.1], [0.7, 2.1]), *(contest(n, [24, 40], [18, 34]) for n in (2, 3))]
    found = find(read_study([write(tmp_path / "r.h5", cases, per_node=2)]))
    assert [one.ranks for one in found if one.kind == "slow-device"] == [[1]]


@pytest.mark.parametrize(
    ("device", "speed", "cases", "kind"),
    [
        ("host", 0.6, 1, "noise"),
        ("host", 0.6, 2, "slow-device"),
        ("host", 0.5, 1, "slow-device"),
        ("cuda", 0.6, 1, "slow-device"),
    ],
)
def test_one_spell_of_a_core_blames_no_node(tmp_path, device, speed, cases, kind):
    slowed = [gemm([1, speed], device=device, problem=problem(n + 1)) for n in range(cases)]
    found = find(read_study([write(tmp_path / "r.h5", slowed, per_node=2)]))
    assert [one.kind for one in found if "devices" in one.evidence] == [kind]


def test_scattered_samples_do_not_excuse_a_third_of_the_rate(tmp_path):
    scattered = np.outer([1, 3], np.geomspace(1, 4, 9))
    path = write(tmp_path / "r.h5", [gemm([1, 1 / 3], datasets={"compute_s": scattered})])
    assert [one.ranks for one in find(read_study([path])) if one.kind == "slow-device"] == [[1]]


@pytest.mark.parametrize(("ranks", "sizes"), [(2, [4096, 8192]), (4, [4096]), (4, [4096, 8192])])
def test_products_and_kernels_give_one_judgement_of_a_device(tmp_path, ranks, sizes):
    shares = speeds(ranks, [1], 0.54)
    cases = [gemm(shares), *(kernel_cases.product(shares, "f64", n, noise=0.3) for n in sizes[:1])]
    cases += [kernel_cases.product(shares, "f32", n) for n in sizes[1:] * 2]
    study, found = examine(read_study([kernel_cases.write(tmp_path / "r.h5", cases)]))
    (finding,) = (one for one in found if one.kind.endswith(("-device", "-devices")))
    assert (finding.ranks, finding.text.startswith("1 device is slow")) == ([1], True)
    assert not any("kernels" in one.text for one in found if one.kind == "checked")
    assert study.fleet.standings["off"].tolist() == [rank == 1 for rank in range(ranks)]
