"""The noise in one series of nights: how large it is, how nights follow each other, and which nights are wild.

Every function takes logarithms with no gaps. benchmarks/simulation.py holds the scenarios by which the constants
were chosen.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d
from scipy.special import ndtri

from spectrebench._model.arrays import Floats, Ints

_NEIGHBOURS = 5
# A wild night lies this many standard deviations from its neighbours. Beyond this share, such nights are the noise.
_WILD_DEVIATIONS, _MOST_WILD = 5.0, 0.15
_FEWEST_TO_TELL_WILD = 6
# A short history cannot show that its nights are independent. So this correlation is assumed, with the weight of
# so many nights.
_PRIOR_CORRELATION, _PRIOR_NIGHTS = 0.5, 40
_MOST_CORRELATION = 0.9
_LEAST_NOISE = 1e-5


def rounding_noise(values: Floats) -> float:
    """The relative standard deviation that the last digit of these plain values hides, as with whole seconds."""
    for digits in range(7):
        scaled = values * 10.0**digits
        if np.allclose(scaled, scaled.round(), rtol=1e-11, atol=0):
            return max(float(1 / np.median(scaled)) / math.sqrt(12), _LEAST_NOISE)
    return _LEAST_NOISE


def night_to_night(values: Floats) -> float:
    """The standard deviation, from the differences between neighbours, whose median no step or wild night moves."""
    if len(values) < 2:
        return 0.0
    return float(np.median(np.abs(np.diff(values))) / ndtri(0.75) / math.sqrt(2))


def wild_nights(values: Floats, bounds: Ints, least_noise: float, least_distance: float) -> Floats:
    """How far each wild night lies from the median of its neighbours, and 0 for every other night.

    No neighbour is taken from beyond one of `bounds`. Three nights in a row are a level, and not wild.
    """
    wild = np.zeros(len(values))
    if len(values) < _FEWEST_TO_TELL_WILD:
        return wild
    distance = _from_neighbours(values, bounds)
    most = max(min(2, (len(values) - 1) // 4), int(_MOST_WILD * len(values)))
    usual = np.sort(np.abs(distance))[-most - 1] / ndtri(1 - most / len(values) / 2)
    limit = max(_WILD_DEVIATIONS * max(night_to_night(values), usual, least_noise), least_distance)

    # Beside a step, a wild night can make its neighbour look wild too. So the wildest of each spot goes first.
    tame = np.arange(len(values))
    while (size := np.abs(distance)).max() > limit and np.count_nonzero(wild) < most:
        is_wildest = (size > limit) & (size == maximum_filter1d(size, _NEIGHBOURS))
        wild[tame[is_wildest]] = distance[is_wildest]
        tame = tame[~is_wildest]
        distance = _from_neighbours(values[tame], tame.searchsorted(bounds))
    return wild


def _from_neighbours(values: Floats, bounds: Ints) -> Floats:
    start, stop = (np.repeat(edge, np.diff(bounds)) for edge in (bounds[:-1], bounds[1:]))
    first = np.maximum(np.minimum(np.arange(len(values)) - _NEIGHBOURS // 2, stop - _NEIGHBOURS), start)
    count = np.minimum(stop - start, _NEIGHBOURS)
    window = first[:, None] + np.arange(_NEIGHBOURS)
    ordered = np.sort(np.where(window < stop[:, None], values[window.clip(max=len(values) - 1)], np.inf), axis=1)
    # Among four nights, the nearer of the two middle values keeps two against two from being wild.
    middle = np.take_along_axis(ordered, np.column_stack([(count - 1) // 2, count // 2]), axis=1)
    return np.where(count > 2, values - values.clip(middle[:, 0], middle[:, 1]), 0)


@dataclass(frozen=True)
class NightlyNoise:
    """The noise around a series' levels."""

    variance: float
    df: float
    #: Between one night and the next: as it was measured, and as it is assumed for a test.
    measured_correlation: float
    correlation: float

    @classmethod
    def of(cls, residuals: Floats, fitted: int) -> "NightlyNoise":
        """Estimate the noise between nights from some residuals.

        `fitted` counts the levels and slopes that the residuals are taken from.
        """
        count, squares = len(residuals), float(residuals @ residuals)
        df = count - fitted
        measured = _correlation(residuals, fitted) if df > 2 and squares > count * _LEAST_NOISE**2 else 0.0
        shrunk = (df * measured + _PRIOR_NIGHTS * _PRIOR_CORRELATION) / (df + _PRIOR_NIGHTS)
        return cls(squares / df if df > 0 else math.nan, df, measured, max(shrunk, measured, 0))

    def inflation(self, counts: Floats) -> Floats:
        """How much more the mean of so many nights in a row varies than that of independent ones (AR(1))."""
        rho = self.correlation
        return np.asarray((1 + rho) / (1 - rho) - 2 * rho * (1 - rho**counts) / (counts * (1 - rho) ** 2))


def _correlation(residuals: Floats, fitted: int) -> float:
    """How closely a night's luck follows that of the night before.

    From the first lag, or from several where luck lasts longer than the first one suggests.
    """
    count = len(residuals)
    lags = np.arange(1, int(count ** (1 / 3)) + 1)
    plain = np.array([residuals[lag:] @ residuals[:-lag] for lag in lags]) / (residuals @ residuals)
    # Taking a level away makes what is left look less alike than it is.
    unbiased = plain + (1 + 3 * max(plain[0], 0)) * fitted / count
    excess = max(float(unbiased.sum()), 0)
    return float(min(max(unbiased[0], excess / (1 + excess)), _MOST_CORRELATION))
