"""What the pictures hold: the drawn coordinates, and the words."""

import pytest
from pytest import approx

from gemmscale.figures.chart import house_style
from gemmscale.figures.strong import strong_scaling
from gemmscale.figures.weak import weak_scaling
from gemmscale.study import read_study
from synthetic import case, problem, study


@pytest.fixture
def draw(tmp_path):
    def draw(cases, figure=strong_scaling, x="ranks"):
        with house_style():
            return figure(read_study([study(tmp_path, cases)]), x)

    return draw


def lines(axes, role="series", face=None):
    return [
        dict(zip(line.get_xdata(), line.get_ydata(), strict=True))
        for line in axes.lines
        if line.get_gid() == role and face in (None, line.get_markerfacecolor())
    ]


def words(chart):
    texts = [*chart.figure.texts, *chart.figure.legends[0].get_texts()]
    return "\n".join(text.get_text() for text in texts)


def test_strong_scaling_from_a_baseline_of_two_ranks(draw):
    (chart,) = draw([case(2, 8), case(4, 5), case(8, samples=[2, 4, 4, 4, 4, 5])]).charts
    time, speedup, efficiency = chart.figure.axes
    assert time.get_ylabel().endswith("(s)")
    assert lines(time) == [approx({2: 8, 4: 5, 8: 4})]
    assert lines(time, "ideal") == [approx({2: 8, 4: 4, 8: 2})]
    assert lines(speedup) == [approx({2: 1, 4: 1.6, 8: 2})]
    assert lines(speedup, "ideal") == [approx({2: 1, 4: 2, 8: 4})]
    assert lines(efficiency) == [approx({2: 100, 4: 80, 8: 50})]
    bars = [axes.collections[0].get_segments()[-1][:, 1].tolist() for axes in chart.figure.axes]
    assert bars == [approx([2, 5]), approx([1.6, 4]), approx([40, 100])]
    assert "baseline 1 TFLOP/s on 2 ranks" in words(chart)
    assert "no measure" not in words(chart)


def test_the_two_weak_scalings_are_separate_and_named(draw):
    cases = [
        case(2, 1, teraflop=0.2, scaling="weak"),
        case(8, 2.5, teraflop=1.6, scaling="weak"),
        case(2, 1, teraflop=0.2, scaling="weak-work"),
        case(8, 2, teraflop=0.8, scaling="weak-work"),
    ]
    (chart,) = draw(cases, weak_scaling).charts
    rate, efficiency = chart.figure.axes
    assert rate.get_ylabel() == "Rate per rank (GFLOP/s)"
    assert lines(rate) == [approx({2: 100, 8: 80}), approx({2: 100, 8: 50})]
    assert lines(rate, "ideal") == [approx({2: 100, 8: 100})]
    assert lines(efficiency) == [approx({2: 100, 8: 80}), approx({2: 100, 8: 50})]
    assert chart.legend[0].startswith("weak (same memory")
    assert chart.legend[1].startswith("weak-work (same flops")


def test_the_legend_has_what_differs_and_the_subtitle_the_rest(draw):
    host = {"device": "host", "device_name": "Test CPU", "threads": 1}
    cases = [case(r, t / r, type=e, **host) for e, t in (("f32", 2), ("f64", 4)) for r in (1, 2)]
    (chart,) = draw(cases).charts
    assert chart.legend[:2] == [
        "f32 — baseline 4 TFLOP/s on 1 rank",
        "f64 — baseline 2 TFLOP/s on 1 rank",
    ]
    assert chart.subtitle.startswith("CPU run · Test CPU · 1 thread per rank")
    assert "m=n=k=4096" in words(chart)
    series = [line for line in chart.figure.axes[0].lines if line.get_gid() == "series"]
    keys = chart.figure.legends[0].legend_handles[:2]
    assert [line.get_color() for line in series] == [key.get_color() for key in keys]


def test_oversubscribed_points_stay_on_the_line_but_are_hollow(draw):
    (chart,) = draw([case(1, 8), case(2, 4), case(4, 5, oversubscribed=True)]).charts
    time = chart.figure.axes[0]
    assert lines(time) == [{1: 8, 2: 4, 4: 5}]
    assert lines(time, "points", face="white") == [{4: 5}]
    assert "no measure of scaling: a node had more ranks than cores" in words(chart)


def test_shared_gpu_points_are_hollow_and_not_joined_to_the_measured_one(draw):
    (chart,) = draw([case(1, 4), *(case(r, 5, mode="shared-gpu") for r in (2, 4))]).charts
    time = chart.figure.axes[0]
    assert lines(time) == [{1: 4}, {2: 5, 4: 5}]
    assert lines(time, "points", face="white") == [{2: 5, 4: 5}]
    assert "no measure of scaling: ranks took turns" in words(chart)


def test_choices_and_doubts_are_said_in_the_picture(draw):
    cases = [
        case(1, 8, verified=None),
        case(2, 6),
        case(2, 5, grid="1x2"),
        case(4, 1, status="wrong"),
    ]
    (chart,) = draw([(row | {"mode": "predicted"}, data) for row, data in cases]).charts
    assert lines(chart.figure.axes[0]) == [{1: 8, 2: 5}]
    assert "At ranks = 2, runs differ in grid; the fastest is drawn" in words(chart)
    assert "Unverified: 1 of 2" in words(chart)
    assert "predicted (not measured)" in words(chart)


def test_over_nodes_the_ideal_still_follows_the_ranks(draw):
    (chart,) = draw([case(1, 8), case(4, 4), case(8, 2, nodes=2)], x="nodes").charts
    speedup = chart.figure.axes[1]
    assert speedup.get_xlabel() == "Nodes"
    assert lines(speedup) == [approx({1: 2, 2: 4})]
    assert lines(speedup, "ideal") == [approx({1: 4, 2: 8})]
    assert "Several rank counts ran at nodes = 1" in words(chart)


def test_a_size_sweep_draws_nothing_and_says_why(draw):
    drawing = draw([case(1, 1, problem=problem(n)) for n in range(1, 101)])
    assert drawing.charts == []
    assert "100 series with only one rank count" in drawing.omissions[0]
    assert "kept apart by: extents" in drawing.omissions[1]


def test_many_series_are_dealt_out_and_capped(draw):
    drawing = draw([case(r, 1, problem=problem(n)) for n in range(1, 35) for r in (1, 2)])
    assert [len(lines(chart.figure.axes[0])) for chart in drawing.charts] == [8, 8, 8, 8]
    assert "32 longest of 34" in words(drawing.charts[0])


def test_awkward_text_reaches_the_legend(draw):
    names = ["_a", r"$\nonsense{$ 5%", "漢"]
    (chart,) = draw([case(r, 1, device_name=name) for name in names for r in (1, 2)]).charts
    shown = [text.get_text().split(" — ")[0] for text in chart.figure.legends[0].get_texts()]
    assert shown[:3] == [*names[:2], r"\u6f22"]


def test_a_panel_without_a_baseline_says_so(tmp_path):
    folder = study(tmp_path, [case(1, 1, name="lone"), case(2, 4), case(4, 2)])
    with house_style():
        (chart,) = strong_scaling(read_study([folder], baseline_ranks=1), "ranks").charts
    said = [[text.get_text() for text in axes.texts] for axes in chart.figure.axes]
    assert said == [[], ["no baseline"], ["no baseline"]]
