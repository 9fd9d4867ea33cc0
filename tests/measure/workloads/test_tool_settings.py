"""What each shipped suite really has its tool do.

The expected settings are written down here from their sources, and never read from our own suite files.
"""

import itertools
import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
from scripted import ScriptedFio
from support import processes_in

import spectrebench as sb
from spectrebench._measure import running
from spectrebench._measure.workloads.suites import built_in, load_suite

KIB, MIB = 2**10, 2**20
#: Each suite's tests as (order, block size, queue depth, threads). Every one both reads and writes.
MATRICES = {
    # DiskBench.cpp of CrystalDiskMark 6, which ComputerBase and the blog ran.
    "cdm6": [("seq", 128 * KIB, 32, 1), ("rand", 4 * KIB, 8, 8), ("rand", 4 * KIB, 32, 1), ("rand", 4 * KIB, 1, 1)],
    # CrystalDiskMark 8's default profile, without and with its NVMe setting.
    "cdm8": [("seq", MIB, 8, 1), ("seq", MIB, 1, 1), ("rand", 4 * KIB, 32, 1), ("rand", 4 * KIB, 1, 1)],
    "cdm8-nvme": [("seq", MIB, 8, 1), ("seq", 128 * KIB, 32, 1), ("rand", 4 * KIB, 32, 16), ("rand", 4 * KIB, 1, 1)],
    # Tom's Hardware gives Anvil's random 4K at QD1, QD4 and QD16.
    "anvil": [("rand", 4 * KIB, depth, 1) for depth in (1, 4, 16)],
    # No article has this grid. docs/reference/suites.md states it.
    "sweep": [("rand", 4 * KIB, depth, threads) for depth in (1, 4, 16, 64) for threads in (1, 2, 4, 8)],
}


def expected_jobs(suite):
    """By the name that the manual gives a test: fio's rw, bs, iodepth and numjobs."""
    jobs = {}
    for (order, size, depth, threads), side in itertools.product(MATRICES[suite], ("read", "write")):
        pattern = f"rand{side}" if order == "rand" else side
        short_size = {4 * KIB: "4k", 128 * KIB: "128k", MIB: "1m"}[size]
        jobs[f"{pattern}-{short_size}-q{depth}t{threads}"] = (pattern, size, depth, threads)
    return jobs


def shape_of(options):
    return options["rw"], *(int(options[name]) for name in ("bs", "iodepth", "numjobs"))


def with_raw_output(frame):
    return [(row, Path("results", row["raw"]).read_text()) for row in frame.query("primary").to_dict("records")]


def test_every_shipped_fio_suite_has_its_matrix_here():
    assert {name for name in built_in() if load_suite(name).driver.tool == "fio"} == set(MATRICES)


@pytest.mark.broad
@pytest.mark.parametrize("suite", MATRICES)
def test_real_fio_reports_having_run_the_matrix(suite):
    results = with_raw_output(sb.run(suite, config="any", quick=True, repeats=1, runtime=0.05, size="16M"))
    expected, full_queues = expected_jobs(suite), 0
    assert sorted(row["workload"] for row, _ in results) == sorted(expected)
    for row, raw in results:
        (job,) = json.loads(raw)["jobs"]
        options, (pattern, size, depth, threads) = job["job options"], expected[row["workload"]]
        assert shape_of(options) == (pattern, size, depth, threads)
        assert (options["ioengine"], options["direct"]) == ("libaio", "1")
        assert (row["block_size"], row["queue_depth"], row["threads"], row["engine"]) == (
            size,
            depth,
            threads,
            "libaio",
        )

        # Those are the options as fio read them. The rest is what it counted.
        side, other = ("read", "write") if "read" in pattern else ("write", "read")
        assert job[side]["io_bytes"] == size * job[side]["total_ios"] > 0 == job[other]["io_bytes"]
        assert job["job_runtime"] >= 50 * threads  # the sum over the threads
        assert (row["operation"], row["value"]) == (side, job[side]["bw_bytes"])
        deepest = max(int(level.removeprefix(">=")) for level, share in job["iodepth_level"].items() if share)
        assert deepest <= depth
        full_queues += deepest == depth
    # On a busy machine a test this short can end before its queue is full.
    assert full_queues >= 0.75 * len(results)


@pytest.mark.parametrize("engine", ["io_uring", "psync"])
def test_real_fio_runs_the_engine_that_was_asked_for(engine):
    suite = {"workloads": [{"rw": "randrw", "read_share": 30}]}
    frame = sb.run(suite, config="any", quick=True, repeats=1, runtime=0.05, size="2M", engine=engine)
    ((row, raw),) = with_raw_output(frame)
    options = json.loads(raw)["jobs"][0]["job options"]
    assert (options["ioengine"], options["rw"], options["rwmixread"]) == (engine, "randrw", "30")
    assert (row["workload"], row["engine"]) == ("randrw30-4k-q1t1", engine)


@pytest.fixture
def fio(monkeypatch, pauses):
    target = ScriptedFio()
    monkeypatch.setattr(running, "this_machine", lambda: target)
    return target


@pytest.mark.parametrize("suite", ["cdm6", "cdm8", "cdm8-nvme"])
def test_a_full_run_keeps_crystaldiskmarks_file_passes_order_and_pace(fio, pauses, suite):
    """That is 1 GiB, a pass that is thrown away and then five of 5 s, reads before writes, and rests of 5 s."""
    frame = sb.run(suite, config="any")
    fill, *jobs = fio.jobs
    assert (fill["rw"], fill["size"], fill["direct"], fill["refill_buffers"]) == ("write", str(2**30), "1", "1")
    assert sorted(map(shape_of, jobs)) == sorted(6 * list(expected_jobs(suite).values()))
    assert ["read" in job["rw"] for job in jobs] == 24 * [True] + 24 * [False]
    for job in jobs:
        assert (job["filename"], job["size"], job["runtime"]) == (fill["filename"], str(2**30), "5000ms")
        assert (job["time_based"], job["direct"], job["thread"], job["group_reporting"]) == ("1", "1", "1", "1")
        # Neither a drive's compression nor its memory of the last pass may help it.
        assert (job["randrepeat"], job["norandommap"]) == ("0", "1")
        assert job.get("refill_buffers") == ("1" if "write" in job["rw"] else None)
        assert (job["lat_percentiles"], job["allow_file_create"]) == ("1", "0")
    assert frame.query("primary").groupby("workload").size().tolist() == [5] * 8
    assert [seconds for seconds in pauses if seconds] == [5] * 40


def test_threads_that_stream_each_get_a_part_of_the_file(fio):
    sb.run({"workloads": [{"rw": "read", "block_size": "1m", "threads": 3}]}, config="any", size="10M", quick=True)
    assert {(job["size"], job["offset_increment"]) for job in fio.jobs[1:]} == {(str(3 * MIB), str(3 * MIB))}


@pytest.fixture
def calls_of(monkeypatch, tmp_path):
    """Puts a stand-in for a program on the path, which notes each call's arguments and then runs the real one."""

    def watch(program):
        log, stand_in = tmp_path / "calls", tmp_path / "bin" / program
        stand_in.parent.mkdir()
        noting = f'{{ printf "\'%s\' " "$@"; echo; }} >> {log}'
        stand_in.write_text(f'#!/bin/sh\n{noting}\nexec {shutil.which(program)} "$@"\n')
        stand_in.chmod(0o755)
        monkeypatch.setenv("PATH", str(stand_in.parent), prepend=":")
        return lambda: [shlex.split(line) for line in log.read_text().splitlines()]

    return watch


def value_of(option, words):
    return words[words.index(option) + 1] if option in words else None


def metrics_by_report(frame):
    """Of a suite with a server, which is on no drive and must have ended."""
    assert frame["device"].isna().all() and not processes_in(Path.cwd())
    for raw, rows in frame.groupby("raw"):
        yield rows["workload"].iloc[0], Path("results", raw).read_text(), rows.set_index("metric")["value"].to_dict()


@pytest.mark.broad
def test_redis_benchmark_gets_its_clients_and_pipeline_and_each_figure_keeps_its_name(calls_of):
    """50 clients are redis-benchmark's own default, and a pipeline of 16 is the example in Redis's manual."""
    calls = calls_of("redis-benchmark")
    frame = sb.run("redis", config="any", quick=True, repeats=1, runtime=0.1)
    timed = [words for words in calls() if "-c" in words]
    told = [tuple(value_of(option, words) for option in ("-t", "-c", "-P", "-h")) for words in timed]
    expected = list(itertools.product(["get", "set"], ["50"], ["1", "16"], ["127.0.0.1"]))
    names = frame.query("primary").sort_values("time")["workload"].tolist()
    assert sorted(told) == sorted(expected) and names == [f"redis-{test}-c{c}-p{p}" for test, c, p, _ in told]
    for name, report, metrics in metrics_by_report(frame):
        header, figures = (shlex.split(line.replace(",", " ")) for line in report.splitlines() if line[:1] == '"')
        printed = dict(zip(header, figures, strict=True))
        assert printed["test"].lower() == name.split("-")[1] and metrics["rate"] == float(printed["rps"])
        for ours, theirs in {"mean": "avg", "p50": "p50", "p95": "p95", "p99": "p99"}.items():
            assert metrics[f"latency_{ours}"] == pytest.approx(float(printed[f"{theirs}_latency_ms"]) / 1000)


@pytest.mark.broad
def test_wrk_gets_its_connections_and_header_and_each_figure_keeps_its_name(calls_of):
    expected = {
        "nginx-keepalive-c1": ("1", None),
        "nginx-keepalive-c64": ("64", None),
        "nginx-close-c16": ("16", "Connection: close"),
    }
    calls = calls_of("wrk")
    frame = sb.run("nginx", config="any", quick=True, repeats=1)
    names = frame.query("primary").sort_values("time")["workload"]
    assert dict(zip(names, ((value_of("-c", one), value_of("-H", one)) for one in calls()), strict=True)) == expected
    for name, report, metrics in metrics_by_report(frame):
        assert f"1 threads and {expected[name][0]} connections" in report and "test @ http://127.0.0.1:" in report
        assert metrics["rate"] == float(report.partition("Requests/sec:")[2].split()[0])
        for metric, label in {"mean": "Latency", "p50": "50%", "p99": "99%"}.items():
            number, unit = re.search(rf"^ +{label} +([\d.]+)(\w+)", report, re.MULTILINE).groups()
            assert metrics[f"latency_{metric}"] == pytest.approx(float(number) / {"us": 1e6, "ms": 1e3, "s": 1}[unit])
