"""Made-up clusters: result files whose ranks have hosts, local rates and probed links."""

import h5py
import numpy as np

import synthetic

TFLOPS, BETWEEN, WITHIN = 50.0, 25e9, 200e9


def gemm(speeds, *, rng=None, noise=0.0, iterations=9, datasets=None, **changes):
    """A case in which each rank multiplies at its share of the full speed."""
    rng = rng or np.random.default_rng(0)
    speeds = np.asarray(speeds, dtype=float)
    compute = rng.lognormal(0, noise, (len(speeds), iterations)) / speeds[:, None]
    local = TFLOPS * speeds * rng.lognormal(0, noise, len(speeds))
    measured = {"compute_s": compute, "pack_s": 0 * compute, "local_tflops": local}
    row = {"compute_only_s": 1 / speeds.min(), "comm_only_s": 0.1, "local_tflops": np.median(local)}
    samples = compute.max(axis=0)
    datasets = measured | (datasets or {})
    return synthetic.case(len(speeds), samples=samples, datasets=datasets, **row | changes)


def rates(ranks, per_node=1, *, rng=None, noise=0.0):
    """Bandwidths by receiver, then sender."""
    node = np.arange(ranks) // per_node
    matrix = np.where(node[:, None] == node, WITHIN, BETWEEN)
    if noise:
        matrix *= rng.lognormal(0, noise, matrix.shape)
    np.fill_diagonal(matrix, np.nan)
    return matrix


def matrix_case(matrix, **changes):
    """The `world` row of `links matrix`."""
    unknown = dict.fromkeys(("scaling", "tflops", "time_s", "extents", "grid", "algorithm"))
    row = {"kind": "links", "name": "matrix", "operation": "matrix", "group": "world"}
    row |= {"problem": "matrix group=world bytes=16777216", "bytes": 2**24}
    row |= {"bandwidth": np.nanmin(matrix)}
    return synthetic.case(len(matrix), 1, **unknown | row | changes)[0], {"matrix": matrix}


def write(path, cases, *, per_node=1, first=1, probe=None, latency=5e-6, places=None, **attributes):
    """One launch on the hosts from n`first` on. The probe samples the matrix `probe`."""
    count = cases[0][0]["ranks"]
    nodes = {"nodes": -(-count // per_node)}
    synthetic.write(path, [(row | nodes, datasets) for row, datasets in cases], **attributes)
    ranks = np.arange(count)
    hosts = [f"n{first + rank // per_node:02d}" for rank in ranks]
    places = {
        "host": hosts,
        "gpu_uuid": [f"GPU-{host}-{rank % per_node}" for rank, host in enumerate(hosts)],
        "gpu_name": ["Test GPU"] * count,
    } | (places or {})
    with h5py.File(path, "a") as file:
        for name, values in places.items():
            del file["ranks"][name]
            file["ranks"].create_dataset(name, data=values, dtype=h5py.string_dtype())
        if probe is not None:
            step, half = max(2, per_node), 2 ** int(np.log2(count - 1))
            peers = ranks[:, None] ^ np.array(sorted({1, step, 2 * step, half}))
            missing = np.where(peers < count, 1, np.nan)
            file["ranks/probe_peer"] = peers * missing
            file["ranks/probe_bandwidth"] = probe[ranks[:, None], peers % count] * missing
            file["ranks/probe_latency_s"] = latency * missing
    return path


def speeds(ranks, slow=(), share=0.7):
    """Full speed but for the `slow` ranks."""
    return np.where(np.isin(np.arange(ranks), slow), share, 1.0)


def months(folder, **changes):
    """Four nodes in December, January and March. By then n03 is slow, and n02 sends slowly."""
    for date, share in (("2024-12-30", 1), ("2025-01-05", 1), ("2025-03-01", 0.7)):
        probe = rates(4)
        probe[:, 1] *= 1 if share == 1 else 0.2
        cases = [gemm(speeds(4, [2], share), **changes)]
        write(folder / f"{date}.h5", cases, probe=probe, started=f"{date}T12:00:00Z")
    return folder
