"""Workloads in the report: the first screen, findings, figures, tables and requirements."""

from pathlib import Path

import pytest
from pytest import approx

from gemmscale import figures, tables
from gemmscale.cli import main
from gemmscale.figures.rows import Rows
from gemmscale.findings.gate import judge
from gemmscale.model import names, totals
from gemmscale.model.study import read_study
from gemmscale.report.answer import answer
from synthetic import predicted, study, write
from workload_cases import TERMS, changed, layer, many

PLANS = {one.name: one.plan for one in figures.FIGURES}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    cases = [one for ranks in (1, 2, 4) for one in layer(ranks)]
    return read_study([study(tmp_path_factory.mktemp("layer"), cases)])


def all_tables(results):
    return {one.stem: one for chapter in tables.chapters(results) for one in chapter.tables}


def test_the_total_and_its_terms_lead(runs):
    with names.renaming(["layer=Layer", "ring=Ring"]):
        results, outcome = judge(runs, [], [], [])
        shown = answer(results, outcome.findings, [], [])
    assert [one.kind for one in outcome.findings[:2]] == ["workload", "low-efficiency"]
    assert shown.sentences == [
        "The workload Layer (f32, o=4) takes 4 s on 4 GPUs, at 62% efficiency against 1 GPU. Its "
        "terms are ladder (50%) and Ring (50%). The share of Ring rises from 20% on 1 GPU to 50%. "
        + totals.LEAVES_OUT
    ]
    assert [(one.name, one.value) for one in shown.numbers[:3]] == [
        ("Time of Layer", "4 s"),
        ("Total rate", "2.5 TFLOP/s"),
        ("Efficiency at the largest scale", "62.5%"),
    ]


def test_a_proposal_gets_the_node_hours_of_the_whole_workload(runs):
    found = all_tables(runs)
    assert [stem for stem in found if "allocation" in stem] == ["allocation-1"]
    table = found["allocation-1"]
    assert list(table.data["node_hours_per_1000_iterations"]) == approx(
        [10 / 3.6, 6 / 3.6, 4 / 3.6]
    )
    assert list(table.data["ideal_time_s"]) == approx([10, 5, 2.5])
    assert table.title == "Strong scaling of layer on testbed"
    assert totals.LEAVES_OUT in table.caption
    assert list(found["results-terms-1"].data["efficiency"]) == approx([1, 0.25])


def test_a_grown_total_has_its_sizes_as_run_and_says_what_it_covers(tmp_path):
    options = "h=8 t=4 scope=one-layer,forward+backward scaling=weak type=f32"
    weak = {"scaling": "weak", "weak_base": 1, "grow": "t", "workload_options": options}
    cases = [one for ranks in (1, 4) for one in layer(ranks, grown_sizes=f"t={4 * ranks}", **weak)]
    results, outcome = judge(read_study([study(tmp_path, cases)]), [], [], [])
    shown = answer(results, outcome.findings, [], [])
    assert shown.sentences[0].startswith(
        "The workload layer (f32, one layer, forward and backward, h=8), grown by weak scaling "
        "from t=4 on 1 rank to t=16, takes 4 s on 4 GPUs"
    )
    assert shown.numbers[0].name == "Time of layer (one layer, forward and backward)"
    assert all("t=16" in number.notes[0] for number in shown.numbers[:2])
    for stem in "allocation-1", "results-totals-1":
        table = all_tables(results)[stem]
        assert [line[table.headings.index("Size")] for line in table.lines] == ["t=4", "t=16"]
        assert "one layer, forward and backward" in table.caption


def test_a_long_workload_shows_its_total_and_its_longest_terms(tmp_path):
    rows = Rows(read_study([study(tmp_path, layer(1, many(30)) + layer(64, many(30)))]))
    whole, longest = (drawing := PLANS["strong-scaling"](rows, "ranks")).plots
    assert set(whole.data["kind"]) == {"total"}
    assert whole.data.query("quantity == 'time'")["value"].iloc[0] == approx(465)
    assert totals.LEAVES_OUT in whole.caption
    assert set(longest.data["name"]) == {"t27", "t28", "t29", "t30"}
    assert "Not drawn: 26 series of terms" in drawing.omissions[0]
    (plot,) = PLANS["workload-terms"](rows, "ranks").plots
    assert [key.text for key in plot.keys] == [f"t{n}" for n in range(30, 23, -1)] + [
        "23 other terms"
    ]
    shares = plot.data.query("quantity == 'share of time'")
    assert list(shares.groupby("ranks")["value"].sum()) == approx([100, 100])
    assert shares["value"].iloc[0] == approx(100 * 30 / 465)


def test_a_predicted_total_says_so_everywhere_and_meets_no_requirement(tmp_path):
    cases = [one for ranks in (1, 4) for one in layer(ranks, make=predicted)]
    asked = ["time_s<=9 where workload=layer,ranks=4"]
    results, outcome = judge(read_study([study(tmp_path, cases)]), [], asked, [])
    shown, found = answer(results, outcome.findings, outcome.checks, []), all_tables(results)
    assert shown.verdict == "FAIL"
    assert [one.name.endswith(", predicted") for one in shown.numbers] == [True] * 3
    assert "is predicted to take 4 s on 4 GPUs" in shown.sentences[0]
    assert found["predicted-totals-1"].title.endswith("predicted")
    assert "allocation-1" not in found
    assert PLANS["workload-terms"](Rows(results), "ranks").plots[0].title.endswith("predicted")


@pytest.mark.parametrize(
    ("asked", "passed", "measured"),
    [
        ("time_s<=3 where workload=layer,ranks=4", False, 4),  # each term would pass
        ("efficiency>=60% where workload=layer,o=4", True, 0.625),  # and here one would not
        ("efficiency>=60% where workload=layer,name=ring", False, 0.25),
        ("time_s<=3 where ranks=4", True, 2),
    ],
)
def test_a_requirement_that_names_a_workload_judges_its_total(runs, asked, passed, measured):
    (check,) = judge(runs, [], [asked], [])[1].checks
    assert (check.passed, check.measured) == (passed, approx(measured))


def test_a_job_without_a_total_is_reported_and_fails_a_requirement(tmp_path):
    cases = layer(1) + changed(layer(2), 2, status="skipped", time_s=None, tflops=None)
    results, outcome = judge(
        read_study([study(tmp_path, cases)]), [], ["time_s<=99 where workload=layer"], []
    )
    assert "has no total on 2 GPUs" in outcome.failures[0].text
    assert "no-total" in [one.kind for one in outcome.findings]
    assert list(all_tables(results)["no-total"].data["why"]) == ["it lacks ring (skipped)"]


def leading(paths):
    results, outcome = judge(read_study(paths), [], [], [])
    return answer(results, outcome.findings, [], []), outcome.findings


def test_a_baseline_that_memory_forced_is_said_with_its_reason(tmp_path):
    skipped = {"status": "skipped", "time_s": None, "tflops": None, "note": "it needs 195 GiB"}
    shown, findings = leading(
        [study(tmp_path, changed(layer(1), 1, **skipped) + layer(2) + layer(4))]
    )
    assert "75% efficiency against 2 GPUs, the smallest job that has a total." in shown.sentences[0]
    (said,) = (one.text for one in findings if one.kind == "no-total")
    assert said.endswith("on 1 GPU: it lacks ladder (skipped: it needs 195 GiB).")


@pytest.mark.parametrize(("limit", "warns"), [(2**63 - 1, True), (2**40, False)])
def test_a_planned_job_that_may_not_fit_says_what_it_needs(tmp_path, limit, warns):
    needs = {ranks: 200 * 2**30 // ranks for ranks in (1, 2, 4)}
    cases = [one for n in needs for one in layer(n, make=predicted, memory_bytes=needs[n])]
    write(tmp_path / "plan.h5", cases, memory_limit=limit)
    said = "It needs 200 GiB a rank on 1 GPU and 100 GiB a rank on 2 GPUs; plan checks the fit"
    assert (said in leading([tmp_path])[0].sentences[0]) == warns


def test_a_known_machines_total_says_what_it_rests_on(tmp_path):
    shown, _ = leading([study(tmp_path, layer(4, make=predicted, rates="machine gh200"))])
    assert " The prediction rests on the rates of machine gh200. " in shown.sentences[0]


def test_the_headlines_are_of_one_job_and_name_a_quicker_one(tmp_path):
    cases = layer(1) + layer(2) + layer(4, slower=2) + layer(8, oversubscribed=True)
    shown, _ = leading([study(tmp_path, cases)])
    assert [one.value for one in shown.numbers[:3]] == ["8 s", "1.25 TFLOP/s", "31.2%"]
    assert (
        "on 4 GPUs, at 31% efficiency against 1 GPU. It is quicker on 2 GPUs, at 6 s."
        in shown.sentences[0]
    )


def test_where_picks_a_term_without_making_a_total_of_it(runs):
    results, outcome = judge(runs, ["name=ring"], [], [])
    assert results.totals.points.empty
    assert not {"workload", "no-total"} & {one.kind for one in outcome.findings}


def test_a_comparison_of_interconnects_gives_both_totals(tmp_path):
    cases = layer(4, interconnect="ib") + layer(4, slower=3, interconnect="tcp")
    findings = judge(read_study([study(tmp_path, cases)]), [], [], [])[1].findings
    (said,) = (one.text for one in findings if one.kind == "interconnect")
    assert said.endswith("The whole workload layer takes 4 s over ib and 12 s over tcp.")


def test_a_total_under_auto_is_not_called_overlapped(tmp_path):
    cases = layer(4, make=predicted, overlap="on", settings="ctas=auto")
    off = {"overlap": "off", "settings": "overlap=off"}
    cases += layer(4, slower=2, make=predicted, workload_options="o=4 type=f32 overlap=off", **off)
    findings = judge(read_study([study(tmp_path, cases)]), [], [], [])[1].findings
    (said,) = (one.text for one in findings if one.kind == "overlap")
    assert said.endswith("is predicted to take 4 s with overlap auto and 8 s with overlap off.")


def test_names_stay_text_and_where_takes_a_named_size(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(figures, "FIGURES", ())
    terms = [("=<i>_", *TERMS[0][1:]), TERMS[1]]
    cases = layer(2, terms, workload="<b>&") + layer(2, workload_options="o=5 type=f32")
    study(Path("runs"), cases)
    assert main(["report", "runs", "--where", "o=4"]) == 0
    page = Path("report/index.html").read_text()
    assert "Time of &lt;b&gt;&amp;" in page
    assert "=<i>" not in page
    assert "o=5" not in page
    assert "'=<i>_" in Path("report/tables/results-totals-1.csv").read_text()
    assert "<i>_" not in Path("report/tables/results-totals-1.tex").read_text()
