"""A tuning file as people type it and spreadsheets save it: it is used, or a message says why."""

import csv
from pathlib import Path

import pytest

from harness import ONCE, gemm, plan

JOB = "-m 512 -n 512 -k 256 --device host --system 'big iron' --tuning t.csv"
CASE = (
    "system=big iron interconnect=default transport=mpi ranks=2 nodes=1 type=f32 out_type=f32 "
    "op=NN m=512 n=512 k=256"
)
SETTING = "algorithm=summa grid=2x1 panel=24"
ENTRY = {"vendor": "V", "architecture": "*", "device": "*", "what": "plan", "case": CASE}
ENTRY |= {"setting": SETTING, "gain": "1.04"}
BLAS = "cublas=13.1.0 type=f32 out_type=f32 op=NN m=8 n=8 k=8 batch=1 spared=0"


def write(*changes):
    with Path("t.csv").open("w", newline="") as file:
        csv.writer(file).writerows([ENTRY, *((ENTRY | change).values() for change in changes)])


def case(old, new):
    assert old in CASE
    return {"case": CASE.replace(old, new)}


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"case": CASE.upper(), "setting": SETTING.upper(), "what": "Plan"},
        {"case": "k=256 n=512 m=512 " + CASE.removesuffix(" m=512 n=512 k=256")},
        case("m=512 n=512 k=256", "m=512,n=512, k = 0256"),
        case("type=f32 out_type=f32", "type=float32\nout-type=FP32"),
        case("op=NN", "op=NN b=1 beta=0.0 threads=1"),
        {"setting": "panel = 24, grid=2X1,algorithm=summa"},
        {"gain": "2026-04-01 00:00:00"},
    ],
)
def test_other_spellings_give_the_same_plan(change):
    write(change)
    outcome = plan(2, JOB).expect(0)
    assert (outcome.row["tuning"], outcome.row["panel"]) == ("plan=vendor", 24)
    assert "t.csv" not in outcome.err


@pytest.mark.parametrize("typed", ["sm90", "SM 90", "sm_90a", "90", "9.0", "9,0", "9"])
def test_an_architecture_may_be_typed_as_a_number(typed):
    write({"architecture": "sm_90"}, {"architecture": typed})
    assert "line 3: line 2 is for the same device" in plan(2, JOB).expect(2).err


def test_two_files_may_be_joined():
    write({})
    first = "# gemmscale tuning format 1\nwhat,case,setting,vendor,architecture,device\n"
    Path("t.csv").write_text(f"{first}ctas,*,8,V,*,*\n\ufeff{Path('t.csv').read_text()}")
    assert plan(2, JOB).expect(0).row["panel"] == 24


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (case("ranks=2", "rnaks=2"), "did you mean ranks"),
        (case("k=256", "k=256 thraeds=2"), "did you mean threads"),
        (case("big iron", "big iron thread=2"), "did you mean threads"),
        (case("type=f32 out", "type=f23 out"), "did you mean f32"),
        (case("transport=mpi", "transport=mip"), "did you mean mpi"),
        (case("op=NN", "op=N"), "unknown op"),
        (case("k=256", "k=256 k=512"), "k= twice"),
        (case("k=256", "k=2 56"), "plain digits"),
        (case("k=256", "k=*"), "plain digits"),
        (case("big iron", "*"), "only for a whole case"),
        (case("nodes=1 ", ""), "lacks nodes="),
        ({"case": "all"}, "neither * nor"),
        ({"what": "blas", "case": BLAS.replace("13.1.0", "13.1")}, "three numbers"),
        ({"what": "blas", "case": BLAS.replace("13.1.0", "13.01.2000")}, "three numbers"),
        ({"what": "nbody", "case": "type=f32 n=8 cache=wram"}, "did you mean warm"),
        ({"device": "NVIDIA H100*"}, "whole name"),
        ({"device": "any"}, "* alone"),
        ({"architecture": "\u2217"}, "* alone"),
        ({"architecture": "9-Jan"}, "no architecture"),
        ({"setting": "grid=2-Jan"}, "not a grid"),
        ({"setting": "panel=8 grid=2x1 Panel=16"}, "panel= twice"),
        ({"setting": "panel=1.000"}, "ambiguous"),
        ({"what": "ctas", "setting": "1900-01-08"}, "1900-01-08"),
    ],
)
def test_what_can_never_match_is_refused(change, cause):
    write(change)
    err = plan(2, JOB).expect(2).err
    assert "t.csv: line 2: column" in err
    assert cause in err


@pytest.mark.parametrize(("below", "status"), [("V,*,*,plan,*,panel=24,,", 2), ("a, b, c", 0)])
def test_a_note_may_have_several_lines_but_no_entries(below, status):
    lines = [",".join([*ENTRY, "note"]), 'V,*,*,ctas,*,8,,"tried', f'{below}twice"']
    Path("t.csv").write_text("\n".join(lines))
    assert ("its quote runs on" in plan(2, JOB).expect(status).err) == bool(status)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (
            case("ranks=2", "ranks=4"),
            "line 2 is the nearest: it has ranks=4, and this job has ranks=2",
        ),
        (case("k=256", "k=256 beta=1"), "it has beta=1, which this job has not"),
        ({"vendor": "NVIDIA"}, "it has NVIDIA,*,*, and this job has CPUs"),
        ({"what": "ctas", "setting": "4"}, "none is for what this job does"),
    ],
)
def test_a_file_of_which_no_entry_matches_gives_a_warning(change, cause):
    write(change)
    outcome = plan(2, JOB).expect(0)
    assert outcome.row["tuning"] == "default"
    assert outcome.err.count("no entry of t.csv matches") == 1
    assert cause in outcome.err


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (case("=big", "=bgi"), "it has system=bgi, and this job has system=big"),
        (case("=default", "=defualt"), "it has interconnect=defualt"),
        ({"setting": "grid=3x3"}, "3x3"),
    ],
)
def test_a_slip_is_named_although_another_entry_matches(change, cause):
    write(change, case("k=256", "k=128"))
    outcome = plan(2, f"{JOB} -k 256,128,256").expect(0)
    assert [row["tuning"] for row in outcome.rows] == ["default", "plan=vendor", "default"]
    (line,) = (line for line in outcome.err.splitlines() if "t.csv" in line)
    assert "line 2 is not used" in line
    assert cause in line


def test_a_run_warns_once_whatever_its_ranks():
    write({"vendor": "Zeta", "architecture": "z1"})
    outcome = gemm(f"{JOB} {ONCE}", 2).expect(0)
    assert outcome.err.count("no entry of t.csv matches") == 1
    assert "it has Zeta,z1,*, and this job has" in outcome.err
