"""Series, baselines and pooling, against values worked out by hand."""

import numpy as np
import pytest
from pytest import approx

import gemmscale
from gemmscale.io.columns import to_values
from gemmscale.model import labels
from gemmscale.model.stats import median_interval
from gemmscale.model.study import read_study
from synthetic import case, problem, study


def ratios(folder, cases, **options):
    summary = gemmscale.load(study(folder, cases), **options)
    return [to_values(summary[name]) for name in ("baseline_ranks", "speedup", "efficiency")]


def test_strong_scaling(tmp_path):
    baseline, speedup, efficiency = ratios(tmp_path, [case(1, 8), case(2, 5), case(4, 4)])
    assert baseline == [1, 1, 1]
    assert speedup == approx([1, 1.6, 2])
    assert efficiency == approx([1, 0.8, 0.5])


def test_the_baseline_is_the_smallest_count_that_ran_ok(tmp_path):
    cases = [case(1, 1, status="skipped"), case(2, 1, status="wrong"), case(4, 6), case(16, 2)]
    baseline, speedup, efficiency = ratios(tmp_path, cases)
    assert baseline == [None, None, 4, 4]
    assert speedup == approx([None, None, 1, 3])
    assert efficiency == approx([None, None, 1, 0.75])


def test_weak_scaling_compares_rates_not_times(tmp_path):
    # Four times the ranks do eight times the work in 2.5 times as long.
    cases = [case(2, 2, teraflop=10, scaling="weak"), case(8, 5, teraflop=80, scaling="weak")]
    _, speedup, efficiency = ratios(tmp_path, cases)
    assert speedup == approx([1, 3.2])
    assert efficiency == approx([1, 0.8])
    assert gemmscale.load(tmp_path)["tflops_per_rank"].tolist() == approx([2.5, 2])


def test_a_chosen_baseline_is_never_swapped_for_another(tmp_path):
    cases = [case(1, 8), case(2, 5), case(4, 4), case(4, 1, name="other")]
    baseline, speedup, efficiency = ratios(tmp_path, cases, baseline_ranks=2)
    assert baseline == [2, 2, 2, None]
    assert speedup == approx([0.625, 1, 1.25, None])
    assert efficiency == approx([1.25, 1, 0.625, None])


@pytest.mark.parametrize("change", [{"tflops": 0.0}, {"tflops": None}, {"verified": False}])
def test_a_row_without_a_true_rate_is_no_baseline(tmp_path, change):
    assert ratios(tmp_path, [case(1, 1, **change), case(2, 1)])[0] == [None, 2]


@pytest.mark.parametrize(
    "change",
    [
        {"system": "other"},
        {"interconnect": "tcp"},
        {"transport": "mpi"},
        {"kind": "contract"},
        {"name": "other"},
        {"problem": problem(512)},
        {"problem": problem().replace("beta=0", "beta=1")},
        {"problem": "free text"},
        {"type": "f64"},
        {"device": "host"},
        {"device_name": "Other GPU"},
        {"threads": 2},
        {"scaling": "weak-work"},
        {"weak_base": 2},
        {"grow": "m"},
        {"asked_algorithm": "summa"},
        {"asked_panel": "512"},
        {"asked_strategy": "fused"},
        {"settings": "message-size=64"},
        {"mode": "predicted"},
        {"rates": "typical"},
    ],
    ids=str,
)
def test_what_splits_a_series_also_labels_it(tmp_path, change):
    cases = [case(1, 2, scaling="weak"), case(2, 1, **{"scaling": "weak"} | change)]
    points = read_study([study(tmp_path, cases)]).points
    assert sorted(points["baseline_ranks"]) == [1, 2]
    first, second = labels.describe(points).own.values()
    assert first != second


@pytest.mark.parametrize(("size", "said"), [(2**20, False), (2**18, False), (64, True)])
def test_a_default_message_size_is_left_out_of_the_labels(tmp_path, size, said):
    points = read_study([study(tmp_path, [case(1, 2, settings=f"message-size={size}")])]).points
    assert ("message-size" in labels.describe(points).shared) == said


def test_what_follows_from_the_rank_count_does_not_split_a_series(tmp_path):
    picked = {"algorithm": "allgather", "panel": 64, "grid": "1x2", "asked_grid": "1x2"}
    cases = [case(1, 2), case(2, 1, nodes=2, oversubscribed=True, verified=None, **picked)]
    assert ratios(tmp_path, cases)[1] == approx([1, 2])


def test_a_file_without_the_asked_strategy_continues_a_series(tmp_path):
    cases = [case(1, 2), case(2, 1, asked_strategy="auto")]
    assert read_study([study(tmp_path, cases)]).points["baseline_ranks"].tolist() == [1, 1]


@pytest.mark.parametrize("given", ["Ak,kb->bA A=4,b=5,k=6", "a,a-> a=9", ",->"])
def test_a_contraction_is_labelled_by_its_expression_and_extents(tmp_path, given):
    text = f"{given} type=f32 out_type=f32 alpha=1 beta=0"
    cases = [case(1, 2, kind="contract", name="contract", problem=text)]
    shared = labels.describe(read_study([study(tmp_path, cases)]).points).shared
    assert labels.SEPARATOR.join(["contract", "f32", *given.split(), "transport nccl"]) in shared
    assert "name" not in shared


def test_repeats_are_pooled_from_the_slowest_ranks_samples(tmp_path):
    cases = [case(2, samples=[1, 2, 3]), case(2, samples=[4, 5, 6, 7, 8, 9]), case(4, 2)]
    result = read_study([study(tmp_path, cases)])
    pooled = result.points.iloc[0]
    assert pooled[["runs", "time_s", "time_lo_s", "time_hi_s"]].tolist() == [2, 5, 2, 8]
    assert pooled["tflops"] == approx(1.6)
    assert result.summary["speedup"].tolist() == approx([5 / 2, 5 / 6.5, 5 / 2])


def test_repeats_without_samples_have_no_interval(tmp_path):
    cases = [(case(1, time)[0], {}) for time in (1, 3)]
    points = read_study([study(tmp_path, cases)]).points
    assert points["time_s"].tolist() == [2]
    assert points["time_lo_s"].isna().all()


@pytest.mark.parametrize("change", [{"grid": "1x2"}, {"nodes": 2}])
def test_other_layouts_are_no_repeats_and_the_fastest_is_the_baseline(tmp_path, change):
    cases = [case(2, 8), case(2, 4, **change), case(4, 2)]
    assert ratios(tmp_path, cases)[1] == approx([0.5, 1, 2])


def test_a_shared_gpu_is_compared_with_one_rank_alone(tmp_path):
    shared = {"mode": "shared-gpu"}
    cases = [case(1, 4), case(2, 5, **shared), case(4, 8, **shared), case(4, 1, name="x", **shared)]
    baseline, speedup, _ = ratios(tmp_path, cases)
    assert baseline == [1, 1, 1, 4]
    assert speedup == approx([1, 0.8, 0.5, 1])


@pytest.mark.parametrize(
    ("count", "expected"),
    [
        (1, (1, None, None)),
        (5, (3, None, None)),
        (6, (3.5, 1, 6)),
        (8, (4.5, 1, 8)),
        (9, (5, 2, 8)),
        (20, (10.5, 6, 15)),
        (100, (50.5, 40, 61)),
        (10000, (5000.5, 4902, 5099)),
    ],
)
def test_the_interval_takes_the_right_order_statistics(count, expected):
    assert median_interval(np.arange(count, 0, -1.0)) == expected
