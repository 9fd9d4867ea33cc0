"""Wild repeats and coarse timers among the primary values. They are flagged, and never dropped."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from spectrebench._compare.judging.results import Analysis, Row
from spectrebench._compare.sorting.groups import Group, Values
from spectrebench._model.arrays import Bools, Floats
from spectrebench._stats.contrast import contrast
from spectrebench._stats.panel import Panel

# A wild repeat lies this far from its boot's median: as a log ratio, and in robust standard deviations.
_WILD_DISTANCE, _WILD_DEVIATIONS = 0.1, 5
_MAD_TO_DEVIATION = 1.4826
_NOTABLE_SHIFT = 0.01
#: A timer is coarse when its step is this share of the value.
_COARSE_STEP = 0.02
_VALUES_LOOKED_AT = 50_000


@dataclass(frozen=True)
class MovedRow:
    row: Row
    wild_count: int
    ratio_without: float


@dataclass(frozen=True)
class WildRepeats:
    #: The row that they move most comes first.
    moved: list[MovedRow]


@dataclass(frozen=True)
class CoarseTimer:
    #: Each workload, with its timer's step in seconds.
    steps: dict[str, float]


Noise = WildRepeats | CoarseTimer


def examine_noise(analysis: Analysis, group: Group, rows: list[Row]) -> Iterator[Noise]:
    values = group.values
    usable = np.isfinite(values.log_performance)
    if not group.primary.all():
        usable &= group.primary[values.series]
    if usable.any():
        values = values if usable.all() else values[usable]
        yield from _wild_repeats(analysis, group, values, rows)
        yield from _coarse_timers(group, values)


def _wild_repeats(analysis: Analysis, group: Group, values: Values, rows: list[Row]) -> Iterator[WildRepeats]:
    panel = group.panel
    could_be_wild = ((panel.sum_of_squares > _WILD_DISTANCE**2 / 2) & (panel.count > 2)).any(axis=1)
    if not could_be_wild.any():
        return
    values = values[np.asarray(could_be_wild)[values.series]]
    wild = _are_wild(values, panel)
    if not wild.any():
        return
    tame = values[~wild]
    without = Panel.build(tame.log_performance, tame.series, tame.sample, len(group.series), panel.samples)
    moved = []
    for config in dict.fromkeys(row.config for row in rows):
        weights = analysis.weights(config)
        ratios = np.exp(contrast(without, weights).estimate.clip(-700, 700))
        counted = wild & np.isin(panel.samples.config, list(weights))[values.sample]
        counts = np.bincount(values.series[counted], minlength=len(group.series))
        for row in rows:
            shift = abs(ratios[row.index] - row.finding.ratio)
            if row.config == config and counts[row.index] and shift > _NOTABLE_SHIFT:
                moved.append(MovedRow(row, int(counts[row.index]), float(ratios[row.index])))
    if moved:
        yield WildRepeats(sorted(moved, key=lambda one: -abs(one.ratio_without - one.row.finding.ratio)))


def _are_wild(values: Values, panel: Panel) -> Bools:
    logs = pd.Series(values.log_performance)
    distance = (logs - logs.groupby([values.series, values.sample]).transform("median")).abs()
    # In a boot of three repeats one distance is always 0, which says nothing about the spread.
    middle = distance.groupby([values.series, values.sample]).rank(method="first") == 1
    usual = distance.mask(middle).groupby(values.series).transform("quantile", 0.4) * _MAD_TO_DEVIATION
    enough_repeats = panel.count[values.series, values.sample] > 2
    return np.asarray((distance > _WILD_DISTANCE) & (distance > _WILD_DEVIATIONS * usual) & enough_repeats)


def _coarse_timers(group: Group, values: Values) -> Iterator[CoarseTimer]:
    is_time = np.array([series.unit == "s" for series in group.series])
    if not is_time.any():
        return
    timed = np.flatnonzero(is_time[values.series])
    values = values[timed[:: max(len(timed) // _VALUES_LOOKED_AT, 1)]]
    nanoseconds = pd.Series(group.frame["value"].to_numpy(float)[values.row] * 1e9).round(3)
    by_series = nanoseconds.groupby(values.series)
    mostly_ties = (by_series.size() >= 4) & (by_series.nunique() <= by_series.size() / 2)
    steps = {}
    for index in mostly_ties.index[mostly_ties]:
        ticks = by_series.get_group(index)
        step = _timer_step(np.unique(ticks))
        if step >= _COARSE_STEP * ticks.median():
            steps[group.series[index].label] = step / 1e9
    if steps:
        yield CoarseTimer(steps)


def _timer_step(values: Floats) -> float:
    """The largest step of which all these values are multiples: their least gap, or a power of ten."""
    gaps = [np.diff(values).min()] if len(values) > 2 else []
    powers_of_ten = [10.0**exponent for exponent in range(9, -1, -1)]
    for step in (*gaps, *powers_of_ten):
        if np.allclose(values / step, np.round(values / step), rtol=0, atol=1e-3) and values.min() >= step:
            return float(step)
    return 0.0
