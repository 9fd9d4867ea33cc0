"""Outliers and drift among the primary values. They are flagged, and never dropped."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from spectrebench._frames import Floats, Ints
from spectrebench._stats.groups import Group
from spectrebench._text import listing

# The chance of a false flag in a whole group, and the least that is worth a flag.
_FALSE_FLAGS = 0.01
_NOTABLE = 0.03


def noise_warnings(group: Group) -> Iterator[str]:
    panel, turns = group.panel, group.panel.turns
    primary = np.array([series.primary for series in group.series])
    chosen = primary[group.series_of] & np.isfinite(group.values)
    if not chosen.any():
        return
    subset = slice(None) if chosen.all() else chosen
    series, turn = group.series_of[subset], group.turn_of[subset]
    side = np.unique(turns.config * (turns.host.max() + 1) + turns.host, return_inverse=True)[1]
    repeats = _Residuals(group.values[subset], series * len(turns) + turn)
    mean_series, mean_turn = np.nonzero((panel.count > 0) & primary[:, None])
    means = _Residuals(panel.mean[mean_series, mean_turn], mean_series * (side.max() + 1) + side[mean_turn])

    far_values, far_means = repeats.outliers(series * (side.max() + 1) + side[turn]), means.outliers(means.cell)
    places = np.concatenate([series[far_values], mean_series[far_means]])
    if places.size:
        where = group.turn_names(np.concatenate([turn[far_values], mean_turn[far_means]]))
        named = (f"{group.series[place].label} ({name})" for place, name in zip(places, where, strict=True))
        yield f"Outliers, which are kept: {listing(named, 3)}. Something else may have run at the time."

    trends = {
        "from repeat to repeat": repeats.drifting(_numbers(group.frame, "repeat", group.rows[subset]), series),
        "from boot to boot": means.drifting(_numbers(group.frame, "time", group.turn_rows)[mean_turn], mean_series),
    }
    for span, drifting in trends.items():
        if drifting.size:
            yield (
                f"Values drift {span} in {listing((group.series[place].label for place in drifting), 3)}. Heat, a "
                "filling cache or a short warm-up can do that. An experiment's random order keeps drift from "
                "favouring one config."
            )


def _numbers(frame: pd.DataFrame, column: str, rows: Ints) -> Floats:
    if column not in frame:
        return np.full(len(rows), np.nan)
    cells = frame[column].take(rows)
    if column == "time":
        moments = pd.to_datetime(cells, errors="coerce", utc=True, format="ISO8601")
        return np.asarray((moments - moments.min()).dt.total_seconds(), np.float64)
    return pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)


class _Residuals:
    """Values less the mean of their cell. A pool is a set of whole cells that share one spread."""

    def __init__(self, values: Floats, cell: Ints) -> None:
        self.cell = cell
        self._sizes = np.bincount(cell)
        self._residual = self._centred(values)
        self._squared = self._residual**2

    def _centred(self, values: Floats) -> Floats:
        means: Floats = np.bincount(self.cell, values) / self._sizes.clip(min=1)
        return values - means[self.cell]

    def _freedom(self, pool: Ints) -> Floats:
        """Each pool's degrees of freedom, with one spent on the thing that is tested."""
        pool_of_cell = np.zeros(len(self._sizes), np.int64)
        pool_of_cell[self.cell] = pool
        return np.asarray(np.bincount(pool_of_cell, (self._sizes - 1).clip(min=0)) - 1, np.float64)

    def outliers(self, pool: Ints) -> Ints:
        """Positions whose residual is extreme against the spread of the rest of their pool."""
        suspects = np.flatnonzero(self._squared > _NOTABLE**2)
        suspects = suspects[self._sizes[self.cell[suspects]] > 2]
        own = self._squared[suspects] / (1 - 1 / self._sizes[self.cell[suspects]])
        freedom, pools = self._freedom(pool), pool[suspects]
        limit = stdtrit(freedom.clip(min=1), _FALSE_FLAGS / 2 / len(pool)) ** 2
        rest = np.bincount(pool, self._squared)[pools] - own
        return suspects[(freedom[pools] >= 2) & (own * freedom[pools] > limit[pools] * rest)]

    @np.errstate(invalid="ignore", divide="ignore")
    def drifting(self, order: Floats, pool: Ints) -> Ints:
        """The pools in which values follow `order` within their cells."""
        if np.isnan(order).any():
            return np.zeros(0, np.int64)
        step, freedom = self._centred(order), self._freedom(pool)
        explained = np.bincount(pool, step * self._residual) ** 2 / np.bincount(pool, step**2)
        limit = stdtrit(freedom.clip(min=1), _FALSE_FLAGS / 2 / len(freedom)) ** 2
        significant = explained * freedom > limit * (np.bincount(pool, self._squared) - explained)
        # Evenly spaced steps span the square root of 12 standard deviations.
        extent = np.sqrt(12 * explained / np.bincount(pool))
        return np.flatnonzero(significant & (freedom >= 2) & (extent > _NOTABLE))
