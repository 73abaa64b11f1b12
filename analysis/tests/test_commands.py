"""`export` and `report`, as a user runs them."""

import csv
import io
import re
import subprocess
import sys

import h5py
import numpy as np
import pytest

from gemmscale import figures
from gemmscale.cli import main
from gemmscale.io import columns
from synthetic import case, study, write

RELEASED = {
    "summary": """kind name type problem system ranks nodes device transport interconnect path_intra
        path_inter mode status note iterations time_s time_lo_s time_hi_s verified error tolerance
        energy_j expr extents m n k batch op out_type scaling grid algorithm panel strategy tflops
        compute_only_s comm_only_s bound_share local_tflops gemm_share bytes_received memory_bytes
        device_name threads oversubscribed weak_base grow asked_grid asked_algorithm asked_panel
        settings operation group bytes bandwidth bus_bandwidth latency_s tflops_per_rank
        baseline_ranks speedup efficiency file case asked_strategy pack_s placement
        bytes_over_bound rates""",
    "ranks": """file case system kind name type problem scaling device transport interconnect mode
        status ranks nodes grid algorithm rank host gpu_name gpu_uuid pci cpus total_s compute_s
        pack_s wait_s comm_s compute_only_s comm_only_s local_tflops error clock_hz power_w
        temperature_c throttle_reasons""",
}


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scaling = [one for one in figures.FIGURES if one.name == "strong-scaling"]
    monkeypatch.setattr(figures, "FIGURES", scaling)  # drawing takes seconds

    def run(*words):
        status = main([str(word) for word in words])
        return status, *capsys.readouterr()

    return run


def parse(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def test_export_guards_text_but_not_numbers(run, tmp_path):
    names = ["=1+1", "+a", "-a", "@a", "\ta", 'a,"b"\n', "a\rb", "_a"]
    write(tmp_path / "a.h5", [case(1, 2, name=name, error=-0.5, extra="=x") for name in names])
    status, out, err = run("export", "a.h5")
    lines = parse(out)
    assert (status, err) == (0, "")
    assert list(lines[0]) == [*columns.SUMMARY, "extra"]
    assert [line["name"] for line in lines] == ["'" + name for name in names[:5]] + names[5:]
    wanted = {"error": "-0.5", "ranks": "1", "verified": "true", "energy_j": "", "extra": "'=x"}
    assert {name: lines[0][name] for name in wanted} == wanted


def test_export_of_ranks(run, tmp_path):
    datasets = {"compute_s": [[1, 2, 9], [4, 5, 9]], "throttle_reasons": [0, 4], "error": [0, 0.5]}
    cases = [case(2, samples=[2, 4, 12], datasets=datasets), case(2, 1, status="skipped")]
    write(tmp_path / "a.h5", cases)
    write(tmp_path / "b.h5", [case(1, 3)])
    status, out, _ = run("export", "a.h5", "--what", "ranks", "new=b.h5")
    lines = parse(out)
    assert status == 0
    assert list(lines[0]) == list(columns.RANKS)
    shown = ("system", "case", "rank", "host", "pci", "total_s", "compute_s", "throttle_reasons")
    assert [",".join(line[name] for name in shown) for line in lines] == [
        "testbed,0,0,host0,,2.0,2.0,0",
        "testbed,0,1,host1,,4.0,5.0,4",
        "testbed,1,0,host0,,,,",
        "testbed,1,1,host1,,,,",
        "new,0,0,host0,,3.0,,",
    ]


def test_released_columns_keep_their_places(run, tmp_path):
    write(tmp_path / "a.h5", [case(1, 1)])
    for what, released in RELEASED.items():
        header = run("export", "a.h5", "--what", what)[1].partition("\n")[0]
        assert (header + ",").startswith(",".join(released.split()) + ",")


def test_export_of_ranks_has_paths_errors_and_the_probe(run, tmp_path):
    datasets = {"path_inter": [b"net/ib", b""], "interfaces": [b"ib0", b"ib1"]}
    datasets |= {"ecc_errors": [0.0, 2.0], "port_errors": [3.0, np.nan]}
    with h5py.File(write(tmp_path / "a.h5", [case(2, 1, datasets=datasets)]), "r+") as file:
        file["ranks"].update({"numa": [b"0", b"1"], "driver": [b"580", b"575"]})
        file["ranks/probe_peer"] = [[1, np.nan], [0, 0]]
        file["ranks/probe_bandwidth"] = [[5, np.nan], [6, 7]]
    shown = (*datasets, "numa", "driver", "probe1_peer", "probe2_bandwidth", "probe4_peer")
    lines = parse(run("export", "a.h5", "--what", "ranks")[1])
    assert [",".join(line[name] for name in shown) for line in lines] == [
        "net/ib,ib0,0,3,0,580,1,,",
        ",ib1,2,,1,575,0,7.0,",
    ]


def test_export_of_ranks_names_a_file_with_misshapen_data(run, tmp_path):
    write(tmp_path / "a.h5", [case(2, 1, datasets={"power_w": [1, 2, 3]})])
    write(tmp_path / "b.h5", [case(1, 1)])
    status, out, err = run("export", ".", "--what", "ranks")
    assert (status, [line["file"] for line in parse(out)]) == (0, ["b.h5"])
    assert "a.h5" in err


def test_a_closed_pipe_is_quiet(tmp_path):
    path = write(tmp_path / "a.h5", [case(2000, 1)])
    command = [sys.executable, "-m", "gemmscale", "export", "--what", "ranks", path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"file,case,")
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 0


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("", "required"),
        ("export", "PATH"),
        ("export absent", "no such file"),
        ("export empty", "no readable"),
        ("export a.h5 --what other", "invalid choice"),
        ("report a.h5 --other", "unknown option"),
        ("report a.h5 --baseline-ranks 0", "not a rank count"),
        ("report a.h5 --baseline-ranks 3", "no baseline at 3 ranks"),
        ("report a.h5 -o a.h5", "choose another -o"),
    ],
)
def test_bad_input_is_one_line_and_status_2(run, tmp_path, words, complaint):
    write(tmp_path / "a.h5", [case(1, 1)])
    (tmp_path / "empty").mkdir()
    status, out, err = run(*words.split())
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert complaint in err
    assert not (tmp_path / "report").exists()


def test_report_writes_its_files_and_later_clears_only_them(run, tmp_path):
    study(tmp_path / "runs", [case(1, 1), case(2, 1)])
    assert run("report", "runs")[:2] == (0, "report/index.html\n")
    folder = tmp_path / "report"
    for suffix, magic in (("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")):
        assert (folder / f"figures/strong-scaling.{suffix}").read_bytes().startswith(magic)
    assert parse((folder / "figures/strong-scaling.csv").read_text())
    assert (folder / "summary.csv").read_text() == run("export", "runs")[1]
    page = (folder / "index.html").read_text()
    assert set(re.findall(r'src="(.{10})', page)) == {"data:image"}
    assert not re.search(r"https?:|<script", page)

    mine = {"notes.txt", "figures/strong-scaling-mine.png", "tables/allocation-mine.tex"}
    mine.add("figures/strong-scaling-part2.pdf")  # a name of ours, but no report wrote this one
    for name in mine:
        (folder / name).touch()
    write(tmp_path / "empty.h5", [])
    assert run("report", "empty.h5")[0] == 0
    left = {str(path.relative_to(folder)) for path in folder.rglob("*.*")}
    tables = {f"tables/{a}.{b}" for a in ("files", "commands") for b in ("tex", "md", "csv")}
    assert left == mine | tables | {
        "index.html",
        "summary.csv",
        "findings.json",
        ".gemmscale-report",
    }


def test_the_page_lists_every_doubt_and_escapes_text(run, tmp_path):
    name = '"><script>$_{$'
    cases = [case(2, 1, name=name, verified=None), case(2, 1, status="wrong", note="<b>rank 1")]
    write(tmp_path / "runs/a.h5", [case(1, 1, name=name, type="f64")])
    write(tmp_path / "runs/b.h5", cases, complete=False)
    (tmp_path / "runs/<i>.h5").touch()
    status, _, err = run("report", "runs", "-o", "out")
    page = (tmp_path / "out/index.html").read_text()
    assert status == 0
    assert "b.h5: the run was cut short or is still running" in err
    for text in (
        "b.h5: the run was cut short",
        "Skipped runs/&lt;i&gt;.h5",
        "1 case with status wrong",
        "1 case unverified",
        "&lt;b&gt;rank 1",
        "&lt;script&gt;$_{$",
    ):
        assert text in page
    assert not re.search(r"<script|<b>rank|<i>\.h5", page)


@pytest.mark.parametrize("cases", [[], [case(1, 1, status="failed")], [({"ranks": 1}, {})]])
def test_a_report_without_a_usable_row_says_so(run, tmp_path, cases):
    write(tmp_path / "a.h5", cases)
    assert run("report", "a.h5")[0] == 0
    assert "There is no figure" in (tmp_path / "report/index.html").read_text()


def test_a_report_of_unreadable_files_names_them_and_writes_nothing(run, tmp_path):
    write(tmp_path / "runs/newer.h5", [case(1, 1)], format_version=2)
    (tmp_path / "runs/text.h5").write_text("hello")
    status, out, err = run("report", "runs")
    assert (status, out) == (2, "")
    assert "newer.h5: format 2" in err
    assert "text.h5: truncated" in err
    assert not (tmp_path / "report").exists()


def test_loading_one_machines_results_needs_only_what_a_gpu_test_machine_has(tmp_path):
    script = (
        "import sys; sys.modules.update(ClusterShell=None, pylatexenc=None); import gemmscale.cli; "
        "print(len(gemmscale.load(sys.argv[1])), gemmscale.cli.host_list(['n1']))"
    )
    command = [sys.executable, "-c", script, study(tmp_path, [case(1, 2), case(2, 1)])]
    assert subprocess.check_output(command, text=True) == "2 n1\n"
