"""A config, and what each kind of setting in it says for itself."""

from dataclasses import replace

import pytest
from machines import machine
from scripted import ScriptedTarget

from spectrebench._measure.boot.config import Config, need_reboots
from spectrebench._measure.boot.method import require_known_expectations
from spectrebench._measure.boot.settings.expectations import MACHINE_FACTS
from spectrebench._measure.boot.settings.kernel import release_of
from spectrebench._measure.boot.settings.setting import BootEntry
from spectrebench._model.errors import InputError

STATE = replace(machine("skylake-6.1", kernel="6.1.0", cmdline="nopcid"), firmware="F.2A")
SWITCH = {"store_bypass": True}


@pytest.mark.parametrize(
    ("keys", "by_hand", "otherwise"),
    [
        ({"cmdline": "nopti"}, False, False),
        ({"kernel": "6.12.0"}, False, False),
        ({"prctl": SWITCH}, False, False),
        ({"expect": {"firmware": "2"}}, False, True),
        ({"cmdline": "  "}, True, True),
        ({"factors": {"mine": True}}, True, True),
    ],
)
def test_which_configs_are_the_same_as_the_default(keys, by_hand, otherwise):
    for user_changes_machine, same in ((True, by_hand), (False, otherwise)):
        assert (Config(**keys).identity(user_changes_machine) == Config().identity(user_changes_machine)) == same


@pytest.mark.parametrize(
    ("keys", "reboots"),
    [
        ({"prctl": SWITCH}, False),
        ({"prctl": SWITCH, "expect": {"meltdown": "PTI"}}, False),
        ({"prctl": SWITCH, "cmdline": "nopti"}, True),
        ({"prctl": SWITCH, "kernel": "6.12.0"}, True),
        ({"expect": {"firmware": "2"}}, True),
        ({}, True),
    ],
)
def test_only_per_process_switches_do_without_a_boot(keys, reboots):
    assert need_reboots([Config(), Config(**keys)]) == reboots


def test_a_boot_entry_has_the_parameters_and_the_kernel():
    assert Config(cmdline="a  b", kernel="6.12.0").boot_entry == BootEntry(("a", "b"), "6.12.0")


def test_factors_are_those_named_or_else_the_switches():
    assert Config(prctl=SWITCH).all_factors == SWITCH
    named = Config(prctl=SWITCH, factors={"pti": False, **SWITCH})
    assert (named.all_factors, named.boot_factors) == ({"pti": False, **SWITCH}, {"pti": False})


@pytest.mark.parametrize(
    ("keys", "is_booted"),
    [
        ({}, True),
        ({"cmdline": "ro nopcid", "kernel": "/boot/vmlinuz-6.1.0"}, True),
        ({"cmdline": "nopcid nopti"}, False),
        ({"kernel": "6.12.0"}, False),
    ],
)
def test_whether_a_boot_was_started_with_a_config(keys, is_booted):
    assert Config(**keys).is_booted(STATE) == is_booted


@pytest.mark.parametrize(
    ("keys", "problems"),
    [
        ({"expect": {"meltdown": "pti", "firmware": "f.2a", "kernel": "6.1"}}, []),
        ({"expect": {"firmware": "F.3"}}, ["firmware should hold 'F.3', but reads 'F.2A'"]),
        ({"expect": {"new_flaw": "x"}}, ["new_flaw should hold 'x', but reads 'nothing'"]),
        ({"cmdline": "nopti"}, ["nopti should leave pti off"]),
        ({"factors": {"pti": False}}, ["the factor pti = false should leave pti off"]),
    ],
)
def test_what_a_boot_lacks(keys, problems):
    assert [found.partition(", but meltdown")[0] for found in Config(**keys).shortfalls(STATE)] == problems


def test_commands_run_under_the_switches_only_where_there_are_any():
    state = replace(STATE, process={"store_bypass": "thread mitigated"})
    listing = "proc/self/status:Speculation_Store_Bypass:\tthread mitigated\n"
    target = ScriptedTarget({"^exec perl": listing}, state)
    assert Config().for_commands(target) is target
    Config(prctl=SWITCH).for_commands(target).execute("work")
    # prctl(PR_SET_SPECULATION_CTRL, PR_SPEC_STORE_BYPASS, PR_SPEC_DISABLE), by the numbers of prctl.h.
    assert target.scripts[-1].endswith("\nsyscall($prctl, 53, 0, 4, 0, 0); exec @ARGV' sh -c work")


@pytest.mark.parametrize("kernel", ["6.1.0-9", "vmlinuz-6.1.0-9", "/boot/vmlinuz-6.1.0-9", "/lib/6.1.0-9/vmlinuz"])
def test_the_release_in_a_kernels_name(kernel):
    assert release_of(kernel) == "6.1.0-9"


@pytest.mark.parametrize(
    ("keys", "fixed", "problem"),
    [
        ({"expect": {"new_flaw": "x"}}, (), "reports no new_flaw. It has: microcode, kernel, firmware.*meltdown"),
        ({"expect": {"new_flaw": "x"}, "kernel": "7.0"}, MACHINE_FACTS, None),
        ({"expect": {"meltdown": "Vulnerable"}}, MACHINE_FACTS, None),
        ({"expect": {"firmware": "F.3"}}, (), None),
        ({"expect": {"firmware": "f.2A"}}, MACHINE_FACTS, None),
        ({"expect": {"firmware": "F.3"}, "kernel": "7.0"}, MACHINE_FACTS, "firmware reads 'F.2A' here"),
        ({"expect": {"kernel": "7.0"}}, MACHINE_FACTS, "kernel reads '6.1.0' here"),
        ({"expect": {"kernel": "7.0"}, "kernel": "7.0"}, MACHINE_FACTS, None),
        ({"expect": {"microcode": "0xabc"}}, MACHINE_FACTS, "microcode reads"),
        ({"expect": {"microcode": "0xabc"}, "cmdline": "dis_ucode_ldr"}, MACHINE_FACTS, None),
    ],
)
def test_an_expectation_that_can_never_hold_is_refused_before_any_boot(keys, fixed, problem):
    if problem is None:
        assert require_known_expectations({"a": Config(**keys)}, STATE, fixed) is None
    else:
        with pytest.raises(InputError, match=f"configs.a.expect: .*{problem}"):
            require_known_expectations({"a": Config(**keys)}, STATE, fixed)
