"""The one builder of a view's tables. A table is some of its rows under some columns."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from spectrebench._compare.view import phrases
from spectrebench._compare.view.records import Place, ShownRow, View
from spectrebench._model.text_table import TextTable
from spectrebench._model.units import show_change, show_quantity
from spectrebench._model.words import joined

_Key = TypeVar("_Key", bound=Hashable)
Cell = Callable[[ShownRow], str]


class Column(NamedTuple):
    heading: str
    cell: Cell


def short_name(row: ShownRow) -> str:
    return _with_its_role(row.name, row)


def full_title(row: ShownRow) -> str:
    return _with_its_role(row.title, row)


def _with_its_role(name: str, row: ShownRow) -> str:
    return joined(name, None if row.is_primary else row.metric, "[control]" if row.is_control else None, separator=" ")


def baseline_value(row: ShownRow) -> str:
    return show_quantity(row.values[0], row.unit, row.metric)


def config_value(row: ShownRow) -> str:
    return show_quantity(row.values[1], row.unit, row.metric)


def share(row: ShownRow) -> str:
    return "" if math.isnan(row.share[0]) else f"{row.share[0]:.0%}"


CHANGE = Column("change", lambda row: show_change(row.finding.ratio))
INTERVAL = Column("interval", lambda row: phrases.interval(row.finding))
VERDICT = Column("verdict", lambda row: phrases.starred_verdict(row.finding))
BASIS = Column("basis", lambda row: phrases.evidence(row.finding))
WHERE = Column("where", lambda row: str(row.place))
FACTOR = Column("factor", lambda row: row.factor)
TEST = Column("test", short_name)
TEST_IN_FULL = Column("test", full_title)
_IN_FULL = (CHANGE, INTERVAL, Column("p adj.", lambda row: phrases.p_value(row.finding)), VERDICT, BASIS)
_TAKES = Column("takes", lambda row: phrases.as_time(row.finding.ratio) if row.is_time else "")


def limit_column(rows: Iterable[ShownRow]) -> list[Column]:
    """A column for what limits each fio test, where there is one. Where the sides differ, the baseline's is first."""
    column = Column("limit", lambda row: " / ".join(dict.fromkeys(row.limits)))
    return [column] if any(row.limits for row in rows) else []


def table(rows: Sequence[ShownRow], columns: Sequence[Column], title: str = "", note: str | None = None) -> TextTable:
    """Lay out rows as a table. By default the note explains the stars in the rows' verdicts."""
    cells = [[column.cell(row) for column in columns] for row in rows]
    return TextTable([column.heading for column in columns], cells, title, star_note(rows) if note is None else note)


def star_note(rows: Iterable[ShownRow]) -> str:
    return phrases.star_note(row.finding for row in rows)


def grouped(rows: Iterable[ShownRow], key: Callable[[ShownRow], _Key]) -> dict[_Key, list[ShownRow]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return groups


def titled(subject: str, place: Place, marks: Sequence[str] = ()) -> str:
    title = joined(subject, str(place), separator=" on ")
    return f"{title} ({'; '.join(marks)})" if marks else title


def figures(view: View) -> list[Column]:
    """The three columns that every short table has."""
    return [CHANGE, Column(f"{phrases.percent(view.confidence)} interval", INTERVAL.cell), VERDICT]


def answer_note(view: View) -> str:
    return joined(star_note(view.answer.rows), view.answer.table_note, separator=" ")


def of_the_answer(view: View) -> TextTable:
    return table(view.answer.rows, [Column("", short_name), *figures(view)], note=answer_note(view))


class SideBySide:
    """Tests with a line each, and a column or more for each config."""

    def __init__(self, view: View, rows: Sequence[ShownRow]) -> None:
        self._view, self.rows = view, rows
        self._of_line = {key: {row.config: row for row in same} for key, same in grouped(rows, self._line).items()}
        #: One row of each line, which gives its name and the baseline's value.
        self.lines = [next(iter(same.values())) for same in self._of_line.values()]
        present = {row.config for row in rows}
        self.configs = [config for config in view.configs if config in present]
        self.baseline = Column(view.baseline, baseline_value)

    @staticmethod
    def _line(row: ShownRow) -> tuple[Place, str, bool]:
        return row.place, short_name(row), bool(row.mean_of)

    def under(self, config: str, cell: Cell) -> Column:
        """A config's own column. It is empty on a line that the config lacks."""

        def of_this_config(line: ShownRow) -> str:
            row = self._of_line[self._line(line)].get(config)
            return cell(row) if row else ""

        return Column(config, of_this_config)

    def limits(self, line: ShownRow) -> list[str]:
        """What limits a line's test, under the baseline and then under any config in which that is another."""
        return list(dict.fromkeys(limit for row in self._of_line[self._line(line)].values() for limit in row.limits))

    def columns_of_one_config(self) -> list[Column]:
        """The columns for one config against the baseline: both values, and the figures that any line has."""
        filled = [column for column in figures(self._view) if any(map(column.cell, self.lines))]
        return [self.baseline, Column(self.configs[0], config_value), *filled]


def overview_by_place(view: View, all_metrics: bool) -> dict[Place, list[ShownRow]]:
    """Each place's tests, and then its means."""
    return grouped([*view.tests_to_show(all_metrics), *view.overview_means], lambda row: row.place)


def of_all_tests(view: View, all_metrics: bool, name: Column = TEST) -> TextTable:
    """Every place and config in one wide table."""

    def in_one_cell(row: ShownRow) -> str:
        interval = INTERVAL.cell(row)
        return joined(CHANGE.cell(row), interval and f"({interval})", VERDICT.cell(row), separator=" ")

    places = overview_by_place(view, all_metrics)
    tests = SideBySide(view, [row for rows in places.values() for row in rows])
    if len(tests.configs) == 1:
        columns = tests.columns_of_one_config()
    else:
        columns = [tests.baseline, *(tests.under(config, in_one_cell) for config in tests.configs)]
    if any(row.limits for row in tests.rows):
        columns.append(Column("limit", lambda line: " / ".join(tests.limits(line))))
    return table(tests.lines, [name, *([WHERE] if len(places) > 1 else []), *columns], note=star_note(tests.rows))


def of_effects_on_the_means(view: View) -> list[TextTable]:
    means = grouped((row for row in view.effects if row.mean_of), lambda row: (row.place, row.name))
    return [
        table(rows, [FACTOR, *figures(view)], titled(f"Each factor, on against off, in the {mean}", place))
        for (place, mean), rows in means.items()
    ]


def in_detail(view: View, all_metrics: bool) -> list[TextTable]:
    """What differed in the state, each config's tests above its means, and the factors."""
    found = []
    if all_metrics or not view.is_screening:
        rows = [*view.tests, *view.means, *view.host_tests, *view.host_means]
        rows = [row for row in rows if all_metrics or row.is_primary]
        found += of_differences(view)
        found += [_of_one_config(view, own) for own in grouped(rows, lambda row: (row.place, row.config)).values()]
    for place, rows in grouped(view.effects, lambda row: row.place).items():
        title = titled("Each factor, on against off,", place, phrases.source_marks(rows)).removesuffix(",")
        found.append(table(rows, [FACTOR, Column("in", short_name), *_IN_FULL], title))
    return found


def _of_one_config(view: View, rows: list[ShownRow]) -> TextTable:
    config = rows[0].config
    columns = [Column("workload", short_name), Column(view.baseline, baseline_value), Column(config, config_value)]
    columns += [*_IN_FULL, *([_TAKES] if any(row.is_time for row in rows) else []), *limit_column(rows)]
    marks = phrases.marks(row for row in rows if not row.mean_of)
    return table(rows, columns, titled(f"{config} against {view.baseline}", rows[0].place, marks))


def of_differences(view: View) -> list[TextTable]:
    """What differed in the mitigation state. Places that agree share a table."""
    lines: dict[tuple[str, Place], list[tuple[str, ...]]] = defaultdict(list)
    for one in view.differences:
        texts = (text or "not reported" for text in (one.in_baseline, one.in_config))
        lines[one.config, one.place].append((one.name, *texts))
    places: dict[tuple[str, tuple[tuple[str, ...], ...]], list[str]] = defaultdict(list)
    for (config, place), rows in lines.items():
        places[config, tuple(rows)].append(str(place))
    places_disagree = len(places) > len({config for config, _ in places})
    found = []
    for (config, cells), names in places.items():
        title = "What differed in the mitigation state" + (f" on {'; '.join(names)}" if places_disagree else "")
        found.append(TextTable(("", view.baseline, config), cells, title))
    return found
