"""Damaged files are named and skipped, and copies count once, by every command that reads files."""

import random
import shutil
from pathlib import Path

import h5py
import pytest

from harness import PROGRAM, ROOT, finish, gemm, start, words

OLD = ROOT / "test/samples/format-1.h5"
BLOCK = 4096


def gemmscale(line):
    return finish(start([PROGRAM, *words(line)]), timeout=120)


def plan_from(*paths):
    sources = " ".join(f"--from {path}" for path in paths)
    return gemmscale(f"plan {sources} --ranks 2,4 -- gemm -n 512 --device host --format json")


@pytest.fixture(params=["plan", "export"])
def read(request):
    """The program's reader, and the package's."""
    if request.param == "plan":
        return plan_from
    pytest.importorskip("gemmscale", reason="the analysis package is not installed")
    return lambda path: gemmscale(f"export {path}")


def new_file(path, options="-n 32,48 --iterations 200"):
    gemm(f"{options} --device host --warmup 0 --no-bounds -o {path}").expect(0)
    return Path(path).read_bytes()


def zero_tails(whole):
    tails = {at: whole[:at].ljust(len(whole), b"\0") for at in range(0, len(whole), BLOCK)}
    return {f"tail-{at}": data for at, data in tails.items() if data != whole}


def assert_skipped(read, damaged):
    Path("runs").mkdir()
    new_file("runs/good.h5", "-n 64 --iterations 6")
    expected = read("runs").expect(0).out
    for name, data in damaged.items():
        Path(f"runs/{name}.h5").write_bytes(data)
    outcome = read("runs").expect(0)
    assert outcome.out == expected
    assert [name for name in damaged if f"runs/{name}.h5" not in outcome.err] == []
    assert "good.h5" not in outcome.err


def test_any_damage_to_a_new_file_is_found(read):
    whole, draw = new_file("new.h5"), random.Random(1)
    damaged = zero_tails(whole) | {"seal": whole[:-16] + bytes(16), "cut": whole[:-BLOCK]}
    for at in draw.sample(range(len(whole)), 40):
        damaged[f"bit-{at}"] = whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :]
    assert_skipped(read, damaged)


def test_every_tail_of_zeros_in_an_old_file_is_found(read):
    """At least one of these makes HDF5 spin, and one loses attributes without any error."""
    assert_skipped(read, zero_tails(OLD.read_bytes()))


def test_a_file_without_a_seal_is_read_unless_its_times_end_in_zeros(read):
    new_file("edited.h5")
    with h5py.File("edited.h5", "r+") as file:
        file.attrs["remark"] = "a user's own"
        case = file["cases/000001"]
        case.move("total_s", "before")
        case["total_s"] = case["before"][()].repeat(8, axis=1)
    assert "edited.h5" not in read("edited.h5").expect(0).err
    assert_skipped(read, {"times": Path("edited.h5").read_bytes()[:-512] + bytes(512)})


def test_a_hole_in_an_old_file_that_makes_hdf5_spin_is_found(read):
    whole = OLD.read_bytes()
    first_text = whole.index(b"GCOL") + 16
    assert_skipped(read, {"hole": whole[:first_text] + bytes(512) + whole[first_text + 512 :]})


def test_a_prediction_counts_each_run_once_and_follows_links():
    for folder in ("runs/.snapshot", "scratch"):
        Path(folder).mkdir(parents=True)
    new_file("runs/a.h5", "-n 64,96 --iterations 2")
    new_file("scratch/b.h5", "-n 64,128 --iterations 2")
    expected = plan_from("runs/a.h5", "scratch/b.h5").expect(0)
    assert expected.out != plan_from("runs/a.h5").expect(0).out

    for name in ("runs/0-early.h5", "runs/copy.h5", "runs/third.h5"):
        shutil.copy("runs/a.h5", name)
    with h5py.File("runs/0-early.h5", "r+") as file:
        del file["cases/000001"]
    for name in ("beside.h5", "runs/.snapshot/c.h5"):
        new_file(name, "-n 64 --iterations 2")
    links = {"runs/large": "../scratch", "runs/up": "..", "scratch/back": "../runs"}
    for link, target in links.items():
        Path(link).symlink_to(target)
    assert plan_from("runs").expect(0) == expected
    assert plan_from("runs/copy.h5", "runs/a.h5", "scratch/b.h5").expect(0) == expected
    Path("runs/unmounted").symlink_to("absent")
    assert "runs/unmounted is a link that leads nowhere" in plan_from("runs").expect(0).err
