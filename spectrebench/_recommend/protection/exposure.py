"""What a protection leaves open, and what it may leave open for all that we know."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from spectrebench._recommend.protection.flaws import (
    EVERY_VECTOR,
    FLAWS,
    GUESTS,
    HOST,
    KERNEL,
    NO_VECTOR,
    THREADS,
    UNREPORTED,
    Flaw,
    Remedy,
    Vectors,
)
from spectrebench._recommend.protection.machine import Protection
from spectrebench._recommend.protection.processors import ZEN_5, Vendor
from spectrebench._system.catalogue import Vector

# The kernel maps all memory, so whoever reads it reads every program and guest (attack_vector_controls.rst).
_OPENED_BY = {Vector.USER_USER: Vector.USER_KERNEL, Vector.GUEST_GUEST: Vector.GUEST_HOST}
#: Before this series, VMSCAPE's barrier is empty unless IBPB is in use (indirect_branch_prediction_barrier).
_FIRST_WITH_OWN_BARRIER = (6, 15)
#: Only turning SMT off protects a sibling thread from these.
_SHARED_BY_THREADS = ("l1tf", "mds", "tsx_async_abort", "mmio_stale_data")


@dataclass(frozen=True)
class Exposure:
    """One way in which some vectors are open."""

    #: A flaw, a file that the model does not know, or another short name.
    subject: str
    vectors: Vectors
    #: False where the state does not tell.
    is_certain: bool
    remedy: Remedy
    because: str = ""
    #: The flaw whose mitigation is at fault, where that is not the subject's own.
    rests_on: str | None = None


def with_implied(protect: Collection[Vector]) -> Vectors:
    return frozenset(protect) | {_OPENED_BY[vector] for vector in protect if vector in _OPENED_BY}


def exposures(protection: Protection, protect: Vectors) -> list[Exposure]:
    """All that bears on the protected vectors."""
    found = list(_beyond_the_model(protection))
    found += [part for one in _of_flaws(protection) for part in _allowing_for_smt(one, protection)]
    return [replace(one, vectors=one.vectors & protect) for one in found if one.vectors & protect]


def newly_open(before: Protection, after: Protection, protect: Vectors) -> list[Exposure]:
    """What is open after a change, in a way that it was not before."""
    known = {(replace(one, vectors=NO_VECTOR), vector) for one in exposures(before, protect) for vector in one.vectors}
    return [
        one
        for one in exposures(after, protect)
        if any((replace(one, vectors=NO_VECTOR), vector) not in known for vector in one.vectors)
    ]


def _allowing_for_smt(exposure: Exposure, protection: Protection) -> Iterator[Exposure]:
    if protection.smt is False:
        yield replace(exposure, vectors=exposure.vectors - THREADS)
    elif protection.smt is None and exposure.is_certain and exposure.vectors & THREADS:
        yield replace(exposure, vectors=exposure.vectors - THREADS)
        yield Exposure("smt", THREADS, False, Remedy.WHOLE_STATE, "the state does not say whether SMT is on")
    else:
        yield exposure


def _of_flaws(protection: Protection) -> Iterator[Exposure]:
    if not protection.modes:
        return
    for flaw in FLAWS.values():
        yield from _of_its_mode(flaw, protection)
    yield from _of_a_module(protection)
    yield from _of_vmscapes_barrier(protection)
    yield from _of_shared_cores(protection)
    if protection.smt is not False:
        yield from _of_missing_stibp(protection)


def _of_its_mode(flaw: Flaw, protection: Protection) -> Iterator[Exposure]:
    mode = protection.modes[flaw.name]
    opens, doubts = mode.opens & flaw.vectors, mode.doubts & flaw.vectors
    cpu = protection.state.cpu
    if flaw.name == "spec_rstack_overflow" and mode.name in ("vmexit", "reduced speculation"):
        is_exposed = _programs_can_reach_srso(protection)
        opens, doubts = (opens if is_exposed else NO_VECTOR), (opens if is_exposed is None else NO_VECTOR)
    if flaw.name == "indirect_target_selection" and "its_native_only" in cpu.bugs:
        opens -= HOST
    if mode.name == "before swapgs" and protection.vendor is Vendor.AMD:
        doubts = NO_VECTOR
    if mode.name == "before kvm loads" and protection.words is None:
        because = "only the command line tells whether guests get a flushed cache, until kvm_intel is loaded"
        yield Exposure(flaw.name, GUESTS, False, Remedy.WHOLE_STATE, because)
    remedy = Remedy.WHOLE_STATE if mode is UNREPORTED and protection.cut_out else mode.remedy
    yield Exposure(flaw.name, opens, True, remedy, mode.because)
    yield Exposure(flaw.name, doubts, False, remedy, mode.because)


def _programs_can_reach_srso(protection: Protection) -> bool | None:
    """Zen 5 has no SRSO between programs and the kernel, and so its default covers guests alone."""
    if (family := protection.state.cpu.family) is not None:
        return family < ZEN_5
    if protection.words is not None and not protection.asks("spec_rstack_overflow=ibpb-vmexit"):
        return False
    return None


def _of_a_module(protection: Protection) -> Iterator[Exposure]:
    relies_on_retpolines = protection.is_in("spectre_v2", "retpolines") or protection.is_in("bhi", "retpolines")
    if relies_on_retpolines and protection.says("spectre_v2", "vulnerable module loaded"):
        yield Exposure("spectre_v2", KERNEL | HOST, True, Remedy.MODULE, "a module without retpolines was loaded")


def _of_vmscapes_barrier(protection: Protection) -> Iterator[Exposure]:
    is_old = protection.is_older_than(_FIRST_WITH_OWN_BARRIER)
    if protection.is_in("vmscape", "on", "unreported") and protection.is_in("ibpb", "off") and is_old is not False:
        is_certain = bool(is_old) and protection.is_in("vmscape", "on")
        because = "before Linux 6.15 its barrier does nothing while IBPB is disabled"
        yield Exposure("vmscape", HOST, is_certain, Remedy.SETTING, because, rests_on="ibpb")


def _of_shared_cores(protection: Protection) -> Iterator[Exposure]:
    for name in _SHARED_BY_THREADS:
        is_spared = protection.says(name, "smt mitigated") or protection.says(name, "ept disabled")
        is_affected = protection.modes[name].runs or protection.is_in(name, "off", "no flush", "no need to flush")
        if is_affected and not is_spared:
            yield Exposure(name, THREADS, True, Remedy.SMT_OFF, "SMT is on")


def _of_missing_stibp(protection: Protection) -> Iterator[Exposure]:
    """Under SMT, AMD's retbleed and VMSCAPE need STIBP to keep the sibling thread out."""
    is_certain = protection.smt is True
    if protection.is_in("retbleed", "unret", "ibpb") and protection.is_in("stibp", "absent"):
        yield Exposure("retbleed", THREADS, True, Remedy.SMT_OFF, "SMT is on, and the CPU offers no STIBP")
    if not protection.is_in("stibp", "off"):
        return
    because = "it needs STIBP while SMT is on, and STIBP is disabled"
    if protection.is_in("retbleed", "unret", "ibpb"):
        yield Exposure("retbleed", KERNEL | HOST | THREADS, is_certain, Remedy.SETTING, because, rests_on="stibp")
    if not protection.is_in("vmscape", "immune"):
        is_certain = is_certain and protection.modes["vmscape"].runs
        yield Exposure("vmscape", HOST, is_certain, Remedy.SETTING, because, rests_on="stibp")


def _beyond_the_model(protection: Protection) -> Iterator[Exposure]:
    if protection.vendor is None:
        because = "spectrebench has a model of x86 alone, and nothing shows that this CPU is one"
        yield Exposure("architecture", EVERY_VECTOR, False, Remedy.READING, because)
    if protection.cut_out:
        because = "it was filtered or cut, since it lacks lines that its kernel should have"
        yield Exposure("state", EVERY_VECTOR, False, Remedy.WHOLE_STATE, because)
    if protection.is_guest:
        yield Exposure("smt", THREADS, False, Remedy.HOST, "a guest cannot see who runs on the host's sibling thread")
    for name in protection.other_files:
        line = protection.state.vulnerabilities[name]
        admits_a_gap = line.status == "vulnerable" or (line.status == "partial" and "prctl" not in line.text)
        if protection.vendor is not None:
            yield Exposure(name, EVERY_VECTOR, False, Remedy.READING, "spectrebench does not know this flaw")
        elif admits_a_gap or line.status == "unknown":
            yield Exposure(name, EVERY_VECTOR, admits_a_gap, Remedy.EBPF_OFF if "eBPF" in line.text else Remedy.SETTING)
