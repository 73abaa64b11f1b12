"""The numbers that are drawn, against values worked out by hand, and the words around them."""

import numpy as np
import pytest
from pytest import approx

from figure_cases import contraction, matrix, message, product, sized
from gemmscale.figures import FIGURES, STYLES
from gemmscale.figures.draw.layout import compose
from gemmscale.figures.draw.style import applied
from gemmscale.figures.rows import Rows
from gemmscale.model.study import read_study
from synthetic import case, problem, study


@pytest.fixture
def plan(tmp_path):
    def plan(cases, name="strong-scaling", x="ranks", baseline=None):
        (figure,) = (one for one in FIGURES if one.name == name)
        return figure.plan(Rows(read_study([study(tmp_path, cases)], baseline)), x)

    return plan


def draw(plot):
    with applied(STYLES["paper"]):
        return compose(plot, STYLES["paper"])


def lines(axes, role="series"):
    return [dict(line.get_xydata().tolist()) for line in axes.lines if line.get_gid() == role]


def bars(axes):
    """The bottom and top of each bar, by look."""
    return [[box.vertices[:2, 1].tolist() for box in one.get_paths()] for one in axes.collections]


def values(plot, quantity, *by, column="value"):
    data = plot.data[plot.data["quantity"] == quantity]
    return data.set_index(list(by or ["ranks"]))[column].to_dict()


def words(figure):
    return " ".join(text.get_text() for text in figure.texts)


def test_strong_scaling_from_a_baseline_of_two_ranks(plan):
    cases = [product(2, 8), product(4, 5), case(8, samples=[2, 4, 4, 4, 4, 5], nodes=2)]
    (plot,) = plan(cases).plots
    figure = draw(plot)
    time, speedup, efficiency = figure.axes
    assert (time.get_xlabel(), time.get_ylabel()) == ("GPUs (nodes)", "Time per iteration (s)")
    assert lines(time) == [approx({2: 8, 4: 5, 8: 4})]
    assert lines(time, "ideal") == [approx({2: 8, 4: 4, 8: 2})]
    assert list(*lines(time, "boundary")) == approx([32**0.5])
    assert lines(speedup) == [approx({2: 1, 4: 1.6, 8: 2})]
    assert lines(speedup, "ideal") == [approx({2: 1, 4: 2, 8: 4})]
    assert lines(efficiency) == [approx({2: 100, 4: 80, 8: 50})]
    intervals = [
        line.get_ydata()[-3:-1].tolist()
        for axes in figure.axes
        for line in axes.lines
        if line.get_gid() == "interval"
    ]
    assert intervals == [approx([2, 5]), approx([1.6, 4]), approx([40, 100])]
    assert values(plot, "efficiency") == approx({2: 100, 4: 80, 8: 50})
    assert values(plot, "efficiency", column="low")[8] == approx(40)
    assert "Baseline 1 TFLOP/s on 2 GPUs" in plot.caption
    assert speedup.get_ylabel() == "Speed-up over 2 GPUs"
    (total,) = draw(*plan(cases, "total-rate").plots).axes
    assert (total.get_ylabel(), lines(total)) == (
        "Total rate (TFLOP/s)",
        [approx({2: 1, 4: 1.6, 8: 2})],
    )
    assert lines(total, "ideal") == [approx({2: 1, 4: 2, 8: 4})]
    (bounds,) = plan(cases, "bounds").plots
    (axes,) = draw(bounds).axes
    names = {key.look["color"]: key.text for key in bounds.keys}
    drawn = (names[line.get_color()] for line in axes.lines if line.get_gid() == "series")
    assert dict(zip(drawn, lines(axes), strict=True)) == {
        "iteration": approx({2: 8, 4: 5, 8: 4}),
        "compute alone": approx({2: 5.6, 4: 3.5}),
        "communication alone": approx({2: 4, 4: 2.5}),
    }
    assert "no measure" not in words(figure) + plot.caption


def test_the_two_weak_scalings_are_separate_and_named(plan):
    cases = [
        case(2, 1, teraflop=0.2, scaling="weak"),
        case(8, 2.5, teraflop=1.6, scaling="weak", compute_only_s=1.0, comm_only_s=2.0),
        case(2, 1, teraflop=0.2, scaling="weak-work"),
        case(8, 2, teraflop=0.8, scaling="weak-work"),
    ]
    (plot,) = plan(cases, "weak-scaling").plots
    rate, efficiency, time = draw(plot).axes
    assert rate.get_ylabel() == "Rate per GPU (GFLOP/s)"
    assert lines(rate) == [approx({2: 100, 8: 80}), approx({2: 100, 8: 50})]
    assert lines(rate, "ideal") == [approx({2: 100, 8: 100})]
    assert (lines(time), lines(time, "ideal")) == ([{2: 1, 8: 2}], [{2: 1, 8: 1}])
    assert lines(efficiency) == [approx({2: 100, 8: 80}), approx({2: 100, 8: 50})]
    assert [key.text.split()[0] for key in plot.keys[:2]] == ["weak", "weak-work"]


def test_the_legend_has_what_differs_and_host_ranks_are_no_gpus(plan):
    host = {"device": "host", "device_name": "Test CPU", "threads": 1}
    cases = [case(r, t / r, type=e, **host) for e, t in (("f32", 2), ("f64", 4)) for r in (1, 2)]
    (plot,) = plan(cases).plots
    assert [key.text for key in plot.keys[:2]] == ["f32", "f64"]
    assert "f64 — baseline 2 TFLOP/s on 1 rank." in plot.caption
    assert plot.subject.startswith("CPU run · Test CPU · 1 thread per rank")
    assert "m=n=k=4096" in plot.subject
    figure = draw(plot)
    series = [line for line in figure.axes[0].lines if line.get_gid() == "series"]
    assert [line.get_color() for line in series] == [key.look["color"] for key in plot.keys[:2]]
    assert "GPU" not in words(figure) + plot.caption + figure.axes[0].get_xlabel()


@pytest.mark.parametrize(
    ("change", "joined"),
    [
        ({"oversubscribed": True}, [{1: 4, 2: 5, 4: 5}]),
        ({"mode": "shared-gpu"}, [{1: 4}, {2: 5, 4: 5}]),
    ],
)
def test_contended_points_are_hollow(plan, change, joined):
    (plot,) = plan([case(1, 4), *(case(r, 5, **change) for r in (2, 4))]).plots
    figure = draw(plot.only(plot.panels[0]))
    assert lines(figure.axes[0]) == joined
    assert lines(figure.axes[0], "hollow") == [{2: 5, 4: 5}]
    assert "no measure of scaling" in words(figure)
    assert values(plot, "time", column="no_measure") == {1: False, 2: True, 4: True}


def test_choices_and_doubts_are_said(plan):
    cases = [
        case(1, 8, verified=None),
        case(2, 6),
        case(2, 5, grid="1x2"),
        case(4, 1, status="wrong"),
    ]
    (plot,) = plan([(row | {"mode": "guessed"}, data) for row, data in cases]).plots
    assert values(plot, "time") == {1: 8, 2: 5}
    assert "At ranks = 2, runs differ in grid; the fastest is drawn" in plot.caption
    assert "in doubt (unverified: the result was not checked" in plot.caption
    assert "guessed (not measured)" in plot.subject


def test_over_nodes_the_ideal_still_follows_the_ranks(plan):
    (plot,) = plan([case(1, 8), case(4, 4), case(8, 2, nodes=2)], x="nodes").plots
    speedup = draw(plot.only(plot.panels[1])).axes[0]
    assert speedup.get_xlabel() == "Nodes"
    assert lines(speedup) == [approx({1: 2, 2: 4})]
    assert lines(speedup, "ideal") == [approx({1: 4, 2: 8})]
    assert "Several rank counts ran at nodes = 1" in plot.caption


def test_series_that_make_no_line_are_explained(plan):
    drawing = plan([case(r, 1, threads=4 // r) for r in (1, 2)])
    assert drawing.plots == []
    assert "2 series with only one rank count" in drawing.omissions[0]
    assert "kept apart by: threads" in drawing.omissions[1]


def test_many_series_are_dealt_out_and_capped(plan):
    drawing = plan([case(r, 1, problem=problem(n)) for n in range(1, 35) for r in (1, 2)])
    assert [plot.data["problem"].nunique() for plot in drawing.plots] == [8, 8, 8, 8]
    assert "32 of 34 series" in drawing.omissions[0]


def test_without_a_baseline_only_the_time_is_drawn(plan):
    (plot,) = plan([case(1, 1, name="lone"), case(2, 4), case(4, 2)], baseline=1).plots
    assert set(plot.data["quantity"]) == {"time"}
    assert "no ratios" in plot.keys[0].text


def test_interconnects_are_compared_on_one_problem(plan):
    cases = [
        product(8, 2, interconnect="ib"),
        product(8, 4, interconnect="tcp"),
        product(8, 9, interconnect="tcp", type="f64"),
    ]
    (plot,) = plan(cases, "interconnects").plots
    assert [key.text for key in plot.keys] == ["interconnect ib", "interconnect tcp"]
    tops = [[look[0][1] for look in bars(axes)] for axes in draw(plot).axes]
    assert tops == [approx([2, 4]), approx([1, 2]), approx([1, 0.5])]
    assert values(plot, "achieved bandwidth", "interconnect") == approx({"ib": 1, "tcp": 0.5})


def test_runs_that_differ_in_tuning_alone_are_not_called_interconnects(plan):
    host = {"device": "host", "type": "bf16"}
    settings = ("message-size=8", "tuned message-size=8")
    (plot,) = plan([product(8, 2, settings=one, **host) for one in settings], "interconnects").plots
    assert (plot.title, [key.text for key in plot.keys]) == ("Settings", ["untuned", "tuned"])
    assert "bf16 (multiplied in f32)" in plot.subject


def test_the_breakdown_pools_repeats_and_marks_contention(plan):
    # Of 2 runs x 2 ranks, one rank computes 0.78 in place of 0.6: (3 x 0.6 + 0.78) / 4.
    cases = [product(2, 1), product(2, 1, slow=0), product(4, 1, oversubscribed=True)]
    (plot,) = plan(cases, "time-breakdown").plots
    (axes,) = draw(plot).axes
    assert np.array(bars(axes))[:, 0].ravel() == approx([0, 64.5, 64.5, 74.5, 74.5, 100])
    assert values(plot, "share of exposed waiting") == approx({2: 25.5, 4: 30})
    assert [tick.get_text() for tick in axes.get_xticklabels()] == ["2", "4†"]


def test_a_rank_without_work_is_idle_in_the_breakdown(plan):
    # Rank 1 ends at once, and rank 0 multiplies for 0.85 of the iteration.
    parts = {"compute_s": 0.85, "pack_s": 0.05, "wait_s": 0.1}
    datasets = {name: np.outer([share, 0], np.ones(7)) for name, share in parts.items()}
    (plot,) = plan([case(2, 1, datasets=datasets)], "time-breakdown").plots
    assert values(plot, "share of compute") == approx({2: 42.5})
    assert values(plot, "share of idle") == approx({2: 50})


def test_one_slow_rank_of_4096_keeps_its_value_in_the_heat_map(plan):
    cases = [product(4096, 10), product(4096, 10, slow=1000, type="f64")]
    (plot,) = plan(cases, "rank-heat-map").plots
    image = draw(plot).axes[0].images[0]
    assert image.get_array()[:, 0].tolist() == approx([6] * 15 + [7.8] + [6] * 48)
    assert image.get_clim() == approx((5.4, 7.8))
    assert values(plot, "compute", "first_rank", "last_rank")[960, 1023] == approx(7.8)
    assert "Rank 1000 computes longest, 30.0%" in plot.caption
    assert "f64" in plot.subject


def test_a_slow_sender_is_a_column_of_the_binned_matrix(plan):
    (plot,) = plan([matrix(130, slow_sender=129)], "link-matrix").plots
    rates = draw(plot).axes[0]
    assert rates.get_xlabel() == "Sending host"
    assert rates.images[0].get_array()[0].tolist() == approx([20] * 43 + [2])
    assert values(plot, "bandwidth", "first_sending_rank", "last_sending_rank")[129, 129] == 2


def test_messages_pool_repeats_and_keep_a_line_across_observed_paths(plan):
    cases = [
        message(2, "all-reduce", 1000, 1e-6, path_inter="unknown"),
        *(message(2, "all-reduce", 10**6, t, path_inter="net/ib") for t in (1e-4, 2e-4, 6e-4)),
        message(2, "all-reduce", 10**7, 1e-4, status="wrong-path"),
    ]
    (plot,) = plan(cases, "message-bandwidth").plots
    assert lines(draw(plot).axes[0]) == [approx({1000: 1.5, 10**6: 7.5})]
    (plot,) = plan(cases, "message-latency").plots
    assert values(plot, "latency", "bytes") == approx({1000: 1, 10**6: 200})


def test_sizes_share_a_line_only_if_nothing_else_changes(plan):
    cases = [sized(n, 1e-3, type=one) for one in ("f32", "f64") for n in (1000, 2000)]
    cases += [sized(n, 1e-3, k=500) for n in (3000, 4000)]
    cubes, slabs = plan(cases, "rate-by-size").plots
    assert lines(draw(cubes).axes[0]) == [approx({1000: 2, 2000: 16})] * 2
    assert [key.text for key in cubes.keys] == ["f32", "f64"]
    assert values(slabs, "rate", "size") == approx({3000: 9, 4000: 16})
    assert "k=500" in slabs.subject


def test_contractions_by_name(plan):
    cases = [contraction("a", 2, "permute-gemm", 0.5), contraction("bb", 4, "fused", 0.0)]
    (plot,) = plan(cases, "contractions").plots
    rates, packs = draw(plot).axes
    assert (bars(rates), bars(packs)) == ([[[0, 4]], [[0, 2]]], [[[0, 25]]])
    assert [tick.get_text() for tick in packs.get_xticklabels()] == ["a", "bb"]
    assert values(plot, "rate", "name", column="strategy") == {"a": "permute-gemm", "bb": "fused"}


def test_energy_by_count_and_by_case(plan):
    cases = [case(1, 2, energy_j=100.0), case(2, 1, energy_j=160.0), case(4, 1)]
    curve, lone = plan([*cases, case(1, 4, type="f64", energy_j=400.0)], "energy").plots
    assert values(curve, "work per energy") == approx({1: 80, 2: 50})
    assert [axes.patches[0].get_width() for axes in draw(lone).axes] == approx([400, 20])
