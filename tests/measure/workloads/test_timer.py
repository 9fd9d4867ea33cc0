"""The timer, configs that differ by environment, and running together."""

import sys
from pathlib import Path

import pytest
import tomli_w
from support import commands

import spectrebench as sb

# It ends once it has used this many seconds of CPU, however busy the machine is.
BURN = f"{sys.executable} -IS -c 'import sys, time\nwhile time.process_time() < float(sys.argv[1]): pass'"


def plan(suite, **keys):
    configs = {"short": {"env": {"LENGTH": 0.05}}, "long": {"env": {"LENGTH": 0.2}}}
    return {"suites": [suite], "configs": configs, "baseline": "short", "blocks": 2, "target": {"kind": "local"}} | keys


def with_keys(suite, **keys):
    suite["workloads"][0] |= keys
    return suite


def test_cpu_time_holds_the_children_and_leaves_out_waiting():
    frame = sb.run(commands(w=f"{BURN} 0.1; {BURN} 0.1; sleep 0.3"), config="any").set_index("metric")
    assert frame.loc["cpu_time", "value"] == pytest.approx(0.21, abs=0.03)
    assert frame.loc["duration", "value"] > 0.5 and frame["primary"].to_dict() == {"duration": True, "cpu_time": False}


def test_min_seconds_gives_the_mean_of_several_runs(tmp_path):
    suite = with_keys(commands(w=f"echo >> {tmp_path}/runs; {BURN} 0.03"), min_seconds=1, metric="cpu_time")
    assert sb.run(suite, config="any").query("primary")["value"].item() == pytest.approx(0.035, abs=0.01)
    assert 2 <= len(Path("runs").read_text()) <= 34
    with pytest.raises(sb.SpectrebenchError, match="only the first run would follow prepare"):
        sb.run(with_keys(suite, prepare="true"), config="any")


def test_a_configs_env_reaches_the_setup_the_service_and_the_commands_and_they_find_their_files():
    Path("suite").mkdir()
    Path("suite/serve").write_text('echo "$LENGTH" > served; exec sleep 900')
    suite = commands(w='[ "$(cat built)" = $LENGTH ] && cat served')
    suite["setup"] = "echo $LENGTH > built"
    suite["service"] = {"start": 'exec sh "$SPECTREBENCH_SOURCE/serve"', "ready": "[ -s served ]"}
    Path("suite/own.toml").write_text(tomli_w.dumps(with_keys(suite, pattern=r"([\d.]+)", unit="s")))
    result = sb.experiment(plan("suite/own.toml")).comparison
    assert result.summary["ratio"].item() == pytest.approx(0.25)
    assert result.differences.to_csv().count("env LENGTH") == 1


def test_a_services_cpu_time_is_divided_by_the_requests(tmp_path):
    suite = commands(w="echo > ask; until [ -e answered ]; do sleep 0.02; done; echo 100 requests")
    serve = f"mkfifo ask; touch up; read line < ask; {BURN} 0.3; touch answered; sleep 900"
    suite["service"] = {"start": serve, "ready": "[ -e up ]"}
    frame = sb.run(with_keys(suite, requests=r"(\d+) requests"), config="any").set_index("metric")
    assert frame.loc["service_cpu_per_op", "value"] == pytest.approx(0.003, rel=0.15)


def test_together_shares_one_cpu_and_keeps_the_quicker_side_busy(tmp_path):
    note = f"echo $LENGTH $(grep Cpus_allowed_list /proc/self/status | cut -f 2) >> {tmp_path}/runs"
    table = sb.experiment(plan(commands(w=f"{note}; exec {BURN} $LENGTH"), together=True, blocks=1)).comparison.table
    assert table["metric"].tolist() == ["cpu_time"] and table["ratio"].item() == pytest.approx(0.27, abs=0.04)
    _watched, *runs = (line.split() for line in Path("runs").read_text().splitlines())
    assert len({cpus for _, cpus in runs}) == 1 and runs[0][1].isdigit()
    assert [length for length, _ in runs].count("0.05") >= 3


def test_together_does_not_count_runs_that_lacked_their_preparation():
    command = f"if rm cold 2> /dev/null; then exec {BURN} $LENGTH; fi"
    suite = with_keys(commands(w=command), prepare="touch cold")
    frame = sb.experiment(plan(suite, together=True, blocks=1)).measurements
    assert frame.set_index("config")["value"].to_dict() == pytest.approx({"short": 0.055, "long": 0.205}, abs=0.015)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"suites": ["cdm6"]}, "env|together"),
        ({"suites": ["redis"]}, "a service's clients wait for it"),
        ({"suites": [with_keys(commands(w="echo 1"), pattern=r"(\d)", unit="s")]}, "would spoil the figure"),
        ({"target": {"kind": "vm"}}, "must be up at once on one machine"),
        (
            {"configs": {name: {"prctl": {"indirect_branch": name == "long"}} for name in ("short", "long")}},
            "charge its cost to all",
        ),
    ],
)
def test_together_refuses_what_it_would_misjudge(keys, message):
    with pytest.raises(sb.SpectrebenchError, match=message):
        sb.experiment(plan(commands(w="true"), together=True) | keys, dry_run=True)


def two_threads(niceness):
    """Hashing frees Python's lock, so both can always run. On one CPU, the nicer one mostly queues."""
    Path("threads.py").write_text(f"""
import hashlib, os, threading, time
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
def work(niceness):
    os.nice(niceness)
    while time.process_time() < 0.4:
        hashlib.pbkdf2_hmac("sha256", b"", b"", 100_000)
threading.Thread(target=work, args=[{niceness}], daemon=True).start()
work(0)
os._exit(0)
""")
    return plan(commands(w=f"exec {sys.executable} -IS {Path('threads.py').absolute()}"), together=True, blocks=1)


@pytest.mark.skipif(not Path("/proc/self/schedstat").exists(), reason="this kernel does not tell a thread's CPU time")
def test_a_helper_thread_that_mostly_queues_is_no_parallel_work():
    assert len(sb.experiment(two_threads(niceness=12)).measurements) == 2
    with pytest.raises(sb.SpectrebenchError, match="threads at once"):
        sb.experiment(two_threads(niceness=0), store="other")


def test_a_side_that_fails_does_not_hang_the_others():
    suite = commands(w=f"[ $LENGTH = 0.05 ] || exit 3; exec {BURN} 0.1")
    with pytest.raises(sb.SpectrebenchError, match="status 3"):
        sb.experiment(plan(suite, together=True))
