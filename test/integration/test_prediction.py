"""`plan`: predicted times, --from, other links, and its result file."""

import h5py
import numpy as np
import pytest

from harness import ONCE, PROGRAM, ROOT, gemm, launcher, run, words

CASE = "gemm --device host --type f64 -n 4096"


def plan(options, command=CASE):
    return run([PROGRAM, "plan", "--format", "json", *words(options), "--", *words(command)])


def edited(path, edit):
    """Real results, with attributes changed to those of another machine."""
    with h5py.File(path, "r+") as file:
        for case in file["cases"].values():
            case.attrs.update(edit(case.attrs))


def test_a_slow_link_takes_bytes_over_its_rate_and_its_latency_each_message():
    command = f"{CASE} --algorithm allgather --grid 2x1 --panel 256"
    plain = plan("--ranks 2 --ranks-per-node 1", command).expect(0).row
    slow = plan("--ranks 2 --link-bandwidth 80Mbit", command).expect(0).row
    far = plan("--ranks 2 --link-bandwidth 10MB/s --link-latency 50ms", command).expect(0).row
    assert (plain["rates"], slow["nodes"]) == ("typical", 2)
    assert far["rates"] == "typical, network 10 MB/s, latency 50 ms"
    assert slow["comm_only_s"] == pytest.approx(slow["bytes_received"] / 1e7, rel=0.001)
    assert far["comm_only_s"] - slow["comm_only_s"] == pytest.approx(16 * 0.05, rel=0.01)
    assert slow["compute_only_s"] == plain["compute_only_s"]
    assert slow["comm_only_s"] < slow["time_s"] < slow["comm_only_s"] + slow["compute_only_s"] / 8
    assert slow["tflops"] == pytest.approx(2 * 4096**3 / slow["time_s"] / 1e12)
    assert slow["bytes_over_bound"] == pytest.approx(0.5 / (3 / 2 ** (2 / 3) - 1.5))


def test_the_note_names_the_runs_own_plan_where_a_link_favours_another():
    command = "gemm --device cuda --type f64 -n 65536"
    usual = plan("--ranks 512 --ranks-per-node 4", command).expect(0).row
    row = plan("--ranks 512 --ranks-per-node 4 --link-latency 3ms", command).expect(0).row
    assert f"{usual['algorithm']} {usual['grid']} with panel {usual['panel']}" in row["note"]
    same = f"{command} --algorithm {row['algorithm']} --grid {row['grid']} --panel {row['panel']}"
    again = plan("--ranks 512 --ranks-per-node 4 --link-latency 3ms", same).expect(0).row
    assert (again["time_s"], again["note"]) == (row["time_s"], None)


def test_results_calibrate_it():
    case = "-n 384 --type f64 --device host --system here --algorithm allgather --panel 128"
    rows = gemm(f"{case} --grid 2x1 --iterations 3 --warmup 1 -o a.h5", 2).expect(0).rows
    lanes = rows[0]["compute_only_s"] + rows[0]["comm_only_s"]
    edited("a.h5", lambda _: {"oversubscribed": False, "time_s": lanes})
    same = plan("--ranks 2 --from a.h5", f"gemm {case} --grid 2x1").expect(0).row
    outcome = plan("--ranks 4 --from a.h5", f"gemm {case}").expect(0)
    more = outcome.row
    for column in "system", "device_name", "threads", "settings", "problem", "grid", "panel":
        assert same[column] == rows[0][column]
    assert same["compute_only_s"] == pytest.approx(rows[0]["compute_only_s"], rel=1e-6)
    assert same["comm_only_s"] == pytest.approx(rows[0]["comm_only_s"], rel=0.1)
    assert (more["nodes"], more["rates"]) == (2, "calibrated, typical network")
    assert "assuming --ranks-per-node 2" in outcome.err
    other = plan("--ranks 2 --from a.h5", "gemm -n 384 --type cf32").expect(0).row
    assert (other["device"], other["rates"]) == ("host", "calibrated, typical GEMM")


def test_only_measurements_of_one_machine_calibrate_it():
    for name in "ab":
        gemm(f"-n 64 --device host --system {name} {ONCE} -o {name}.h5").expect(0)
    edited("b.h5", lambda row: {"time_s": 1.0})
    assert "systems a and b" in plan("--ranks 1 --from a.h5 b.h5").expect(2).err
    row = plan("--ranks 1 --from a.h5 b.h5 --system b -o p.h5", "gemm -n 64").expect(0).row
    assert row["time_s"] == pytest.approx(1)
    assert "no measured row" in plan("--ranks 1 --from p.h5").expect(2).err
    edited("b.h5", lambda _: {"status": "wrong"})
    assert plan("--ranks 1 --from .").expect(0).row["system"] == "a"
    assert "only default" in plan("--ranks 1 --from .", f"{CASE} --interconnect ib").expect(2).err


def test_results_of_a_rival_alone_are_named():
    gemm(f"-n 64 --device host {ONCE} -o a.h5").expect(0)
    edited("a.h5", lambda _: {"engine": "scalapack"})
    assert "are of a rival engine" in plan("--ranks 1 --from a.h5").expect(2).err


def test_the_released_samples_calibrate_it():
    outcome = plan(["--ranks", "2", "--from", ROOT / "test/samples"], "gemm -n 512").expect(0)
    assert outcome.row["rates"].startswith("calibrated")
    assert "is left out" not in outcome.err


def test_its_file_holds_its_rows_and_the_commands_own_is_left_alone(tmp_path):
    rows = plan("--ranks 1:4096:x8 -o p.h5", f"{CASE} -o run.h5 --overwrite").expect(0).rows
    assert [path.name for path in tmp_path.iterdir()] == ["p.h5"]
    with h5py.File("p.h5") as file:
        assert file.attrs["complete"]
        stored = [
            (c.attrs["mode"], c.attrs["ranks"], c.attrs["time_s"]) for c in file["cases"].values()
        ]
    assert stored == [("predicted", 8**i, row["time_s"]) for i, row in enumerate(rows)]
    assert {(row["verified"], row["iterations"], row["time_lo_s"]) for row in rows} == {(None,) * 3}
    assert "exists" in plan("--ranks 1 -o p.h5", f"{CASE} --overwrite").expect(2).err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--from missing", "cannot read missing"),
        (f"--from '{ROOT}/README.md'", "as HDF5"),
        ("--link-bandwidth 400G", "with its unit"),
        ("--link-latency 2", "as in 2us"),
    ],
)
def test_bad_options(options, cause):
    assert cause in plan(f"--ranks 4 {options}").expect(2).err


def test_a_lane_that_outlasts_its_iteration_does_not_calibrate():
    gemm(f"-n 256 --device host {ONCE} -o a.h5").expect(0)
    edited("a.h5", lambda _: {"time_s": 0.1, "compute_only_s": 0.3})
    outcome = plan("--ranks 1 --from a.h5", "gemm -n 256").expect(0)
    assert "3.0 times time_s, so that run was disturbed" in outcome.err
    assert outcome.row["time_s"] == pytest.approx(0.1)


NVLINK, NETWORK = 4e11, 1e9  # bytes per second


def on_racks(path, racks, command):
    """A real run's file, made into that of a node for each rank, in these NVLink domains."""
    brief = "--device host --iterations 1 --warmup 0"
    run([*launcher(len(racks)), PROGRAM, *words(f"{command} {brief} -o {path}")]).expect(0)
    spans = len(set(racks)) > 1
    paths = "p2p/mnnvl,net/ib+gdr" if spans else "p2p/mnnvl"
    edited(path, lambda _: {"nodes": len(racks), "oversubscribed": False, "path_inter": paths})
    with h5py.File(path, "r+") as file:
        file["ranks/host"][:] = [f"n{rank}" for rank in range(len(racks))]
        for case in file["cases"].values():
            case["nvlink_domain"][:] = list(racks)
            if case.attrs["kind"] == "links":
                case.attrs["time_s"] = case.attrs["bytes"] / (NETWORK if spans else NVLINK)
        for (rank, turn), peer in np.ndenumerate(file["ranks/probe_peer"][:]):
            if peer >= 0:
                rate = NVLINK if racks[rank] == racks[int(peer)] else NETWORK
                file["ranks/probe_bandwidth"][rank, turn] = rate
                file["ranks/probe_latency_s"][rank, turn] = 1e-5


def rate_between_nodes(files):
    command = f"{CASE} --algorithm allgather --grid 2x1"
    outcome = plan(f"--ranks 2 --ranks-per-node 1 --from {files}", command).expect(0)
    return outcome.row["bytes_received"] / outcome.row["comm_only_s"], outcome.err


def test_jobs_within_an_nvlink_domain_do_not_speed_up_the_network():
    on_racks("within.h5", "aaa", "links send-receive -b 1M -e 16M")
    on_racks("across.h5", "aab", "links send-receive -b 4M -e 4M")
    rate, said = rate_between_nodes("within.h5 across.h5")
    assert rate == pytest.approx(NETWORK, rel=0.1)
    assert "within one NVLink domain are left out" in said
    rate, said = rate_between_nodes("within.h5")
    assert rate > 20 * NETWORK
    assert "holds only within one NVLink domain" in said


def test_the_probe_of_a_job_across_nvlink_domains_gives_the_networks_rate():
    on_racks("r.h5", "aaaab", "gemm -n 64 --no-bounds")
    assert rate_between_nodes("r.h5")[0] == pytest.approx(NETWORK, rel=0.1)
