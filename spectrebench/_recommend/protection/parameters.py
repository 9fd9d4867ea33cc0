"""What each boot parameter does to the whole protection, side effects included.

The rules are those of the `*_select_mitigation` and `*_update_mitigation` functions in
arch/x86/kernel/cpu/bugs.c, read in Linux 5.10, 6.1, 6.12 and 7.3.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from spectrebench._recommend.protection.flaws import Mode
from spectrebench._recommend.protection.machine import NO_SPLIT_PAGES, Protection, matches
from spectrebench._recommend.protection.processors import Vendor
from spectrebench._system.catalogue import FIRST_WITH_VECTORS

Condition = Callable[[Protection], bool]


@dataclass(frozen=True)
class Rule:
    """A word that matches `pattern` puts a flaw's mitigation into `mode`, where the condition holds."""

    pattern: str
    flaw: str
    mode: str
    condition: Condition = lambda _: True


def _while(flaw: str, *modes: str) -> Condition:
    return lambda protection: protection.is_in(flaw, *modes)


def _unless(flaw: str, *modes: str) -> Condition:
    return lambda protection: not protection.is_in(flaw, *modes)


def _is_not_amd(protection: Protection) -> bool:
    return protection.vendor is not Vendor.AMD


def _has_ibrs_for_retbleed(protection: Protection) -> bool:
    return protection.is_in("spectre_v2", "ibrs") and not protection.asks("spectre_v2=ibrs")


def _can_stuff(protection: Protection) -> bool:
    return _is_not_amd(protection) and protection.is_older_than((6, 2)) is False


def _can_spare_the_loop(protection: Protection) -> bool:
    return protection.is_in("bhi", "loop", "vmexit") and protection.is_older_than((6, 11)) is not True


def _obeys_l1tf(protection: Protection) -> bool:
    return not (protection.asks("mitigations=auto,nosmt") and protection.is_older_than(FIRST_WITH_VECTORS) is not False)


def _blames_the_microcode(protection: Protection) -> bool:
    """With SRSO turned off and no microcode, only the series from 6.7 to 6.15 say a plain "Vulnerable"."""
    is_plain = protection.is_older_than((6, 7)) is False and protection.is_older_than((6, 16))
    return protection.is_in(_SRSO, "safe ret without microcode", "no microcode") and not is_plain


def _srso_rests_on_retbleed(protection: Protection) -> bool:
    return (
        protection.is_in("retbleed", "ibpb")
        and protection.is_in(_SRSO, "ibpb")
        and not protection.asks(f"{_SRSO}=ibpb")
    )


def _obeys_user(flaw: str) -> Condition:
    return lambda protection: not protection.asks("spectre_v2=on") and not protection.is_in(flaw, "eibrs")


_NO_PTI = "nopti|pti=off"
_NO_V2 = "nospectre_v2|spectre_v2=off"
_RETPOLINES = "spectre_v2=retpoline(,generic)?"
_LFENCE = "spectre_v2=retpoline,(amd|lfence)"
_BUFFER_FLAWS = ("mds", "tsx_async_abort", "mmio_stale_data", "reg_file_data_sampling")
_OFF_BY_NAME = (*_BUFFER_FLAWS, "srbds", "spec_rstack_overflow", "indirect_target_selection", "tsa", "vmscape")
_SRSO, _ITS, _GDS = "spec_rstack_overflow", "indirect_target_selection", "gather_data_sampling"

#: Where two rules speak of one flaw, the later one wins. Conditions look at the protection before the reboot.
RULES = (
    Rule(_NO_PTI, "meltdown", "off"),
    Rule(_NO_PTI, "meltdown", "immune", _while("meltdown", "forced")),
    Rule("nospectre_v1", "spectre_v1", "off"),
    Rule(_RETPOLINES, "spectre_v2", "retpolines"),
    Rule(_LFENCE, "spectre_v2", "lfence"),
    Rule(f"{_RETPOLINES}|{_LFENCE}", "retbleed", "off", _is_not_amd),
    Rule(f"{_LFENCE}|spectre_v2=eibrs,lfence", _ITS, "off"),
    Rule("retbleed=stuff", "retbleed", "stuffing", _can_stuff),
    Rule("retbleed=stuff", _ITS, "stuffing", _can_stuff),
    Rule("retbleed=unret", "retbleed", "unret"),
    Rule("retbleed=(unret|ibpb).*", "retbleed", "for amd", _is_not_amd),
    Rule("retbleed=off", "retbleed", "off", _unless("retbleed", "eibrs")),
    Rule("retbleed=off", "spectre_v2", "retpolines", _has_ibrs_for_retbleed),
    # Retbleed is what forces STIBP on, unless the CPU prefers that, which the state does not show.
    Rule(
        "retbleed=off",
        "stibp",
        "conditional",
        lambda protection: protection.is_in("retbleed", "unret", "ibpb") and protection.is_in("stibp", "on"),
    ),
    Rule("retbleed=(off|unret)", _SRSO, "safe ret", _srso_rests_on_retbleed),
    Rule("spectre_v2_user=off", "ibpb", "off", _obeys_user("ibpb")),
    Rule("spectre_v2_user=off", "stibp", "off", _obeys_user("stibp")),
    Rule("spectre_bhi=vmexit", "bhi", "vmexit", _can_spare_the_loop),
    Rule("spectre_bhi=off", "bhi", "off", _unless("bhi", "retpolines")),
    Rule("spec_store_bypass_disable=prctl", "spec_store_bypass", "prctl", _unless("spec_store_bypass", "off")),
    Rule("spec_store_bypass_disable=off|nospec_store_bypass_disable", "spec_store_bypass", "off"),
    Rule("l1tf=off", "l1tf", "no flush", _obeys_l1tf),
    Rule("kvm_intel.vmentry_l1d_flush=never", "l1tf", "no flush"),
    Rule(NO_SPLIT_PAGES, "itlb_multihit", "off"),
    Rule(f"{_GDS}=off", _GDS, "off"),
    Rule(f"{_GDS}=off", _GDS, "no microcode", _while(_GDS, "no avx")),
    Rule(f"{_SRSO}=safe-ret", _SRSO, "safe ret"),
    Rule(f"{_SRSO}=microcode", _SRSO, "microcode"),
    Rule(f"{_SRSO}=ibpb-vmexit", _SRSO, "vmexit"),
    Rule(f"{_SRSO}=ibpb-vmexit", _SRSO, "reduced speculation", _while(_SRSO, "reduced speculation")),
    Rule(f"{_ITS}=vmexit", _ITS, "vmexit"),
    Rule("tsa=user", "tsa", "user"),
    Rule("tsa=vm", "tsa", "vm"),
    *(Rule(f"{flaw}=off", flaw, "off") for flaw in _OFF_BY_NAME),
    Rule(f"{_SRSO}=off", _SRSO, "no microcode", _blames_the_microcode),
    *(Rule(_NO_V2, flaw, "off") for flaw in ("spectre_v2", "ibpb", "stibp", "pbrsb", "bhi", _ITS)),
    Rule(_NO_V2, "retbleed", "off", _is_not_amd),
)


def after_reboot(protection: Protection, words: Iterable[str]) -> Protection:
    """The protection once these words are added to the command line."""
    added = tuple(words)
    after = replace(protection, smt=False) if "nosmt" in added else protection
    for rule in RULES:
        is_asked = any(matches(rule.pattern, word) for word in added)
        if is_asked and not protection.modes[rule.flaw].is_fixed and rule.condition(protection):
            after = after.with_mode(rule.flaw, rule.mode)
    return _with_shared_mechanisms(protection, after)


def _with_shared_mechanisms(before: Protection, after: Protection) -> Protection:
    """A mitigation stays on, whatever its own parameter says, while another runs the same mechanism."""
    kept: dict[str, Mode] = {}
    if any(after.modes[flaw].runs for flaw in _BUFFER_FLAWS):
        kept |= {flaw: before.modes[flaw] for flaw in _BUFFER_FLAWS}
    if after.is_in("retbleed", "ibpb") and before.is_in(_SRSO, "ibpb"):
        kept[_SRSO] = before.modes[_SRSO]
    if after.is_in("retbleed", "stuffing") and before.is_in(_ITS, "stuffing"):
        kept[_ITS] = before.modes[_ITS]
    after = replace(after, modes={**after.modes, **kept})
    if not before.is_in("vmscape", "on", "vmexit"):
        return after
    if after.is_in("retbleed", "ibpb") or after.is_in(_SRSO, "vmexit"):
        return after.with_mode("vmscape", "vmexit")
    return after.with_mode("vmscape", "on") if after.is_in("vmscape", "vmexit") and after != before else after
