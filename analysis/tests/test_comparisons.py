"""Two interconnects, machines or runs of `links`: the sentence, and its figure."""

from itertools import product

import pytest
from pytest import approx

import kernel_cases
from clusters import speeds
from figure_cases import message, sized
from gemmscale.figures import STYLES
from gemmscale.figures.comparison import comparison
from gemmscale.figures.draw.layout import compose
from gemmscale.figures.draw.style import applied
from gemmscale.figures.rows import Rows
from gemmscale.findings import examine, gains
from gemmscale.model import names
from gemmscale.model.study import read_study
from gemmscale.report.evidence import exhibits
from synthetic import predicted, problem, study

GAINS = {8192: 3.4, 16384: 2.0, 32768: 1.3}


def cube(n, time, ranks=8, **changes):
    return sized(n, time, ranks=ranks, extents=f"m={n},n={n},k={n}", **changes)


def compared(paths, labels=()):
    with names.renaming(labels):
        results, findings = examine(read_study(paths))
        plots = comparison(Rows(results.current, findings), "ranks").plots
    return [one for one in findings if one.kind in gains.KINDS], plots


def drawn(plot):
    with applied(STYLES["paper"]):
        return compose(plot, STYLES["paper"]).axes


def test_a_gain_that_falls_with_the_size_is_drawn_with_its_numbers(tmp_path):
    cases = [cube(n, 1e-4 * n * gain, interconnect="eth") for n, gain in GAINS.items()]
    cases += [cube(n, 1e-4 * n, interconnect="ib") for n in GAINS]
    (finding,), (plot,) = compared([study(tmp_path, cases)], ["ib=InfiniBand"])
    said = (
        "Interconnect InfiniBand is 1.3 times as fast as eth in gemm f32 m=n=k=32768 on 8 GPUs, "
        "and 1.3 to 3.4 times over all 3 problems."
    )
    assert finding.text == said
    assert plot.caption.startswith(said)
    assert finding.evidence["sides"] == ["ib", "eth"]
    (axes,) = drawn(plot)
    assert axes.get_ylabel().replace("\n", " ") == "Speed of InfiniBand relative to eth"
    assert [tick.get_text() for tick in axes.get_xticklabels()] == list(map(str, GAINS))
    assert {text.xy[0]: float(text.get_text()[:-1]) for text in axes.texts} == {
        0: 3.4,
        1: 2,
        2: 1.3,
    }
    assert list(plot.data["value"]) == approx(list(GAINS.values()))
    assert all(plot.data["low"] < plot.data["value"]) and all(
        plot.data["value"] < plot.data["high"]
    )


def test_two_machines_meet_at_the_most_ranks_that_both_ran(tmp_path):
    old = [cube(4096, 16 / ranks, ranks, interconnect="ib") for ranks in (1, 4, 16)]
    old.append(cube(4096, 9, 4, interconnect="tcp"))
    new = [cube(4096, time, ranks, device_name="New GPU") for ranks, time in ((1, 2), (4, 1.6))]
    paths = [f"{name}={study(tmp_path / name, own)}" for name, own in (("a", old), ("b", new))]
    findings, plots = compared(paths)
    assert [one.kind for one in findings] == ["interconnect", "machine"]
    assert (
        findings[1].text == "System b is 2.5 times as fast as a in gemm f32 m=n=k=4096 on 4 GPUs."
    )
    assert (plots[1].title, list(plots[1].data["value"])) == ("b against a", approx([2.5]))
    assert "Test GPU" not in plots[1].caption and "New GPU" not in plots[1].caption


def test_two_machines_kernels_are_compared_by_device_whatever_their_jobs_sizes(tmp_path):
    kernel_cases.write(tmp_path / "a.h5", kernel_cases.suite(8))
    faster = kernel_cases.suite(4, 3 * speeds(4), 1.5 * speeds(4), device_name="New GPU")
    kernel_cases.write(tmp_path / "b.h5", [*faster, kernel_cases.product(speeds(4), "fp8")])
    (finding,), (plot,) = compared([f"{name}={tmp_path / name}.h5" for name in "ab"])
    assert finding.text == (
        "System b is 3 times as fast as a in the kernel blas type=f16 n=8192 cache=warm, "
        "and 1 to 3 times over all 8 problems."
    )
    assert (plot.title, plot.message) == ("b against a", finding.text)
    bars = {
        (panel.heading, row.label): row.value
        for panel in plot.panels
        for row in panel.data.itertuples()
    }
    expected = {("blas", f"{t} · n={n}"): 3 for t in ("f16", "f64") for n in (4096, 8192)}
    expected |= {("copy · f32 · device", f"n={2**n}"): 1.5 for n in (26, 28)}
    expected |= {("copy · f32 · host-to-device", f"n={2**n}"): 1 for n in (24, 26)}
    assert bars == approx(expected)
    assert plot.data["clear"].tolist() == [value > 1.1 for value in plot.data["value"]]
    assert not any(word in plot.caption for word in ("Test GPU", "New GPU", "8 GPUs", "4 GPUs"))


@pytest.mark.parametrize("column", ["system", "interconnect", "transport"])
def test_two_runs_of_links_are_compared_by_message_size(tmp_path, column):
    sizes = {8: 4, 2**15: 2, 2**30: 1}
    cases = [
        message(
            2,
            operation,
            size,
            (1e-5 + size / 1e10) * (gain if side == "x" else 1),
            **{column: side},
        )
        for side in "xy"
        for operation in ("broadcast", "all-reduce")
        for size, gain in sizes.items()
    ]
    (finding,), (plot,) = compared([study(tmp_path, cases)])
    assert finding.text == (
        f"{column.capitalize()} y is 1 to 4 times as fast as x in all-reduce on 2 GPUs: "
        "4 times at 8B and 1 times at 1GiB."
    )
    assert [panel.heading for panel in plot.panels] == ["all-reduce", "broadcast"]
    lines = {line.get_gid(): dict(line.get_xydata().tolist()) for line in drawn(plot)[0].lines[:3]}
    assert (lines["series"], lines["hollow"]) == (approx(sizes), approx({2**30: 1}))


def test_one_odd_size_among_many_makes_no_winner(tmp_path):
    cases = [
        message(2, "broadcast", 2**power, 1e-5 * (1 + (side == "x" and power == 9)), system=side)
        for side in "xy"
        for power in range(3, 10)
    ]
    (finding,), _ = compared([study(tmp_path, cases)])
    assert "no clear difference" in finding.text and finding.evidence["faster"] is None


@pytest.mark.parametrize(
    ("device", "slowed", "faster"),
    [("cuda", 2, None), ("cuda", 3, "y"), ("host", 5, None), ("host", 6, "y")],
)
def test_a_few_odd_cases_of_a_kernel_make_no_winner(tmp_path, device, slowed, faster):
    cases = []
    for side, n in product("xy", range(8)):
        own = {"system": side, "device": device}
        cases += [kernel_cases.copy([0.5 if side == "x" and n < slowed else 1], 2**20 << n, **own)]
        cases += [kernel_cases.product([1], "f64", 64 << n, **own)]
    (finding,), (plot,) = compared([study(tmp_path, cases)])
    assert finding.evidence["faster"] == faster
    assert plot.data["clear"].sum() == (slowed if faster else 0)


def test_ranks_that_shared_cores_are_not_compared(tmp_path):
    cases = [message(2, "broadcast", 8, t, system=f"s{t}", oversubscribed=True) for t in (1, 9)]
    assert compared([study(tmp_path, cases)]) == ([], [])


def both_ways(n, gain, **changes):
    on = {"overlap": "on", "settings": "ctas=auto overlap=on", "transport": "nccl-ce"}
    off = {"overlap": "off", "settings": "overlap=off"}
    changes |= {"asked_transport": "auto"}
    return [cube(n, 1e-4 * n, **on | changes), cube(n, 1e-4 * n * gain, **off | changes)]


def test_overlap_is_said_to_pay_only_where_it_clearly_does(tmp_path):
    sizes = {512: 0.5, 1024: 0.95, 2048: 1.1, 4096: 1.6, 8192: 1.3}
    cases = [one for n, gain in sizes.items() for one in both_ways(n, gain, pattern="gather-gemm")]
    cases += both_ways(512, 1.02, pattern="gemm-scatter")
    cases += both_ways(8192, 9, pattern="gemm-allreduce")[:1] + both_ways(8192, 9)[1:]
    (finding,), (plot,) = compared([study(tmp_path, cases)])
    assert finding.text == plot.message
    assert finding.text == (
        "In f32 gather-gemm on 8 GPUs, a run with overlap is 1.3 to 1.6 times as fast from "
        "m=n=k=4096 to m=n=k=8192, takes 2 times as long at m=n=k=512 and shows no clear gain from "
        "m=n=k=1024 to m=n=k=2048."
    )
    assert "gemm-scatter on 8 GPUs, a run with overlap shows no clear gain" in finding.details[0]
    assert [panel.heading for panel in plot.panels] == [
        "pattern gather-gemm",
        "pattern gemm-scatter",
    ]
    assert list(plot.panels[0].data["value"]) == approx(list(sizes.values()))
    assert list(plot.panels[0].data["clear"]) == [True, False, False, True, True]


def test_the_gain_of_overlap_is_drawn_by_size_alone_and_only_where_data_moves(tmp_path):
    small = [(row | {"transport": "nccl"}, data) for row, data in both_ways(512, 1.5)]
    still = both_ways(512, 1, pattern="local-gemm", bytes_received=0)
    (finding,), (plot,) = compared([study(tmp_path, small + both_ways(1024, 2) + still)])
    assert list(plot.data["label"]) == ["m=n=k=512", "m=n=k=1024"]
    assert finding.evidence["problem_count"] == 2


def test_a_predicted_gain_of_overlap_says_so_and_is_never_set_against_a_measure(tmp_path):
    def planned(n, time, overlap):
        size = {"problem": problem(n), "extents": f"m={n},n={n},k={n}", "teraflop": n}
        own = {"overlap": overlap, "settings": f"overlap={overlap}", "asked_transport": "auto"}
        return predicted(8, time, "typical", **size | own)

    sizes = {512: 0.5, 1024: 1.14, 2048: 1.16, 4096: 1.6}
    cases = [planned(n, 1, "on") for n in (*sizes, 8192)]
    cases += [planned(n, gain, "off") for n, gain in sizes.items()] + both_ways(8192, 9)[1:]
    (finding,), (plot,) = compared([study(tmp_path, cases)])
    assert finding.text == (
        "In f32 on 8 GPUs, a run with overlap is predicted to be 1.16 to 1.6 times as fast from "
        "m=n=k=2048 to m=n=k=4096, to take 2 times as long at m=n=k=512 and to show no clear gain "
        "at m=n=k=1024. The prediction is UNCALIBRATED (typical rates)."
    )
    assert plot.title == "What overlap gains, predicted"
    assert "Predicted, not measured." in plot.caption
    assert list(plot.data["value"]) == approx(list(sizes.values()))
    assert set(plot.data["mode"]) == {"predicted"}
    (problems,) = [one for one in exhibits(finding.evidence) if one.name == "problems"]
    assert problems.headings[:2] == ["speed ratio", "clear difference"]


def test_ticks_hold_what_varies_and_values_keep_off_the_axis_and_the_line(tmp_path):
    sweep = [256 << power for power in range(12)]
    cases = []
    for m in sweep:
        size = {"problem": problem(512).replace("m=512", f"m={m}"), "extents": f"m={m},n=512,k=512"}
        cases += [(row | size, data) for row, data in both_ways(m, 0.915 if m < 9000 else 1.4)]
    _, (plot,) = compared([study(tmp_path, cases)])
    assert plot.panels[0].heading == "n=512,k=512"
    with applied(STYLES["paper"]):
        (axes,) = drawn(plot)
        axes.figure.draw_without_rendering()
        boxes = [text.get_window_extent() for text in axes.texts]
    assert axes.get_xlabel() == "Problem size m"
    assert [tick.get_text() for tick in axes.get_xticklabels()] == list(map(str, sweep))
    assert min(box.x0 for box in boxes) > axes.bbox.x0
    assert min(box.y0 for box in boxes) > axes.transData.transform((0, 1))[1]
