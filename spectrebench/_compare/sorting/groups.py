"""The groups within which configs are compared, each with its series and its panel."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from spectrebench._compare.sorting.samples import SampleIndex, SampleInfo, find_samples
from spectrebench._compare.sorting.series import GroupKey, Pooling, Series, find_series
from spectrebench._model.arrays import Bools, Floats, Ints, renumber
from spectrebench._model.experiment_record import read_experiment_record
from spectrebench._model.labels import ENTRY_RATES
from spectrebench._model.words import joined
from spectrebench._stats import sequential
from spectrebench._stats.panel import Panel, moments, tally

_AS_USUAL = Pooling()


@dataclass(frozen=True)
class Values:
    """Single measurements, as parallel arrays."""

    #: Each one's position in the frame.
    row: Ints
    #: The logarithm of its performance: higher is better, also for a time. Not finite where there is none.
    log_performance: Floats
    #: Whether the frame holds no value there, as after a failure.
    missing: Bools
    series: Ints
    sample: Ints

    def __getitem__(self, chosen: Ints | Bools) -> "Values":
        return Values(
            self.row[chosen],
            self.log_performance[chosen],
            self.missing[chosen],
            self.series[chosen],
            self.sample[chosen],
        )


@dataclass(frozen=True, eq=False)
class Group:
    """All measurements of one host and device, or of whatever else the user groups by."""

    key: GroupKey
    frame: pd.DataFrame
    series: list[Series]
    values: Values
    panel: Panel
    #: For each of the panel's samples: what it is, and when it began and ended.
    samples: list[SampleInfo]
    began: Floats
    ended: Floats
    #: The columns and parameters that are meant to differ between configs.
    vary: frozenset[str]

    @property
    def label(self) -> str:
        return joined(*self.key)

    @cached_property
    def primary(self) -> Bools:
        return np.array([series.primary for series in self.series])

    @cached_property
    def config_names(self) -> dict[int, str]:
        return {
            code: str(one.config) for code, one in zip(self.panel.samples.config.tolist(), self.samples, strict=True)
        }

    @cached_property
    def _failures(self) -> Floats:
        missing = self.values[self.values.missing]
        return tally(missing.series * len(self.samples) + missing.sample, (len(self.series), len(self.samples)))

    @property
    def mostly_failed(self) -> Bools:
        """Series x sample: whether so many repeats failed that the others are not believed."""
        return _are_mostly_failed(self._failures[..., None], self.panel.count[..., None])

    def mostly_failed_under(self, config: int) -> list[int]:
        """The series in which the same holds for all of a config's samples together."""
        if not self.values.missing.any():
            return []
        own = self.panel.samples.config == config
        return list(np.flatnonzero(_are_mostly_failed(self._failures[:, own], self.panel.count[:, own])).tolist())

    @cached_property
    def not_positive(self) -> Bools:
        """Series x sample: whether it has a value with no logarithm."""
        return self._cells_with(~np.isfinite(self.values.log_performance) & ~self.values.missing)

    @cached_property
    def attempted(self) -> Bools:
        """Series x sample: whether it has a row at all, usable or not."""
        return (self.panel.count > 0) | self.not_positive | self._cells_with(self.values.missing)

    def _cells_with(self, flags: Bools) -> Bools:
        cells = self.values.series[flags] * len(self.samples) + self.values.sample[flags]
        return tally(cells, (len(self.series), len(self.samples))) > 0

    def attempted_by(self, config: int) -> Bools:
        """The series that a config has rows of."""
        return self._in_any_sample(self.attempted, config)

    def not_positive_under(self, config: int) -> Bools:
        """The series in which a config has a value with no logarithm."""
        return self._in_any_sample(self.not_positive, config)

    def usable_under(self, config: int) -> Bools:
        """The series in which a config has values, and all of them have a logarithm."""
        return self._in_any_sample(self.panel.count > 0, config) & ~self.not_positive_under(config)

    def _in_any_sample(self, cells: Bools, config: int) -> Bools:
        return np.asarray(cells[:, self.panel.samples.config == config].any(axis=1))

    def label_means(self, label: str, config: int) -> Floats:
        """Each series' mean of a numeric label under a config, over the values that have it. NaN where none has."""
        if label not in self.frame.columns:
            return np.full(len(self.series), np.nan)
        own = self.values[(self.panel.samples.config == config)[self.values.sample]]
        numbers = pd.to_numeric(self.frame[label].take(own.row), errors="coerce").to_numpy(float, na_value=np.nan)
        series = own.series[~np.isnan(numbers)]
        with np.errstate(invalid="ignore"):
            totals = np.bincount(series, numbers[~np.isnan(numbers)], len(self.series))
            return np.asarray(totals / np.bincount(series, minlength=len(self.series)), np.float64)

    def entry_rates(self, config: int) -> Floats:
        """Each series' kernel entries for each CPU-second under a config: the mean of those that were counted."""
        return np.asarray(np.sum([self.label_means(label, config) for label in ENTRY_RATES], axis=0))

    @cached_property
    def leftovers(self) -> dict[int, set[str]]:
        """For each config, what kexec carried into any of its boots."""
        found = defaultdict(set)
        for sample, config in zip(self.samples, self.panel.samples.config.tolist(), strict=True):
            if sample.kexec_leftover:
                found[config].add(str(sample.kexec_leftover))
        return found

    def has_leftover(self, configs: Iterable[int]) -> bool:
        return any(config in self.leftovers for config in configs)

    @cached_property
    def alpha_share(self) -> float:
        """The part of the error rate that an experiment's other looks leave for this analysis."""
        blocks: dict[object, set[object]] = defaultdict(set)
        looks: dict[object, sequential.Looks] = {}
        for sample in self.samples:
            study = read_experiment_record(sample.study)
            blocks[study.id, sample.host].add(sample.block)
            # Raising `blocks` stores a new rule with the new blocks. The one that reaches furthest holds.
            earlier = looks.get((study.id, sample.host), {})
            looks[study.id, sample.host] = max(earlier, study.looks, key=lambda rule: max(rule, default=0))
        return min(sequential.alpha_share(looks[study], len(blocks[study])) for study in blocks)


@np.errstate(invalid="ignore")
def _are_mostly_failed(failures: Floats, successes: Floats) -> Bools:
    """Half or more along the last axis, with each sample weighing the same. One failure alone is bad luck."""
    return np.asarray((moments(failures / (failures + successes))[1] >= 0.5) & (failures.sum(axis=-1) > 1))


def find_groups(frame: pd.DataFrame, by: Sequence[str], pooling: Pooling = _AS_USUAL) -> list[Group]:
    """Split complete measurements by the columns `by`."""
    all_series, membership = find_series(frame, by, pooling)
    samples = find_samples(frame)
    raw = frame["value"].to_numpy(float)
    with np.errstate(invalid="ignore", divide="ignore"):
        log_performance = np.log(raw)
    np.negative(log_performance, out=log_performance, where=~frame["higher_is_better"].to_numpy(bool))
    # Most often each row is in one series, and then a slice spares a copy.
    rows = slice(None) if len(membership.row) == len(frame) else membership.row
    values = Values(
        membership.row, log_performance[rows], np.isnan(raw)[rows], membership.series, samples.sample_of_row[rows]
    )

    members = [list(series) for _, series in itertools.groupby(all_series, key=lambda series: series.group)]
    if len(members) == 1:
        return [_group(frame, all_series, values, samples, np.arange(len(samples.info)), pooling.vary)]
    sizes = np.array([len(series) for series in members])
    group_of_row = np.repeat(np.arange(len(members), dtype=np.int32), sizes)[values.series]
    boundaries = np.bincount(group_of_row).cumsum()[:-1]
    rows_of_groups = np.split(group_of_row.argsort(kind="stable"), boundaries)
    groups = []
    for series, first_series, positions in zip(members, sizes.cumsum() - sizes, rows_of_groups, strict=True):
        part = values[positions]
        sample, first_values = renumber(part.sample)
        renumbered = replace(part, series=part.series - first_series, sample=sample)
        groups.append(_group(frame, series, renumbered, samples, part.sample[first_values], pooling.vary))
    return groups


def _group(
    frame: pd.DataFrame, series: list[Series], values: Values, index: SampleIndex, samples: Ints, vary: frozenset[str]
) -> Group:
    return Group(
        key=series[0].group,
        frame=frame,
        series=series,
        values=values,
        panel=Panel.build(values.log_performance, values.series, values.sample, len(series), index.codes[samples]),
        samples=[index.info[sample] for sample in samples],
        began=index.began[samples],
        ended=index.ended[samples],
        vary=vary,
    )
