"""The geometric mean over workloads. It is taken within each boot first, so that shared luck counts once."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from spectrebench._compare.judging.limits import Limit, limits_of
from spectrebench._compare.sorting.descriptions import EMULATED
from spectrebench._compare.sorting.groups import Group
from spectrebench._model.arrays import Bools, Floats, Ints, renumber
from spectrebench._model.frames import cells_at, factorize
from spectrebench._model.words import joined, listing
from spectrebench._stats.borrowing import borrow_strength
from spectrebench._stats.contrast import REPEATS, Contrast, Weights, contrast
from spectrebench._stats.panel import Panel, Samples

_PATTERNS_TRIED = 64
_NO_LIMIT = Limit()


@dataclass(frozen=True)
class GeometricMean:
    """A contrast of the geometric mean of some series."""

    #: Its suites, where they are known or tell it from another.
    name: str | None
    #: Indices into the group's series.
    members: Ints
    contrast: Contrast
    #: One series: the mean of the members in each sample that has them all.
    panel: Panel
    #: The workloads, boots and repeats that had gaps.
    left_out: list[str]
    limit: Limit = _NO_LIMIT


@dataclass
class _SuiteSet:
    """Suites that ran in mostly the same samples."""

    samples: Bools
    setup: str
    members: list[int] = field(default_factory=list)


def geometric_means(group: Group, weights: Weights, among: Bools | bool = True) -> Iterator[GeometricMean]:
    """A geometric mean for each set of suites that ran in the same boots. Controls and secondary metrics stay out."""
    eligible = np.array([series.primary and not series.control for series in group.series]) & among
    for config in weights:
        eligible &= group.usable_under(config)
    compared = np.isin(group.panel.samples.config, list(weights))
    suite_sets = _suite_sets(group, np.flatnonzero(eligible), compared)
    limits = limits_of(group, weights)
    for suites in suite_sets:
        # What gets no verdict by itself stays out of the mean, unless that would leave nothing to say so of.
        members = [member for member in suites.members if not limits[member].bar] or suites.members
        mean = _geometric_mean(group, np.array(sorted(members)), weights)
        kept = [group.series[member] for member in mean.members.tolist()]
        if len(suite_sets) > 1 or all(series.values("suite") for series in kept):
            names = [listing(series.values("suite")) or series.workload for series in kept]
            mean = replace(mean, name=listing(names, 4) + (f" ({suites.setup})" if suites.setup else ""))
        barred = [group.series[member].label for member in sorted(set(suites.members) - set(members))]
        limit = Limit.of_all([limits[member] for member in mean.members.tolist()])
        yield replace(mean, left_out=[*barred, *mean.left_out], limit=limit)


def _suite_sets(group: Group, eligible: Ints, compared: Bools) -> list[_SuiteSet]:
    suites: dict[tuple[str, str], list[int]] = defaultdict(list)
    for index in eligible.tolist():
        series = group.series[index]
        suite = listing(series.values("suite"))
        # Variants of a suite are that suite run in another way. Variants in a bare table are its tests.
        variant = joined(
            series.setup_variant if suite or EMULATED in series.setup_variant else "", series.state_variant
        )
        suites[suite or series.workload, variant].append(index)
    sets: list[_SuiteSet] = []
    for (_, setup), members in suites.items():
        samples = group.attempted[members].any(axis=0) & compared
        alike = (other for other in sets if other.setup == setup and _mostly_overlap(other.samples, samples))
        if (chosen := next(alike, None)) is None:
            chosen = _SuiteSet(samples, setup)
            sets.append(chosen)
        chosen.members += members
    return sets


def _mostly_overlap(one: Bools, other: Bools) -> bool:
    return bool(2 * np.count_nonzero(one & other) > np.count_nonzero(one | other))


def _geometric_mean(group: Group, members: Ints, weights: Weights) -> GeometricMean:
    samples = np.flatnonzero(group.attempted[members].any(axis=0))
    panel = group.panel.select(members, samples)
    unit_of_sample, first_samples = _units(panel)
    means = panel.means_by(unit_of_sample, np.arange(len(first_samples)))
    unit_config = panel.samples.config[first_samples]
    compared = np.isin(unit_config, list(weights))

    kept = _workloads_to_keep(~np.isnan(means[:, compared]), unit_config[compared], weights)
    complete = ~np.isnan(means[kept]).any(axis=0)
    left_out = [group.series[index].label for index in members[~kept]]
    left_out += [group.samples[sample].name for sample in samples[first_samples[compared & ~complete]]]

    # The other configs stay in the panel, so that their noise can be borrowed.
    averaged = _single_series(means[np.ix_(kept, complete)].mean(axis=0), first_samples[complete], panel.samples)
    result = borrow_strength(averaged, weights, contrast(averaged, weights), family=np.zeros(1, np.int64))
    counted = (compared & complete)[unit_of_sample]
    if result.basis[0] >= REPEATS and counted.any():
        result, incomplete_repeats = _from_repeats(group, members[kept], samples[counted], weights)
        left_out += incomplete_repeats
    return GeometricMean(None, members[kept], result, averaged, left_out)


def _units(panel: Panel) -> tuple[Ints, Ints]:
    """Each sample is a unit. But a config's part of a block is still one, if it was resumed in a second boot."""
    samples = panel.samples
    stands_alone = (samples.block == 0) | panel.count.all()
    serial = np.where(stands_alone, np.arange(len(samples)), -1)
    keys = np.column_stack([samples.config, samples.host, samples.block, serial])
    return renumber(np.unique(keys, axis=0, return_inverse=True)[1].ravel())


def _single_series(values: Floats, sample_of_value: Ints, samples: Samples) -> Panel:
    return Panel.build(values, np.zeros(len(values), np.int64), sample_of_value, 1, samples)


def _workloads_to_keep(present: Bools, unit_config: Ints, weights: Weights) -> Bools:
    """The workloads that keep the most values with no gap, since a gap would shift a unit's mean.

    `present` is workload x unit. A unit that lacks a kept workload is left out.
    """
    everything = np.ones(len(present), bool)
    if present.all():
        return everything

    def merit(workloads: Bools) -> tuple[int, int, int]:
        complete = present[workloads].all(axis=0) & workloads.any()
        smallest_side = min(np.count_nonzero(complete & (unit_config == config)) for config in weights)
        values_kept = np.count_nonzero(workloads) * np.count_nonzero(complete)
        return min(int(smallest_side), 2), int(values_kept), int(np.count_nonzero(workloads))

    patterns, uses = np.unique(present, axis=1, return_counts=True)
    commonest = patterns[:, np.argsort(-uses, kind="stable")[:_PATTERNS_TRIED]].T
    never_missing = present.min(axis=1)
    only_the_fullest = np.arange(len(present)) == present.sum(axis=1).argmax()
    return max([everything, never_missing, *commonest, only_the_fullest], key=merit)


def _from_repeats(group: Group, members: Ints, samples: Ints, weights: Weights) -> tuple[Contrast, list[str]]:
    """The contrast of a geometric mean, from repeats.

    With one boot a side, average within each repeat. Also returns the repeats that had gaps.
    """
    values = group.values
    values = values[np.isin(values.series, members) & np.isin(values.sample, samples)]
    values = values[np.isfinite(values.log_performance)]
    series = members.searchsorted(values.series)
    for columns in (["run", "repeat"], ["repeat"]):
        repeat = values.sample
        for codes, cells in (factorize(group.frame, column) for column in columns):
            repeat, first = renumber(repeat * len(cells) + codes[values.row])
        repeats = group.panel.samples[values.sample[first]]
        panel = Panel.build(values.log_performance, series, repeat, len(members), repeats)
        complete = panel.count.min(axis=0) > 0
        two_a_side = all(np.count_nonzero(complete & (repeats.config == config)) >= 2 for config in weights)
        if two_a_side and panel.count.max() == 1 and complete.mean() >= 0.5:
            means = panel.mean[:, complete].mean(axis=0)
            result = contrast(_single_series(means, values.sample[first][complete], group.panel.samples), weights)
            rows = values.row[first[~complete]]
            gaps = zip(cells_at(group.frame, "repeat", rows), cells_at(group.frame, "config", rows), strict=True)
            return result, [f"repeat {number} of {config}" for number, config in gaps]
    panel = group.panel.select(members, samples)
    return _as_if_fully_correlated(panel.only(panel.count.min(axis=0) > 0), weights), []


def _as_if_fully_correlated(panel: Panel, weights: Weights) -> Contrast:
    """The contrast of a geometric mean, with its widest possible error.

    Where nothing says which values belong together, assume the worst: that they rise and fall together.
    """
    count = panel.count.min(axis=0)
    standard_deviation = np.sqrt(panel.sum_of_squares / (panel.count - 1).clip(min=1)).mean(axis=0)
    sum_of_squares = standard_deviation**2 * (count - 1)
    return contrast(Panel(panel.samples, count[None], panel.mean.mean(axis=0)[None], sum_of_squares[None]), weights)
