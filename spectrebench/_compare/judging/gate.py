"""The regression gate. It passes only when each expected item was judged, and its loss is within the tolerance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spectrebench._compare.judging.results import Analysis, Result
from spectrebench._compare.sorting.groups import Group
from spectrebench._compare.sorting.series import Series
from spectrebench._model.errors import InputError
from spectrebench._model.verdicts import Verdict
from spectrebench._stats import power
from spectrebench._stats.inference import Finding, Thresholds, holm

_POWER = 0.8


@dataclass(frozen=True)
class GateResult:
    """Results, sorted by what they mean for a release."""

    slower: list[Result]
    #: With no ratio, or no firm verdict.
    unjudged: list[Result]
    #: With an interval that reaches past the tolerance. Each has the further boots a side that would decide it.
    doubtful: list[tuple[Result, int]]
    #: Slower by themselves, but not among so many tests, and within the tolerance.
    passed_with_doubt: list[Result]


@dataclass(frozen=True)
class Absence:
    """What the baseline has, and a config lacks."""

    config: str
    group: Group
    #: None where it lacks the whole group, such as a host or a drive.
    series: Series | None


def _parts(analysis: Analysis) -> list[Analysis]:
    return [analysis, analysis.hosts] if analysis.hosts else [analysis]


def absences_in(analysis: Analysis) -> list[Absence]:
    """The expected items are the baseline's, also on each host of a pool."""
    found = []
    for group in (group for part in _parts(analysis) for group in part.groups):
        expected = group.attempted_by(analysis.configs[analysis.baseline]) & group.primary
        for config, code in analysis.configs.items():
            attempted = group.attempted_by(code)
            lacking = [group.series[index] for index in np.flatnonzero(expected & ~attempted)]
            if lacking and group.label and not attempted.any():
                found.append(Absence(config, group, None))
            else:
                found += [Absence(config, group, series) for series in lacking]
    return found


def families_of(analysis: Analysis, by_ratio: bool) -> list[list[Result]]:
    """What the gate judges in a comparison: its summaries and its primary rows, with each host's own."""
    summaries: list[Result] = [summary for part in _parts(analysis) for summary in part.summaries]
    rows: list[Result] = [row for part in _parts(analysis) for row in part.primary_rows]
    pooled = set(analysis.groups)

    def counts(result: Result) -> bool:
        # A pooled test stands in for hosts that had one boot each, but not for a host that gave no figure.
        return by_ratio or result.group in pooled or result.finding.is_firm or math.isnan(result.finding.ratio)

    return [list(filter(counts, family)) for family in (summaries, rows)]


def _proven_losses(family: Sequence[Result], alpha: float) -> list[bool]:
    """For each result, whether it is firmly slower even after the adjustment over the whole family."""
    findings = [result.finding for result in family]
    p_values = np.array([one.p_value / one.alpha_share if one.is_firm else math.nan for one in findings])
    survivors = holm(p_values) < alpha
    return [bool(survives) and one.verdict is Verdict.SLOWER for one, survives in zip(findings, survivors, strict=True)]


def _judge_by_interval(gate: GateResult, result: Result, alpha: float, count: int, tolerance: float) -> None:
    """File a result that does not trip the gate. `count` is the size of its family."""
    finding = result.finding
    if not finding.is_firm:
        gate.unjudged.append(result)
    elif finding.ci_low < 1 - tolerance:
        gate.doubtful.append((result, _more_units(finding, alpha, count, tolerance)))
    elif finding.verdict is Verdict.SLOWER:
        gate.passed_with_doubt.append(result)


def apply_gate(
    families: Sequence[Sequence[Result]],
    thresholds: Thresholds,
    tolerance: float,
    by_ratio: bool,
) -> GateResult:
    """Judge at most two families of results, each adjusted over every host and device at once.

    Only a loss trips the gate, so a two-sided family spends half of the error rate, and two spend all of it.
    Passing needs no adjustment, since every single item must pass.
    """
    check_tolerance(tolerance)
    gate: GateResult = GateResult([], [], [], [])
    for family in families:
        for result, is_proven in zip(family, _proven_losses(family, thresholds.alpha), strict=True):
            finding = result.finding
            if is_proven:
                gate.slower.append(result)
            elif by_ratio and not math.isnan(finding.ratio):
                gate.slower.extend([result] if finding.ratio < 1 - tolerance else [])
            else:
                _judge_by_interval(gate, result, thresholds.alpha, len(family), tolerance)
    return gate


def check_tolerance(tolerance: float) -> None:
    if not 0 <= tolerance < 1:
        raise InputError(f"tolerance is {tolerance}. Give a fraction from 0 to below 1, such as 0.1 for 10%.")


def is_gate_decided(analysis: Analysis, tolerance: float) -> bool:
    """Whether the gate trips or passes as things stand."""
    gate = apply_gate(families_of(analysis, by_ratio=False), analysis.thresholds, tolerance, by_ratio=False)
    return bool(gate.slower) or not (gate.unjudged or gate.doubtful or absences_in(analysis))


def _more_units(finding: Finding, alpha: float, family_size: int, tolerance: float) -> int:
    """To show that it is slower, or that it is within the tolerance, whichever takes fewer."""
    estimate, alpha = finding.estimate, alpha * finding.alpha_share
    loss, headroom = max(-estimate.log_ratio, 0), max(estimate.log_ratio - math.log1p(-tolerance), 0)
    needed = min(
        power.units_needed(estimate, loss, alpha / family_size, _POWER),
        power.units_needed(estimate, headroom, alpha, _POWER),
    )
    return max(needed - math.floor(power.units_in_hand(estimate)), 1)
