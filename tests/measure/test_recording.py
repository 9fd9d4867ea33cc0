"""An interleaved round is stored whole or not at all."""

from pathlib import Path

import pytest
import tomli_w
from support import commands, stored

import spectrebench as sb
from spectrebench._measure.workloads.command import CommandDriver

pytestmark = pytest.mark.skipif(
    sb.probe().process.get("store_bypass") != "thread vulnerable", reason="this kernel has no per-process switch"
)


def plan(command="true", **workload):
    configs = {name: {"prctl": {"store_bypass": name == "on"}} for name in ("off", "on")}
    suite = commands(2, w=command)
    suite["workloads"][0] |= workload
    return {"suites": [suite], "baseline": "off", "blocks": 1, "target": {"kind": "local"}, "configs": configs}


def test_a_round_that_was_cut_short_is_measured_again_as_a_whole(cli, monkeypatch):
    calls, measure = [], CommandDriver._measure

    def interrupted_once(*arguments):
        calls.append(None)
        if len(calls) == 4:
            raise KeyboardInterrupt
        return measure(*arguments)

    monkeypatch.setattr(CommandDriver, "_measure", interrupted_once)
    Path("plan.toml").write_text(tomli_w.dumps(plan()))
    stopped = cli("experiment", "plan.toml")
    assert stopped.code == 130 and "Run the same command again to resume" in stopped.err
    assert sb.load().query("primary")["repeat"].tolist() == [0, 0]
    assert (
        sorted(sb.experiment("plan.toml").measurements.query("primary")["repeat"]) == [0, 0, 1, 1] and len(calls) == 6
    )


def test_where_one_side_only_failed_the_other_is_measured_again_with_it(tmp_path):
    content = plan(f"[ -e {tmp_path}/mended ] || grep -q 'Bypass:.*vulnerable' /proc/self/status")
    with pytest.raises(sb.SpectrebenchError, match="Nothing could be measured"):
        sb.experiment(content)
    assert set(stored()["config"]) == {"on"}
    Path("mended").touch()
    assert sb.experiment(content).measurements.query("primary").groupby("config")["value"].count().tolist() == [2, 2]


def test_the_fingerprint_of_a_plan_tells_nothing_of_a_password():
    sb.experiment(plan(env={"PGPASSWORD": "one"}))
    assert set(sb.experiment(plan(env={"PGPASSWORD": "two"}), dry_run=True).schedule["status"]) == {"done"}
