"""Log performance, reduced to a count, a mean and a sum of squares for each series and sample."""

from dataclasses import dataclass

import numpy as np

from spectrebench._model.arrays import Bools, Floats, Ints
from spectrebench._model.errors import InputError

MAX_CELLS = 50_000_000


@dataclass(frozen=True)
class Samples:
    """A sample is all that one config gave on one host, in one block and boot. Code 0 means unknown.

    Two configs have the same `boot` code only where they really shared a boot.
    """

    config: Ints
    host: Ints
    block: Ints
    boot: Ints

    def __len__(self) -> int:
        return len(self.config)

    def __getitem__(self, chosen: Ints | Bools) -> "Samples":
        return Samples(self.config[chosen], self.host[chosen], self.block[chosen], self.boot[chosen])


def known(codes: Ints) -> Ints:
    """The distinct codes, sorted, without the one for unknown."""
    return np.unique(codes[codes > 0])


def tally(cell: Ints, shape: tuple[int, int], weights: Floats | None = None) -> Floats:
    """Counts, or sums of `weights`, for each series and sample. A cell is a flat position in `shape`."""
    if shape[0] * shape[1] > MAX_CELLS:
        raise InputError(
            f"One group has {shape[0]:,} series in {shape[1]:,} boots, over the limit of {MAX_CELLS:,} "
            "pairs. Compare a part, or add a column to `by`."
        )
    return np.bincount(cell, weights, shape[0] * shape[1]).reshape(shape).astype(float)


@dataclass(frozen=True)
class Panel:
    """Arrays of series x sample."""

    samples: Samples
    count: Floats
    #: NaN where the count is 0.
    mean: Floats
    sum_of_squares: Floats

    @classmethod
    @np.errstate(invalid="ignore")
    def build(cls, values: Floats, series: Ints, sample: Ints, series_count: int, samples: Samples) -> "Panel":
        """From single values, each with its series and sample. Values that are not finite are left out."""
        if not (usable := np.isfinite(values)).all():
            values, series, sample = values[usable], series[usable], sample[usable]
        shape = (series_count, len(samples))
        cell = series * len(samples)
        cell += sample
        count = tally(cell, shape)
        mean = tally(cell, shape, values) / count
        deviation = mean.ravel()[cell]
        deviation -= values
        deviation *= deviation
        return cls(samples, count, mean, tally(cell, shape, deviation))

    def only(self, samples: Bools) -> "Panel":
        return Panel(
            self.samples[samples], self.count[:, samples], self.mean[:, samples], self.sum_of_squares[:, samples]
        )

    def select(self, series: Ints, samples: Ints) -> "Panel":
        cells = np.ix_(series, samples)
        return Panel(self.samples[samples], self.count[cells], self.mean[cells], self.sum_of_squares[cells])

    def of(self, config: int) -> "Panel":
        return self.only(self.samples.config == config)

    @np.errstate(invalid="ignore")
    def means_by(self, labels: Ints, wanted: Ints) -> Floats:
        """Series x label: the mean of the samples' means under each of the sorted, `wanted` labels."""
        means = np.full((len(self.mean), len(wanted)), np.nan)
        order = np.flatnonzero(np.isin(labels, wanted))
        order = order[labels[order].argsort()]
        if order.size:
            found, starts = np.unique(labels[order], return_index=True)
            sums = np.add.reduceat(np.nan_to_num(self.mean[:, order]), starts, axis=1)
            counts = np.add.reduceat(self.count[:, order] > 0, starts, axis=1, dtype=float)
            means[:, wanted.searchsorted(found)] = sums / counts
        return means

    def means_by_config(self, configs: list[int], labels: Ints) -> Floats:
        """Config x series x label: `means_by` for each config, over all known labels."""
        wanted = known(labels)
        return np.stack(
            [self.means_by(np.where(self.samples.config == config, labels, 0), wanted) for config in configs]
        )


@np.errstate(invalid="ignore", divide="ignore")
def moments(values: Floats) -> tuple[Floats, Floats, Floats]:
    """Count, mean and sample variance along the last axis, without the NaNs."""
    count = (~np.isnan(values)).sum(axis=-1).astype(float)
    mean = np.nansum(values, axis=-1) / count
    squares = np.nansum((values - mean[..., None]) ** 2, axis=-1)
    return count, mean, np.where(count > 1, squares / (count - 1), np.nan)
