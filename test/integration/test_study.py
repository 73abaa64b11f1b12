"""`gemmscale study` without Slurm: planning, scripts, local runs and the folder's format."""

import os
import re
import shutil
import signal
from datetime import datetime, timezone
from pathlib import Path

import h5py
import pytest

from cluster import wait_for
from harness import (
    MPIEXEC,
    ONCE,
    PROGRAM,
    ROOT,
    finish,
    open_mpi,
    run,
    skip_if_host_is_missing,
    start,
    words,
)
from studies import (
    TINY,
    dry,
    jobs,
    keep_rows,
    minutes_of,
    script,
    stand_in,
    states,
    stored_rows,
    study,
)

NODE = "--nodes 1 --ranks-per-node 4"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-- gemm -n 64", "either --ranks or --nodes"),
        ("--ranks 1 --nodes 1 -- gemm -n 64", "either --ranks or --nodes"),
        ("--ranks 0 -- gemm -n 64", "--ranks: it must be 1 or more"),
        ("--ranks 1:5000 -- gemm -n 64", "more than 1000 jobs"),
        ("--ranks 1 --repat 2 -- gemm -n 64", "did you mean --repeat"),
        ("--ranks 1 -o --dry-run -- gemm -n 64", "--output needs a value"),
        ("--ranks 1 --exe --dry-run -- gemm -n 64", "--exe needs a value"),
        ("--ranks 1 --wrap --dry-run -- gemm -n 64", "--wrap needs a value"),
        ("--ranks 1 --type f64 -- gemm -n 64", "belongs to the command"),
        ("--ranks 1 -- gem -n 64", "gemm"),
        ("--ranks 1 -- gemm -n 64 --type f46", "--type"),
        ("--ranks 1 --scaling week -- gemm -n 64", "weak"),
        ("--ranks 1 -- gemm -n 64 -o x.h5", "give them to study"),
        ("--ranks 1 --interconnect tpc -- gemm -n 64", "--interconnect"),
        ("--ranks 1 --interconnect tcp --interconnect TCP -- gemm -n 64", "two are named"),
        ('--ranks 1 --sbatch="-p \'x" -- gemm -n 64', "never closed"),
        ("--ranks 1 --prologue broken -- gemm -n 64", "syntax error"),
        ("--ranks 1 --from . -- gemm -n 64", "holds no results"),
        ("--ranks 1 --max-node-hours 0.01 -- gemm -n 64", "node-hours"),
        ("--ranks 1,2 -- gemm -n 1Mi --memory-limit 1Gi", "none of these can run"),
        ("--ranks 2 -- links all-redcue", "all-reduce"),
        ("--ranks 2 -- links -e lots", "--maxbytes"),
        ("--ranks 1 -- links", "links needs 2 ranks"),
        ("--ranks 2 -- links -b 1Mi -e 1Ki", "-e is below -b"),
        ("--ranks 2 -- links --grid 2x2", "the grid 2x2 needs 4 ranks"),
        ("--ranks 3 -- links --group row,column", "a column of the grid 1x3 has one rank"),
        ("--ranks 2 -- links --device host --transport nccl", "needs GPUs"),
        ("--ranks 2 -- links -- all-reduce", "'--' of its own"),
        ("--ranks 2 -- doctor --device host --transport nccl", "needs GPUs"),
        ("--ranks 2 -- doctor --transport ncl", "did you mean nccl"),
        ("--ranks 1 --interconnect tcp -- gemm -n 64 --inter ib", "give them to study"),
        ("--ranks 1 -- gemm -n 64 --du x.h5", "--dump is for one launch"),
        ("--ranks 1 -- gemm -n 64 --hel", "gemm --help"),
        ("--ranks 1 --scaling weak -- gemm -n 64 --scal strong", "given to both"),
        ("--ranks 2 -- doctor --stirct", "did you mean --strict"),
        ("--ranks 1 -- gemm -n 64 --time=30", "--sbatch='--time=30'"),
        ("--ranks 1 -- gemm -n 64 --tim 30", "if you mean --timeout, write it in full"),
        ("--ranks 1 -- gemm -n 64 --mem 4G", "--sbatch='--mem ...'"),
        ("--ranks 2 -- links --time 30", "--sbatch"),
        ("--ranks 1 -- gemm -n 64 -t 30", "--sbatch"),
        ("--ranks 1 -- gemm -n 64 --account=x", "--sbatch"),
        ("--ranks 1 -- gemm -n 64 --nodes 2", "study's own --nodes"),
        ("--ranks 1 --partition=gpu -- gemm -n 64", "--sbatch='--partition=gpu'"),
        ("--ranks 1 --part gpu -- gemm -n 64", "--sbatch"),
        ("--ranks 1 -p gpu -- gemm -n 64", "--sbatch='-p ...'"),
        ("--ranks 1 -Aproject -- gemm -n 64", "--sbatch"),
        ("--ranks 1 --time 30 -- gemm -n 64", "--sbatch"),
        ("--ranks 1 --res=mine -- gemm -n 64", "if you mean --resume"),
        ("--ranks 1 --cpus-per-task=8 -- gemm -n 64", "study's own --cpus-per-rank"),
        ("--ranks 1 --cpu-bind=cores -- gemm -n 64", "--srun='--cpu-bind=cores'"),
        ("--ranks 1 --omit gpus-per-nod -- gemm -n 64", "gpus-per-node"),
        ("--nodes 2 --each-node --sbatch=--requeue -- gemm -n 64", "to other nodes"),
        ("--ranks 2 --interconnect a:NCCL_SOCKET_IFNAME=x -- gemm -n 64 --transport mpi", "steer"),
        ("--status runs", "does not go with --status"),
    ],
)
def test_a_mistake_is_caught_before_anything_is_written(options, message):
    Path("broken").write_text("if true\n")
    assert message in dry(options, ()).expect(2).err
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("doubtful", "sound", "message"),
    [
        ("--nodes 1 --interconnect ib", "--nodes 1,2 --interconnect ib", "no launch has two"),
        ("--ranks 2 --interconnect shm", "--ranks 2 --interconnect tcp-only", "no node has two"),
        ("--ranks 1 --wrap 'evn A=1'", "--ranks 1 --wrap 'env A=1'", "cannot find"),
        ("--ranks 1 --prologue header", "--ranks 1 --prologue /dev/null", "has no effect"),
        ("--ranks 8 --sbatch=--ntasks-per-node=4", "--ranks 8 --sbatch=--nice", "count of tasks"),
        *(
            (f"{NODE} {binding}", f"{NODE} {binding} --srun=--gpu-bind=none", "--gpu-bind=none")
            for binding in [
                "--sbatch=--gpus-per-task=1",
                "--srun='--gpus-per-task 1'",
                "--sbatch=--tres-per-task=gres/gpu:1",
                "--sbatch=--gpu-bind=closest",
            ]
        ),
    ],
)
def test_a_likely_mistake_gets_a_warning(doubtful, sound, message):
    Path("header").write_text("#SBATCH -A project\n")
    assert message in dry(doubtful).expect(0).err
    assert message not in dry(sound).expect(0).err


def test_the_plan_skips_what_cannot_fit_and_asks_for_the_rest():
    command = "-- gemm --device cuda -n 64Ki --type f64 --memory-limit 40Gi"
    outcome = dry("--ranks 1,4,6 --ranks-per-node 4", command)
    assert {name: job[:2] for name, job in jobs(outcome).items()} == {
        "ranks-4": ["4", "1"],
        "ranks-6": ["6", "2"],
    }
    assert re.search("ranks-1: .* skipped: .* needs 96 GiB", outcome.err)
    for wanted in ["--nodes=2 --ntasks=6", "--exclusive", "--gpus-per-node=4", "--signal=USR1@"]:
        assert wanted in script("ranks-6")
    assert "holds no study" in study("--resume runs").expect(2).err


def test_the_build_chooses_the_device_and_an_unknown_fit_is_said():
    cuda = re.search("^devices:.*cuda", run([PROGRAM, "--version"]).out, re.MULTILINE)
    assert "the fit is unchecked" in dry("--ranks 1", "-- gemm -n 64").expect(0).err
    assert f"--device {'cuda' if cuda else 'host'}" in script("ranks-1")
    assert ("--gpus-per-node=1" in script("ranks-1")) == bool(cuda)


def minutes(options, command, ranks=1, name="gemm"):
    outcome = dry(f"--ranks {ranks} {options}", f"-- {name} --device cuda {command}")
    return minutes_of(outcome, f"ranks-{ranks}")


def test_time_limits_cover_max_time_and_the_mandatory_passes():
    assert minutes("--repeat 3", "-n 64,128 --max-time 600") > 3 * 2 * 10
    assert minutes("", "-n 32Ki --iterations 1000") > 1000 * 2 * 32768**3 / 20e12 / 60
    assert minutes("", "-n 64") < 10
    assert minutes("--sbatch='-t 1-2:30'", "-n 64") == 26 * 60 + 30
    assert minutes("--sbatch=--time=10:00", "-n 64") == 10


@pytest.mark.parametrize("theirs", ["-t UNLIMITED", "-t 0", "-t 60 -N 3", "-t 60 --nodes=1-3"])
def test_the_budget_counts_what_the_user_asks_of_sbatch(theirs):
    assert "add up to" in dry(f"--ranks 1 --max-node-hours 2 --sbatch='{theirs}'").expect(2).err


def test_time_limits_cover_slow_links_shared_gpus_and_a_launch_that_hangs():
    node = "--ranks-per-node 8"
    assert minutes("", "-b 1Gi --iterations 1000", 2, "links") > 6 * 1000 * 2**30 / 1e9 / 60
    assert minutes(node, "-b 8Gi", 8, "links") > 6 * 8 * 8 * 2**33 / 4e9 / 60  # over the loopback
    shared = "-n 32Ki --iterations 1000 --share-gpu"
    assert minutes(node, shared, 8) > 1000 * 2 * 32768**3 / 5.3e12 / 60
    links = "--interconnect ib --interconnect ib-nogdr --interconnect tcp"
    assert minutes(links, "-n 64 --timeout 600", 2) > 2 * 10


@pytest.mark.parametrize(
    ("name", "sweep"),
    [("gemm", "-n 1:600"), ("kernels", "copy --type f32 --variant device --cache warm -n 1:600")],
)
def test_time_limits_cover_the_heating_of_a_gpu(name, sweep):
    heated, unheated = (minutes("", f"{sweep} {more}", 1, name) for more in ("", "--warmup 2"))
    assert heated - unheated >= 600 * 3 / 60 - 1


def test_time_limits_count_every_case_of_links():
    one = "all-reduce -b 1Gi -e 1Gi -n 100 -w 0"
    once = minutes("", one, 2, "links")
    assert once > 100 * 2**30 / 1e9 / 60
    assert minutes("", f"{one} -d float,half,double", 2, "links") > 3 * (once - 6)
    assert minutes("--interconnect ib", one, 2, "links") < once * 2 / 3


def test_only_a_launch_that_may_use_sockets_gets_the_time_for_them():
    def limit(*links, more=""):
        options = "--ranks-per-node 8 " + " ".join(f"--interconnect {link}" for link in links)
        return minutes(options, f"-n 256Ki --type bf16 {more}", 64)

    fabric, sockets = limit("ib"), limit("tcp")
    assert fabric < sockets / 5
    assert fabric <= limit() <= max(fabric, 33)
    assert limit("mine:NCCL_ODD=1") == sockets
    assert limit(more="--transport mpi") > 4 * fabric
    assert limit("ib", "tcp") == pytest.approx(fabric + sockets, abs=4)


def test_a_job_that_may_be_on_ethernet_gets_the_time_for_it_while_that_is_cheap():
    node, case = "--ranks-per-node 4", "-n 64Ki --type f64"
    default, fabric, sockets = (
        minutes(f"{node} {link}", case, 16)
        for link in ("", "--interconnect ib", "--interconnect tcp")
    )
    assert default == sockets > fabric + 5
    assert minutes(node, case, 4) == minutes(f"{node} --interconnect ib", case, 4)
    assert "Ethernet" not in dry(f"--ranks 16 {node}", f"-- gemm --device cuda {case}").err


def test_a_long_job_gets_the_time_for_ethernet_once_it_has_been_cut_short():
    options, case = "--ranks 64 --ranks-per-node 8", "-- gemm --device cuda -n 256Ki --type f64"
    first = dry(options, case)
    assert "only Ethernet" in first.err
    Path("runs/dry-run-1/ranks-64.1.out").write_text("*** STEP 7.0 DUE TO TIME LIMIT ***")
    second = study("--resume runs/dry-run-1 --dry-run", env=stand_in("squeue", ""))
    sockets = minutes_of(dry(f"{options} --interconnect tcp", case), "ranks-64")
    assert minutes_of(second, "ranks-64") == sockets > 5 * minutes_of(first, "ranks-64")


@pytest.mark.parametrize("gigabits", [1, 10, 25, 3200])
def test_time_limits_follow_the_network_that_an_earlier_run_found(gigabits):
    study("--launcher local --ranks 2 -o first", TINY).expect(0)
    rate = gigabits * 1e9 / 8 / 8
    with h5py.File("first/study-1/ranks-2.1.h5", "r+") as file:
        file.attrs.modify("memory_limit", 2**36)
        file["cases/000000"].attrs.modify("device", "cuda")
        file["ranks/host"][:] = ["n1", "n2"]
        file["ranks/probe_bandwidth"][:, 0] = rate
    case = "--device cuda -n 256Ki --type bf16 --memory-limit 64Gi"
    plan = run([PROGRAM, *words(f"plan --ranks 64 --format json -- gemm {case}")]).expect(0).rows[0]
    needed = 9 * plan["bytes_received"] / rate / 60
    outcome = dry("--ranks 64 --ranks-per-node 8 --from first", f"-- gemm {case}")
    assert needed < minutes_of(outcome, "ranks-64") < 2.5 * needed + 12
    assert "Ethernet" not in outcome.err


def test_the_examples_for_sites_ask_for_under_an_hour_and_follow_their_manuals():
    pyxis = dry("-o pyxis", [ROOT / "jobs/pyxis.yaml"])
    assert 10 < minutes_of(pyxis, "ranks-64") < 45
    dry("", [ROOT / "jobs/cray.yaml"]).expect(0)
    for wanted in [
        "export FI_CXI_DISABLE_HOST_REGISTER=1",
        "export FI_MR_CACHE_MONITOR=userfaultfd",
        "export NCCL_NET_GDR_LEVEL=PHB",
        "#SBATCH --network=single_node_vni",
    ]:
        assert wanted in script("ranks-4")


def test_a_shared_gpu_is_planned_as_the_run_plans_it():
    command = "-- gemm --device cuda -n 8Ki --share-gpu"
    row = run([PROGRAM, *words(f"plan --ranks 4 --format json {command}")]).expect(0).rows[0]
    size, unit = jobs(dry("--ranks 4 --ranks-per-node 4", command))["ranks-4"][3:5]
    assert (float(size), unit) == (pytest.approx(row["memory_bytes"] / 2**20, abs=0.6), "MiB")


def test_the_users_gpu_and_memory_options_replace_ours():
    dry("--ranks 2 --sbatch='--gres=gpu:h100:1 --mem-per-cpu 2G'").expect(0)
    assert "--gres=gpu:h100:1" in script("ranks-2")
    assert not re.search("--gpus-per-node|--mem=", script("ranks-2"))


def test_pmix_is_not_asked_of_a_slurm_that_lacks_it():
    dry("--ranks 2", plugins="cray_shasta").expect(0)
    assert "--mpi" not in script("ranks-2")


def test_a_local_study_survives_a_failed_point_and_resumes_it():
    Path("cases.csv").write_text('name;n\n"a,b";32\nc;\n')
    Path("wrap").write_text('[[ $* != *ranks-1-repeat2.1* ]] || { echo no luck; exit 9; }\n"$@"')
    options = "--launcher local --ranks 1,2 --repeat 2 --wrap 'bash wrap'"
    assert "ranks-1-repeat2 failed" in study(options, [*TINY, "--cases", "cases.csv"]).expect(1).err
    found = states(study("--status runs"))
    assert found.pop("ranks-1-repeat2")[1].startswith("exit status 9")
    assert [state for state, _ in found.values()] == ["done"] * 3

    Path("cases.csv").unlink()
    study("--resume runs").expect(0)
    rows = [(row["ranks"], row["name"], row["n"]) for row in stored_rows("runs")]
    assert rows == [(r, *case) for r in (1, 1, 2, 2) for case in [("a,b", 32), ("c", 64)]]
    assert "nothing is missing" in study("--resume runs").expect(0).err


@pytest.mark.parametrize(("send", "how"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)])
def test_an_interrupted_local_study_starts_nothing_more(send, how):
    Path("wrap").write_text('exec "$@" --noise 0 --max-time 0.3\n')
    command = "--launcher local --ranks 1 --repeat 2 --wrap 'bash wrap' -- gemm --device host"
    slowly = words(f"{command} -n 200:249 --max-time 0 --warmup 0 --no-bounds")
    process = start([PROGRAM, "study", *slowly], start_new_session=True)
    wait_for(lambda: stored_rows("runs"))
    assert [state for state, _ in states(study("--status runs")).values()] == ["running", "queued"]
    assert "another gemmscale" in study("--resume runs").expect(1).err
    send(process.pid, how)
    assert "stopped by signal" in finish(process).expect(1).err
    assert states(study("--status runs"))["ranks-1-repeat2"] == ("not started", "")

    Path("wrap").write_text('exec "$@"\n')
    study("--resume runs").expect(0)
    assert [row["n"] for row in stored_rows("runs")] == [*range(200, 250)] * 2


def test_a_later_study_adds_to_the_folder_and_takes_its_memory_limit():
    study("--launcher local --ranks 1", [*TINY, "--memory-limit", "1Mi"]).expect(0)
    later = study("--launcher local --ranks 1 --from runs", [*TINY, "-n", "64,1Ki"]).expect(0)
    assert "with 1 MiB a rank" in later.err
    assert [row["status"] for row in stored_rows("runs")] == ["ok", "ok", "skipped"]
    assert "TFLOP/s" in later.out
    assert "gemmscale:" not in later.out
    assert "2 done, 3 rows stored" in study("--status runs").out


def test_a_study_keeps_its_dates():
    Path("wrap").write_text('[[ -e mended ]] && exec "$@"\n')
    before = datetime.now(timezone.utc).replace(microsecond=0)
    study("--launcher local --ranks 1 --wrap 'bash wrap'", TINY, {"TZ": "XYZ-9"}).expect(1)
    Path("mended").touch()
    study("--resume runs").expect(0)
    after = datetime.now(timezone.utc)
    shutil.copytree("runs", "copy", copy_function=shutil.copy)
    found = re.findall(r"^(\S+)Z  (.*)", study("--status copy").out, re.MULTILINE)
    events = ["made", "started ranks-1, attempt 1", "started ranks-1, attempt 2"]
    assert [event for _, event in found] == events
    dates = [before, *(datetime.fromisoformat(f"{date}+00:00") for date, _ in found), after]
    assert dates == sorted(dates)


@pytest.mark.parametrize("fate", ["damaged", "removed"])
def test_the_cases_of_a_lost_file_are_run_again(fate):
    study("--launcher local --ranks 1", [*TINY, "-n", "8:11"]).expect(0)
    first = Path("runs/study-1/ranks-1.1.h5")
    keep_rows(first, 2)
    study("--resume runs").expect(0)
    if fate == "damaged":
        first.write_bytes(first.read_bytes()[:1000])
    else:
        first.unlink()
    state, why = states(study("--status runs"))["ranks-1"]
    assert state == "failed"
    assert ("ranks-1.1.h5" if fate == "damaged" else "are gone") in why
    study("--resume runs").expect(0)
    assert [row["n"] for row in stored_rows("runs")] == [8, 9, 10, 11]


def test_the_cases_file_has_the_order_of_the_run():
    command = f"gemm --device host -n 8:16:+8 -k 4,8 --type bf16,f64 --out-type f16 {ONCE}"
    study("--launcher local --ranks 1 --scaling strong,weak --", command).expect(0)
    again = run([PROGRAM, *words(command), "--cases", "runs/study-1/cases.csv", "--format=json"])
    first, second = (
        [(row["problem"], row["scaling"]) for row in rows]
        for rows in (stored_rows("runs"), again.expect(0).rows)
    )
    assert first == second
    assert len(set(first)) == 16


def test_a_folder_of_format_1_is_read_and_resumed():
    shutil.copytree(ROOT / "test/samples/study-format-1", "runs")
    found = states(study("--status runs"))
    assert (found["ranks-1"][0], found["ranks-2"][0]) == ("done", "failed")
    skip_if_host_is_missing("--device host")
    if not open_mpi():
        pytest.skip("the sample names an option of Open MPI's launcher")
    folders = [PROGRAM.parent, Path(shutil.which(MPIEXEC)).parent, os.environ["PATH"]]
    study("--resume runs", env={"PATH": ":".join(map(str, folders))}).expect(0)
    assert [row["ranks"] for row in stored_rows("runs")] == [1, 2]

    manifest = Path("runs/study-1/study.txt")
    manifest.write_text(manifest.read_text().replace("gemmscale-study 1", "gemmscale-study 2"))
    assert "newer gemmscale" in study("--status runs").expect(2).err


@pytest.mark.parametrize(
    ("options", "device", "bindings"),
    [
        ("", "cuda", ["none"]),
        ("", "host", []),
        ("--cpus-per-rank 2", "host", ["none"]),
    ],
)
def test_a_local_rank_with_threads_is_not_bound_to_one_core(options, device, bindings):
    if not open_mpi():
        pytest.skip("only Open MPI's launcher binds by default")
    local = f"--launcher local --dry-run --ranks 2 -o runs {options}"
    study(local, f"-- gemm --device {device} -n 64").expect(0)
    assert re.findall(r"--bind-to (\w+)", script("ranks-2")) == bindings
