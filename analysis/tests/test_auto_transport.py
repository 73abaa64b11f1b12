"""Rows of `--transport auto`, which takes copy engines for some cases and kernels for others."""

from gemmscale.compare import compare
from gemmscale.findings import find
from gemmscale.model import scaling
from gemmscale.model.study import read_study
from synthetic import case, study, write


def auto(ranks, time, transport, **changes):
    changes = {"device": "cuda", "asked_transport": "auto", "settings": "ctas=auto"} | changes
    return case(ranks, time, transport=transport, **changes)


def test_a_series_stays_whole_and_is_named_for_copy_engines_only_if_it_used_them(tmp_path):
    cases = [auto(1, 8.0, "nccl"), auto(2, 4.2, "nccl-ce"), auto(4, 2.2, "nccl")]
    cases += [auto(ranks, 9.0 / ranks, "nccl", asked_transport="nccl") for ranks in (1, 2)]
    runs = scaling.classify(read_study([study(tmp_path, cases)]).results.rows)
    sizes = runs.groupby(["series", "transport"]).size().droplevel("series")
    assert sorted(sizes.items()) == [("nccl", 2), ("nccl-ce", 3)]


def test_interconnects_are_compared_though_one_rules_copy_engines_out(tmp_path):
    cases = [
        auto(2, 1.0, "nccl-ce", interconnect="nvlink"),
        auto(2, 3.0, "nccl", interconnect="tcp-only"),
    ]
    found = find(read_study([write(tmp_path / "r.h5", cases)]))
    assert [one.evidence["faster"] for one in found if one.kind == "interconnect"] == ["nvlink"]


def test_compare_judges_a_node_that_lost_its_copy_engines(tmp_path):
    slow = auto(2, 3.0, "nccl", interconnect="tcp-only")
    old = write(tmp_path / "old.h5", [auto(2, 1.0, "nccl-ce", interconnect="ib"), slow])
    new = write(tmp_path / "new.h5", [auto(2, 1.5, "nccl", interconnect="ib"), slow])
    comparison = compare(old, new)
    assert (comparison.regressions, comparison.unmatched) == (1, [])
