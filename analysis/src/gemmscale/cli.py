"""The `gemmscale-analysis` command."""

import argparse
import io
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import pandas as pd

from gemmscale.csvfile import write_csv
from gemmscale.messages import PROGRAM, InputError, warn
from gemmscale.reader import read_ranks, read_results
from gemmscale.study import load, read_study
from gemmscale.version import VERSION

EXIT_DONE, EXIT_FAILED, EXIT_BAD_INPUT = 0, 1, 2

EXPORTS: dict[str, Callable[[list[str]], pd.DataFrame]] = {
    "summary": load,
    "ranks": lambda paths: read_ranks(read_results(paths)),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see {self.prog} --help")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return the exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    try:
        options = _parse(argv)
        options.run(options)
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
    return EXIT_DONE


def _export(options: argparse.Namespace) -> None:
    write_csv(EXPORTS[options.what](options.paths), sys.stdout)


def _report(options: argparse.Namespace) -> None:
    # Importing Matplotlib takes a second, which the other commands need not pay.
    from gemmscale.report import write_report

    study = read_study(options.paths, options.baseline_ranks)
    print(write_report(study, options.output, options.x))


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = _Parser(prog=PROGRAM, description="Tables and figures from gemmscale's result files.")
    parser.add_argument("--version", action="version", version=f"{PROGRAM} {VERSION}")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(
        name: str, run: Callable[[argparse.Namespace], None], purpose: str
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

    report = command("report", _report, "write a page with scaling figures, and print its path")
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
    export = command("export", _export, "write CSV to standard output")
    export.add_argument(
        "--what",
        type=str.lower,
        choices=tuple(EXPORTS),
        default="summary",
        help="a line per case, or per case and rank (default: summary)",
    )

    # With subcommands, argparse leaves over the paths that follow an option.
    options, rest = parser.parse_known_args(argv)
    if unknown := [word for word in rest if word.startswith("-")]:
        commands.choices[options.command].error(f"unknown option {unknown[0]}")
    options.paths += rest
    return options


def _rank_count(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 2**31:
        raise argparse.ArgumentTypeError(f"{text!r} is not a rank count")
    return int(text)


def _discard_stdout() -> None:
    """Keep Python's flush at exit from failing again on what could not be written."""
    with suppress(io.UnsupportedOperation):  # stdout need not be a real file
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
