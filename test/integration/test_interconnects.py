"""--interconnect, and the observed path, for MPI within one node."""

import os
from pathlib import Path

import h5py
import pytest

from harness import ONCE, gemm, gemm_command, launcher, open_mpi, plan, preload, run

CASE = "-n 512 --type f64 --iterations 6 --no-bounds --device host -o r.h5"
LOOPBACK = {"OMPI_MCA_btl_tcp_if_include": "lo"}


def per_rank(name):
    with h5py.File("r.h5") as file:
        return list(file["cases/000000"][name].asstr())


def test_shared_memory_is_the_baseline_of_a_preset_for_between_nodes():
    row = gemm(f"{CASE} --interconnect IB", 2).expect(0).row
    keys = ["interconnect", "path_intra", "path_inter", "status", "note"]
    assert [row[key] for key in keys] == ["ib", "shm", None, "ok", None]
    assert per_rank("interfaces") == ["", ""]


def test_a_preset_steers_open_mpi_and_the_counters_show_it():
    if not open_mpi():
        pytest.skip("the presets steer Open MPI only")
    row = gemm(f"{CASE} --interconnect tcp-only", 2, LOOPBACK).expect(0).row
    assert (row["path_intra"], row["status"]) == ("net/socket", "ok")
    assert row["interfaces"] == "lo"
    assert (per_rank("interfaces"), per_rank("path_intra")) == (["lo"] * 2, ["net/socket"] * 2)


@pytest.mark.parametrize("spec", ["ib-only", "nvlink", "'mine:A=1 expect=p2p'"])
def test_another_path_than_the_one_asked_for_fails(spec):
    if spec == "ib-only" and not open_mpi():
        pytest.skip("an MPI over UCX cannot start with that preset and no InfiniBand")
    outcome = gemm(f"{CASE} --interconnect {spec}", 2).expect(3)
    assert (outcome.row["status"], outcome.row["verified"]) == ("wrong-path", True)
    assert "within a node, and the data took shm" in outcome.err


def test_a_path_that_cannot_be_seen_warns_and_stays_ok():
    outcome = gemm(f"{CASE} -n 8 --grid 2x1 --interconnect nvlink", 2).expect(0)
    assert (outcome.row["path_intra"], outcome.row["status"]) == ("unknown", "ok")
    assert "p2p is unconfirmed" in outcome.err


def test_custom_settings_are_applied_and_recorded():
    row = gemm(f"""{CASE} --interconnect 'mine:NCCL_X="a $(b),c"'""").expect(0).row
    assert (row["interconnect"], row["path_intra"]) == ("mine", None)
    with h5py.File("r.h5") as file:
        assert "NCCL_X=a $(b),c" in file.attrs["environment"]
    assert plan(2, "-n 8 --interconnect roce").row["interconnect"] == "roce"


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("nvlnk", "did you mean nvlink"),
        ("ib:A=1", "ib is a preset"),
        ("../x:A=1", "before the colon goes a name"),
        ("x:A", "'A' is not VAR=VALUE"),
        ("'x:A=\"1'", "a quote is never closed"),
        ("x:expect=net/ibb", "did you mean net/ib"),
        ("x:expect=shmm", "did you mean shm"),
        ("x:A=1,B=2", "part settings by spaces"),
        ("'x:A=$B'", "nothing is expanded"),
        ("x:@none", "cannot read none"),
        ("ib --interconnect tcp", "one for each launch"),
    ],
)
def test_a_bad_interconnect_is_named(spec, message):
    assert message in gemm(f"-n 8 --interconnect {spec}").expect(2).err
    assert os.listdir() == []


@pytest.mark.parametrize("spec", ["NCCL_AUTH_TOKEN=hush", "'a:NCCL_AUTH_TOKEN=x hush'", "a:@file"])
def test_a_message_keeps_the_values_to_itself(spec):
    Path("file").write_text("NCCL_AUTH_TOKEN: hush\n")
    assert "hush" not in gemm(f"-n 8 --interconnect {spec}").expect(2).err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_is_read_as_windows_saves_it(encoding):
    Path("file").write_text("# rail\rNCCL_IB_HCA=mlx5_0  # rail 0\r\n", encoding=encoding)
    gemm(f"{CASE} --interconnect rail:@file").expect(0)
    with h5py.File("r.h5") as file:
        assert "NCCL_IB_HCA=mlx5_0" in file.attrs["environment"]


def test_a_file_without_settings_gets_one_warning():
    Path("file").write_text("# NCCL_IB_HCA=mlx5_0\n")
    assert gemm(f"{CASE} --interconnect a:@file", 2).expect(0).err.count("has no settings") == 1


def test_ranks_that_read_different_files_do_not_run():
    rank = 'echo "A=$OMPI_COMM_WORLD_RANK$PMI_RANK" | "$@"'
    command = gemm_command(f"{CASE} --interconnect a:@/dev/stdin")
    outcome = run([*launcher(2), "sh", "-c", rank, "sh", *command]).expect(2)
    assert "does not hold what rank 0's does" in outcome.err


@pytest.mark.parametrize(
    "setting", ["NCCL_SOCKET_IFNAME=slow0", "NCCL_ALGO=Ring A=1", "I_MPI_FABRICS=shm"]
)
def test_settings_that_the_transport_does_not_read_are_refused(setting):
    outcome = gemm(f"{CASE} --interconnect 'slow:{setting}'", 2).expect(2)
    assert "--interconnect slow cannot steer the mpi transport" in outcome.err
    assert f"does not read {setting.split('=')[0]};" in outcome.err
    assert os.listdir() == []


@pytest.mark.parametrize("settings", ["NOTHING=1", "NCCL_ALGO=Ring OMPI_MCA_pml=ob1 MPICH_X=1"])
def test_settings_of_both_libraries_or_of_neither_are_taken(settings):
    assert gemm(f"{CASE} --interconnect 'a:{settings}'", 2).expect(0).row["status"] == "ok"


CRAY = "MPI VERSION    : CRAY MPICH version 8.1.28.15 (ANL base 3.4a2)\nMPI BUILD INFO : Wed"
MPICH = (
    "MPICH Version:\t4.2.0\nMPICH Device:\tch4:{}\nMPICH configure:\t--without-ucx --without-ofi"
)


@pytest.mark.parametrize(
    ("version", "preset", "refused"),
    [
        (CRAY, "tcp", True),
        (CRAY, "ib", True),
        (CRAY, "slingshot", False),
        (CRAY, "shm", False),
        ("Intel(R) MPI Library 2021.11 for Linux* OS", "tcp-only", True),
        (MPICH.format("ofi"), "ib", True),
        (MPICH.format("ucx"), "ib", False),
        (MPICH.format("ucx"), "efa", True),
    ],
)
def test_a_preset_that_this_mpi_ignores_is_refused(version, preset, refused):
    if not open_mpi():
        pytest.skip("another MPI would act on the presets that it poses to ignore")
    env = {"LD_PRELOAD": preload("libother-mpi.so"), "MPI_VERSION_TEXT": version}
    outcome = gemm(f"{CASE} --interconnect {preset}", 2, env).expect(2 if refused else 0)
    assert (f"{preset} cannot steer the mpi transport" in outcome.err) == refused


def on_gpus(name, options):
    """The messages of a launch that is judged for GPUs, under an MPI that takes their memory."""
    if not open_mpi():
        pytest.skip("needs Open MPI")
    aware = ["env", f"LD_PRELOAD={preload('libcuda-aware.so')}", "CUDA_TURNED_ON=1"]
    command = [*gemm_command(options, name), "--device", "cuda"]
    return run([*launcher(2), *aware, *command], {"CUDA_VISIBLE_DEVICES": ""}).err


@pytest.mark.parametrize(
    ("name", "options"), [("gemm", "--cases cases.csv"), ("links", "--collectives mpi")]
)
def test_a_cuda_aware_mpi_is_not_steered_however_it_was_chosen(name, options):
    Path("cases.csv").write_text("n,transport\n64,mpi\n")
    assert "cannot steer the mpi transport of a CUDA-aware MPI" in on_gpus(
        name, f"{options} --interconnect shm"
    )


def test_collectives_name_the_transport_that_a_preset_steers():
    assert "gemmscale: --device cuda:" in on_gpus("links", "--collectives mpi --interconnect tcp")


def test_the_loopback_interface_can_be_expected():
    if not open_mpi():
        pytest.skip("the settings steer Open MPI only")
    spec = "--interconnect 'a:OMPI_MCA_btl=self,{} expect=lo expect=eth9' --overwrite"
    gemm(f"{CASE} {spec.format('tcp')}", 2, LOOPBACK).expect(0)
    note = gemm(f"{CASE} {spec.format('vader')}", 2).expect(3).row["note"]
    assert "expects lo within a node, and the data took shm" in note


@pytest.mark.parametrize(
    ("name", "warned"), [("gemm.csv", True), ("R.JSON", True), ("a.csv.h5", False)]
)
def test_an_output_named_for_another_format_gets_a_warning(name, warned):
    outcome = gemm(f"-n 8 {ONCE} -o {name}").expect(0)
    assert ("gemmscale export" in outcome.err) == warned
    assert h5py.is_hdf5(name)
