"""A machine through its updates: a step wherever something recorded changed, and wherever the figures jump."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np
import pandas as pd

from spectrebench._analysis.groups import Group, find_groups
from spectrebench._analysis.nights import Night, describe_nights, with_nights
from spectrebench._analysis.samples import epoch_seconds
from spectrebench._analysis.series import Series
from spectrebench._model.arrays import Floats
from spectrebench._model.errors import InputError
from spectrebench._model.frames import factorize
from spectrebench._model.study import read_study
from spectrebench._model.verdicts import Basis, Reason
from spectrebench._stats import changepoints
from spectrebench._stats.borrowing import NO_VARIANCE
from spectrebench._stats.inference import Estimate, Finding, Thresholds, judge
from spectrebench._stats.panel import moments
from spectrebench._system.state import Facts, differences

# How the error rate is shared between steps at recorded changes and steps that were searched for.
_RECORDED_SHARE, _SEARCH_SHARE = 0.6, 0.4
# Nights that follow each other more closely than this are not independent enough for the tests.
_NOTABLE_CORRELATION = 0.3

#: For each fact that changed, what it was and what it became.
Cause = dict[str, tuple[str | None, str | None]]


@dataclass(frozen=True)
class Step:
    """One series after a moment, against before it."""

    series: Series
    finding: Finding


@dataclass(frozen=True)
class Change:
    """A moment at which a new level begins, or may."""

    #: Of the first night after it.
    position: int
    time: datetime
    #: Empty where nothing recorded changed.
    cause: Cause
    steps: list[Step]

    @property
    def is_recorded(self) -> bool:
        return bool(self.cause)

    @property
    def is_step(self) -> bool:
        return any(step.finding.verdict.is_change for step in self.steps)


@dataclass(frozen=True)
class Timeline:
    """One host and device."""

    group: Group
    series: list[Series]
    nights: list[Night]
    #: Series x night.
    log_performance: Floats
    changes: list[Change]
    #: The newest boot against the nights since the last step before it. None with a single night.
    latest: Change | None
    #: Whether some nights share a boot, and how strongly each follows the one before, where that is notable.
    has_long_boots: bool
    correlation: float | None


@dataclass(frozen=True)
class Histories:
    timelines: list[Timeline]
    thresholds: Thresholds
    #: How many values were left out since an experiment switched their mitigations on purpose.
    from_experiments: int


def find_history(frame: pd.DataFrame, thresholds: Thresholds) -> Histories:
    """`frame` is `prepared`."""
    codes, studies = factorize(frame, "study")
    of_experiments = np.array([read_study(text).plan is not None for text in studies])[codes]
    left_out = 0
    if frame["config"][of_experiments].nunique() > 1:
        if of_experiments.all():
            raise InputError(
                "These are an experiment's runs, whose configs alternate on purpose. Use `compare` for them, or "
                "follow one config through time with --config NAME."
            )
        frame, left_out = frame[~of_experiments], int(of_experiments.sum())
    frame = with_nights(frame)
    by = ["host", "device", *(["config"] if _configs_alternate(frame) else [])]
    return Histories([_timeline(group, thresholds) for group in find_groups(frame, by)], thresholds, left_out)


def _configs_alternate(frame: pd.DataFrame) -> bool:
    """Configs that are measured side by side each have a history. Those that follow each other share one."""
    nights = frame.drop_duplicates("block")
    nights = nights.iloc[pd.to_datetime(nights["time"].astype(object), utc=True).argsort(kind="stable")]
    hosts = factorize(nights, "host")[0]
    configs = factorize(nights, "config")[0]
    return any(
        np.count_nonzero(np.diff(configs[hosts == host])) > len(set(configs[hosts == host])) for host in set(hosts)
    )


def _timeline(group: Group, thresholds: Thresholds) -> Timeline:
    nights, order = describe_nights(group)
    logs = group.panel.mean[:, order]
    causes = _recorded_changes(nights)
    changes = _changes(group.series, nights, logs, causes, thresholds)
    levels = _levels([change.position for change in changes], len(nights))
    residuals = np.concatenate([logs[:, level] - moments(logs[:, level])[1][:, None] for level in levels], axis=1)
    correlation = changepoints.lag_one_correlation(residuals)
    boots = [night.boot for night in nights if night.boot is not None]
    return Timeline(
        group=group,
        series=group.series,
        nights=nights,
        log_performance=logs,
        changes=changes,
        latest=_latest(group.series, nights, logs, causes, thresholds),
        has_long_boots=len(set(boots)) < len(boots),
        correlation=correlation if correlation > _NOTABLE_CORRELATION and len(nights) >= 20 else None,
    )


def _recorded_changes(nights: list[Night]) -> dict[int, Cause]:
    """A fact that a night did not record has not changed."""
    causes = {}
    known: Facts = {}
    for position, night in enumerate(nights):
        is_new_line = {
            name
            for name in night.facts
            if name not in known and "spectre_v2" in known and name.islower() and " " not in name
        }
        comparable = (known.keys() & night.facts.keys()) | (
            is_new_line - {"kernel", "governor", "firmware", "microcode", "smt"}
        )
        if cause := differences(
            {name: known.get(name) for name in sorted(comparable)}, {name: night.facts[name] for name in comparable}
        ):
            causes[position] = cause
        known |= night.facts
    return causes


def _levels(cuts: Sequence[int], length: int) -> list[slice]:
    bounds = [0, *sorted(cuts), length]
    return [slice(start, stop) for start, stop in itertools.pairwise(bounds)]


@np.errstate(invalid="ignore", divide="ignore")
def _difference(logs: Floats, levels: list[slice], after: int, nights: list[Night]) -> Estimate:
    """One series in the level `after` against the level before, with the noise pooled over all its levels."""
    counts, means, variances = np.array([moments(logs[level]) for level in levels]).T
    df = float((counts - 1).clip(min=0).sum())
    pooled = np.nansum(variances * (counts - 1)) / df
    pair = slice(after - 1, after + 1)
    # A level that is noisier than the rest is taken at its own word.
    variance = max(
        pooled * (1 / counts[pair]).sum(), np.nansum(variances[pair] / counts[pair]) if counts[pair].min() > 2 else 0
    )
    boots = [[night.boot for night in nights[level]] for level in levels[pair]]
    in_long_boots = any(None not in side and len(set(side)) < len(side) for side in boots)
    before_count, after_count = map(int, counts[pair])
    estimate = Estimate(
        means[after] - means[after - 1],
        math.sqrt(variance) if df else math.nan,
        df,
        Basis.BOOTS,
        before_count,
        after_count,
    )
    if math.isnan(estimate.log_ratio):
        return estimate.without_ratio(Reason.ALL_MISSING)
    if not df:
        return replace(estimate, basis=Basis.SINGLE, reason=Reason.ONE_VALUE)
    if variance < NO_VARIANCE:
        return replace(estimate, standard_error=math.nan, reason=Reason.NO_SPREAD)
    # Across a reboot, nights within a few long boots leave out the luck of the boot itself.
    across_a_reboot = boots[0][-1] != boots[1][0]
    if in_long_boots and across_a_reboot and (between := _between_boots(logs, levels, after, nights)):
        return between
    return replace(estimate, is_provisional=in_long_boots and across_a_reboot)


def _between_boots(logs: Floats, levels: list[slice], after: int, nights: list[Night]) -> Estimate | None:
    """The same with each boot as one value, where there are enough boots for that."""
    boots = pd.factorize(pd.Series([night.boot for night in nights], dtype=object))[0]
    sides = [pd.Series(logs[level]).groupby(boots[level]).mean().to_numpy() for level in levels]
    if sum(len(side) - 1 for side in sides) < 4:
        return None
    lengths = np.cumsum([0, *map(len, sides)])
    separate = [replace(nights[0], boot=number) for number in range(lengths[-1])]
    return _difference(np.concatenate(sides), _levels(lengths[1:-1].tolist(), int(lengths[-1])), after, separate)


def _changes(
    series: list[Series], nights: list[Night], logs: Floats, causes: dict[int, Cause], thresholds: Thresholds
) -> list[Change]:
    found = {index: _search(row, nights, sorted(causes), thresholds, len(series)) for index, row in enumerate(logs)}
    steps: dict[int, list[Step]] = {position: [] for position in causes}
    recorded = []
    for index, row in enumerate(logs):
        cuts = sorted([*causes, *found[index]])
        levels = _levels(cuts, len(nights))
        recorded += [
            (position, index, _difference(row, levels, cuts.index(position) + 1, nights)) for position in causes
        ]
        for position, finding in found[index].items():
            steps.setdefault(position, []).append(Step(series[index], finding))
    recorded = [one for one in recorded if not math.isnan(one[2].log_ratio)]
    findings = judge([estimate for *_, estimate in recorded], thresholds, p_factor=1 / _RECORDED_SHARE)
    for (position, index, _), finding in zip(recorded, findings, strict=True):
        steps[position].append(Step(series[index], finding))
    return [
        Change(position, nights[position].time, causes.get(position, {}), steps[position]) for position in sorted(steps)
    ]


def _search(
    row: Floats, nights: list[Night], recorded: list[int], thresholds: Thresholds, series_count: int
) -> dict[int, Finding]:
    """The unexplained steps in one series. The weakest proposal is dropped until all that are left hold."""
    measured = np.flatnonzero(np.isfinite(row))
    proposed = []
    for level in _levels(recorded, len(row)):
        inside = measured[(level.start <= measured) & (measured < level.stop)]
        proposed += inside[changepoints.propose_steps(row[inside])].tolist()
    # The search could have put a step before any night of any series.
    p_factor = series_count * max(len(measured) - 2 * changepoints.SHORTEST_LEVEL + 1, 1) / _SEARCH_SHARE
    while proposed:
        cuts = sorted([*recorded, *proposed])
        levels = _levels(cuts, len(row))
        findings = {
            position: judge(
                [_difference(row, levels, cuts.index(position) + 1, nights)],
                thresholds,
                p_factor=p_factor * _further_search(len(proposed), len(measured)),
            )[0]
            for position in proposed
        }
        if all(finding.verdict.is_change for finding in findings.values()):
            return findings
        weak = [position for position in proposed if not findings[position].verdict.is_change]
        proposed.remove(max(weak, key=lambda position: np.nan_to_num(findings[position].p_value, nan=1)))
    return {}


def _further_search(steps: int, nights: int) -> float:
    """With several steps, the far end of a level was chosen from the data too."""
    return 1.0 if steps == 1 else nights / 2


def _latest(
    series: list[Series], nights: list[Night], logs: Floats, causes: dict[int, Cause], thresholds: Thresholds
) -> Change | None:
    start = _start_of_latest(nights, causes)
    if not start:
        return None
    earlier = _changes(
        series, nights[:start], logs[:, :start], {at: cause for at, cause in causes.items() if at < start}, thresholds
    )
    estimates = {}
    for index, row in enumerate(logs):
        # A recorded change that has not been shown to cost nothing starts a new level too, once it has two nights.
        cuts = [
            change.position
            for change in earlier
            if change.is_recorded or any(step.series is series[index] for step in change.steps)
        ]
        levels = _levels([*cuts, start], len(nights))
        if np.isfinite(row[start:]).any() and np.isfinite(row[:start]).any():
            levels = [level for level in levels if np.isfinite(row[level]).any()]
            estimates[index] = _difference(row, levels, len(levels) - 1, nights)
    if not estimates:
        return None
    # A nightly gate must be able to trip, so a newest boot that follows a long one is still judged. A warning says so.
    findings = judge([replace(estimate, is_provisional=False) for estimate in estimates.values()], thresholds)
    steps = [Step(series[index], finding) for index, finding in zip(estimates, findings, strict=True)]
    return Change(start, nights[start].time, causes.get(start, {}), steps)


def _start_of_latest(nights: list[Night], causes: dict[int, Cause]) -> int:
    """Where the newest boot begins. If that boot has lasted for long, or something changed in it, its last night."""
    start = len(nights) - 1
    while (
        start
        and nights[start].boot is not None
        and nights[start - 1].boot == nights[start].boot
        and start not in causes
    ):
        start -= 1
    return start if start and len(nights) - start <= changepoints.SHORTEST_LEVEL else len(nights) - 1


def spans_days(frame: pd.DataFrame) -> bool:
    """Whether measurements are a series of nights, rather than one sitting or an experiment."""
    if "time" not in frame or any(read_study(text).plan for text in factorize(frame, "study")[1]):
        return False
    seconds = epoch_seconds(frame["time"])
    return len(np.unique(seconds[~np.isnan(seconds)] // 86400)) > 2
