"""The regression gate: what is slower beyond doubt, and what is too doubtful to pass."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import numpy as np

from spectrebench._analysis.results import Analysis, Result
from spectrebench._model.errors import InputError
from spectrebench._model.verdicts import Verdict
from spectrebench._stats import power
from spectrebench._stats.inference import Finding, Thresholds, holm

_POWER = 0.8


class _HasFinding(Protocol):
    @property
    def finding(self) -> Finding: ...


Judged = TypeVar("Judged", bound=_HasFinding)


@dataclass(frozen=True)
class Gate(Generic[Judged]):
    """Results, sorted by what they mean for a release. The first list that is not empty decides."""

    slower: list[Judged]
    without_ratio: list[Judged]
    #: With no test across boots.
    untested: list[Judged]
    #: Undecided, and worse than the tolerance. Each has the further boots a side that would decide it.
    doubtful: list[tuple[Judged, int]]
    #: Slower by themselves, but not among so many tests, and within the tolerance.
    passed_with_doubt: list[Judged]


def families_of(analysis: Analysis, by_ratio: bool) -> list[list[Result]]:
    """What the gate judges in a comparison: its summaries and its primary rows, with each host's own."""
    parts = [analysis, analysis.hosts] if analysis.hosts else [analysis]
    summaries: list[Result] = [summary for part in parts for summary in part.summaries]
    rows: list[Result] = [row for part in parts for row in part.primary_rows]
    if by_ratio:
        return [summaries, rows]
    pooled = set(analysis.groups)  # a pooled test stands in for hosts that had one boot each
    return [
        [result for result in family if result.finding.is_firm or result.group in pooled]
        for family in (summaries, rows)
    ]


def apply_gate(
    families: Sequence[Sequence[Judged]], thresholds: Thresholds, tolerance: float, by_ratio: bool
) -> Gate[Judged]:
    """Judge at most two families of results, each adjusted over every host and device at once.

    Only a loss trips the gate, so a two-sided family spends half of the error rate, and two spend all of it.
    """
    if not 0 <= tolerance < 1:
        raise InputError(f"tolerance is {tolerance}. Give a fraction from 0 to below 1, such as 0.1 for 10%.")
    gate: Gate[Judged] = Gate([], [], [], [], [])
    for family in families:
        findings = [result.finding for result in family]
        p_values = np.array([one.p_value / one.alpha_share if one.is_firm else math.nan for one in findings])
        for result, finding, survives in zip(family, findings, holm(p_values) < thresholds.alpha, strict=True):
            is_slower = finding.verdict is Verdict.SLOWER
            if is_slower and survives:
                gate.slower.append(result)
            elif math.isnan(finding.ratio):
                gate.without_ratio.append(result)
            elif finding.verdict.is_decided and not is_slower:
                continue
            elif by_ratio:
                if finding.ratio < 1 - thresholds.margin:
                    gate.slower.append(result)
            elif not finding.is_firm:
                gate.untested.append(result)
            elif finding.ratio < 1 - tolerance:
                gate.doubtful.append((result, _more_units(finding, thresholds.alpha / len(family))))
            elif is_slower:
                gate.passed_with_doubt.append(result)
    return gate


def _more_units(finding: Finding, alpha: float) -> int:
    estimate = finding.estimate
    needed = power.units_needed(estimate, estimate.log_ratio, alpha * finding.alpha_share, _POWER)
    return max(needed - math.floor(power.units_in_hand(estimate)), 1)
