"""A machine through its updates: a step wherever something recorded changed, and wherever the figures jump."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import numpy as np
import pandas as pd

from spectrebench._compare.sorting.groups import Group, find_groups
from spectrebench._compare.sorting.samples import epoch_seconds
from spectrebench._compare.sorting.series import Pooling, Series
from spectrebench._history import nightly
from spectrebench._history.changepoints import SHORTEST_LEVEL
from spectrebench._history.nights import (
    Night,
    Undated,
    describe_nights,
    timed_by_commit,
    undated_in,
    with_nights,
)
from spectrebench._history.tonight import Schedule
from spectrebench._history.trend import RECORDED_SHARE, Track, Trend, follow, newest_against
from spectrebench._model.arrays import Bools, Floats
from spectrebench._model.errors import InputError, Option
from spectrebench._model.experiment_record import read_experiment_record
from spectrebench._model.frames import factorize
from spectrebench._model.verdicts import Basis, Reason
from spectrebench._stats.inference import Estimate, Finding, Thresholds, judge
from spectrebench._system.state import Facts, differences

# From this correlation on, and with so many nights, a reader is told that nights follow each other.
_NOTABLE_CORRELATION, _NIGHTS_TO_TELL = 0.4, 20
_NO_ESTIMATE = Estimate(math.nan, math.nan, math.nan, Basis.SINGLE, 0, 0)

#: For each fact that changed, what it was and what it became.
Cause = dict[str, tuple[str | None, str | None]]


@dataclass(frozen=True)
class SeriesStep:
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
    steps: list[SeriesStep]
    #: The commit before it and the one after, where they differ. A commit names a step, but is no reason to seek one.
    commits: tuple[str, str] | None = None

    @property
    def is_recorded(self) -> bool:
        return bool(self.cause)

    @property
    def is_step(self) -> bool:
        return any(step.finding.verdict.is_change for step in self.steps)


@dataclass(frozen=True)
class SteadyDrift:
    """A steady change in one series. Its ratio is that of its last night to its first."""

    series: Series
    first: datetime
    last: datetime
    finding: Finding


@dataclass(frozen=True)
class WildNight:
    """A night far from its neighbours, which counts neither for the noise nor for a level."""

    series: Series
    position: int
    time: datetime
    ratio: float


@dataclass(frozen=True)
class Timeline:
    """One host and device."""

    group: Group
    series: list[Series]
    nights: list[Night]
    #: Series x night.
    log_performance: Floats
    #: For each series, the nights on which it has a value.
    tracks: list[Track]
    #: For each series, the times at which it ran, well or not, in seconds.
    runs: list[Floats]
    changes: list[Change]
    drifts: list[SteadyDrift]
    wild: list[WildNight]
    #: The newest boot against the nights since the last step before it. None with a single night.
    latest: Change | None
    #: Whether some nights share a boot, and how strongly each follows the one before, where that is notable.
    has_long_boots: bool
    correlation: float | None
    #: False where its nights have no dates, and only follow the order of their commits.
    is_dated: bool

    @property
    def has_compared(self) -> bool:
        return any(len(times) > 1 for times in self.runs)


@dataclass(frozen=True)
class Histories:
    timelines: list[Timeline]
    thresholds: Thresholds
    #: How many values were left out since an experiment switched their mitigations on purpose.
    from_experiments: int
    undated: list[Undated]
    schedule: Schedule
    #: From when on the nights are the level that the gate judges against, if the user has said so.
    accepted: datetime | None = None

    @cached_property
    def tonight(self) -> list[tuple[Timeline, SeriesStep]]:
        """What the gate judges. A machine that last ran on an earlier night has nothing here."""
        found = []
        for timeline in self.timelines:
            fresh = {
                id(one)
                for one, times in zip(timeline.series, timeline.runs, strict=True)
                if self.schedule.ran_tonight(times)
            }
            found += [
                (timeline, step)
                for step in (timeline.latest.steps if timeline.latest else [])
                if id(step.series) in fresh
            ]
        return found

    @cached_property
    def expected(self) -> list[tuple[Timeline, Series]]:
        """What ran on each of the last three nights."""
        return [
            (timeline, series)
            for timeline in self.timelines
            for series, times in zip(timeline.series, timeline.runs, strict=True)
            if self.schedule.is_expected(times)
        ]

    @property
    def absent(self) -> list[tuple[Timeline, Series]]:
        """What was expected tonight, and has no result."""
        judged = {id(step.series) for _, step in self.tonight}
        return [(timeline, series) for timeline, series in self.expected if id(series) not in judged]


def find_history(frame: pd.DataFrame, thresholds: Thresholds, vary: frozenset[str] = frozenset()) -> Histories:
    """Find the steps and drifts of each host and device.

    `frame` is `prepared`. A parameter in `vary` is a cause of steps, where another would start a new series.
    """
    codes, studies = factorize(frame, "study")
    of_experiments = np.array([read_experiment_record(text).plan is not None for text in studies])[codes]
    left_out = 0
    if frame["config"][of_experiments].nunique() > 1:
        if of_experiments.all():
            raise InputError(
                "These are an experiment's runs, whose configs alternate on purpose. Use `compare` for them, or "
                "follow one config through time with ",
                Option("config", "NAME"),
                ".",
            )
        frame, left_out = frame[~of_experiments], int(of_experiments.sum())
    by_commit = timed_by_commit(frame)
    frame = frame if by_commit is None else by_commit
    timed = with_nights(frame)
    by = ["host", "device", *(["config"] if _configs_alternate(timed) else [])]
    groups = find_groups(timed, by, Pooling(vary, over_time=True))
    timelines = [_timeline(group, thresholds, is_dated=by_commit is None) for group in groups]
    schedule = Schedule.of([times for timeline in timelines for times in timeline.runs])
    return Histories(timelines, thresholds, left_out, undated_in(frame), schedule)


def _configs_alternate(frame: pd.DataFrame) -> bool:
    """Configs that are measured side by side each have a history. Those that follow each other share one."""
    nights = frame.drop_duplicates("block")
    nights = nights.iloc[pd.to_datetime(nights["time"].astype(object), utc=True).argsort(kind="stable")]
    hosts = factorize(nights, "host")[0]
    configs = factorize(nights, "config")[0]
    return any(
        np.count_nonzero(np.diff(configs[hosts == host])) > len(set(configs[hosts == host])) for host in set(hosts)
    )


def _timeline(group: Group, thresholds: Thresholds, is_dated: bool) -> Timeline:
    nights, order = describe_nights(group)
    # The survivors of a night on which most repeats failed are not believed.
    logs = np.where(group.mostly_failed, np.nan, group.panel.mean)[:, order]
    attempted = group.attempted[:, order]
    causes = _recorded_changes(nights)
    tracks = _tracks(group.series, nights, logs)
    trends = {
        index: follow(track, sorted(causes), thresholds, len(tracks))
        for index, track in enumerate(tracks)
        if len(track)
    }
    runs = [group.began[order][row] for row in attempted]
    latest = _latest(group, nights, tracks, attempted, Schedule.of(runs), causes, thresholds)
    correlation = float(np.median([trend.correlation for trend in trends.values()] or [0]))
    boots = [night.boot for night in nights if night.boot is not None]
    return Timeline(
        group=group,
        series=group.series,
        nights=nights,
        log_performance=logs,
        tracks=tracks,
        runs=runs,
        changes=_changes(group.series, nights, trends, causes, thresholds),
        drifts=[
            SteadyDrift(group.series[index], nights[slope.first].time, nights[slope.last].time, slope.finding)
            for index, trend in trends.items()
            for slope in trend.slopes
        ],
        wild=[
            WildNight(group.series[index], position, nights[position].time, math.exp(distance))
            for index, trend in trends.items()
            for position, distance in trend.wild.items()
            if latest is None or position < latest.position  # the newest boot may be the start of a step
        ],
        latest=latest,
        has_long_boots=len(set(boots)) < len(boots),
        correlation=correlation if correlation > _NOTABLE_CORRELATION and len(nights) >= _NIGHTS_TO_TELL else None,
        is_dated=is_dated,
    )


def _tracks(series: Sequence[Series], nights: list[Night], logs: Floats) -> list[Track]:
    names = [("unknown", position) if night.boot is None else night.boot for position, night in enumerate(nights)]
    boots = pd.factorize(pd.Series(names, dtype=object))[0]
    has_leftover = np.array([night.has_leftover for night in nights])
    tracks = []
    for one, row in zip(series, logs, strict=True):
        is_known = np.isfinite(row)
        plain = np.exp(row[is_known] if one.higher_is_better else -row[is_known])
        least_noise = nightly.rounding_noise(plain) if is_known.any() else 0.0
        whole = Track(np.arange(len(row)), row, boots, has_leftover, np.zeros(len(row), bool), least_noise)
        tracks.append(whole[is_known])
    return tracks


def _recorded_changes(nights: list[Night]) -> dict[int, Cause]:
    """A fact that a night did not record has not changed."""
    causes = {}
    known: Facts = {}
    for position, night in enumerate(nights):
        if night.facts.items() <= known.items():
            continue
        is_new_line = {
            name
            for name in night.facts
            if name not in known and "spectre_v2" in known and name.islower() and " " not in name
        }
        comparable = (known.keys() & night.facts.keys()) | (
            is_new_line - {"kernel", "governor", "firmware", "microcode", "smt", "virtualisation"}
        )
        if cause := differences(
            {name: known.get(name) for name in sorted(comparable)}, {name: night.facts[name] for name in comparable}
        ):
            causes[position] = cause
        known |= night.facts
    return causes


def _changes(
    series: list[Series],
    nights: list[Night],
    trends: dict[int, Trend],
    causes: dict[int, Cause],
    thresholds: Thresholds,
) -> list[Change]:
    steps: dict[int, list[SeriesStep]] = {position: [] for position in causes}
    for index, trend in trends.items():
        for position, finding in trend.found.items():
            steps.setdefault(position, []).append(SeriesStep(series[index], finding))
    recorded = [(position, index, one) for index, trend in trends.items() for position, one in trend.recorded.items()]
    findings = judge([estimate for *_, estimate in recorded], thresholds, p_factor=1 / RECORDED_SHARE)
    for (position, index, _), finding in zip(recorded, findings, strict=True):
        steps[position].append(SeriesStep(series[index], finding))
    return [_change(nights, position, causes, steps[position]) for position in sorted(steps)]


def _change(nights: list[Night], position: int, causes: dict[int, Cause], steps: list[SeriesStep]) -> Change:
    before, after = nights[position - 1].commit, nights[position].commit
    commits = (before, after) if position and before and after and before != after else None
    return Change(position, nights[position].time, causes.get(position, {}), steps, commits)


def change_since(timeline: Timeline, position: int, step: SeriesStep) -> Change:
    """A step that begins on one of a machine's nights, with whatever was recorded as changing then."""
    causes = {change.position: change.cause for change in timeline.changes}
    return _change(timeline.nights, position, causes, [step])


def _latest(
    group: Group,
    nights: list[Night],
    tracks: list[Track],
    attempted: Bools,
    schedule: Schedule,
    causes: dict[int, Cause],
    thresholds: Thresholds,
) -> Change | None:
    """Each series that ran on this machine's newest night, in its own newest boot."""
    starts, estimates = {}, {}
    for index, track in enumerate(tracks):
        own = np.flatnonzero(attempted[index])
        last = int(own[-1])
        if len(own) < 2 or not schedule.ran_tonight(np.array([nights[last].time.timestamp()])):
            continue
        starts[index] = start = max(_start_of_boot(nights, last, causes), int(own[1]))
        earlier, newest = track[track.positions < start], track[track.positions >= start]
        if bar := _why_no_figure(group, index, nights[last], last in newest.positions, len(earlier) > 0):
            estimates[index] = _NO_ESTIMATE.without_ratio(bar)
        else:
            trend = follow(earlier, [position for position in causes if position < start], thresholds, len(tracks))
            estimates[index] = newest_against(trend, newest)
    if not estimates:
        return None
    findings = judge(list(estimates.values()), thresholds)
    steps = [SeriesStep(group.series[index], finding) for index, finding in zip(estimates, findings, strict=True)]
    first = min(starts.values())
    return _change(nights, first, causes, steps)


def _why_no_figure(group: Group, index: int, night: Night, has_value: bool, has_earlier: bool) -> Reason | None:
    if group.series[index].is_held_rate:
        return Reason.FIXED_RATE
    if group.not_positive[index, night.sample]:
        return Reason.NOT_POSITIVE
    if not has_value:
        return Reason.MOSTLY_FAILED if group.panel.count[index, night.sample] else Reason.ALL_MISSING
    return None if has_earlier else Reason.ALL_MISSING


def _start_of_boot(nights: list[Night], last: int, causes: dict[int, Cause]) -> int:
    """Where the boot of the night `last` begins. If it has lasted for long, or something changed in it, that night."""
    start = last
    while start and nights[start].boot is not None and nights[start - 1].boot == nights[start].boot:
        if start in causes:
            break
        start -= 1
    return start if start and last - start < SHORTEST_LEVEL else last


def spans_days(frame: pd.DataFrame) -> bool:
    """Whether measurements are a series of nights, rather than one sitting or an experiment."""
    if "time" not in frame or any(read_experiment_record(text).plan for text in factorize(frame, "study")[1]):
        return False
    seconds = epoch_seconds(frame["time"])
    return len(np.unique(seconds[~np.isnan(seconds)] // 86400)) > 2
