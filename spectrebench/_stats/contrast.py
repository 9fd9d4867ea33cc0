"""A weighted difference between configs, for every series at once, on the strongest basis each allows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from spectrebench._model.arrays import Bools, Floats, Ints
from spectrebench._model.verdicts import Basis
from spectrebench._stats.pairing import pair_labels
from spectrebench._stats.panel import Panel, known, moments

#: Arrays hold a basis as its position here.
BASES = tuple(Basis)
HOSTS, BLOCKS, BOOTS, REPEATS, SINGLE = range(len(BASES))

#: Each config's code, with its weight. The weights sum to 0, and the baseline comes first.
Weights = Mapping[int, float]


@dataclass(frozen=True)
class Contrast:
    """Arrays over series. `means` and `counts` have a row for each config."""

    estimate: Floats
    variance: Floats
    #: Degrees of freedom.
    df: Floats
    basis: Ints
    means: Floats
    #: How many hosts, blocks, boots or repeats were counted.
    counts: Floats
    #: Whether some values lay outside those that were counted.
    partial: Bools

    @property
    def is_testable(self) -> Bools:
        return np.asarray(self.counts.min(axis=0) >= 2)

    @property
    @np.errstate(divide="ignore")
    def size(self) -> Floats:
        """The harmonic mean of the counts: what each side would need, were the counts equal."""
        return np.asarray(len(self.counts) / (1 / self.counts).sum(axis=0))


@np.errstate(invalid="ignore", divide="ignore")
def contrast(panel: Panel, weights: Weights) -> Contrast:
    """The weighted sum of the configs' means, with its variance."""
    panel = panel.only(np.isin(panel.samples.config, list(weights)))
    hosts_ignored = _on_one_host(panel, weights)
    hosts = known(panel.samples.host)
    if len(hosts) < 2:
        return hosts_ignored
    on_each_host = [_on_one_host(panel.only(panel.samples.host == host), weights) for host in hosts]
    means = np.stack([result.means for result in on_each_host], axis=-1)
    coefficients = np.array(list(weights.values()))
    paired = _paired(means, coefficients, HOSTS)
    unpaired = _welch_on(means, coefficients, HOSTS)
    one_sided = _welch_on(np.where(np.isnan(means).any(axis=0), means, np.nan), coefficients, HOSTS)
    return _first_that_applies(
        [
            _stratified(paired, one_sided, HOSTS),
            (paired.is_testable, paired),
            (one_sided.is_testable, unpaired),
            *(
                (~np.isnan(result.estimate), replace(result, partial=result.partial | paired.partial))
                for result in on_each_host
            ),
        ],
        otherwise=hosts_ignored,
    )


def _on_one_host(panel: Panel, weights: Weights) -> Contrast:
    configs, coefficients = list(weights), np.array(list(weights.values()))
    pairs, boots = pair_labels(panel.samples, configs), panel.samples.boot
    choices = []
    if len(known(pairs)) >= 2:
        paired = _paired(panel.means_by_config(configs, pairs), coefficients, BLOCKS)
        loose_boots = np.where(pairs == 0, boots, 0)
        if loose_boots.any():
            loose = _welch_on(panel.means_by_config(configs, loose_boots), coefficients, BOOTS)
            choices.append(_stratified(paired, loose, BOOTS))
        choices.append((paired.is_testable, replace(paired, partial=paired.partial | _has_values(panel, pairs == 0))))
    if len(known(boots)) >= 2 and not (choices and choices[-1][0].all()):
        unpaired = _welch_on(panel.means_by_config(configs, boots), coefficients, BOOTS)
        choices.append((unpaired.is_testable, replace(unpaired, partial=_has_values(panel, boots == 0))))
    if choices and choices[-1][0].all():
        return _first_that_applies(choices[:-1], otherwise=choices[-1][1])
    return _first_that_applies(choices, otherwise=_from_repeats([panel.of(config) for config in configs], coefficients))


def _has_values(panel: Panel, samples: Bools) -> Bools:
    return np.asarray(panel.count[:, samples].sum(axis=1) > 0)


def _paired(means: Floats, coefficients: Floats, basis: int) -> Contrast:
    """The paired t-test. `means` is config x series x unit, and only units that hold every config count."""
    missing = np.isnan(means)
    complete = np.where(missing.any(axis=0), np.nan, means)
    count, estimate, variance = moments(np.tensordot(coefficients, complete, 1))
    counts, config_means, _ = moments(complete)
    incomplete = missing.any(axis=0) & ~missing.all(axis=0)
    return Contrast(
        estimate=estimate,
        variance=variance / count,
        df=count - 1,
        basis=np.full(len(count), basis),
        means=config_means,
        counts=counts,
        partial=np.asarray(incomplete.any(axis=-1)),
    )


def _stratified(paired: Contrast, unpaired: Contrast, basis: int) -> tuple[Bools, Contrast]:
    """Paired and unpaired evidence together, weighted by their counts, and where that is worth it.

    Unpaired units are usually the noisier, so a few of them would only spoil many pairs.
    """
    applies = paired.is_testable & unpaired.is_testable & (unpaired.size >= paired.size)
    share = paired.size / (paired.size + unpaired.size)
    parts = np.stack([share**2 * paired.variance, (1 - share) ** 2 * unpaired.variance])
    return applies, Contrast(
        estimate=share * paired.estimate + (1 - share) * unpaired.estimate,
        variance=parts.sum(axis=0),
        df=_satterthwaite(parts, np.stack([paired.df, unpaired.df])),
        basis=np.full(len(share), basis),
        means=share * paired.means + (1 - share) * unpaired.means,
        counts=paired.counts + unpaired.counts,
        partial=np.zeros(len(share), bool),
    )


def _welch_on(means: Floats, coefficients: Floats, basis: int) -> Contrast:
    counts, config_means, variances = moments(means)
    return _welch(config_means, variances / counts, counts, coefficients, basis)


def _from_repeats(sides: Sequence[Panel], coefficients: Floats) -> Contrast:
    means, variances, counts = [], [], []
    for side in sides:
        sample_count, mean, _ = moments(side.mean)
        count = side.count.sum(axis=1)
        grand_mean = np.nansum(side.mean * side.count, axis=1) / count
        between_samples = np.nansum(side.count * (side.mean - grand_mean[:, None]) ** 2, axis=1)
        variance = (side.sum_of_squares.sum(axis=1) + between_samples) / (count - 1)
        # Each boot weighs the same, so a value in a short boot weighs more.
        squared_weights = np.where(side.count > 0, 1 / side.count, 0).sum(axis=1) / sample_count**2
        means.append(mean)
        variances.append(np.where(count > 1, variance * squared_weights, np.nan))
        counts.append(count)
    result = _welch(np.array(means), np.array(variances), np.array(counts), coefficients, REPEATS)
    return replace(result, basis=np.where(result.is_testable, REPEATS, SINGLE))


def _welch(means: Floats, variances_of_means: Floats, counts: Floats, coefficients: Floats, basis: int) -> Contrast:
    """Welch's test, with two guards for unequal counts, where it trusts a small side too much."""
    squares = coefficients[:, None] ** 2
    parts = variances_of_means * squares
    pooled = (variances_of_means * counts * (counts - 1)).sum(axis=0) / (counts - 1).sum(axis=0)
    if_equally_noisy = pooled * (squares / counts).sum(axis=0)
    unequal = np.ptp(counts, axis=0) > 0
    most_df = len(counts) * (counts.min(axis=0) - 1)
    return Contrast(
        estimate=coefficients @ means,
        variance=np.where(unequal, np.maximum(parts.sum(axis=0), if_equally_noisy), parts.sum(axis=0)),
        df=np.minimum(_satterthwaite(parts, counts - 1), most_df),
        basis=np.full(means.shape[1], basis),
        means=means,
        counts=counts,
        partial=np.zeros(means.shape[1], bool),
    )


def _satterthwaite(variances: Floats, df: Floats) -> Floats:
    """The degrees of freedom of a sum of independent variance estimates."""
    return np.asarray(variances.sum(axis=0) ** 2 / (variances**2 / df).sum(axis=0))


def _first_that_applies(choices: Sequence[tuple[Bools, Contrast]], otherwise: Contrast) -> Contrast:
    """For each series, the first contrast whose condition holds."""
    chosen = {field.name: getattr(otherwise, field.name) for field in fields(Contrast)}
    for applies, choice in reversed(choices):
        if applies.any():
            chosen = {name: np.where(applies, getattr(choice, name), rest) for name, rest in chosen.items()}
    return Contrast(**chosen)
