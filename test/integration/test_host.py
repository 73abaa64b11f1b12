"""The host device under limits and a site's variables, and a run's one allocation."""

import ctypes.util
import os
import re

import h5py
import pytest

from harness import MPIEXEC, ON_GPU, ONCE, PROGRAM, gemm, gemm_command, open_mpi, preload, run

pytestmark = pytest.mark.skipif(ON_GPU, reason="of the host device")
needs_two_cores = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
UNSET = ["env", "-u", "OMP_NUM_THREADS", "-u", "OPENBLAS_NUM_THREADS"]


def watched(command, what):
    wrapper = ["env", f"LD_PRELOAD={preload('libwatch-process.so')}"]
    err = run([*command[:-1], *wrapper, *command[-1]]).expect(0).err
    return [int(number) for number in re.findall(rf"^{what} (\d+)", err, re.MULTILINE)]


def test_a_sweep_allocates_once_for_its_largest_case():
    def allocations(sizes):
        command = gemm_command(f"-n {sizes} --type f64 --iterations 1 -o r.h5 --overwrite")
        return sorted(watched([MPIEXEC, "-np", 2, command], "allocation"))

    assert allocations("600,900,700") == allocations("900")
    assert max(allocations("900")) > 3 * 900**2 * 8 / 2


@needs_two_cores
@pytest.mark.parametrize("command", ["--version", "plan --ranks 4 -- gemm -n 512"])
def test_a_command_that_multiplies_nothing_starts_no_thread(command):
    assert watched([*UNSET, [PROGRAM, *command.split()]], "threads") == [1]


def test_under_any_ulimit_there_is_a_result_or_an_error():
    """From too little to load the libraries, up to enough."""
    outcomes = []
    for mib in range(200, 2400, 130):
        command = gemm_command(f"-n 512 {ONCE} -o r.h5 --overwrite")
        outcomes.append(run([*UNSET, "prlimit", f"--as={mib << 20}", "timeout", 60, *command]))
        assert outcomes[-1].code != 124, f"it hangs under {mib} MiB"
        if outcomes[-1].code == 0:
            break
    assert outcomes[-1].row["verified"]
    assert "ulimit -v" in outcomes[-2].err
    with h5py.File("r.h5") as file:
        assert file.attrs["memory_limit"] < mib << 20


@needs_two_cores
@pytest.mark.skipif(not ctypes.util.find_library("gomp"), reason="needs GCC's OpenMP")
def test_an_openmp_that_binds_the_process_takes_no_thread_away():
    env = {"LD_PRELOAD": "libgomp.so.1", "OMP_PROC_BIND": "true", "OMP_NUM_THREADS": "2"}
    assert (
        gemm(f"-n 64 {ONCE}", env=env | {"OPENBLAS_NUM_THREADS": "2"}).expect(0).row["threads"] == 2
    )


@needs_two_cores
def test_fewer_threads_than_were_asked_for_have_their_cause_named():
    if not open_mpi():
        pytest.skip("needs a launcher that binds by default")
    outcome = gemm(f"-n 64 {ONCE}", 1, {"OPENBLAS_NUM_THREADS": "3"}).expect(0)
    assert outcome.row["threads"] < 3
    assert "3 BLAS threads were asked for" in outcome.err and "--bind-to none" in outcome.err


def test_every_row_of_a_narrow_type_names_the_arithmetic():
    rows = gemm(f"-n 16 --type f32,tf32,bf16,fp8 {ONCE}").expect(0).rows
    assert [(row["arithmetic"], row["note"]) for row in rows] == [
        (None, None),
        *[("f32", "the host multiplies it in f32")] * 3,
    ]
