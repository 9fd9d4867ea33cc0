"""A weighted difference between configs, for every series at once, on the strongest basis each allows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from spectrebench._frames import Bools, Floats, Ints
from spectrebench._stats.panel import Panel, moments

BASES = ("hosts", "blocks", "boots", "repeats", "single")
HOSTS, BLOCKS, BOOTS, REPEATS, SINGLE = range(len(BASES))

#: Each config's code, with its weight. The weights sum to 0, and the baseline comes first.
Weights = Mapping[int, float]


@dataclass(frozen=True)
class Contrast:
    """Arrays over series. `levels` and `units` have a row for each config."""

    estimate: Floats
    error: Floats
    freedom: Floats
    basis: Ints
    levels: Floats
    units: Floats
    #: Whether some values lay outside the units that were counted.
    partial: Bools


@np.errstate(invalid="ignore", divide="ignore")
def contrast(panel: Panel, weights: Weights) -> Contrast:
    panel = panel.only(np.isin(panel.turns.config, list(weights)))
    unpooled = _on_one_host(panel, weights)
    hosts = _known(panel.turns.host)
    if len(hosts) < 2:
        return unpooled
    each = [_on_one_host(panel.only(panel.turns.host == host), weights) for host in hosts]
    levels = np.stack([own.levels for own in each], axis=-1)
    scale = np.array(list(weights.values()))
    paired, unpaired = _paired(levels, scale, HOSTS), _unpaired(levels, scale, HOSTS)
    return _first_that_holds(
        [
            (paired.units[0] >= 2, paired),
            *((~np.isnan(own.estimate), replace(own, partial=own.partial | paired.partial)) for own in each),
            (unpaired.units.min(axis=0) >= 2, unpaired),
        ],
        unpooled,
    )


def _on_one_host(panel: Panel, weights: Weights) -> Contrast:
    sides = [panel.of(config) for config in weights]
    scale = np.array(list(weights.values()))
    blocks, boots = _known(panel.turns.block), _known(panel.turns.boot)
    choices = []
    if len(blocks) >= 2:
        paired = _paired(np.stack([side.means_by(side.turns.block, blocks) for side in sides]), scale, BLOCKS)
        outside = panel.count[:, panel.turns.block == 0].sum(axis=1) > 0
        choices.append((paired.units[0] >= 2, replace(paired, partial=paired.partial | outside)))
    if len(boots) >= 2 and not (choices and choices[0][0].all()):
        unpaired = _unpaired(np.stack([side.means_by(side.turns.boot, boots) for side in sides]), scale, BOOTS)
        outside = panel.count[:, panel.turns.boot == 0].sum(axis=1) > 0
        choices.append((unpaired.units.min(axis=0) >= 2, replace(unpaired, partial=outside)))
    settled = choices and choices[-1][0].all()
    otherwise = choices.pop()[1] if settled else _from_repeats(sides, scale)
    return _first_that_holds(choices, otherwise)


def _known(codes: Ints) -> Ints:
    return np.unique(codes[codes > 0])


def _paired(means: Floats, scale: Floats, basis: int) -> Contrast:
    """`means` is config x series x unit. Only units that hold every config count."""
    missing = np.isnan(means)
    shared = np.where(missing.any(axis=0), np.nan, means)
    count, estimate, variance = moments(np.tensordot(scale, shared, 1))
    units, levels, _ = moments(shared)
    partial = (missing.any(axis=0) & ~missing.all(axis=0)).sum(axis=-1) > 0
    return Contrast(estimate, np.sqrt(variance / count), count - 1, np.full(len(count), basis), levels, units, partial)


def _unpaired(means: Floats, scale: Floats, basis: int) -> Contrast:
    units, levels, variances = moments(means)
    return _welch(levels, variances / units, units, scale, basis)


def _from_repeats(sides: Sequence[Panel], scale: Floats) -> Contrast:
    levels, uncertainties, units = [], [], []
    for side in sides:
        turns, level, _ = moments(side.mean)
        count = side.count.sum(axis=1)
        centre = np.nansum(side.mean * side.count, axis=1) / count
        squares = side.squares.sum(axis=1) + np.nansum(side.count * (side.mean - centre[:, None]) ** 2, axis=1)
        # Each boot weighs the same, so a value in a short boot weighs more.
        leverage = np.where(side.count > 0, 1 / side.count, 0).sum(axis=1) / turns**2
        levels.append(level)
        uncertainties.append(np.where(count > 1, squares / (count - 1) * leverage, np.nan))
        units.append(count)
    result = _welch(np.array(levels), np.array(uncertainties), np.array(units), scale, REPEATS)
    return replace(result, basis=np.where(result.units.min(axis=0) >= 2, REPEATS, SINGLE))


def _welch(levels: Floats, uncertainties: Floats, units: Floats, scale: Floats, basis: int) -> Contrast:
    parts = uncertainties * scale[:, None] ** 2
    variance = parts.sum(axis=0)
    satterthwaite = variance**2 / (parts**2 / (units - 1)).sum(axis=0)
    # Welch's own formula is too generous when the smaller side is very small.
    freedom = np.where(np.ptp(units, axis=0) == 0, satterthwaite, units.min(axis=0) - 1)
    count = len(variance)
    return Contrast(
        scale @ levels,
        np.sqrt(variance),
        freedom,
        np.full(count, basis),
        levels,
        units,
        np.zeros(count, bool),
    )


def _first_that_holds(choices: Sequence[tuple[Bools, Contrast]], otherwise: Contrast) -> Contrast:
    chosen = {field.name: getattr(otherwise, field.name) for field in fields(Contrast)}
    for holds, choice in reversed(choices):
        if holds.any():
            chosen = {name: np.where(holds, getattr(choice, name), rest) for name, rest in chosen.items()}
    return Contrast(**chosen)
