"""The GPUs' error counters and link states, from a made-up NVML, and what `doctor` looks for."""

import os
import subprocess
from pathlib import Path

import h5py
import pytest

from harness import ON_GPU, ONCE, PROGRAM, ROOT, drive, launcher, open_mpi, run, words

pytest.importorskip("gemmscale", reason="the analysis package is not installed")

from gemmscale.findings import find
from gemmscale.model.study import read_study

pytestmark = pytest.mark.skipif(ON_GPU, reason="the GPU is made up")
DOCTOR = [PROGRAM, "doctor", "--device", "host"]
RISES = {"ecc_errors": 2, "remapped_rows": 2, "pcie_replays": 2, "nvlink_errors": 2}
STATES = {
    "remap_state": [0, 1],
    "pcie_width": [16, 4],
    "pcie_lanes_down": [0, 12],
    "nvlinks_up": [4, 3],
    "nvlinks_down": [0, 1],
}
KINDS = {"ecc-errors", "remapped-rows", "remap-pending"}
KINDS |= {"pcie-replays", "pcie-width", "nvlink-errors", "nvlink-down"}


def build_nvml():
    compiler = [os.environ.get("CC", "cc"), "-shared", "-fPIC", "-o", "nvml.so"]
    subprocess.run([*compiler, ROOT / "test/ranks/nvml.c"], check=True)


def ailing(ailments):
    """The datasets of two cases in which rank 1 has the ailments, and the findings on wear."""
    build_nvml()
    drive([("nvml:1:1000", 0, f"-n 32,48 {ONCE}")], 2, env={"AILS": ailments})[0][0].expect(0)
    with h5py.File("0.h5") as file:
        cases = [
            {name: case[name][()].tolist() for name in RISES | STATES if name in case}
            for case in file["cases"].values()
        ]
    found = find(read_study([Path("0.h5")]))
    return cases, {one.kind: one for one in found if one.kind in KINDS}


@pytest.mark.parametrize("generation", ["", "old"])
def test_each_ailment_is_recorded_and_traced_to_its_gpu(generation):
    cases, found = ailing(f"ecc rows pcie nvlink {generation}")
    assert cases == [{name: [0, rise] for name, rise in RISES.items()} | STATES] * 2
    assert set(found) == KINDS
    for finding in found.values():
        (host,), (device,) = finding.hosts, finding.evidence["devices"]
        assert finding.ranks == [1]
        assert host in device and device in finding.text


def test_old_counts_are_no_finding_and_what_cannot_be_read_is_absent():
    cases, found = ailing("bare")
    assert found == {}
    assert cases[0]["pcie_replays"] == cases[0]["ecc_errors"] == [0, 0]
    assert [name for name in cases[0] if "nvlink" in name] == []


def test_doctor_names_an_ailing_gpu_and_the_cure():
    build_nvml()
    Path("script").write_text("\t".join(words(["nvml:1:0", 0, *DOCTOR, "--strict"])) + "\n")
    driver = [*launcher(2), PROGRAM.with_name("test-driver"), "script"]
    outcome = run(driver, {"AILS": "rows pcie nvlink"}).expect(3)
    assert "pcie_width=16" in outcome.out
    of_rank_1 = "\n".join(line for line in outcome.err.splitlines() if ": rank 1 on " in line)
    for text in ("reset the GPU", "pcie_lanes_down 12", "nvlinks_down 1", "throttled (hw-thermal)"):
        assert text in of_rank_1
    assert ": rank 0 on " not in outcome.err


def test_doctor_finds_settings_that_spoil_a_run():
    Path("nccl.conf").write_text("NCCL_MAX_NCHANNELS=2\nNCCL_IB_DISABLE=0\n")
    env = {"NCCL_CONF_FILE": "nccl.conf", "NCCL_IB_HCA": "mlx5_0\r", "SLURM_EXPORT_ENV": "NONE"}
    limited = ["bash", "-c", 'ulimit -v 16777216 && exec "$@"', "bash"]
    said = run([*limited, *DOCTOR, "--strict"], env).expect(3).err
    for text in ("by NCCL_MAX_NCHANNELS=2,", "NCCL_IB_HCA holds", "--export=ALL", "allows 16 GiB"):
        assert text in said
    assert "4 warnings" in said
    asked = run([*DOCTOR, "--strict", "--interconnect", "mine:NCCL_P2P_DISABLE=1"])
    assert "no warnings" in asked.expect(0).err


def test_doctor_finds_a_variable_that_reached_one_rank():
    second = [":", "-np", 1, "env", "NCCL_CROSS_NIC=1", *DOCTOR]
    said = run([*launcher(1), *DOCTOR, *second]).expect(0).err
    assert "not rank 0's" in next(line for line in said.splitlines() if ": rank 1 on " in line)


def test_doctor_finds_what_is_wrong_with_a_nodes_network():
    for node, state in enumerate(["4: ACTIVE", "1: DOWN"]):
        port = Path(f"node.{node}/sys/class/infiniband/mlx5_0/ports/1")
        (port / "counters").mkdir(parents=True)
        files = {"state": state, "link_layer": "InfiniBand"}
        files |= {"counters/port_xmit_data": "0", "counters/port_rcv_data": "0"}
        for name, text in files.items():
            (port / name).write_text(text + "\n")
        Path(f"node.{node}/sys/class/net/docker0").mkdir(parents=True)
    Path("node.0/sys/class/cxi/cxi0").mkdir(parents=True)
    command = ["bash", "-c", 'ulimit -l 64 && exec "$0"', PROGRAM.with_name("test-checkup")]
    said = run([*launcher(2), *command], {"FI_MR_CACHE_MONITOR": "disabled"}).expect(0).err
    assert "rank 0 on n0: ulimit -l allows 64 KiB" in said
    assert "rank 1 on n1: the node has 0 active RDMA ports, and another has 1" in said
    assert ("rank 1 on n1: Open MPI's TCP may try docker0" in said) == bool(open_mpi())
    assert "export FI_CXI_DISABLE_HOST_REGISTER=1 NCCL_NET_GDR_LEVEL=PHB\n" in said
    assert "rank 1 on n1: the GPU is a MIG slice" in said
