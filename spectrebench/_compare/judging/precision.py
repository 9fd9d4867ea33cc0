"""How noisy the data is, what it could have shown, and how much more it takes."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from spectrebench._compare.judging.results import Analysis, Result, Row, Summary
from spectrebench._compare.sorting.groups import Group
from spectrebench._model.errors import InputError
from spectrebench._model.verdicts import Basis
from spectrebench._stats import power as power_analysis
from spectrebench._stats.panel import Panel, moments

#: Nobody will run more boots a side than this, so more are never advised.
MOST_ADVISED = 100
MORE_BOOTS = (10, 20, 50)
_AFFORDABLE = 20
# Where the margin is 0, this is the smallest loss that is worth showing.
_USUAL_MARGIN = 0.02


@dataclass(frozen=True)
class Precision:
    """What it takes to show a loss in one result."""

    result: Result
    #: The error rate that the result's family of tests leaves for it.
    alpha: float
    #: Standard deviations, as fractions. A summary has none.
    between_boots: float
    within_boot: float
    #: The smallest loss that the data in hand could show.
    detectable: float
    #: Boots a side, or hosts on that basis.
    needed: int
    #: Whether `needed` is only a floor.
    at_least: bool
    repeats: int
    seconds: float


def advise(
    analysis: Analysis, result: Result, effect: float, power: float = 0.8, boot_seconds: float = 60
) -> Precision:
    """How to show a loss of `effect`, a fraction, with the chance `power`."""
    if not (0 < effect < 1 and 0.5 <= power < 1):
        raise InputError("effect and power are fractions: such as effect=0.02 for 2%, and power from 0.5 to below 1.")
    finding, estimate = result.finding, result.finding.estimate
    # Holm's adjustment asks this much of a family's smallest p-value.
    alpha = analysis.thresholds.alpha / max(finding.family_size, 1)
    detectable, needed = math.nan, 2
    if not math.isnan(estimate.standard_error):
        detectable = -math.expm1(-power_analysis.detectable(estimate, alpha * finding.alpha_share, power))
        needed = power_analysis.units_needed(estimate, math.log1p(-effect), alpha, power)

    sides = [_side(result.group, result.members, config) for config in analysis.weights(result.config)]
    counts = np.concatenate([side.count[side.count > 0] for side in sides])
    repeats = math.ceil(np.median(counts)) if counts.size else 1
    between_boots, within_boot = _variance_components(sides) if isinstance(result, Row) else (math.nan, math.nan)
    seconds_a_boot = repeats * _seconds_a_repeat(result.group, result.members) + boot_seconds
    return Precision(
        result=result,
        alpha=alpha,
        between_boots=between_boots,
        within_boot=within_boot,
        detectable=detectable,
        needed=needed,
        at_least=not finding.is_firm or needed == power_analysis.MOST_UNITS,
        repeats=repeats,
        seconds=2 * needed * seconds_a_boot,
    )


@dataclass(frozen=True)
class SampleSize:
    """What would settle an undecided result: so many boots, blocks or hosts a side show such a loss."""

    units: int
    loss: float
    #: How long so many blocks take at the pace that was measured. NaN where no pace was.
    seconds: float
    #: Whether that loss is the change that was seen, rather than the margin.
    is_as_seen: bool
    #: Whether the loss that matters would take too many, so that this is only what can be afforded.
    is_second_best: bool


def sample_size(analysis: Analysis, result: Result) -> SampleSize:
    estimate, margin = result.finding.estimate, analysis.thresholds.margin or _USUAL_MARGIN
    seen = min(-math.expm1(-abs(estimate.log_ratio)), 0.99)
    precision, in_hand = advise(analysis, result, effect=max(seen, margin)), power_analysis.units_in_hand(estimate)
    if precision.needed <= MOST_ADVISED:
        units = max(precision.needed, math.floor(in_hand) + 1)
        return SampleSize(units, max(seen, margin), units * _seconds_a_block(result), seen > margin, False)
    units = min(max(_AFFORDABLE, 2 * round(in_hand)), 10 * MOST_ADVISED)
    return SampleSize(units, _loss_shown_by(precision, units), math.nan, False, True)


def _seconds_a_block(result: Result) -> float:
    """The usual time from one block's start to the next, which holds its boots and all its other tests and configs."""
    starts: dict[object, float] = {}
    for sample, began in zip(result.group.samples, result.group.began.tolist(), strict=True):
        starts[sample.block] = min(began, starts.get(sample.block, math.inf))
    gaps = np.diff(sorted(starts.values()))
    return float(np.median(gaps)) if result.finding.basis is Basis.BLOCKS and len(gaps) and gaps.all() else math.nan


@dataclass(frozen=True)
class DetectableLoss:
    """The smallest loss that a summary would show: now, and with each of `MORE_BOOTS`."""

    summary: Summary
    now: float
    with_more: list[float]


def detectable_loss(analysis: Analysis, summary: Summary) -> DetectableLoss:
    precision = advise(analysis, summary, analysis.thresholds.margin or _USUAL_MARGIN)
    return DetectableLoss(summary, precision.detectable, [_loss_shown_by(precision, units) for units in MORE_BOOTS])


def _loss_shown_by(precision: Precision, units: int, power: float = 0.8) -> float:
    return -math.expm1(-power_analysis.detectable(precision.result.finding.estimate, precision.alpha, power, units))


def _side(group: Group, members: list[int], config: int) -> Panel:
    return group.panel.select(np.array(members), np.flatnonzero(group.panel.samples.config == config))


@np.errstate(invalid="ignore", divide="ignore")
def _variance_components(sides: list[Panel]) -> tuple[float, float]:
    """The standard deviations between boots and within one, by the method of moments."""
    counts = np.concatenate([side.count[side.count > 0] for side in sides])
    within = sum(side.sum_of_squares.sum() for side in sides) / (counts - 1).sum()
    boots, _, variances = np.array([moments(side.mean[0, side.samples.boot > 0]) for side in sides]).T
    total = np.nansum(variances * (boots - 1)) / (boots - 1).clip(min=0).sum()
    between = total - np.nan_to_num(within) * (1 / counts).sum() / len(counts)
    return float(np.sqrt(np.maximum(between, 0))), float(np.sqrt(within))


def _seconds_a_repeat(group: Group, members: list[int]) -> float:
    """How long one repeat of these series takes, where the runs recorded it."""
    if "elapsed" not in group.frame:
        return math.nan
    values = group.values[np.isin(group.values.series, members)]
    elapsed = pd.to_numeric(group.frame["elapsed"].take(values.row), errors="coerce")
    return float(elapsed.groupby(values.series).mean().sum(skipna=False))
