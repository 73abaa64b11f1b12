"""What only a GPU can show. test/gpu.sh runs this with the tests that are marked `device`."""

import os
import re
import sys
from pathlib import Path

import h5py
import pytest

from harness import (
    ONCE,
    PROGRAM,
    TRANSPORTS,
    TYPES,
    assert_all_verified,
    drive,
    gemm,
    gemm_command,
    gpu,
    launcher,
    needs_gpu,
    needs_large_gpu,
    needs_sanitizer,
    run,
    sanitizer,
    shared_gpu_path,
    words,
)
from studies import states, stored_rows

pytestmark = [pytest.mark.device, needs_gpu]


@pytest.mark.alone
def test_auto_takes_the_gpu_and_records_it():
    """The rank sees only its own GPU, as ordinal 0."""
    options = "-n 16384 --type f64 --device auto --iterations 12 -o r.h5"
    row = gemm(options, env={"CUDA_VISIBLE_DEVICES": gpu("uuid")}).expect(0).row
    assert [row[key] for key in ("device", "transport", "mode")] == ["cuda", "nccl", "measured"]
    assert row["device_name"] == gpu("name")
    with h5py.File("r.h5") as file:
        assert file["ranks/gpu_uuid"].asstr()[0] == gpu("uuid")
        assert file.attrs["driver_version"] == gpu("driver_version")
        assert all(
            file.attrs[f"{name}_version"][0].isdigit() for name in ("cuda", "cublas", "nccl")
        )
        case = {name: dataset[0] for name, dataset in file["cases/000000"].items()}
    limit = float(gpu("power.limit"))
    assert limit / 5 < row["energy_j"] / row["time_s"] < 1.2 * limit
    assert limit / 10 < case["power_w"] < 1.2 * limit
    assert 1e8 < case["clock_hz"] <= float(gpu("clocks.max.sm")) * 1e6
    assert 10 < case["temperature_c"] < 110
    assert not case["ecc_errors"] > 0
    assert int(case["throttle_reasons"]) & 0x103 == 0


def test_the_suites_ranks_may_use_every_core():
    ask = [sys.executable, "-c", "import os; print(len(os.sched_getaffinity(0)))"]
    assert int(run([*launcher(1), *ask]).expect(0).out) == len(os.sched_getaffinity(0))


def describe_two_sockets(near, far):
    """For hwloc: a made-up node that has the real GPU beside the CPUs `near`."""

    def sets(cpus, nodes):
        mask = sum(1 << cpu for cpu in cpus)
        return " ".join(
            f'{prefix}cpuset="{mask:#x}" {prefix}nodeset="{nodes:#x}"'
            for prefix in ("", "complete_")
        )

    def package(number, cpus, inside):
        parts = [f'<object type="NUMANode" os_index="{number}" {sets(cpus, 1 << number)}/>']
        parts += [
            f'<object type="PU" os_index="{cpu}" {sets([cpu], 1 << number)}/>' for cpu in cpus
        ]
        return f'<object type="Package" {sets(cpus, 1 << number)}>{"".join(parts)}{inside}</object>'

    address = gpu("pci.bus_id")[-12:].lower()
    card = (
        f'<object type="PCIDev" pci_busid="{address}" pci_type="0302 [10de:2330] [10de:16c1] a1"/>'
    )
    Path("node.xml").write_text(
        f'<topology version="2.0"><object type="Machine" {sets(near + far, 3)}>'
        f"{package(0, far, '')}{package(1, near, card)}</object></topology>"
    )


def test_a_rank_moves_to_the_cpus_near_its_gpu_unless_told_not_to():
    if not {0, 1, 2, 3} <= os.sched_getaffinity(0):
        pytest.skip("needs CPUs 0 to 3")
    describe_two_sockets([2, 3], [0, 1])
    env = {"HWLOC_XMLFILE": "node.xml", "HWLOC_THISSYSTEM": "1"}
    for bind, expected in (("near", ["2-3", "1", "1"]), ("launcher", ["0-3", "0,1", "1"])):
        command = gemm_command(f"-n 64 {ONCE} --bind {bind} -o {bind}.h5")
        run(["taskset", "-c", "0-3", *command], env).expect(0)
        with h5py.File(f"{bind}.h5") as file:
            assert [
                file["ranks"][key].asstr()[0] for key in ("cpus", "numa", "gpu_numa")
            ] == expected


def test_settings_that_change_speed_or_arithmetic_are_in_the_row():
    env = {"NVIDIA_TF32_OVERRIDE": "0", "NCCL_MAX_CTAS": "4"}
    plain, changed = gemm(f"-n 64 --type f64,tf32 {ONCE}", env=env).expect(0).rows
    assert (plain["settings"], changed["settings"]) == ("ctas=4", "ctas=4 NVIDIA_TF32_OVERRIDE=0")
    assert "may change the arithmetic" in changed["note"]


def test_nccls_log_reaches_the_user_and_stays_out_of_the_rows():
    outcome = gemm(f"-n 64 {ONCE}", 2, env={"NCCL_DEBUG": "INFO"}).expect(0)
    assert len(outcome.out.splitlines()) == len(outcome.rows) == 1
    assert "NCCL INFO" in outcome.err
    env = {"NCCL_DEBUG": "INFO", "NCCL_DEBUG_FILE": "log.%p", "NCCL_DEBUG_SUBSYS": "COLL"}
    assert (
        gemm(f"-n 64 {ONCE} --transport nccl", 2, env=env).expect(0).row["path_intra"]
        == shared_gpu_path()
    )
    assert ["opCount" in path.read_text() for path in Path().glob("log.*")] == [True, True]


def test_rows_and_columns_have_their_own_streams_and_group_calls_of_nccl():
    """In one call NCCL would launch them in a random order, so one row would wait for another."""
    env = {"NCCL_DEBUG": "TRACE", "NCCL_DEBUG_FILE": "log.%p", "NCCL_DEBUG_SUBSYS": "CALL"}
    options = (
        f"-n 256 --grid 2x2 --algorithm summa,allgather,cannon --panel 256 --transport nccl {ONCE}"
    )
    assert_all_verified(gemm(options, 4, env=env).expect(0).rows, 3)
    logs = [path.read_text() for path in Path().glob("log.*")]
    assert len(logs) == 4
    for log in logs:
        calls = [re.findall(r",(0x\w+),0x\w+\)", call) for call in log.split("ncclGroupEnd()")]
        assert max(map(len, calls)) > 1
        assert max(len(set(communicators)) for communicators in calls) == 1
        assert len(set().union(*calls)) > 1
        assert len(set(re.findall(r"nccl(?:Broadcast|AllGather)\(.*,(0x\w+)\)", log))) == 2


def test_the_path_over_nccl_is_observed_and_checked():
    options = f"-n 512 --grid 2x2 {ONCE} -o r.h5 --overwrite"
    outcome = gemm(f"{options} --interconnect tcp-only", 4).expect(0)
    assert (outcome.row["path_intra"], outcome.row["path_inter"]) == ("net/socket", None)
    assert outcome.row["interfaces"] == "lo"
    assert "NCCL INFO" not in outcome.err
    with h5py.File("r.h5") as file:
        assert list(file["cases/000000/path_intra"].asstr()) == ["net/socket"] * 4
    row = gemm(f"{options} --interconnect ib-only", 4).expect(3).row
    assert row["status"] == "wrong-path"
    assert "expects net/ib within a node, and the data took net/socket" in row["note"]


def test_a_local_study_runs_over_nccl_and_loses_only_the_points_on_a_missing_link():
    study = "study --launcher local --ranks 1,2 --scaling strong,weak -o runs --interconnect tcp"
    case = f"-- gemm -n 1024 --device cuda --share-gpu --transport nccl {ONCE}"
    outcome = run([PROGRAM, *words(f"{study} --interconnect ib-only {case}")]).expect(3)
    rows = stored_rows("runs")
    assert {(row["transport"], row["verified"]) for row in rows} == {("nccl", True)}
    pairs = [row for row in rows if row["ranks"] == 2]
    assert {(row["mode"], row["path_intra"]) for row in pairs} == {
        ("shared-gpu", shared_gpu_path())
    }
    assert sorted((row["interconnect"], row["status"]) for row in pairs) == [
        *[("ib-only", "wrong-path")] * 2,
        *[("tcp", "ok")] * 2,
    ]
    assert {row["status"] for row in rows if row["ranks"] == 1} == {"ok"}
    assert "expects net/ib" in outcome.out + outcome.err
    points = states(run([PROGRAM, "study", "--status", "runs"]))
    assert [name for name in points if points[name][0] != "done"] == ["ranks-2-ib-only"]


def test_two_ranks_on_one_gpu_are_an_error():
    command = [*launcher(2), PROGRAM, "gemm", "-n", 64]
    err = run(command, {"CUDA_VISIBLE_DEVICES": gpu("uuid")}).expect(2).err
    assert err.count("ranks 0 and 1 are on the same GPU") == 1
    assert "--share-gpu" in err


def test_a_gpu_that_cannot_be_used_is_not_swapped_for_the_host():
    outcome = gemm("-n 64 --device auto", env={"CUDA_VISIBLE_DEVICES": "99"}).expect(1)
    assert "was given GPUs" in outcome.err


@pytest.mark.heavy
@needs_large_gpu
@pytest.mark.parametrize(
    ("ranks", "options", "count"),
    [
        (1, "-n 46400 --type bf16,fp8 --beta 0.5", 2),
        (1, "-m 66000 -n 64 -k 33000 --type f32,fp8 --op TN", 2),
        # Each block of A, each panel and each transfer is that large too.
        (
            2,
            "-m 66000 -n 64 -k 66000 --type bf16 --grid 1x2 --algorithm allgather --panel 66000",
            1,
        ),
    ],
)
def test_matrices_of_over_2_to_the_31_elements(ranks, options, count):

    rows = gemm(f"{options} {ONCE}", ranks).expect(0).rows
    assert_all_verified(rows, count)
    assert all(row["m"] * row["k"] > 2**31 for row in rows)


@pytest.mark.heavy
@needs_sanitizer
@pytest.mark.parametrize(("tool", "ranks"), [("memcheck", 1), ("racecheck", 1), ("memcheck", 2)])
def test_compute_sanitizer_finds_nothing(tool, ranks):
    shapes = f"-m 67 -n 131 -k 70 --type {','.join(TYPES)} --batch 2 --beta 2 {ONCE} --timeout 200"
    commands = [f"{shapes} --op NN,CC --out-type bf16 --panel 48"]
    if ranks > 1:
        commands = [
            f"{shapes} --op NC --grid 1x2 --algorithm summa,allgather,stationary-a --panel 48"
            f" --transport {transport}"
            for transport in TRANSPORTS
        ]
        commands.append(
            f"{shapes} --op NC --grid 1x1x2 --algorithm tiled --overlap on --out-type bf16"
            " --panel 8,16,35 --transport nccl"
        )
    if tool == "racecheck":
        # On one rank, only fp8 takes a GEMM through a kernel of ours with shared memory.
        commands = [f"{shapes} --type fp8,f16 --out-type bf16 --panel 48"]
    outcomes, launch = drive(commands, ranks, sanitizer(tool))
    launch.expect(0)
    assert launch.out.count("SUMMARY: 0 ") == ranks
    for outcome in outcomes:
        assert_all_verified(outcome.rows, 24 if ranks > 1 else 16 if tool == "memcheck" else 2)


@pytest.mark.heavy
@needs_sanitizer
@pytest.mark.parametrize("ranks", [1, 2])
def test_compute_sanitizer_finds_nothing_in_contractions(ranks):
    options = f"--type f64,f32,bf16,fp8 --beta 2 --strategy permute-gemm,fused {ONCE} --timeout 200"
    commands = [
        f"akbl,lckd->cadb --extents k=3,l=7,*=11 --panel 5 {options}",
        f"zaxk,kyzb->bza --extents x=67,y=3,z=2,*=9 {options}",
    ]
    outcomes, launch = drive(commands, ranks, sanitizer("memcheck"), "contract")
    assert launch.expect(0).out.count("SUMMARY: 0 ") == ranks
    for outcome in outcomes:
        assert_all_verified(outcome.rows, 8)


@pytest.mark.heavy
@needs_large_gpu
def test_tensors_of_over_2_to_the_31_elements():
    commands = [
        f"akbc,jk->cjba --extents j=5,k=67,*=319 --strategy fused,permute-gemm {ONCE}",
        f"amj,cbm->jcba --extents m=3,*=217 --strategy fused,permute-gemm {ONCE}",
        f"axk,kb->ba --extents a=4099,k=4099,x=129,b=3 --type f32,bf16 {ONCE}",
    ]
    for outcome in drive(commands, 1, name="contract")[0]:
        assert_all_verified(outcome.rows, 2)
