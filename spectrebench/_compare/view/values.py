"""The measured values themselves, as plain records for a chart."""

from collections import defaultdict
from collections.abc import Collection

import numpy as np

from spectrebench._compare.judging.compare import DEFAULT_BY
from spectrebench._compare.judging.levels import Level, Levels
from spectrebench._compare.judging.results import Provenance
from spectrebench._compare.sorting.groups import Group
from spectrebench._compare.view import phrases
from spectrebench._compare.view.names import Names
from spectrebench._compare.view.records import ShownBoots, ShownValue, ShownValues
from spectrebench._model.words import joined


def shown_values(levels: Levels, names: Names) -> ShownValues:
    """Tests that have a label come first. The rest keep the order of the measurements."""
    positions = {workload: position for position, workload in enumerate(levels.workloads)}

    def order(level: Level) -> tuple[int, int]:
        return names.labels.rank_of_test(level.label), positions.get(level.label, len(positions))

    values = [shown_value(level, names) for level in sorted(levels.levels, key=order)]
    return ShownValues(values, levels.metrics, levels.baseline and names.config(levels.baseline))


def shown_value(level: Level, names: Names) -> ShownValue:
    series, source = level.group.series[level.members[0]], Provenance.of(level.group, level.members)
    return ShownValue(
        place=names.place(level.group, DEFAULT_BY),
        config=names.config(level.config),
        name=names.test(level.label),
        title=names.title(level.label),
        workload="" if names.is_redacted else names.text(level.label),
        value=level.value,
        ci_low=level.ci_low,
        ci_high=level.ci_high,
        basis=level.basis,
        metric=series.metric,
        unit=series.unit,
        higher_is_better=series.higher_is_better,
        is_comparable=level.is_comparable,
        emulated=source.emulated,
        origin=source.origin or "",
        publisher=names.text(source.publisher),
    )


def shown_boots(
    group: Group, index: int, baseline: str | None, names: Names, configs: Collection[str] = ()
) -> ShownBoots:
    """Every value of one test, by config and boot.

    One series of one group, so that no other host or variant is mixed in. By default with every config.
    """
    series = group.series[index]
    values = group.values[(group.values.series == index) & np.isfinite(group.values.log_performance)]
    measured = group.frame["value"].to_numpy(float)[values.row]
    repeats = defaultdict(list)
    for sample in np.unique(values.sample).tolist():
        config = str(group.samples[sample].config)
        if config in configs or not configs:
            repeats[names.config(config)].append(measured[values.sample == sample].tolist())
    sample_noun = "block" if any(sample.block is not None for sample in group.samples) else "boot"
    return ShownBoots(
        title=joined(names.title(series.label), names.where(group), separator=" on "),
        repeats=dict(repeats),
        baseline=baseline and names.config(baseline),
        metric=series.metric,
        unit=series.unit,
        higher_is_better=series.higher_is_better,
        sample=sample_noun if all(sample.boot is not None for sample in group.samples) else "",
        marks=phrases.source_marks([Provenance.of(group, [index])]),
    )
