"""Why a machine has no per-process switch. The readings and their causes are those of the kernel's bugs.c."""

from dataclasses import replace

import pytest

from spectrebench._system.process_switches import offered_switches, why_not_offered
from spectrebench._system.state import Cpu, State, Vulnerabilities
from spectrebench._system.status import Vulnerability

WITH_MICROCODE, WITHOUT_MICROCODE, ARM = "fpu ssbd ibpb stibp", "fpu pti", "fp asimd"
AFFECTED = "this CPU is affected and no process is protected: "


def state(flags=WITH_MICROCODE, cmdline="ro quiet", **readings):
    return State(cpu=Cpu(flags=tuple(flags.split())), cmdline=cmdline, process=readings)


@pytest.mark.parametrize(
    ("name", "reading", "flags", "cmdline", "reason"),
    [
        ("store_bypass", "not vulnerable", WITHOUT_MICROCODE, "", "the kernel holds that this CPU is not affected"),
        ("indirect_branch", "not affected", WITHOUT_MICROCODE, "", "the kernel holds that this CPU is not affected"),
        (
            *("store_bypass", "vulnerable", WITHOUT_MICROCODE, "ro"),
            f"{AFFECTED}the CPU lacks the ssbd flag, which comes from a microcode update",
        ),
        (
            *("indirect_branch", "always enabled", WITHOUT_MICROCODE, "ro"),
            f"{AFFECTED}the CPU lacks the ibpb flag, which comes from a microcode update",
        ),
        (
            *("store_bypass", "vulnerable", WITH_MICROCODE, "ro mitigations=off"),
            f"{AFFECTED}the kernel was booted with mitigations=off",
        ),
        (
            *("indirect_branch", "always enabled", "fpu stibp", "nospectre_v2 spectre_v2_user=off"),
            f"{AFFECTED}the kernel was booted with nospectre_v2 and spectre_v2_user=off",
        ),
        (
            *("store_bypass", "vulnerable", WITHOUT_MICROCODE, "nospec_store_bypass_disable"),
            f"{AFFECTED}the CPU lacks the ssbd flag, which comes from a microcode update, and the kernel was booted "
            "with nospec_store_bypass_disable",
        ),
        ("store_bypass", "vulnerable", "fpu virt_ssbd", "nospectre_v2", f"{AFFECTED}spectrebench cannot tell why"),
        ("store_bypass", "vulnerable", ARM, "ro -- mitigations=off", f"{AFFECTED}spectrebench cannot tell why"),
        ("store_bypass", "vulnerable", "", None, f"{AFFECTED}spectrebench cannot tell why"),
        (
            *("store_bypass", "globally mitigated", WITH_MICROCODE, "spec_store_bypass_disable=on"),
            "the protection is on for every process, since the kernel was booted with spec_store_bypass_disable=on",
        ),
        ("indirect_branch", "always disabled", WITH_MICROCODE, "ro", "the protection is on for every process"),
        (
            *("store_bypass", "unknown", WITHOUT_MICROCODE, "ro"),
            "spectrebench cannot tell why: its line in /proc/self/status reads 'unknown'",
        ),
    ],
)
def test_the_reason_follows_from_the_status_the_flags_and_the_command_line(name, reading, flags, cmdline, reason):
    machine = state(flags, cmdline, **{name: reading})
    assert offered_switches(machine) == []
    assert why_not_offered(machine, [name]) == f"For {name}, {reason}."


def test_a_guest_is_pointed_to_its_host():
    guest = replace(state(WITHOUT_MICROCODE, store_bypass="vulnerable"), virtualised=True)
    assert "comes from the host's microcode and the hypervisor" in why_not_offered(guest, ["store_bypass"])


@pytest.mark.parametrize(
    ("name", "reading"), [("store_bypass", "thread force mitigated"), ("indirect_branch", "conditional force disabled")]
)
def test_a_forced_switch_points_to_the_container(name, reading):
    assert "forced on for this process" in why_not_offered(state(**{name: reading}), [name])


def test_a_pasted_state_has_no_readings_so_only_its_other_facts_speak():
    lines = Vulnerabilities(spec_store_bypass=Vulnerability.from_text("Not affected"))
    assert why_not_offered(replace(state(), vulnerabilities=lines)) == (
        "For store_bypass, the kernel holds that this CPU is not affected. "
        "For indirect_branch, spectrebench cannot tell why: its line in /proc/self/status is not reported."
    )
    assert why_not_offered(state(cmdline="mitigations=off"), ["store_bypass"]).endswith("with mitigations=off.")


@pytest.mark.parametrize(
    "readings", [("thread vulnerable", "conditional enabled"), ("thread mitigated", "conditional disabled")]
)
def test_a_switch_is_offered_whichever_way_it_stands(readings):
    machine = state(store_bypass=readings[0], indirect_branch=readings[1])
    assert offered_switches(machine) == ["store_bypass", "indirect_branch"]
