"""The small pieces of text that sentences, tables and charts share."""

import math
from collections.abc import Iterable
from typing import Protocol

from spectrebench._model.units import show_change
from spectrebench._model.verdicts import Basis, Reason
from spectrebench._model.words import joined, listing
from spectrebench._stats.inference import Finding

EMULATED = "emulated, not hardware"
STAR_NOTE = f"* Inconclusive: {Reason.MANY_TESTS}."


class _HasSource(Protocol):
    @property
    def emulated(self) -> bool: ...
    @property
    def origin(self) -> str | None: ...
    @property
    def publisher(self) -> str: ...


class _HasBasis(_HasSource, Protocol):
    @property
    def basis(self) -> Basis: ...


def percent(fraction: float) -> str:
    """A setting, such as a margin, in per cent: `2%`."""
    return f"{fraction * 100:g}%"


def interval(finding: Finding) -> str:
    """A finding's interval as two changes: `-12.0% to -8.0%`. Empty where it has none."""
    return "" if math.isnan(finding.ci_low) else span(finding.ci_low, finding.ci_high)


def span(low: float, high: float) -> str:
    """Two ratios as changes."""
    return f"{show_change(low)} to {show_change(high) if high < 100 else 'over 100x'}"


def p_value(finding: Finding) -> str:
    """The adjusted p-value. Empty where there was no test."""
    if math.isnan(finding.p_adjusted):
        return ""
    return "<0.001" if finding.p_adjusted < 0.001 else f"{finding.p_adjusted:.3f}"


def starred_verdict(finding: Finding) -> str:
    """The verdict, with a star where `STAR_NOTE` explains it."""
    return f"{finding.verdict}*" if finding.reason is Reason.MANY_TESTS else finding.verdict.value


def star_note(findings: Iterable[Finding]) -> str:
    return STAR_NOTE if any(finding.reason is Reason.MANY_TESTS for finding in findings) else ""


def evidence(finding: Finding) -> str:
    """What was counted: `5 blocks`, or `3 and 4 boots`."""
    estimate = finding.estimate
    if estimate.basis is Basis.SINGLE:
        return estimate.basis.value
    if estimate.n_baseline == estimate.n_config:
        return f"{estimate.n_baseline} {estimate.basis}"
    return f"{estimate.n_baseline} and {estimate.n_config} {estimate.basis}"


def reason(finding: Finding) -> str | None:
    """Why a finding has no verdict or no firm one, with what differs between its sides."""
    if finding.reason is None:
        return None
    differing = finding.estimate.differing
    return f"{finding.reason} ({listing(differing)})" if differing else finding.reason.value


def as_time(ratio: float) -> str:
    """What a ratio of speed means for a time. It follows the word "takes"."""
    if math.isnan(ratio):
        return ""
    factor = 1 / max(ratio, 1e-9)
    if round(factor, 1) == 2:
        return "twice as long"
    if factor > 2:
        return f"{factor:,.1f} times as long" if factor < 1000 else "over 1,000 times as long"
    return f"{factor - 1:.1%} longer" if factor >= 1 else f"{1 - factor:.1%} less time"


def source_marks(rows: Iterable[_HasSource]) -> list[str]:
    """Where some figures come from, if not from hardware that was measured."""
    sources = {(row.emulated, row.origin, row.publisher) for row in rows}
    origins = joined(*(origin for _, origin, _ in sources))
    publishers = joined(*sorted({publisher for *_, publisher in sources}), separator="; ")
    wordings = {
        EMULATED: any(emulated for emulated, *_ in sources),
        joined("published figures", publishers, separator=" from "): "published" in origins,
        "simulated data": "simulated" in origins,
    }
    return [text for text, applies in wordings.items() if applies]


def marks(rows: Iterable[_HasBasis]) -> list[str]:
    """What must be said wherever some figures are shown: their source, and any weakness of their evidence."""
    rows = list(rows)
    weaknesses = {
        Basis.REPEATS: "provisional: boot-to-boot variation left out",
        Basis.SINGLE: "single values: no interval",
    }
    bases = {row.basis for row in rows}
    return [*source_marks(rows), *(text for basis, text in weaknesses.items() if basis in bases)]
