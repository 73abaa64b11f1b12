"""Job scripts and the queue, with stand-ins for what the Slurm sandbox cannot be."""

import os
import re
import shutil
from pathlib import Path

import h5py
import pytest

from harness import ROOT, skip_if_host_is_missing
from studies import TINY, dry, minutes_of, script, stand_in, states, stored_rows, study

SECRET = "hunter2hunter2"
# It notes its command line, and runs the program on one rank.
SRUN = """[[ $* != *--mpi=list* && $* != *--version* ]] || exec echo pmix
echo "$*" >>"${0%/*}/../launches"
while [[ $1 == -* ]]; do shift; done
exec "$@" """
RUN_JOB = 'SLURM_JOB_ID=7 SLURM_CPUS_ON_NODE=1 bash "${@: -1}"'
LOG = '"$(sed "s/sh$/log/" <<<"${@: -1}")"'


def slurm(sbatch=f"{RUN_JOB} &>{LOG}; echo 7", squeue=""):
    """By default a job runs as it is submitted, and is never in the queue."""
    stand_in("srun", SRUN)
    stand_in("squeue", squeue)
    return stand_in("sbatch", sbatch)


def directives(name):
    return re.findall(r"--([a-z-]+)", "".join(re.findall("#SBATCH.*", script(name))))


def test_any_request_can_be_left_out():
    options = "--ranks 2 --cpus-per-rank 2"
    dry(options).expect(0)
    ours = directives("ranks-2")
    assert {"gpus-per-node", "exclusive", "time", "output"} < set(ours)
    for name in [*ours, "distribution", "export", "kill-on-bad-exit"]:
        assert f"--{name}" in script("ranks-2")
    for name in [*ours, "distribution", "export", "kill-on-bad-exit"]:
        shutil.rmtree("runs")
        dry(f"{options} --omit=--{name}").expect(0)
        assert directives("ranks-2") == [other for other in ours if other != name]
        assert name in ("nodes", "ntasks") or not re.search(f"--{name}[= \n]", script("ranks-2"))
    assert "add up to" in dry("--ranks 1 --omit mem,time --max-node-hours 99").expect(2).err


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("--cpus-per-gpu=8", "cpus-per-task"),
        ("--cpus-per-g 8", "cpus-per-task"),
        ("--tres-per-task=cpu=8", "cpus-per-task"),
        ("--tres-per-task=gres/gpu=1", "gpus-per-node"),
        ("-G4", "gpus-per-node"),
        ("--ntasks-per-gpu=1", "ntasks-per-node"),
        ("--oversub", "exclusive"),
        ("--requeue", "no-requeue"),
    ],
)
def test_a_request_gives_way_to_an_option_that_excludes_it(theirs, ours):
    dry(f"--ranks 2 --cpus-per-rank 8 --sbatch='{theirs}'").expect(0)
    assert ours not in directives("ranks-2")
    assert "mem" in directives("ranks-2")


def test_jobs_on_two_clusters_are_both_found():
    """Each cluster has its own numbers, and both happen to give the same."""
    env = slurm(
        "cluster=one; [[ -e one ]] && cluster=two\n"
        r"""printf '7\tPENDING\tPriority\t%s\tx\t%s\n' $UID "${@: -1}" >>$cluster"""
        '\necho "7;$cluster"',
        "[[ $* =~ --clusters=([a-z]+) ]] && echo CLUSTER: && cat ${BASH_REMATCH[1]}",
    )
    study("--ranks 1,2 --sbatch='-M one,two'", TINY, env).expect(0)
    assert states(study("--status runs", env=env)) == {
        "ranks-1": ("queued", "job 7;one: Priority"),
        "ranks-2": ("queued", "job 7;two: Priority"),
    }
    assert "nothing is missing" in study("--resume runs", env=env).expect(0).err


@pytest.mark.parametrize("how", ["--wait", "--resume"])
def test_files_that_appear_after_the_job_has_ended_are_waited_for(how):
    late = "mv runs/study-1/*.{h5,out,exit} late; (sleep 3; mv late/* runs/study-1) &>/dev/null &"
    remembers = rf"printf '7\tCOMPLETED\tNone\t{os.getuid()}\tgemmscale-ranks-1\t(null)\n'"
    Path("late").mkdir()
    env = slurm(f"{RUN_JOB} &>{LOG}; {late} echo 7", remembers if how == "--resume" else "")
    if how == "--wait":
        study("--ranks 1 --wait", TINY, env).expect(0)
    else:
        study("--ranks 1", TINY, env).expect(0)
        assert "nothing is missing" in study("--resume runs", env=env).expect(0).err
    assert len(stored_rows("runs")) == 1


@pytest.mark.parametrize(
    ("last_words", "factor"),
    [
        ("*** STEP 7.0 ON n1 CANCELLED AT 2025-01-01T00:00:00 DUE TO TIME LIMIT ***", 2),
        ("gemmscale: stopped by signal 10 (User defined signal 1); finished cases are saved", 2),
        ("gemmscale: out of host memory", 1),
    ],
)
def test_a_launch_that_ran_out_of_time_gets_twice_as_much(last_words, factor):
    env = slurm()
    Path("wrap").write_text(f"echo '{last_words}'; exit 1\n")
    first = study("--ranks 1 --wrap 'bash wrap'", "-- gemm --device host -n 8 --max-time 1600", env)
    second = study("--resume runs --dry-run", env=env)
    assert minutes_of(second, "ranks-1") == pytest.approx(
        factor * minutes_of(first, "ranks-1"), abs=5
    )


@pytest.fixture
def open_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def shared_files(folder):
    paths = [path for path in Path(folder).rglob("*") if path.is_file()]
    return {path.name: path.read_bytes() for path in paths if path.stat().st_mode & 0o077}


def leaks(folder):
    return [name for name, content in shared_files(folder).items() if SECRET.encode() in content]


def write(path, text, mode):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(text)
    Path(path).chmod(mode)


@pytest.mark.usefixtures("open_umask")
@pytest.mark.parametrize(
    "options",
    [
        "--prologue own.sh",
        "--prologue closed/open.sh",
        "--interconnect a:@own.txt",
        "--interconnect a:@token.txt",
        f"--interconnect 'a:PLAIN_TOKEN={SECRET}'",
        f"--interconnect 'a:PLAIN=https://me:{SECRET}@example.invalid'",
        f"--wrap 'env PLAIN_TOKEN={SECRET} bash wrap'",
        "--launcher local --prologue own.sh --interconnect a:@own.txt",
    ],
)
def test_what_is_private_stays_so_and_still_reaches_a_resumed_job(options):
    prologue = f"export PLAIN={SECRET}\nfalse {SECRET}\n"
    write("own.sh", prologue, 0o600)
    write("closed/open.sh", prologue, 0o644)
    Path("closed").chmod(0o700)
    write("own.txt", f"PLAIN={SECRET}\n", 0o600)
    write("token.txt", f"PLAIN_TOKEN={SECRET}\n", 0o644)
    Path("wrap").write_text('env | grep ^PLAIN\n[[ -e mended ]] && exec "$@"\n')
    wrap = "" if "--wrap" in options else "--wrap 'bash wrap'"
    env = slurm()
    study(f"--ranks 1 --wait {wrap} {options}", TINY, env).expect(1)
    for source in ["own.sh", "closed/open.sh", "own.txt", "token.txt"]:
        Path(source).unlink()
    Path("mended").touch()
    study("--resume runs --wait", env=env).expect(0)

    assert leaks("runs") == []
    assert "study.txt" in shared_files("runs")
    (output,) = Path("runs/study-1").glob("*.2.out")
    if "--interconnect" in options:
        (kept,) = Path("runs/study-1").glob("*.interconnect")
        assert SECRET in kept.read_text()
        assert "local" in options or SECRET not in Path("launches").read_text()
    else:
        assert SECRET in output.read_text()


@pytest.mark.usefixtures("open_umask")
def test_a_private_interconnect_keeps_its_settings_and_what_is_public_stays_public():
    write("open.sh", "export NCCL_OPEN=1\n", 0o644)
    write("open.txt", "NCCL_IB_PKEY=5\n", 0o644)
    env = slurm()
    study("--ranks 1 --wait --prologue open.sh --interconnect a:@open.txt", TINY, env).expect(0)
    assert set(shared_files("runs")) == {path.name for path in Path("runs/study-1").iterdir()}

    odd = "a b # 'c' $d"
    link = ["--interconnect", f'a:NCCL_AUTH_TOKEN={SECRET} NCCL_ODD="{odd}"']
    study(["--ranks", "1", "--wait", "-o", "it's", *link], TINY, env).expect(0)
    with h5py.File("it's/study-1/ranks-1-a.1.h5") as file:
        assert f"NCCL_ODD={odd}" in file.attrs["environment"]
    assert leaks("it's") == []


@pytest.mark.usefixtures("open_umask")
def test_resuming_an_older_folder_takes_its_secret_out_of_the_shared_files():
    skip_if_host_is_missing("--device host")
    shutil.copytree(ROOT / "test/samples/study-format-1", "runs")
    manifest = Path("runs/study-1/study.txt")
    link = f"interconnect-name a\ninterconnect-spec a:API_TOKEN={SECRET}\njob 1 1 1 64\n"
    text = re.sub("(?s)job .*", link, manifest.read_text())
    manifest.write_text(re.sub("directory .*", f"directory {Path.cwd()}", text))
    study("--resume runs", env=stand_in("mpirun", 'shift 3; exec "$@"')).expect(0)
    assert leaks("runs") == []
    assert SECRET in Path("runs/study-1/a.interconnect").read_text()


def test_someone_who_cannot_read_the_private_part_sees_the_status_but_cannot_resume():
    write("own.sh", "exit\n", 0o600)
    env = slurm("echo refused; exit 1")
    study("--ranks 1 --prologue own.sh", TINY, env).expect(1)
    Path("runs/study-1/private.txt").unlink()
    assert states(study("--status runs", env=env))["ranks-1"][0] == "failed"
    assert "only the study's owner" in study("--resume runs", env=env).expect(2).err
