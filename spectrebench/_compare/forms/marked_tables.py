"""The report's tables, each of whose rows draws its own interval. So a figure and its mark cannot disagree."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from spectrebench._compare.forms import tables
from spectrebench._compare.forms.tables import Column
from spectrebench._compare.view.records import ShownRow, View

# Per cent between ticks. A few labels fit a phone without touching.
_STEPS, _MOST_STEPS = (1, 2, 5, 10, 20, 25, 50, 100, 200, 500, 1000), 4
_LARGEST_DRAWN_RATIO = 31
_ROOM_FOR_NAMES = 52  # characters


@dataclass(frozen=True)
class Axis:
    """Changes in per cent, from `low` to `high`."""

    low: float
    high: float

    @classmethod
    def holding(cls, rows: Sequence[ShownRow], margin: float) -> "Axis":
        """An axis that holds these rows' intervals and the margin.

        One wild interval runs off the edge, so that it does not squash the rest.
        """
        findings = [row.finding for row in rows if row.has_ratio]
        ratios = [1 - margin, 1 + margin, *(finding.ratio for finding in findings)]
        ends = [end for finding in findings for end in (finding.ci_low, finding.ci_high) if not math.isnan(end)]
        slack = max(max(ratios) - min(ratios), 0.05) / 2
        low = max(min(ratios + ends), min(ratios) - slack, 0)
        high = min(max(ratios + ends), max(ratios) + slack, _LARGEST_DRAWN_RATIO)
        padding = (high - low) / 40 + 0.001
        return cls(100 * (low - padding - 1), 100 * (high + padding - 1))

    def at(self, ratio: float) -> float:
        """Where a ratio lies, in per cent of the way along."""
        return round(min(max((100 * (ratio - 1) - self.low) / (self.high - self.low), 0), 1) * 100, 2)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        step = next(step for step in _STEPS if self.high - self.low <= _MOST_STEPS * step)
        changes = range(step * math.ceil(self.low / step), math.floor(self.high) + 1, step)
        return [(self.at(1 + change / 100), f"{change:+}%" if change else "0") for change in changes]


class MarkedTable:
    """A table whose rows each have a mark on a shared axis.

    `names` are the columns before the figures, and `extras` those after them.
    """

    def __init__(
        self,
        view: View,
        rows: Sequence[ShownRow],
        names: Sequence[Column],
        extras: Sequence[Column] = (),
        note: str = "",
    ) -> None:
        self.rows, self.names, self.extras = rows, names, extras
        self.change, self.interval, self.verdict = tables.figures(view)
        self.axis = Axis.holding(rows, view.margin)
        self.note = note or tables.star_note(rows)
        longest_words = (max(map(len, " ".join(map(column.cell, rows)).split()), default=0) for column in names)
        #: Whether a sheet of paper has room for its names side by side, with none of them on two lines.
        self.has_short_names = sum(longest_words) <= _ROOM_FOR_NAMES
        self.has_intervals = any(map(self.interval.cell, rows))


def of_the_answer(view: View) -> MarkedTable:
    return MarkedTable(view, view.answer.rows, [Column("", tables.short_name)], note=tables.answer_note(view))


def of_the_tests(view: View) -> tuple[MarkedTable, MarkedTable]:
    """The primary metrics with their means, and the other metrics."""
    every = [*view.tests, *view.overview_means, *(row for row in view.host_tests if row.is_primary)]
    places = tables.grouped(every, lambda row: row.place)
    positions = {config: position for position, config in enumerate(view.configs)}
    rows = [row for own in places.values() for row in sorted(own, key=lambda row: positions[row.config])]
    names = [tables.TEST_IN_FULL]
    names += [tables.WHERE] if len(places) > 1 else []
    names += [Column("config", lambda row: row.config)] if len(view.configs) > 2 else []
    extras = [
        Column("baseline", tables.baseline_value),
        Column("measured", tables.config_value),
        Column("evidence", tables.BASIS.cell),
    ]
    primary, others = [row for row in rows if row.is_primary], [row for row in rows if not row.is_primary]
    with_limits = [*extras, *tables.limit_column(primary)]
    return MarkedTable(view, primary, names, with_limits), MarkedTable(view, others, names, extras)


def of_the_effects(view: View) -> MarkedTable:
    names = [tables.FACTOR, tables.TEST_IN_FULL]
    names += [tables.WHERE] if len({row.place for row in view.effects}) > 1 else []
    extras = [Column("share of the cost", tables.share)] if any(map(tables.share, view.effects)) else []
    return MarkedTable(view, view.effects, names, extras)
