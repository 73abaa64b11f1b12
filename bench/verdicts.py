"""How often the analysis is right about real host runs whose truth is known.

Each try is four launches on two ranks: two that differ in nothing, one with a rank whose multiplies
take 1.5 times as long, and one with a rank at a third of its speed. GEMMSCALE_BUILD names a build
with the test programs, whose driver slows the rank. With --link, the ranks are two nodes of the
test cluster, and the factor of 1.5 is in the rate of their link instead.
"""

import argparse
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import sandbox
from common import BIN, output
from gemmscale.compare import compare
from gemmscale.findings import find
from gemmscale.model.study import read_study

FAULTS = {"a": "slow:0:0", "b": "slow:0:0", "slowed": "slow:1:50", "third": "slow:1:200"}


def launch(path, fault, pace, options):
    command = ["gemmscale", "gemm", "--device", "host", "--interconnect", f"{path.stem}:NOTHING=1"]
    script = path.with_suffix(".script")
    script.write_text("\t".join([fault, str(pace), *command, *options, "-o", str(path)]) + "\n")
    output(BIN / "test-driver", script, ranks=2, settings={"OPENBLAS_NUM_THREADS": "1"})


def outcomes(folder):
    """Whether each statement was made of one try. Those that start with `false` are errors."""

    def findings(kind, *names):
        study = read_study([folder / f"{name}.h5" for name in names])
        return [finding for finding in find(study) if finding.kind == kind]

    def slower(new):
        return compare(folder / "a.h5", folder / f"{new}.h5").regressions > 0

    alike, unlike = findings("interconnect", "a", "b"), findings("interconnect", "a", "slowed")
    return {
        "false winner": any(one.evidence["clear"] for one in alike),
        "false winner in communication alone": any(one.evidence["clear_alone"] for one in alike),
        "false slower": slower("b"),
        "false slow device": bool(findings("slow-device", "a") + findings("slow-device", "b")),
        "winner at a factor of 1.5": any(one.evidence["faster"] == "a" for one in unlike),
        "slower at a factor of 1.5": slower("slowed"),
        "rank at a third named": [one.ranks for one in findings("slow-device", "third")] == [[1]],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tries", type=int, default=20)
    parser.add_argument("--busy", type=int, default=0, help="spinning processes to run meanwhile")
    parser.add_argument("--idle-first", action="store_true", help="pause them for each first run")
    parser.add_argument("--pace", type=float, default=0, help="the least seconds of a multiply")
    parser.add_argument("--link", type=float, help="bytes per second; needs root")
    parser.add_argument("--keep", type=Path, help="a folder for the runs; those in it are reused")
    parser.add_argument("options", nargs="*", help="of gemm, after --")
    arguments = parser.parse_args()
    options = arguments.options or ["-n", "384,512,768"]
    faults = FAULTS
    if arguments.link:
        sandbox.enter(2)
        faults = FAULTS | {"slowed": FAULTS["a"]}
    counts, spinners = Counter(), []
    with ExitStack() as stack:
        root = arguments.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        for _ in range(arguments.busy):
            spinner = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while 1: pass"]))
            stack.callback(spinner.kill)
            spinners.append(spinner)
        for number in range(arguments.tries):
            folder = root.resolve() / str(number)
            folder.mkdir(parents=True, exist_ok=True)
            for name, fault in faults.items():
                if arguments.link:
                    sandbox.set_rate(arguments.link / (1.5 if name == "slowed" else 1))
                paused = arguments.idle_first and name == "a"
                for spinner in spinners:
                    spinner.send_signal(signal.SIGSTOP if paused else signal.SIGCONT)
                if not (folder / f"{name}.h5").exists():
                    launch(folder / f"{name}.h5", fault, arguments.pace, options)
            counts.update({name: int(made) for name, made in outcomes(folder).items()})
    for name, made in counts.items():
        print(f"{name:40} {made:3} of {arguments.tries}")


if __name__ == "__main__":
    main()
