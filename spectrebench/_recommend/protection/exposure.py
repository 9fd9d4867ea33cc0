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
#: Only turning SMT off protects a sibling thread from these. L1TF needs a guest, which writes its own page tables.
_SHARED_BY_THREADS = {
    "l1tf": GUESTS | THREADS,
    **dict.fromkeys(("mds", "tsx_async_abort", "mmio_stale_data"), EVERY_VECTOR),
}
#: The modes whose line does not show a setting, with what that setting could open and why.
_TOLD_BY_THE_COMMAND_LINE = {
    "before kvm loads": (GUESTS, "whether guests get a flushed cache, until kvm_intel is loaded"),
    "before kvm starts": (HOST, "whether huge pages will be split, until a guest runs"),
}
_SRSO = "spec_rstack_overflow"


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
    #: Whether the attacker must run on the other thread of the victim's core.
    needs_a_sibling: bool = False


def with_implied(protect: Collection[Vector]) -> Vectors:
    return frozenset(protect) | {_OPENED_BY[vector] for vector in protect if vector in _OPENED_BY}


def exposures(protection: Protection, protect: Vectors) -> list[Exposure]:
    """All that bears on the protected vectors."""
    found = list(_beyond_the_model(protection))
    found += [part for one in _of_flaws(protection) for part in _allowing_for_smt(one, protection)]
    found += [replace(one, needs_a_sibling=True) for one in _of_siblings(protection)]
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


def _of_its_mode(flaw: Flaw, protection: Protection) -> Iterator[Exposure]:
    mode = protection.modes[flaw.name]
    opens, doubts = mode.opens & flaw.vectors, mode.doubts & flaw.vectors
    cpu = protection.state.cpu
    if flaw.name == _SRSO and (is_reached := _programs_can_reach_srso(protection)) is not True:
        opens, doubts = opens - KERNEL, (doubts | opens & KERNEL if is_reached is None else doubts - KERNEL)
    if flaw.name == "indirect_target_selection" and "its_native_only" in cpu.bugs:
        opens -= HOST
    if mode.name == "before swapgs" and protection.vendor is Vendor.AMD:
        doubts = NO_VECTOR
    if mode.name in _TOLD_BY_THE_COMMAND_LINE and protection.words is None:
        vectors, question = _TOLD_BY_THE_COMMAND_LINE[mode.name]
        yield Exposure(flaw.name, vectors, False, Remedy.WHOLE_STATE, f"only the command line tells {question}")
    remedy = Remedy.WHOLE_STATE if mode is UNREPORTED and protection.cut_out else mode.remedy
    yield Exposure(flaw.name, opens, True, remedy, mode.because)
    yield Exposure(flaw.name, doubts, False, remedy, mode.because)


def _programs_can_reach_srso(protection: Protection) -> bool | None:
    """Zen 5 has no SRSO between programs and the kernel, and so its default covers guests alone."""
    cpu = protection.state.cpu
    if "srso_user_kernel_no" in cpu.flags:
        return False
    if cpu.family is not None:
        return cpu.family < ZEN_5 or protection.is_in(_SRSO, "masked", "strange", "strange and open")
    if not protection.is_in(_SRSO, "vmexit", "reduced speculation"):
        # Without guest_host, the kernel itself takes the microcode alone on Zen 5.
        return None if protection.is_in(_SRSO, "microcode") and protection.asks(".*,no_guest_host.*") else True
    return None if protection.words is None or protection.asks(f"{_SRSO}=ibpb-vmexit") else False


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


def _of_siblings(protection: Protection) -> Iterator[Exposure]:
    """What code can do to the other thread of its core, though each flaw's own mitigation runs."""
    if not protection.modes:
        return
    shared = list(_of_shared_buffers(protection))
    if protection.smt:
        yield from (*shared, *_of_missing_stibp(protection))
    elif protection.is_guest:
        because = "it crosses between a core's threads, and a guest cannot see whether its host has SMT on"
        yield from (Exposure(one.subject, one.vectors, False, Remedy.HOST, because) for one in shared)
    elif protection.smt is None:
        because = "it crosses between a core's threads, and the state does not say whether SMT is on"
        possible = (*shared, *_of_missing_stibp(protection))
        yield from (replace(one, is_certain=False, remedy=Remedy.WHOLE_STATE, because=because) for one in possible)


def _of_shared_buffers(protection: Protection) -> Iterator[Exposure]:
    for name, vectors in _SHARED_BY_THREADS.items():
        is_spared = protection.says(name, "smt mitigated") or protection.says(name, "ept disabled")
        is_affected = protection.modes[name].runs or protection.is_in(name, "off", "no flush", "no need to flush")
        if is_affected and not is_spared:
            yield Exposure(name, vectors, True, Remedy.SMT_OFF, "SMT is on, so code can read its sibling thread")


def _of_missing_stibp(protection: Protection) -> Iterator[Exposure]:
    """AMD's retbleed and VMSCAPE need STIBP always on, to keep the sibling thread out (cpu_bugs_smt_update)."""
    if protection.is_in("stibp", "on", "eibrs", "immune"):
        return
    remedy, cause = {
        "absent": (Remedy.SMT_OFF, "the CPU offers no STIBP"),
        "off": (Remedy.SETTING, "STIBP is disabled"),
        "conditional": (Remedy.STIBP_ON, "STIBP is on only for programs that ask"),
    }.get(protection.modes["stibp"].name, (Remedy.READING, "the spectre_v2 line does not show STIBP"))
    because, is_certain = f"it needs STIBP while SMT is on, and {cause}", remedy is not Remedy.READING
    if protection.is_in("retbleed", "unret", "ibpb"):
        yield Exposure("retbleed", KERNEL | HOST | THREADS, is_certain, remedy, because, rests_on="stibp")
    if not protection.is_in("vmscape", "immune"):
        is_certain = is_certain and protection.modes["vmscape"].runs
        yield Exposure("vmscape", HOST, is_certain, remedy, because, rests_on="stibp")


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
