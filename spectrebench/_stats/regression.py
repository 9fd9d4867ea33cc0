"""Least squares over the boots of many configs, and Fieller's interval for a ratio of two effects."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc, stdtrit

from spectrebench._model.arrays import Floats, Ints
from spectrebench._model.verdicts import Basis
from spectrebench._stats.panel import Panel, known


@dataclass(frozen=True)
class Observations:
    """One series' mean in each independent unit: a config in one block, boot or host."""

    values: Floats
    config: Ints
    #: The block or host that some units share, which is fitted too. 0 where there is none.
    stratum: Ints
    basis: Basis


@dataclass(frozen=True)
class Fit:
    """A linear model's coefficients, with their covariance."""

    coefficients: Floats
    covariance: Floats
    residual_sum_of_squares: float
    df: int
    #: Projects a contrast onto what the data can estimate.
    _row_space: Floats

    def can_estimate(self, contrast: Floats) -> bool:
        padded = np.pad(contrast, (0, len(self._row_space) - len(contrast)))
        return bool(np.allclose(self._row_space @ padded, padded, atol=1e-6))


def observations(panel: Panel, series: int, configs: list[int]) -> Observations:
    """Reduce a series' samples to independent units."""
    chosen = np.isin(panel.samples.config, configs) & (panel.count[series] > 0)
    samples, means = panel.samples[chosen], panel.mean[series, chosen]
    if len(known(samples.host)) > 1:
        unit, stratum, basis = samples.host, samples.host, Basis.HOSTS
    elif _blocks_are_units(samples.config, samples.block, samples.boot):
        unit, stratum, basis = samples.block, samples.block, Basis.BLOCKS
    else:
        unit, stratum, basis = samples.boot, np.zeros_like(samples.boot), Basis.BOOTS
    keys = np.column_stack([samples.config, unit])
    _, first, position = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    values = np.bincount(position.ravel(), means) / np.bincount(position.ravel())
    return Observations(values, samples.config[first], stratum[first], basis)


def _blocks_are_units(config: Ints, block: Ints, boot: Ints) -> bool:
    """Not where a config's own boot spans several blocks, since those share its luck."""
    if len(known(block)) < 2 or not block.all():
        return False
    return not any(
        len(np.unique(block[boot == code])) > 1 and len(np.unique(config[boot == code])) < len(np.unique(config))
        for code in known(boot)
    )


def fit(data: Observations, predictors: Floats) -> Fit:
    """Ordinary least squares on `predictors`, which has a row for each unit, and a mean for each stratum."""
    strata = data.stratum[:, None] == np.unique(data.stratum)
    model = np.column_stack([predictors, strata]).astype(float)
    inverse = np.linalg.pinv(model, rcond=1e-10)
    coefficients = inverse @ data.values
    residual_sum_of_squares = float(((data.values - model @ coefficients) ** 2).sum())
    df = len(data.values) - int(np.linalg.matrix_rank(model))
    variance = residual_sum_of_squares / df if df else math.nan
    count = predictors.shape[1]
    covariance = variance * (inverse @ inverse.T)[:count, :count]
    return Fit(coefficients[:count], covariance, residual_sum_of_squares, df, inverse @ model)


def lack_of_fit(simple: Fit, full: Fit) -> float:
    """The F-test's p-value that a model explains as much as a fuller one. NaN where it cannot be tested."""
    extra_df = simple.df - full.df
    if extra_df < 1 or full.df < 1 or full.residual_sum_of_squares <= 0:
        return math.nan
    extra = max(simple.residual_sum_of_squares - full.residual_sum_of_squares, 0) / extra_df
    return float(fdtrc(extra_df, full.df, extra / (full.residual_sum_of_squares / full.df)))


def fieller(estimates: Floats, covariance: Floats, df: float, alpha: float) -> tuple[float, float]:
    """The interval for the first estimate over the second. NaN where the second may be 0."""
    part, whole = estimates
    critical = stdtrit(df, 1 - alpha / 2) ** 2
    quadratic = whole**2 - critical * covariance[1, 1]
    linear = part * whole - critical * covariance[0, 1]
    constant = part**2 - critical * covariance[0, 0]
    if not quadratic > 0:
        return math.nan, math.nan
    half_width = math.sqrt(max(linear**2 - quadratic * constant, 0))
    return (linear - half_width) / quadratic, (linear + half_width) / quadratic
