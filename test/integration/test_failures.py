"""Ranks that die, stall or cannot start."""

import os
import re
import shutil
import signal
import sys
import time
from pathlib import Path

import pytest

from harness import (
    ON_GPU,
    ONCE,
    PROGRAM,
    ROOT,
    TRANSPORTS,
    drive,
    finish,
    gemm,
    gemm_command,
    launcher,
    open_mpi,
    preload,
    rank_pids,
    run,
    script,
    start,
)

CASE = "-n 256 --panel 64 --grid 2x2 --algorithm allgather --iterations 1 --warmup 1 --no-bounds"
no_gpu = pytest.mark.skipif(
    any(Path("/dev").glob("nvidia[0-9]*")), reason="needs a machine without a GPU"
)


def silent(outcome):
    """The ranks that the first message blames."""
    blamed = re.search("no answer from ([^;\n]*)", outcome.err)
    assert blamed, outcome.err
    return [int(rank) for rank in re.findall(r"rank (\d+)", blamed[1])]


def running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


@pytest.mark.device
@pytest.mark.parametrize("transport", TRANSPORTS)
def test_a_rank_that_stalls_in_a_transfer_ends_the_job(transport):
    options = f"{CASE} --transport {transport} --timeout {8 if ON_GPU else 3}"
    outcome = run([*launcher(4), *script([("stall:1:2", 0, options)])])
    if open_mpi() or outcome.code != signal.SIGKILL:  # MPICH's launcher may report its own kill
        outcome.expect(1)
    assert "rank 0 on" in outcome.err
    assert "while waiting for a transfer in step" in outcome.err
    assert "with rank 1, 2" in outcome.err
    assert silent(outcome) == [1]


@pytest.mark.device
@pytest.mark.parametrize("transport", TRANSPORTS)
def test_an_error_on_one_rank_names_it_and_ends_all(transport):
    commands = [("crash:2:1", 0, f"{CASE} --transport {transport}")]
    outcome = run([*launcher(4), *script(commands)]).expect(1)
    assert f"rank 2 on {os.uname().nodename}: injected failure of a multiply" in outcome.err


@pytest.mark.device
def test_a_failed_allocation_fails_its_case_and_the_rest_runs():
    (outcome,), _ = drive([("memory:1:1", 0, f"-n 64,65 {ONCE}")], 2)
    failed, later = outcome.expect(1).rows
    assert (failed["status"], failed["time_s"], later["status"]) == ("failed", None, "ok")
    assert failed["note"].startswith("rank 1 on")
    assert "cannot allocate" in failed["note"]


PATIENCE = 6 if ON_GPU else 2


def long_run(wrapper=(), env=None):
    """Two ranks that are past their first case, and their processes."""
    Path("cases.csv").write_text("n,iterations\n8,1\n300,1000000\n")
    command = gemm_command(f"--cases cases.csv --timeout {PATIENCE}")
    started = past_a_row([*wrapper, *launcher(2), *command], env)
    time.sleep(2 if ON_GPU else 0)  # a rank that is connecting or loading a kernel names nobody
    return started


def past_a_row(command, env=None):
    process = start(command, env)
    assert process.stdout.readline().startswith("{"), finish(process).err
    return process, rank_pids(process)


def ends_within_the_timeout(process, pids):
    since = time.monotonic()
    outcome = finish(process, timeout=60)
    assert outcome.code != 0
    while any(map(running, pids.values())) and time.monotonic() < since + PATIENCE + 10:
        time.sleep(0.05)
    assert not any(map(running, pids.values()))
    assert time.monotonic() < since + PATIENCE + 10
    return outcome


@pytest.mark.device
@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP])
def test_a_dead_or_frozen_rank_ends_every_rank(how):
    process, pids = long_run()
    os.kill(pids[1], how)
    outcome = ends_within_the_timeout(process, pids)
    if how == signal.SIGSTOP:
        assert "rank 0 on" in outcome.err
        assert f"no progress for {PATIENCE} s" in outcome.err
        assert silent(outcome) == [1]


def three_ranks_that_only_meet(sizes, timeout):
    """`kernels` has no transfers, so every wait for a rank is in one of MPI's collectives."""
    options = (
        f"blas --device host --type f64 -n {sizes} --noise 0 --max-time 0.1 --timeout {timeout}"
    )
    return past_a_row([*launcher(3), *gemm_command(options, "kernels")])


def hold(pid, seconds):
    os.kill(pid, signal.SIGSTOP)
    time.sleep(seconds)
    os.kill(pid, signal.SIGCONT)


@pytest.mark.parametrize(("late", "frozen"), [(1, 2), (0, 1), (2, 0)])
def test_a_collective_names_the_frozen_rank_and_not_one_that_was_late_before(late, frozen):
    process, pids = three_ranks_that_only_meet("32:200", 3)
    hold(pids[late], 1.5)
    time.sleep(0.3)
    os.kill(pids[frozen], signal.SIGSTOP)
    outcome = ends_within_the_timeout(process, pids)
    assert re.search(r"\(case \d+, [a-z ]+\): no progress .* other ranks in MPI_", outcome.err)
    assert silent(outcome) == [frozen]
    assert frozen == 0 or outcome.err.count(f"without word from rank {frozen} on") == 1
    assert frozen == 0 or f"rank {frozen} on {os.uname().nodename};" in outcome.err


def test_a_rank_that_is_only_late_costs_nothing():
    process, pids = three_ranks_that_only_meet("32:40", 8)
    hold(pids[0], 1.5)  # the others call it in vain, and their calls must not outlast MPI
    outcome = finish(process).expect(0)
    assert outcome.err.count("\n") == outcome.err.count("gemmscale: ")
    assert "no answer" not in outcome.err


@pytest.mark.device
def test_a_link_that_goes_down_ends_every_rank():
    """The ranks have a network of their own, with only a loopback interface."""
    apart = ["unshare", "--net", sys.executable, ROOT / "test/support/loopback.py", "up"]
    if not shutil.which("unshare") or run(apart).code != 0:
        pytest.skip("needs permission to create a network namespace")
    sockets = {} if ON_GPU else {"OMPI_MCA_btl": "self,tcp", "OMPI_MCA_btl_tcp_if_include": "lo"}
    if not ON_GPU and not open_mpi():
        pytest.skip("needs Open MPI, to send over sockets within a node")
    process, pids = long_run(apart, sockets)
    inside = f"/proc/{pids[0]}/ns/net"
    assert Path(inside).readlink() != Path("/proc/self/ns/net").readlink()
    run(["nsenter", f"--net={inside}", *apart[2:4], "down"]).expect(0)
    outcome = ends_within_the_timeout(process, pids)
    assert f"no progress for {PATIENCE} s" in outcome.err
    assert "with rank" in outcome.err if ON_GPU else silent(outcome) == [1]


@pytest.mark.parametrize(("options", "code"), [(ONCE, 0), ("--grid 2x2", 2)])
def test_a_signal_after_the_last_word_changes_nothing(options, code):
    outcome = gemm(f"-n 8 {options}", env={"LD_PRELOAD": preload("liblate-signal.so")}).expect(code)
    assert ("signal" in outcome.err, len(outcome.rows)) == (False, code == 0)


def test_a_launcher_that_starts_separate_worlds_is_an_error():
    outcome = gemm("-n 8", env={"SLURM_STEP_NUM_TASKS": "4", "SLURM_PROCID": "0"}).expect(2)
    assert "the launcher started 4 processes" in outcome.err
    assert "--mpi" in outcome.err
    quiet = gemm("-n 8", env={"SLURM_STEP_NUM_TASKS": "4", "SLURM_PROCID": "3"}).expect(2)
    assert "gemmscale:" not in quiet.err
    assert list(Path().iterdir()) == []


def test_ranks_with_different_options_are_an_error():
    command = [*launcher(1), *gemm_command("-n 8"), ":", "-np", 1, *gemm_command("-n 9")]
    assert "not rank 0's" in run(command).expect(2).err
    command[-len(gemm_command("-n 9")) :] = ["env", "NCCL_MAX_CTAS=4", *gemm_command("-n 8")]
    assert "NCCL_MIN_CTAS is not rank 0's" in run(command).expect(2).err


@no_gpu
def test_auto_says_when_it_takes_the_host():
    none = {"CUDA_VISIBLE_DEVICES": "", "SLURM_GPUS_PER_NODE": "0", "NVIDIA_VISIBLE_DEVICES": "all"}
    outcome = gemm(f"-n 8 --device auto {ONCE}", 2, env=none).expect(0)
    assert outcome.err.count("so this runs on the host's CPUs") == 1
    assert (outcome.row["device"], outcome.row["transport"]) == ("host", "mpi")


@no_gpu
@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("CUDA_VISIBLE_DEVICES", "1"),
        ("SLURM_GPUS_ON_NODE", "1"),
        ("SLURM_JOB_GPUS", "0"),
        ("SLURM_GPUS", "8"),
        ("SLURM_GPUS_PER_NODE", "h100:4"),
        ("SLURM_GPUS_PER_NODE", "h100:4,a100:0"),
        ("SLURM_GPUS_PER_TASK", "1"),
        ("SLURM_NTASKS_PER_GPU", "1"),
        ("SLURM_TRES_PER_TASK", "gres/gpu:1,cpu=10"),
        ("NVIDIA_VISIBLE_DEVICES", "all"),
    ],
)
def test_auto_fails_where_the_job_was_given_gpus_that_it_cannot_use(variable, value):
    outcome = gemm("-n 8 --device auto", env={variable: value}).expect(1)
    assert f"was given GPUs ({variable} is set)" in outcome.err
    assert list(Path().iterdir()) == []
    assert gemm(f"-n 8 --device host {ONCE}", env={variable: value}).expect(0).row["verified"]


@no_gpu
def test_cuda_without_a_gpu_says_why():
    built = "cuda" in run([PROGRAM, "--version"]).expect(0).out
    outcome = gemm("-n 8 --device cuda", 2).expect(1 if built else 2)
    assert outcome.err.count("--device cuda: ") == 1


def test_blas_threads_stay_within_the_cores():
    cores = len(os.sched_getaffinity(0))
    many = {"OMP_NUM_THREADS": "999", "OPENBLAS_NUM_THREADS": "999"}
    assert 1 <= gemm(f"-n 8 --device host {ONCE}", env=many).row["threads"] <= cores
    if cores > 8:
        pytest.skip("oversubscribing this many cores takes too many ranks")
    crowded = gemm(f"-n 8 --device host {ONCE}", cores + 1, env=many).row
    assert (crowded["threads"], crowded["oversubscribed"]) == (1, True)
