"""Everything that a reader of a comparison should know about one group, as records."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from spectrebench._compare.caveats.fairness import Fairness, MethodCorrected, SameState, SeveralStates, Unfairness
from spectrebench._compare.caveats.falls import SpeedFell, find_falls
from spectrebench._compare.caveats.noise import Noise, examine_noise
from spectrebench._compare.judging.results import Analysis, Row, Summary
from spectrebench._compare.sorting.groups import Group
from spectrebench._model.frames import cells_at
from spectrebench._model.verdicts import Basis, Reason
from spectrebench._stats.inference import Thresholds

_LARGE_MOVE = 0.05


@dataclass(frozen=True)
class NotCompared:
    measured_under: str
    lacking_under: str
    workloads: list[str]


@dataclass(frozen=True)
class FailedWorkload:
    workload: str
    configs: list[str]
    count: int
    first_error: str


@dataclass(frozen=True)
class MissingValues:
    count: int
    workloads: list[str]


@dataclass(frozen=True)
class NoTest:
    reason: Reason
    workloads: list[str]


@dataclass(frozen=True)
class ValuesOutsideBasis:
    basis: Basis
    workloads: list[str]


@dataclass(frozen=True)
class ControlMoved:
    row: Row


@dataclass(frozen=True)
class IncompleteSummary:
    summary: Summary


@dataclass(frozen=True)
class MeasuredApart:
    """All of one side was measured before all of the other."""

    earlier: str
    later: str
    gap_seconds: float


#: What a comparison leaves out.
Omission = NotCompared | FailedWorkload | MissingValues | NoTest | ValuesOutsideBasis | IncompleteSummary
#: Signs that something other than the configs changed.
Drift = ControlMoved | MeasuredApart | SpeedFell
Caveat = Unfairness | Noise | Omission | Drift
#: These mean that a difference may not be the mitigations' at all, so they come before the result.
VOIDING = (MethodCorrected, SameState, SeveralStates, ControlMoved)


def find_caveats(analysis: Analysis, fairness: Fairness) -> list[tuple[Group, Caveat]]:
    rows_of: dict[Group, list[Row]] = defaultdict(list)
    for row in analysis.rows:
        rows_of[row.group].append(row)
    found: list[tuple[Group, Caveat]] = list(fairness.problems)
    controls = [row for row in analysis.primary_rows if row.series.control]
    found += [(row.group, ControlMoved(row)) for row in controls if _moved(row, len(controls), analysis.thresholds)]
    for group in analysis.groups:
        caveats: list[Caveat] = [*_not_compared(analysis, group), *_missing(group), *_falls(group)]
        if rows := rows_of[group]:
            caveats += _about_rows(rows)
            caveats += _measured_apart(analysis, group, rows)
            caveats += examine_noise(analysis, group, rows)
        found += [(group, caveat) for caveat in caveats]
    found += [(summary.group, IncompleteSummary(summary)) for summary in analysis.summaries if summary.left_out]
    return found


def _not_compared(analysis: Analysis, group: Group) -> Iterator[NotCompared]:
    attempted = {config: group.attempted_by(code) & group.primary for config, code in analysis.configs.items()}
    for config in analysis.configs:
        for has, lacks in ((analysis.baseline, config), (config, analysis.baseline)):
            if (alone := np.flatnonzero(attempted[has] & ~attempted[lacks])).size:
                yield NotCompared(has, lacks, [group.series[index].label for index in alone])


def _missing(group: Group) -> Iterator[FailedWorkload | MissingValues]:
    missing = group.values[group.values.missing]
    errors: dict[str, list[tuple[str, str]]] = defaultdict(list)
    unexplained = []
    for index, sample, error in zip(
        missing.series, missing.sample, cells_at(group.frame, "error", missing.row), strict=True
    ):
        if error:
            errors[group.series[index].label].append((str(group.samples[sample].config), str(error)))
        else:
            unexplained.append(group.series[index].label)
    for workload, failures in errors.items():
        yield FailedWorkload(workload, [config for config, _ in failures], len(failures), failures[0][1])
    if unexplained:
        yield MissingValues(len(unexplained), unexplained)


def _falls(group: Group) -> list[SpeedFell]:
    of_fio = np.array([one.metric == "throughput" and one.descriptions[0].tool == "fio" for one in group.series])
    if not of_fio.any():
        return []
    return find_falls(group.frame.iloc[np.unique(group.values.row[of_fio[group.values.series]])])


def _about_rows(rows: list[Row]) -> Iterator[Caveat]:
    primary = [row for row in rows if row.series.primary]
    untested: dict[Reason, list[str]] = defaultdict(list)
    partial: dict[Basis, list[str]] = defaultdict(list)
    for row in primary:
        estimate = row.finding.estimate
        # A single value is no fault, and has a warning of its own.
        if estimate.reason and (estimate.basis is not Basis.SINGLE or math.isnan(row.finding.ratio)):
            untested[estimate.reason].append(row.label)
        if estimate.partial:
            partial[estimate.basis].append(row.label)
    yield from (NoTest(reason, workloads) for reason, workloads in untested.items())
    yield from (ValuesOutsideBasis(basis, workloads) for basis, workloads in partial.items())


def _moved(control: Row, controls: int, thresholds: Thresholds) -> bool:
    """A large move is held only against the number of controls, since with few boots it would stay undecided."""
    finding = control.finding
    matters = finding.verdict.is_change or abs(finding.ratio - 1) > max(thresholds.margin, _LARGE_MOVE)
    return matters and finding.p_value * controls < thresholds.alpha * finding.alpha_share


def _measured_apart(analysis: Analysis, group: Group, rows: list[Row]) -> Iterator[MeasuredApart]:
    def span(config: str) -> tuple[float, float]:
        samples = group.panel.samples.config == analysis.configs[config]
        return float(group.began[samples].min()), float(group.ended[samples].max())

    for config in dict.fromkeys(row.config for row in rows):
        for earlier, later in ((analysis.baseline, config), (config, analysis.baseline)):
            if (gap := span(later)[0] - span(earlier)[1]) > 0:
                yield MeasuredApart(earlier, later, gap)
