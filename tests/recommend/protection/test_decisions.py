"""The model behind `recommend`. Right answers come from the kernel's bugs.c, common.c and documents."""

import itertools
import re
from dataclasses import replace

import pandas as pd
import pytest
from machines import NAMES, machine

import spectrebench as sb
from spectrebench._recommend.advice import advise_on
from spectrebench._recommend.demand import Demand, demand_of
from spectrebench._recommend.protection.decisions import DecisionReason, decide
from spectrebench._recommend.protection.exposure import exposures
from spectrebench._recommend.protection.flaws import FLAWS
from spectrebench._recommend.protection.machine import protection_of
from spectrebench._recommend.protection.parameters import after_reboot
from spectrebench._system.catalogue import CATALOGUE, Vector
from spectrebench._system.state import Cpu, Vulnerabilities

SETS = [frozenset(chosen) for count in range(6) for chosen in itertools.combinations(Vector, count)]
V2_OFF = "Vulnerable; IBPB: disabled; STIBP: disabled; PBRSB-eIBRS: Not affected; BHI: Not affected"
USER_OFF = (r"IBPB: \S+;(.*)STIBP: [\w-]+", r"IBPB: disabled;\1STIBP: disabled")
SRSO = "spec_rstack_overflow"
NO_STIBP = ("STIBP: always-on", "STIBP: disabled")


def open_pairs(protection, protect):
    """What is surely open may be open too. A guest's nosmt turns the one into the other."""
    found = exposures(protection, protect)
    return {(one.subject, vector, sure) for one in found for vector in one.vectors for sure in {one.is_certain, False}}


def check_every_set_of_vectors(state):
    dropped = {}
    for asked in SETS:
        advice = advise_on(state, Demand(asked), None)
        protection, protect = advice.assessment.protection, advice.assessment.demand.vectors
        dropped[asked] = {one.mitigation.name for one in advice.decisions if one.parameters}
        assert not any(CATALOGUE[name].vectors & protect for name in dropped[asked]), asked
        for added in [(), *(variant.parameters for variant in advice.variants)] if protection.modes else []:
            after = after_reboot(protection, [*advice.parameters, *added])
            assert open_pairs(after, protect) <= open_pairs(protection, protect), (asked, added)
        if asked and Vector.CROSS_THREAD not in asked:
            assert advise_on(state, Demand(asked, accepts_siblings=True), None).parameters == advice.parameters
            assert "nosmt" not in advice.parameters
    for fewer, more in itertools.permutations(SETS, 2):
        assert not fewer < more or dropped[more] <= dropped[fewer], (fewer, more)


@pytest.mark.broad
@pytest.mark.parametrize("name", NAMES)
def test_advice_opens_nothing_and_protecting_more_never_drops_more(name):
    check_every_set_of_vectors(machine(name))


@pytest.mark.broad
def test_the_same_holds_for_every_public_machine(samples):
    states = [sb.probe(samples / file) for file in pd.read_csv(samples / "machines.csv")["sample"] if "win" not in file]
    linux = [state for state in states if state.vulnerabilities]
    assert len(linux) > 15
    for state in linux:
        check_every_set_of_vectors(state)


@pytest.mark.broad
@pytest.mark.parametrize("name", NAMES)
def test_losing_a_line_or_its_end_never_drops_more_or_invents_a_lack(name):
    whole = machine(name)
    before = sb.recommend(protect="guest_guest", system=whole)
    for file, line in whole.vulnerabilities.items():
        for text in (None, line.text[:-3]) if line.status != "not_affected" else ():
            after = sb.recommend(protect="guest_guest", system=machine(name, **{file: text}))
            assert set(after.cmdline.split()) <= set(before.cmdline.split()), (file, text)
            assert len(after.missing) <= len(before.missing) or text.startswith("Vulnerable"), (file, text)
            assert after.unknown or after.missing or FLAWS[file].vectors.isdisjoint({"guest_host", "guest_guest"})


@pytest.mark.broad
def test_every_x86_wording_of_the_kernel_is_known(samples):
    lines = pd.read_csv(samples / "status-lines.csv").query("vulnerability in @FLAWS")
    elsewhere = "RFI|L1D private|ori31|exit barrier|Branch predictor|CSV2|cache (flush|disabled|inval)|History"
    elsewhere += "|etokens|trampolines|limited branch|serialisation|Unprivileged eBPF en|Basic IBRS"
    ours = lines[~lines["text"].str.contains(elsewhere.replace("(", "(?:")) & ~lines["note"].str.contains("Red Hat")]
    strange = [
        row.text
        for row in ours.itertuples()
        for mode in protection_of(machine("skylake-6.1", **{row.vulnerability: row.text})).modes.values()
        if mode.name.startswith("strange")
    ]
    assert len(ours) > 100 and strange == []


def test_each_entry_names_its_source():
    assert all(re.match(r"\w+_\w+", entry.source.places) and entry.source.series for entry in CATALOGUE.values())
    assert "pti_check_boottime_disable (Linux 5.10" in advice("skylake-6.1", "none").table.loc[0, "source"]


def advice(name, protect, **changes):
    return sb.recommend(protect=protect, system=machine(name, **changes))


def subjects(sentences):
    return [re.split(" is | may be |:", sentence)[0] for sentence in sentences]


@pytest.mark.parametrize(
    ("name", "changes", "words", "foretold"),
    [
        ("skylake-6.1", {}, "retbleed=off", {"retbleed": "off", "spectre_v2": "retpolines"}),
        ("skylake-6.1", {"cmdline": "spectre_v2=ibrs"}, "retbleed=off", {"retbleed": "off"}),
        ("skylake-6.1", {}, "spectre_v2=retpoline retbleed=stuff", {"retbleed": "off", "spectre_v2": "retpolines"}),
        (
            "skylake-6.1",
            {"kernel": "6.2.0"},
            "spectre_v2=retpoline retbleed=stuff",
            {"retbleed": "stuffing", "spectre_v2": "retpolines"},
        ),
        ("skylake-6.1", {}, "mds=off tsx_async_abort=off", {}),
        ("skylake-6.1", {"cmdline": "mitigations=auto,nosmt"}, "l1tf=off", {}),
        ("skylake-6.1", {"cmdline": "mitigations=auto,nosmt", "kernel": "6.17"}, "l1tf=off", {"l1tf": "no flush"}),
        ("skylake-6.1", {"cmdline": "spectre_v2=on"}, "spectre_v2_user=off", {}),
        ("skylake-6.1", {"gather_data_sampling": "Mitigation: Microcode (locked)"}, "gather_data_sampling=off", {}),
        ("sapphire-6.12", {}, "spectre_v2_user=off", {"ibpb": "off"}),
        ("sapphire-6.12", {}, "spectre_bhi=vmexit", {}),
        ("cascade-6.12-hardened", {}, "spectre_bhi=vmexit", {"bhi": "vmexit"}),
        ("cascade-6.12-hardened", {"kernel": "6.1.9"}, "spectre_bhi=vmexit", {}),
        (
            "cascade-6.12-hardened",
            {},
            "nospectre_v2",
            dict.fromkeys(
                ["spectre_v2", "ibpb", "stibp", "pbrsb", "bhi", "retbleed", "indirect_target_selection"], "off"
            ),
        ),
        ("zen2-6.12", {}, "nospectre_v2", {"spectre_v2": "off", "ibpb": "off", "stibp": "off"}),
        ("zen2-6.12", {}, "retbleed=off", {"retbleed": "off", "stibp": "conditional"}),
        ("zen3-6.12", {}, "spec_rstack_overflow=ibpb-vmexit", {"spec_rstack_overflow": "vmexit", "vmscape": "vmexit"}),
        ("zen3-6.12-vmexit", {}, "vmscape=off", {}),
        ("zen3-6.12-vmexit", {}, "spec_rstack_overflow=off", {"spec_rstack_overflow": "off", "vmscape": "on"}),
    ],
)
def test_what_a_parameter_does_and_nothing_else(name, changes, words, foretold):
    before = protection_of(machine(name, **changes))
    after = after_reboot(before, words.split())
    assert {flaw: mode.name for flaw, mode in after.modes.items() if mode != before.modes[flaw]} == foretold


@pytest.mark.parametrize(
    ("name", "protect", "changes", "lacking", "unknown"),
    [
        ("sapphire-6.1-user-off", "guest_host", {"kernel": "6.15.0"}, [], []),
        ("sapphire-6.1-user-off", "guest_host", {"kernel": "custom"}, [], ["vmscape"]),
        ("skylake-6.1", "guest_host", {"spectre_v2": USER_OFF, "kernel": "6.18"}, [], []),
        ("zen3-6.12", "user_kernel", {"spec_rstack_overflow": "Mitigation: microcode"}, ["spec_rstack_overflow"], []),
        (
            "zen3-6.12",
            "user_kernel",
            {"spec_rstack_overflow": "Mitigation: Reduced Speculation"},
            ["spec_rstack_overflow"],
            [],
        ),
        (
            "zen3-6.12",
            "user_kernel",
            {"spec_rstack_overflow": "Vulnerable: Safe RET, no microcode"},
            [],
            ["spec_rstack_overflow"],
        ),
        ("zen3-6.12-vmexit", "user_kernel", {"cpuinfo": {"cpu family.*": ""}}, [], ["spec_rstack_overflow"]),
        ("zen5-6.14", "user_kernel", {"cpuinfo": {"cpu family.*": ""}}, [], []),
        ("zen3-6.12", "user_kernel", {"tsa": "Mitigation: Clear CPU buffers: VM"}, ["tsa"], []),
        ("zen3-6.12", "guest_guest", {"tsa": "Mitigation: Clear CPU buffers: VM"}, [], []),
        ("zen3-6.12", "guest_host", {"tsa": "Mitigation: Clear CPU buffers: user/kernel boundary"}, ["tsa"], []),
        ("skylake-6.1", "guest_host", {"l1tf": "Mitigation: PTE Inversion"}, [], []),
        ("skylake-6.1", "guest_host", {"l1tf": "Mitigation: PTE Inversion", "cmdline": "l1tf=off"}, ["l1tf"], []),
        ("skylake-6.1", "guest_host", {"l1tf": "Mitigation: PTE Inversion", "cmdline": "-- l1tf=off"}, [], []),
        ("skylake-6.1", "guest_host", {"itlb_multihit": "KVM: Vulnerable"}, ["itlb_multihit"], []),
        ("skylake-6.1", "user_kernel", {"spectre_v2": ("$", " - vulnerable module loaded")}, [], []),
        ("skylake-6.1", "user_kernel", {"spectre_v2": "Mitigation: LFENCE"}, ["spectre_v2"], ["bhi"]),
        ("sapphire-6.12", "user_kernel", {"spectre_v2": ("BHI_DIS_S", "Syscall hardening, KVM: SW loop")}, ["bhi"], []),
        ("sapphire-6.12", "guest_host", {"spectre_v2": ("BHI_DIS_S", "Syscall hardening, KVM: SW loop")}, [], []),
        ("sapphire-6.12", "user_kernel", {"novel": "Not affected", "kernel": "9.0"}, [], []),
        ("sapphire-6.12", "user_kernel", {"novel": "Vulnerable"}, [], ["novel"]),
        ("icelake-6.12-its-vmexit", "guest_host", {"indirect_target_selection": "Vulnerable"}, [], []),
        (
            "icelake-6.12-its-vmexit",
            "user_kernel,cross_thread",
            {"gather_data_sampling": "Vulnerable", "smt": True},
            ["gather_data_sampling", "indirect_target_selection", "mmio_stale_data"],
            [],
        ),
        ("power9-6.12", "guest_host", {"meltdown": "Vulnerable"}, ["meltdown"], ["What protects this architecture"]),
        # An old kernel lacks what it never knew, but a state that was cut only leaves it unknown.
        ("zen3-6.12", "guest_host", {"vmscape": None, "cpuinfo": {" vmscape": ""}}, ["vmscape"], []),
        ("zen3-6.12", "guest_host", {"vmscape": None}, [], ["This state", "vmscape"]),
        ("zen3-6.12", "user_kernel", {"tsa": None, "cpuinfo": {" tsa": ""}}, ["tsa"], []),
        ("zen3-6.12", "user_kernel", {"tsa": None, "cpuinfo": {"bugs.*": ""}}, [], ["tsa"]),
        ("zen5-no-guest-host", "user_kernel", {"cpuinfo": {" srso_user_kernel_no": ""}}, [], []),
        ("zen5-no-guest-host", "user_kernel", {"cpuinfo": {"cpu family.*": ""}}, [], []),
        ("zen5-no-guest-host", "user_kernel", {"cpuinfo": {"cpu family.*| srso_user_kernel_no": ""}}, [], [SRSO]),
        ("zen5-no-guest-host", "user_user", {SRSO: "Vulnerable"}, [SRSO], []),
        ("zen5-no-guest-host", "guest_host", {}, [SRSO, "vmscape"], []),
        ("nx-huge-pages-off", "guest_host", {"cmdline": "quiet"}, [], []),
        ("nx-huge-pages-off", "guest_host", {"cmdline": "kvm.nx-huge-pages=N"}, ["itlb_multihit"], []),
        ("nx-huge-pages-off", "guest_host", {"cmdline": "mitigations=off"}, ["itlb_multihit"], []),
        ("nx-huge-pages-off", "guest_host", {"cmdline": "mitigations=off kvm.nx_huge_pages=force"}, [], []),
        ("nx-huge-pages-off", "guest_host", {"cmdline": "kvm.nx_huge_pages=off kvm.nx_huge_pages=auto"}, [], []),
        ("nx-huge-pages-off", "guest_host", {"itlb_multihit": ("disabled", "unsupported")}, [], []),
        ("guest-with-masked-model", "user_kernel", {}, [], ["retbleed", SRSO, "tsa"]),
        ("guest-with-masked-model", "user_kernel", {"cpuinfo": {"QEMU.*": "AMD EPYC 9355"}}, [], []),
        (
            "zen3-6.12",
            "guest_host",
            {"vmscape": None, "cpuinfo": {" vmscape": ""}, "kernel": "6.17"},
            [],
            ["This state", "vmscape"],
        ),
        ("zen3-6.12", "user_kernel", {"mds": None, "retbleed": None}, [], []),
        ("skylake-6.1", "user_kernel", {"indirect_target_selection": None}, [], []),
        (
            "skylake-6.1",
            "user_kernel",
            {"indirect_target_selection": None, "cpuinfo": {r"stepping.*": "stepping: 6"}},
            ["indirect_target_selection"],
            [],
        ),
    ],
)
def test_what_is_lacking_and_what_is_unknown(name, protect, changes, lacking, unknown):
    found = advice(name, protect if "cross_thread" in protect else f"{protect},no_cross_thread", **changes)
    assert (subjects(found.missing), subjects(found.unknown)) == (lacking, unknown)


@pytest.mark.parametrize(
    "changes",
    [{"novel": "Mitigation: Something"}, {"retbleed": "Mitigation: Something"}, {"retbleed": None}],
    ids=["file", "line", "cut"],
)
def test_nothing_goes_beside_the_unknown(changes):
    assert advice("skylake-6.1", "guest_host").cmdline == "nopti nospectre_v1"
    found = advice("skylake-6.1", "guest_host,no_cross_thread", **changes)
    assert found.cmdline == "" and found.unknown and not found.missing


def test_an_unknown_line_keeps_what_could_touch_it_even_with_nothing_protected():
    words = advice("skylake-6.1", "none", retbleed="Mitigation: Something").cmdline.split()
    assert "nopti" in words and not {"retbleed=off", "nospectre_v2"} & set(words)


def test_one_pasted_line_gets_no_advice_to_drop():
    found = sb.recommend(protect="guest_host", system="meltdown: Mitigation: PTI")
    assert found.cmdline == "" and found.unknown and not found.missing


def test_a_paste_that_names_no_cpu_is_known_for_x86_by_its_wording():
    state = replace(machine("skylake-6.1"), cpu=Cpu(), kernel=None, cmdline=None)
    assert sb.recommend(protect="guest_host", system=state).cmdline == "nopti nospectre_v1"
    affected = Vulnerabilities(item for item in state.vulnerabilities.items() if item[1].status != "not_affected")
    assert sb.recommend(protect="guest_host", system=replace(state, vulnerabilities=affected)).cmdline == ""


def test_a_paste_that_skips_an_older_flaw_is_not_called_cut_and_still_gets_no_advice_to_drop():
    found = advice("zen2-6.12", "user_kernel", retbleed=None, kernel="5.4", cpuinfo={"bugs.*": ""})
    assert subjects(found.unknown) == ["retbleed"] and found.cmdline == "" and "Update the kernel" in repr(found)


def test_the_ebpf_line_hides_ibpb_so_it_is_unknown_and_stays():
    found = advice("sapphire-6.12", "user_user", spectre_v2="Vulnerable: eIBRS with unprivileged eBPF")
    assert "spectre_v2" not in found.cmdline and "spectre_v2_user (IBPB)" in subjects(found.unknown)
    assert "unprivileged_bpf_disabled" in repr(found)


def test_smt_that_is_off_by_hand_is_no_reason_to_drop_stibp():
    quiet = machine("zen2-6.12", smt=False, retbleed="Mitigation: untrained return thunk; SMT disabled")
    decided = {one.mitigation.name: one for one in advise_on(quiet, demand_of("user_kernel"), None).decisions}
    assert (decided["spectre_v2_user"].why, decided["spectre_v2_user"].needed_by) == (
        DecisionReason.OTHERS_NEED_IT,
        ("retbleed",),
    )
    assert "spectre_v2_user=off" in advice("zen3-6.12", "user_kernel").cmdline


def test_smt_goes_off_only_where_nothing_else_protects_the_sibling():
    zen_1 = {"cpuinfo": {" stibp": ""}, "spectre_v2": NO_STIBP, "retbleed": ("enabled.*", "vulnerable")}
    assert "nosmt" not in advice("zen2-6.12", "user_kernel", **zen_1).cmdline
    assert advice("zen2-6.12", "cross_thread", **zen_1).cmdline.startswith("nosmt ")
    assert advice("skylake-6.1", "cross_thread", cmdline="l1tf=flush,nosmt_typo").cmdline.startswith("nosmt ")
    assert "nosmt" not in advice("zen2-6.12", "cross_thread").cmdline
    assert "tsa=off" not in advice("zen3-6.12", "cross_thread").cmdline


@pytest.mark.parametrize(
    ("name", "protect", "cmdline", "lines", "causes"),
    [
        ("skylake-6.1", "user_kernel", "nopti vmscape=off tsx=off", {"meltdown": "Vulnerable"}, ["nopti"]),
        ("skylake-6.1", "user_kernel", "mitigations=off tsx=off", {"meltdown": "Vulnerable"}, ["mitigations=off"]),
        ("skylake-6.1", "user_kernel", "spectre_v2=retpoline", {"retbleed": "Vulnerable"}, ["spectre_v2=retpoline"]),
        ("zen2-6.12", "user_kernel", "spectre_v2=retpoline retbleed=off", {"retbleed": "Vulnerable"}, ["retbleed=off"]),
        ("zen2-6.12", "user_kernel", "nospectre-v2", {"spectre_v2": V2_OFF}, ["nospectre-v2"]),
        ("skylake-6.1", "user_kernel", "mds=off", {"gather_data_sampling": "Vulnerable: No microcode"}, []),
        (
            "zen3-6.12",
            "user_kernel",
            "spec_rstack_overflow=off",
            {"kernel": "6.1", "spec_rstack_overflow": "Vulnerable, no microcode"},
            ["spec_rstack_overflow=off"],
        ),
        ("zen3-6.12-vmexit", "user_kernel", None, {}, ["spec_rstack_overflow=ibpb-vmexit"]),
        ("sapphire-6.1-user-off", "guest_host", None, {}, ["spectre_v2_user=off"]),
        ("zen2-6.18-no-peers", "user_kernel", None, {}, ["no_user_user and no_guest_guest"]),
        (
            "zen3-6.18-no-guest-host",
            "guest_host",
            "mitigations=auto,nosmt,no_user_user,no_guest_host",
            {},
            ["no_guest_host"],
        ),
        (
            "zen3-6.18-no-guest-host",
            "user_kernel",
            "mitigations=auto,no_user_user,no_user_kernel",
            {"tsa": "Mitigation: Clear CPU buffers: VM"},
            ["no_user_kernel"],
        ),
        ("bhi-no-guest-host", "user_kernel", None, {}, ["no_guest_host"]),
        ("nx-huge-pages-off", "guest_host", None, {}, ["kvm.nx_huge_pages=off"]),
        ("power9-6.12", "user_kernel", "no_stf_barrier nopti", {"spec_store_bypass": "Vulnerable"}, ["no_stf_barrier"]),
    ],
)
def test_a_remedy_names_only_the_words_at_fault(name, protect, cmdline, lines, causes):
    found = advice(name, protect, cmdline=cmdline, **lines)
    assert found.missing and re.findall(r"Take (.*?) off the kernel's", repr(found)) == causes


def test_a_word_that_asks_for_what_is_dropped_is_named():
    assert "Take pti=on off it" in repr(advice("skylake-6.1", "guest_host", cmdline="pti=on mds=full"))


def test_a_protection_that_is_forced_on_is_left_to_the_programs_that_ask():
    forced = advice("sapphire-6.12", "user_kernel", spec_store_bypass=(" via prctl", ""))
    assert "spec_store_bypass_disable=prctl" in forced.cmdline.split()


def test_a_cheaper_form_is_not_offered_where_it_would_open_something():
    assert "retbleed=stuff" in advice("skylake-6.1", "user_kernel", kernel="6.2").plan
    assert "retbleed=stuff" not in advice("skylake-6.1", "user_kernel", kernel="custom").plan
    bad_module = ("$", " - vulnerable module loaded")
    assert "retbleed=stuff" not in advice("skylake-6.1", "user_kernel", kernel="6.2", spectre_v2=bad_module).plan


SSB = "spec_store_bypass"
FORCED_ON = {SSB: (" via prctl", "")}


@pytest.mark.parametrize(
    ("name", "changes", "protect", "measured", "mitigation", "expected"),
    [
        ("skylake-6.1", {}, "user_kernel", {}, "pti", (DecisionReason.NEEDED, (), False)),
        ("skylake-6.1", {}, "", {}, "pti", (DecisionReason.NOT_NEEDED, ("nopti",), False)),
        ("skylake-6.1", {}, "", {"free": ["pti"]}, "pti", (DecisionReason.FREE, (), False)),
        ("skylake-6.1", {}, "", {}, "store_bypass", (DecisionReason.OPT_IN, (), True)),
        (
            "skylake-6.1",
            {},
            "",
            {"costly": ["store_bypass"]},
            "store_bypass",
            (DecisionReason.NOT_NEEDED, (f"{SSB}_disable=off",), True),
        ),
        (
            "skylake-6.1",
            FORCED_ON,
            "",
            {},
            "store_bypass",
            (DecisionReason.LEFT_TO_WHO_ASKS, (f"{SSB}_disable=prctl",), False),
        ),
        (
            "skylake-6.1",
            {SSB: ("$", " and seccomp")},
            "user_user",
            {},
            "store_bypass",
            (DecisionReason.NEEDED, (), True),
        ),
        ("skylake-6.1", {}, "", {}, "spectre_v2_user", (DecisionReason.GOES_WITH, ("spectre_v2_user=off",), True)),
        ("skylake-6.1", {"cmdline": "mitigations=auto,nosmt"}, "", {}, "l1tf", (DecisionReason.HELD_ON, (), False)),
        ("skylake-6.1", {}, "user_user", {}, "spectre_v2", (DecisionReason.OTHERS_NEED_IT, (), False)),
        ("skylake-6.1", {"retbleed": "Mitigation: new"}, "", {}, "retbleed", (DecisionReason.UNKNOWN, (), False)),
        ("skylake-6.1", {"meltdown": "Not affected"}, "user_kernel", {}, "pti", (DecisionReason.NEEDED, (), False)),
        ("skylake-6.1", {"meltdown": "Vulnerable"}, "", {}, "pti", None),
        (
            "sapphire-6.12",
            {"reg_file_data_sampling": "Mitigation: Clear Register File"},
            "cross_thread",
            {},
            "buffer_clearing",
            (DecisionReason.NOT_NEEDED, CATALOGUE["buffer_clearing"].off, False),
        ),
        (
            "power9-6.12",
            {SSB: "Mitigation: Speculative Store Bypass disabled via prctl"},
            "",
            {},
            "store_bypass",
            (DecisionReason.UNKNOWN, (), False),
        ),
        ("power9-6.12", {SSB: "Vulnerable"}, "", {}, "store_bypass", None),
    ],
)
def test_each_decision_has_its_reason(name, changes, protect, measured, mitigation, expected):
    decided = decide(protection_of(machine(name, **changes)), frozenset(map(Vector, protect.split())), **measured)
    found = {one.mitigation.name: (one.why, one.parameters, one.covers_only_who_asks) for one in decided}
    assert found.get(mitigation) == expected
