"""The observed path on made-up clusters: real ranks, with written NCCL logs and sysfs trees."""

from pathlib import Path

import pytest

from harness import BIN, launcher, run

IB = "NET/IB : Using [0]mlx5_0:1/IB/SHARP [1]mlx5_1:1/IB/SHARP [RO]; OOB ib0:192.0.2.1<0>"
HPCX = "NET/NCCL RDMA Plugin v8/{}/GDRDMA"


def ring(within, between, *first):
    """The logs of two nodes of two ranks. A path may hold {} for the receiver's device."""
    logs = [list(first) for _ in range(4)]
    for sender, receiver in (0, 1), (1, 2), (2, 3), (3, 0):
        path = (within if sender // 2 == receiver // 2 else between).format(receiver % 2)
        hop = f"Channel 00/1 : {sender}[{sender % 2}] -> {receiver}[{receiver % 2}]"
        if path.startswith("NET"):
            logs[sender].append(f"{hop} [send] via {path}")
            logs[receiver].append(f"{hop} [receive] via {path}")
        elif path:
            logs[sender].append(f"{hop} via {path}")
    return logs


def launch(logs, per_node, spec, env=None):
    for rank, lines in enumerate(logs):
        text = "".join(f"n:70:91 [0] NCCL INFO {line}\n" for line in lines)
        Path(f"log.{rank}").write_text(text)
    command = [BIN / "test-observe", per_node, "nccl" if logs else "mpi", spec]
    return run([*launcher(len(logs) or 2), *command], env).expect(0)


def observe(logs, spec="default", per_node=2):
    return launch(logs, per_node, spec).row


def verdict(row):
    return row["path_intra"], row["path_inter"], row["status"]


def put(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def count(**mebibytes):
    """What two nodes of one rank each see over MPI, when their interfaces carry so much."""
    for tree, unit in ("before", 0), ("after", 2**20):
        carried = {"lo": 0} | mebibytes
        lines = [f"{name}: {size * unit}{' 0' * 15}\n" for name, size in carried.items()]
        put(f"{tree}/proc/net/dev", "".join(lines))


def test_hpc_x_is_infiniband_and_each_rank_has_its_nic():
    row = observe(ring("P2P/CUMEM", HPCX, IB), "ib")
    assert (*verdict(row), row["note"]) == ("p2p", "net/ib+gdr", "ok", "")
    assert row["ranks"]["nic"] == ["mlx5_0:1", "", "mlx5_0:1", ""]
    assert row["ranks"]["nvlink_domain"] == [""] * 4


def test_another_plugin_is_named_and_is_not_infiniband():
    row = observe(ring("P2P/CUMEM", "NET/FasTrak/{}/GDRDMA"), "ib")
    assert verdict(row) == ("p2p", "net/fastrak+gdr", "wrong-path")


def test_one_strange_line_leaves_the_expectation_unconfirmed():
    logs = ring("P2P/CUMEM", HPCX, IB)
    logs[3].append("Channel 01/0 : 3[1] -> 0[0] via NEW/thing")
    row = observe(logs, "ib")
    assert row["path_inter"] == "net/ib+gdr,unknown"
    assert "net/ib is unconfirmed" in row["note"]


def test_a_network_hop_between_local_ranks_shows():
    logs = ring("SHM/direct/direct", HPCX, IB)
    assert verdict(observe(logs, "shm")) == ("shm", "net/ib+gdr", "ok")
    logs[3].append("Channel 00/0 : 1[1] -> 0[0] [send] via NET/IB/1")
    logs[2].append("Channel 00/0 : 1[1] -> 0[0] [receive] via NET/IB/0")
    row = observe(logs, "shm")
    assert verdict(row) == ("shm,net/ib", "net/ib+gdr", "wrong-path")
    assert row["ranks"]["path_intra"] == ["shm", "", "shm,net/ib", "net/ib"]


def test_nvls_alone_is_nvlink():
    logs = [["NVLS comm 0x5 headRank 0 nHeads 2 buffSize 1048576"]] * 2
    row = observe(logs, "nvlink")
    assert (*verdict(row), row["note"]) == ("p2p", "", "ok", "")


def rack(ranks, enabled=1):
    return (
        "MNNVL busId 0x901000 fabric UUID 4e1f.a09b cliqueId 0x7ffe state 3 healthMask 0xaa",
        f"comm 0x5 rank 0 nRanks 4 localRanks {ranks} localRank 0 MNNVL {enabled}",
    )


@pytest.mark.parametrize("preset", ["nvlink", "mnnvl"])
def test_trays_of_one_rack_meet_over_nvlink(preset):
    row = observe(ring("P2P/MNNVL", "P2P/MNNVL", *rack(4)), preset)
    assert verdict(row) == ("p2p", "p2p/mnnvl", "ok")
    assert row["ranks"]["nvlink_domain"] == ["4e1f.a09b/7ffe"] * 4


@pytest.mark.parametrize(("preset", "status"), [("nvlink", "ok"), ("mnnvl", "wrong-path")])
def test_trays_of_two_racks_do_not(preset, status):
    row = observe(ring("P2P/MNNVL", HPCX, IB, *rack(2)), preset)
    assert verdict(row) == ("p2p", "net/ib+gdr", status)


def test_a_domain_that_nccl_does_not_use_is_not_recorded():
    row = observe(ring("P2P/CUMEM", HPCX, IB, *rack(2, enabled=0)))
    assert row["ranks"]["nvlink_domain"] == [""] * 4


def test_sockets_name_their_interface_and_ip_over_infiniband():
    count(ib0=0, eth0=0)
    put("after/sys/class/net/ib0/type", "32\n")
    put("after/sys/class/net/eth0/type", "1\n")
    devices = "NET/Socket : Using [0]ib0:192.0.2.1<0> [1]eth0:198.51.100.1<0>"
    row = observe(ring("P2P/IPC", "NET/Socket/0", devices), "tcp")
    assert (row["interfaces"], row["status"]) == ("ib0", "ok")
    assert "IP over InfiniBand, through ib0" in row["note"]
    row = observe(ring("P2P/IPC", "NET/Socket/1", devices), "a:expect=eth0")
    assert (row["interfaces"], row["status"], row["note"]) == ("eth0", "ok", "")


@pytest.mark.parametrize(
    ("device", "expected", "note"),
    [
        (0, "mlx5_0", ""),
        (1, "mlx5_0", "expects mlx5_0 between nodes, and the data took mlx5_1:1"),
        (2, "mlx5_0", "mlx5_0 is unconfirmed"),
    ],
)
def test_an_adapter_can_be_expected(device, expected, note):
    row = observe(ring("P2P/IPC", f"NET/IB/{device}", IB), f"a:expect={expected}")
    assert (row["status"] == "wrong-path", bool(row["note"])) == (device == 1, bool(note))
    assert note in row["note"]


def test_the_ports_that_counted_errors_are_named():
    for tree, errors in ("before", 5), ("after", 8):
        put(f"{tree}/proc/net/dev", f"eth0: 0 0 5{' 0' * 13}\neth1: 0 0 {errors}{' 0' * 13}\n")
    assert observe([], per_node=1)["ranks"]["error_ports"] == ["eth1", "eth1"]


def test_port_errors_are_unknown_where_no_counter_can_be_read():
    assert not observe([], per_node=1)["ranks"]["port_errors_known"]
    count(eth0=100)
    assert observe([], per_node=1)["ranks"]["port_errors_known"]


def test_a_bond_stands_for_its_ports():
    count(bond0=100, eth0=50, eth1=50)
    for port in "eth0", "eth1":
        put(f"after/sys/class/net/{port}/upper_bond0", "")
    row = observe([], "a:expect=bond0", per_node=1)
    assert (row["interfaces"], row["status"], row["ranks"]["nic"]) == ("bond0", "ok", ["bond0"] * 2)


@pytest.mark.parametrize(("preset", "status"), [("tcp", "wrong-path"), ("slingshot", "ok")])
def test_data_that_passed_no_interface_did_not_take_sockets(preset, status):
    count(hsn0=1)
    assert verdict(observe([], preset, per_node=1)) == ("", "unknown", status)


@pytest.mark.parametrize("variable", ["HOME", "NCCL_CONF_FILE"])
def test_a_log_that_nccl_conf_asks_for_is_passed_on(variable):
    settings = (
        "#NCCL_DEBUG=WARN\nNCCL_DEBUG=INFO\nNCCL_DEBUG_FILE=mine\nNCCL_DEBUG_SUBSYS=^INIT,COLL"
    )
    put("home/.nccl.conf", settings)
    env = {variable: str(Path("home" if variable == "HOME" else "home/.nccl.conf").resolve())}
    logs = [["8 coll channels, 8 collnet channels", "32 coll channels, 0 nvls channels"]]
    row = launch(logs, 1, "default", env).row
    assert (row["channels"], row["subsystems"]) == (32, "^COLL")
    assert "32 coll channels" in Path("mine").read_text()
    Path("mine").unlink()
    launch(logs, 1, "default", env | {"NCCL_DEBUG": "WARN"})
    assert Path("mine").read_text() == ""
