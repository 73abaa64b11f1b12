"""`gemmscale study` and the files in jobs/, through real sbatch and srun."""

import re
from pathlib import Path

import h5py
import pytest

from cluster import cluster_or_skip, network, wait_for
from harness import BIN, ONCE, ROOT, open_mpi, words
from studies import ENDLESS, KILL_ONCE_RUNNING, TINY, stand_in, states, stored_rows

NETWORKS = ["--interconnect", network("fast0"), "--interconnect", network("slow0")]


def study(cluster, options, command=(), env=None):
    return cluster.run(["gemmscale", "study", *words(options), *words(command)], env)


def test_a_strong_and_weak_study_on_both_networks(cluster):
    options = words("--ranks 1:8:x2 --ranks-per-node 2 --scaling strong,weak --wait")
    study(cluster, [*options, *NETWORKS], [*TINY, "-n", "512"]).expect(0)
    rows = stored_rows("runs")
    assert len(rows) == 16
    assert {(row["status"], row["verified"]) for row in rows} == {("ok", True)}
    plans = {}
    for row in rows:
        per_node = min(2, row["ranks"])
        hosts = sorted(set(row["hosts"]))
        assert set(hosts) <= {"n1", "n2", "n3", "n4"}
        assert row["hosts"] == [host for host in hosts for _ in range(per_node)]
        assert row["nodes"] == row["ranks"] // per_node
        plan = (*hosts, row["extents"], row["grid"], row["algorithm"], row["panel"])
        plans.setdefault((row["ranks"], row["scaling"]), {})[row["interconnect"]] = plan
        if row["nodes"] > 1:
            assert row["path_inter"] == "net/socket"
            with h5py.File(f"runs/study-1/{row['file']}") as file:
                interfaces = file["cases/000000/interfaces"].asstr()[:]
            for names in interfaces:  # the two ranks of a node meet on its loopback
                assert set(names.split(",")) - {"lo"} == {row["interconnect"] + "0"}
    assert len(plans) == 8
    assert all(plan["fast"] == plan["slow"] for plan in plans.values())
    assert "srun --mpi=pmix" in Path("runs/study-1/ranks-8.1.sh").read_text()
    assert "interconnect slow:" in study(cluster, "--status runs").out


@pytest.mark.parametrize("stop", ["scancel", "scancel --signal=USR1"], ids=["cancelled", "warned"])
def test_a_stopped_job_keeps_its_rows_and_resumes_from_there(cluster, stop):
    command = "-- gemm --device host -n 200:207 --no-bounds --noise 0 --max-time 0.3"
    study(cluster, "--ranks 2", command).expect(0)
    wait_for(lambda: stored_rows("runs"))
    assert states(study(cluster, "--status runs"))["ranks-2"][0] == "running"
    cluster.run(f"{stop} {Path('runs/study-1/ranks-2.1.id').read_text()}").expect(0)
    cluster.drain()
    kept = len(stored_rows("runs"))
    assert 0 < kept < 8
    state, why = states(study(cluster, "--status runs"))["ranks-2"]
    assert state == "failed"
    assert re.search("CANCELLED|signal", why, re.IGNORECASE)

    study(cluster, "--resume runs --wait").expect(0)
    rows = [(row["n"], row["status"]) for row in stored_rows("runs")]
    assert rows == [(n, "ok") for n in range(200, 208)]


def test_a_refusal_shows_slurms_reason_and_loses_no_other_job(cluster):
    default = {"SBATCH_PARTITION": "sandbox"}
    refused = study(cluster, "--ranks 1 --sbatch='-p absent'", TINY, default).expect(1)
    assert "invalid partition specified: absent" in refused.err
    assert "invalid partition" in states(study(cluster, "--status runs"))["ranks-1"][1]

    study(cluster, "--resume runs --sbatch=--hold").expect(0)
    state, why = states(study(cluster, "--status runs"))["ranks-1"]
    assert (state, "JobHeld" in why) == ("queued", True)
    waiting = cluster.run("timeout 1 gemmscale study --resume runs --wait")
    assert "nothing is missing" in waiting.err
    assert "ranks-1 waits: JobHeld" in waiting.err
    cluster.run(f"scontrol release {Path('runs/study-1/ranks-1.2.id').read_text()}").expect(0)

    too_wide = study(cluster, "--ranks 3,1 --ranks-per-node 3 --wait", TINY).expect(1)
    assert "ranks-3 failed: did not start: sbatch: error" in too_wide.err
    cluster.drain()
    assert [row["ranks"] for row in stored_rows("runs")] == [1, 1]


@pytest.mark.parametrize("more", ["", " \\ g"], ids=["percent", "backslash"])
def test_names_and_settings_stay_text(cluster, more):
    text = "a b,c 'd' \"e\" $(touch ran) `touch ran` %j #f" + more
    quoted = "'" + text.replace("'", "'\\''") + "'"
    setting = "a b,c 'd' $(touch ran)"
    Path("prologue").write_text('scontrol show job "$SLURM_JOB_ID" >job\n')
    options = [
        *("--ranks", "2", "--wait", "-o", text, "--prologue", "prologue"),
        *("--wrap", f"env NCCL_WRAPPED={quoted}", f"--sbatch=--comment={quoted}"),
        *("--interconnect", f'odd:NCCL_ODD="{setting}"', f"--srun=--job-name={quoted}"),
    ]
    study(cluster, options, [*TINY, "--name", text]).expect(0)
    with h5py.File(Path(text, "study-1/ranks-2-odd.1.h5")) as file:
        assert {f"NCCL_WRAPPED={text}", f"NCCL_ODD={setting}"} <= set(file.attrs["environment"])
        assert file["cases/000000"].attrs["name"] == text
    assert f"Comment={text}" in Path("job").read_text()
    assert Path(text, "study-1/ranks-2.1.log").exists()
    assert list(Path().rglob("ran")) == []


def test_a_job_takes_nothing_from_the_allocation_it_was_submitted_in(cluster):
    outer = "srun --mpi=pmix --nodes=1 --cpu-bind=cores"
    Path("prologue").write_text('scontrol show job "$SLURM_JOB_ID" >job\n')
    command = words(f"{outer} gemmscale study --ranks 2 --prologue prologue --wait")
    printed = cluster.run([*command, *TINY], {"SBATCH_TIMELIMIT": "2"}).expect(0).out
    limit = re.search(r" (\d:\d\d:00) ", printed)[1]
    assert f"TimeLimit=0{limit}" in Path("job").read_text()


def test_an_option_that_srun_refuses_is_caught_before_the_queue(cluster):
    refused = study(cluster, "--ranks 1 --srun=--cpu-bnid=cores", TINY).expect(2)
    assert "unrecognized option '--cpu-bnid=cores'" in refused.err
    assert not Path("runs").exists()


def test_a_job_that_ends_early_points_to_the_users_own_log(cluster):
    Path("prologue").write_text("exit 3\n")
    options = "--ranks 1 --prologue prologue --sbatch='-o mine.log' --wait"
    assert "its log is mine.log" in study(cluster, options, TINY).expect(1).err


def test_a_line_of_the_prologue_that_fails_gets_a_warning(cluster):
    Path("prologue").write_text("! true\nmodulee load nccl\nexport A=1\n")
    warning = "a line of the prologue failed: modulee load nccl; see "
    assert warning in study(cluster, "--ranks 1 --prologue prologue --wait", TINY).expect(0).err
    assert warning in study(cluster, "--status runs").err


def on_rank(rank, setting):
    """Options of `study` that run a line of shell before that rank starts."""
    Path("wrap").write_text(f'if ((SLURM_PROCID == {rank})); then {setting}; fi\nexec "$@"\n')
    return "--ranks 2 --wait --wrap 'bash wrap'"


def test_a_rank_that_is_late_in_mpi_init_gets_no_early_message(cluster):
    options = on_rank(1, "export LD_PRELOAD=./late.so")
    Path("late.so").symlink_to(BIN / "liblate-fence.so")  # LD_PRELOAD takes no spaces
    study(cluster, options, TINY, {"SLURM_PMIX_FENCE": ""}).expect(0)
    assert "the first fence ends late" in Path("runs/study-1/ranks-2.1.out").read_text()


def test_a_rank_that_dies_is_the_cause_not_the_cancellation_that_follows(cluster):
    if open_mpi() >= 5:
        pytest.skip("the surviving rank has the step cancelled before srun tells of the death")
    failed = study(cluster, on_rank(1, KILL_ONCE_RUNNING), ENDLESS).expect(1)
    assert re.search("ranks-2 failed: .* n.: task 1: Killed", failed.err)


def test_a_dry_runs_script_stands_alone(cluster):
    study(cluster, ["--ranks", "2", "--dry-run", """--sbatch=--comment='a "b" #c'"""], TINY).expect(
        0
    )
    assert cluster.run("squeue --noheader").out == ""
    job = cluster.run("sbatch --parsable runs/dry-run-1/ranks-2.1.sh").expect(0).out
    assert 'Comment=a "b" #c' in cluster.run(f"scontrol show job {job}").out
    cluster.drain()
    assert states(study(cluster, "--status runs/dry-run-1")) == {"ranks-2": ("done", "")}


def test_each_node_resumes_on_the_node_that_failed(cluster):
    Path("wrap").write_text('[[ $(hostname) != n3 || -e mended ]] && exec "$@"\n')
    options = "--nodes 4 --ranks-per-node 2 --each-node --wrap 'bash wrap' --wait"
    options += " --sbatch='-w n[1-4]'"
    assert "(n3) failed" in study(cluster, options, TINY).expect(1).err
    Path("mended").touch()
    study(cluster, "--resume runs --wait").expect(0)
    assert [row["hosts"] for row in stored_rows("runs")] == [[f"n{i}"] * 2 for i in (1, 2, 3, 4)]
    assert (
        "--nodes=1 --ntasks=2 --ntasks-per-node=2"
        in Path("runs/study-1/each-of-4.2.sh").read_text()
    )


def test_ranks_see_a_prologue_from_windows_even_when_sbatch_exports_nothing(cluster):
    lines = ["OMPI_MCA_btl=self,vader", "OMPI_MCA_mpi_yield_when_idle=1", "NCCL_IB_HCA=mlx5_0"]
    text = "".join(f"export {line}\r\n" for line in lines)
    Path("prologue").write_bytes(text.encode("utf-8-sig"))
    options = "--ranks 1 --prologue prologue --sbatch=--export=NONE --wait"
    study(cluster, options, TINY).expect(0)
    with h5py.File("runs/study-1/ranks-1.1.h5") as file:
        assert set(lines) <= set(file.attrs["environment"])


def test_a_private_prologue_closes_the_log_wherever_it_is(cluster):
    Path("prologue").write_text("set -x\nword=hunter2\n")
    Path("prologue").chmod(0o600)
    options = "--ranks 1 --prologue prologue --sbatch='-o mine.log -e errors.log' --wait"
    study(cluster, options, TINY).expect(0)
    assert "hunter2" in Path("errors.log").read_text()
    assert {Path(log).stat().st_mode & 0o077 for log in ("mine.log", "errors.log")} == {0}


# The ranks print what Slurm gave them, in place of running a program that needs GPUs.
REPORTING = ["--exe", "gemmscale", "--wrap", "bash -c 'env | grep ^SLURM_' --"]
ON_GPUS = "-- doctor --device cuda"


def given(variable, output="runs/study-1/*.out"):
    text = "".join(path.read_text() for path in sorted(Path().glob(output)))
    return re.findall(f"^SLURM_{variable}=(.*)", text, re.MULTILINE)


@pytest.fixture
def unequal_nodes():
    yield from cluster_or_skip("--nodes 3 --cores 96,96,40 --gpus 4")


def test_ranks_share_the_smallest_node_and_with_gpus_all_of_it(unequal_nodes):
    node = [*REPORTING, "--ranks-per-node", "4", "--wait"]
    study(unequal_nodes, [*node, "--nodes", "3"], "-- doctor --device host").expect(0)
    assert given("CPUS_PER_TASK") == ["10"] * 12
    study(unequal_nodes, [*node, "--ranks", "2", "--sbatch=-wn1"], ON_GPUS).expect(0)
    assert given("CPUS_PER_TASK", "runs/study-2/*.out") == ["48"] * 2
    assert given("DISTRIBUTION", "runs/study-2/*.out") == ["block:cyclic"] * 2
    theirs = ["--ranks", "4", "--cpus-per-rank", "8", "--sbatch=--cpus-per-gpu=8 -m block:block"]
    study(unequal_nodes, [*node, *theirs], ON_GPUS).expect(0)
    assert given("CPUS_PER_TASK", "runs/study-3/*.out") == ["8"] * 4
    assert given("DISTRIBUTION", "runs/study-3/*.out") == ["block:block"] * 4


def real(name):
    """For a stand-in: the command that it hides."""
    return f"PATH=${{PATH#*:}} {name}"


def test_a_request_that_the_site_rejects_can_be_left_out(cluster):
    site = stand_in(
        "sbatch",
        'grep -q "^#SBATCH.*--gpus-per-node" "${@: -1}" && echo "error: use --gres=gpu" && exit 1\n'
        f'{real("sbatch")} "$@"',
    )
    refused = study(cluster, [*REPORTING, "--ranks", "1"], ON_GPUS, site).expect(1)
    assert "--omit gpus-per-node" in refused.err
    study(cluster, "--resume runs --omit gpus-per-node --wait", env=site).expect(0)


def test_a_refusal_of_gpus_names_the_host_device(cluster):
    refused = study(cluster, [*REPORTING, *words("--ranks 3 --ranks-per-node 3")], ON_GPUS)
    assert "--device host" in refused.expect(1).err
    refused = study(cluster, [*REPORTING, "--ranks", "1", "--sbatch=-pabsent"], ON_GPUS)
    assert "--device host" not in refused.expect(1).err


def queue(cluster):
    return cluster.run("squeue --noheader --format=%A --sort=i").expect(0).out.split()


def cancel_all(cluster):
    cluster.run(["scancel", *queue(cluster)]).expect(0)
    cluster.drain()


def test_a_job_whose_answer_was_lost_is_found_and_submitted_once(cluster):
    study(cluster, "--ranks 1 --sbatch=--hold -o other", TINY).expect(0)
    lost = "sbatch: error: Batch job submission failed: Socket timed out on send/recv operation"
    busy = stand_in("sbatch", f'{real("sbatch")} "$@" >/dev/null; echo {lost} >&2; exit 1')
    study(cluster, "--ranks 1 --sbatch=--hold", TINY, busy).expect(0)
    number = Path("runs/study-1/ranks-1.1.id")
    assert queue(cluster)[1:] == number.read_text().split()

    number.unlink()  # as if the job had reached the queue only after study ended
    assert states(study(cluster, "--status runs"))["ranks-1"][0] == "queued"
    assert "nothing is missing" in study(cluster, "--resume runs").expect(0).err
    assert len(queue(cluster)) == 2
    cancel_all(cluster)


@pytest.mark.parametrize(
    "stranger",
    [
        "sbatch --hold --uid=nobody --chdir=/ --job-name=gemmscale-ranks-1 --wrap=true",
        "sbatch --hold --wrap=true",
        "gemmscale study --ranks 1 --sbatch=--hold -o other -- gemm -n 8",
    ],
    ids=["owner", "name", "study"],
)
def test_a_job_that_has_taken_our_number_is_not_ours(cluster, stranger):
    study(cluster, "--ranks 1 --sbatch=-pabsent", TINY).expect(1)
    cluster.run(stranger).expect(0)
    Path("runs/study-1/ranks-1.1.id").write_text(queue(cluster)[0])
    study(cluster, "--resume runs --sbatch=--hold").expect(0)
    assert len(queue(cluster)) == 2
    cancel_all(cluster)


def test_a_requeued_job_goes_on_from_the_first_missing_case(cluster):
    Path("wrap").write_text(
        '[[ $* == *--continue* || -e hurry ]] || set -- "$@" --noise 0 --max-time 1\nexec "$@"\n'
    )
    command = "-- gemm --device host -n 200:229 --no-bounds --warmup 0 --max-time 0"
    study(cluster, "--ranks 2 --sbatch=--requeue --wrap 'bash wrap'", command).expect(0)
    (job,) = queue(cluster)
    wait_for(lambda: stored_rows("runs"))
    cluster.run(f"scontrol requeuehold {job}").expect(0)
    wait_for(lambda: states(study(cluster, "--status runs"))["ranks-2"][0] == "queued")
    assert "nothing is missing" in study(cluster, "--resume runs").expect(0).err
    assert 0 < len(stored_rows("runs")) < 30

    Path("hurry").touch()
    cluster.run(f"scontrol update JobId={job} StartTime=now").expect(0)
    cluster.run(f"scontrol release {job}").expect(0)
    status = study(cluster, "--status runs --wait").expect(0)
    assert f"submitted ranks-2, attempt 2, as job {job}" in status.out
    assert [row["n"] for row in stored_rows("runs")] == [*range(200, 230)]


def test_a_script_that_is_submitted_twice_runs_once(cluster):
    study(cluster, "--ranks 1 --sbatch=-pabsent", TINY).expect(1)
    study(cluster, "--resume runs --sbatch=--hold").expect(0)
    cluster.run("sbatch --wait -p sandbox runs/study-1/ranks-1.1.sh").expect(1)
    assert "is now up to job" in Path("runs/study-1/ranks-1.1.log").read_text()
    cluster.run(["scontrol", "release", queue(cluster)[0]]).expect(0)
    study(cluster, "--status runs --wait").expect(0)
    assert [row["file"] for row in stored_rows("runs")] == ["ranks-1.2.h5"]


def test_the_batch_script(cluster):
    smaller = words("sbatch --wait --ntasks-per-node=1 --gpus-per-node=1 --cpus-per-task=1")
    gemm = words(f"--device host -n 64 {ONCE}")
    cluster.run([*smaller, ROOT / "jobs/gemm.sbatch", *gemm]).expect(0)
    assert [(row["nodes"], row["verified"]) for row in stored_rows(".")] == [(2, True)] * 2
