"""The nightly gate. It detects a loss, and does not ask one night to prove that there is none."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np
from scipy.special import stdtr, stdtrit

from spectrebench._compare.judging.gate import check_tolerance
from spectrebench._compare.sorting.series import Series
from spectrebench._history import recent_loss
from spectrebench._history.recent_loss import FEWEST_NIGHTS, Nights, Noise
from spectrebench._history.timelines import Change, Histories, SeriesStep, Timeline, change_since
from spectrebench._model.verdicts import Verdict
from spectrebench._stats.inference import Estimate, Finding, Thresholds, judge

# Of the error rate, which is 5% unless the user says otherwise. A gate is asked every night.
_SHARE_OF_FALSE_TRIPS = 0.2
# The starts that are tried overlap, so they count as about this many independent looks.
_LOOKS = 4
_POWER, _WEEK, _DAY = 0.8, 7, 86400


@dataclass(frozen=True)
class Judged:
    """One test that ran tonight, and has nights enough before."""

    timeline: Timeline
    #: The recent nights that look most like a loss, against those before them.
    change: Change
    trips: bool
    #: The loss that would have tripped the gate four times in five: on its first night, and after a week.
    seen_tonight: float
    seen_in_a_week: float

    @property
    def step(self) -> SeriesStep:
        return self.change.steps[0]


@dataclass(frozen=True)
class Tonight:
    judged: list[Judged]
    #: The expected tests that gave no figure, though they ran.
    failed: list[tuple[Timeline, SeriesStep]]
    #: Whether no test has nights enough.
    is_too_short: bool

    @property
    def slower(self) -> list[Judged]:
        return [one for one in self.judged if one.trips]


@dataclass(frozen=True)
class _Candidate:
    timeline: Timeline
    series: Series
    #: The positions of its nights among the machine's.
    positions: list[int]
    nights: Nights
    #: The nights since the user's accepted date are at most this many days old.
    accepted_age: float


def judge_tonight(histories: Histories, tolerance: float, by_ratio: bool) -> Tonight:
    """With `by_ratio`, a night that loses more than `tolerance` trips it too, whatever the noise."""
    check_tolerance(tolerance)
    by_machine = [list(_candidates(histories, timeline)) for timeline in histories.timelines]
    count = sum(map(len, by_machine))
    judged = [
        _judge(candidate, noise, histories.thresholds, count, tolerance if by_ratio else 1)
        for candidates in filter(None, by_machine)
        for candidate, noise in zip(candidates, recent_loss.noises([one.nights for one in candidates]), strict=True)
    ]
    expected = {id(series) for _, series in histories.expected}
    # Where nothing has run regularly, all that ran tonight is expected.
    without_figure = [(timeline, step) for timeline, step in histories.tonight if math.isnan(step.finding.ratio)]
    failed = [(timeline, step) for timeline, step in without_figure if not expected or id(step.series) in expected]
    return Tonight(list(filter(None, judged)), failed, is_too_short=not count)


def _candidates(histories: Histories, timeline: Timeline) -> Iterator[_Candidate]:
    has_figure = {id(step.series) for _, step in histories.tonight if not math.isnan(step.finding.ratio)}
    for series, track in zip(timeline.series, timeline.tracks, strict=True):
        if id(series) in has_figure and len(track) > FEWEST_NIGHTS:
            times = [timeline.nights[position].time for position in track.positions.tolist()]
            ages = np.array([_days_between(time, times[-1]) for time in times])
            accepted_age = _days_between(histories.accepted, times[-1]) if histories.accepted else math.inf
            nights = Nights.of(track, ages, histories.thresholds.margin)
            positions = track.positions[np.isin(ages, nights.ages)].tolist()
            yield _Candidate(timeline, series, positions, nights, accepted_age)


def _days_between(earlier: datetime, later: datetime) -> float:
    return (later - earlier).total_seconds() / _DAY


def _judge(candidate: _Candidate, noise: Noise, thresholds: Thresholds, tests: int, tolerance: float) -> Judged | None:
    """None where its level begins tonight."""
    level = recent_loss.present_level(candidate.nights, noise, candidate.accepted_age)
    if not (estimates := recent_loss.recent_changes(level, noise)):
        return None
    chance = _SHARE_OF_FALSE_TRIPS * thresholds.alpha / (tests * _LOOKS)
    # A loss within the margin is none, however sure it is.
    losses = [one for one in estimates if math.exp(one.log_ratio) < 1 - thresholds.margin]
    worst = min(losses or estimates[:1], key=_score)
    finding = _finding(worst, thresholds, chance, is_a_loss=bool(losses))
    alone = replace(estimates[0], log_ratio=float(level.values[-1] - np.median(level.values[:-1])))
    if finding.verdict is not Verdict.SLOWER and math.exp(alone.log_ratio) < 1 - tolerance:
        finding = replace(_finding(alone, thresholds, chance, is_a_loss=False), verdict=Verdict.LOOKS_SLOWER)

    def seen(estimate: Estimate) -> float:
        distance = estimate.standard_error * float(stdtrit(estimate.df, 1 - chance) + stdtrit(estimate.df, _POWER))
        return max(-math.expm1(-distance), thresholds.margin)

    a_week = min(estimates, key=lambda one: abs(one.n_config - _WEEK))
    start = candidate.positions[-finding.estimate.n_config]
    change = change_since(candidate.timeline, start, SeriesStep(candidate.series, finding))
    return Judged(candidate.timeline, change, finding.verdict.is_loss, seen(estimates[0]), seen(a_week))


def _score(estimate: Estimate) -> float:
    return estimate.log_ratio / estimate.standard_error


def _finding(estimate: Estimate, thresholds: Thresholds, chance: float, is_a_loss: bool) -> Finding:
    """Its adjusted p-value is below the error rate just where the gate trips."""
    (plain,) = judge([estimate], thresholds)
    p_adjusted = min(float(stdtr(estimate.df, _score(estimate))) / chance * thresholds.alpha, 1)
    if is_a_loss and p_adjusted < thresholds.alpha:
        return replace(plain, p_adjusted=p_adjusted, verdict=Verdict.SLOWER, reason=None)
    verdict = Verdict.INCONCLUSIVE if plain.verdict.is_change else plain.verdict
    return replace(plain, p_adjusted=p_adjusted, verdict=verdict, reason=None)
