"""The report's tables: their numbers, their labels, and their LaTeX and Markdown."""

import html
import io
import re
import shutil
import subprocess

import h5py
import pandas as pd
import pytest
from markdown_it import MarkdownIt

from gemmscale import tables
from gemmscale.io.csvfile import write_csv
from gemmscale.model.study import read_study
from gemmscale.report import typeset
from gemmscale.tables.table import band, build, rounded, words
from synthetic import case, study, write

TEXTS = [
    *("<script>x</script>", "$a_b$ 5% #1 &amp; {x} ~^", "a|b", r"\input{x} \\ \| end\\", "=1+1"),
    *(
        "[1](a) *b* `c` _d_",
        "*a",
        "größe Łódź 漢 \N{SNOWMAN}",
        "a--b ''q'' \"r\" !`",
        "one\r\n\ntwo",
    ),
    "long/" * 30 + "a_b,c=d%",
]


def made(folder, cases=None):
    if cases is not None:
        study(folder, cases)
    chapters = tables.chapters(read_study([folder]))
    found = {table.stem: table for chapter in chapters for table in chapter.tables}
    return found


def column(table, heading):
    return [line[table.headings.index(heading)] for line in table.lines]


def link(size, time, **changes):
    rates = {"bandwidth": size / time, "bus_bandwidth": 1.5 * size / time, "latency_s": time}
    row = {"kind": "links", "scaling": None, "tflops": None, "operation": "all-reduce"}
    row["problem"] = f"{changes.get('operation', 'all-reduce')} group=world bytes={size}"
    return case(4, time, **row | rates | {"group": "world", "bytes": size} | changes)


def test_the_allocation_table_matches_values_worked_out_by_hand(tmp_path):
    cases = [case(4, 7.2, memory_bytes=2**33), case(8, 4, nodes=2, memory_bytes=2**32)]
    cases += [case(8, 5, nodes=2, grid="2x4"), case(16, 3.6, nodes=4)]
    table = made(tmp_path, cases)["allocation-1"]
    assert list(zip(table.headings, *table.lines, strict=True)) == [
        ("Nodes", "1", "2", "4"),
        ("GPUs", "4", "8", "16"),
        ("Size", *["m=n=k=4096"] * 3),
        ("Time (s)", "7.200", "4.000", "3.600"),
        ("95% interval (s)", "6.984 to 7.416", "3.880 to 4.120", "3.492 to 3.708"),
        ("Ideal (s)", "7.200", "3.600", "1.800"),
        ("Rate (TFLOP/s)", "1.111", "2.000", "2.222"),
        ("Speed-up", "1.00", "1.80", "2.00"),
        ("Efficiency", "100.0%", "90.0%", "50.0%"),
        ("GiB per node", "32.0", "16.0", ""),
        ("Node-hours per 1000 iterations", "2.00", "2.22", "4.00"),
        ("Remarks", "baseline", "", ""),
    ]
    assert "1.111 TFLOP/s of 4 GPUs" in table.caption
    assert table.data["node_hours_per_1000_iterations"][1] == pytest.approx(20 / 9)


def test_weak_scaling_is_by_rate_and_shows_the_size_as_run(tmp_path):
    grown = case(4, 2.5, scaling="weak", teraflop=64, extents="m=8192,n=8192,k=8192")
    table = made(tmp_path, [case(1, 1, scaling="weak"), grown])["allocation-1"]
    assert table.lines[1][2:4] == ["m=n=k=8192", "2.500"]
    assert table.lines[1][5:9] == ["2.000", "25.60", "3.20", "80.0%"]


@pytest.mark.parametrize(
    ("first", "second", "heading", "remark"),
    [
        ({"device": "host"}, {"oversubscribed": True}, "CPU ranks", "oversubscribed: no measure"),
        ({}, {"mode": "shared-gpu"}, "Ranks", "shared GPU: no measure of scaling"),
        ({"mode": "guessed"}, {}, "Ranks", "not measured"),
    ],
)
def test_only_ranks_with_their_own_gpu_count_as_gpus(tmp_path, first, second, heading, remark):
    found = made(tmp_path, [case(1, 2, **first), case(2, 1.25, **first | second)])
    table = found["allocation-1"]
    assert (column(table, heading), column(table, "Speed-up")) == (["1", "2"], ["1.00", "1.60"])
    assert table.data["gpus"].isna().all()
    assert remark in column(table, "Remarks")[1]
    assert remark in column(found["results-strong-1"], "Remarks")[1]


def test_every_kind_of_row_is_in_the_table_that_suits_it(tmp_path):
    contraction = {"kind": "contract", "name": "ladder", "expr": "ab,bc->ac", "pack_s": 0.125}
    found = made(
        tmp_path,
        [
            *(link(8, 2e-5), link(4000000, 1e-3), link(8000000, 4e-3)),
            link(1000, 1e-6, operation="matrix", note="from rank 2"),
            link(16, 1e-9, status="wrong-path", note="went over sockets"),
            case(4, 0.5, **contraction),
            case(4, 1, status="skipped"),
            case(4, 1, status="wrong", note="rank 3"),
            case(4, 1, teraflop=0),
        ],
    )
    assert found["links"].lines == [
        ["4", "1", "all-reduce", "world", "4x1", "8", "20.0", "6.00", "4000000"]
    ]
    assert column(found["links-by-size"], "Bandwidth (GB/s)") == ["0.0004000", "4.000", "2.000"]
    assert found["link-pairs"].lines[0][2:] == ["slowest", "1000", "1.00", "1.00", "from rank 2"]
    contractions = found["results-contractions-1"]
    assert contractions.lines[0][:2] == ["ladder", "ab,bc->ac"]
    assert column(contractions, "Time (ms)") + column(contractions, "Packing (ms)") == [
        "500.0",
        "125",
    ]
    assert "Speed-up" not in contractions.headings
    assert [line[:2] for line in found["left-out"].lines] == [
        ["wrong", "rank 3"],
        ["wrong-path", "went over sockets"],
        ["skipped", "no reason was recorded"],
        ["ok", "no rate"],
    ]
    assert not {"results-strong-1", "allocation-1"} & set(found)


def test_the_machine_is_condensed_and_its_odd_hosts_are_named(tmp_path):
    for ranks, nccl in ((1024, "2.28"), (2048, "2.29")):
        path = write(tmp_path / f"{ranks}.h5", [case(ranks, 1)], nccl_version=nccl)
        with h5py.File(path, "r+") as file:
            del file["ranks/host"], file["ranks/gpu_name"]
            file["ranks/host"] = [b"n%03d" % (rank // 4) for rank in range(ranks)]
            file["ranks/gpu_name"] = [b"H100"] * ranks
            file["ranks/driver"] = [b"570" if rank // 4 == 7 else b"580" for rank in range(ranks)]
            file.attrs["environment"] = ["NCCL_ALGO=a=b"]
    found = made(tmp_path)
    assert found["machine-1"].lines == [
        ["Hosts", "512 hosts: n[000-511]", ""],
        ["GPUs", "2048 \N{MULTIPLICATION SIGN} H100", ""],
        ["GPU driver", "580", "511 hosts: n[000-006,008-511]"],
        ["GPU driver", "570", "1 host: n007"],
        ["NCCL", "2.28", str(tmp_path / "1024.h5")],
        ["NCCL", "2.29", str(tmp_path / "2048.h5")],
        ["gemmscale", "0.1.0", ""],
    ]
    assert found["environment"].lines == [["NCCL_ALGO", "a=b", "every file"]]


def test_rounding_keeps_its_digits():
    values = (0, 0.1, 9.9996, 123456, 1.5e-5, 1e-12)
    assert [rounded(value) for value in values] == [
        "0",
        "0.1000",
        "10.00",
        "123500",
        "0.00001500",
        "1e-12",
    ]


def odd_table(*columns, repeats=1):
    lines = [{"text": text} for text in TEXTS for _ in range(repeats)]
    return build("odd", TEXTS[1], " ".join(TEXTS), lines, columns, ["text"])


def test_text_stays_text_in_csv_and_numbers_stay_numbers():
    values = ["=1", "a\r=1", 'b,"\r\n', -1, None, True, 1e-5]
    stream = io.StringIO(newline="")
    write_csv(pd.DataFrame({"@a": pd.Series(values, dtype=object), "b": -0.5}), stream)
    cells = ["'=1", '"a\r=1"', '"b,""\r\n"', "-1", "", "true", "1e-05"]
    assert stream.getvalue() == "'@a,b\n" + "".join(f"{cell},-0.5\n" for cell in cells)


def test_text_stays_text_in_markdown():
    table = odd_table(words("a|b", "text"), words("again", "text"))
    page = MarkdownIt().enable(["table", "strikethrough"]).render(typeset.markdown(table))
    cells = [html.unescape(cell) for cell in re.findall(r"<td[^>]*>(.*?)</td>", page)]
    assert cells == [" ".join(text.split()) for text in TEXTS for _ in range(2)]
    assert set(re.findall(r"<(\w+)", page)) == {
        "p",
        "strong",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
    }


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("$a_b$ 5% #&", r"\$a\_b\$ 5\% \#\&"),
        ("<a>|", r"\textless{}a\textgreater{}\textbar{}"),
        (r"\x{y}", r"\textbackslash{}x\{y\}"),
        ("1\N{EN DASH}2 Жą", r"1\textendash{}2 \textbackslash{}u0416\textbackslash{}u0105"),
        ("[a]\n\n--b", "{[}a{]} -{}-b"),
        ("=ö漢\x1b", r"=\"o\textbackslash{}u6f22\textbackslash{}x1b"),
    ],
)
def test_text_stays_text_in_latex(text, latex):
    assert typeset.latex_text(text) == latex


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_latex_compiles_alone_and_within_a_paper(tmp_path):
    found = made(tmp_path / "runs", [case(1, 2), case(2, 1), link(8, 1e-5)])
    found["odd"] = odd_table(words("a", "text"), words("b", "text"))
    alphabet = [{"text": "".join(map(chr, range(at, at + 32)))} for at in range(0, 0x480, 32)]
    found["alphabet"] = build("alphabet", "All", "", alphabet, [words("a", "text")], ["text"])
    found["long"] = odd_table(band("a", "text"), words("b", "text"), repeats=70)
    for stem, table in found.items():
        (tmp_path / f"{stem}.tex").write_text(typeset.latex(table), encoding="ascii")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}\begin{document}"
        + "".join(rf"\input{{{stem}}}" for stem in found)
        + r"\typeout{the paper goes on}\end{document}"
    )
    for stem in ("allocation-1", "odd", "paper"):
        command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", stem]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
        if "`booktabs.sty' not found" in done.stdout:
            pytest.skip("LaTeX lacks booktabs")
        assert done.returncode == 0, done.stdout
        assert "Float too large" not in done.stdout
    assert "the paper goes on" in done.stdout
