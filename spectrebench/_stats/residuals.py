"""Outliers and trends among values that should be alike."""

import numpy as np
from scipy.special import stdtrit

from spectrebench._model.arrays import Floats, Ints

# The chance of a false flag among all the values, and the least that is worth a flag.
_FALSE_FLAGS = 0.01
_NOTABLE = 0.03


class Residuals:
    """Values less the mean of their cell. A pool is a set of whole cells that share one spread."""

    def __init__(self, values: Floats, cell: Ints) -> None:
        self._cell = cell
        self._sizes = np.bincount(cell)
        self._residual = self._centred(values)
        self._squared = self._residual**2

    def _centred(self, values: Floats) -> Floats:
        means: Floats = np.bincount(self._cell, values) / self._sizes.clip(min=1)
        return values - means[self._cell]

    def _by_pool(self, per_cell: Floats | Ints, pool_of_cell: Ints) -> Floats:
        return np.asarray(np.bincount(pool_of_cell[: len(per_cell)], per_cell), np.float64)

    def _df(self, pool_of_cell: Ints) -> Floats:
        """Each pool's degrees of freedom, with one spent on the thing that is tested."""
        return self._by_pool((self._sizes - 1).clip(min=0), pool_of_cell) - 1

    def _sum(self, per_value: Floats, pool_of_cell: Ints) -> Floats:
        return self._by_pool(np.bincount(self._cell, per_value), pool_of_cell)

    def outliers(self, pool_of_cell: Ints) -> Ints:
        """Positions whose residual is extreme against the spread of the rest of their pool."""
        suspects = np.flatnonzero(self._squared > _NOTABLE**2)
        suspects = suspects[self._sizes[self._cell[suspects]] > 2]
        cells = self._cell[suspects]
        explained = self._squared[suspects] / (1 - 1 / self._sizes[cells])
        df, pools = self._df(pool_of_cell), pool_of_cell[cells]
        critical = _critical_f(df, len(self._cell))
        rest = self._sum(self._squared, pool_of_cell)[pools] - explained
        return suspects[(df[pools] >= 2) & (explained * df[pools] > critical[pools] * rest)]

    @np.errstate(invalid="ignore", divide="ignore")
    def drifting(self, order: Floats, pool_of_cell: Ints) -> Ints:
        """The pools in which values follow `order` within their cells."""
        if np.isnan(order).any():
            return np.zeros(0, np.int64)
        step, df = self._centred(order), self._df(pool_of_cell)
        explained = self._sum(step * self._residual, pool_of_cell) ** 2 / self._sum(step**2, pool_of_cell)
        rest = self._sum(self._squared, pool_of_cell) - explained
        significant = explained * df > _critical_f(df, len(df)) * rest
        # Evenly spaced steps span the square root of 12 standard deviations.
        extent = np.sqrt(12 * explained / self._by_pool(self._sizes, pool_of_cell))
        return np.flatnonzero(significant & (df >= 2) & (extent > _NOTABLE))


def _critical_f(df: Floats, tests: int) -> Floats:
    distinct, position = np.unique(df.clip(min=1), return_inverse=True)
    return np.asarray(stdtrit(distinct, _FALSE_FLAGS / 2 / tests)[position] ** 2)
