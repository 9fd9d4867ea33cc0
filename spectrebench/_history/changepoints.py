"""Where one series of nights may change its level or its slope. These are proposals, which a test then judges.

Every function takes values with no gaps. A cut is the position of the first value after it.
"""

import numpy as np
from scipy.ndimage import maximum_filter1d

from spectrebench._model.arrays import Bools, Floats, Ints

#: A new level must last this many nights to count as one, and a slope twice as many.
SHORTEST_LEVEL = 3
SHORTEST_SLOPE = 6
# What a cut must save, in variances of the noise, times the logarithm of the length. It only has to be generous
# enough to propose every real step.
_PENALTY = 2.5
# A little cheaper than a cut, so that a staircase of short levels can merge into a slope, two at a time.
_SLOPE_PENALTY = 0.8


class Fits:
    """Sums of squares around a level or a line, for any stretches of one series, each in constant time."""

    def __init__(self, values: Floats, noise: float, with_slopes: bool) -> None:
        scaled = (values - values.mean()) / noise
        terms = np.stack([scaled, scaled**2, scaled * np.arange(len(values))])
        self._sums = np.pad(terms.cumsum(axis=1), ((0, 0), (1, 0)))
        self._with_slopes = with_slopes
        self.length = len(values)
        self.penalty = float(_PENALTY * np.log(len(values)))

    def total(self, start: Ints, stop: Ints) -> Floats:
        return np.asarray(self._sums[0, stop] - self._sums[0, start])

    def around_a_level(self, start: Ints, stop: Ints) -> Floats:
        return np.asarray(self._sums[1, stop] - self._sums[1, start] - self.total(start, stop) ** 2 / (stop - start))

    def saved_by_a_slope(self, start: Ints, stop: Ints) -> Floats:
        count = (stop - start).astype(float)
        moment = self._sums[2, stop] - self._sums[2, start] - self.total(start, stop) * (start + stop - 1) / 2
        saved = moment**2 / (count * (count**2 - 1) / 12).clip(min=1)
        return np.where(self._with_slopes & (count >= SHORTEST_SLOPE), saved, 0)

    def slope_gain(self, start: Ints, stop: Ints) -> Floats:
        """What a slope saves beyond its penalty. 0 where a level is the better choice."""
        return np.maximum(self.saved_by_a_slope(start, stop) - _SLOPE_PENALTY * self.penalty, 0)

    def cost(self, start: Ints, stop: Ints) -> Floats:
        return self.around_a_level(start, stop) - self.slope_gain(start, stop)


def propose_cuts(fits: Fits) -> list[int]:
    """The cuts that are worth their penalty."""
    cuts = _pruned(fits, _candidates(fits))
    for _ in range(3):
        cuts = _pruned(fits, _moved_to_their_best(fits, cuts))
    return cuts


def _candidates(fits: Fits) -> list[int]:
    """Wherever the nights before and after differ most, in windows of each of several widths (moving sums)."""
    chosen: list[int] = []
    is_free = np.ones(fits.length, bool)
    middle = np.arange(SHORTEST_LEVEL, fits.length - SHORTEST_LEVEL + 1)
    peaks: list[tuple[float, int]] = []
    width = SHORTEST_LEVEL
    while len(middle) and width < fits.length:
        start, stop = (middle - width).clip(min=0), (middle + width).clip(max=fits.length)
        saved = (
            fits.around_a_level(start, stop) - fits.around_a_level(start, middle) - fits.around_a_level(middle, stop)
        )
        is_peak = (saved == maximum_filter1d(saved, width)) & (saved > fits.penalty / 2)
        peaks += zip((-saved[is_peak]).tolist(), middle[is_peak].tolist(), strict=True)
        width *= 2
    for _, cut in sorted(peaks):
        if is_free[cut]:
            chosen.append(cut)
            is_free[cut - SHORTEST_LEVEL + 1 : cut + SHORTEST_LEVEL] = False
    return sorted(chosen)


def _pruned(fits: Fits, cuts: list[int]) -> list[int]:
    while cuts:
        bounds = np.array([0, *cuts, fits.length])
        start, middle, stop = bounds[:-2], bounds[1:-1], bounds[2:]
        saved = fits.cost(start, stop) - fits.cost(start, middle) - fits.cost(middle, stop)
        if not (weakest := weakest_of_neighbours(saved, saved < fits.penalty)):
            break
        cuts = [cut for number, cut in enumerate(cuts) if number not in weakest]
    return cuts


def weakest_of_neighbours(strength: Floats, is_weak: Bools) -> set[int]:
    """The weak cuts that can go at once. Two neighbours never do, since each may hold once the other is gone."""
    padded = np.pad(np.where(is_weak, strength, np.inf), 1, constant_values=np.inf)
    return set(np.flatnonzero(is_weak & (padded[1:-1] < padded[:-2]) & (padded[1:-1] <= padded[2:])).tolist())


def _moved_to_their_best(fits: Fits, cuts: list[int]) -> list[int]:
    bounds = [0, *cuts, fits.length]
    for number in range(1, len(bounds) - 1):
        middle = np.arange(bounds[number - 1] + SHORTEST_LEVEL, bounds[number + 1] - SHORTEST_LEVEL + 1)
        start, stop = (np.full_like(middle, bounds[number + side]) for side in (-1, 1))
        bounds[number] = int(middle[np.argmin(fits.cost(start, middle) + fits.cost(middle, stop))])
    return bounds[1:-1]
