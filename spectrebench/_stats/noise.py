"""Outliers and drift among the primary values. They are flagged, and never dropped."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from spectrebench._schema import Floats, Ints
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
    values, series, turn = group.values[chosen], group.series_of[chosen], group.turn_of[chosen]
    cell = series * len(turns) + turn
    means = np.nonzero((panel.count > 0) & primary[:, None])
    side = np.unique(turns.config * (turns.host.max() + 1) + turns.host, return_inverse=True)[1]
    mean_cell = means[0] * (side.max() + 1) + side[means[1]]

    far_values = _outliers(values, cell, series * (side.max() + 1) + side[turn])
    far_means = _outliers(panel.mean[means], mean_cell, mean_cell)
    places = np.concatenate([series[far_values], means[0][far_means]])
    if places.size:
        where = group.turn_names(np.concatenate([turn[far_values], means[1][far_means]]))
        named = (f"{group.series[place].label} ({name})" for place, name in zip(places, where, strict=True))
        yield f"Outliers, which are kept: {listing(named, 3)}. Something else may have run at the time."

    trends = {
        "from repeat to repeat": (values, _numbers(group.frame, "repeat", group.rows[chosen]), cell, series),
        "from boot to boot": (
            panel.mean[means],
            _numbers(group.frame, "time", group.turn_rows)[means[1]],
            mean_cell,
            means[0],
        ),
    }
    for span, trend in trends.items():
        if drifting := [group.series[place].label for place in _drifting(*trend)]:
            yield (
                f"Values drift {span} in {listing(drifting, 3)}. Heat, a filling cache or a short warm-up can "
                "do that. An experiment's random order keeps drift from favouring one config."
            )


def _numbers(frame: pd.DataFrame, column: str, rows: Ints) -> Floats:
    if column not in frame:
        return np.full(len(rows), np.nan)
    cells = frame[column].take(rows)
    if column == "time":
        moments = pd.to_datetime(cells, errors="coerce", utc=True, format="ISO8601")
        return np.asarray((moments - moments.min()).dt.total_seconds(), np.float64)
    return pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)


def _centred(values: Floats, cell: Ints) -> tuple[Floats, Floats]:
    """Each value less its cell's mean, and its cell's size."""
    size = np.bincount(cell)[cell].astype(float)
    return values - np.bincount(cell, values)[cell] / size, size


@np.errstate(invalid="ignore", divide="ignore")
def _outliers(values: Floats, cell: Ints, pool: Ints) -> Ints:
    """Positions whose residual is extreme against the spread of the rest of their pool."""
    residual, size = _centred(values, cell)
    freedom = np.round(np.bincount(pool, 1 - 1 / size)) - 1
    squares = np.bincount(pool, residual**2)
    limit = stdtrit(freedom.clip(min=1), _FALSE_FLAGS / 2 / len(values)) ** 2
    suspects = np.flatnonzero((np.abs(residual) > _NOTABLE) & (size > 2))
    own = residual[suspects] ** 2 / (1 - 1 / size[suspects])
    pools = pool[suspects]
    return suspects[(freedom[pools] >= 2) & (own * freedom[pools] > limit[pools] * (squares[pools] - own))]


@np.errstate(invalid="ignore", divide="ignore")
def _drifting(values: Floats, order: Floats, cell: Ints, pool: Ints) -> Ints:
    """The pools in which values follow `order` within their cells."""
    if np.isnan(order).any():
        return np.zeros(0, np.int64)
    (residual, size), (step, _) = _centred(values, cell), _centred(order, cell)
    spread, joint = np.bincount(pool, step**2), np.bincount(pool, step * residual)
    freedom = np.round(np.bincount(pool, 1 - 1 / size)) - 1
    explained = joint**2 / spread
    limit = stdtrit(freedom.clip(min=1), _FALSE_FLAGS / 2 / len(spread)) ** 2
    significant = explained * freedom > limit * (np.bincount(pool, residual**2) - explained)
    # Evenly spaced steps span the square root of 12 standard deviations.
    extent = np.sqrt(12 * explained / np.bincount(pool))
    return np.flatnonzero(significant & (freedom >= 2) & (extent > _NOTABLE))
