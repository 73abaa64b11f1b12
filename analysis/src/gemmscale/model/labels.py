"""Words for series and numbers: what a set of series shares, and what tells each apart."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from gemmscale.io import fields, kinds
from gemmscale.io.columns import Record, to_records
from gemmscale.messages import InputError
from gemmscale.model import names
from gemmscale.model.scaling import IMPORTED, MEASURED, PREDICTED, REPLAY, SERIES_KEY, SHARED_GPU

SEPARATOR = " · "
SCOPE = "scope"  # the topic of what a suite's total covers

_MULTIPLIED_IN_F32 = ("tf32", "f16", "bf16", "fp8")  # on the host
_SCOPE = re.compile(r"\bscope=([a-z]\S*)")
_SCOPE_IN_WORDS = str.maketrans({"-": " ", ",": ", ", "+": " and "})
_CUBE = re.compile(r"m=(\d+),n=\1,k=\1")
DEVICES = {"host": "CPU run", "cuda": "GPU run"}
SCALINGS = {
    "strong": "strong scaling",
    "weak": "weak (same memory per rank)",
    "weak-work": "weak-work (same flops per rank)",
}
_MODES = {
    MEASURED: MEASURED,
    SHARED_GPU: MEASURED,
    PREDICTED: PREDICTED,
    REPLAY: "replayed",
    IMPORTED: "imported from logs",
}
_RATES = {fields.CALIBRATED: "calibrated", fields.TYPICAL: "UNCALIBRATED (typical rates)"}
# Topics and phrases that go without saying, as long as every series has them.
_DEFAULTS = {
    ("kind", "gemm"),
    ("expr", "mk,kn->mn"),
    ("op=", "op=NN"),
    ("batch=", "batch=1"),
    ("alpha=", "alpha=1"),
    ("beta=", "beta=0"),
    ("grow", "growing m,n,k"),
    ("engine", f"engine {kinds.OWN_ENGINE}"),
    ("interconnect", "interconnect default"),
    ("asked_algorithm", "algorithm auto"),
    ("asked_panel", "panel auto"),
    ("asked_strategy", "strategy auto"),
    ("tuning", "untuned"),
    ("settings", "message-size=1048576"),  # on GPUs
    ("settings", "message-size=262144"),  # on the host
    ("mode", MEASURED),
}


@dataclass(frozen=True)
class Labels:
    """The description of some families of series."""

    shared_phrases: list[str]
    own_phrases: dict[int, list[str]]  # by family; none if there is only one
    differing: list[str]  # the names of what differs

    @property
    def shared(self) -> str:
        return join(self.shared_phrases)

    def __add__(self, more: "Labels") -> "Labels":
        own = {family: said + more.own_phrases[family] for family, said in self.own_phrases.items()}
        return Labels(
            self.shared_phrases + more.shared_phrases, own, self.differing + more.differing
        )

    @cached_property
    def own(self) -> dict[int, str]:
        return {family: join(phrases) for family, phrases in self.own_phrases.items()}


def describe(points: pd.DataFrame) -> Labels:
    """Split the descriptions of the families among `points` into shared and own parts."""
    families = to_records(points.drop_duplicates("family")[["family", *SERIES_KEY]])
    return contrast({family["family"]: series_phrases(family) for family in families})


def contrast(phrases: Mapping[int, Mapping[str, str | None]]) -> Labels:
    """Split some descriptions, each a phrase per topic, into shared and own parts, renamed."""
    topics = dict.fromkeys(topic for family in phrases.values() for topic in family)
    seen = {topic: {family.get(topic) for family in phrases.values()} for topic in topics}
    differing = [topic for topic in topics if len(seen[topic]) > 1]
    common = {topic: seen[topic].pop() for topic in topics if topic not in differing}
    said = Labels(
        [text for topic, text in common.items() if text and (topic, text) not in _DEFAULTS],
        {key: [*filter(None, map(family.get, differing))] for key, family in phrases.items()},
        [topic.rstrip("=") for topic in differing],
    )
    own = {family: renamed(some) for family, some in said.own_phrases.items()}
    new = Labels(list(map(names.shown, said.shared_phrases)), own, said.differing)
    if len(set(new.own.values())) < len(set(said.own.values())):
        raise InputError("--label gives two series of one figure or table the same name")
    return new


def renamed(phrases: list[str]) -> list[str]:
    """The new name for a series' whole label, or else its phrases with theirs."""
    whole = join(phrases)
    new = names.shown(whole) if len(phrases) > 1 else whole
    return [new] if new != whole else list(map(names.shown, phrases))


def within(text: str) -> str:
    """A label of several phrases, with each renamed."""
    return join(map(names.shown, text.split(SEPARATOR)))


def join(phrases: Iterable[str | None]) -> str:
    """Those of the phrases that say something, as one label."""
    return SEPARATOR.join(filter(None, phrases))


def count(number: int, noun: str) -> str:
    """`1 rank`, `2 ranks`."""
    return f"{number} {noun}" + ("" if number == 1 else "s")


def job(row: Record, ranks: int | None = None) -> str:
    """The row's rank count, or another. Ranks are GPUs only where each had one to itself."""
    own = row["device"] == "cuda" and row["mode"] in (MEASURED, PREDICTED)
    return count(ranks or row["ranks"], "GPU" if own else "rank")


def job_on_nodes(row: Record) -> str:
    """The row's rank count, with its node count if it has several ranks."""
    spread = row["ranks"] > 1 and row["nodes"]
    return f"{job(row)} on {count(row['nodes'], 'node')}" if spread else job(row)


def mode(name: str | None) -> str:
    """How a row came about, as an adjective."""
    return _MODES.get(name or "", f"{name or 'unknown mode'} (not measured)")


def emulated(row: Record) -> bool:
    """Whether the host multiplies the row's type in f32, so that a rate is not that type's."""
    return row["device"] == "host" and row["type"] in _MULTIPLIED_IN_F32


def extents(text: str) -> str:
    """Extents, shortened where they make a cube."""
    cube = _CUBE.fullmatch(text)
    return f"m=n=k={cube[1]}" if cube else text


def rate_unit(tflops: float) -> tuple[float, str]:
    """The factor from TFLOP/s to a unit that suits this rate, and the unit's name."""
    if tflops >= 1:
        return 1, "TFLOP/s"
    return (1e3, "GFLOP/s") if tflops >= 1e-3 else (1e6, "MFLOP/s")


def rate(tflops: float) -> str:
    """A rate with its unit."""
    factor, unit = rate_unit(tflops)
    return f"{significant(tflops * factor)} {unit}"


def time_unit(seconds: float) -> tuple[float, str]:
    """The factor from seconds to a unit that suits this time, and the unit's name."""
    if seconds >= 1:
        return 1, "s"
    return (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")


def binary_size(size: int) -> str:
    """`512`, `4Ki`, `1Mi`: bytes as the command line takes them."""
    for power, suffix in ((40, "Ti"), (30, "Gi"), (20, "Mi"), (10, "Ki")):
        if size >= 2**power:
            return significant(size / 2**power, 3 if size % 2**power else 6) + suffix
    return str(size)


def significant(value: float, digits: int = 4) -> str:
    """A number rounded to `digits` figures, without an exponent unless it is extreme."""
    return f"{float(f'{value:.{digits}g}'):.12g}"


def series_phrases(series: Record) -> dict[str, str | None]:
    """A phrase per topic. Series whose keys differ always differ in some phrase."""

    def worded(column: str, pattern: str) -> str | None:
        return None if series[column] is None else pattern.format(series[column])

    def counted(column: str, pattern: str, noun: str) -> str | None:
        return None if series[column] is None else pattern.format(count(series[column], noun))

    def looked_up(column: str, words: Mapping[str, str]) -> str | None:
        return words.get(series[column], worded(column, column + " {}"))

    hardware = series["device_name"]
    nameless = "no particular hardware" if series["mode"] == PREDICTED else "unknown hardware"
    device, system = looked_up("device", DEVICES), worded("system", "system {}")
    source = fields.rates(series["rates"]).source
    if source.startswith((fields.TYPICAL, fields.MACHINE)):  # nothing ran, there or anywhere
        device = device and device.replace(" run", "s")
    if source == fields.TYPICAL:
        system = worded("system", "planned on {}")
    settings = fields.settings(series["settings"])
    is_total = series["kind"] == kinds.TOTAL
    name = None if series["name"] == series["kind"] else worded("name", "name {}")
    return {
        "scaling": looked_up("scaling", SCALINGS),
        "mode": mode(series["mode"]),
        "rates": _rates(series),
        "device": device,
        "device_name": {None: nameless, "mixed": "mixed hardware"}.get(hardware, hardware),
        "threads": counted("threads", "{} per rank", "thread"),
        "system": system,
        "kind": None if is_total else series["kind"],
        "name": worded("name", "workload {}") if is_total else name,
        "type": worded("type", "{} (multiplied in f32)" if emulated(series) else "{}"),
        **(option_phrases(series) if is_total else _problem_phrases(series)),
        "pattern": worded("pattern", "pattern {}"),
        "engine": worded("engine", "engine {}"),
        "weak_base": counted("weak_base", "sizes given for {}", "rank"),
        "grow": worded("grow", "growing {}"),
        "transport": worded("transport", "transport {}"),
        "interconnect": worded("interconnect", "interconnect {}"),
        "asked_algorithm": worded("asked_algorithm", "algorithm {}"),
        "asked_panel": worded("asked_panel", "panel {}"),
        "asked_strategy": worded("asked_strategy", "strategy {}"),
        "tuning": "tuned" if settings.tuned else "untuned",
        "settings": " ".join(word for word in settings.words if word != fields.CTAS_AUTO) or None,
    }


def _rates(series: Record) -> str | None:
    if series["rates"] is None:
        return "unknown rates" if series["mode"] == PREDICTED else None
    source, assumed, overrides, imported = fields.rates(series["rates"])
    said = _RATES.get(source, f"rates of {source}")
    if assumed:
        said = "UNCALIBRATED GEMM" if "typical GEMM" in assumed else said
        said += f", assuming {' and '.join(assumed)}"
    said += ", links from imported logs" * imported
    return said + f", what if {', '.join(overrides)}" * bool(overrides)


def option_phrases(total: Record) -> dict[str, str]:
    """A total's named sizes and other options, which are its `problem`, each on its own."""
    options = total["problem"] or ""
    found = _SCOPE.search(options)
    scope = {SCOPE: found[1].translate(_SCOPE_IN_WORDS)} if found else {}
    return scope | {word.partition("=")[0] + "=": word for word in _SCOPE.sub("", options).split()}


def _problem_phrases(series: Record) -> dict[str, str]:
    """Take `problem` apart, so that a legend can name just the part that differs."""
    problem, element_type = series["problem"] or "unknown problem", series["type"]
    parts = fields.problem(problem)
    if "->" not in parts.subject or str(parts) != problem:
        return {"problem": problem}
    phrases = {"expr": parts.subject, "extents": extents(parts.extents)}
    for name, value in parts.options.items():
        if name not in ("type", "out_type") or value != element_type:
            phrases[name + "="] = f"{value} output" if name == "out_type" else f"{name}={value}"
    return phrases
