"""What a dump must hold, worked out with NumPy alone."""

import h5py
import numpy as np

# Bits of the fraction, and the smallest normal exponent.
FORMATS = {
    "f64": (52, -1022),
    "f32": (23, -126),
    "tf32": (10, -126),
    "f16": (10, -14),
    "bf16": (7, -126),
    "fp8": (3, -6),
}


def rounded(values, type_name):
    bits, least = FORMATS[type_name.removeprefix("c")]
    step = np.ldexp(1.0, np.maximum(np.frexp(values)[1] - 1, least) - bits)
    return np.rint(values / step) * step


def splitmix(key, counters):
    bits = np.uint64(key) + (np.asarray(counters, np.uint64) + 1) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    return bits ^ bits >> np.uint64(31)


def generated(seed, stream, shape, type_name):
    """An input, by the recipe in docs/method.md."""
    key = splitmix(splitmix(seed, [0])[0], [stream])[0]
    is_complex = type_name.startswith("c")
    bits = splitmix(key, np.arange(np.prod(shape, dtype=int) * (1 + is_complex)))
    values = rounded((bits >> np.uint64(11)) * 2.0**-52 - 1, type_name)
    return (values.view(complex) if is_complex else values).reshape(shape)


def apply(op, matrix):
    matrix = matrix if op == "N" else matrix.swapaxes(-1, -2)
    return matrix.conj() if op == "C" else matrix


def check_dump(path, row, alpha=1, beta=0, seed=1):
    """Checks the inputs bit for bit, and C element by element. Returns C."""
    with h5py.File(path) as file:
        dump = {name: file[name][()] for name in file}
    assert sorted(dump) == ["A", "B", "C"] + ["C0"] * (beta != 0)
    m, n, k, op = row["m"], row["n"], row["k"], row["op"]
    batch = () if row["batch"] == 1 else (row["batch"],)
    a = generated(seed, 0, batch + ((m, k) if op[0] == "N" else (k, m)), row["type"])
    b = generated(seed, 1, batch + ((k, n) if op[1] == "N" else (n, k)), row["type"])
    c0 = generated(seed, 2, (*batch, m, n), row["out_type"])
    for name, values in ("A", a), ("B", b), ("C0", c0):
        if name in dump:
            np.testing.assert_array_equal(dump[name], values, err_msg=name, strict=True)

    product = alpha * (apply(op[0], a) @ apply(op[1], b))
    want = product + beta * c0
    assert (dump["C"].shape, dump["C"].dtype) == (want.shape, want.dtype)
    typical = abs(alpha) * np.sqrt(k) / 3 + abs(beta)
    u_sum = 2.0**-53 if row["type"].endswith("64") else 2.0**-24
    u_out = 2.0 ** -(FORMATS[row["out_type"].removeprefix("c")][0] + 1)
    slack = 16 * u_sum * (np.sqrt(k) + 2)
    if row["device"] == "cuda" and row["type"] in ("tf32", "f16", "bf16", "fp8"):
        slack += u_sum * k + 2.0**-9 * (row["type"] == "fp8")  # tensor cores truncate their sums
    # One rounding to C's type, however many panels. cuBLAS may round before it adds beta C too.
    allowed = 1.01 * u_out * abs(want) + slack * typical
    if row["device"] == "cuda" and beta != 0:
        allowed += 1.01 * u_out * abs(product)
    assert (abs(dump["C"] - want) <= allowed).all(), f"C is off by {abs(dump['C'] - want).max()}"
    return dump["C"]
