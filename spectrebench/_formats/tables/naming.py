"""Each value's config, test, unit and direction, from its row, its column and the titles around it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from spectrebench._formats.options import TableOptions
from spectrebench._formats.tables import vocabulary
from spectrebench._formats.tables.columns import map_distinct
from spectrebench._formats.tables.headings import Figures
from spectrebench._model import units
from spectrebench._model.directions import direction_in_name
from spectrebench._model.errors import FormatError, Option
from spectrebench._model.frames import cells_at, combine, factorize, spread
from spectrebench._model.words import joined

#: Working columns: the title that a row stood under, which column its value is from, and the unit in its cell.
SECTION, COLUMN, IN_CELL = " section", " column", " unit"


class _Said(NamedTuple):
    """What a row and its column say of a value."""

    workload: Any
    metric: Any
    in_cell: Any
    unit: Any
    higher_is_better: Any
    section: Any
    figures: Figures


class _Named(NamedTuple):
    workload: str
    metric: str | None
    unit: str
    higher_is_better: Any


def plain(cell: object) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def name_values(frame: pd.DataFrame, figures: list[Figures], captions: Sequence[str], options: TableOptions) -> None:
    which = frame.pop(COLUMN).to_numpy()
    for name in ("config", "boot"):
        if any(texts := [getattr(one, name) for one in figures]):
            frame[name] = spread(texts, which)
    if "config" in frame:
        frame["config"] = map_distinct(frame["config"], plain)
    # Columns that differ only in their config say the same.
    sayings = [(one.test, one.metric, one.unit, one.is_apart, one.column.higher_is_better) for one in figures]
    firsts = {saying: number for number, saying in reversed(list(enumerate(sayings)))}
    frame[COLUMN] = (
        np.array([firsts[saying] for saying in sayings], np.int16)[which] if len(firsts) > 1 else np.int16(0)
    )
    columns = ("workload", "metric", IN_CELL, "unit", "higher_is_better", SECTION, COLUMN)
    codes, first = combine(frame, columns)
    said = [
        _Said(*cells[:-1], figures[cells[-1]])  # type: ignore[call-arg]
        for cells in zip(*(cells_at(frame, name, first) for name in columns), strict=True)
    ]
    folds_metrics = _fold_metrics(frame) and "primary" not in frame
    named = _kept_apart([_named(one, folds_metrics, captions, options) for one in said], said)
    named = _with_titles_direction(named, said, captions)
    for name in _Named._fields:
        cells = [getattr(one, name) for one in named]
        if name != "higher_is_better" or any(cell is not None for cell in cells):
            frame[name] = spread(cells, codes)
    for name in {COLUMN, IN_CELL} & set(frame.columns):
        del frame[name]


def _fold_metrics(frame: pd.DataFrame) -> bool:
    """Only one metric of a test is judged. So where none is one that we know, each is a test of its own."""
    metrics = factorize(frame, "metric")[1][1:]
    return len(metrics) > 1 and not any(units.unit_for(str(metric)) for metric in metrics)


def _named(said: _Said, folds_metrics: bool, captions: Sequence[str], options: TableOptions) -> _Named:
    figures = said.figures
    if figures.is_apart:
        said = said._replace(metric=None, unit=None, higher_is_better=None)
    text, in_name = vocabulary.split_direction("" if said.workload is None else plain(said.workload))
    name, unit_in_name = vocabulary.split_unit(text)
    metric, unit_in_metric = vocabulary.split_unit(plain(said.metric or ""))
    row_unit, in_unit = vocabulary.split_direction(str(said.unit or ""))
    titles = (vocabulary.split_direction(title)[0] for title in filter(None, [said.section, *captions[:3]]))
    spellings = (said.in_cell, row_unit, figures.unit, unit_in_name, unit_in_metric)
    unit = next(filter(None, spellings), "") or vocabulary.unit_at_the_end(name)
    unit = unit or _unless_contrary(options.unit or "", joined(name, metric, figures.test, separator=" "))
    unit = unit or next(filter(None, map(_unit_in_title, titles)), "")
    directions = (said.higher_is_better, in_name, in_unit, figures.column.higher_is_better)
    return _Named(
        workload=joined(name, metric if folds_metrics else "", figures.test, separator=" ") or options.workload,
        metric=figures.metric or (None if folds_metrics else metric.lower() or None),
        unit=_settled(str(unit), options),
        higher_is_better=next((one for one in directions if one is not None), None),
    )


def _unless_contrary(unit: str, name: str) -> str:
    """The user's unit for the values that have none, which is not meant for a latency if it is MB/s."""
    return "" if {units.direction("", unit), direction_in_name(name)} == {True, False} else unit


def _unit_in_title(title: str) -> str:
    """From a title such as `Latency (ms)` or `Times in seconds`."""
    spelled = re.search(r"\bin (\S+?)[.:]?$", title)
    return vocabulary.split_unit(title)[1] or (spelled[1] if spelled and units.is_unit(spelled[1]) else "")


def _settled(unit: str, options: TableOptions) -> str:
    if unit != "KB/s":
        return unit
    if options.unit not in ("kB/s", "KiB/s"):
        raise FormatError(
            "KB/s can mean 1000 or 1024 bytes. Settle it with ",
            Option("unit", "kB/s"),
            " or ",
            Option("unit", "KiB/s"),
            ".",
        )
    return options.unit


def _kept_apart(named: list[_Named], said: list[_Said]) -> list[_Named]:
    """`copy (s)` and `copy (MB/s)` are two tests, unless the table calls them two metrics of one."""
    bases: dict[str, set[str]] = defaultdict(set)
    for one, source in zip(named, said, strict=True):
        if source.metric is None and one.metric is None:
            bases[one.workload].add(units.to_base(one.unit)[0])
    return [
        one._replace(workload=f"{one.workload} ({units.to_base(one.unit)[0]})")
        if len(bases.get(one.workload, ())) > 1 and "" not in bases[one.workload]
        else one
        for one in named
    ]


def _with_titles_direction(named: list[_Named], said: list[_Said], captions: Sequence[str]) -> list[_Named]:
    """A title speaks for all the rows below it, but not against their units or names where those point both ways."""
    by_units = [units.direction(one.metric or "", one.unit) for one in named]
    by_units = [direction_in_name(one.workload) if by is None else by for one, by in zip(named, by_units, strict=True)]
    is_mixed = {True, False} <= set(by_units)
    sections = {source.section for source in said}
    # Where there are several sections, a direction in one's title says nothing of the others.
    around = {vocabulary.split_direction(text)[1] for text in captions if len(sections) < 2 or text not in sections}
    of_the_table = (around - {None}).pop() if len(around - {None}) == 1 else None
    found = []
    for one, source, by_unit in zip(named, said, by_units, strict=True):
        own = vocabulary.split_direction(source.section)[1] if source.section else None
        direction = of_the_table if own is None else own
        applies = one.higher_is_better is None and not (is_mixed and by_unit is not None)
        found.append(one._replace(higher_is_better=direction) if applies else one)
    return found
