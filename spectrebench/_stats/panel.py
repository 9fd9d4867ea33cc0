"""Log performance, reduced to a count, a mean and a sum of squares for each series and turn."""

from dataclasses import dataclass

import numpy as np

from spectrebench._errors import InputError
from spectrebench._frames import Bools, Floats, Ints

MAX_CELLS = 50_000_000


@dataclass(frozen=True)
class Turns:
    """A turn is one config's stay on one host, in one block and boot. Code 0 means unknown."""

    config: Ints
    host: Ints
    block: Ints
    boot: Ints

    def __len__(self) -> int:
        return len(self.config)

    def __getitem__(self, chosen: Ints | Bools) -> "Turns":
        return Turns(self.config[chosen], self.host[chosen], self.block[chosen], self.boot[chosen])


def tally(cell: Ints, shape: tuple[int, int], weights: Floats | None = None) -> Floats:
    """Counts, or sums of `weights`, for each series and turn. A cell is a flat position in `shape`."""
    if shape[0] * shape[1] > MAX_CELLS:
        raise InputError(
            f"One group has {shape[0]:,} series in {shape[1]:,} boots, over the limit of {MAX_CELLS:,} "
            "pairs. Compare a part, or add a column to `by`."
        )
    return np.bincount(cell, weights, shape[0] * shape[1]).reshape(shape).astype(float)


@dataclass(frozen=True)
class Panel:
    turns: Turns
    count: Floats
    #: NaN where the count is 0.
    mean: Floats
    squares: Floats

    @classmethod
    @np.errstate(invalid="ignore")
    def build(cls, values: Floats, series: Ints, turn: Ints, series_count: int, turns: Turns) -> "Panel":
        if not (usable := np.isfinite(values)).all():
            values, series, turn = values[usable], series[usable], turn[usable]
        shape = (series_count, len(turns))
        cell = series * len(turns) + turn
        count = tally(cell, shape)
        mean = tally(cell, shape, values) / count
        return cls(turns, count, mean, tally(cell, shape, (values - mean.ravel()[cell]) ** 2))

    def only(self, turns: Bools) -> "Panel":
        return Panel(self.turns[turns], self.count[:, turns], self.mean[:, turns], self.squares[:, turns])

    def select(self, series: Ints, turns: Ints) -> "Panel":
        cells = np.ix_(series, turns)
        return Panel(self.turns[turns], self.count[cells], self.mean[cells], self.squares[cells])

    def of(self, config: int) -> "Panel":
        return self.only(self.turns.config == config)

    @np.errstate(invalid="ignore")
    def means_by(self, labels: Ints, distinct: Ints) -> Floats:
        """The mean of the turns' means under each of the sorted, `distinct` labels."""
        means = np.full((len(self.mean), len(distinct)), np.nan)
        order = np.flatnonzero(np.isin(labels, distinct))
        order = order[labels[order].argsort()]
        if order.size:
            found, starts = np.unique(labels[order], return_index=True)
            sums = np.add.reduceat(np.nan_to_num(self.mean[:, order]), starts, axis=1)
            counts = np.add.reduceat(self.count[:, order] > 0, starts, axis=1, dtype=float)
            means[:, distinct.searchsorted(found)] = sums / counts
        return means


@np.errstate(invalid="ignore", divide="ignore")
def moments(values: Floats) -> tuple[Floats, Floats, Floats]:
    """Count, mean and sample variance along the last axis, without the NaNs."""
    count = (~np.isnan(values)).sum(axis=-1).astype(float)
    mean = np.nansum(values, axis=-1) / count
    squares = np.nansum((values - mean[..., None]) ** 2, axis=-1)
    return count, mean, np.where(count > 1, squares / (count - 1), np.nan)
