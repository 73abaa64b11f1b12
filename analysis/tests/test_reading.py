"""Finding and reading files."""

import shutil
import subprocess
import sys

import h5py
import pandas as pd
import pytest

import gemmscale
from gemmscale.io import columns, reader
from synthetic import case, write


def test_table_and_attributes_give_the_same_frame(tmp_path):
    cases = [case(2, 1, name="größe"), case(2, 1, status="skipped"), case(2, 2, verified=None)]
    quick = gemmscale.load(write(tmp_path / "a.h5", cases))
    slow = gemmscale.load(str(write(tmp_path / "a.h5", cases, table=False)))
    pd.testing.assert_frame_equal(quick, slow)
    assert quick["name"][0] == "größe"
    assert quick["verified"].isna().tolist() == [False, True, True]
    assert quick["note"].isna().all()


@pytest.mark.parametrize("cases", [[], [case(1, 1)], [case(1, 1, status="failed")]])
def test_columns_and_dtypes_do_not_depend_on_the_data(tmp_path, cases):
    summary = gemmscale.load(write(tmp_path / "a.h5", cases))
    assert [(name, str(dtype)) for name, dtype in summary.dtypes.items()] == [
        *columns.SUMMARY.items()
    ]
    assert len(summary) == len(cases)


def test_the_table_is_read_only_while_it_matches_the_cases(tmp_path):
    path = write(tmp_path / "a.h5", [case(1, 1), case(1, 2)])
    with h5py.File(path, "r+") as file:
        file["cases/000000"].attrs["name"] = "attribute"
    assert gemmscale.load(path)["name"].tolist() == ["gemm", "gemm"]
    with h5py.File(path, "r+") as file:
        del file["cases/000001"]
    assert gemmscale.load(path)["name"].tolist() == ["attribute"]


@pytest.mark.parametrize("table", [True, False])
def test_unknown_columns_are_kept_last(tmp_path, table):
    cases = [case(1, 1, later_rate=2.5, later_text="row"), case(1, 1)]
    summary = gemmscale.load(write(tmp_path / "a.h5", cases, table=table))
    assert list(summary.columns[-2:]) == ["later_rate", "later_text"]
    assert summary["later_rate"][0] == 2.5
    assert summary["later_text"].isna().tolist() == [False, True]


def test_folders_are_searched_and_each_file_counts_once(tmp_path):
    for name in ("a.h5", "deep/er/b.hdf5", ".work.h5", ".hidden/c.h5", "d.bak"):
        write(tmp_path / name, [case(1, 1, name=name)])
    (tmp_path / "link.h5").symlink_to(tmp_path / "a.h5")
    summary = gemmscale.load(tmp_path, tmp_path / "deep/../a.h5")
    assert summary["name"].tolist() == ["a.h5", "deep/er/b.hdf5"]


def test_a_link_to_a_folder_is_followed_once_and_never_upwards(tmp_path):
    for name in ("runs/small/a.h5", "scratch/large/b.h5", "scratch/other.h5", "beside.h5"):
        write(tmp_path / name, [case(1, 1, name=name)])
    (tmp_path / "scratch/large/study.txt").touch()
    links = {
        "runs/large": "scratch/large",
        "runs/larger": "scratch/large",
        "runs/latest": "runs/small",
        "runs/small/up": ".",
        "runs/unmounted": "absent",
        "runs/last.log": "absent",
        "scratch/large/back": "runs",
        "scratch/large/top": "scratch",
    }
    for link, target in links.items():
        (tmp_path / link).symlink_to(tmp_path / target)
    runs = tmp_path / "runs"
    results = reader.read_results([runs])
    assert list(results.sources) == [f"{runs}/small/a.h5", f"{runs}/large/b.h5"]
    assert results.studies == [runs / "large"]
    assert results.skipped == {f"{runs}/unmounted": "a link that leads nowhere"}


def test_copies_and_earlier_publications_of_a_run_count_once(tmp_path, capsys):
    cases = [case(1, samples=[1, 1.01]), case(1, samples=[2, 2.1], name="second")]
    write(tmp_path / "0.h5", [], complete=False)
    write(tmp_path / "1.h5", cases[:1], complete=False)
    write(tmp_path / "2.h5", cases, complete=False)
    whole = write(tmp_path / "3.h5", cases)
    shutil.copy(whole, tmp_path / "4.h5")
    results = reader.read_results([tmp_path])
    assert results.copies == {str(tmp_path / f"{n}.h5"): str(whole) for n in (0, 1, 2, 4)}
    assert (len(results.rows), results.skipped) == (2, {})
    assert reader.INCOMPLETE not in capsys.readouterr().err
    pd.testing.assert_frame_equal(gemmscale.load(tmp_path), gemmscale.load(whole))


def test_runs_that_only_resemble_each_other_all_count(tmp_path):
    skipped = case(1, 1, status="skipped")
    write(tmp_path / "a.h5", [skipped, case(1, 1)])
    write(tmp_path / "b.h5", [skipped, case(1, 1.001)])
    write(tmp_path / "c.h5", [skipped, case(1, 1)], started="2025-01-01T00:00:01Z")
    assert len(gemmscale.load(tmp_path)) == 6


def test_samples_join_the_ranks_as_the_row_says(tmp_path):
    times = {"total_s": [[2.0, 5.0], [4.0, 1.0]]}
    expected = {None: [4, 5], "max": [4, 5], "min": [2, 1], "mean": [3, 3], "rank0": [2, 5]}
    cases = [case(2, 1, kind="links", average=name, datasets=times) for name in expected]
    results = reader.read_results([write(tmp_path / "a.h5", cases)])
    samples = reader.read_samples(results, results.rows)
    assert [samples[index].tolist() for index in results.rows.index] == list(expected.values())


def test_a_name_renames_the_system_but_a_path_may_hold_an_equals_sign(tmp_path):
    plain = write(tmp_path / "n=4096.h5", [case(1, 1)])
    other = write(tmp_path / "n=8192.h5", [case(1, 1)])
    summary = gemmscale.load([str(plain), tmp_path, f"new={other}"])
    assert summary["system"].tolist() == ["testbed", "new"]


def test_unusable_files_are_named_and_skipped(tmp_path, capsys):
    good = write(tmp_path / "good.h5", [case(1, 1)])
    (tmp_path / "cut.h5").write_bytes(good.read_bytes()[:3000])
    (tmp_path / "text.h5").write_text("hello")
    write(tmp_path / "newer.h5", [case(1, 1)], format_version=2)
    write(tmp_path / "misfit.h5", [case(1, 1, nodes="many")])
    with h5py.File(tmp_path / "dump.h5", "w") as file:
        file["A"] = [[1.0]]
    assert gemmscale.load(tmp_path)["file"].tolist() == [str(good)]
    expected = [
        "cut.h5: truncated",
        "dump.h5: not a gemmscale result",
        "column nodes holds 'many'",
        "newer.h5: format 2 is newer",
        "text.h5: truncated, damaged or not HDF5",
    ]
    for line, words in zip(capsys.readouterr().err.splitlines(), expected, strict=True):
        assert words in line


def test_nothing_readable_raises(tmp_path):
    with pytest.raises(gemmscale.InputError, match="no readable result file"):
        gemmscale.load(tmp_path)
    with pytest.raises(gemmscale.InputError, match="no such file"):
        gemmscale.load(tmp_path / "absent.h5")


def test_a_file_that_another_process_has_locked_is_read(tmp_path):
    path = write(tmp_path / "a.h5", [case(1, 1)])
    script = (
        "import fcntl, sys; file = open(sys.argv[1]); fcntl.flock(file, fcntl.LOCK_EX); "
        "print(flush=True); sys.stdin.read()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, path], **pipes) as holder:
        holder.stdout.readline()
        assert len(gemmscale.load(path)) == 1


def test_a_row_has_the_name_of_its_run(tmp_path):
    for folder, line in [("study-1", "run each node\n"), ("study-2", "")]:
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "study.txt").write_text(f"gemmscale-study 1\n{line}repeats 1\n")
        write(tmp_path / folder / "ranks-2.1.h5", [case(2, len(line) + 1)])
    assert gemmscale.load(tmp_path)["run"].fillna("").tolist() == ["each node", ""]
