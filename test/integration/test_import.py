"""`gemmscale import`: the logs of nccl-tests and OSU."""

import itertools
import json
import re
from pathlib import Path

import h5py
import pytest

from harness import PROGRAM, gemm_command, launcher, run
from tool_logs import GPU, RATE, SIZES, NcclRun, as_json, imported, osu

OPERATIONS = {
    "all_reduce": "all-reduce",
    "all_gather": "all-gather",
    "reduce_scatter": "reduce-scatter",
    "alltoall": "all-to-all",
    "sendrecv": "send-receive",
    **{name: name for name in ("broadcast", "reduce", "gather", "scatter", "hypercube")},
}


def pick(rows, *names):
    return [row[names[0]] if len(names) == 1 else tuple(row[n] for n in names) for row in rows]


def but_the_line(rows):
    return [row | {"log": None} for row in rows]


def assert_is(rows, logged, slack_s=1e-6):
    assert pick(rows, "bytes") == list(logged.sizes)
    for row in rows:
        assert row["time_s"] == pytest.approx(logged.seconds(row["bytes"]), abs=slack_s)
        assert row["bus_bandwidth"] == pytest.approx(logged.factor * row["bytes"] / row["time_s"])
    facts = pick(rows, "kind", "mode", "operation", "ranks", "nodes", "device_name", "in_place")
    assert set(facts) == {("links", "imported", OPERATIONS[logged.program], 4, 2, GPU, False)}
    assert set(pick(rows, "status", "verified", "repeats")) == {("ok", True, 20)}


def test_every_operation_in_one_log():
    runs = [NcclRun(program) for program in OPERATIONS]
    rows = imported("starting\n".join(one.text() for one in runs)).rows
    for number, logged in enumerate(runs):
        own = rows[number * len(SIZES) :][: len(SIZES)]
        assert_is(own, logged)
        share = 0.75 if logged.program == "hypercube" else 1
        assert own[0]["bandwidth"] == pytest.approx(share * SIZES[0] / own[0]["time_s"])
    assert rows[0]["tool"] == "nccl-tests 2.17.1, NCCL 2.28.7"
    assert pick(rows[: len(SIZES) + 1], "log") == ["a.log:1"] * len(SIZES) + ["a.log:20"]


@pytest.mark.parametrize("year", [2017, 2019, 2022])
def test_older_layouts_take_their_operation_from_the_option(year):
    for program in ("all_reduce", "all_gather", "alltoall", "broadcast", "reduce"):
        logged = NcclRun(program)
        assert_is(imported(logged.text(year), f"--operation {program}_perf").rows, logged)
    assert re.search("a.log:1: .* --operation", imported(logged.text(year), code=2).err)


@pytest.mark.parametrize(
    ("program", "claimed", "why"),
    [
        ("all_gather", "all-reduce", "has no reduction"),
        ("reduce_scatter", "all-gather", "has a reduction"),
        ("all_gather", "gather", "has no root"),
        ("reduce_scatter", "all-reduce", "busbw is 0.04 GB/s, but its size and time give 0.08"),
    ],
)
def test_an_operation_that_the_rows_contradict_is_refused(program, claimed, why):
    err = imported(NcclRun(program).text(2022), f"--operation {claimed}", 2).err
    assert "a.log:10: " in err
    assert why in err


def test_the_log_wins_over_the_options():
    outcome = imported(NcclRun().text(), "--operation gather --ranks 64 --nodes 2")
    assert_is(outcome.rows, NcclRun())
    assert "the log says so, and not --operation or --ranks\n" in outcome.err


@pytest.mark.parametrize("lost", [1, 3])
def test_the_options_mend_a_shortened_list_of_devices(lost):
    text = re.sub(f"#  Rank  {lost} .*\n", "", NcclRun().text())
    assert_is(imported(text, "--ranks 4 --nodes 2").rows, NcclRun())
    assert "on 8 ranks" in imported(text, "--ranks 8 --nodes 2", 2).err


def prefixed(prefix):
    return lambda text: "".join(prefix + line for line in text.splitlines(keepends=True))


def in_mid_row(inserted):
    return lambda text: text.replace("sum      -1", "sum      -1" + inserted)


INFO = "n1:700:700 [0] NCCL INFO 16 4 float channels\n"
TAG = "[1,0]<stdout>:"
MANGLINGS = {
    "srun": prefixed(" 0: "),
    "srun-unbuffered": lambda text: in_mid_row("0: ")(prefixed("0: ")(text)),
    "mpich": lambda text: in_mid_row("[0] ")(prefixed("[0] ")(text)),
    "open-mpi": lambda text: in_mid_row(TAG)(prefixed(TAG)(text)),
    "open-mpi-in-a-number": lambda text: prefixed(TAG)(text).replace(".", "." + TAG),
    "open-mpi-5": prefixed("[prterun-n1-77@1,0][n1:700]<stdout>: "),
    "pdsh": prefixed("n1: "),
    "time-stamps": prefixed("2025-03-01 12:00:00.5 "),
    "colours": lambda text: prefixed("\033[0;32m")(text).replace("\n", "\033[0m\n"),
    "info-between": lambda text: text.replace("\n", "\n" + INFO),
    "info-in-a-row": in_mid_row(INFO + INFO),
    "dated-info-in-a-row": in_mid_row("[2025-03-01 12:00:00] " + INFO),
    "warning-in-a-row": in_mid_row("\nn1:700:700 [0] init.cc:9 NCCL WARN slow\n"),
    "tagged-info-in-a-row": lambda text: prefixed(TAG)(in_mid_row("[1,3]<stdout>:" + INFO)(text)),
    "labelled-info-in-a-row": lambda text: prefixed("n1 0: ")(in_mid_row(INFO)(text)),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "utf-16": lambda text: text.encode("utf-16"),
    "pasted": lambda text: re.sub(" +", "\N{NO-BREAK SPACE}", text).rstrip(),
}


@pytest.mark.parametrize("mangle", MANGLINGS.values(), ids=MANGLINGS)
def test_what_launchers_add_changes_no_row(mangle):
    text = NcclRun().text() + osu("MPI Latency", [(0, 1.5), (8, 1.75), (16, 2)], "Latency (us)")
    plain = imported(text, "--nodes 2").rows
    assert len(plain) == len(SIZES) + 2
    assert but_the_line(imported(mangle(text), "--nodes 2").rows) == but_the_line(plain)


def test_a_host_that_starts_with_digits_is_told_from_the_figure_before_it():
    logged = NcclRun("broadcast", hosts=("10-4-3", "10-4-3", "n2", "n2"))
    text = logged.text().replace("none       0", "none       010-4-3:7:7 [0] NCCL INFO x\n")
    rows = imported(text).rows
    assert_is(rows, logged)
    assert set(pick(rows, "root")) == {0}


def test_size_0_is_left_out_and_a_failed_check_is_wrong():
    logged = NcclRun(sizes=(0, *SIZES), wrong=(SIZES[1],))
    for text in (logged.text(), as_json(logged.document())):
        assert pick(imported(text).rows, "status") == ["ok", "wrong", "ok", "ok"]
    old = imported(logged.text(2019), "--operation all-reduce").rows
    assert set(pick(old, "status", "verified")) == {("wrong", False)}
    in_place = re.sub(r"  0\n", "  9\n", NcclRun().text(), count=1)
    assert pick(imported(in_place).rows, "status") == ["wrong", "ok", "ok", "ok"]
    unchecked = NcclRun().text(2019).replace("1e-07", "N/A")
    assert set(pick(imported(unchecked, "--operation all-reduce").rows, "verified")) == {None}


def test_columns_of_single_iterations_and_time_stamps():
    text = NcclRun().text().replace("#wrong", "#wrong  i_min  i_max  i_p99  i_cv%")
    text = re.sub(r"(\.\d\d       0)", r"\1  1.00  9.00  8.00  2.00", text)
    rows = imported(text.replace("2.00\n", "2.00  2025-03-01 12:00:00\n")).rows
    assert_is(rows, NcclRun())
    assert pick(rows[:1], "p99_s", "slowest_s") == [pytest.approx((8e-6, 9e-6))]


def test_split_communicators_have_the_factor_of_one_group():
    logged = NcclRun("all_gather", groups=2)
    rows = imported(logged.text()).rows
    assert_is(rows, logged)
    assert rows[0]["problem"] == "all-gather group=split bytes=1024 out-of-place members=2"


@pytest.mark.parametrize("gpus", [1, 2])
def test_json_gives_the_rows_of_the_text(gpus):
    for program in ("all_reduce", "scatter"):
        logged = NcclRun(program)
        rows = imported(as_json(logged.document(gpus)), "-o a.h5 --overwrite").rows
        assert_is(rows, logged, 1e-12)
        assert pick(rows, "problem") == pick(imported(logged.text()).rows, "problem")
    assert b"hunter2" not in Path("a.h5").read_bytes()
    assert_is(imported(json.dumps(logged.document(gpus), indent="\t")).rows, logged)


def test_json_that_is_cut_short_or_another_programs():
    document = NcclRun().document()
    assert "a.log:1: the JSON is cut short" in imported(as_json(document)[:-40], code=2).err
    assert "a.log:1: this is JSON, but not" in imported('{"a": [1]}', code=2).err
    del document["out_of_bounds"]
    document["results"][-1]["out_of_place"] = None
    assert "a.log:1: result 4 lacks" in imported(as_json(document), code=2).err
    assert pick(imported(as_json(document), "--partial").rows, "bytes") == list(SIZES[:3])


def test_a_log_cut_anywhere_names_the_line_and_gives_no_false_row():
    text = NcclRun(sizes=SIZES[:2]).text()
    whole = pick(imported(text).rows, "bytes", "time_s")
    for end in range(text.index(f"{SIZES[1]:12}"), text.index("0 OK"), 9):
        cut = text[:end]
        line = len(cut.splitlines())
        assert re.search(f"a.log:{line}: .*cut short", imported(cut, "-o a.h5", 2).err)
        assert not Path("a.h5").exists()
        rows = imported(cut, "--partial").rows
        assert pick(rows, "bytes", "time_s") == whole[: 1 + (end >= text.index("\n# Out"))]
        assert set(pick(rows, "note")) == {"its run is incomplete"}


LINES = NcclRun().text().splitlines(keepends=True)
TABLE = osu("MPI Bandwidth", [(1, 2.5), (2, 5.25), (4, 10.75)], RATE)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "1: the file is empty"),
        ("n,time\n8,1.5\n", "1: this is no log of nccl-tests or OSU: up to its end at line 2"),
        ("".join(LINES[12:]), "1: this row has no heading"),
        ("".join(LINES[8:]), "2: this run of nccl-tests does not name its operation"),
        ("".join(LINES[:13] + LINES), "14: the run from line 1 is cut short"),
        ("".join(LINES[:4] + LINES), "built without MPI=1"),
        ("".join(LINES[:5] + LINES[4:]), "1: this run lists rank 0 twice"),
        ("".join(LINES[:5] + LINES[6:]), "1: this run's list of devices lacks rank 1"),
        ("".join(LINES[:7] + LINES[8:]), "for all-reduce on 3 ranks"),
        ("".join(LINES).replace("1048576", "148576"), "13: this row's busbw is"),
        ("".join(LINES).replace("float", "f4e2m1"), "12: this row lacks a size, count or known"),
        ("".join(LINES).replace("algbw   busbw", "busbw"), "10: this heading is none"),
        ("".join(LINES).replace("time ", "cputime "), "1: run 1 is left out: with -C 1"),
        ("".join(LINES).replace("all_reduce", "alltoallv"), "left out: links has no alltoallv"),
        ("".join(LINES).replace(GPU, "AMD Instinct"), "left out: its GPUs are AMD's"),
        (NcclRun(hosts=("n1",)).text(), "left out: a rank that runs alone"),
        (TABLE, "2: this run of osu_bw 7.4 does not tell the size of its job; give --nodes"),
        (TABLE[:-2], "6: this row is cut short"),
        (TABLE + "2   7.00\n", "7: this size is not above the one before"),
        (osu("MPI Bandwidth", [], RATE), "2: this run is cut short"),
        (osu("MPI Bandwidth", [(1, 2)], "Latency (us)"), "3: this heading is not that of osu_bw"),
        (osu("MPI Allgather Latency", [(1, 2)]), "give --ranks and --nodes"),
        (osu("MPI Non-blocking Allgather Latency", [(1, 2)]), "left out: links has nothing like"),
        (osu("MPI-ROCM Latency", [(1, 2)]), "left out: links has nothing like"),
    ],
    ids=lambda value: value[-30:] if "\n" not in value else "log",
)
def test_a_log_that_cannot_be_used_is_named(text, message):
    err = imported(text, code=2).err
    assert err.startswith("gemmscale: a.log:")
    assert message in err


@pytest.mark.parametrize(
    ("title", "operation", "size", "factor"),
    [
        ("Allgather", "all-gather", 8 * 4096, 7 / 8),
        ("All-to-All Personalized Exchange", "all-to-all", 8 * 4096, 7 / 8),
        ("Gather", "gather", 8 * 4096, 7 / 8),
        ("Scatter", "scatter", 8 * 4096, 7 / 8),
        ("Reduce_scatter", "reduce-scatter", 4096, 7 / 8),
        ("Allreduce", "all-reduce", 4096, 14 / 8),
        ("Reduce", "reduce", 4096, 1),
        ("Broadcast", "broadcast", 4096, 1),
    ],
)
def test_osu_collectives_get_the_size_of_the_whole_buffer(title, operation, size, factor):
    row = imported(osu(f"MPI {title} Latency", [(4096, 25)]), "--ranks 8 --nodes 2").row
    assert pick([row], "operation", "bytes", "device") == [(operation, size, "host")]
    assert pick([row], "collectives", "system", "device_name") == [("mpi", None, None)]
    assert row["latency_s"] == pytest.approx(25e-6)
    assert row["bus_bandwidth"] == pytest.approx(factor * size / 25e-6)


def test_osu_rates_are_of_one_pair_and_direction_and_are_no_latencies():
    pairs = ["# [ pairs: 4 ] [ window size: 64 ]"]
    text = osu("MPI-CUDA Bandwidth", [(1, 0), (4096, 8000)], RATE)
    text += osu("NCCL-CUDA Bi-Directional Bandwidth", [(4096, 8000)], RATE)
    title = "MPI Multiple Bandwidth / Message Rate"
    text += osu(title, [(4096, 8000, "1953125.00")], "MB/s   Messages/s", pairs)
    rows = imported(text, "--nodes 2").rows
    assert pick(rows, "bandwidth") == pytest.approx([8e9, 4e9, 2e9])
    assert pick(rows, "ranks", "device", "transport", "latency_s") == [
        (2, "cuda", "mpi", None),
        (2, "cuda", "nccl", None),
        (8, "host", "mpi", None),
    ]


def test_osu_types_buffers_and_further_columns():
    heading = (
        "Avg Latency(us) Min Latency(us) Max Latency(us) Iterations Validation P50 Tail Lat(us)"
    )
    lines = [
        (4, 3, "1.00", "9.00", 100, "Pass", "2.00"),
        (8, 4, "1.00", "9.00", 10, "Fail", "2.00"),
    ]
    text = osu("MPI Allreduce Latency", lines, heading, ["# Datatype: MPI_INT."])
    rows = imported(text + "7 steps done\n", "--ranks 4 --nodes 1").rows
    assert pick(rows, "type", "repeats", "status") == [("i32", 100, "ok"), ("i32", 10, "wrong")]
    assert pick(rows, "time_s") == pytest.approx([3e-6, 4e-6])
    for send, device, mark in (("HOST (H)", "host", False), ("DEVICE (D)", "cuda", True)):
        buffers = [f"# Send Buffer on {send} and Receive Buffer on HOST (H)"]
        row = imported(osu("MPI-CUDA Latency", [(8, 2)], "Latency (us)", buffers), "--nodes 1").row
        assert (row["device"], "buffers=D-H" in row["problem"]) == (device, mark)


def test_only_the_command_says_that_several_pairs_were_of_gpus():
    text = osu("MPI Multi Latency", [(8, 2)])
    for buffers, device in (("-d cuda D D", "cuda"), ("H H", "host"), ("", "host")):
        assert imported(f"srun -N2 -n8 osu_multi_lat {buffers}{text}").row["device"] == device


@pytest.mark.parametrize(
    ("command", "job"),
    [
        ("$ srun -N2 --ntasks-per-node=4 ./osu_allgather -d cuda", (8, 2)),
        ("+ srun --nodes 3 -n 6 /opt/osu_allgather", (6, 3)),
        ("me@login:~$ mpirun -np 16 --map-by ppr:8:node osu_allgather", (16, 2)),
        ("mpiexec -n 4 -ppn 1 osu_allgather", (4, 4)),
        ("srun -N2 osu_allgather", None),
        ("srun -N 2-4 -n 8 osu_allgather", None),
        ("mpirun -np $NP -N 4 osu_allgather", None),
        ("# srun -N2 -n8 osu_allgather", None),
        ("srun -N2 -n8 osu_bcast", None),
        ("srun -N1 -n4 osu_allgather\nsrun -N2 -n8 osu_allgather", None),
    ],
)
def test_a_command_in_the_log_tells_the_job_only_if_it_leaves_no_doubt(command, job):
    outcome = imported(command + osu("MPI Allgather Latency", [(8, 2)]), code=0 if job else 2)
    assert pick(outcome.rows, "ranks", "nodes") == ([job] if job else [])


def test_a_command_names_the_operation_of_one_run_alone():
    logged = NcclRun("all_gather")
    text = "+ mpirun -np 4 build/all_gather_perf -b 8 -a 3\n" + logged.text(2022)
    rows = imported(text).rows
    assert_is(rows, logged)
    assert set(pick(rows, "average")) == {"max"}
    assert "a.log:17: " in imported(text + logged.text(2022), code=2).err


def test_unlike_repeats_are_kept_apart_and_can_be_named():
    runs = NcclRun(), NcclRun(rate=5e9), NcclRun(rate=45e9), NcclRun(rate=5e9, sizes=SIZES[:3])
    text = "".join(one.text() for one in (*runs, NcclRun("gather"))) + NcclRun().text()[:900]
    outcome = imported(text, "--runs 1:5")
    assert "run 3 differs 9.0 times from run 2" in outcome.err
    names = [row["interconnect"] for row in outcome.rows if row["bytes"] == SIZES[0]]
    assert names == ["default-2", "default", "default-2", "default", "default"]
    outcome = imported(text, "--runs 2 --interconnect tcp --system alps")
    assert_is(outcome.rows, NcclRun(rate=5e9))
    assert set(pick(outcome.rows, "interconnect", "system")) == {("tcp", "alps")}
    assert "runs 1 to 6" in imported(text, "--runs 7", 2).err


def test_the_slowest_set_up_keeps_the_plain_name_in_any_order():
    names = {20e9: "default", 28e9: "default", 39e9: "default-2", 200e9: "default-3"}
    for rates in itertools.permutations(names):
        rows = imported("".join(NcclRun(rate=one, sizes=SIZES[-1:]).text() for one in rates)).rows
        assert pick(rows, "interconnect") == [names[one] for one in rates]


def test_a_thousand_logs_go_into_one_file():
    paths = [f"{'slurm' * 12}-{job}.out" for job in range(1100)]
    for path in paths:
        Path(path).write_text(NcclRun(sizes=SIZES[-1:]).text())
    run([PROGRAM, "import", *paths, "-o", "a.h5"]).expect(0)
    with h5py.File("a.h5") as file:
        assert len(file["cases"]) == len(paths)


def test_the_file_has_the_logs_hosts_and_nothing_of_the_importers_job():
    Path("a.log").write_text(NcclRun().text())
    Path("b.log").write_text(NcclRun(hosts=("x", "y")).text())
    env = {"SLURM_JOB_ID": "77", "SLURM_CLUSTER_NAME": "here", "NCCL_ALGO": "Tree"}
    run([PROGRAM, "import", "a.log", "-o", "a.h5"], env).expect(0)
    run([PROGRAM, "import", "a.log", "b.log", "-o", "b.h5"]).expect(0)
    with h5py.File("a.h5") as one, h5py.File("b.h5") as two:
        assert list(one["ranks/host"].asstr()) == ["n1", "n1", "n2", "n2"]
        assert (one.attrs["job_id"], one["cases/000000"].attrs["system"]) == ("", "")
        assert "environment" not in one.attrs
        assert len(two["ranks/host"]) == 0
        assert list(two["cases/000004/host"].asstr()) == ["x", "y"]
    run([PROGRAM, "import", "a.log", "-o", "a.h5"]).expect(2)
    run([PROGRAM, "import", "a.log", "-o", "a.log", "--overwrite"]).expect(2)
    assert Path("a.log").read_text() == NcclRun().text()


def test_imported_cases_have_the_keys_of_our_own():
    options = "reduce -b 1Ki -e 1Ki --in-place no -d int32 --op max -r 1 -m 2 -u 1 -z 2 -a 3 -n 1"
    ours = run([*launcher(2), *gemm_command(options + " --iterations 1", "links")]).expect(0).row
    text = NcclRun("reduce", hosts=("a", "a"), sizes=(1024,)).text()
    text = text.replace("float     sum       0", "int32  max  1").replace(
        "agg iters: 1", "agg iters: 2"
    )
    row = imported("./reduce_perf -u 1 -z 2 -a 3\n" + text).row
    names = ("problem", "name", "type", "reduction", "root", "in_place", "average", "group")
    assert pick([row], *names) == pick([ours], *names)
