"""`cost`, on real commands. `building` has the tests of `--build`."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import needs_a_switch

import spectrebench as sb
from spectrebench._targets.local import LocalTarget

BUSY = "perl -e '1 for 1 .. 300000'"
on_x86 = pytest.mark.skipif(os.uname().machine != "x86_64", reason="thunks are for x86")


@needs_a_switch
def test_it_runs_in_the_users_folder_and_environment_under_each_switch(monkeypatch):
    monkeypatch.setenv("MINE", "my words")
    result = sb.cost('echo "$MINE $(grep Store_Bypass /proc/self/status)" >> seen; sleep 0.01', seconds=0.1)
    seen = set(Path("seen").read_text().splitlines())
    assert seen == {f"my words Speculation_Store_Bypass:\tthread {state}" for state in ("vulnerable", "mitigated")}
    row = result.table.query("primary and config == 'store_bypass'").iloc[0]
    assert (result.baseline, row["metric"], row["n_config"]) == ("unprotected", "duration", 3)
    assert list(Path().iterdir()) == [Path("seen")]


@needs_a_switch
def test_it_stops_at_the_first_look_that_decides_and_keeps_a_store_if_asked(cli):
    slower_if_protected = "grep -q 'Bypass:.*mitigated' /proc/self/status && n=9; perl -e \"1 for 1 .. ${n:-1}00000\""
    ended = cli("cost", slower_if_protected, "--together", "--seconds", "8", "--store", "kept", "--format", "json")
    assert ended.code == 0, ended.err
    (row,) = json.loads(ended.out)["table"]
    assert (row["verdict"], row["metric"], row["n_config"]) == ("slower", "cpu_time", 6)
    assert sb.compare("kept", "unprotected").table["ci_low"].item() == pytest.approx(row["ci_low"])


@pytest.mark.slow
@needs_a_switch
def test_together_is_suggested_for_one_busy_thread_and_refused_for_other_work(cli, monkeypatch):
    monkeypatch.setattr("spectrebench._measure.costing.TimedExperiment.is_decided", lambda *_: False)
    assert (
        "--together (together=True in Python) is more"
        in cli("cost", BUSY, "--seconds", "0.1", "--margin", "0.0001").err
    )
    assert "--together" not in cli("cost", "sleep 0.05", "--seconds", "0.1").err
    assert "since it waits for" in cli("cost", "sleep 0.2", "--together").err
    assert (
        "threads at once"
        in cli("cost", f"{BUSY.replace('3', '30')} & {BUSY.replace('3', '30')}; wait", "--together").err
    )


@needs_a_switch
def test_a_failing_command_gives_its_status_and_its_last_lines(cli):
    ended = cli("cost", "seq 500; echo no such table >&2; exit 7")
    assert ended.code == 2 and "status 7" in ended.err and "no such table" in ended.err and "\n100\n" not in ended.err


@pytest.mark.parametrize(
    ("reading", "message"),
    [
        ("not vulnerable", r"no per-process mitigation switch.*(--build make|build=.make)"),
        ("thread force mitigated", "For store_bypass, the protection is forced on"),
    ],
)
def test_a_machine_without_a_switch_says_why(monkeypatch, reading, message):
    state = sb.probe()
    state.process.clear()
    state.process["store_bypass"] = reading
    monkeypatch.setattr(LocalTarget, "probe", lambda _: state)
    with pytest.raises(sb.SpectrebenchError, match=message):
        sb.cost("true")


@pytest.mark.slow
@on_x86
@pytest.mark.parametrize(
    ("compiler", "presets"),
    [
        ("gcc", {"retpolines", "return-thunks", "straight-line", "branch-protection", "lvi-fences"}),
        ("clang", {"retpolines", "branch-protection", "load-hardening", "lvi-fences"}),
        ("go", {"spectre-all"}),
    ],
)
def test_every_preset_of_a_real_compiler_shows_in_its_binary(compiler, presets):
    assert shutil.which(compiler)
    text = sb.write_plan("compiler", compiler=compiler, together=True)
    Path("plan.toml").write_text(text.replace("blocks = 8", "blocks = 2\nquick = true"))
    measured = set(sb.experiment("plan.toml").comparison.summary["config"])
    assert measured >= presets and all(f"# {name} guards against" in text for name in measured)


def test_twice_the_work_trips_the_gate_and_the_answer_speaks_of_the_commands(cli):
    once, twice = "echo took 10.0$(date +%N) ms", "echo patched took 20.0$(date +%N) ms"
    judged = ["--pattern", "took (.*) ms", "--unit", "ms", "--fail-on", "slower"]
    ended = cli("cost", once, twice, *judged)
    answer = " ".join(ended.out.split())
    assert ended.code == 1 and f"Slower: {twice}." in ended.err and "It rests on 6 blocks" in answer
    assert re.search(rf'"{re.escape(twice)}" is (49|50).\d% slower than "{re.escape(once)}" .*twice as long', answer)
    assert "mitigation" not in ended.out + ended.err


def test_a_command_against_itself_passes_as_soon_as_the_gate_is_decided(cli):
    same = "echo 10.$(date +%N) MB/s"
    ended = cli(
        "cost",
        same,
        same,
        "--pattern",
        "(.*) MB/s",
        "--unit",
        "MB/s",
        "--margin",
        "0",
        "--fail-on",
        "slower",
        "--tolerance",
        "0.5",
        "--format",
        "json",
    )
    (row,) = (row for row in json.loads(ended.out)["table"] if row["primary"])
    assert (ended.code, row["config"], row["n_config"], row["higher_is_better"]) == (0, "command 2", 6, True)


def test_every_run_gets_the_whole_input_from_a_file_or_from_standard_input():
    Path("words").write_text("a\nb\n")
    sb.cost("cat >> first", "cat >> second", input="words", seconds=0.1)
    with Path("words").open() as words:
        subprocess.run(
            [sys.executable, "-m", "spectrebench", "cost", "cat >> third", "true", "--seconds", "0.1"],
            stdin=words,
            check=True,
            capture_output=True,
        )
    for text in (Path(name).read_text() for name in ("first", "second", "third")):
        assert len(text) > 12 and not text.replace("a\nb\n", "")


@pytest.mark.slow
@pytest.mark.parametrize("piped", ["", "words"])
def test_a_pipe_on_standard_input_is_mentioned_only_where_it_holds_something(piped):
    command = [sys.executable, "-m", "spectrebench", "cost", "cat", "true", "--seconds", "0.1"]
    said = subprocess.run(command, input=piped, text=True, check=True, capture_output=True).stderr
    assert ("--input /dev/stdin" in said) == bool(piped)


def test_the_command_that_fails_is_named():
    with pytest.raises(sb.SpectrebenchError, match=r"^exit 3 failed with status 3"):
        sb.cost("true", "exit 3")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pattern": "(.*)"}, "go together"),
        ({"pattern": "(.*)", "unit": "apples"}, "a time or a rate"),
        ({"pattern": r"(\d)", "unit": "ms"}, "output"),
        ({"input": "absent"}, "Cannot read absent"),
        ({"fail_on": "faster"}, "only slower"),
        ({"fail_on": "slower", "tolerance": 2}, "fraction"),
        ({"only": "retpolines"}, "applies only with"),
        ({"build": "make"}, "measures one command"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(sb.SpectrebenchError, match=message):
        sb.cost("true", "true ", **options)


@pytest.mark.parametrize("others", [pytest.param([], marks=needs_a_switch), ["true --private-flag"]])
def test_a_secret_in_a_command_is_stored_nowhere_and_a_redacted_report_has_no_arguments(others):
    command = "echo --token hunter2a --api-key 'hunter2 b' -u me:hunter2c --private-flag >&2"
    result = sb.cost(command, *others, seconds=0.1, store="kept")
    kept = [path for path in Path("kept").rglob("*") if path.is_file()]
    stored = f"{kept} {sb.load('kept').to_csv()} {[path.read_text() for path in kept if path.suffix == '.txt']}"
    assert "--private-flag" in stored and "hunter2" not in stored + result.to_text(details=True)
    page = sb.report(result, redact=True).read_text()
    assert "echo ..." in page and "private-flag" not in page and "token" not in page
