"""What a dump must hold, worked out with NumPy alone."""

import math
import re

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
NARROW = ("tf32", "f16", "bf16", "fp8")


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
    """An input, by the recipe in docs/reference/method.md."""
    key = splitmix(splitmix(seed, [0])[0], [stream])[0]
    is_complex = type_name.startswith("c")
    bits = splitmix(key, np.arange(np.prod(shape, dtype=int) * (1 + is_complex)))
    values = rounded((bits >> np.uint64(11)) * 2.0**-52 - 1, type_name)
    return (values.view(complex) if is_complex else values).reshape(shape)


def apply(op, matrix):
    matrix = matrix if op == "N" else matrix.swapaxes(-1, -2)
    return matrix.conj() if op == "C" else matrix


def read_dump(path, row, shapes, beta, seed):
    """Checks the shapes, and the inputs bit for bit. Returns A, B, the first C, and the result."""
    with h5py.File(path) as file:
        dump = {name: file[name][...] for name in file}
    assert sorted(dump) == ["A", "B", "C"] + ["C0"] * (beta != 0)
    types = row["type"], row["type"], row["out_type"]
    inputs = [generated(seed, stream, shapes[stream], types[stream]) for stream in range(3)]
    for name, values in zip(("A", "B", "C0"), inputs, strict=True):
        if name in dump:
            np.testing.assert_array_equal(dump[name], values, err_msg=name, strict=True)
    assert (dump["C"].shape, dump["C"].dtype) == (inputs[2].shape, inputs[2].dtype)
    return *inputs, dump["C"]


def sum_roundoff(type_name):
    return 2.0**-53 if type_name.endswith("64") else 2.0**-24


def check_result(c, row, product, beta_c0, typical, doubt=0):
    """`typical` is the size of an element of C, and `doubt` adds to what each may be off by."""
    k, want = row["k"], product + beta_c0
    u_sum = sum_roundoff(row["type"])
    u_out = 2.0 ** -(FORMATS[row["out_type"].removeprefix("c")][0] + 1)
    slack = 16 * u_sum * (np.sqrt(k) + 2)
    if row["device"] == "cuda" and row["type"] in NARROW:
        slack += u_sum * k + 2.0**-9 * (row["type"] == "fp8")  # tensor cores truncate their sums
    # One rounding to C's type, however many panels. cuBLAS may round before it adds beta C too.
    allowed = 1.01 * (u_out * abs(want) + doubt) + slack * typical
    if row["device"] == "cuda" and np.any(beta_c0):
        allowed += 1.01 * u_out * abs(product)
    if row["reduce_type"] in NARROW and product.size:  # every layer's partial sum is rounded too
        allowed += u_out * np.sqrt(row["ranks"]) * max(typical, abs(product).max())
    assert (abs(c - want) <= allowed).all(), f"C is off by {abs(c - want).max()}"


def check_dump(path, row, alpha=1, beta=0, seed=1):
    """Checks the dump of a GEMM element by element. Returns C."""
    m, n, k, op = row["m"], row["n"], row["k"], row["op"]
    batch = () if row["batch"] == 1 else (row["batch"],)
    shapes = (m, k) if op[0] == "N" else (k, m), (k, n) if op[1] == "N" else (n, k), (m, n)
    a, b, c0, c = read_dump(path, row, [batch + shape for shape in shapes], beta, seed)
    product = alpha * (apply(op[0], a) @ apply(op[1], b))
    check_result(c, row, product, beta * c0, abs(alpha) * np.sqrt(k) / 3 + abs(beta))
    return c


def sum_alone(values, term, others, type_name):
    """Sums over the indices that `others` lack, and rounds to the type. The second result is how
    far the order of that sum could move it: in a narrow type, a whole step or nothing."""
    axes = tuple(axis for axis, letter in enumerate(term) if letter not in others)
    if not axes:
        return values, np.zeros(values.shape)
    total = values.sum(axes, keepdims=True)
    error = 4 * sum_roundoff(type_name) * abs(values).sum(axes, keepdims=True)
    if type_name not in NARROW:
        return total, error
    low, high = (rounded(total + sign * error, type_name) for sign in (-1, 1))
    return rounded(total, type_name), high - low


def check_contraction(path, row, expr, extents, alpha=1, beta=0, seed=1):
    """The same for a contraction, against numpy.einsum of `expr` as the user wrote it."""
    terms = re.split(",|->", row["expr"])
    assert terms[:2] == re.split(",|->", expr.replace(" ", ""))[:2]
    shapes = [tuple(extents[letter] for letter in term) for term in terms]
    a, b, c0, c = read_dump(path, row, shapes, beta, seed)
    a, doubt_a = sum_alone(a, terms[0], terms[1] + terms[2], row["type"])
    b, doubt_b = sum_alone(b, terms[1], terms[0] + terms[2], row["type"])
    product = alpha * np.einsum(expr, a, b)
    assert product.shape == c.shape
    doubt = np.einsum(expr, doubt_a, abs(b) + doubt_b) + np.einsum(expr, abs(a), doubt_b)
    depth = math.prod(extent for letter, extent in extents.items() if letter not in terms[2])
    typical = abs(alpha) * np.sqrt(depth) / 3 + abs(beta)
    check_result(c, row, product, beta * c0, typical, abs(alpha) * doubt)


def draw_scalars(draw, type_name):
    """Random values of alpha, beta and the seed, as the checks above take them."""
    alpha, beta = draw.choice([1, 1, -0.5, 3]), draw.choice([0, 0, 1, -1.5])
    if type_name.startswith("c") and draw.random() < 0.5:
        alpha, beta = 0.5 - 2j, 1 + 1j
    return {"alpha": alpha, "beta": beta, "seed": draw.randint(0, 2**40)}


def draw_type_options(draw, type_name, scalars):
    """The options for that type and those values, with a random type of C where it has a choice."""
    options = [f"--{name}={str(value).strip('()')}" for name, value in scalars.items()]
    if type_name in ("f16", "bf16", "fp8"):
        options.append(f"--out-type {draw.choice(['f32', 'f16', 'bf16'])}")
    return f"--type {type_name} {' '.join(options)}"
