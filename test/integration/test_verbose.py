"""`--verbose`, and NVTX ranges."""

import re
from pathlib import Path

import pytest

from harness import BIN, ONCE, PROGRAM, devices, gemm, launcher, plan, run
from studies import dry

LOGGED = re.compile(r"^gemmscale: \[[\d.]+ s\] (.*)", re.MULTILINE)


def test_a_run_logs_its_choice_and_phases_once_and_after_the_timing():
    assert not LOGGED.search(gemm(f"-n 64 {ONCE}").expect(0).err)
    outcome = gemm("-n 64 --iterations 50 --warmup 1 --verbose", 2).expect(0)
    row, lines = outcome.row, LOGGED.findall(outcome.err)
    assert len(lines) == 7
    assert lines[0].startswith("starting MPI took ")
    assert f"ok, algorithm {row['algorithm']}, grid {row['grid']}, " in lines[4]
    assert re.match(r"case 1 took: setting up .*, warming up .*, timing .*, verifying ", lines[5])


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("links broadcast -b 8 -e 8 -n 1 --iterations 1", "broadcast of 8 B: ok"),
        ("kernels copy -n 1Ki --type f32 --cache warm --iterations 1", "variant device"),
    ],
)
def test_the_other_measuring_commands_log_their_cases(command, said):
    line = [*launcher(2), PROGRAM, *command.split(), "--device", "host", "--verbose"]
    assert said in "\n".join(LOGGED.findall(run(line).expect(0).err))


def test_plan_logs_its_choice_and_keeps_its_rows():
    quiet, verbose = plan(4, "-n 512").expect(0), plan(4, "-n 512 --verbose").expect(0)
    assert (verbose.out, LOGGED.findall(quiet.err)) == (quiet.out, [])
    assert f"on 4 ranks: algorithm {quiet.row['algorithm']}, " in verbose.err


def test_a_study_logs_its_commands_without_their_secrets():
    Path("prologue").write_text("export PLAIN=hunter3\n")
    options = ["--launcher", "local", "--ranks", 1, "--prologue", "prologue", "--verbose"]
    options += ["--wrap", "env API_TOKEN=hunter2"]
    command = f"gemm -n 64 --device host {ONCE}".split()
    err = run([PROGRAM, "study", *options, "--", *command]).expect(0).err
    assert "hunter" not in err
    assert "program is env API_TOKEN=REDACTED" in err
    assert re.search(r"running bash \S+\.sh\n(.*\n)*.*running the jobs took ", err)


def test_the_options_for_slurm_lose_their_secrets_too():
    options = "--ranks 2 --verbose --srun='--export=ALL,API_TOKEN=hunter2 --password hunter3'"
    err = dry(options, "-- gemm --device cuda -n 4Ki --verbose").expect(0).err
    assert "hunter" not in err
    assert "running srun --test-only --export=ALL,API_TOKEN=REDACTED " in err
    assert re.search("command is gemm .*--verbose", err)


@pytest.mark.device
def test_a_profiler_sees_each_iteration_and_its_steps():
    if "cuda" not in devices():
        pytest.skip("needs a build with CUDA, which has NVTX")
    tool = {"NVTX_INJECTION64_PATH": str(BIN / "libnvtx-tool.so")}
    outcome = gemm("-n 64 --iterations 2 --warmup 0 --no-bounds --no-verify", env=tool).expect(0)
    ranges = re.findall("^nvtx: (.*)", outcome.err, re.MULTILINE)
    assert ranges == ["push iteration", "push multiply", "pop", "pop"] * 2
