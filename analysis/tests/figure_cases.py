"""Made-up cases with the columns and datasets that the figures read."""

import numpy as np

from synthetic import case, problem, study


def product(ranks, time, *, slow=None, iterations=7, per_node=4, **changes):
    """A GEMM that spends 60% in compute and 10% in packs; rank `slow` computes 30% longer."""
    noise = np.random.default_rng(ranks).normal(1, 0.004, (ranks, iterations))
    compute = 0.6 * time * (noise if iterations > 7 else np.ones_like(noise))
    if slow is not None:
        compute[slow] *= 1.3
    pack = np.full_like(compute, 0.1 * time)
    columns = {
        "nodes": -(-ranks // per_node),
        "compute_only_s": 0.7 * time,
        "comm_only_s": 0.5 * time if ranks > 1 else 0.0,
        "bytes_received": 10**9 if ranks > 1 else 0,
    }
    datasets = {"compute_s": compute, "pack_s": pack, "wait_s": time - compute - pack}
    return case(ranks, time, datasets=datasets, **columns | changes)


def sized(n, time, *, k=None, ranks=1, **changes):
    k = k or n
    text = problem(n, changes.get("type", "f32")).replace(f"k={n}", f"k={k}")
    return case(ranks, time, teraflop=2e-12 * n * n * k, problem=text, m=n, n=n, k=k, **changes)


def sweep(folder, series, counts=(1,), width=50, **changes):
    """The files of `gemm -m 1:M -n 1:WIDTH -k 8` on each rank count: a series for every size."""
    cases = []
    for number in range(series):
        m, n = 1 + number // width, 1 + number % width
        extents = f"m={m},n={n},k=8"
        text = problem().replace("m=4096,n=4096,k=4096", extents)
        row = {"m": m, "n": n, "k": 8, "extents": extents, "problem": text, "teraflop": m * n / 1e9}
        cases += [product(ranks, 1e-3 / ranks**0.5, **row | changes) for ranks in counts]
    return study(folder, cases)


def contraction(name, time, strategy, pack, ranks=1, **changes):
    text = f"ab,bc->ac a={len(name)},b=8,c=8 type=f32 out_type=f32 alpha=1 beta=0"
    row = {"kind": "contract", "name": name, "expr": "ab,bc->ac", "problem": text}
    return case(ranks, time, strategy=strategy, pack_s=pack, **row | changes)


def message(ranks, operation, size, time, **changes):
    """A `links` row whose bus bandwidth is 1.5 times its bandwidth."""
    row = _link(operation, size) | {"bandwidth": size / time, "bus_bandwidth": 1.5 * size / time}
    return case(ranks, time, **row | changes)


def matrix(ranks, slow_sender, **changes):
    """Every pair has 20 GB/s and 5 microseconds, but one rank sends at 2 GB/s."""
    rates = np.full((ranks, ranks), 20e9)
    rates[:, slow_sender] = 2e9
    np.fill_diagonal(rates, np.nan)
    datasets = {"matrix": rates, "matrix_latency_s": rates * 0 + 5e-6}
    return case(
        ranks, 1, datasets=datasets, **_link("matrix", 2**24) | {"bandwidth": 2e9} | changes
    )


def _link(operation, size):
    unused = dict.fromkeys(("scaling", "tflops", "grid", "extents", "algorithm", "panel"))
    unused |= dict.fromkeys(("asked_algorithm", "asked_panel", "weak_base", "grow"))
    return unused | {
        "kind": "links",
        "name": operation,
        "operation": operation,
        "group": "world",
        "bytes": size,
        "problem": f"{operation} group=world bytes={size}",
    }
