"""A comparison's ratio against the size of the problem or message, with the numbers on it."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from gemmscale.figures.draw import axes as scales
from gemmscale.figures.draw import bars, doubts, lines, text, words
from gemmscale.figures.draw.marks import floats
from gemmscale.figures.draw.plot import Drawing, Key, Panel, Plot, Room
from gemmscale.figures.draw.style import BARS, LINES
from gemmscale.figures.rows import Rows
from gemmscale.findings import Finding, engines, gains, overlap
from gemmscale.io import kinds
from gemmscale.io.columns import Samples, to_records
from gemmscale.model import kernels, labels, link_cases, names
from gemmscale.model.scaling import PREDICTED, number

_PANELS, _BARS = 6, 12
_LONGEST_NAME = 18  # of a bar, in units of the font's size
_VALUE_HEIGHT = 1.6  # how far a value's text reaches above its bar, in the same units
_EQUAL: dict[str, Any] = {"color": "0.3", "linestyle": ":"}
_CLEAR, _UNCLEAR = 0, 2  # of BARS
_SIZES = re.compile(r"[\w=]+=\d+(,\w+=\d+)*")
_OF_CSV = ["kind", "name", "type", "problem", "extents", "operation", "bytes", "ranks", "mode"]


class _Scale(NamedTuple):
    label: str
    most: float


def comparison(rows: Rows, x: str) -> Drawing:
    """A picture for each finding that compares two sides."""
    plots, omissions = [], []
    for finding in rows.findings(*gains.KINDS):
        plots.append(_plot(rows, finding))
        rule = "the one that the sentence names, the least and the largest ratio, then the first"
        total = finding.evidence["problem_count"]
        omissions += words.left_out(len(plots[-1].data), total, "problems", rule)
    return Drawing(plots, omissions)


def _plot(rows: Rows, finding: Finding) -> Plot:
    found, of_links = finding.evidence, finding.kind == gains.LINKS
    sides, compared = gains.side_names(found), found["compared"]
    problems = pd.DataFrame(found["problems"]).astype({"low": float, "high": float})
    cases = problems["cases"].explode()
    both = rows.at(list(cases)).set_axis(cases.index)
    # A problem's first row is of the first side, and its last of the other.
    points, others = (both[~both.index.duplicated(keep)] for keep in ("first", "last"))
    of_kernels = bool(points["kind"].isin([kinds.KERNELS]).all())
    of_panel = ["name", "variant"] if of_kernels else ["scaling", "type", "ranks"]
    of_overlap = finding.kind == gains.OVERLAP
    of_panel = list(overlap.CURVE) if of_overlap else of_panel
    line = number(points, ["operation"] if of_links else of_panel)
    kept = (line < _PANELS) & (of_links | (line.groupby(line).cumcount() < _BARS))
    points, others, line = points[kept], others[kept], line[kept]

    both = both.assign(doubts=doubts.of_times(both["doubts"])).reset_index(names="point")
    table = points[_OF_CSV].assign(
        side=found["sides"][0],
        other_side=found["sides"][1],
        quantity="speed ratio",
        unit="",
        value=problems["time_ratio"],
        low=problems["low"],
        high=problems["high"],
        clear=problems["clear"],
    )
    table = table.join(doubts.of_repeats(both, both["point"]))

    said = _of_kernels(points, others) if of_kernels else _describe(points, others, compared)
    if of_overlap:
        sides = ["overlap", "no overlap"]
    subject, own = said.shared, _on_both_sides(said, list(points.index))
    label = f"Speed of {sides[0]} relative to {sides[1]}"
    # One wild interval must not flatten the rest.
    most = min(np.nanmax(table[["value", "high"]].to_numpy(float)), 1.5 * table["value"].max())
    scale = _Scale(label, max(1, most))
    panels = []
    for place, part in table.groupby(line):
        phrases = [own[one] for one in part.index]
        common = [phrase for phrase in phrases[0] if all(phrase in one for one in phrases)]
        if of_links:
            heading = labels.join([part["operation"].iloc[0], *common])
            panel = _panel(part.sort_values("bytes"), (), scale, heading, place == 0)
        else:
            work = points["tflops"].fillna(points["bandwidth"]) * points["time_s"]
            part = part.loc[work[part.index].sort_values(kind="stable").index]
            slots = _slots(points.loc[part.index], own, common)
            common = [phrase for phrase in common if phrase not in slots]
            slots, constant = _without_constant_sizes(slots)
            heading = labels.join([*common, constant])
            panel = _panel(part, slots, scale, heading, place == 0)
        panels.append(panel)

    predicted = found.get("mode") == PREDICTED
    notes = [
        "The ratio is of the model's times."
        if predicted
        else "The ratio is of the median times; error bars are about 95% intervals.",
        *(["Each side's fastest set-up counts."] * (compared in ("system", "engine"))),
        *(["A launch's time is that of its slowest device."] * of_kernels),
    ]
    return Plot(
        words.titled("What overlap gains", points)
        if of_overlap
        else f"{sides[0]} against {sides[1]}",
        subject,
        panels,
        notes,
        [gains.OF_COMPUTE] * bool(found.get("in_multiplies"))
        + words.emulation(both)
        + [words.PREDICTION] * predicted,
        height=14,
        wide=not of_links and int(line.value_counts().max()) > _BARS / 2,
        message=found.get("sentence") or gains.sentence(found),
    )


def _describe(points: pd.DataFrame, others: pd.DataFrame, compared: str) -> labels.Labels:
    """What all rows share, and what tells each apart; those of `points` are numbered first."""
    both = pd.concat([points, others], ignore_index=True)
    both = both.assign(family=both.index)
    unsaid = ["settings", "tuning"] if compared == gains.OVERLAP else [compared]
    if compared == gains.OVERLAP and both["asked_transport"].isin(["auto"]).all():
        unsaid.append("transport")  # `auto` takes copy engines only for overlap, at some sizes
    unsaid += [*engines.WAYS, "tuning"] * (compared == gains.ENGINE)
    setup, each = words.describe(both, [*unsaid, "type"]), words.rank_name(both)
    cases = {
        row["family"]: {
            "case": link_cases.manner(row) if row["kind"] == "links" else row["type"],
            "ranks": labels.count(row["ranks"], each),
            "nodes": labels.count(row["nodes"], "node") if row["nodes"] else None,
        }
        for row in to_records(both)
    }
    return setup + labels.contrast(cases)


def _of_kernels(points: pd.DataFrame, others: pd.DataFrame) -> labels.Labels:
    """As `_describe`. The size is always said, so that every bar has one."""
    rows = dict(enumerate(to_records(points) + to_records(others)))
    said = kernels.describe(rows, ("name", "variant", "type", "batch", "cache"))
    sizes = {at: [f"n={row['n']}"] * bool(row["n"]) for at, row in rows.items()}
    return said + labels.Labels(["kernels of one device"], sizes, [])


def _on_both_sides(said: labels.Labels, problems: list[int]) -> dict[int, list[str]]:
    """What tells each problem apart, as far as it holds for both sides."""
    phrases = said.own_phrases
    return {
        index: [phrase for phrase in phrases[at] if phrase in phrases[at + len(problems)]]
        for at, index in enumerate(problems)
    }


def _slots(points: pd.DataFrame, own: dict[int, list[str]], common: list[str]) -> list[str]:
    """What tells each bar from its neighbours, or else its size. Terms go by their names."""
    named = points["name"].where(points["name"] != points["kind"])
    if points["workload"].notna().all() and named.nunique() == len(points) > 1:
        return [names.shown(name, "name") for name in named]
    return [
        labels.join(phrase for phrase in own[index] if phrase not in common)
        or labels.extents(row["extents"] or f"n={row['n']}")
        for index, row in zip(points.index, to_records(points[["extents", "n"]]), strict=True)
    ]


def _without_constant_sizes(slots: list[str]) -> tuple[list[str], str]:
    """The slots, less the sizes that they all have; and those sizes."""
    if len(set(slots)) < 2 or not all(map(_SIZES.fullmatch, slots)):
        return slots, ""
    sizes = [
        [
            f"{name}={size.rpartition('=')[2]}"
            for size in slot.split(",")
            for name in size.split("=")[:-1]
        ]
        for slot in slots
    ]
    constant = [size for size in sizes[0] if all(size in one for one in sizes)]
    rest = [",".join(size for size in one if size not in constant) for one in sizes]
    return (list(map(labels.extents, rest)), ",".join(constant)) if all(rest) else (slots, "")


def _ticks(slots: Sequence[str]) -> tuple[str, list[str]]:
    """The axis' label and its ticks. A size that alone tells the slots apart is named once."""
    name = slots[0].rpartition("=")[0]
    values = [slot.removeprefix(f"{name}=") for slot in slots]
    if re.fullmatch(r"[\w=]+", name) and all(value.isdigit() for value in values):
        return f"Problem size {name.replace('=', ' = ')}", values
    return "Problem", [text.shorten(slot, _LONGEST_NAME) for slot in slots]


def _panel(
    table: pd.DataFrame, slots: Sequence[str], y_axis: _Scale, heading: str, leads: bool
) -> Panel:
    """Bars in these slots, or without any, a line over the size of the messages."""
    y, clear = floats(table["value"]), table["clear"].to_numpy(dtype=bool)
    x = np.arange(len(y), dtype=np.float64) if slots else floats(table["bytes"])
    tops = np.fmin(np.fmax(y, floats(table["high"])), y_axis.most)
    unclear = BARS[_UNCLEAR] if slots else LINES[0] | {"linestyle": "", "mfc": "white"}
    keys = [Key("equally fast", _EQUAL, guide=True)]
    keys += [Key("no clear difference", unclear, guide=True)] * (not clear.all())

    def draw(axes: Axes, room: Room) -> None:
        scale = room.style.scale
        axes.axhline(1, **_EQUAL, linewidth=0.9 * scale, zorder=2, gid="equal")
        if slots:
            for look, own in (_CLEAR, clear), (_UNCLEAR, ~clear):
                bars.draw_bars(axes, x[own], min(0.6, 0.2 * len(x) + 0.1), 0 * y[own], y[own], look)
            scales.slot_axis(axes, room, *_ticks(slots))
        else:
            axes.plot(x, y, **LINES[0], clip_on=False, gid="series")
            axes.plot(x[~clear], y[~clear], **unclear, clip_on=False, zorder=3, gid="hollow")
            sizes = {int(size): labels.binary_size(int(size)) for size in x}
            scales.count_axis(axes, room, "Message size (bytes)", sizes)
        lines.draw_intervals(axes, x, table, "black" if slots else LINES[0]["color"], scale)
        doubts.draw_rings(axes, x, y, table, scale, on_bars=bool(slots))
        scales.zero_axis(axes, room, y_axis.label, top=1.18 * y_axis.most)
        _write_values(axes, room, x, y, tops)

    data = table.assign(label=list(slots) or heading)
    return Panel(data, draw, keys=keys, heading=heading, alone="single" * leads)


def _write_values(axes: Axes, room: Room, x: Samples, y: Samples, heights: Samples) -> None:
    """As many as there is room for: the two ends and the extremes first."""
    # A value just under the line of equal speed stands above that line.
    near = (heights < 1) & (heights > 1 - _VALUE_HEIGHT * axes.get_ylim()[1] / room.height)
    heights = np.where(near, 1, heights)
    shares = (axes.transScale + axes.transLimits).transform(np.column_stack([x, heights]))
    places = shares * (room.width, room.height)
    said = [f"{labels.significant(value, 3)}×" for value in y]  # noqa: RUF001
    halves = np.array([text.width(one) / 2 for one in said])
    shifts = np.clip(places[:, 0], halves + 0.4, room.width - halves) - places[:, 0]
    places[:, 0] += shifts  # away from the axis, and from the edge
    written: list[int] = []
    first = [len(y) - 1, 0, int(y.argmax()), int(y.argmin())]
    for one in dict.fromkeys([*first, *range(len(y))]):
        apart = np.abs(places[:, 0] - places[one, 0]) - halves[one]
        crossed = places[apart < 0.6, 1].max() > places[one, 1] + 0.3  # by the line, where steep
        crowded = any(apart[other] < halves[other] + 0.6 for other in written)
        if not crowded and (one in first or not crossed):
            written.append(one)
            where, lift = (
                (x[one], heights[one]),
                (shifts[one] * room.style.font, 4.5 * room.style.scale),
            )
            axes.annotate(said[one], where, lift, textcoords="offset points", ha="center")
