"""No secret reaches a result file, nor anything that is made from an old one."""

import json
import random
import re
import shlex
import shutil
from pathlib import Path

import h5py
import pytest

from harness import ONCE, PROGRAM, ROOT, gemm, run

SECRET = "hunter2"


@pytest.fixture
def secrets():
    return pytest.importorskip(
        "gemmscale.io.secrets", reason="the analysis package is not installed"
    )


def examples():
    lines = (ROOT / "test/samples/secrets.tsv").read_text().splitlines()
    cells = [line.split("\t") for line in lines if line and not line.startswith("#")]
    return {line[0]: line[-1] for line in cells}


def recorded(variables):
    """What the program records of these NAME=value."""
    env = dict(entry.split("=", 1) for entry in variables)
    gemm(f"-n 8 {ONCE} -o r.h5 --overwrite", env=env).expect(0)
    with h5py.File("r.h5") as file:
        stored = {entry.split("=")[0]: entry for entry in file.attrs["environment"]}
    return [stored[name] for name in env]


def test_the_program_hides_what_the_examples_say():
    """A text that is no variable of its own goes inside one."""
    left = {}
    for text, expected in examples().items():
        own = text.startswith(("NCCL_", "UCX_", "FI_", "OFI_", "OMPI_", "CUDA_"))
        prefix = "" if own else f"NCCL_EXAMPLE{len(left)}= "
        left[prefix + text] = prefix + expected
    while left:
        batch = list({text.split("=")[0]: text for text in left}.values())
        assert recorded(batch) == [left.pop(text) for text in batch]


def test_the_reader_hides_what_the_examples_say(secrets):
    assert {text: secrets.hide(text) for text in examples()} == examples()
    assert [secrets.hide(text) for text in examples().values()] == list(examples().values())


def test_the_program_and_the_reader_agree_on_any_text(secrets):
    draw = random.Random(1)
    pieces = "TOKEN pwd apiKey pkey mickey tokens --pass Bearer file x 12 1234567 Ki REDACTED é"
    pieces = [*pieces.split(), "://", *"===::  \t\n,;&?@/_-'\"\\["]
    texts = [
        f"NCCL_{draw.choice(['X', 'X', 'KEY'])}_{i}=" + "".join(draw.choices(pieces, k=i % 24))
        for i in range(1900)
    ]
    hidden = [secrets.hide(text) for text in texts]
    assert recorded(texts) == hidden
    assert 600 < sum(a != b for a, b in zip(texts, hidden, strict=True)) < 1500


@pytest.mark.parametrize(
    "interconnect",
    [
        ["--interconnect", f"a:NCCL_AUTH_TOKEN={SECRET} NCCL_IB_PKEY=0x8001"],
        [f"--interconnect=a:NCCL_AUTH_TOKEN='x {SECRET}' NCCL_IB_PKEY=0x8001"],
        ["--interconnect", "a:@a.env"],
    ],
)
def test_a_secret_in_an_option_is_in_no_byte_of_the_file_or_the_rows(interconnect):
    Path("a.env").write_text(f'NCCL_AUTH_TOKEN="it\'s {SECRET}"\nNCCL_IB_PKEY=0x8001\n')
    labels = ["--name", f"pwd={SECRET}", "--system", f"https://ann:{SECRET}@site"]
    outcome = gemm([*f"-n 8 {ONCE} -o r.h5".split(), *labels, *interconnect]).expect(0)
    assert SECRET not in outcome.out + Path("r.h5").read_text("latin-1")
    with h5py.File("r.h5") as file:
        assert {"NCCL_AUTH_TOKEN=REDACTED", "NCCL_IB_PKEY=0x8001"} <= {*file.attrs["environment"]}
        assert "pwd=REDACTED" in shlex.split(file.attrs["command_line"])


def test_an_old_file_leaks_nothing(secrets):
    old = shutil.copy(ROOT / "test/samples/format-1.h5", "old.h5")
    spec = f'a:NCCL_ALGO=Ring NCCL_AUTH_TOKEN="it\'s -{SECRET}" NCCL_IB_PKEY=0x8001'
    with h5py.File(old, "r+") as file:
        file.attrs["command_line"] = shlex.join(["gemmscale", "gemm", "--interconnect", spec])
        file.attrs["environment"] = [f"NCCL_PROM_PWD={SECRET}", f"NCCL_URL=ftp://u:{SECRET}@h"]
        row = json.loads(file["rows"][1]) | {"note": f"no route to https://u:{SECRET}@h"}
        file["rows"][1] = json.dumps(row)
    new = ROOT / "test/samples/format-1.h5"
    commands = [["report", old], ["export", old], ["compare", old, new, "--format", "json"]]
    said = "".join(run([PROGRAM, *command]).expect(0).out for command in commands)
    written = "".join(path.read_text("latin-1") for path in Path("report").rglob("*.*"))
    assert SECRET not in said + written
    assert "https://REDACTED@h" in said
    assert "a:NCCL_ALGO=Ring NCCL_AUTH_TOKEN=REDACTED NCCL_IB_PKEY=0x8001" in written
    assert "NCCL_PROM_PWD" in written


def test_compare_sees_a_changed_variable_but_not_one_that_an_old_file_left_out(secrets):
    def changed(old, new):
        command = [PROGRAM, "compare", old, new, "--format", "json"]
        found = json.loads(run(command).expect(0).out)["differences"]
        return [(one["what"], one["old"], one["new"]) for one in found]

    env = {"NCCL_TOKEN": SECRET, "NCCL_PROM_PWD": SECRET, "NCCL_TOPO_FILE": "/home/mickey/t.xml"}
    for key in ("0x8001", "0x8002"):
        gemm(f"-n 8 {ONCE} -o {key}.h5", env=env | {"NCCL_IB_PKEY": key}).expect(0)
    assert changed("0x8001.h5", "0x8002.h5") == [("$NCCL_IB_PKEY", "0x8001", "0x8002")]

    with h5py.File(shutil.copy("0x8001.h5", "old.h5"), "r+") as file:  # as version 0.1.0 wrote it
        kept = [one for one in file.attrs["environment"] if not re.search("(?i)key|token", one)]
        file.attrs["environment"] = [one.replace("REDACTED", SECRET) for one in kept]
        del file.attrs["secrets"]
    assert changed("old.h5", "0x8001.h5") == changed("0x8001.h5", "old.h5") == []
