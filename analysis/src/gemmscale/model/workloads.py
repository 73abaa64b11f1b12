"""Which rows are terms of one workload.

A *pass* is a launch's run through a workload's terms; a launch that was cut short or resumed holds
only a part of one. A name does not identify a workload, since two cases files may have one stem,
so passes are joined only where their terms agree.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from os.path import dirname

import pandas as pd

from gemmscale.io import fields
from gemmscale.io.columns import Record, to_records
from gemmscale.model.scaling import MEASURED, SERIES_KEY, SHARED_GPU

_NAMED = ("workload", "workload_options")
_WHAT = ("name", "problem", "count", "pattern", "scaling")
_HOW = (*(name for name in SERIES_KEY if name != "transport"), "asked_transport", "count")
_WHERE = ("system", "device", "interconnect", "mode", "rates")
# The options that change how the terms run, and leave what they compute alone.
_WAYS = (
    *("transport=", "grid=", "replay=", "algorithm=", "panel=", "strategy=", "overlap="),
    *("reduce-type=", "stages=", "cuda-graph=", "engine=", "block="),
)
_READ = list(dict.fromkeys([*_NAMED, *_HOW, "term", "terms", "ranks", "file"]))


def identify(rows: pd.DataFrame) -> pd.DataFrame:
    """For each row that is a term: its `pass`, its `setup`, and its `definition` of `definitions`.

    The rows of a set-up are one workload, run in one way, on any rank count. Definitions count from
    1 among the different workloads that have one name, and the same sizes and types.
    """
    numbered = (rows["term"] >= 1) & (rows["term"] <= rows["terms"]) & (rows["count"] >= 1)
    is_term = numbered & rows["workload"].notna() & rows["kind"].isin(["gemm", "contract"])
    terms = rows.loc[is_term.fillna(False), _READ]
    lines = to_records(terms)
    last: dict[Hashable, Record] = {}
    for place, line in enumerate(lines):
        launch = tuple(line[name] for name in ("file", *_NAMED, "terms", *_WHERE, "ranks"))
        before = last.get(launch)
        line["pass"] = before["pass"] if before and before["term"] < line["term"] else place
        line["settings"] = fields.settings(line["settings"]).asked
        line["mode"] = MEASURED if line["mode"] == SHARED_GPU else line["mode"]
        options = (line["workload_options"] or "").split()
        line["stated"] = line["workload"], *(one for one in options if not one.startswith(_WAYS))
        last[launch] = line
    contents = join_passes(lines, ("stated", "terms"), _WHAT)
    seen: dict[Hashable, dict[int, int]] = defaultdict(dict)
    for line, content in zip(lines, contents, strict=True):
        rivals = seen[line["stated"]]
        line["definition"] = rivals.setdefault(content, len(rivals) + 1)
    found = {name: [line[name] for line in lines] for name in ("pass", "definition")}
    found["definitions"] = [len(seen[line["stated"]]) for line in lines]
    found["setup"] = join_passes(lines, (*_NAMED, "definition", *_WHERE), _HOW)
    return pd.DataFrame(found, index=terms.index, dtype="int64")


def join_passes(lines: list[Record], alike: Iterable[str], agreeing: Iterable[str]) -> list[int]:
    """A number for each line, which it shares with its pass and with the passes that join that.

    Passes join if they are `alike`, and each term that both have is the same in `agreeing`. A
    term of which none of that is known agrees with any. Passes without a common term, such as the
    parts of a resumed launch, must come from one folder.
    """
    alike, agreeing = list(alike), list(agreeing)
    firsts: dict[int, Record] = {}
    passes: dict[int, dict[int, Hashable]] = defaultdict(dict)
    for line in lines:
        firsts.setdefault(line["pass"], line)
        values = tuple(line[name] for name in agreeing)
        if any(value is not None for value in values):
            passes[line["pass"]][line["term"]] = values
    joined: dict[Hashable, list[tuple[int, dict[int, Hashable], set[str]]]] = defaultdict(list)
    numbers = {}
    for one in sorted(firsts, key=lambda one: -len(passes[one])):
        own, folder = passes[one], dirname(firsts[one]["file"])
        rivals = joined[tuple(firsts[one][name] for name in alike)]
        for number, known, folders in rivals:
            agrees = all(known.get(term, values) == values for term, values in own.items())
            if agrees and (folder in folders or not known.keys().isdisjoint(own)):
                known.update(own)
                folders.add(folder)
                numbers[one] = number
                break
        else:
            rivals.append((one, dict(own), {folder}))
            numbers[one] = one
    return [numbers[line["pass"]] for line in lines]
