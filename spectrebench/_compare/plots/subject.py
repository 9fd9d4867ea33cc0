"""The measurements behind a chart of values, and the ways to pick from them."""

from dataclasses import dataclass

import pandas as pd

from spectrebench._compare.at_hand import Source, measured_in
from spectrebench._compare.charts.style import Canvas
from spectrebench._compare.judging.compare import DEFAULT_BY
from spectrebench._compare.judging.levels import find_levels, series_named
from spectrebench._compare.sorting.groups import Group
from spectrebench._compare.view import storage
from spectrebench._compare.view.names import Names
from spectrebench._compare.view.records import ShownSweep, ShownValues
from spectrebench._compare.view.values import shown_values


@dataclass(frozen=True)
class Subject:
    """What a chart is drawn from, whichever kind of source it was given."""

    frame: pd.DataFrame
    baseline: str | None
    names: Names
    canvas: Canvas

    @classmethod
    def of(cls, source: Source, baseline: str | None, canvas: Canvas) -> "Subject":
        found = measured_in(source, baseline)
        return cls(found.frame, found.baseline, found.names, canvas.labelled(found.names.labels.configs))

    def values(self, metric: str | None, overall: bool = False) -> ShownValues:
        return shown_values(find_levels(self.frame, metric, self.baseline, overall), self.names)

    def sweep(self, *metrics: str) -> ShownSweep:
        return storage.shown_sweep([find_levels(self.frame, metric, self.baseline) for metric in metrics], self.names)

    def series(self, workload: str | None) -> tuple[Group, int, str | None]:
        """A workload's fullest series on the chosen device, as its group and its index there. Also the baseline."""
        choice = series_named(self.frame, workload, self.baseline)
        places = self.canvas.chosen_places(self.names.place(group, DEFAULT_BY) for group, _ in choice.found)
        allowed = [(group, index) for group, index in choice.found if self.names.place(group, DEFAULT_BY) in places]
        group, index = max(allowed, key=lambda pair: pair[0].panel.count[pair[1]].sum())
        return group, index, choice.baseline

    def fio_series(self, workload: str | None) -> tuple[Group, int, str | None]:
        """The same, but by default of fio's first test."""
        if workload is None and "tool" in self.frame:
            workload = next(iter(self.frame.loc[self.frame["tool"] == "fio", "workload"]), None)
        return self.series(workload)
