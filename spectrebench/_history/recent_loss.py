"""Whether a test's recent nights are slower than those before, by more than its noise explains.

A night is the test's level, plus the luck of its boot, plus noise that may follow the night before. Under that model
each possible start of a loss gets its best estimate, by generalised least squares. benchmarks/simulation.py has the
scenarios by which the constants were chosen.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from spectrebench._history import nightly
from spectrebench._history.trend import Track
from spectrebench._model.arrays import Floats, Ints
from spectrebench._model.verdicts import Basis
from spectrebench._stats.inference import Estimate

#: A step that is this many days old is the new level.
DAYS_TO_BE_THE_LEVEL = 14
#: A test is judged once it has so many earlier nights.
FEWEST_NIGHTS = 7
_NIGHTS_BEFORE, _NIGHTS_FOR_THE_NOISE = 60, 20
# Until the reboots tell, a boot's luck is taken to be this, with the weight of so many reboots.
_ASSUMED_LUCK, _WEIGHT_OF_ASSUMED_LUCK = 0.025, 0.4
# A larger change at a reboot was a step, and tells nothing of luck.
_MOST_LUCK = 0.1
_ASSUMED_CORRELATION, _WEIGHT_OF_ASSUMED_CORRELATION = 0.3, 10
# In standard errors. A level ends more easily than the gate trips, or else an old step could go on tripping it.
_SURE_STEP, _LIKELY_STEP, _RECOVERY = 6, 3.2, 2.5


@dataclass(frozen=True)
class Nights:
    """One test's nights up to tonight, without the wild ones among the earlier."""

    values: Floats
    boots: Ints
    #: How many days ago each one was.
    ages: Floats
    least_noise: float

    @classmethod
    def of(cls, track: Track, ages: Floats, margin: float) -> "Nights":
        """Tonight is never wild, since it may be the first of a new level."""
        is_tame = nightly.wild_nights(track.values, track.bounds([]), track.least_noise, margin) == 0
        is_tame[-1] = True
        whole = cls(track.values, track.boots, ages, track.least_noise)[np.flatnonzero(is_tame)]
        return whole[np.arange(max(whole.old_count - _NIGHTS_BEFORE, 0), len(whole))]

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, chosen: Ints) -> "Nights":
        return Nights(self.values[chosen], self.boots[chosen], self.ages[chosen], self.least_noise)

    @property
    def old_count(self) -> int:
        """How many are too old to be the start of a loss. A job does not start at the same hour each night."""
        return int(np.count_nonzero(self.ages > DAYS_TO_BE_THE_LEVEL - 0.5))

    @property
    def has_long_boots(self) -> bool:
        """Where most nights have a boot of their own, its luck is simply part of their noise."""
        return 2 * len(set(self.boots.tolist())) <= len(self)


@dataclass(frozen=True)
class Noise:
    variance: float
    df: float
    correlation: float
    #: The variance of a boot's luck.
    luck: float

    def covariance(self, nights: Nights) -> Floats:
        positions = np.arange(len(nights))
        following = self.correlation ** np.abs(positions[:, None] - positions)
        return np.asarray(self.variance * following + self.luck * (nights.boots[:, None] == nights.boots))


class _Steps(NamedTuple):
    """For each night but the first: how the nights from it on differ from those before it."""

    changes: Floats
    standard_errors: Floats

    @classmethod
    def of(cls, nights: Nights, noise: Noise) -> "_Steps":
        weights = np.linalg.inv(noise.covariance(nights))
        totals = weights.sum(axis=0)
        without_level = weights - np.outer(totals, totals) / totals.sum()
        from_each_night_on = np.tri(len(nights))[:, 1:]
        weighed = without_level @ from_each_night_on
        information = (from_each_night_on * weighed).sum(axis=0)
        return cls((nights.values - nights.values.mean()) @ weighed / information, information**-0.5)

    @property
    def scores(self) -> Floats:
        return self.changes / self.standard_errors


def _cuts(nights: Nights, noise: Noise, least_score: float) -> list[int]:
    """Where new levels begin, by cutting at the clearest step again and again."""
    if len(nights) < 2 or (sizes := np.abs(_Steps.of(nights, noise).scores)).max() < least_score:
        return []
    cut = int(sizes.argmax()) + 1
    earlier, later = nights[np.arange(cut)], nights[np.arange(cut, len(nights))]
    return [*_cuts(earlier, noise, least_score), cut, *(cut + one for one in _cuts(later, noise, least_score))]


def _own_noise(nights: Nights) -> Noise:
    """What one test's earlier nights show by themselves. Its luck is NaN where they hold no reboot.

    A loss that is being looked for must not count as noise, so the recent nights are left out if there are enough.
    """
    count = nights.old_count if nights.old_count >= _NIGHTS_FOR_THE_NOISE else len(nights) - 1
    earlier = nights[np.arange(count)]
    rough = Noise(max(nightly.night_to_night(earlier.values), nights.least_noise) ** 2, count, 0, 0)
    reboots = (np.flatnonzero(np.diff(earlier.boots)) + 1).tolist() if nights.has_long_boots else []
    steps = _cuts(earlier, rough, _SURE_STEP) if count >= _NIGHTS_FOR_THE_NOISE else []
    bounds = sorted({0, *reboots, *steps, count})
    levels = {start: earlier.values[start:stop] for start, stop in itertools.pairwise(bounds)}
    around = nightly.NightlyNoise.of(np.concatenate([one - one.mean() for one in levels.values()]), len(levels))
    variance = float(np.fmax(around.variance, nights.least_noise**2))
    lucks = [
        (min(abs(after.mean() - before.mean()), _MOST_LUCK) ** 2 - variance * (1 / len(before) + 1 / len(after))) / 2
        for (_, before), (start, after) in itertools.pairwise(levels.items())
        if start in reboots
    ]
    return Noise(variance, max(around.df, 1), around.measured_correlation, float(np.mean(lucks)) if lucks else np.nan)


def noises(tests: Sequence[Nights]) -> list[Noise]:
    """Each test's noise. A few reboots tell little of one test, so all of a machine's tests count for half."""
    own = list(map(_own_noise, tests))
    correlation = float(np.mean([one.correlation for one in own]))
    luck = float(np.mean([one.luck for one in own if not np.isnan(one.luck)] or [0]))
    found = []
    for nights, noise in zip(tests, own, strict=True):
        old_boots = set(nights.boots[: nights.old_count].tolist())
        reboots = 0 if np.isnan(noise.luck) else max(len(old_boots) - 1, 1)
        seen = max((luck + float(np.nan_to_num(noise.luck))) / 2, 0)
        found.append(
            replace(
                noise,
                correlation=_blend(
                    (correlation + noise.correlation) / 2,
                    noise.df,
                    _ASSUMED_CORRELATION,
                    _WEIGHT_OF_ASSUMED_CORRELATION,
                ),
                luck=_blend(seen, reboots, _ASSUMED_LUCK**2, _WEIGHT_OF_ASSUMED_LUCK) if nights.has_long_boots else 0,
            )
        )
    return found


def _blend(seen: float, weight: float, assumed: float, its_weight: float) -> float:
    return (seen * weight + assumed * its_weight) / (weight + its_weight)


def present_level(nights: Nights, noise: Noise, accepted_age: float) -> Nights:
    """The nights since the last step that is old enough to be the level, or that the user has accepted."""
    old_cuts = [cut for cut in _cuts(nights, noise, _LIKELY_STEP) if cut < nights.old_count]
    first = max([int(np.count_nonzero(nights.ages > accepted_age)), *old_cuts])
    return nights[np.arange(min(first, len(nights) - 1), len(nights))]


def recent_changes(level: Nights, noise: Noise) -> list[Estimate]:
    """The last 1, 2, 3 and so on recent nights against the rest of the level, but for any loss that has since gone."""
    if len(level) < 2:
        return []
    steps, estimates = _Steps.of(level, noise), []
    for start in range(len(level) - 1, max(level.old_count, 1) - 1, -1):
        recent = level[np.arange(start, len(level))]
        change, standard_error = float(steps.changes[start - 1]), float(steps.standard_errors[start - 1])
        if len(recent) == 1 or not _has_recovered(_Steps.of(recent, noise), change):
            estimates.append(Estimate(change, standard_error, noise.df, Basis.BOOTS, start, len(recent)))
    return estimates


def _has_recovered(within: _Steps, change: float) -> bool:
    """Whether a clear rise among some nights has made up for half of their change, or more."""
    return bool(((within.scores >= _RECOVERY) & (within.changes >= -change / 2)).any())
