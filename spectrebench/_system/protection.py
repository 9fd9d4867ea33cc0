"""What a machine can do without, and what it lacks, for the attack vectors that must stay protected."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import Enum

from spectrebench._system.catalogue import MITIGATIONS, Mitigation, Vector, is_arm, off_parameters
from spectrebench._system.couplings import built_on
from spectrebench._system.state import State

_GUESTS = frozenset({Vector.GUEST_HOST, Vector.GUEST_GUEST})
# Gaps in a line that begins with "Mitigation": the entry, the wording, and the vectors that it leaves open.
_GAPS = (
    ("bhi", r"BHI:? Vulnerable(?!, KVM)|but not BHB", {Vector.USER_KERNEL, Vector.GUEST_HOST}),
    ("bhi", r"BHI:? Vulnerable, KVM", {Vector.USER_KERNEL}),
    ("spectre_v2_user", r"IBPB:? disabled", {Vector.USER_USER, Vector.GUEST_GUEST}),
    ("l1tf", r"VMX:? vulnerable", _GUESTS),
    ("tsa", r"user/kernel boundary", _GUESTS),
    ("tsa", r"buffers:? VM", {Vector.USER_KERNEL, Vector.USER_USER}),
    ("srso", r"safe RET, no microcode", {Vector.USER_USER, Vector.GUEST_GUEST}),
)
# What a file says once its mitigation was turned off, as opposed to being unable to run.
_TURNED_OFF = re.compile(r"Vulnerable($|[;,] (SMT|IBPB|STIBP|PBRSB|BHI))|Vulnerable[:;] __user pointer")


class Why(Enum):
    NEEDED = "it guards a vector that you protect"
    OTHERS_NEED_IT = "a mitigation that you need is built on it"
    FREE = "it was measured, and no cost was shown"
    NOT_NEEDED = "it guards no vector that you protect"
    GOES_WITH = "it goes with the mitigation that it is built on"
    ONLY_MICROCODE_NEEDED = "for the vectors that you protect, its microcode alone is enough"


@dataclass(frozen=True)
class Decision:
    mitigation: Mitigation
    why: Why
    #: What to add to the command line. Empty where it is kept.
    parameters: tuple[str, ...] = ()


@dataclass(frozen=True)
class Gap:
    """A protection that is needed, and that the machine does not have."""

    name: str
    vectors: frozenset[Vector]
    reported: str


def is_enabled(entry: Mitigation, state: State) -> bool:
    """Whether the kernel has it on, even where it costs nothing yet or cannot work for want of microcode."""
    if entry.is_active(state):
        return True
    if entry.name in ("spectre_v2", "spectre_v2_user", "bhi", "spectre_v1", "retbleed", "pti"):
        return False
    texts = [state.vulnerabilities[file].text for file in entry.files]
    return any(
        text and text != "Not affected" and "TSX disabled" not in text and not _TURNED_OFF.match(text) for text in texts
    )


def decide(state: State, protect: Collection[Vector], free: Collection[str] = ()) -> list[Decision]:
    """Keep or drop, for each mitigation that is on. Those in `free` are kept, where that costs no other's gain."""
    enabled = [entry for entry in MITIGATIONS if is_enabled(entry, state)]
    why = {entry.name: _own_reason(entry, protect, state) for entry in enabled}
    bases = {entry.name: base for entry in enabled if (base := built_on(entry.name, state)) in why}
    for name, base in bases.items():
        if why[name] is Why.NEEDED and why[base] is not Why.NEEDED:
            why[base] = Why.OTHERS_NEED_IT
    for name in (name for name in free if why.get(name) in (Why.NOT_NEEDED, Why.ONLY_MICROCODE_NEEDED)):
        why[name] = Why.FREE
    for name, base in bases.items():
        if why[name] is Why.FREE and why[base] is Why.NOT_NEEDED:
            why[name] = Why.GOES_WITH
    return [Decision(entry, why[entry.name], _parameters(entry, why[entry.name], state)) for entry in enabled]


def _own_reason(entry: Mitigation, protect: Collection[Vector], state: State) -> Why:
    needed = entry.vectors & set(protect)
    if entry.name == "srso" and needed and needed <= {Vector.USER_USER, Vector.GUEST_GUEST} and entry.is_active(state):
        return Why.ONLY_MICROCODE_NEEDED
    return Why.NEEDED if needed else Why.NOT_NEEDED


def _parameters(entry: Mitigation, why: Why, state: State) -> tuple[str, ...]:
    if why is Why.ONLY_MICROCODE_NEEDED:
        return ("spec_rstack_overflow=microcode",)
    return off_parameters(entry, state) if why in (Why.NOT_NEEDED, Why.GOES_WITH) else ()


def gaps(state: State, protect: Collection[Vector]) -> Iterator[Gap]:
    wanted = frozenset(protect)
    for entry in MITIGATIONS:
        for file in entry.files if entry.name not in ("bhi", "spectre_v2_user") else ():
            line = state.vulnerabilities[file]
            is_open = line.status == "vulnerable" or (
                line.status == "unknown" and (line.text or file in ("meltdown", "spectre_v2"))
            )
            if is_open and (needed := entry.vectors & wanted - {Vector.CROSS_THREAD}):
                yield Gap(file, needed, line.text or "nothing")
        for name, wording, vectors in _GAPS:
            text = state.vulnerabilities[entry.files[0]].text
            if name == entry.name and re.search(wording, text) and wanted & vectors:
                yield Gap(name, wanted & vectors, text)
    exposed = [f"{name}: {line.text}" for name, line in state.vulnerabilities.items() if "SMT vulnerable" in line.text]
    if Vector.CROSS_THREAD in wanted and exposed:
        yield Gap("smt", frozenset({Vector.CROSS_THREAD}), exposed[0])


def parameters_for_threads(state: State, protect: Collection[Vector]) -> tuple[str, ...]:
    """With this, the kernel turns SMT off where the CPU needs that."""
    already = "nosmt" in (state.cmdline or "") or state.smt is False
    return ("mitigations=auto,nosmt",) if Vector.CROSS_THREAD in protect and not already and not is_arm(state) else ()
