"""The result file: what it holds, and that nothing can break it."""

import csv
import io
import json
import math
import os
import random
import re
import resource
import shlex
import shutil
import signal
import struct
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest

from harness import (
    ON_GPU,
    ONCE,
    PROGRAM,
    ROOT,
    TRANSPORTS,
    finish,
    gemm,
    gemm_command,
    launcher,
    preload,
    rank_pids,
    run,
    start,
)

TIMES = ["total_s", "compute_s", "pack_s", "comm_s", "wait_s"]


def plain(value):
    if isinstance(value, h5py.Empty) or value == "" or value != value:
        return None
    return value.item() if isinstance(value, np.generic) else value


def stored_rows(path):
    """The rows, having read every attribute and dataset of the file."""
    with h5py.File(path) as file:
        rows = [json.loads(text) for text in file["rows"]]
        assert list(file["cases"]) == [f"{i:06}" for i in range(len(rows))]
        for row, case in zip(rows, file["cases"].values(), strict=True):
            attributes = dict(case.attrs)
            assert {key: plain(attributes[key]) for key in row} == row
            assert all(np.size(dataset[()]) > 0 for dataset in case.values())
        return rows


@pytest.mark.device
@pytest.mark.parametrize("transport", TRANSPORTS)
def test_the_row_follows_from_the_samples(transport):
    options = "-m 600 -n 500 -k 700 --batch 2 --type cf32 --grid 2x2 --algorithm allgather"
    row = gemm(f"{options} --transport {transport} --iterations 9 -o r.h5", 4).expect(0).row
    assert stored_rows("r.h5") == [row]
    assert (row["transport"], row["mode"]) == (transport, "shared-gpu" if ON_GPU else "measured")
    with h5py.File("r.h5") as file:
        case = file["cases/000000"]
        data = {name: dataset[()] for name, dataset in case.items()}
        assert all(dataset.attrs["units"] for dataset in [*case.values(), *file["ranks"].values()])
        assert list(file["ranks/host"].asstr()) == [os.uname().nodename] * 4
    for name in TIMES:
        assert (data[name].shape, data[name].dtype) == ((4, 9), np.float64)
        assert (data[name] > 0).all() or name == "wait_s"
        assert (data[name] <= data["total_s"] * 1.001 + 1e-5).all()
    parts = data["compute_s"] + data["pack_s"] + data["wait_s"]
    np.testing.assert_allclose(parts, data["total_s"], rtol=1e-3)

    slowest = np.sort(data["total_s"].max(axis=0))
    low, median, high = slowest[[1, 4, 7]]
    if ON_GPU:  # there an interval may be widened
        low, high = min(low, row["time_lo_s"]), max(high, row["time_hi_s"])
    assert [row["time_lo_s"], row["time_s"], row["time_hi_s"]] == [low, median, high]
    assert row["tflops"] == pytest.approx(8 * 2 * 600 * 500 * 700 / row["time_s"] / 1e12)
    lanes = [row["compute_only_s"], row["comm_only_s"]]
    assert lanes[0] >= data["compute_only_s"].max() > 0  # a median of maxima, and each rank's own
    assert lanes[1] >= data["comm_only_s"].max() > 0
    assert row["bound_share"] == pytest.approx(max(lanes) / row["time_s"])
    assert row["local_tflops"] == pytest.approx(np.median(data["local_tflops"]))
    assert row["gemm_share"] == pytest.approx(row["tflops"] / 4 / row["local_tflops"])


@pytest.mark.device
@pytest.mark.alone
def test_the_samples_add_up_to_the_time_that_passed():
    began = time.monotonic()
    n = 16384 if ON_GPU else 1200
    gemm(f"-n {n} --type f64 --iterations 25 --warmup 0 --no-bounds -o r.h5").expect(0)
    passed = time.monotonic() - began
    with h5py.File("r.h5") as file:
        assert passed / 4 < file["cases/000000/total_s"][()].sum() < passed


def test_timing_stops_at_the_noise_or_at_the_time():
    assert gemm("-n 200 --noise 1e6%").expect(0).row["iterations"] == 6
    assert gemm("-n 200 --noise 0 --max-time 0").expect(0).row["iterations"] == 6
    row = gemm("-n 400 --noise 0 --max-time 0.5 -o r.h5").expect(0).row
    with h5py.File("r.h5") as file:
        assert row["iterations"] > 6
        assert file["cases/000000/total_s"][0, :-1].sum() < 0.5


def test_what_was_not_measured_is_empty():
    row = gemm("-n 64 --device host --iterations 5 --no-bounds").expect(0).row
    unknown = "time_lo_s time_hi_s energy_j compute_only_s bound_share local_tflops path_intra"
    assert [row[key] for key in unknown.split()] == [None] * 7
    skipped_product = gemm(f"-n 64 --alpha 0 --beta 2 {ONCE}").expect(0).row
    assert (skipped_product["tflops"], skipped_product["verified"]) == (None, True)


def test_csv_holds_the_same_values_under_the_documented_names():
    (printed,) = csv.DictReader(io.StringIO(gemm("-n 20 --max-time 0 --format csv -o r.h5").out))
    (row,) = stored_rows("r.h5")
    assert list(printed) == list(row)
    for key, value in row.items():
        assert (
            printed[key] if isinstance(value, str) else json.loads(printed[key] or "null")
        ) == value
        assert f"`{key}`" in (ROOT / "docs/reference/results.md").read_text()


def test_provenance_is_kept_and_secrets_are_not():
    env = {
        "NCCL_ALGO": "Ring",
        "NCCL_API_TOKEN": "hunter2",
        "UCX_OPTIONS": "password=hunter2",
        "MY_SETTING": "hunter2",
        "SLURM_JOB_ID": "77",
        "SLURM_CLUSTER_NAME": "perla",
    }
    options = ["-n", "8", "--name", "it's $(odd)", *ONCE.split()]
    assert gemm(options, env=env).expect(0).row["system"] == "perla"
    (path,) = Path().iterdir()
    assert path.match("gemmscale-*-77.h5")
    assert b"hunter2" not in path.read_bytes()
    with h5py.File(path) as file:
        facts = dict(file.attrs)
    assert [facts[key] for key in ("format", "format_version", "job_id")] == ["gemmscale", 1, "77"]
    assert facts["complete"]
    assert "NCCL_ALGO=Ring" in facts["environment"]
    assert shlex.split(facts["command_line"]) == [str(word) for word in gemm_command(options)]
    assert all(
        facts[key] for key in ("version", "commit", "mpi_version", "hdf5_version", "started")
    )


@pytest.mark.skipif(not shutil.which("h5dump"), reason="h5dump is not installed")
def test_h5dump_reads_it():
    gemm("-n 8,1Mi --max-time 0 -o r.h5").expect(0)
    dumped = subprocess.run(["h5dump", "r.h5"], capture_output=True, text=True, check=True)
    assert 'DATASET "total_s"' in dumped.stdout


@pytest.mark.parametrize("option", ["-o", "--dump"])
def test_a_file_is_replaced_only_when_asked_and_only_by_a_run_that_starts(option):
    Path("old.h5").write_text("precious")
    assert "pass --overwrite" in gemm(f"-n 8 {option} old.h5").expect(2).err
    gemm(f"-n 1Mi {option} old.h5 --overwrite").expect(2)
    assert Path("old.h5").read_text() == "precious"
    gemm(f"-n 8 {option} old.h5 --overwrite {ONCE}").expect(0)
    assert h5py.is_hdf5("old.h5")
    assert list(Path().glob(".*")) == []


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_a_file_stays_until_the_first_row_replaces_it(how):
    Path("old.h5").write_text("precious")
    process = start(gemm_command("-n 1500 --iterations 100000 -o old.h5 --overwrite"))
    assert any("writing old.h5" in line for line in process.stderr)
    process.send_signal(how)
    assert finish(process, timeout=20).code != 0
    assert (os.listdir(), Path("old.h5").read_text()) == (["old.h5"], "precious")


@pytest.mark.parametrize("mode", [0o600, 0o664])
@pytest.mark.parametrize(
    "command",
    [
        f"gemm -n 8,9 --device host {ONCE} -o old.h5 --overwrite",
        f"gemm -n 8 --device host {ONCE} --dump old.h5 --overwrite",
        "tune plan -n 8 --device host --budget 1e-9 --tuning t.csv -o old.h5 --overwrite",
        "plan --ranks 2 -o old.h5 --overwrite -- gemm -n 8 --device host",
    ],
)
def test_a_replaced_file_keeps_its_mode(command, mode):
    Path("old.h5").touch()
    Path("old.h5").chmod(mode)
    tunes = command.startswith("tune")  # its budget is too small, so its one row is `skipped`
    run([*launcher(2 if tunes else 0), PROGRAM, *command.split()]).expect(2 if tunes else 0)
    assert h5py.is_hdf5("old.h5")
    assert Path("old.h5").stat().st_mode & 0o777 == mode


def test_a_replaced_file_keeps_its_access_list():
    """Its mode alone would give the whole group what one colleague had."""
    entries = [(0x01, 6, -1), (0x02, 4, 4242), (0x04, 0, -1), (0x10, 4, -1), (0x20, 0, -1)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    Path("old.h5").touch()
    try:
        os.setxattr("old.h5", "system.posix_acl_access", acl)
    except OSError:
        pytest.skip("this file system has no access lists")
    gemm(f"-n 8 {ONCE} -o old.h5 --overwrite").expect(0)
    assert os.getxattr("old.h5", "system.posix_acl_access") == acl


def test_files_are_written_and_read_where_locks_fail():
    env = {"LD_PRELOAD": preload("libno-locks.so"), "HDF5_USE_FILE_LOCKING": "TRUE"}
    gemm(f"-n 64 --device host {ONCE} -o r.h5", env=env).expect(0)
    plan = "plan --from r.h5 --ranks 2 -- gemm -n 64 --device host"
    run([PROGRAM, *plan.split()], env).expect(0)
    pytest.importorskip("gemmscale", reason="the analysis package is not installed")
    run([PROGRAM, "export", "r.h5"], env).expect(0)


def test_of_two_jobs_with_one_name_one_is_refused():
    jobs = [start(gemm_command(f"-n 8 -o same.h5 --name job{i} {ONCE}")) for i in range(2)]
    winner, loser = sorted(map(finish, jobs), key=lambda outcome: outcome.code)
    assert (winner.code, loser.code) == (0, 2)
    assert stored_rows("same.h5") == winner.rows


def test_a_job_whose_file_is_overwritten_goes_on_in_another_and_loses_no_row():
    Path("cases.csv").write_text("n,max-time\n4,0\n500,1\n")
    first = start(gemm_command("--cases cases.csv --noise 0 --no-bounds -o same.h5"))
    early = json.loads(first.stdout.readline())
    first.send_signal(signal.SIGSTOP)
    second = gemm(f"-n 8 -o same.h5 --overwrite {ONCE}")
    first.send_signal(signal.SIGCONT)
    rest = finish(first).expect(0)
    assert "another job has taken same.h5, so this one writes same-2.h5" in rest.err
    assert stored_rows("same.h5") == second.expect(0).rows
    assert stored_rows("same-2.h5") == [early, rest.row]


def test_a_dump_whose_name_is_taken_meanwhile_gets_another():
    process = start(gemm_command("-n 500 --noise 0 --max-time 2 --no-bounds -o r.h5 --dump d.h5"))
    assert "writing r.h5" in process.stderr.readline()
    Path("d.h5").write_text("precious")
    finish(process).expect(0)
    assert (Path("d.h5").read_text(), h5py.is_hdf5("d-2.h5")) == ("precious", True)


@pytest.mark.parametrize("command", ["gemm", "plan --ranks 1"])
@pytest.mark.parametrize("option", ["--cases", "--tuning"])
def test_an_input_is_not_overwritten(command, option):
    text = "n\n8\n" if option == "--cases" else "# nothing yet\n"
    Path("in.csv").write_text(text)
    more = "-- gemm" if command != "gemm" else ""
    line = f"{command} -o ./in.csv --overwrite {more} -n 8 --device host {option} in.csv"
    assert "named twice" in run([PROGRAM, *line.split()]).expect(2).err
    assert Path("in.csv").read_text() == text


@pytest.mark.parametrize("path", ["absent/r.h5", ".", "locked/r.h5", "protected.h5"])
def test_an_output_that_cannot_be_written_is_refused_before_measuring(path):
    Path("locked").mkdir(0o555)
    Path("protected.h5").touch(0o444)
    # Without this capability, root heeds the permissions like anyone.
    user = ["setpriv", "--bounding-set", "-dac_override"] if os.geteuid() == 0 else []
    if user and not (shutil.which("setpriv") and run([*user, "true"]).code == 0):
        pytest.skip("needs setpriv, or another user than root")
    endless = f"-n 64 --iterations 30000000 -o {path} --overwrite"
    outcome = finish(start([*user, *gemm_command(endless)]), timeout=30).expect(2)
    assert re.search("cannot write|is a folder", outcome.err)


@pytest.mark.parametrize("seed", range(int(os.environ.get("GEMMSCALE_KILLS", "8"))))
def test_after_a_kill_the_file_holds_every_row_that_was_printed(seed):
    draw = random.Random(seed)
    process = start([*launcher(2), *gemm_command(f"-n 1:5000 -m 4 -k 4 {ONCE} -o r.h5")])
    lines = [process.stdout.readline() for _ in range(draw.randint(1, 30))]
    assert len(stored_rows("r.h5")) >= len(lines)  # a reader, while the job runs
    time.sleep(draw.random() * 0.02)
    os.kill(rank_pids(process)[seed % 2], signal.SIGKILL)
    lines += process.stdout.readlines()
    assert finish(process).code != 0
    printed = [json.loads(line) for line in lines if line.startswith("{") and line.endswith("}\n")]
    assert stored_rows("r.h5")[: len(printed)] == printed
    with h5py.File("r.h5") as file:
        assert not file.attrs["complete"]


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT, signal.SIGUSR1])
def test_a_signal_in_a_long_case_leaves_every_finished_one(how):
    Path("cases.csv").write_text("n,iterations\n4,1\n5,1\n6,1\n1500,100000\n")
    process = start(gemm_command("--cases cases.csv -o r.h5"))
    printed = [json.loads(process.stdout.readline()) for _ in range(3)]
    process.send_signal(how)
    assert "stopped by signal" in finish(process, timeout=20).expect(1).err
    assert stored_rows("r.h5") == printed
    with h5py.File("r.h5") as file:
        assert not file.attrs["complete"]
    assert sorted(os.listdir()) == ["cases.csv", "r.h5"]


def test_a_full_disk_keeps_the_last_good_file_and_the_rows():
    process = start(gemm_command(f"-n 1:3000 -m 4 -k 4 {ONCE} -o r.h5"))
    first = json.loads(process.stdout.readline())
    limit = math.ceil(Path("r.h5").stat().st_size * 1.5)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (limit, limit))
    printed = [first, *map(json.loads, process.stdout.readlines())]
    assert "cannot write r.h5: File too large" in finish(process).expect(1).err
    kept = stored_rows("r.h5")
    assert 1 <= len(kept) < len(printed)
    assert kept == printed[: len(kept)]
