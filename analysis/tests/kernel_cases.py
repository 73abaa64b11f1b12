"""Made-up cases of `kernels` and `tune`, in which each rank runs at its share of the full speed."""

import numpy as np

import clusters
from synthetic import case

_UNUSED = dict.fromkeys(("scaling", "transport", "grid", "algorithm", "panel", "extents"))
_UNUSED |= dict.fromkeys(("asked_grid", "asked_algorithm", "asked_panel", "settings"))
_TFLOPS = {"f64": 50, "f32": 40, "tf32": 300, "f16": 600, "bf16": 640, "fp8": 1200}
_ERRORS = {"f32": 2e-7, "tf32": 2e-4, "f16": 2e-4, "bf16": 2e-3, "fp8": 3e-2}
MEMORY, LINK = 2.5e12, 50e9


def kernel(name, speeds, time, *, n=8192, flops=None, moved=4e8, noise=0.0, seed=0, **changes):
    """A case whose call takes `time` at full speed."""
    datasets = changes.pop("datasets", {})
    shape = len(speeds), changes.pop("samples", 9)
    total = (
        time / np.reshape(speeds, (-1, 1)) * np.random.default_rng(seed).lognormal(0, noise, shape)
    )
    row = _UNUSED | {"kind": "kernels", "name": name, "type": "f32", "n": n, "cache": "warm"}
    row |= {"repeats": max(1, min(256, round(5e-3 / time))), "tolerance": 1e-6} | changes
    slowest = float(np.median(total.max(axis=0)))
    said = (f"{key}={row[key]}" for key in ("variant", "type", "n", "batch", "cache") if key in row)
    row |= {"problem": " ".join([name, *said]), "bytes": int(moved), "bandwidth": moved / slowest}
    row |= {"tflops": flops and flops / slowest / 1e12, "intensity": flops and flops / moved}
    return case(len(speeds), samples=total.max(axis=0), **row)[0], {"total_s": total} | datasets


def product(speeds, element="f16", n=8192, name="blas", share=1.0, **changes):
    flops = 2 * n**3
    time = flops / (share * _TFLOPS[element] * 1e12)
    return kernel(name, speeds, time, n=n, flops=flops, moved=8 * n * n, type=element, **changes)


def copy(speeds, n=2**28, variant="device", name="copy", **changes):
    moved, rate = (4 * n, LINK) if "host" in variant else (8 * n, MEMORY)
    return kernel(name, speeds, moved / rate, n=n, moved=moved, variant=variant, **changes)


def precision(speeds, element, **changes):
    error = _ERRORS.get(element)
    own = {"reference": "f64", "reference_ratio": _TFLOPS[element] / _TFLOPS["f64"]}
    own |= {"mean_error": error, "max_error": error and 6 * error}
    return product(speeds, element, 4096, "precision", **own | changes)


def stress(speeds, hot=(), samples=20, **changes):
    """All ranks meet the power cap from the third sample, and `hot` ones overheat half-way."""
    row, datasets = product(speeds, name="stress", samples=samples, repeats=None, **changes)
    rates = 2 * 8192**3 / 1e12 / datasets["total_s"]
    reasons = np.zeros(rates.shape)
    reasons[:, 2:] = 0x4
    reasons[list(hot), samples // 2 :] = 0x44
    heat = np.where(reasons.max(axis=1) > 4, 91.0, 70.0)
    timelines = {
        "elapsed_s": 0.2 * np.arange(1, samples + 1) + 0 * rates,
        "tflops": rates,
        "clock_hz": rates * 2.5e6,
        "power_w": 690 + 0 * rates,
        "temperature_c": heat[:, None] - 30 / np.arange(1, samples + 1),
        "throttle_reasons": reasons,
    }
    datasets |= {f"timeline_{name}": values for name, values in timelines.items()}
    datasets |= {"throttled": 1.0 * (reasons > 0), "throttle_reasons": reasons.max(axis=1)}
    datasets |= {"clock_hz": 1.5e9 * np.asarray(speeds), "temperature_c": heat}
    why = "power-cap" + ",hw-thermal" * bool(hot)
    return row | {"throttled_by": why, "throttled_samples": samples - 2}, datasets


def roofline(cases):
    """The rows that rate these cases, against roofs at the full speed."""
    rows = [row for row, _ in cases if "host" not in (row["variant"] or "")]
    untimed = dict.fromkeys(("time_s", "time_lo_s", "time_hi_s", "iterations", "reference_ratio"))
    base = rows[0] | untimed | {"name": "roofline", "tflops": None, "intensity": None}
    made = [base | {"variant": "memory-roof", "reference": "copy/device", "bandwidth": MEMORY}]
    for element in dict.fromkeys(row["type"] for row in rows if row["tflops"]):
        roof = {"tflops": _TFLOPS[element], "intensity": _TFLOPS[element] * 1e12 / MEMORY}
        roof |= {"variant": "compute-roof", "reference": "blas", "bandwidth": None}
        made.append(base | roof | {"type": element})
    for row in rows:
        memory = row["bandwidth"] / MEMORY
        compute = row["tflops"] / _TFLOPS[row["type"]] if row["tflops"] else 0
        own = {"name": "roofline", "variant": "share", "problem": f"roofline of {row['problem']}"}
        own |= {"reference": "/".join(filter(None, (row["name"], row["variant"])))}
        own |= {"roof_share": max(memory, compute)}
        made.append(row | untimed | own | {"bottleneck": ("memory", "compute")[compute > memory]})
    return [(row, {}) for row in made]


def suite(count, compute=None, memory=None, link=None, **changes):
    """Two cases of each resource, and of two types. Those not given run at the full speed."""
    compute, memory, link = (
        np.ones(count) if one is None else one for one in (compute, memory, link)
    )
    return [
        *(product(compute, one, n, **changes) for one in ("f16", "f64") for n in (4096, 8192)),
        *(copy(memory, n, **changes) for n in (2**26, 2**28)),
        *(copy(link, n, "host-to-device", **changes) for n in (2**24, 2**26)),
    ]


def tuned(ranks, gain, **changes):
    """A row of `tune`, which has the columns of the run that it made last."""
    own = {"kind": "tune", "name": "plan", "note": "grid=2x1", "reference": "default"}
    return case(ranks, 1.0, reference_ratio=gain, **own | changes)[0], {}


def write(path, cases, first=1, per_node=8, **places):
    ranks = cases[0][0]["ranks"]
    places = {"pci": [f"0000:{0x18 + rank % per_node:02x}:00.0" for rank in range(ranks)]} | places
    return clusters.write(path, cases, per_node=per_node, first=first, places=places)
