"""The `gemmscale-analysis` command."""

import argparse
import io
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from gemmscale.compare import NOT_MEASURED, TOLERANCE, compare
from gemmscale.compare.output import FORMATS, write_comparison
from gemmscale.findings.gate import judge
from gemmscale.findings.requirements import check_planned, parse_kinds
from gemmscale.io.csvfile import write_csv
from gemmscale.io.machine_files import KnownMachine, known_machines, read_machine
from gemmscale.io.reader import read_results
from gemmscale.loading import TABLES, load
from gemmscale.messages import PROGRAM, InputError, progress, showing_progress, warn
from gemmscale.model.hardware import may_have
from gemmscale.model.hostlist import host_list
from gemmscale.model.labels import count
from gemmscale.model.names import renaming
from gemmscale.model.study import Study, read_study
from gemmscale.trace import write_trace
from gemmscale.version import VERSION

EXIT_DONE, EXIT_FAILED, EXIT_BAD_INPUT, EXIT_CHECK_FAILED = 0, 1, 2, 3

_MAX_RANKS = 2**24
_MAX_NAMED = 20


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see {self.prog} --help")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return the exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    status = EXIT_DONE
    try:
        options = _parse(argv)
        status = options.run(options)
        sys.stdout.flush()
    except InputError as error:
        warn(str(error))
        return EXIT_BAD_INPUT
    except BrokenPipeError:
        _discard_stdout()
    except OSError as error:
        warn(f"cannot write {error.filename or 'the output'}: {error.strerror or error}")
        if error.filename is None:
            _discard_stdout()
        return EXIT_FAILED
    except KeyboardInterrupt:
        warn("interrupted")
        return EXIT_FAILED
    return status


def _export(options: argparse.Namespace) -> int:
    if options.what == "trace":
        write_trace(read_results(options.paths), sys.stdout, options.cases, options.ranks)
    elif options.cases is not None or options.ranks is not None:
        raise InputError("--case and --ranks go with --what trace")
    else:
        write_csv(load(options.paths, what=options.what), sys.stdout)
    return EXIT_DONE


def _on_machine(study: Study, machine: KnownMachine) -> Study:
    rows = study.summary
    gpus = sorted(set(rows.loc[rows["device"].isin(["cuda"]), "device_name"].fillna("")))
    if not any(may_have(machine, gpu) for gpu in gpus):
        raise InputError(
            f"--machine: these results are of {' and '.join(gpus) or 'the host'}, which is not "
            f"the GPU of {machine.name}; leave it out, or give a file with that GPU's figures"
        )
    return replace(study, stated_machine=machine)


def _report(options: argparse.Namespace) -> int:
    # Importing Matplotlib takes a second, which the other commands need not pay.
    from gemmscale.report import write_report

    kinds = parse_kinds(options.fail_on)
    with showing_progress(), renaming(options.labels):
        progress("reading the result files")
        study = read_study(options.paths, options.baseline_ranks, options.x)
        if options.machine is not None:
            study = _on_machine(study, read_machine(options.machine))
        progress("looking for findings")
        study, outcome = judge(study, options.where, options.require, kinds)
        page = write_report(
            study,
            outcome.findings,
            options.output,
            options.x,
            options.style,
            checks=outcome.checks,
            linear=options.linear,
        )
    for finding in outcome.unchecked:
        warn(finding.text)
    for finding in outcome.failures:
        warn(f"failed: {finding.text}")
        for line in finding.details:
            warn(f"  {line}")
    with _verdict_outlives_reader():
        print(page)
        if outcome.hosts:
            print(host_list(outcome.hosts))
    return EXIT_CHECK_FAILED if outcome.failures else EXIT_DONE


def _compare(options: argparse.Namespace) -> int:
    comparison = compare(options.old, options.new, options.tolerance)
    with _verdict_outlives_reader():
        write_comparison(comparison, options.format, sys.stdout)
    if not options.fail_on_slower:
        return EXIT_DONE
    for one in comparison.missing[:_MAX_NAMED]:
        warn(f"failed: NEW lacks {one['name']}: {one['why']}")
    if not comparison.cases:
        warn("failed: no case matches, so nothing was checked")
    elif all(case["verdict"] == NOT_MEASURED for case in comparison.cases):
        warn("failed: no case was measured on both sides, so nothing was checked")
    elif comparison.regressions:
        warn(f"failed: {count(comparison.regressions, 'case')} got slower, broke or cannot be used")
    elif not comparison.missing:
        if unclear := sum(case["verdict"] == "unclear" for case in comparison.cases):
            warn(f"{count(unclear, 'case')} could not be judged; study --repeat would help")
        return EXIT_DONE
    return EXIT_CHECK_FAILED


def _check_requirements(options: argparse.Namespace) -> int:
    for key, given in [("require", options.require), ("fail-on", options.fail_on)]:
        for line, _, text in (one.partition(":") for one in given):
            try:
                if key == "require":
                    check_planned(text, options.planned)
                else:
                    parse_kinds([text], key)
            except InputError as error:
                print(f"line {line}: {error}")
                return EXIT_CHECK_FAILED
    return EXIT_DONE


@contextmanager
def _verdict_outlives_reader() -> Iterator[None]:
    """A reader that stops early, such as `head`, must not turn a failed check into success."""
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        _discard_stdout()


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = _Parser(prog=PROGRAM, description="Tables and figures from gemmscale's result files.")
    parser.add_argument("--version", action="version", version=f"{PROGRAM} {VERSION}")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(
        name: str, run: Callable[[argparse.Namespace], int], purpose: str
    ) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        added.add_argument(
            "paths",
            nargs="+",
            metavar="PATH",
            help="a result file or a folder of them; NAME=PATH renames its system",
        )
        added.set_defaults(run=run)
        return added

    report = command("report", _report, "write a page of findings and figures; print its path")
    report.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("report"),
        metavar="DIR",
        help="the folder to write (default: report)",
    )
    report.add_argument(
        "--x",
        type=str.lower,
        choices=("ranks", "nodes"),
        default="ranks",
        help="the horizontal axis (default: ranks)",
    )
    report.add_argument(
        "--baseline-ranks",
        type=_rank_count,
        metavar="RANKS",
        help="the rank count to compare with (default: each series' smallest)",
    )
    report.add_argument(
        "--style",
        type=str.lower,
        choices=("paper", "slides", "bare"),
        default="paper",
        help="the figures' size; bare has no titles, and captions in files (default: paper)",
    )
    report.add_argument(
        "--label",
        action="append",
        default=[],
        type=_label,
        dest="labels",
        metavar="OLD=NEW",
        help="rename a series in figures, tables and sentences, as in ib=InfiniBand; repeatable",
    )
    report.add_argument(
        "--linear", action="store_true", help="draw rank counts, times and rates on linear axes"
    )
    report.add_argument(
        "--where",
        action="append",
        default=[],
        metavar="COLUMN=VALUE,...",
        help="report on these rows alone, as in type=bf16,interconnect=ib",
    )
    report.add_argument(
        "--machine",
        metavar="NAME|FILE",
        help=f"the machine that the results are of: {', '.join(known_machines())}, or your file",
    )
    report.add_argument(
        "--require",
        action="append",
        default=[],
        metavar="CONDITION",
        help="exit with 3 unless every case meets it, as in 'efficiency>=80%%' or "
        "'bus_bandwidth>=300GB/s where bytes=1Gi'; repeatable",
    )
    report.add_argument(
        "--fail-on",
        action="append",
        default=[],
        metavar="KINDS",
        help="exit with 3 on such findings, as in slow-device,slow-link, and print their hosts",
    )
    export = command("export", _export, "write CSV, or a trace for Perfetto, to standard output")
    export.add_argument(
        "--what",
        type=str.lower,
        choices=(*TABLES, "trace"),
        default="summary",
        help="a line per case; per case and rank; per case, rank and iteration; per workload and "
        "point; or the steps of --trace (default: summary)",
    )
    export.add_argument(
        "--case",
        action="append",
        type=_case_number,
        dest="cases",
        metavar="N",
        help="of a trace: only the case with this number in its file; repeatable",
    )
    export.add_argument(
        "--ranks",
        type=_rank_list,
        metavar="LIST",
        help="of a trace: only these ranks, as in 0-7,64",
    )

    purpose = "what `gemmscale study` calls, to find a study file's mistakes before it submits"
    check = commands.add_parser("check-requirements", help=purpose, description=purpose)
    check.set_defaults(run=_check_requirements)
    check.add_argument("--require", action="append", default=[], metavar="LINE:CONDITION")
    check.add_argument("--fail-on", action="append", default=[], metavar="LINE:KINDS")
    check.add_argument("--planned", action="append", default=[], metavar="RUN:COLUMN=VALUE")

    purpose = "say which cases got faster or slower, and what differs between the two sides"
    versus = commands.add_parser("compare", help=purpose, description=purpose, allow_abbrev=False)
    versus.set_defaults(run=_compare)
    versus.add_argument("old", metavar="OLD", help="a result file or a folder of them")
    versus.add_argument("new", metavar="NEW", help="another")
    versus.add_argument(
        "--fail-on-slower",
        action="store_true",
        help="exit with 3 if a case got slower or does not work, or if NEW is not whole",
    )
    versus.add_argument(
        "--tolerance",
        type=_percentage,
        default=TOLERANCE,
        metavar="PERCENT",
        help="the change in time that still counts as the same (default: 5)",
    )
    versus.add_argument(
        "--format", type=str.lower, choices=FORMATS, default="table", help="(default: table)"
    )

    # With subcommands, argparse leaves over the paths that follow an option.
    options, rest = parser.parse_known_args(argv)
    if unknown := [word for word in rest if word.startswith("-")]:
        commands.choices[options.command].error(f"unknown option {unknown[0]}")
    if "paths" in options:
        options.paths += rest
    elif rest:
        versus.error(f"{rest[0]} is a path too many")
    return options


def _rank_count(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 2**31:
        raise argparse.ArgumentTypeError(f"{text!r} is not a rank count")
    return int(text)


def _label(text: str) -> str:
    if not re.fullmatch(r".+=.*[^\s=].*", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not OLD=NEW")
    return text


def _case_number(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not the number of a case")
    return int(text)


def _rank_list(text: str) -> list[int]:
    ranks: set[int] = set()
    for part in text.split(","):
        ends = re.fullmatch(r" *([0-9]{1,9})(?:[-:]([0-9]{1,9}))? *", part)
        if not ends or not int(ends[1]) <= int(ends[2] or ends[1]) < _MAX_RANKS:
            raise argparse.ArgumentTypeError(f"{text!r} is not a list of ranks, such as 0-7,64")
        ranks.update(range(int(ends[1]), int(ends[2] or ends[1]) + 1))
    return sorted(ranks)


def _percentage(text: str) -> float:
    number = re.fullmatch(r"([0-9]{1,3}\.?[0-9]*|\.[0-9]+)%?", text)
    if not number:
        raise argparse.ArgumentTypeError(f"{text!r} is not a percentage")
    return float(number[1]) / 100


def _discard_stdout() -> None:
    """Keep Python's flush at exit from failing again on what could not be written."""
    with suppress(io.UnsupportedOperation):  # stdout need not be a real file
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
