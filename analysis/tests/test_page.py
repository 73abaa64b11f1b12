"""The report's page, in a browser too, and the files beside it."""

import csv
import errno
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from browser import WIDTHS, checked_page, chromium_or_skip
from gemmscale import figures
from gemmscale.findings import Finding
from gemmscale.model.study import read_study
from gemmscale.report import write_report
from synthetic import case, study, write

LABEL = '="><script>window.ran=1</script>$a_b$ 5% | \\ größe'


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr(figures, "draw_all", lambda *_: [])


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    cases = [case(ranks, 1 / ranks, name=LABEL, system=LABEL) for ranks in (1, 2)]
    runs = study(
        folder / "runs", [*cases, case(2, 1, status="failed", note=LABEL + "\n" + "x" * 300)]
    )
    whole = write(runs / "newer.h5", [case(1, 1)], format_version=2).read_bytes()
    (runs / "cut.h5").write_bytes(whole[:3000])
    write(runs / "foreign.h5", [], format="other")
    evidence = {LABEL: LABEL, "cases": [{"file": LABEL, "wide": "y" * 300}], "nan": np.nan}
    evidence |= {"numbers": np.array([1.5, np.inf]), "count": np.int64(3), "unknown": pd.NA}
    findings = [Finding("slow-device", LABEL + "z" * 200, [1], [LABEL], "fault", evidence, [LABEL])]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            figures, "FIGURES", [f for f in figures.FIGURES if f.name == "strong-scaling"]
        )
        return write_report(read_study([runs]), findings, folder / "out", "ranks", "paper")


@pytest.fixture(scope="module")
def chromium():
    with chromium_or_skip() as browser:
        yield browser


@pytest.mark.parametrize("width", WIDTHS.values(), ids=WIDTHS)
def test_the_page_fits_loads_nothing_and_runs_no_label(chromium, report, width):
    with checked_page(chromium, report, width) as page:
        assert page.evaluate("[window.ran, document.scripts.length]") == [None, 0]
        headings = page.locator("h2").all_inner_texts()
        assert (headings[:2], headings[-1]) == (["Findings", "Figures"], "Method")
        assert page.locator("#figures > .chapter > #figure-strong-scaling img").is_visible()
        assert page.locator(".panels #figure-strong-scaling-speedup img").is_visible()
        assert page.inner_text(".findings .details li") == LABEL
        for place in ("h1", ".findings p", ".findings dl", "#allocation", "#left-out", "#machine"):
            assert LABEL in page.inner_text(place)


def test_unreadable_files_are_named_at_the_top_and_in_the_table(report):
    top, _, rest = report.read_text(encoding="utf-8").partition('<section id="figures">')
    for name, why in (("cut", "truncated"), ("foreign", "not a gemmscale"), ("newer", "format 2")):
        assert f"{name}.h5: {why}" in top
        assert f"skipped: {why}" in rest


def test_findings_are_strict_json(report):
    text = (report.parent / "findings.json").read_text()
    (finding,) = json.loads(text, parse_constant=pytest.fail)
    assert (finding["kind"], finding["ranks"], finding["hosts"]) == ("slow-device", [1], [LABEL])
    known = [finding["evidence"][name] for name in ("nan", "numbers", "count", "unknown")]
    assert known == [None, [1.5, None], 3, None]


def test_text_stays_text_in_a_tables_csv(report):
    with (report.parent / "tables/left-out.csv").open(encoding="utf-8", newline="") as stream:
        (line,) = csv.DictReader(stream)
    assert line["reason"] == "'" + LABEL + "\n" + "x" * 300


def test_long_lists_are_cut_on_the_page_and_whole_in_their_files(tmp_path, no_figures):
    path = write(tmp_path / "a.h5", [case(1, 1, status="failed", note="lost")])
    one = read_study([path])
    many = replace(one, summary=pd.concat([one.summary] * 1000, ignore_index=True))
    ranks = list(range(4096))
    findings = [Finding("slow-device", "Slow.", ranks, severity="fault")]
    findings += [Finding("noise", "Noisy.", severity="warning")] * 999
    page = write_report(many, findings, tmp_path / "out", "ranks", "paper").read_text("utf-8")
    assert len(page) < 150_000
    for words in ("first 200 of 1000 lines", "first 200 of 1000.", "15 and 4080 more"):
        assert words in page
    for suffix in ("csv", "md", "tex"):
        assert (tmp_path / f"out/tables/left-out.{suffix}").read_text().count("lost") == 1000
    assert json.loads((tmp_path / "out/findings.json").read_text())[0]["ranks"] == ranks


def test_a_full_disk_leaves_the_earlier_report_as_it_was(tmp_path, monkeypatch, no_figures):
    def contents():
        return {path: path.read_bytes() for path in folder.rglob("*.*")}

    def fill_up(path, data, write_bytes=Path.write_bytes):
        write_bytes(path, data[:10])
        if "index.html" in path.name:
            raise OSError(errno.ENOSPC, "No space left on device")

    folder, runs = tmp_path / "out", study(tmp_path / "runs", [case(1, 1), case(2, 1)])
    write_report(read_study([runs]), [], folder, "ranks", "paper")
    before = contents()
    monkeypatch.setattr(Path, "write_bytes", fill_up)
    with pytest.raises(OSError, match=r"No space.*out/index\.html"):
        write_report(read_study([runs / "r00001.h5"]), [], folder, "ranks", "paper")
    assert contents() == before
