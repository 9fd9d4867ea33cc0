"""An experiment as a gate, and what it does with a store that holds it already."""

import json
import re
import time
from pathlib import Path

import pytest
import tomli_w

import spectrebench as sb
from spectrebench._measure.plan import Plan

COMMAND = 'cd "$SPECTREBENCH_SOURCE" && date >> log && . ./figures && eval "echo \\$$SIDE.0$(date +%N)"'


def plan(blocks=3, **keys):
    workloads = [{"name": "bench", "command": COMMAND, "pattern": "(.+)", "unit": "ms"}]
    content = {
        "suites": [{"tool": "command", "repeats": 1, "warmup": False, "workloads": workloads}],
        "baseline": "old",
        "blocks": blocks,
        "target": {"kind": "local"},
        "configs": {side: {"env": {"SIDE": side}} for side in ("old", "new")},
    }
    Path("plan.toml").write_text(tomli_w.dumps(content | keys))
    return "plan.toml"


def takes(new):
    Path("figures").write_text(f"old=100; new={new}")


def ratio(result):
    return pytest.approx(result.summary["ratio"].item(), abs=0.002)


def runs_so_far():
    return len(Path("log").read_text().splitlines())


@pytest.mark.parametrize(("new", "code"), [(100, 0), (200, 1)])
def test_a_gate_stops_at_the_first_look_that_decides_it(cli, new, code):
    takes(new)
    ended = cli("experiment", plan(20, margin=0), "--fail-on", "slower", "--format", "json")
    (summary,) = json.loads(ended.out)["summary"]
    assert (ended.code, summary["n_config"]) == (code, 4)
    assert summary["p_adjusted"] == pytest.approx(min(summary["p_value"] / 0.02, 1))


def test_an_undecided_gate_spends_its_blocks_and_says_how_many_more_it_takes(cli):
    Path("figures").write_text("old=100; new=$((80 + 60 * (($(wc -l < log) + 1) / 2 % 2)))")
    ended = cli("experiment", plan(4), "--fail-on", "slower")
    assert ended.code == 2 and runs_so_far() == 8 and re.search(r"\d+ more blocks", ended.err)


@pytest.mark.parametrize("second", [{}, {"seed": 1}])
def test_a_finished_experiment_is_measured_afresh_and_only_the_newest_is_compared(second):
    takes(125)
    assert ratio(sb.experiment(plan()).comparison) == 0.8
    takes(500)
    time.sleep(1.01 - time.time() % 1)  # a store dates its runs to the second
    assert ratio(sb.experiment(plan(**second)).comparison) == 0.2
    result = sb.compare("results", "old")
    assert ratio(result) == 0.2 and "leaves out 1 older one" in sb.report(result).read_text()
    until = re.search(r"--until (\S+)", " ".join(result.warnings))[1]
    assert ratio(sb.compare("results", "old", until=until)) == 0.8
    assert "(+400." in " ".join(text.get_text() for text in sb.plots.bars(sb.load(), metric="duration").texts).replace(
        "399.", "400."
    )


def test_one_that_a_gate_stopped_has_finished():
    takes(100)
    sb.experiment(plan(5), fail_on="slower")
    assert runs_so_far() == 8 and len(sb.experiment(plan(5)).measurements.query("primary")) == 10
    assert runs_so_far() == 18


def test_an_unfinished_one_resumes_unless_its_files_have_changed():
    takes(125)
    sb.report(sb.experiment(plan(2)).comparison)
    sb.experiment(plan(3))  # the log, the plan, the store and the report have all changed, and do not count
    assert runs_so_far() == 6
    takes(500)
    assert ratio(sb.experiment(plan(4)).comparison) == 0.2 and runs_so_far() == 14


def test_one_that_needs_boots_is_not_repeated_unasked_and_is_no_gate_for_other_files(cli, monkeypatch):
    monkeypatch.setattr(Plan, "needs_boots", True)
    takes(100)
    sb.experiment(plan())
    again = cli("experiment", "plan.toml", "--fail-on", "slower")
    assert again.code == 0 and re.search(r"measured until 2\d\d\d-.* change the plan's seed", again.err)
    sb.experiment(plan(seed=1))
    assert sb.compare("results", "old").summary["n_config"].item() == 6
    takes(500)
    stale = cli("experiment", "plan.toml", "--fail-on", "slower")
    assert stale.code == 2 and "have changed since" in stale.err and runs_so_far() == 12
    sb.experiment(plan(seed=2))
    assert ratio(sb.compare("results", "old")) == 0.2
