"""Suites with a server, and the built-in suites that drive real tools."""

import json
import os
import re
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import pandas as pd
import pytest
import tomli_w
from support import FIXTURES, ONE_READ, ROOT, command_line, commands, processes_in, wait_for

import spectrebench as sb
from spectrebench._targets.local import LocalTarget
from spectrebench._targets.perf import EntryCounter, find_perf

FETCH = "import os, urllib.request as web; web.urlopen('http://127.0.0.1:' + os.environ['SPECTREBENCH_PORT'])"
WEB = {
    "start": f"exec {sys.executable} -m http.server --bind 127.0.0.1 $SPECTREBENCH_PORT",
    "ready": f'no_proxy="*" {sys.executable} -c "{FETCH}"',
}


@pytest.mark.parametrize("suite", ["network", "kernel", "programs"])
@pytest.mark.slow
def test_a_suite_stores_what_its_tool_printed(suite, tmp_path):
    frame = sb.run(suite, config="any", quick=True, repeats=1)
    assert (frame.query("primary")["value"] > 0).all() and frame["device"].isna().all()
    assert not processes_in(tmp_path)
    for raw, rows in frame.groupby("raw"):
        if suite not in ("programs", "kernel"):
            printed = sb.read(Path("results", raw), config="any")
            assert set(rows.query("primary")["value"]) <= set(printed["value"])


def test_a_service_lives_through_the_run_and_no_longer(tmp_path):
    frame = sb.run(commands(2, fetch=WEB["ready"]) | {"service": WEB}, config="any")
    assert frame.query("primary")["value"].count() == 2 and not processes_in(tmp_path)


def test_a_service_that_fails_shows_its_log():
    with pytest.raises(sb.SpectrebenchError, match="no licence"):
        sb.run(commands(w="true") | {"service": {"start": "echo no licence; exit 1", "ready": "false"}}, config="any")


def test_a_daemon_from_prepare_ends_with_the_run(tmp_path):
    suite = commands(w="true")
    suite["workloads"][0]["prepare"] = (
        f"cd {tmp_path}; setsid env -i sh -c 'sleep 900; : {tmp_path}/' >/dev/null 2>&1 &"
    )
    sb.run(suite, config="any")
    assert not processes_in(tmp_path)


def test_a_timeout_is_one_failed_repeat():
    suite = commands(stuck="sleep 900", fine="true")
    suite["workloads"][0]["timeout"] = 0.3
    values = sb.run(suite, config="any").query("primary").set_index("workload")["value"]
    assert values.isna().to_dict() == {"stuck": True, "fine": False}


@pytest.mark.slow
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize("when", ["start", "command"])
def test_a_killed_run_leaves_no_server(tmp_path, how, when):
    stall = f"touch {tmp_path}/reached; sleep 900"
    service = WEB | ({"ready": f"{WEB['ready']} && {{ {stall}; }}"} if when == "start" else {})
    Path("suite.toml").write_text(tomli_w.dumps(commands(w=stall) | {"service": service}))
    with command_line("run", "suite.toml", "--config", "any") as process:
        wait_for(Path("reached").exists)
        process.send_signal(how)
        process.wait()
    wait_for(lambda: not processes_in(tmp_path) and not list(Path().glob("spectrebench-*")))


@pytest.mark.parametrize("option", ["fileoffset", "ioscheduler", "exec_prerun", "blocksize", "readwrite"])
def test_fio_options_that_would_mislead_or_harm_are_refused(option):
    with pytest.raises(sb.SpectrebenchError, match=option):
        sb.run({"workloads": [{"rw": "read", "options": {option: "1"}}]}, config="any", quick=True)


def test_buffered_io_is_stored_as_buffered():
    suite = ONE_READ | {"workloads": [{"rw": "read", "options": {"buffered": 1}}]}
    assert not json.loads(sb.run(suite, config="any")["parameters"].iloc[0])["direct"]


@pytest.mark.parametrize(
    ("file", "pattern"),
    [
        ("redis-benchmark.csv", r'"GET","([\d.]+)"'),
        ("wrk.txt", r"Requests/sec: +([\d.]+)"),
        ("sysbench.txt", r"events per second: +([\d.]+)"),
        ("hyperfine.csv", r"\n[^,]*,([\d.]+)"),
    ],
)
def test_a_tools_output_imports(file, pattern):
    printed = float(re.search(pattern, (FIXTURES / file).read_text())[1])
    assert printed in set(sb.read(FIXTURES / file, config="any").query("primary")["value"])


def test_a_service_that_dies_fails_the_repeats_from_then_on():
    service = {"start": "echo $$ > pid; touch up; exec sleep 900", "ready": "[ -e up ]"}
    suite = commands(4, w="echo >> calls; [ $(wc -l < calls) != 3 ] || { kill $(cat pid); sleep 0.3; }")
    frame = sb.run(suite | {"service": service}, config="any").query("primary").reset_index()
    assert frame["value"].notna().tolist() == [True, True, False, False] and "has ended" in frame["error"][2]


def test_a_service_that_stops_answering_fails_the_repeat():
    service = {"start": "touch up; exec sleep 900", "ready": "[ -e up ]", "timeout": 1}
    with pytest.raises(sb.SpectrebenchError, match="no longer answers"):
        sb.run(commands(w="rm up") | {"service": service}, config="any")


def test_an_older_server_that_answers_is_not_measured():
    with pytest.raises(sb.SpectrebenchError, match="`ready` succeeds before the service is started"):
        sb.run(commands(w="true") | {"service": {"start": "sleep 900", "ready": "true"}}, config="any")


@pytest.mark.parametrize("key", ["service", "setup"])
def test_a_daemon_that_resets_its_limits_as_su_does_is_still_ours(tmp_path, key):
    daemon = f"prlimit --locks=unlimited setsid -f sh -c 'touch up; sleep 900; : {tmp_path}/'"
    waited_for = f"{daemon}; until [ -e up ]; do sleep 0.02; done"
    keys = {"service": {"start": daemon, "ready": "[ -e up ]"}} if key == "service" else {"setup": waited_for}
    assert sb.run(commands(w="true") | keys, config="any")["value"].notna().all()
    assert not processes_in(tmp_path)


def test_env_reaches_the_command_but_no_command_line_and_no_store(tmp_path):
    secret = f"s3cret-{os.getpid()}"
    shows = f'echo "$DB_PASSWORD" | tee {tmp_path}/got; cat /proc/[0-9]*/cmdline > {tmp_path}/ps 2>&-; [ $N = 1 ]'
    suite = commands(w=shows)
    suite["workloads"][0]["env"] = {"DB_PASSWORD": [secret], "N": [1, 2], "PLAIN": "visible-to-nobody"}
    frame = sb.run(suite, config="any").query("primary").reset_index()
    assert Path("got").read_text() == f"{secret}\n" and not re.search(b"s3cret-|visible-to", Path("ps").read_bytes())
    stored = "".join(file.read_text() for file in Path("results/_raw").glob("*/*"))
    stored += pd.read_parquet("results").to_csv()
    assert secret not in stored and "visible-to-nobody" in stored and "status 1: ***" in frame["error"][1]
    assert frame["workload"][0] == "w DB_PASSWORD=#1 N=1"


@pytest.mark.parametrize(
    ("keys", "pattern", "expected"),
    [({}, None, "C.UTF-8 C.UTF-8"), ({}, r"(\d+)$", "C.UTF-8 C"), ({"locale": "C"}, None, "C C")],
)
def test_a_command_has_the_users_locale(tmp_path, monkeypatch, keys, pattern, expected):
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    shows = f"""locale | sed -n 's/^LC_\\(COLLATE\\|NUMERIC\\)=//p' | tr -d '"' | tac | xargs > {tmp_path}/got"""
    suite = commands(w=f"{shows}; echo took 1") | keys
    suite["workloads"][0] |= {"pattern": f"took {pattern}", "unit": "s"} if pattern else {}
    parameters = json.loads(sb.run(suite, config="any")["parameters"][0])
    assert Path("got").read_text().strip() == expected
    assert parameters.get("locale") == (None if keys else "C.UTF-8")


def test_redis_before_6_2_prints_no_header():
    Path("out").write_text('"SET","81300.81"\n"LRANGE_100 (first 100 elements)","41000.00"\n')
    assert sb.read("out", config="any")["value"].tolist() == [81300.81, 41000]


def test_the_redis_suites_server_takes_no_other_command():
    suite = tomllib.loads((ROOT / "data/suites/redis.toml").read_text())
    attack = "redis-cli -h 127.0.0.1 -p $SPECTREBENCH_PORT config set dir /tmp | grep -q NOPERM"
    assert sb.run(suite | commands(w=attack), config="any")["value"].notna().all()


@pytest.mark.slow
def test_each_row_of_the_kernel_suite_does_what_it_names_by_perfs_counts():
    counter = EntryCounter(LocalTarget())
    if counter.obstacle:
        pytest.skip(counter.obstacle)
    subprocess.run(["cc", "-O2", "-Wall", "-Werror", "-o", "kernel", ROOT / "data/suites/kernel.c"], check=True)
    # For each operation: system calls, context switches and page faults.
    expected = {
        "system-call": (1, 0, 0),
        "context-switch": (2, 1, 0),
        "page-fault": (0, 0, 1),
        "mmap": (2, 0, 0),
        "poll": (1, 0, 0),
    }
    for operation, entries in expected.items():
        result, counts = counter.count(f"{Path.cwd()}/kernel {operation} 1", timeout=120)
        done = int(re.search(r"operations: (\d+)", result.stdout)[1])
        each = [counts.system_calls / done, counts.context_switches / done, counts.page_faults / done]
        assert each == pytest.approx(entries, abs=0.05), operation
    for operation, execs in {"fork": 0, "fork-exec": 1}.items():
        events = "sched:sched_process_fork,sched:sched_process_exec"
        perf = f"unshare --mount {find_perf(LocalTarget())} stat -x, -e {events} ./kernel {operation} 1"
        result = LocalTarget().execute(perf)
        done = int(re.search(r"operations: (\d+)", result.stdout)[1])
        each = [int(count) / done for count in re.findall(r"^(\d+),", result.stderr, re.MULTILINE)]
        assert each == pytest.approx([1, execs], abs=0.05), operation
