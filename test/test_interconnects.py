"""--interconnect, and the observed path, for MPI within one node."""

import os

import h5py
import pytest

from harness import gemm, open_mpi, plan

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
        ("x:@none", "cannot read none"),
        ("ib --interconnect tcp", "one for each launch"),
    ],
)
def test_a_bad_interconnect_is_named(spec, message):
    assert message in gemm(f"-n 8 --interconnect {spec}").expect(2).err
    assert os.listdir() == []
