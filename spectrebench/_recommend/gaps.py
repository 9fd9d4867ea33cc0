"""What one machine lacks of the protection that is demanded, and what is unknown about it."""

from dataclasses import dataclass

from spectrebench._model.errors import InputError
from spectrebench._recommend.demand import Demand
from spectrebench._recommend.protection import remedies
from spectrebench._recommend.protection.exposure import Exposure, exposures
from spectrebench._recommend.protection.machine import Protection, protection_of
from spectrebench._system import catalogue
from spectrebench._system.state import State


@dataclass(frozen=True)
class Gap:
    """An exposure of a protected vector, with the words of the command line that caused it."""

    exposure: Exposure
    causes: list[str]


@dataclass(frozen=True)
class Assessment:
    protection: Protection
    demand: Demand
    lacking: list[Gap]
    unknown: list[Gap]


def assess(state: State, demand: Demand) -> Assessment:
    if catalogue.is_windows(state):
        raise InputError("This is the state of a Windows machine. The advice is about Linux's boot parameters only.")
    if not state.vulnerabilities:
        raise InputError(
            "This state lists no vulnerabilities, so nothing is known of its mitigations. If it is whole, "
            "the kernel is too old to have any: update it first."
        )
    protection = protection_of(state)
    gaps = [
        Gap(exposure, remedies.causes(exposure, protection))
        for exposure in exposures(protection, demand.vectors)
        if not (exposure.needs_a_sibling and demand.accepts_siblings)
    ]
    lacking = [gap for gap in gaps if gap.exposure.is_certain]
    return Assessment(protection, demand, lacking, _doubts(gaps, lacking))


def _doubts(gaps: list[Gap], lacking: list[Gap]) -> list[Gap]:
    """The uncertain gaps, without those that repeat a lack or an earlier doubt."""
    doubts: list[Gap] = []
    for gap in gaps:
        said = (other.exposure for other in (*lacking, *doubts) if other.exposure.subject == gap.exposure.subject)
        if not any(gap.exposure.vectors <= exposure.vectors for exposure in said):
            doubts.append(gap)
    return doubts
