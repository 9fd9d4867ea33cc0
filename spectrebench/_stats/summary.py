"""The geometric mean over workloads, taken within each unit first so that shared luck counts once."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from spectrebench._frames import Bools, Floats, Ints, factorize, records, renumber
from spectrebench._stats.contrast import REPEATS, Contrast, Weights, contrast
from spectrebench._stats.groups import Group
from spectrebench._stats.panel import Panel, Turns
from spectrebench._text import listing

_PATTERNS_TRIED = 64


@dataclass(frozen=True)
class Summary:
    name: str | None
    #: Places in the group's series.
    members: Ints
    result: Contrast
    left_out: list[str]


@dataclass
class _Cluster:
    turns: Bools
    setup: str
    names: list[str] = field(default_factory=list)
    members: list[int] = field(default_factory=list)


def summarise(group: Group, weights: Weights, among: Bools | bool = True) -> Iterator[Summary]:
    """One summary for each set of suites that ran in the same boots."""
    usable = np.array([series.primary and not series.control for series in group.series]) & among
    for config in weights:
        usable &= group.marked(group.panel.count > 0, config) & ~group.marked(group.impossible, config)
    involved = np.isin(group.panel.turns.config, list(weights))
    clusters = _clusters(group, np.flatnonzero(usable), involved)
    for cluster in clusters:
        named = len(clusters) > 1 or all(group.series[place].values("suite") for place in cluster.members)
        name = listing(cluster.names, 4) + (f" ({cluster.setup})" if cluster.setup else "")
        yield _summary(group, np.array(sorted(cluster.members)), involved, weights, name if named else None)


def _clusters(group: Group, places: Ints, involved: Bools) -> list[_Cluster]:
    suites: dict[tuple[str, str], list[int]] = {}
    for place in places.tolist():
        series = group.series[place]
        suites.setdefault((listing(series.values("suite")) or series.workload, series.apart_by_setup), []).append(place)
    clusters: list[_Cluster] = []
    for (name, setup), members in suites.items():
        turns = group.attempted[members].any(axis=0) & involved
        alike = (
            cluster
            for cluster in clusters
            if cluster.setup == setup and 2 * (cluster.turns & turns).sum() > (cluster.turns | turns).sum()
        )
        if (cluster := next(alike, None)) is None:
            clusters.append(cluster := _Cluster(turns, setup))
        cluster.names.append(name)
        cluster.members += members
    return clusters


def _summary(group: Group, places: Ints, involved: Bools, weights: Weights, name: str | None) -> Summary:
    panel = group.panel
    turns = np.flatnonzero(involved & group.attempted[places].any(axis=0))
    part = panel.select(places, turns)
    unit_of, first = _units(part)
    means = part.means_by(unit_of, np.arange(len(first)))
    kept, whole = _complete_part(~np.isnan(means), part.turns.config[first], weights)
    left_out = [group.series[place].label for place in places[~kept]] + group.turn_names(turns[first[~whole]])
    result = _contrast_of(means[np.ix_(kept, whole)].mean(axis=0), first[whole], part.turns, weights)
    if result.basis[0] >= REPEATS and whole.any():
        result, incomplete = _from_repeats(group, places[kept], turns[whole[unit_of]], weights)
        left_out += incomplete
    return Summary(name, places[kept], result, left_out)


def _units(part: Panel) -> tuple[Ints, Ints]:
    """Each turn is a unit. But a block's turn that was resumed in a second boot is still one."""
    turns = part.turns
    alone = np.where((turns.block == 0) | part.count.all(), np.arange(len(turns)), -1)
    keys = np.column_stack([turns.config, turns.host, turns.block, alone])
    return renumber(np.unique(keys, axis=0, return_inverse=True)[1].ravel())


def _contrast_of(values: Floats, turn_of: Ints, turns: Turns, weights: Weights) -> Contrast:
    return contrast(Panel.build(values, np.zeros(len(values), np.int64), turn_of, 1, turns), weights)


def _complete_part(present: Bools, config_of_unit: Ints, weights: Weights) -> tuple[Bools, Bools]:
    """The workloads and units that keep the most values with no gap: a gap would shift a unit's mean."""
    if present.all():
        return present[:, 0], present[0]
    patterns, uses = np.unique(present, axis=1, return_counts=True)
    common = patterns[:, np.argsort(-uses, kind="stable")[:_PATTERNS_TRIED]].T

    def merit(workloads: Bools) -> tuple[int, int, int]:
        whole = present[workloads].all(axis=0) & workloads.any()
        weakest = min(int((whole & (config_of_unit == config)).sum()) for config in weights)
        return min(weakest, 2), int(workloads.sum() * whole.sum()), int(workloads.sum())

    fullest = np.arange(len(present)) == present.sum(axis=1).argmax()
    best = max([np.ones(len(present), bool), present.min(axis=1), *common, fullest], key=merit)
    return best, (~present[best]).sum(axis=0) == 0


def _from_repeats(group: Group, places: Ints, turns: Ints, weights: Weights) -> tuple[Contrast, list[str]]:
    chosen = np.isin(group.series_of, places) & np.isin(group.turn_of, turns) & np.isfinite(group.values)
    rows, turn_of = group.rows[chosen], group.turn_of[chosen]
    series_of = places.searchsorted(group.series_of[chosen])
    for columns in (["run", "repeat"], ["repeat"]):
        unit_of = turn_of
        for codes, distinct in (factorize(group.frame, column) for column in columns):
            unit_of, first = renumber(unit_of * len(distinct) + codes[rows])
        units = group.panel.turns[turn_of[first]]
        panel = Panel.build(group.values[chosen], series_of, unit_of, len(places), units)
        whole = panel.count.min(axis=0) > 0
        enough = all((whole & (units.config == config)).sum() >= 2 for config in weights)
        if enough and panel.count.max() == 1 and 2 * whole.sum() >= len(whole):
            incomplete = records(group.frame, rows[first[~whole]], ["config", "repeat"])
            result = _contrast_of(panel.mean[:, whole].mean(axis=0), turn_of[first][whole], group.panel.turns, weights)
            return result, [f"repeat {unit['repeat']} of {unit['config']}" for unit in incomplete]
    part = group.panel.select(places, turns)
    return _as_if_in_step(part.only(part.count.min(axis=0) > 0), weights), []


def _as_if_in_step(panel: Panel, weights: Weights) -> Contrast:
    """Where nothing says which values belong together, assume the worst: that they rise and fall together."""
    count = panel.count.min(axis=0)
    spread = np.sqrt(panel.squares / (panel.count - 1).clip(min=1)).mean(axis=0)
    pooled = (count, panel.mean.mean(axis=0), spread**2 * (count - 1))
    return contrast(Panel(panel.turns, *(part[None] for part in pooled)), weights)
