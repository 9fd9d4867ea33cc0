"""The other suites, run for real and checked against each tool's own output."""

import json
import os
import re
from pathlib import Path

import pytest
from support import commands, processes_in

import spectrebench as sb


def run_quickly(suite, **options):
    sb.run(suite, config="any", quick=True, repeats=1, **options)
    assert not list(Path().glob("spectrebench-*")) and not processes_in(Path.cwd())
    frame = sb.load().query("primary")
    return [(row, Path("results", row["raw"]).read_text()) for row in frame.to_dict("records")]


def test_copy():
    results = run_quickly("copy", size="4M")
    assert len(results) == 4
    for row, raw in results:
        assert row["value"] == int(re.search(r"elapsed_ns: (\d+)", raw)[1]) / 1e9


def test_a_generated_trace_keeps_its_idle_time():
    results = run_quickly(sb.articles.example_store().parent / "apps.toml")
    assert len(results) == 3
    for row, raw in results:
        job = json.loads(raw)["jobs"][0]
        busy = sum(job[kind]["lat_ns"]["mean"] * job[kind]["lat_ns"]["N"] for kind in ("read", "write", "sync")) / 1e9
        pauses = row["value"] - busy
        assert (job["job options"]["ioengine"], job["job options"]["direct"]) == ("psync", "1")
        assert busy > 0 and 0.2 <= pauses <= job["job_runtime"] / 1000 + 0.01


def test_apps_are_the_recorded_programs_and_never_share_a_name_with_generated_traces():
    results = run_quickly("apps")
    names = {row["workload"] for row, _ in results}
    assert names == {"app-git-checkout", "app-compile", "app-sqlite-load"}
    assert not names & set(sb.load(sb.articles.example_store())["workload"])
    for row, raw in results:
        assert json.loads(row["parameters"])["trace"] == "program"
        assert json.loads(raw)["jobs"][0]["job options"]["direct"] == "0"


def test_a_generated_trace_is_the_same_test_as_in_released_stores():
    stored = sb.load(sb.articles.example_store(), suite="apps")
    frame = sb.run(sb.articles.example_store().parent / "apps.toml", config="any", quick=True, repeats=1)
    digests = [{json.loads(text)["trace_digest"] for text in one["parameters"]} for one in (stored, frame)]
    assert digests[0] == digests[1]


def test_a_users_trace_never_touches_the_paths_that_it_names():
    precious = Path("precious").absolute()
    precious.write_text("mine")
    actions = ["0 {} add", "0 {} open", "10 {} write 0 4096", "200000 {} read 99999997952 4096", "200001 {} close"]
    Path("own.log").write_text("\n".join(["fio version 3 iolog", *(line.format(precious) for line in actions)]))
    ((row, raw),) = run_quickly("apps", trace="own.log")
    assert precious.read_text() == "mine"
    assert json.loads(raw)["jobs"][0]["write"]["io_bytes"] == 4096 and row["value"] >= 0.19


def test_syscalls():
    (getppid, switch, fault) = run_quickly("syscalls")
    for (row, raw), entries_a_loop in ((getppid, 1), (switch, 2)):
        assert row["value"] == entries_a_loop * int(re.search(r"(\d+) ops/sec", raw)[1])
    assert fault[0]["value"] == 1e9 / json.loads(fault[1])["jobs"][0]["write"]["clat_ns"]["mean"]


def test_cpu_is_a_control():
    results = run_quickly("cpu")
    assert [row["control"] for row, _ in results] == [True, True]
    for row, raw in results:
        assert row["value"] == float(re.search(r"events per second: +(\S+)", raw)[1])


def test_a_figure_from_a_commands_output():
    figure = {"name": "it's $HOME", "command": "echo took 250 ms", "pattern": r"took (\d+)", "unit": "ms"}
    ((row, _),) = run_quickly({"tool": "command", "workloads": [figure]})
    assert (row["workload"], row["value"], row["unit"], row["higher_is_better"]) == ("it's $HOME", 0.25, "s", False)


def test_a_failure_is_recorded_with_no_value():
    with pytest.warns(sb.SpectrebenchWarning, match="bad failed with status 3"):
        frame = sb.run(commands(good="sleep 0.1", bad="echo oh >&2; exit 3"), config="any")
    frame = frame.query("primary").set_index("workload")
    assert frame.loc["good", "value"] >= 0.1
    assert frame["value"].isna().tolist() == frame["error"].notna().tolist() == [False, True]
    assert not list(Path().glob("spectrebench-*"))


def test_a_folder_that_is_not_ours_is_never_taken_for_the_test_folder(tmp_path, monkeypatch):
    Path("precious").mkdir()
    Path("mktemp").write_text(f"#!/bin/sh\necho {tmp_path}/precious\n")
    Path("mktemp").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    with pytest.raises(sb.SpectrebenchError, match="not its name"):
        sb.run(commands(w="true"), config="any")
    assert Path("precious").is_dir()


def test_suites_are_listed_with_their_needs(cli):
    assert re.search(r"pgbench +\d+ min +postgresql", cli("suites").out)
