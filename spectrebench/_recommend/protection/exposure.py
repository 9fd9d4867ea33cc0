"""What a posture leaves open, and what it may leave open for all that we know."""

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
    Cure,
    Flaw,
    Vectors,
)
from spectrebench._recommend.protection.posture import Posture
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
    cure: Cure
    because: str = ""
    #: The flaw whose mitigation is at fault, where that is not the subject's own.
    rests_on: str | None = None


def with_implied(protect: Collection[Vector]) -> Vectors:
    return frozenset(protect) | {_OPENED_BY[vector] for vector in protect if vector in _OPENED_BY}


def exposures(posture: Posture, protect: Vectors) -> list[Exposure]:
    """All that bears on the protected vectors."""
    found = list(_beyond_the_model(posture))
    found += [part for one in _of_flaws(posture) for part in _allowing_for_smt(one, posture)]
    return [replace(one, vectors=one.vectors & protect) for one in found if one.vectors & protect]


def newly_open(before: Posture, after: Posture, protect: Vectors) -> list[Exposure]:
    """What is open after a change, in a way that it was not before."""
    known = {(replace(one, vectors=NO_VECTOR), vector) for one in exposures(before, protect) for vector in one.vectors}
    return [
        one
        for one in exposures(after, protect)
        if any((replace(one, vectors=NO_VECTOR), vector) not in known for vector in one.vectors)
    ]


def _allowing_for_smt(exposure: Exposure, posture: Posture) -> Iterator[Exposure]:
    if posture.smt is False:
        yield replace(exposure, vectors=exposure.vectors - THREADS)
    elif posture.smt is None and exposure.is_certain and exposure.vectors & THREADS:
        yield replace(exposure, vectors=exposure.vectors - THREADS)
        yield Exposure("smt", THREADS, False, Cure.WHOLE_STATE, "the state does not say whether SMT is on")
    else:
        yield exposure


def _of_flaws(posture: Posture) -> Iterator[Exposure]:
    if not posture.modes:
        return
    for flaw in FLAWS.values():
        yield from _of_its_mode(flaw, posture)
    yield from _of_a_module(posture)
    yield from _of_vmscapes_barrier(posture)
    yield from _of_shared_cores(posture)
    if posture.smt is not False:
        yield from _of_missing_stibp(posture)


def _of_its_mode(flaw: Flaw, posture: Posture) -> Iterator[Exposure]:
    mode = posture.modes[flaw.name]
    opens, doubts = mode.opens & flaw.vectors, mode.doubts & flaw.vectors
    cpu = posture.state.cpu
    if flaw.name == "spec_rstack_overflow" and mode.name in ("vmexit", "reduced speculation"):
        is_exposed = _programs_can_reach_srso(posture)
        opens, doubts = (opens if is_exposed else NO_VECTOR), (opens if is_exposed is None else NO_VECTOR)
    if flaw.name == "indirect_target_selection" and "its_native_only" in cpu.bugs:
        opens -= HOST
    if mode.name == "before swapgs" and posture.vendor is Vendor.AMD:
        doubts = NO_VECTOR
    if mode.name == "before kvm loads" and posture.words is None:
        because = "only the command line tells whether guests get a flushed cache, until kvm_intel is loaded"
        yield Exposure(flaw.name, GUESTS, False, Cure.WHOLE_STATE, because)
    cure = Cure.WHOLE_STATE if mode is UNREPORTED and posture.cut_out else mode.cure
    yield Exposure(flaw.name, opens, True, cure, mode.because)
    yield Exposure(flaw.name, doubts, False, cure, mode.because)


def _programs_can_reach_srso(posture: Posture) -> bool | None:
    """Zen 5 has no SRSO between programs and the kernel, and so its default covers guests alone."""
    if (family := posture.state.cpu.family) is not None:
        return family < ZEN_5
    if posture.words is not None and not posture.asks("spec_rstack_overflow=ibpb-vmexit"):
        return False
    return None


def _of_a_module(posture: Posture) -> Iterator[Exposure]:
    relies_on_retpolines = posture.is_in("spectre_v2", "retpolines") or posture.is_in("bhi", "retpolines")
    if relies_on_retpolines and posture.says("spectre_v2", "vulnerable module loaded"):
        yield Exposure("spectre_v2", KERNEL | HOST, True, Cure.MODULE, "a module without retpolines was loaded")


def _of_vmscapes_barrier(posture: Posture) -> Iterator[Exposure]:
    is_old = posture.is_older_than(_FIRST_WITH_OWN_BARRIER)
    if posture.is_in("vmscape", "on", "unreported") and posture.is_in("ibpb", "off") and is_old is not False:
        is_certain = bool(is_old) and posture.is_in("vmscape", "on")
        because = "before Linux 6.15 its barrier does nothing while IBPB is disabled"
        yield Exposure("vmscape", HOST, is_certain, Cure.SETTING, because, rests_on="ibpb")


def _of_shared_cores(posture: Posture) -> Iterator[Exposure]:
    for name in _SHARED_BY_THREADS:
        is_spared = posture.says(name, "smt mitigated") or posture.says(name, "ept disabled")
        is_affected = posture.modes[name].runs or posture.is_in(name, "off", "no flush", "no need to flush")
        if is_affected and not is_spared:
            yield Exposure(name, THREADS, True, Cure.SMT_OFF, "SMT is on")


def _of_missing_stibp(posture: Posture) -> Iterator[Exposure]:
    """Under SMT, AMD's retbleed and VMSCAPE need STIBP to keep the sibling thread out."""
    is_certain = posture.smt is True
    if posture.is_in("retbleed", "unret", "ibpb") and posture.is_in("stibp", "absent"):
        yield Exposure("retbleed", THREADS, True, Cure.SMT_OFF, "SMT is on, and the CPU offers no STIBP")
    if not posture.is_in("stibp", "off"):
        return
    because = "it needs STIBP while SMT is on, and STIBP is disabled"
    if posture.is_in("retbleed", "unret", "ibpb"):
        yield Exposure("retbleed", KERNEL | HOST | THREADS, is_certain, Cure.SETTING, because, rests_on="stibp")
    if not posture.is_in("vmscape", "immune"):
        is_certain = is_certain and posture.modes["vmscape"].runs
        yield Exposure("vmscape", HOST, is_certain, Cure.SETTING, because, rests_on="stibp")


def _beyond_the_model(posture: Posture) -> Iterator[Exposure]:
    if posture.vendor is None:
        because = "spectrebench has a model of x86 alone, and nothing shows that this CPU is one"
        yield Exposure("architecture", EVERY_VECTOR, False, Cure.READING, because)
    if posture.cut_out:
        because = "it was filtered or cut, since it lacks lines that its kernel should have"
        yield Exposure("state", EVERY_VECTOR, False, Cure.WHOLE_STATE, because)
    if posture.is_guest:
        yield Exposure("smt", THREADS, False, Cure.HOST, "a guest cannot see who runs on the host's sibling thread")
    for name in posture.other_files:
        line = posture.state.vulnerabilities[name]
        admits_a_gap = line.status == "vulnerable" or (line.status == "partial" and "prctl" not in line.text)
        if posture.vendor is not None:
            yield Exposure(name, EVERY_VECTOR, False, Cure.READING, "spectrebench does not know this flaw")
        elif admits_a_gap or line.status == "unknown":
            yield Exposure(name, EVERY_VECTOR, admits_a_gap, Cure.EBPF_OFF if "eBPF" in line.text else Cure.SETTING)
