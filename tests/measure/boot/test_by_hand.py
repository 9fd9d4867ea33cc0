"""The two ways in which we reboot nothing: the user does, or nobody does."""

from pathlib import Path

import pytest
from machines import machine
from scripted import ScriptedTarget

from spectrebench._measure.boot.by_hand import ByHand
from spectrebench._measure.boot.config import Config
from spectrebench._measure.boot.same_boot import Server, ThisMachine
from spectrebench._model.errors import InputError, TargetError
from spectrebench._targets.local import LocalTarget

CONFIGS = {
    "off": Config(cmdline="nopti nopcid"),
    "on": Config(),
    "new": Config(kernel="/boot/vmlinuz-6.12.0", expect={"firmware": "2.0"}),
}


def on(target, method):
    method.machine = lambda: target
    return method


def booted_with(cmdline, kernel="6.1.0"):
    return ScriptedTarget(state=machine("skylake-6.1", kernel=kernel, cmdline=cmdline))


@pytest.mark.parametrize(
    ("target", "fitting"),
    [
        (booted_with("quiet"), ["on"]),
        (booted_with("nopcid nopti"), ["off"]),
        (booted_with("nopti"), []),
        (booted_with("quiet", "6.12.0"), ["on", "new"]),
    ],
)
def test_which_configs_fit_this_boot(method_of, target, fitting):
    method = on(target, method_of(ByHand, CONFIGS))
    assert [name for name, config in CONFIGS.items() if method.can_boot(config)] == fitting


def test_the_user_is_told_what_to_add_and_what_to_leave_out(method_of):
    method = on(booted_with("nopti"), method_of(ByHand, CONFIGS))
    assert "    nopti nopcid" in method.instructions(CONFIGS["off"])
    assert method.instructions(CONFIGS["new"]) == [
        "Set the machine up so that firmware reads '2.0'.",
        "Choose the kernel 6.12.0 in the boot menu.",
        "Reboot as usual, with no added parameters.",
        "That boot must not have nopti, which this one has.",
    ]


@pytest.mark.parametrize("kind", [ByHand, ThisMachine, Server])
def test_a_boot_is_the_machine_as_it_is(method_of, kind):
    target = ScriptedTarget()
    method = on(target, method_of(kind))
    method.check()
    with method.boot(Config()) as booted:
        assert booted.target is target and method.default_state() is target.state
    method.restore()
    assert target.scripts == [] and method.is_the_measured_machine() and method.can_boot(Config())
    assert (method.side_by_side() == 1) == (kind is ByHand)


@pytest.mark.parametrize("kind", [ByHand, ThisMachine, Server])
def test_a_switch_that_the_kernel_ignores_is_found_by_the_check(method_of, kind):
    target = ScriptedTarget({"^exec perl": ""})
    with pytest.raises(TargetError, match=r"switch cannot be set on this machine. For store_bypass, "):
        on(target, method_of(kind, {"a": Config(prctl={"store_bypass": True})})).check()


def test_only_the_user_can_change_the_firmware(method_of):
    configs = {"a": Config(expect={"firmware": "2.0"})}
    on(ScriptedTarget(), method_of(ByHand, configs)).check()
    with pytest.raises(InputError, match="nothing in this plan can make it"):
        on(ScriptedTarget(), method_of(ThisMachine, configs)).check()


def test_each_works_on_the_machine_that_the_plan_names(method_of):
    Path("config").touch()
    assert all(isinstance(method_of(kind).machine(), LocalTarget) for kind in (ByHand, ThisMachine))
    server = method_of(Server, ssh_config="config").machine()
    assert server.destination == "admin@db1" and server.ssh[1] == "-F"
