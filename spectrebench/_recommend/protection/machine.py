"""A machine's state, read as the mode of each flaw's mitigation."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

from spectrebench._recommend.protection import flaws, processors
from spectrebench._recommend.protection.flaws import FLAWS, Flaw, Mode
from spectrebench._recommend.protection.processors import Vendor
from spectrebench._system.catalogue import FIRST_WITH_VECTORS
from spectrebench._system.state import State, series_of
from spectrebench._system.status import wording

#: What stops KVM from splitting huge pages, which is its mitigation of itlb_multihit (set_nx_huge_pages).
NO_SPLIT_PAGES = "kvm.nx_huge_pages=(?i:of|[0nf](?!orce)).*"
_SMT_SUFFIX = re.compile(
    r"(?<!^mitigation) smt (vulnerable|disabled|mitigated|host state unknown|enabled with stibp protection)$"
)
_SPECTRE_V2 = re.compile(
    r"(?P<spectre_v2>.*?)"
    r"( (?P<ibpb>ibpb( conditional| always-on| disabled)?))?"
    r"( ibrs_fw)?"
    r"( (?P<stibp>stibp( conditional| always-on| forced| disabled)?))?"
    r"( rsb filling)?"
    r"( (?P<pbrsb>pbrsb-eibrs .*?))?"
    r"( (?P<bhi>bhi .*?))?"
    r"( - vulnerable module loaded)?"
)


@dataclass(frozen=True)
class Protection:
    """What the kernel does about each flaw. Off x86 it holds no modes."""

    state: State
    vendor: Vendor | None
    modes: Mapping[str, Mode]
    #: Whether sibling threads run. None is unknown.
    smt: bool | None
    is_guest: bool
    #: The words of the kernel's command line. None where the state does not hold it.
    words: tuple[str, ...] | None
    #: The files that the state should hold, and does not: it was filtered or cut.
    cut_out: tuple[str, ...] = ()
    #: Whether lines may be missing, though nothing proves it.
    may_be_cut: bool = False

    def is_in(self, flaw: str, *modes: str) -> bool:
        return self.modes[flaw].name in modes

    def with_mode(self, flaw: str, mode: str) -> "Protection":
        return replace(self, modes={**self.modes, flaw: FLAWS[flaw].mode(mode)})

    def asks(self, pattern: str) -> bool:
        """Whether a word of the command line matches."""
        return any(matches(pattern, word) for word in self.words or ())

    def says(self, flaw: str, text: str) -> bool:
        return text in " ".join(wording(self.state.vulnerabilities[flaw].text))

    def is_older_than(self, series: tuple[int, int]) -> bool | None:
        own = series_of(self.state)
        return None if own is None else own < series

    @property
    def other_files(self) -> list[str]:
        """The files that the model does not know, and that report anything but "Not affected"."""
        lines = self.state.vulnerabilities.items()
        return [name for name, line in lines if name not in self.modes and line.status != "not_affected"]


def matches(pattern: str, word: str) -> bool:
    """The kernel takes a dash in a parameter's name for an underscore, and drops quotes."""
    key, equals, value = word.replace('"', "").partition("=")
    return bool(re.fullmatch(pattern, key.replace("-", "_") + equals + value))


def protection_of(state: State) -> Protection:
    texts = " ".join(line.text for line in state.vulnerabilities.values())
    kernel_part = f" {state.cmdline} ".partition(" -- ")[0]
    vendor = processors.vendor_of(state)
    protection = Protection(
        state=state,
        vendor=vendor,
        modes={},
        smt=_smt(state, texts),
        is_guest=bool(
            state.virtualised or "hypervisor" in state.cpu.flags or re.search("Host state|hypervisor", texts)
        ),
        words=None if state.cmdline is None else tuple(kernel_part.split()),
    )
    if vendor is None:
        return protection
    protection = replace(protection, modes=_reported_modes(state))
    protection = _with_what_lines_hide(_with_unreported(_with_absent_fields(protection), vendor))
    return _with_masked_flaws(protection, vendor) if processors.is_generic(state.cpu) else protection


def _smt(state: State, texts: str) -> bool | None:
    if re.search(r"SMT (vulnerable|enabled|mitigated)|STIBP:? conditional", texts):
        return True
    if state.smt is None and "SMT disabled" in texts:
        return False
    # With STIBP on offer and IBPB in use, the kernel leaves STIBP out only where there can be no second thread.
    spares_stibp = re.search(r"IBPB:? (conditional|always-on).*STIBP:? disabled", texts) and "stibp" in state.cpu.flags
    if state.smt is None and spares_stibp and "no_cross_thread" not in (state.cmdline or "no_cross_thread"):
        return False
    return state.smt


def _reported_modes(state: State) -> dict[str, Mode]:
    texts = {name: " ".join(wording(line.text)) for name, line in state.vulnerabilities.items() if line.text}
    reported = {name: _SMT_SUFFIX.sub("", text) for name, text in texts.items()}
    if "spectre_v2" in texts and (fields := _SPECTRE_V2.fullmatch(texts["spectre_v2"])):
        reported |= {name: text for name, text in fields.groupdict().items() if text}
    return {name: flaw.read(reported[name]) for name, flaw in FLAWS.items() if name in reported}


def _with_absent_fields(protection: Protection) -> Protection:
    """Fill in the fields that the spectre_v2 line leaves out for a reason other than the kernel's age."""
    modes, flags = dict(protection.modes), protection.state.cpu.flags
    base = modes.get("spectre_v2", flaws.HIDDEN)
    fields = [name for name, flaw in FLAWS.items() if flaw.is_field]
    if base is flaws.IMMUNE:
        return replace(protection, modes=dict.fromkeys(fields, base) | modes)
    if base.name in ("hidden", "strange", "strange and open", "eibrs with ebpf", "lfence"):
        hidden = [name for name in fields if name in ("ibpb", "stibp") or protection.vendor is not Vendor.AMD]
        modes = dict.fromkeys(hidden, flaws.HIDDEN) | modes
    if "ibpb" not in modes:
        is_absent = "ibpb" not in flags if flags else "stibp" in modes
        modes["ibpb"] = FLAWS["ibpb"].mode("absent" if is_absent else "hidden")
    if "stibp" not in modes:
        is_eibrs = base.name == "eibrs" and protection.vendor is not Vendor.AMD
        is_idle = protection.smt is False and modes["ibpb"].runs
        modes["stibp"] = FLAWS["stibp"].mode("eibrs" if is_eibrs else "conditional" if is_idle else "hidden")
    elif modes["stibp"].name == "off" and (modes["ibpb"].name == "absent" if not flags else "stibp" not in flags):
        modes["stibp"] = FLAWS["stibp"].mode("absent")
    return replace(protection, modes=modes)


def _with_unreported(protection: Protection, vendor: Vendor) -> Protection:
    """Silence is not safety: a flaw with no line counts, unless the CPU cannot have it."""
    absent = [flaw for name, flaw in FLAWS.items() if name not in protection.modes]
    affected = {flaw: _has_flaw(flaw, protection, vendor) for flaw in absent}
    possible = [flaw for flaw in absent if affected[flaw] is not False]
    cut_out = [flaw.name for flaw in possible if _should_be_there(flaw, protection)]
    # Only /proc/cpuinfo shows that the kernel does not know a flaw. A paste may just have been filtered.
    is_whole = bool(protection.state.cpu.bugs) and not cut_out
    may_be_cut = not is_whole and any(_reports_a_later_one(flaw, protection) for flaw in possible)
    modes = dict(protection.modes)
    for flaw, has_it in affected.items():
        if has_it is False:
            modes[flaw.name] = flaws.IMMUNE
        else:
            modes[flaw.name] = flaws.NOT_IN_KERNEL if has_it and is_whole else flaws.UNREPORTED
    return replace(
        protection, modes={name: modes[name] for name in FLAWS}, cut_out=tuple(cut_out), may_be_cut=may_be_cut
    )


def _has_flaw(flaw: Flaw, protection: Protection, vendor: Vendor) -> bool | None:
    cpu = protection.state.cpu
    if (flaw.bug or flaw.name) in cpu.bugs:
        return True
    if flaw.name == "old_microcode":  # a report, and no flaw
        return False
    if flaw.is_field and vendor is not Vendor.AMD:
        # PBRSB and BHI are flaws of eIBRS, which a guest may not be shown.
        has_eibrs = "ibrs_enhanced" in cpu.flags or protection.says("spectre_v2", "enhanced")
        return None if has_eibrs or (protection.is_guest and flaw.name == "bhi") else False
    return processors.has_flaw(flaw.name, vendor, cpu, protection.is_guest)


def _should_be_there(flaw: Flaw, protection: Protection) -> bool:
    """Whether the state must have a line for the flaw: its kernel lists it or is new enough, or it was filtered."""
    is_among_the_first = flaw.since == FLAWS["meltdown"].since
    is_filtered = all(line.status != "not_affected" for line in protection.state.vulnerabilities.values())
    return (
        (flaw.bug or flaw.name) in protection.state.cpu.bugs
        or protection.is_older_than(flaw.since) is False
        or is_among_the_first
        or (is_filtered and not protection.state.cpu.bugs and _reports_a_later_one(flaw, protection))
    )


def _reports_a_later_one(flaw: Flaw, protection: Protection) -> bool:
    """By itself that proves nothing, since distributions backport out of order."""
    return any(FLAWS[name].since > flaw.since for name in protection.state.vulnerabilities if name in FLAWS)


def _with_masked_flaws(protection: Protection, vendor: Vendor) -> Protection:
    """Of a generic model, only the vendor is the host's. So "Not affected" counts where the vendor rules it out."""
    for name, flaw in FLAWS.items():
        if protection.is_in(name, "immune") and _has_flaw(flaw, replace(protection, is_guest=True), vendor) is None:
            protection = protection.with_mode(name, "masked")
    return protection


def _with_what_lines_hide(protection: Protection) -> Protection:
    if protection.is_in("meltdown", "immune") and "pti" in protection.state.cpu.flags:
        protection = protection.with_mode("meltdown", "forced")
    # The l1tf line says nothing of guests until kvm_intel is loaded.
    if protection.is_in("l1tf", "before kvm loads") and _asks_for_no_flush(protection):
        protection = protection.with_mode("l1tf", "no flush")
    # Until a guest runs, the line says "VMX disabled" whatever the setting (itlb_multihit_show_state).
    if protection.is_in("itlb_multihit", "before kvm starts") and _asks_for_no_split_pages(protection):
        protection = protection.with_mode("itlb_multihit", "off")
    return protection


def _asks_for_no_split_pages(protection: Protection) -> bool:
    *_, setting = ["kvm.nx_huge_pages=auto", *filter(partial(matches, "kvm.nx_huge_pages=.*"), protection.words or ())]
    return matches(NO_SPLIT_PAGES, setting) or (setting.endswith("=auto") and protection.asks("mitigations=off.*"))


def _asks_for_no_flush(protection: Protection) -> bool:
    has_vectors = not protection.is_older_than(FIRST_WITH_VECTORS)
    no_vector = (
        has_vectors and protection.asks("mitigations=.*no_user_kernel.*") and protection.asks(".*,no_guest_host.*")
    )
    return no_vector or protection.asks("l1tf=off|mitigations=off.*|kvm_intel.vmentry_l1d_flush=never")
