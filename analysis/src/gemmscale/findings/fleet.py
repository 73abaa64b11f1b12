"""The devices that the kernels show to be off from their peers, with their telemetry."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from gemmscale.findings import words
from gemmscale.findings.finding import Finding
from gemmscale.findings.inputs import Survey, ranks_of
from gemmscale.findings.verdict import Verdict
from gemmscale.io import reader
from gemmscale.io.columns import Record, Samples, to_records
from gemmscale.model import kernels
from gemmscale.model.fleet import FEWEST_TO_NAME, Contest, Fleet
from gemmscale.model.labels import count, rate
from gemmscale.model.throttling import reasons

_SENSORS = ("clock_hz", "temperature_c", "power_w")

Loss = tuple[float, Contest]  # a share of the typical rate, and where


def judge(fleet: Fleet, survey: Survey) -> Verdict:
    """Name those that are off. Of two devices, say only that they differ."""
    standings = to_records(fleet.standings)
    off = [one for one in standings if one["off"]]
    found = [_blame(fleet, survey.study.results, off)] if off else []
    pairs = [one for one in standings if one["consistent"] and one["peers"] + 1 < FEWEST_TO_NAME]
    found += [_differ(fleet, pairs)] if pairs else []

    guilty = sorted({one["device"] for one in off})
    decisive = [one for one in fleet.contests if len(one.devices) >= FEWEST_TO_NAME]
    compared = {index for one in decisive for index in one.rows}
    lost = {i for one in decisive if np.isin(one.devices[one.slow], guilty).any() for i in one.rows}
    numbers = {device: number for number, device in enumerate(survey.devices)}
    return Verdict(
        found,
        [numbers[fleet.devices[device]] for device in guilty],
        [case for case in survey.cases if case.index in lost],
        len({one["device"] for one in standings if one["peers"] + 1 >= FEWEST_TO_NAME}),
        [case for case in survey.cases if case.index in compared],
    )


def joined(survey: Survey, gemm: Verdict, suite: Verdict) -> Verdict:
    """One verdict on the devices, whichever of the products and the kernels shows them slow."""
    culprits = sorted({*gemm.culprits, *suite.culprits})
    names = {survey.devices[device].name for device in gemm.culprits}
    blames, rest = [], []
    for one in gemm.findings + suite.findings:
        if one.kind == "slow-device":
            blames.append(one)
        # The products have already told which of two that differ is the odd one.
        elif one.kind != "uneven-devices" or not all(
            pair["devices"][0] in names for pair in one.evidence["pairs"]
        ):
            rest.append(one)
    cases = gemm.cases + suite.cases
    if len(blames) > 1:
        hosts, (file, ranks) = survey.hosts(culprits), ranks_of(culprits, cases)
        some = "1 device is" if len(culprits) == 1 else f"{len(culprits)} devices are"
        evidence = blames[0].evidence | {"ranks_in": file}
        evidence["devices"] = [device for one in blames for device in one.evidence["devices"]]
        details = [line for one in blames for line in (one.text, *one.details)]
        text = f"{some} slow, on {words.hosts(hosts)}."
        blames = [Finding("slow-device", text, ranks, hosts, "fault", evidence, details)]
    return Verdict(blames + rest, culprits, cases, max(gemm.judged, suite.judged))


def _losses(fleet: Fleet, standing: Record) -> list[Loss]:
    """The comparisons in which a device was slow at a resource, the worst first."""
    lost = []
    for contest in fleet.contests:
        if contest.resource == standing["resource"]:
            at = np.flatnonzero(contest.slow & (contest.devices == standing["device"]))
            lost += [(float(share), contest) for share in contest.shares[at]]
    return sorted(lost, key=lambda loss: loss[0])


def _kernels(losses: Iterable[Loss]) -> list[str]:
    return list(dict.fromkeys(contest.row["name"] for _, contest in losses))


def _rate(contest: Contest, share: float = 1) -> str:
    return (rate if contest.row["tflops"] else kernels.bandwidth)(share * contest.typical)


def _blame(fleet: Fleet, results: reader.Results, off: list[Record]) -> Finding:
    by_device: dict[int, list[Record]] = defaultdict(list)
    for standing in sorted(off, key=lambda one: one["slow_share"]):
        by_device[standing["device"]].append(standing)
    sentences, listed = [], []
    for device, standings in list(by_device.items())[: words.LISTED]:
        parts = []
        for standing in standings:
            losses = _losses(fleet, standing)
            share, contest = losses[len(losses) // 2]
            sensors = _telemetry(fleet, results, contest, device)
            parts.append(
                f"{standing['resource']} at {words.percent(standing['slow_share'])}, slow in "
                f"{len(losses)} of {count(standing['comparisons'], 'comparison')} "
                f"({', '.join(_kernels(losses))})"
            )
            if standing is standings[0]:
                example = (
                    f"In {contest.row['problem']}: {_rate(contest, share)} against "
                    f"{_rate(contest)} for its {count(len(contest.devices) - 1, 'peer')}"
                    f"{_readings(sensors)}."
                )
            listed.append(
                fleet.devices[device]._asdict()
                | {name: standing[name] for name in ("pci", "resource", "slow_in", "comparisons")}
                | {"share": standing["slow_share"], "peers": standing["peers"]}
                | {"kernels": _kernels(losses), "problem": contest.row["problem"]}
                | sensors
            )
        sentences.append(f"{fleet.label(device)}: {'; '.join(parts)}. {example}")

    culprits = np.fromiter(by_device, dtype=np.intp)
    held = {
        file: np.flatnonzero(np.isin(launch.devices, culprits)).tolist()
        for file, launch in fleet.launches.items()
    }
    file = max(held, key=lambda name: len(held[name]))
    hosts = sorted({one["host"] for one in off})
    worst = next(iter(by_device.values()))[0]
    noun = "GPU" if all(one["on_gpu"] for one in off) else "device"
    are, their, which = ("is", "its", "It") if len(culprits) == 1 else ("are", "their", "The worst")
    text = (
        f"The kernels show that {count(len(culprits), noun)} {are} slower than {their} peers, on "
        f"{words.hosts(hosts)}. {which} has {words.percent(worst['slow_share'])} of its peers' "
        f"rate in {worst['resource']}."
    )
    evidence = {"ranks_in": file, "devices": listed}
    details = words.details(sentences, len(culprits))
    return Finding("slow-device", text, held[file], hosts, "fault", evidence, details)


def _telemetry(fleet: Fleet, results: reader.Results, contest: Contest, device: int) -> Record:
    """The device's readings in this case, and the median of some of its peers'."""
    launches = {index: fleet.launches[row["file"]] for index, row in contest.rows.items()}
    own = next(index for index, launch in launches.items() if device in launch.devices)
    rank = int(np.flatnonzero(launches[own].devices == device)[0])
    # Each launch is a file to open, so a few stand for all.
    others = list(launches)[:: len(launches) // 4 + 1]
    rows = results.rows.loc[sorted({own, *others})]
    stored = reader.read_datasets(results, rows, (*_SENSORS, "throttle_reasons"), lambda all_: all_)

    def values(index: int, name: str) -> Samples:
        array, shape = stored.get(index, {}).get(name), launches[index].devices.shape
        return array if array is not None and array.shape == shape else np.full(shape, np.nan)

    found: Record = {"file": contest.rows[own]["file"], "case": contest.rows[own]["case"]}
    found["rank"] = rank
    sound = contest.devices[~contest.slow]
    for name in _SENSORS:
        mine = float(values(own, name)[rank])
        theirs = np.concatenate(
            [values(index, name)[np.isin(launches[index].devices, sound)] for index in rows.index]
        )
        theirs = theirs[np.isfinite(theirs)]
        found[name] = mine if np.isfinite(mine) else None
        found[f"peers_{name}"] = float(np.median(theirs)) if theirs.size else None
    bits = values(own, "throttle_reasons")[rank]
    return found | {"throttled_by": reasons(int(bits)) if np.isfinite(bits) else None}


def _readings(sensors: Record) -> str:
    said = []
    for name, factor, unit in (("clock_hz", 1e-6, "MHz"), ("temperature_c", 1, "°C")):
        own, theirs = sensors[name], sensors[f"peers_{name}"]
        if own is not None:
            against = "" if theirs is None else f" against {theirs * factor:.0f}"
            said.append(f"{own * factor:.0f} {unit}{against}")
    if (why := sensors["throttled_by"]) is not None:
        said.append(f"throttled ({', '.join(why)})" if why else "not throttled")
    return "".join(f"; {part}" for part in said)


def _differ(fleet: Fleet, standings: list[Record]) -> Finding:
    lines, listed = [], []
    for standing in sorted(standings, key=lambda one: one["slow_share"])[: words.LISTED]:
        losses = _losses(fleet, standing)
        share, contest = losses[len(losses) // 2]
        both = [standing["device"], *contest.devices[~contest.slow].tolist()]
        lines.append(
            f"{standing['resource'].capitalize()} ({', '.join(_kernels(losses))}). In "
            f"{contest.row['problem']}: {_rate(contest, share)} on {fleet.label(both[0])}; "
            f"{_rate(contest)} on {fleet.label(both[1])}."
        )
        listed.append(
            {"resource": standing["resource"], "share": standing["slow_share"]}
            | {"devices": [fleet.devices[device].name for device in both]}
            | {"cases": words.origins(list(contest.rows.values()))}
        )
    text = (
        "Two devices of one model differ in the kernels. It takes a third to tell which of them is "
        "the odd one."
    )
    details = words.details(lines, len(standings))
    return Finding("uneven-devices", text, [], [], "warning", {"pairs": listed}, details)
