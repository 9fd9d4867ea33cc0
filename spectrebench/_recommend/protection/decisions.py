"""Which mitigations may go. The rule is to keep, unless the model shows that nothing protected is opened."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from enum import Enum

from spectrebench._recommend.protection.exposure import exposures, newly_open
from spectrebench._recommend.protection.flaws import FLAWS, STRANGE, STRANGE_AND_OPEN, Remedy, Vectors, flaws_of
from spectrebench._recommend.protection.machine import Protection
from spectrebench._recommend.protection.parameters import after_reboot
from spectrebench._system.catalogue import MITIGATIONS, Mitigation, Variant, Vector, variants_for

_STRANGE = (STRANGE, STRANGE_AND_OPEN)
# Dropping store bypass only this far gains as much, and programs that ask for the protection still get it.
_OPT_IN_FORMS = {"store_bypass": ("spec_store_bypass_disable=prctl",)}


class DecisionReason(Enum):
    NEEDED = "it guards a vector that you protect"
    OTHERS_NEED_IT = "a mitigation that you need is built on it"
    UNKNOWN = "it is not known what else would go with it"
    OPT_IN = "it costs almost nothing to programs that do not ask for it"
    FREE = "it was measured, and its cost is small enough to count as equivalent"
    HELD_ON = "another setting keeps it on, whatever its own parameter says"
    NOT_NEEDED = "it guards no vector that you protect"
    LEFT_TO_WHO_ASKS = "it guards no vector that you protect, and a program that asks for it will still get it"
    GOES_WITH = "it goes with the mitigation that it is built on"


@dataclass(frozen=True)
class Decision:
    mitigation: Mitigation
    why: DecisionReason
    #: What to add to the command line. Empty where it is kept.
    parameters: tuple[str, ...] = ()
    #: Whether some of it covers only the programs that ask.
    covers_only_who_asks: bool = False
    #: The flaws that would be opened without it, though it is not their own mitigation.
    needed_by: tuple[str, ...] = ()


def decide(
    protection: Protection, protect: Vectors, free: Collection[str] = (), costly: Collection[str] = ()
) -> list[Decision]:
    """Keep or drop, for each mitigation that runs. `free` and `costly` name those that were measured."""
    decisions: list[Decision] = []
    for entry in MITIGATIONS:
        if _runs(entry, protection):
            chosen = parameters_of(decisions)
            decision = _decide_one(entry, protection, protect, chosen, entry.name in free, entry.name in costly)
            decisions.append(replace(decision, covers_only_who_asks=_covers_only_who_asks(entry, protection)))
    return [_in_the_end(decision, protection, parameters_of(decisions)) for decision in decisions]


def parameters_of(decisions: Sequence[Decision]) -> list[str]:
    return [parameter for decision in decisions for parameter in decision.parameters]


def _runs(entry: Mitigation, protection: Protection) -> bool:
    if not protection.modes:
        is_opt_in = any("via prctl" in protection.state.vulnerabilities[file].text for file in entry.files)
        return entry.is_active(protection.state) or is_opt_in
    return any(
        protection.modes[flaw.name].runs or protection.modes[flaw.name] is STRANGE for flaw in flaws_of(entry.name)
    )


def _covers_only_who_asks(entry: Mitigation, protection: Protection) -> bool:
    if not protection.modes:
        return False
    modes = [protection.modes[flaw.name] for flaw in flaws_of(entry.name)]
    return any(mode.is_opt_in or mode.name == "seccomp" for mode in modes)


def _decide_one(
    entry: Mitigation, protection: Protection, protect: Vectors, chosen: list[str], is_free: bool, is_costly: bool
) -> Decision:
    if not protection.modes:
        return Decision(entry, DecisionReason.UNKNOWN)
    flaws = [flaw for flaw in flaws_of(entry.name) if not protection.is_in(flaw.name, "immune")]
    if any(flaw.vectors & protect for flaw in flaws):
        return Decision(entry, DecisionReason.NEEDED)
    is_opt_in = all(mode.is_opt_in for flaw in flaws if (mode := protection.modes[flaw.name]).runs)
    parameters = entry.off if is_opt_in else _OPT_IN_FORMS.get(entry.name, entry.off)
    if opened := _would_open(protection, [*chosen, *parameters], protect):
        return Decision(entry, DecisionReason.OTHERS_NEED_IT, needed_by=opened)
    if _touches_the_unknown(protection, parameters, protect):
        return Decision(entry, DecisionReason.UNKNOWN)
    if is_opt_in and not is_costly:
        return Decision(entry, DecisionReason.OPT_IN)
    if is_free:
        return Decision(entry, DecisionReason.FREE)
    return Decision(
        entry, DecisionReason.NOT_NEEDED if parameters == entry.off else DecisionReason.LEFT_TO_WHO_ASKS, parameters
    )


def _would_open(protection: Protection, parameters: Sequence[str], protect: Vectors) -> tuple[str, ...]:
    """The flaws that these parameters would leave more open to the protected vectors."""
    # SMT that was turned off by hand is on again after the reboot.
    starts = [protection, replace(protection, smt=True)]
    opened = (one.subject for start in starts for one in newly_open(start, after_reboot(start, parameters), protect))
    return tuple(dict.fromkeys(opened))


def _touches_the_unknown(protection: Protection, parameters: Sequence[str], protect: Vectors) -> bool:
    """A mechanism that we do not know may be built on any other."""
    strange = [FLAWS[name] for name, mode in protection.modes.items() if mode in _STRANGE]
    after = after_reboot(protection, parameters)
    if any(flaw.vectors & protect or after.modes[flaw.name] not in _STRANGE for flaw in strange):
        return True
    return bool(protect and (protection.cut_out or protection.may_be_cut or protection.other_files))


def _in_the_end(decision: Decision, protection: Protection, parameters: list[str]) -> Decision:
    """Allow for what the other decisions do to this mitigation."""
    if not protection.modes:
        return decision
    entry, after = decision.mitigation, after_reboot(protection, parameters)
    is_unchanged = all(after.modes[flaw.name] == protection.modes[flaw.name] for flaw in flaws_of(entry.name))
    if decision.parameters and is_unchanged:
        return replace(decision, why=DecisionReason.HELD_ON, parameters=())
    if not decision.parameters and not _runs(entry, after):
        return replace(decision, why=DecisionReason.GOES_WITH, parameters=entry.off)
    return decision


def parameters_for_threads(protection: Protection, protect: Vectors) -> list[str]:
    """A bare `nosmt`, where cross_thread is protected and nothing else closes a gap.

    `mitigations=auto,nosmt` leaves SMT on for some such CPUs.
    """
    needs_it = any(one.is_certain and one.remedy is Remedy.SMT_OFF for one in exposures(protection, protect))
    return ["nosmt"] if needs_it and Vector.CROSS_THREAD in protect else []


def safe_variants(protection: Protection, protect: Vectors, decisions: Sequence[Decision]) -> list[Variant]:
    """The cheaper forms of what is kept that this kernel has, and that open nothing which is protected."""
    kept = [decision.mitigation.name for decision in decisions if decision.why is DecisionReason.NEEDED]
    return [
        variant
        for variant in variants_for(protection.state)
        if variant.mitigation in kept
        and not variant.gives_up & protect
        and (variant.since is None or protection.is_older_than(variant.since) is False)
        and not _would_open(protection, [*parameters_of(decisions), *variant.parameters], protect)
        and not _touches_the_unknown(protection, variant.parameters, protect)
    ]


def overruling_words(protection: Protection, decisions: Sequence[Decision]) -> list[str]:
    """The words on the command line that ask for what is dropped. Which of two such words wins differs by kernel."""
    dropped = [decision.mitigation for decision in decisions if decision.parameters]
    return [word for word in protection.words or () if any(entry.is_asked_on_by(word) for entry in dropped)]
