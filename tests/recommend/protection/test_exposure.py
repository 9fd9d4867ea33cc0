"""What each state leaves open, how surely, and what would close it. Right answers are from the kernel's documents."""

from dataclasses import replace

import pytest
from machines import machine

from spectrebench._recommend.protection.exposure import Exposure, exposures
from spectrebench._recommend.protection.flaws import EVERY_VECTOR, GUESTS, HOST, KERNEL, PEERS, THREADS, Remedy
from spectrebench._recommend.protection.machine import protection_of
from spectrebench._recommend.protection.remedies import causes

SRSO = "spec_rstack_overflow"
PTE = "Mitigation: PTE Inversion"
STIBP_OFF = (r"STIBP: [\w-]+", "STIBP: disabled")
IBPB_OFF = ("IBPB: conditional", "IBPB: disabled")
NO_STIBP = {"spectre_v2": STIBP_OFF, "cpuinfo": {" stibp": ""}}
MODULE = ("$", " - vulnerable module loaded")


def found_in(name, subject, protection_changes=(), **changes):
    protection = replace(protection_of(machine(name, **changes)), **dict(protection_changes))
    return [one for one in exposures(protection, EVERY_VECTOR) if one.subject == subject]


def lack(vectors, remedy, because="", rests_on=None):
    return vectors, True, remedy, because, rests_on


def doubt(vectors, remedy, because="", rests_on=None):
    return vectors, False, remedy, because, rests_on


SHARED_CORE = lack(EVERY_VECTOR, Remedy.SMT_OFF, "SMT is on")
SHARED_CACHE = lack(GUESTS | THREADS, Remedy.SMT_OFF, "SMT is on")
NEEDS_STIBP = (Remedy.SETTING, "needs STIBP", "stibp")
NEEDS_IBPB = (Remedy.SETTING, "IBPB is disabled", "ibpb")
UNREPORTED = doubt(HOST, Remedy.WHOLE_STATE, "says nothing")


@pytest.mark.parametrize(
    ("name", "subject", "changes", "expected"),
    [
        ("skylake-6.1", "mds", {}, [SHARED_CORE]),
        ("skylake-6.1", "mds", {"mds": ("SMT vulnerable", "SMT mitigated")}, []),
        ("skylake-6.1", "mds", {"mds": "Vulnerable"}, [lack(EVERY_VECTOR, Remedy.SETTING), SHARED_CORE]),
        ("skylake-6.1", "mds", {"mds": "Vulnerable: new"}, [lack(EVERY_VECTOR, Remedy.READING)]),
        ("skylake-6.1", "mds", {"mds": "Mitigation: new"}, [doubt(EVERY_VECTOR, Remedy.READING, "this wording")]),
        ("skylake-6.1", "l1tf", {"l1tf": f"{PTE}; VMX: EPT disabled"}, []),
        ("skylake-6.1", "l1tf", {"l1tf": f"{PTE}; VMX: flush not necessary"}, [SHARED_CACHE]),
        (
            "skylake-6.1",
            "l1tf",
            {"l1tf": f"{PTE}; VMX: vulnerable"},
            [lack(GUESTS, Remedy.SETTING, "not flushed"), SHARED_CACHE],
        ),
        (
            "skylake-6.1",
            "l1tf",
            {"l1tf": PTE, "protection_changes": {"words": None}},
            [doubt(GUESTS, Remedy.WHOLE_STATE, "kvm_intel"), SHARED_CACHE],
        ),
        ("skylake-6.1", "l1tf", {"protection_changes": {"words": None}}, [SHARED_CACHE]),
        (
            "skylake-6.1",
            "mds",
            {"mds": "Vulnerable", "protection_changes": {"smt": False}},
            [lack(EVERY_VECTOR - THREADS, Remedy.SETTING)],
        ),
        (
            "skylake-6.1",
            "mds",
            {"mds": "Vulnerable", "protection_changes": {"smt": None}},
            [lack(EVERY_VECTOR - THREADS, Remedy.SETTING), doubt(EVERY_VECTOR, Remedy.WHOLE_STATE, "whether SMT")],
        ),
        (
            "skylake-6.1",
            "mds",
            {"protection_changes": {"smt": False, "is_guest": True}},
            [doubt(EVERY_VECTOR, Remedy.HOST, "whether its host has SMT on")],
        ),
        ("skylake-6.1", "vmscape", {}, [lack(HOST, Remedy.STIBP_ON, "only for programs that ask", "stibp")]),
        ("skylake-6.1", "vmscape", {"spectre_v2": ("STIBP: conditional", "STIBP: forced")}, []),
        ("zen1-smt", "vmscape", {}, [lack(HOST, Remedy.SMT_OFF, "offers no STIBP", "stibp")]),
        ("sapphire-6.12", "vmscape", {}, []),
        (
            "skylake-6.1",
            "vmscape",
            {"spectre_v2": "Vulnerable: eIBRS with unprivileged eBPF"},
            [doubt(HOST, Remedy.READING, "does not show STIBP", "stibp")],
        ),
        (
            "nx-huge-pages-off",
            "itlb_multihit",
            {"cmdline": "nosmt", "protection_changes": {"words": None}},
            [doubt(HOST, Remedy.WHOLE_STATE, "huge pages")],
        ),
        ("nx-huge-pages-off", "itlb_multihit", {"cmdline": "kvm.nx_huge_pages=off kvm.nx_huge_pages=force"}, []),
        ("nx-huge-pages-off", "itlb_multihit", {"cmdline": "mitigations=off"}, [lack(HOST, Remedy.SETTING, "hang")]),
        *(
            ("guest-with-masked-model", "retbleed", {"cpuinfo": {"QEMU.*": model}}, expected)
            for model, expected in (
                ("Common KVM processor", [doubt(KERNEL | HOST, Remedy.CPU_MODEL, "generic CPU model")]),
                ("AMD EPYC-Milan Processor", []),
            )
        ),
        (
            "zen2-6.12",
            "smt",
            {"retbleed": "Vulnerable", "protection_changes": {"smt": None}},
            [doubt(THREADS, Remedy.WHOLE_STATE, "whether SMT")],
        ),
        ("zen2-6.12", "smt", {"spectre_v1": "Vulnerable", "protection_changes": {"smt": None}}, []),
        (
            "zen2-6.12",
            "smt",
            {"protection_changes": {"is_guest": True}},
            [doubt(THREADS, Remedy.HOST, "a guest cannot see")],
        ),
        ("zen2-6.12", "spectre_v1", {"spectre_v1": "Mitigation: __user pointer sanitization"}, []),
        (
            "skylake-6.1",
            "spectre_v1",
            {"spectre_v1": "Mitigation: __user pointer sanitization"},
            [doubt(KERNEL, Remedy.KERNEL, "swapgs")],
        ),
        ("zen5-6.14", SRSO, {SRSO: "Mitigation: Reduced Speculation"}, []),
        ("icelake-6.12-its-vmexit", "vmscape", {"vmscape": "Vulnerable", "smt": False}, [lack(HOST, Remedy.SETTING)]),
        ("zen2-6.12", "spectre_v2", {"spectre_v2": MODULE}, [lack(KERNEL | HOST, Remedy.MODULE, "a module")]),
        (
            "skylake-6.1",
            "spectre_v2",
            {"spectre_v2": ("BHI: Not affected", "BHI: Retpoline - vulnerable module loaded")},
            [lack(KERNEL | HOST, Remedy.MODULE, "a module")],
        ),
        *(
            ("zen2-6.12", "retbleed", {"retbleed": f"Mitigation: {mode}"} | changes, [expected])
            for mode in ("untrained return thunk", "IBPB")
            for changes, expected in (
                (NO_STIBP, lack(KERNEL | HOST | THREADS, Remedy.SMT_OFF, "offers no STIBP", "stibp")),
                ({"spectre_v2": STIBP_OFF}, lack(KERNEL | HOST | THREADS, *NEEDS_STIBP)),
            )
        ),
        ("zen3-6.12", "vmscape", {"spectre_v2": STIBP_OFF}, [lack(HOST, *NEEDS_STIBP)]),
        (
            "zen3-6.12",
            "vmscape",
            {"spectre_v2": STIBP_OFF, "protection_changes": {"smt": None}},
            [doubt(HOST, Remedy.WHOLE_STATE, "whether SMT", "stibp")],
        ),
        ("zen3-6.12", "vmscape", {"spectre_v2": STIBP_OFF, "vmscape": "Not affected"}, []),
        ("zen3-6.12", "vmscape", {"spectre_v2": STIBP_OFF, "vmscape": None}, [UNREPORTED, doubt(HOST, *NEEDS_STIBP)]),
        ("zen3-6.12", "vmscape", {"spectre_v2": IBPB_OFF}, [lack(HOST, *NEEDS_IBPB)]),
        ("zen3-6.12", "vmscape", {"spectre_v2": IBPB_OFF, "vmscape": None}, [UNREPORTED, doubt(HOST, *NEEDS_IBPB)]),
        ("zen3-6.12", "ibpb", {"spectre_v2": IBPB_OFF, "vmscape": None}, [lack(PEERS, Remedy.SETTING)]),
        (
            "zen3-6.12",
            "vmscape",
            {"vmscape": None, "cpuinfo": {"bugs.*": ""}},
            [doubt(HOST, Remedy.KERNEL, "says nothing")],
        ),
        ("zen3-6.12", "state", {"vmscape": None}, [doubt(EVERY_VECTOR, Remedy.WHOLE_STATE, "filtered or cut")]),
        ("zen3-6.12", "novel", {"novel": "Vulnerable"}, [doubt(EVERY_VECTOR, Remedy.READING, "does not know")]),
        ("power9-6.12", "architecture", {}, [doubt(EVERY_VECTOR, Remedy.READING, "x86 alone")]),
        (
            "power9-6.12",
            "novel",
            {"novel": "Vulnerable: Unprivileged eBPF enabled"},
            [lack(EVERY_VECTOR, Remedy.EBPF_OFF)],
        ),
        ("power9-6.12", "novel", {"novel": "Mitigation: CSV2, but not BHB"}, [lack(EVERY_VECTOR, Remedy.SETTING)]),
        ("power9-6.12", "novel", {"novel": "Mitigation: disabled via prctl"}, []),
        ("power9-6.12", "novel", {"novel": "Unknown"}, [doubt(EVERY_VECTOR, Remedy.SETTING)]),
    ],
)
def test_what_is_open_and_what_would_close_it(name, subject, changes, expected):
    found = found_in(name, subject, **changes)
    assert len(found) == len(expected), found
    for one, (vectors, is_certain, remedy, because, rests_on) in zip(found, expected, strict=True):
        assert one == Exposure(
            subject, vectors, is_certain, remedy, one.because, rests_on, "SMT" in one.because and subject != "smt"
        )
        assert because in one.because


@pytest.mark.parametrize(
    ("name", "flaw", "vectors", "cmdline", "changes", "at_fault"),
    [
        ("zen2-6.12", "retbleed", KERNEL, "auto,no_user_kernel", {}, []),
        ("zen2-6.12", "retbleed", KERNEL, "auto,no_user_kernel,no_guest_host,no_cross_thread", {}, ["no_user_kernel"]),
        (
            "zen2-6.12",
            "retbleed",
            THREADS,
            "auto,no_user_kernel,no_guest_host",
            {},
            ["no_user_kernel", "no_guest_host"],
        ),
        ("zen2-6.12", "stibp", THREADS, "auto,no_cross_thread", {}, ["no_cross_thread"]),
        *(
            ("zen3-6.12", flaw, KERNEL, f"auto,{off}", {}, at_fault)
            for flaw in ("tsa", "bhi", SRSO)
            for off, at_fault in (("no_user_kernel,no_user_user", ["no_user_kernel"]), ("no_guest_host", []))
        ),
        *(
            ("bhi-no-guest-host", "bhi", KERNEL, "auto,no_guest_host", {"spectre_v2": ("BHI: .*", line)}, at_fault)
            for line, at_fault in (("BHI: Vulnerable", ["no_guest_host"]), ("BHI: Vulnerable, KVM: SW loop", []))
        ),
        # A kernel that is too old for the vectors ignores them, unless nothing else explains the lack.
        ("zen2-6.12", "vmscape", HOST, "auto,no_guest_host vmscape=off", {"vmscape": "Vulnerable"}, ["vmscape=off"]),
        (
            "zen2-6.12",
            "vmscape",
            HOST,
            "auto,no_guest_host vmscape=off",
            {"vmscape": "Vulnerable", "kernel": "6.17"},
            ["vmscape=off", "no_guest_host"],
        ),
        ("power9-6.12", "novel", HOST, "auto,no_guest_host", {}, []),
    ],
)
def test_only_the_vectors_that_turned_a_mitigation_off_are_at_fault(name, flaw, vectors, cmdline, changes, at_fault):
    protection = protection_of(machine(name, cmdline=f"mitigations={cmdline}", **changes))
    assert causes(Exposure(flaw, vectors, True, Remedy.SETTING), protection) == at_fault
