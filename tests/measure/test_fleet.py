"""Whole experiments on scripted servers: the proof after each boot, early stopping, failures and Ctrl-C."""

import re
import threading
from dataclasses import replace
from pathlib import Path

import pytest
import tomli_w
from scripted import ScriptedServer, failed

import spectrebench as sb
from spectrebench._formats.reading import Reading
from spectrebench._measure import fleet
from spectrebench._measure.boot import server as server_boot
from spectrebench._measure.boot.method import BootError
from spectrebench._measure.workloads.driver import Driver, Job, Outcome
from spectrebench._measure.workloads.registry import DRIVERS
from spectrebench._model.validation import Strict


class AskingDriver(Driver):
    """Its one workload asks the target for a figure."""

    tool, spec = "asking", Strict

    def check(self):
        return

    def jobs(self):
        return [Job("w", self._measure, "tps", 1)]

    def _measure(self):
        answer = self.target.output("measure", "measure")
        return Outcome(Reading("", {"tps": float(answer)}), answer)


def scripted(name):
    server = ScriptedServer()
    server.name, server.start_up = name, ["running"]
    server.come_up(*server.default_entry)
    server.on("^for glance", "")
    return server.on(
        "^measure$", lambda _: str((100 if "nopti" in server.state.cmdline else 80) + len(server.boots) / 10)
    )


@pytest.fixture
def servers(monkeypatch):
    found = {name: scripted(name) for name in ("db1", "db2")}
    monkeypatch.setitem(DRIVERS, "asking", AskingDriver)
    monkeypatch.setattr(server_boot, "SshTarget", lambda host, *_, **__: found[host])
    return found


def plan_for(hosts=("db1",), **keys):
    return {
        "suites": [{"name": "s", "tool": "asking", "repeats": 1, "warmup": False, "workloads": [{}]}],
        "baseline": "off",
        "blocks": 3,
        "target": {"kind": "ssh", "hosts": list(hosts)},
        "configs": {"off": {"cmdline": "nopti"}, "on": {}},
    } | keys


def experiment(hosts=("db1",), **keys):
    return sb.experiment(plan_for(hosts, **keys), reboot=hosts)


def are_restored(servers):
    return all(server.state.cmdline == server.default_entry[1] for server in servers.values())


def test_every_host_is_measured_and_returned_and_a_second_start_boots_nothing(servers):
    summary = experiment(servers).comparison.summary
    assert summary["host"].tolist() == ["db1", "db2"] and set(summary["verdict"]) == {"slower"}
    assert summary["ratio"].tolist() == pytest.approx([0.8, 0.8], abs=0.005) and are_restored(servers)
    boots = len(servers["db1"].boots)
    assert len(experiment(servers).measurements) == 12 and len(servers["db1"].boots) == boots


@pytest.mark.parametrize(("stop_early", "blocks"), [(True, 4), (False, 10)])
def test_a_clear_answer_ends_it_at_the_first_planned_look(servers, cli, stop_early, blocks):
    Path("plan.toml").write_text(tomli_w.dumps(plan_for(blocks=10, stop_early=stop_early)))
    ended = cli("experiment", "plan.toml", "--reboot", "db1")
    assert sb.load()["block"].nunique() == blocks and re.search(r"makes? \S+ \S+% slower", ended.out)
    assert "spectrebench recommend results --baseline off" in ended.out
    assert ("12 steps were not needed" in ended.err) == stop_early


def test_stopping_early_widens_the_interval_by_the_share_that_its_look_spent(servers):
    """After 4 of 10 blocks, a fifth of the 5% is spent. So the interval is that of 99%."""
    outcome = experiment(blocks=10, stop_early=True)
    plain = sb.compare(outcome.measurements.drop(columns="study"), "off", confidence=0.99)
    assert outcome.comparison.table["ci_low"].tolist() == pytest.approx(plain.table["ci_low"].tolist())


@pytest.mark.parametrize(
    ("cmdline", "problem"),
    [("nopcid", "did not take on db1: nopcid should leave pcid off"), ("quiet", "give the same mitigation state")],
)
def test_a_config_that_changes_nothing_stops_it(servers, cmdline, problem):
    with pytest.raises(sb.SpectrebenchError, match=problem):
        experiment(configs={"off": {"cmdline": cmdline}, "on": {}})
    assert len(servers["db1"].ran("^measure")) <= 1 and are_restored(servers)


def test_a_machine_that_changed_between_two_starts_is_not_measured_on(servers):
    experiment(blocks=2)
    server, come_up = servers["db1"], servers["db1"].come_up

    def with_new_microcode(*entry):
        come_up(*entry)
        server.state = replace(server.state, cpu=replace(server.state.cpu, microcode="0xff"))

    server.come_up = with_new_microcode
    with_new_microcode(*server.default_entry)
    with pytest.raises(sb.SpectrebenchError, match="came up differently from before, in microcode"):
        experiment(blocks=3)
    assert len(sb.load()) == 4


def test_one_failing_host_does_not_stop_the_other_and_resumes(servers):
    servers["db2"].on(" set next_entry", failed("Out of memory"))
    with pytest.raises(sb.SpectrebenchError, match=r"1 of 2 hosts failed.*\ndb2: Adding a GRUB entry.*Out of memory"):
        experiment(servers)
    assert sb.load()["host"].tolist() == ["db1"] * 6 and are_restored(servers)
    servers["db2"].rules.pop()
    assert len(experiment(servers).measurements) == 12


def test_a_fault_of_our_own_is_not_passed_off_as_a_hosts(servers):
    servers["db2"].on("^measure$", ZeroDivisionError())
    with pytest.raises(ZeroDivisionError):
        experiment(servers)
    assert are_restored(servers)


def test_the_console_of_a_failed_boot_is_kept(servers):
    servers["db1"].on(" set next_entry", BootError("It did not boot.", b"Command line: ro vendor.x=abc\nKernel panic"))
    with pytest.raises(sb.SpectrebenchError, match="Its console log is results/_logs/"):
        experiment()
    assert [log.read_bytes() for log in Path("results/_logs").iterdir()] == [
        b"Command line: ro vendor.x=***\nKernel panic"
    ]


@pytest.mark.parametrize("presses", [1, 2])
def test_ctrl_c_returns_the_server_and_a_second_one_says_what_is_at_risk(servers, monkeypatch, presses):
    measuring, may_go_on, workers = threading.Event(), threading.Event(), []

    def measure(_):
        measuring.set()
        may_go_on.wait(60)
        raise KeyboardInterrupt

    class PressedWhileWaiting(threading.Event):
        left = presses

        def wait(self):
            measuring.wait(60)
            if self.left:
                self.left -= 1
                raise KeyboardInterrupt
            may_go_on.set()
            return super().wait(60)

    class Worker(fleet._Worker):
        def start(self):
            self.ended = PressedWhileWaiting()
            workers.append(self)
            super().start()

    monkeypatch.setattr(fleet, "_Worker", Worker)
    servers["db1"].on("^measure$", measure)
    with (
        pytest.raises(KeyboardInterrupt)
        if presses == 1
        else pytest.raises(sb.SpectrebenchError, match="MAY BE RUNNING")
    ):
        experiment()
    assert "asked" in servers["db1"].interrupts and are_restored(servers) == (presses == 1)
    may_go_on.set()
    workers[0].join(60)


def test_a_repeat_that_a_reboot_came_before_is_not_stored_as_unprotected(servers):
    server = servers["db1"]
    server.on("^measure$", lambda _: server.come_up(*server.default_entry) or "80")
    with pytest.raises(sb.SpectrebenchError, match="db1 has rebooted during a test"):
        experiment()
    assert not list(Path("results").glob("*.parquet"))


def test_a_resumed_experiment_does_not_mix_kexec_and_grub(servers):
    servers["db1"].on("perl -e", "0\n").obstacles = ["custom.cfg"]
    experiment(blocks=2)
    servers["db1"].obstacles = []
    assert experiment(blocks=3).measurements["boot_method"].tolist() == ["kexec"] * 6


def test_a_second_plan_does_not_reboot_the_server_under_a_running_one(servers):
    refusals = []

    def start_another(_):
        with pytest.raises(sb.SpectrebenchError, match="Another experiment is using db1") as refusal:
            experiment(seed=1)
        refusals.append(refusal)
        return "80"

    servers["db1"].on("^measure$", [start_another, "80"])
    assert len(experiment().measurements) == 6 and len(refusals) == 1


def test_the_consent_message_tells_of_the_lease(servers):
    with pytest.raises(sb.SpectrebenchError, match="lease: if spectrebench is killed or cut off, the server reboots"):
        sb.experiment(plan_for())


def test_a_run_in_which_the_state_changed_is_measured_again(servers):
    server = servers["db1"]

    def with_smt_turned_off(_):
        server.state = replace(server.state, smt=False)
        return "1"

    server.on("^measure$", [with_smt_turned_off, "80"])
    with pytest.raises(sb.SpectrebenchError, match="state changed during a run: smt went from 'on' to 'off'"):
        experiment()
    assert experiment().measurements["value"].dropna().tolist() == [80] * 6
