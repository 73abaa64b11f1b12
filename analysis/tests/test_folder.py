"""A report touches only what an earlier report wrote."""

import os
import stat
from pathlib import Path

import pytest

from gemmscale import figures
from gemmscale.cli import main
from gemmscale.report import page
from gemmscale.report.folder import MANIFEST
from synthetic import case, study

ALLOCATION = "tables/allocation-1.tex"


@pytest.fixture
def report(tmp_path, monkeypatch):
    """Reports into `out`, on one rank count or on two, which add an allocation table."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(figures, "draw_all", lambda *_: [])
    study(Path("one"), [case(1, 1)])
    study(Path("two"), [case(r, 1 / r, type=one) for r in (1, 2) for one in ("f32", "f64")])
    return lambda runs, folder="out": main(["report", runs, "-o", folder])


def put(name, text="mine"):
    path = Path("out", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def everything():
    return {
        path: os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
        for path in Path().rglob("*")
    }


@pytest.mark.parametrize("name", ["index.html", "summary.csv", ALLOCATION, MANIFEST])
@pytest.mark.parametrize("what", ["file", "folder", "link", "broken link"])
def test_whatever_has_one_of_our_names_stops_the_report(report, capsys, name, what):
    path, target = put(name), put("elsewhere").resolve()
    if what != "file":
        path.unlink()
        path.mkdir() if what == "folder" else path.symlink_to(target if what == "link" else "gone")
    before = everything()
    assert report("two") == 2
    assert everything() == before
    assert str(path) in capsys.readouterr().err


@pytest.mark.parametrize("listed", [True, False], ids=["with its list", "without"])
def test_an_earlier_report_goes_and_what_the_user_added_stays(report, listed):
    assert report("two") == 0
    if not listed:
        Path("out", MANIFEST).unlink()
    mine = [put(name) for name in ("figures/roofline.pdf", "tables/links.md", "notes.txt")]
    mine.append(put("tables/allocation-7.tex", Path("out", ALLOCATION).read_text()))
    for _ in range(2):
        assert report("one") == 0
        assert all(path.exists() for path in mine)
        assert not Path("out", ALLOCATION).exists()


@pytest.mark.parametrize("listed", [True, False], ids=["with its list", "without"])
def test_a_file_that_was_edited_is_neither_replaced_nor_removed(report, listed):
    report("two")
    path = put(ALLOCATION)
    if not listed:
        Path("out", MANIFEST).unlink()
        os.utime(path, (0, path.stat().st_mtime + 3600))
    assert (report("two"), report("one"), report("two")) == (2, 0, 2)
    assert path.read_text() == "mine"


def test_tables_that_a_page_without_a_list_had_no_room_for_are_ours_too(report, monkeypatch):
    monkeypatch.setitem(page._LIMITS, "tables", 1)
    report("two")
    Path("out", MANIFEST).unlink()
    assert "allocation-2" not in Path("out/index.html").read_text()
    assert report("one") == 0
    assert not list(Path("out/tables").glob("allocation-*"))


def test_files_behind_a_linked_folder_are_the_users(report):
    mine = put("../paper/links.md"), put("../paper/files.md")
    Path("out/tables").symlink_to("../paper")
    assert report("two") == 2
    mine[1].unlink()
    assert (report("two"), report("one")) == (0, 0)
    assert mine[0].read_text() == "mine"


def test_a_report_that_was_interrupted_can_be_replaced(report, monkeypatch):
    def interrupt(draft, path, replace=Path.replace):
        if path.name == "index.html":
            raise KeyboardInterrupt
        return replace(draft, path)

    report("one")
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", interrupt)
        assert report("two") == 1
    assert report("one") == 0
    assert not Path("out", ALLOCATION).exists()


def test_a_private_file_stays_private(report):
    report("one")
    Path("out/index.html").chmod(0o600)
    assert report("two") == 0
    assert stat.S_IMODE(Path("out/index.html").stat().st_mode) == 0o600
