"""One series through its nights: its wild nights, its drifts, its steps, and its newest boot against them."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from spectrebench._history import changepoints, nightly
from spectrebench._history.changepoints import SHORTEST_LEVEL, Fits
from spectrebench._history.nightly import NightlyNoise
from spectrebench._model.arrays import Bools, Floats, Ints
from spectrebench._model.verdicts import Basis, Reason
from spectrebench._stats.inference import Estimate, Finding, Thresholds, judge

#: How the error rate is shared between steps at recorded changes, steps that were searched for, and drifts.
RECORDED_SHARE, _SEARCH_SHARE, _DRIFT_SHARE = 0.6, 0.25, 0.15
# The end of a fitted line varies four times as much as its middle.
_AT_THE_END_OF_A_LINE = 4
# Slopes are fitted as if the noise were this much larger, since nights that follow each other make short ones.
_SLOPE_CAUTION = math.sqrt(2)
_FEWEST_DF_BETWEEN_BOOTS = 4


@dataclass(frozen=True)
class Track:
    """The nights on which a series has a value."""

    #: Each one's position among all of the machine's nights.
    positions: Ints
    #: The logarithm of its performance.
    values: Floats
    #: A code for its boot. A night whose boot is unknown has one of its own.
    boots: Ints
    #: Whether kexec left a mitigation on, or may have.
    has_leftover: Bools
    #: Whether it lies in a drift that was taken out of `values`.
    is_drifting: Bools
    #: The noise that the rounding of its figures hides.
    least_noise: float

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, chosen: Bools | Ints) -> "Track":
        return Track(
            self.positions[chosen],
            self.values[chosen],
            self.boots[chosen],
            self.has_leftover[chosen],
            self.is_drifting[chosen],
            self.least_noise,
        )

    def followed_by(self, later: "Track") -> "Track":
        return Track(
            np.append(self.positions, later.positions),
            np.append(self.values, later.values),
            np.append(self.boots, later.boots),
            np.append(self.has_leftover, later.has_leftover),
            np.append(self.is_drifting, later.is_drifting),
            self.least_noise,
        )

    def cuts_at(self, positions: Sequence[int]) -> dict[int, int]:
        """For each cut of this track, the position that causes it. Of several with no value between, the last."""
        cuts = zip(self.positions.searchsorted(positions).tolist(), positions, strict=True)
        return {cut: position for cut, position in cuts if 0 < cut < len(self)}

    def bounds(self, cuts: Sequence[int] | dict[int, int]) -> Ints:
        return np.array([0, *sorted(cuts), len(self)])


@dataclass(frozen=True)
class Slope:
    """A steady change between two positions. Its ratio is that of its end to its start."""

    first: int
    last: int
    finding: Finding


@dataclass(frozen=True)
class Trend:
    #: By position: how far each wild night lies from its neighbours, as a logarithm.
    wild: dict[int, float]
    slopes: list[Slope]
    #: By position: the steps that were searched for, and the changes that were recorded, which are judged together.
    found: dict[int, Finding]
    recorded: dict[int, Estimate]
    #: Without the wild nights and the drifts, at the level of the newest night.
    steady: Track
    cuts: list[int]
    correlation: float


def follow(track: Track, recorded: Sequence[int], thresholds: Thresholds, series_count: int) -> Trend:
    """Fit steps and drifts to one series.

    `recorded` has the positions at which something changed. `series_count` series share the error rate.
    """
    distances = nightly.wild_nights(
        track.values, track.bounds(track.cuts_at(recorded)), track.least_noise, thresholds.margin
    )
    wild = dict(zip(track.positions[distances != 0].tolist(), distances[distances != 0].tolist(), strict=True))
    tame = track[distances == 0]
    causes = tame.cuts_at(recorded)
    # A search could have chosen any night of any series.
    searches = series_count * max(len(tame) - 2 * SHORTEST_LEVEL + 1, 1)
    slopes, steady = _without_drifts(tame, sorted(causes), thresholds, searches / _DRIFT_SHARE)
    found = _search(steady, sorted(causes), thresholds, searches / _SEARCH_SHARE)
    cuts = sorted([*causes, *found])
    noise, estimates = _steps(steady, cuts)
    return Trend(
        wild=wild,
        slopes=slopes,
        found={int(steady.positions[cut]): finding for cut, finding in found.items()},
        recorded={causes[cut]: estimate for cut, estimate in zip(cuts, estimates, strict=True) if cut in causes},
        steady=steady,
        cuts=cuts,
        correlation=noise.measured_correlation,
    )


def newest_against(trend: Trend, newest: Track) -> Estimate:
    """Some newer nights against the last level of a course."""
    return _steps(trend.steady.followed_by(newest), [*trend.cuts, len(trend.steady)])[1][-1]


def _noise_for_a_search(track: Track) -> float:
    return max(nightly.night_to_night(track.values), track.least_noise)


def _further_search(cuts: int, nights: int) -> float:
    """The allowance for having searched for several cuts.

    With several cuts, the far end of a level was chosen from the data too.
    """
    return 1.0 if cuts <= 1 else nights / 2


def _without_drifts(
    track: Track, recorded: list[int], thresholds: Thresholds, p_factor: float
) -> tuple[list[Slope], Track]:
    """The stretches that a line fits better than levels do, and the track as it would be without their slopes."""
    if len(track) < changepoints.SHORTEST_SLOPE:
        return [], track
    fits = Fits(track.values, _SLOPE_CAUTION * _noise_for_a_search(track), with_slopes=True)
    bounds = track.bounds(changepoints.propose_cuts(fits))
    stretches = list(itertools.pairwise(bounds.tolist()))
    gradients = {
        (start, stop): float(np.polyfit(np.arange(stop - start), track.values[start:stop], 1)[0])
        for (start, stop), gain in zip(stretches, fits.slope_gain(bounds[:-1], bounds[1:]), strict=True)
        if gain > 0 and not _recorded_steps_fit_as_well(fits, start, stop, recorded)
    }
    if not gradients:
        return [], track
    noise = NightlyNoise.of(_around_levels(_levelled(track, gradients).values, bounds), len(stretches) + len(gradients))
    slopes = {}
    for (start, stop), gradient in gradients.items():
        count = stop - start
        variance = max(noise.variance * float(noise.inflation(np.array(count))), track.least_noise**2)
        standard_error = math.sqrt(variance * 12 * (count - 1) / (count * (count + 1)))
        estimate = Estimate(gradient * (count - 1), standard_error, noise.df, Basis.BOOTS, count, count)
        (finding,) = judge([estimate], thresholds, p_factor=p_factor * _further_search(len(stretches) - 1, len(track)))
        if finding.verdict.is_change:
            slopes[start, stop] = Slope(int(track.positions[start]), int(track.positions[stop - 1]), finding)
    return list(slopes.values()), _levelled(track, {stretch: gradients[stretch] for stretch in slopes})


def _recorded_steps_fit_as_well(fits: Fits, start: int, stop: int, recorded: list[int]) -> bool:
    """A recorded change needs no search, so it explains a stretch at the usual price of a parameter (Akaike's)."""
    bounds = np.array([start, *(cut for cut in recorded if start < cut < stop), stop])
    as_steps = fits.around_a_level(bounds[:-1], bounds[1:]).sum() + 2 * (len(bounds) - 2)
    as_a_line = fits.around_a_level(bounds[:1], bounds[-1:]) - fits.saved_by_a_slope(bounds[:1], bounds[-1:]) + 2
    return len(bounds) > 2 and bool(as_steps <= as_a_line[0])


def _levelled(track: Track, gradients: dict[tuple[int, int], float]) -> Track:
    rises, is_drifting = np.zeros(len(track)), np.zeros(len(track), bool)
    for (start, stop), gradient in gradients.items():
        rises[start + 1 : stop], is_drifting[start:stop] = gradient, True
    summed = rises.cumsum()
    return replace(track, values=track.values - summed + summed[-1], is_drifting=is_drifting)


def _search(track: Track, recorded: list[int], thresholds: Thresholds, p_factor: float) -> dict[int, Finding]:
    """The unexplained steps, by their cuts. The weakest proposals are dropped until all that are left hold."""
    noise, proposed = _noise_for_a_search(track), []
    for start, stop in itertools.pairwise(track.bounds(recorded).tolist()):
        if stop - start >= 2 * SHORTEST_LEVEL:
            fits = Fits(track.values[start:stop], noise, with_slopes=False)
            proposed += [start + cut for cut in changepoints.propose_cuts(fits)]
    while proposed:
        cuts = sorted([*recorded, *proposed])
        estimates = dict(zip(cuts, _steps(track, cuts)[1], strict=True))
        factor = p_factor * _further_search(len(proposed), len(track))
        findings = [judge([estimates[cut]], thresholds, p_factor=factor)[0] for cut in proposed]
        strength = -np.nan_to_num([finding.p_value for finding in findings], nan=1)
        is_weak = np.array([not finding.verdict.is_change for finding in findings])
        if not (weakest := changepoints.weakest_of_neighbours(strength, is_weak)):
            return dict(zip(proposed, findings, strict=True))
        proposed = [cut for number, cut in enumerate(proposed) if number not in weakest]
    return {}


def _around_levels(values: Floats, bounds: Ints) -> Floats:
    counts = np.diff(bounds)
    return np.asarray(values - np.repeat(np.add.reduceat(values, bounds[:-1]) / counts, counts))


def _steps(track: Track, cuts: Sequence[int]) -> tuple[NightlyNoise, list[Estimate]]:
    """Each level against the one before, with the noise pooled over all of them."""
    bounds = track.bounds(cuts)
    noise = NightlyNoise.of(_around_levels(track.values, bounds), len(bounds) - 1)
    is_drifting = np.logical_or.reduceat(track.is_drifting, bounds[:-1])
    inflation = noise.inflation(np.diff(bounds).astype(float)) * np.where(is_drifting, _AT_THE_END_OF_A_LINE, 1)
    estimates = _differences(track.values, bounds, inflation, track.least_noise)
    has_leftover = np.logical_or.reduceat(track.has_leftover, bounds[:-1])
    return noise, [
        replace(estimate, doubt=Reason.KEXEC) if has_leftover[number : number + 2].any() else estimate
        for number, estimate in enumerate(_allowing_for_long_boots(track, bounds, estimates))
    ]


@np.errstate(invalid="ignore", divide="ignore")
def _differences(values: Floats, bounds: Ints, inflation: Floats, least_noise: float) -> list[Estimate]:
    counts = np.diff(bounds)
    means = np.add.reduceat(values, bounds[:-1]) / counts
    squares = np.add.reduceat(_around_levels(values, bounds) ** 2, bounds[:-1])
    df = float(len(values) - len(counts))
    pooled = np.maximum(squares.sum() / df * inflation, least_noise**2) / counts
    # A level that is noisier than the rest is taken at its own word.
    own = np.where(counts > 2, squares / (counts - 1) * inflation / counts, np.nan)
    variances = np.fmax(pooled[:-1] + pooled[1:], own[:-1] + own[1:])
    estimates = [
        Estimate(log_ratio, math.sqrt(variance), df, Basis.BOOTS, before, after)
        for log_ratio, variance, before, after in zip(
            *(column.tolist() for column in (np.diff(means), variances, counts[:-1], counts[1:])), strict=True
        )
    ]
    if df:
        return estimates
    return [replace(one, standard_error=math.nan, basis=Basis.SINGLE, reason=Reason.ONE_VALUE) for one in estimates]


def _allowing_for_long_boots(track: Track, bounds: Ints, estimates: list[Estimate]) -> list[Estimate]:
    """Across a reboot, nights within a few long boots leave out the luck of the boot itself."""
    is_new_boot = np.diff(track.boots, prepend=-1) != 0
    if is_new_boot.all():
        return estimates
    starts = np.union1d(np.flatnonzero(is_new_boot), bounds[:-1])
    boot_bounds = starts.searchsorted(bounds)
    has_long_boots = np.diff(boot_bounds) < np.diff(bounds)
    between_boots = [replace(estimate, doubt=Reason.LONG_BOOTS) for estimate in estimates]
    if len(starts) - (len(bounds) - 1) >= _FEWEST_DF_BETWEEN_BOOTS:
        means = np.add.reduceat(track.values, starts) / np.diff(starts, append=len(track))
        between_boots = _differences(means, boot_bounds, np.ones(len(bounds) - 1), track.least_noise)
    return [
        between_boots[number] if is_new_boot[cut] and has_long_boots[number : number + 2].any() else estimates[number]
        for number, cut in enumerate(bounds[1:-1].tolist())
    ]
