"""Further forms in which the tools' reports reach us."""

import base64
import json
import re
from pathlib import Path

import pytest
from support import FIXTURES

import spectrebench as sb

CASES = FIXTURES / "cases"


def read(text, **options):
    Path("output").write_text(text, "utf-8")
    return sb.read("output", **{"config": "any"} | options).query("primary")


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("real\t1h 2m 03s\nuser\t0m 2.00s\nsys\t0m 0.30s\n", 3723),
        ("Real\t1M 2.50S\nuser\t0m 2.00s\nsys\t0m 0.30s\n", 62.5),
        ("100% donereal 1.25\nuser 1.00\nsys 0.10\n", 1.25),
    ],
)
def test_time_is_found_in_each_form(text, seconds):
    assert read(text)["value"].tolist() == [seconds]


@pytest.mark.parametrize(
    ("default", "other", "parameters"),
    [
        ("Using synchronous", "Using fast mmaped", {"io_mode": "fast mmaped"}),
        ("flags: (none)", "flags: dsync directio", {"open_flags": "dsync directio"}),
        ("test: 1.50", "test: 3.00", {"reads_per_write": "3.00"}),
        ("each 100 requests", "each 10 requests", {"fsync": "each 10 requests"}),
        ("Periodic FSYNC enabled, calling fsync() each 100 requests.", "", {"fsync": "never"}),
    ],
)
def test_sysbench_names_each_mode_that_is_not_its_default(default, other, parameters):
    report = "sysbench 1.0" + (CASES / "sysbench-fileio-sync-and-async/off.txt").read_text().split("sysbench 1.0")[1]
    plain, changed = (json.loads(read(text)["parameters"].item()) for text in (report, report.replace(default, other)))
    assert changed == plain | parameters and not parameters.keys() & plain.keys()


def test_a_go_benchmark_keeps_its_name_whatever_it_prints():
    lines = ["BenchmarkA", "BenchmarkA-2 \tready", "Benchmarking 5 keys", "no end1000\t 5.5 ns/op", "took 3 7 ns/op"]
    found = read("\n".join(lines))
    assert found[["workload", "threads", "value"]].to_numpy().tolist() == [["BenchmarkA", 2, 5.5e-9]]


@pytest.mark.parametrize("name", ["out.json", "out.csv", "console.txt"])
def test_each_form_of_hyperfine_2_gives_the_time(name):
    found = sb.read(CASES / "hyperfine-2" / name, config="any")
    assert set(found["workload"]) == {"sleep 0.01"} and found["value"].mean() == pytest.approx(0.01135, rel=0.005)


def test_the_csv_of_hyperfine_2_may_have_its_columns_reordered_and_retyped():
    header, row = (",".join(line.split(",")[::-1]) for line in (CASES / "hyperfine-2/out.csv").read_text().splitlines())
    assert read(f"{header.replace('_', ' ').title()}\n{row}")["value"].tolist() == pytest.approx([0.011349], rel=1e-4)


def test_a_failed_run_of_hyperfine_2_is_refused():
    with pytest.raises(sb.SpectrebenchError, match="failed in some runs"):
        read((CASES / "hyperfine-2/out.json").read_text().replace('"exit_code": 0', '"exit_code": 1', 1))


def test_the_security_block_of_phoronix_gives_one_state_in_either_form():
    text = (CASES / "phoronix-console-state/console.txt").read_text()
    state = sb.probe(text)
    assert (len(state.vulnerabilities), state.kernel) == (9, "6.1.0-18-amd64")
    assert sb.probe(re.sub(r"\n +\+", " +", text)) == state
    assert sb.probe(text.replace("itlb_multihit", "SELinux\n + itlb_multihit")) == state
    assert sb.probe(re.sub(r"\n +\+", r"  \n>\n> \\+", text)) == state
    with pytest.raises(sb.SpectrebenchError, match="two states"):
        sb.probe(text + text.replace("mds: Not affected", "mds: Vulnerable"))


ROBOT = (CASES / "robot-spread-ignored/mail.txt").read_text("utf-8")
MANGLED = {
    "quoted twice": lambda text: re.sub("(?m)^", "> > ", text),
    "question marks": lambda text: text.replace("±", "?"),
    "another encoding": lambda text: text.encode().decode("windows-1252"),
    "wrapped": lambda text: text.replace("  will-it-scale.per", "\nwill-it-scale.per"),
    "quoted below itself": lambda text: text + re.sub("(?m)^", "> ", text),
    "pasted in its encoding": lambda text: text.replace("=", "=3D").replace("±", "=C2=B1").replace("_ops", "_=\nops"),
    "base64": lambda text: "Content-Transfer-Encoding: base64\n\n" + base64.encodebytes(text.encode()).decode(),
}


@pytest.mark.parametrize("how", MANGLED)
def test_a_mangled_mail_of_the_robot_gives_its_figures(how):
    found = read(MANGLED[how](ROBOT))
    assert found["value"].tolist() == [700000, 385000] and "about 22 times the spread" in found["notes"].iloc[1]


def test_a_mail_in_which_only_the_machines_counters_change_says_so():
    with pytest.raises(sb.SpectrebenchError, match="only rows that monitor the machine"):
        read(ROBOT.replace("will-it-scale.per_thread_ops", "meminfo.Active"))


def test_a_change_within_the_robots_spread_gets_no_note():
    assert read(ROBOT.replace("385000", "680000"))["notes"].isna().all()


@pytest.mark.parametrize(
    ("ending", "higher_is_better"),
    [("mb_s", True), ("GiB_s", True), ("bandwidth.MB/sec", True), ("mean_us", False), ("seconds", False)],
)
def test_the_ending_of_a_robots_row_gives_its_direction(ending, higher_is_better):
    assert set(read(ROBOT.replace("per_thread_ops", ending))["higher_is_better"]) == {higher_is_better}


def test_a_bare_s_at_the_end_of_a_robots_row_settles_nothing():
    with pytest.raises(sb.SpectrebenchError, match="nodes_s"):
        read(ROBOT.replace("per_thread_ops", "nodes_s"))


@pytest.mark.parametrize(
    ("tool", "unit", "value", "higher_is_better"),
    [
        ("go", "ns/op\\t 16 B/op", 803.58e-9, False),
        ("go", "allocs/op", 803.58, False),
        ("pytest", "iter/sec", 803.58, True),
        ("customBiggerIsBetter", "widgets", 803.58, True),
    ],
)
def test_data_js_gives_each_value_its_unit_and_its_commit(tool, unit, value, higher_is_better):
    text = (CASES / "github-action-benchmark/data.js").read_text()
    first = read(text.replace('"go"', f'"{tool}"').replace("ns/op", unit)).iloc[0]
    assert (first["value"], first["higher_is_better"]) == (pytest.approx(value), higher_is_better)
    assert first["commit"].startswith("0886638c") and str(first["time"]) == "2026-04-01 03:30:00+00:00"


def test_wrk_gives_its_path_its_held_rate_its_few_failures_and_a_latency_in_minutes():
    report = (FIXTURES / "wrk.txt").read_text()
    plain = read(report).iloc[0]
    assert (plain["workload"], plain["tool"]) == ("http /", "wrk") and "rate_limited" not in plain["parameters"]
    changed = report.replace("17004/", "17004/cart").replace("235.93us", "1.50m")
    Path("output").write_text(f"{changed}  Thread calibration: mean lat.: 1ms\n  Non-2xx or 3xx responses: 3\n")
    found = sb.read("output", config="any").set_index("metric").loc["latency_mean"]
    assert (found["workload"], found["value"], json.loads(found["parameters"])["rate_limited"]) == (
        "http /cart",
        90,
        True,
    )
    assert "Under 1% of wrk's requests for /cart failed" in found["notes"]
