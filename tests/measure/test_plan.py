"""Plans, and experiments that need no guest."""

import tomllib
from pathlib import Path

import pytest
import tomli_w
from support import command_line, commands, stored, wait_for

import spectrebench as sb

PLAN = {
    "suites": [commands(nothing="true")],
    "baseline": "unpatched",
    "blocks": 2,
    "target": {"kind": "local"},
    "configs": {"unpatched": {"cmdline": "spectrebench.test=off"}, "patched": {}},
}
SWITCHED = {"unpatched": {"prctl": {"store_bypass": False}}, "patched": {"prctl": {"store_bypass": True}}}
LINES = {
    "meltdown": "Mitigation: PTI",
    "spectre_v2": "Mitigation: Retpolines; IBPB: conditional",
    "mds": "Mitigation: Clear CPU buffers; SMT vulnerable",
    "tsx_async_abort": "Mitigation: Clear CPU buffers; SMT vulnerable",
    "srbds": "Not affected",
}


def state(**changes):
    lines = [f"Vulnerability {name.replace('_', ' ').capitalize()}: {text}" for name, text in (LINES | changes).items()]
    return sb.probe("\n".join(["Architecture: x86_64", "Flags: fpu pcid", *lines]))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"block": 3}, "block: no such key"),
        ({"baseline": "x"}, "baseline: 'x'"),
        ({"suites": ["x"]}, "suites: There is no suite"),
        ({"target": {"kind": "cloud"}}, "target.kind"),
        ({"target": {"kind": "ssh"}}, "hosts must list"),
        ({"target": {"kind": "local", "cpus": 2}}, "cpus does not apply"),
        ({"configs": {"unpatched": {}, "patched": {}}}, "configs.patched.*allow_same_state"),
        ({"configs": {"unpatched": {"cmdline": "a; reboot"}, "patched": {}}}, "configs.unpatched.cmdline"),
        ({"target": {"kind": "ssh", "hosts": ["127.0.0.1"]}}, r'reboot=\["127.0.0.1"\]'),
    ],
)
def test_a_mistake_is_reported_by_key_before_any_boot(change, message):
    with pytest.raises(sb.SpectrebenchError, match=message):
        sb.experiment(PLAN | change)
    assert list(Path().iterdir()) == []


def test_a_dry_run_shows_seeded_blocks_and_changes_nothing():
    def order(seed):
        outcome = sb.experiment(PLAN | {"blocks": 20, "seed": seed}, dry_run=True)
        assert "40 steps to go, about" in repr(outcome)
        return outcome.schedule

    assert order(1).equals(order(1)) and not order(1).equals(order(2))
    assert set(order(1).groupby("block")["config"].agg(tuple)) == {("patched", "unpatched"), ("unpatched", "patched")}
    assert list(Path().iterdir()) == []


def test_local_runs_what_fits_this_boot_once_and_says_what_is_next():
    for _ in range(2):
        outcome = sb.experiment(PLAN)
        assert sb.load().query("primary")["config"].tolist() == ["patched"]
        assert "spectrebench.test=off" in outcome.next_step and "that boot only" in outcome.next_step


def test_a_state_that_is_not_the_one_asked_for_stops_it():
    configs = PLAN["configs"] | {"patched": {"expect": {"meltdown": "a cure"}}}
    with pytest.raises(sb.SpectrebenchError, match=r"did not take.*meltdown should hold 'a cure'"):
        sb.experiment(PLAN | {"configs": configs})
    assert sb.load().empty


def test_per_process_switches_are_read_back_or_refused():
    status = "grep -c 'Store_Bypass:.*thread mitigated' /proc/self/status; true"
    suite = {"tool": "command", "repeats": 1, "warmup": False}
    suite["workloads"] = [{"name": "w", "command": f"echo $((1 + $({status})))", "pattern": r"^(\d)$", "unit": "s"}]
    plan = PLAN | {"configs": SWITCHED, "suites": [suite]}
    if sb.probe().process.get("store_bypass") != "thread vulnerable":
        with pytest.raises(sb.SpectrebenchError, match="per-process switch cannot be set"):
            sb.experiment(plan)
        return
    summary = sb.experiment(plan).comparison.summary.iloc[0]
    assert (summary["ratio"], summary["basis"]) == (pytest.approx(0.5), "blocks")
    assert len(sb.experiment(plan | {"blocks": 3}).measurements) == len(sb.load()) == 12


def test_written_plans_follow_the_probe():
    def configs(design, **options):
        return tomllib.loads(sb.write_plan(design, system=state(), **options))["configs"]

    assert configs("on-off") == {"unpatched": {"cmdline": "mitigations=off"}, "patched": {"cmdline": ""}}
    factorial = configs("factorial", factors=["pti", "pcid", "retpoline"])
    assert len(factorial) == 8 and factorial["pti+nopcid+noretpoline"]["cmdline"] == "nopcid nospectre_v2"
    left_out = configs("leave-one-out")
    assert list(left_out)[2:] == ["without-pti", "without-spectre_v2", "without-buffer_clearing"]
    assert "tsx_async_abort=off" in left_out["without-buffer_clearing"]["cmdline"]
    with pytest.raises(sb.SpectrebenchError, match="srbds is not active"):
        configs("factorial", factors=["srbds"])


def test_arm64_plans_use_its_own_parameters():
    arm = sb.probe("Architecture: aarch64\nFlags: fp asimd\nVulnerability Meltdown: Mitigation: PTI\n")
    assert "kpti=0" in sb.write_plan(system=arm) and "nopti" not in sb.write_plan("leave-one-out", system=arm)


def test_configs_side_by_side_alternate_at_each_measurement_unless_told_not_to():
    if sb.probe().process.get("store_bypass") != "thread vulnerable":
        pytest.skip("this kernel has no per-process switch")
    plan = PLAN | {"configs": SWITCHED, "blocks": 1, "suites": [commands(4, w="true")]}
    for interleave, fewest, most in ((True, 4, 7), (False, 1, 1)):
        frame = sb.experiment(plan | {"interleave": interleave}, store=str(interleave)).measurements
        order = frame.query("primary").sort_values("time")["config"].to_numpy()
        assert fewest <= (order[1:] != order[:-1]).sum() <= most


def test_the_same_plan_started_twice_is_refused(tmp_path):
    Path("plan.toml").write_text(tomli_w.dumps(PLAN | {"suites": [commands(w=f"touch {tmp_path}/begun; sleep 900")]}))
    with command_line("experiment", "plan.toml"):
        wait_for(Path("begun").exists)
        with pytest.raises(sb.SpectrebenchError, match="already running"):
            sb.experiment("plan.toml")


def test_a_key_that_cannot_work_on_the_target_fails_before_any_measurement():
    configs = PLAN["configs"] | {"patched": {"expect": {"no_such_line": "x"}}}
    with pytest.raises(sb.SpectrebenchError, match="no_such_line"):
        sb.experiment(PLAN | {"configs": configs})
    assert stored().empty
