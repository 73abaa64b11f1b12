"""Rows of `kernels` and `tune`, and tuned runs, in figures, tables and checks."""

import numpy as np
import pytest
from pytest import approx

from clusters import speeds
from gemmscale import tables
from gemmscale.compare import compare
from gemmscale.figures import FIGURES
from gemmscale.figures.rows import Rows
from gemmscale.findings import find
from gemmscale.findings.acceptance import accept
from gemmscale.io.reader import read_ranks
from gemmscale.model.study import read_study
from kernel_cases import copy, precision, product, roofline, stress, tuned, write
from synthetic import case, predicted, study

ONES = np.ones(4)


def plot(results, name):
    (figure,) = (one for one in FIGURES if one.name == name)
    (only,) = figure.plan(Rows(results), "ranks").plots
    return only


def values(data, quantity, *by):
    return data[data["quantity"] == quantity].set_index(list(by))["value"].to_dict()


def made(results):
    return {table.stem: table for one in tables.chapters(results) for table in one.tables}


@pytest.fixture(scope="module")
def launch(tmp_path_factory):
    cases = [product(ONES, n=n, share=n / 8192) for n in (2048, 4096, 8192)]
    cases += [precision(ONES, "f64"), precision(ONES, "bf16"), copy(speeds(4, [3], 0.5))]
    cases += [*roofline(cases), tuned(4, 1.25, tflops=1.0)]
    return read_study([write(tmp_path_factory.mktemp("kernels") / "a.h5", cases, per_node=1)])


def test_figures_have_one_devices_rates(launch):
    roofs = plot(launch, "roofline")
    assert "slowest of 4 GPUs" in roofs.subject
    assert values(roofs.data, "compute roof", "type") == {"f16": 600, "f64": 50, "bf16": 640}
    assert values(roofs.data, "rate", "type", "intensity")["f16", 1024] == approx(300)
    assert values(roofs.data, "bandwidth", "label") == approx({"copy": 1250})
    error = plot(launch, "speed-error").data
    assert values(error, "speed-up", "type", "mean_error") == approx({("bf16", 2e-3): 12.8})
    sweep = plot(launch, "kernel-blas").data
    assert values(sweep, "rate", "n") == approx({2048: 150, 4096: 300, 8192: 600})


def test_kernels_and_tuning_have_tables_and_are_in_no_series(launch):
    found = made(launch)
    assert set(found) - {"machine-1", "files", "commands"} == {
        *("fleet", "roofs-1", "roofline-1", "kernels-blas", "kernels-precision", "kernels-copy"),
        "tuning",
    }
    assert found["roofline-1"].data["roof_share"].tolist() == approx([1, 1, 1, 0.5, 0.5, 0.25])
    assert found["tuning"].lines[0][-2:] == ["grid=2x1", "1.250"]
    assert launch.points.empty
    assert launch.summary["tflops_per_rank"].isna().all()
    assert set(read_ranks(launch.results)["name"]) == {"blas", "precision", "copy"}
    (path,) = launch.results.sources
    assert len(compare(path, path).cases) == 6
    (verdict,) = (one for one in find(launch) if one.kind == "device-rates")
    assert verdict.details == [
        "f16 600 TFLOP/s, f64 50 TFLOP/s, bf16 640 TFLOP/s, memory 1250 GB/s."
    ]


def test_requirements_hold_for_each_device(launch):
    met = accept(launch, [], ["tflops>=50", "roof_share>=0.25"], [])
    assert [one.evidence["checked"] for one in met.findings] == [5, 6]
    assert (met.failures, met.unchecked) == ([], [])
    (failure,) = accept(launch, [], ["time_s<=1.5e-3"], []).failures  # the slow copy takes 1.7 ms
    assert failure.evidence["failed"] == 3
    only_copy = accept(launch, [], ["bandwidth!=1.25e12"], [])
    assert only_copy.hosts == {"n04"}


def test_of_several_launches_the_median_is_listed_and_the_slowest_stress_drawn(tmp_path):
    for node, speed in enumerate((0.5, 1, 0.9)):
        own = speed * speeds(12, [7], 0.8)
        write(tmp_path / f"{node}.h5", [product(own), stress(own, hot=[4], samples=6)], node, 12)
    results = read_study([tmp_path])
    assert made(results)["kernels-blas"].data["tflops"].tolist() == approx([600 * 0.9 * 0.8])
    data = plot(results, "stress-timeline").data
    assert values(data, "rate", "rank") == approx({7: 240, 4: 300, 0: 300})
    assert values(data, "median SM clock", "unit") == approx({"MHz": 750})
    for why, times, ranks in (
        ("", [0.6, 0.8, 1, 1.2], 12),
        (" by heat or hardware", [0.8, 1, 1.2], 1),
    ):
        marks = values(data, f"ranks throttled{why}", "elapsed_s")
        assert (list(marks), set(marks.values())) == (approx(times), {ranks})


def test_a_tuned_run_is_one_series_whatever_was_chosen(tmp_path):
    cases = [case(ranks, 1 / ranks, settings="ctas=8") for ranks in (2, 4)]
    cases += [case(2, 0.4, settings="ctas=4 tuned", tuning="default")]
    cases += [case(4, 0.25, settings="ctas=16 tuned", tuning="ctas=device")]
    results = read_study([study(tmp_path, cases)])
    by_series = results.points.groupby("settings")["efficiency"].agg(list).to_dict()
    assert by_series == {"ctas=8": approx([1, 1]), "tuned": approx([1, 0.8])}
    table = made(results)["results-strong-1"]
    chosen = [line[table.headings.index("Tuning")] for line in table.lines]
    assert chosen == ["", "", "ctas=4", "ctas=device (ctas=16)"]


@pytest.mark.parametrize(
    ("part", "said"),
    [
        ("network", "calibrated, assuming typical network"),
        ("GEMM", "UNCALIBRATED GEMM, assuming typical GEMM"),
    ],
)
def test_an_assumed_rate_is_no_what_if(tmp_path, part, said):
    cases = [case(1, 8), case(2, 4), predicted(2, 5, f"calibrated, typical {part}")]
    cases += [predicted(2, 3, f"calibrated, typical {part}, latency 2 us")]
    results = read_study([study(tmp_path, cases)])
    legend = " | ".join(key.text for key in plot(results, "strong-scaling").keys)
    assert "what if typical" not in legend
    assert f"{said}, what if latency 2 us" in legend
    error = made(results)["prediction-error"].data
    assert error[["relative_error", "remarks"]].values.tolist() == [[approx(0.25), said]]
    assert "assuming" not in error["series_label"].iloc[0]  # which is the measurement's
