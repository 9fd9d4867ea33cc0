"""How a state is read, and what a parameter then does to it. Right answers are from the kernel's bugs.c."""

from dataclasses import replace

import pytest
from machines import machine

from spectrebench._recommend.protection.machine import matches, protection_of
from spectrebench._recommend.protection.parameters import after_reboot
from spectrebench._system.state import Vulnerabilities

SRSO, ITS = "spec_rstack_overflow", "indirect_target_selection"
EIBRS, PTE = "Mitigation: Enhanced IBRS", "Mitigation: PTE Inversion"
IN_A_GUEST = {" fpu ": " fpu hypervisor "}
NO_FLAGS = {"flags.*": ""}
NO_VECTORS = "mitigations=auto,no_user_kernel,no_guest_host"


def old(line, **more):
    """A kernel from before PBRSB and BHI, whose spectre_v2 line is `line`."""
    later = dict.fromkeys([SRSO, ITS, "gather_data_sampling", "reg_file_data_sampling", "tsa", "vmscape"])
    return {"kernel": "5.19", "spectre_v2": line, **later, **more, "cpuinfo": {"bugs.*": ""} | more.get("cpuinfo", {})}


@pytest.mark.parametrize(
    ("name", "changes", "modes"),
    [
        ("zen2-6.12", {"spectre_v2": "Not affected"}, dict.fromkeys(["ibpb", "stibp", "pbrsb", "bhi"], "immune")),
        *(
            (name, {"spectre_v2": line}, {"ibpb": "hidden", "stibp": "hidden", "pbrsb": others, "bhi": others})
            for name, others in (("skylake-6.1", "hidden"), ("zen2-6.12", "immune"))
            for line in (
                None,
                "Mitigation: new",
                "Vulnerable: new",
                "Vulnerable: LFENCE",
                "Vulnerable: eIBRS with unprivileged eBPF",
            )
        ),
        (
            "zen2-6.12",
            {"spectre_v2": "Vulnerable: LFENCE", "smt": False, "retbleed": "Vulnerable", "cpuinfo": {" ibpb ": " "}},
            {"ibpb": "hidden", "stibp": "hidden"},
        ),
        ("zen2-6.12", {"spectre_v2": "Mitigation: Retpolines"}, {"ibpb": "hidden", "stibp": "hidden"}),
        ("zen2-6.12", {"spectre_v2": "Mitigation: Retpolines", "cpuinfo": {" ibpb ": " "}}, {"ibpb": "absent"}),
        ("zen2-6.12", {"spectre_v2": "Mitigation: Retpolines", "cpuinfo": NO_FLAGS}, {"ibpb": "hidden"}),
        (
            "zen2-6.12",
            {"spectre_v2": "Mitigation: Retpolines, STIBP: disabled", "cpuinfo": NO_FLAGS},
            {"ibpb": "absent", "stibp": "absent"},
        ),
        (
            "zen2-6.12",
            {"spectre_v2": "Mitigation: Retpolines, IBPB, STIBP: disabled", "cpuinfo": NO_FLAGS},
            {"ibpb": "on", "stibp": "off"},
        ),
        (
            "zen2-6.12",
            {"spectre_v2": "Mitigation: Retpolines, IBPB, STIBP", "cpuinfo": {" stibp": ""}},
            {"stibp": "on"},
        ),
        ("zen3-6.12", {"spectre_v2": "Mitigation: Retpolines, IBPB", "smt": False}, {"stibp": "conditional"}),
        ("zen3-6.12", {"spectre_v2": "Mitigation: Retpolines, IBPB: disabled", "smt": False}, {"stibp": "hidden"}),
        ("zen3-6.12", {"spectre_v2": f"{EIBRS}, IBPB"}, {"stibp": "hidden"}),
        ("sapphire-6.12", {}, {"stibp": "eibrs"}),
        ("skylake-6.1", old("Mitigation: IBRS"), {"pbrsb": "immune", "bhi": "immune", "vmscape": "unreported"}),
        ("skylake-6.1", old(EIBRS), {"pbrsb": "unreported", "bhi": "unreported"}),
        ("sapphire-6.12", old("Mitigation: Retpolines"), {"pbrsb": "unreported", "bhi": "unreported"}),
        (
            "skylake-6.1",
            old("Mitigation: IBRS", cpuinfo=IN_A_GUEST),
            {"pbrsb": "immune", "bhi": "unreported", "vmscape": "immune"},
        ),
        ("sapphire-6.12", {}, {"meltdown": "immune"}),
        ("sapphire-6.12", {"cpuinfo": {" fpu ": " fpu pti "}}, {"meltdown": "forced"}),
        *(
            ("skylake-6.1", {"l1tf": PTE, "kernel": kernel, "cmdline": cmdline}, {"l1tf": mode})
            for kernel, cmdline, mode in (
                ("6.17", NO_VECTORS, "no flush"),
                ("6.16", NO_VECTORS, "before kvm loads"),
                ("6.17", "mitigations=auto,no_user_kernel", "before kvm loads"),
                ("6.17", "mitigations=auto,no_guest_host", "before kvm loads"),
                ("6.1", "mitigations=off", "no flush"),
                ("6.1", "kvm-intel.vmentry_l1d_flush=never", "no flush"),
            )
        ),
    ],
)
def test_what_a_line_leaves_out_is_filled_in_or_unknown(name, changes, modes):
    found = protection_of(machine(name, **changes)).modes
    assert {flaw: found[flaw].name for flaw in modes} == modes


@pytest.mark.parametrize(
    ("kept", "is_cut"),
    [
        (["spectre_v2"], True),
        (["meltdown", "spectre_v1", "spectre_v2"], False),
        (["meltdown", "spectre_v1", "spectre_v2", "l1tf"], False),
        (["meltdown", "spectre_v2", "l1tf"], True),
    ],
)
def test_a_state_is_cut_where_it_lacks_one_of_the_first_files(kept, is_cut):
    whole = machine("zen2-6.12", kernel="custom", cpuinfo={"bugs.*": ""})
    state = replace(whole, vulnerabilities=Vulnerabilities((name, whole.vulnerabilities[name]) for name in kept))
    assert bool(protection_of(state).cut_out) == is_cut


@pytest.mark.parametrize(("l1tf", "is_cut"), [("Not affected", False), ("Mitigation: PTE Inversion", True)])
def test_a_paste_that_skips_an_older_flaw_is_cut_only_where_not_affected_seems_filtered_out(l1tf, is_cut):
    whole = machine("skylake-6.1", kernel="custom", cpuinfo={"bugs.*": ""}, l1tf=l1tf)
    kept = ("meltdown", "spectre_v1", "spectre_v2", "l1tf")
    state = replace(whole, vulnerabilities=Vulnerabilities((name, whole.vulnerabilities[name]) for name in kept))
    protection = protection_of(state)
    assert protection.cut_out == ("spec_store_bypass",) * is_cut and protection.may_be_cut


@pytest.mark.parametrize(
    ("reported", "changes", "smt"),
    [
        (False, {"tsa": "Mitigation: new; SMT vulnerable"}, True),
        (False, {"spectre_v2": ("always-on", "conditional")}, True),
        (None, {}, None),
        (None, {"retbleed": "Mitigation: IBPB; SMT disabled"}, False),
        (True, {"retbleed": "Mitigation: IBPB; SMT disabled"}, True),
        (None, {"spectre_v2": ("always-on", "disabled")}, False),
        (True, {"spectre_v2": ("always-on", "disabled")}, True),
        (None, {"spectre_v2": ("always-on", "disabled"), "cpuinfo": {" stibp": ""}}, None),
        (None, {"spectre_v2": ("always-on", "disabled"), "cmdline": "mitigations=auto,no_cross_thread"}, None),
    ],
)
def test_the_lines_tell_whether_smt_is_on(reported, changes, smt):
    assert protection_of(replace(machine("zen3-6.12", **changes), smt=reported)).smt is smt


def test_any_sign_of_a_hypervisor_makes_a_guest():
    host = machine("zen3-6.12")
    flagged = replace(machine("zen3-6.12", cpuinfo=IN_A_GUEST), virtualised=None)
    states = [
        host,
        replace(host, virtualised=True),
        flagged,
        machine("zen3-6.12", mds="Vulnerable; SMT Host state unknown"),
    ]
    assert [protection_of(state).is_guest for state in states] == [False, True, True, True]


def test_the_kernel_takes_a_dash_for_an_underscore_only_in_a_name():
    assert matches("a_b=c-d=e-f", 'a-b="c-d=e-f"') and not matches("a=c_d", "a=c-d")
    assert protection_of(replace(machine("zen3-6.12"), cmdline=None)).words is None


BOTH_IBPB = {"retbleed": "Mitigation: IBPB", SRSO: "Mitigation: IBPB", "vmscape": "Mitigation: IBPB on VMEXIT"}
STUFFING = {"retbleed": "Mitigation: Stuffing", ITS: "Mitigation: Retpolines, Stuffing RSB", "kernel": "6.12"}
NO_MICROCODE = {SRSO: "Vulnerable: Safe RET, no microcode"}


@pytest.mark.parametrize(
    ("name", "changes", "words", "foretold"),
    [
        ("zen2-6.12", BOTH_IBPB, f"{SRSO}=off", {}),
        ("zen2-6.12", BOTH_IBPB, "retbleed=unret", {"retbleed": "unret", SRSO: "safe ret", "vmscape": "on"}),
        (
            "zen2-6.12",
            BOTH_IBPB | {"cmdline": f"{SRSO}=ibpb"},
            "retbleed=unret",
            {"retbleed": "unret", "vmscape": "on"},
        ),
        ("zen2-6.12", {SRSO: "Mitigation: IBPB"}, "retbleed=unret", {}),
        ("zen2-6.12", {SRSO: "Mitigation: IBPB"}, f"{SRSO}=off", {SRSO: "off"}),
        ("zen2-6.12", BOTH_IBPB | {SRSO: "Vulnerable"}, "retbleed=unret", {"retbleed": "unret", "vmscape": "on"}),
        ("zen2-6.12", {"retbleed": "Mitigation: IBPB"}, f"{SRSO}=off", {SRSO: "off", "vmscape": "vmexit"}),
        ("zen3-6.12", {}, "vmscape=off", {"vmscape": "off"}),
        ("zen3-6.12", {"vmscape": "Vulnerable"}, f"{SRSO}=ibpb-vmexit", {SRSO: "vmexit"}),
        ("zen3-6.12", {"vmscape": "Mitigation: IBPB on VMEXIT"}, "quiet", {}),
        *(
            ("zen3-6.12", NO_MICROCODE | {"kernel": kernel}, f"{SRSO}=off", {SRSO: mode})
            for kernel, mode in (("6.6", "no microcode"), ("6.7", "off"), ("6.15", "off"), ("6.16", "no microcode"))
        ),
        ("zen3-6.12", {"kernel": "6.1"}, f"{SRSO}=off", {SRSO: "off"}),
        ("skylake-6.1", STUFFING, f"{ITS}=off", {}),
        ("skylake-6.1", STUFFING | {"retbleed": "Vulnerable"}, f"{ITS}=off", {ITS: "off"}),
        ("skylake-6.1", STUFFING | {ITS: "Mitigation: Aligned branch/return thunks"}, f"{ITS}=off", {ITS: "off"}),
        ("cascade-6.12-hardened", {"kernel": "6.11"}, "spectre_bhi=vmexit", {"bhi": "vmexit"}),
    ],
)
def test_a_mechanism_that_two_mitigations_share_runs_while_either_does(name, changes, words, foretold):
    before = protection_of(machine(name, **changes))
    after = after_reboot(before, words.split())
    assert {flaw: mode.name for flaw, mode in after.modes.items() if mode != before.modes[flaw]} == foretold


def test_nosmt_takes_the_sibling_thread_away():
    assert [after_reboot(protection_of(machine("zen2-6.12")), [word]).smt for word in ("nosmt", "quiet")] == [
        False,
        True,
    ]
