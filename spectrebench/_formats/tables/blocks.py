"""The tables in a grid: each one's header, its rows, and the section that each row stands in."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from spectrebench._formats import numerals
from spectrebench._formats.tables import vocabulary
from spectrebench._formats.tables.columns import Column, column_of
from spectrebench._formats.tables.grids import Grid
from spectrebench._model import units
from spectrebench._model.errors import FormatError, UnknownFormatError
from spectrebench._model.words import joined, listing

_Cells = list[Any]


@dataclass(frozen=True)
class Block:
    """The rows under one header, indexed by their line numbers."""

    columns: list[Column]
    #: The title that each row stands under. None where there are no titles.
    sections: "pd.Series[Any] | None" = None

    @property
    def has_key_heading(self) -> bool:
        return any(vocabulary.is_key_heading(column.heading) for column in self.columns)


@dataclass(frozen=True)
class _Header:
    headings: tuple[str, ...]
    upper: tuple[str, ...] = ()
    units: tuple[str, ...] = ()


@dataclass
class _Rows:
    cells: dict[int, _Cells] = field(default_factory=dict)
    sections: list[str | None] = field(default_factory=list)


def _is_figure(cell: object) -> bool:
    quantity = None if cell is None else numerals.split(cell)
    return quantity is not None and (quantity.unit in ("", "%") or units.is_unit(quantity.unit))


def _filled(cells: _Cells) -> _Cells:
    return [cell for cell in cells if cell is not None]


def find_blocks(grid: Grid, left_out: list[str]) -> list[Block]:
    """The tables, with rows under equal headers joined. Lines that belong to none are named in `left_out`."""
    lines = _without_margin(grid.lines)
    if max(map(len, lines.values()), default=0) == 1:
        return [_one_number_a_line(lines)]
    tables: dict[_Header, _Rows] = {}
    header: _Header | None = None
    figure_positions: set[int] = set()
    pending: list[_Cells] = []  # the lines of words since the last row
    stray, section, last_row = [], None, 0
    for number, cells in lines.items():
        in_figure_places = [cells[position] for position in figure_positions if position < len(cells)]
        has_figures = any(map(_is_figure, in_figure_places)) or any(map(_is_figure, cells))
        follows_a_row = header is not None and not pending and number == last_row + 1
        headings = header.headings if header else next((row for row in pending if len(_filled(row)) > 1), [])
        if not has_figures and len(_filled(bare := _without_comments(cells, headings))) == 1:
            cells = bare
        is_title = len(_filled(cells)) == 1 and not any(map(_is_figure, in_figure_places))
        is_header = any(map(vocabulary.is_key_heading, cells)) and not (follows_a_row and has_figures)
        is_prose = not has_figures and not _is_row_without_figures(cells, header, in_figure_places, follows_a_row)
        if is_title or is_header or is_prose:
            pending.append(cells)
        else:
            if pending:
                new_header, title = _read_heading_lines(pending)
                if new_header:
                    figure_positions = set()
                header, section, pending = new_header or header, title or section, []
            if header is None:
                stray.append(number)
                continue
            figure_positions = figure_positions or {place for place, cell in enumerate(cells) if _is_figure(cell)}
            rows = tables.setdefault(header, _Rows())
            rows.cells[number] = cells
            rows.sections.append(section)
            last_row = number
    if not tables:
        raise _no_table(stray)
    if stray:
        left_out.append(f"line {listing(stray)}, above the header")
    return [_block(header, rows) for header, rows in tables.items()]


def _without_comments(cells: _Cells, headings: Sequence[object]) -> _Cells:
    """A section's title may have a remark beside it."""
    pairs = itertools.zip_longest(cells, headings[: len(cells)], fillvalue="")
    return [None if vocabulary.COMMENT.fullmatch(str(heading)) else cell for cell, heading in pairs]


def _is_row_without_figures(cells: _Cells, header: _Header | None, in_figure_places: _Cells, follows: bool) -> bool:
    """Whether a line of words is a row whose figures are missing or mistyped, rather than a new header."""
    if header is None or (not in_figure_places and not follows):
        return False
    repeats_the_header = [str(cell) for cell in _filled(cells)] == [text for text in header.headings if text]
    return not repeats_the_header and (follows or all(map(numerals.is_missing, in_figure_places)))


def _no_table(rows_without_header: list[int]) -> FormatError:
    if len(rows_without_header) > 1:
        return FormatError(
            "it has rows of numbers under no header. Add a first line that names the columns, such as "
            "config,workload,value."
        )
    return UnknownFormatError()


def _without_margin(lines: dict[int, _Cells]) -> dict[int, _Cells]:
    """Without the empty columns to the left of everything."""
    margin = min((next(at for at, cell in enumerate(row) if cell is not None) for row in lines.values()), default=0)
    return {number: cells[margin:] for number, cells in lines.items()} if margin else lines


def _one_number_a_line(lines: dict[int, _Cells]) -> Block:
    cells = {number: row[0] for number, row in lines.items() if not str(row[0]).startswith("#")}
    titles = list(itertools.takewhile(lambda number: not _is_figure(cells[number]), cells))
    numbers = {number: cell for number, cell in cells.items() if number not in titles}
    if len(titles) > 2 or 4 * sum(map(_is_figure, numbers.values())) <= 3 * len(numbers):
        raise UnknownFormatError
    unit = vocabulary.measure_and_unit(str(cells[titles[-1]]))[1] if titles else ""
    return Block([column_of("value", pd.Series(numbers, dtype=object), unit=unit)])


def _read_heading_lines(lines: list[_Cells]) -> tuple[_Header | None, str | None]:
    """The header among some lines of words, and the last title."""
    titles = [str(_filled(cells)[0]) for cells in lines if len(_filled(cells)) == 1]
    wide = [["" if cell is None else str(cell) for cell in cells] for cells in lines if len(_filled(cells)) > 1]
    title = titles[-1] if titles else None
    if not wide:
        return None, title
    unit_row: list[str] = []
    last = [text.strip("()[]-\N{EN DASH}") for text in wide[-1][1:]]  # a dash stands for no unit
    if len(wide) > 1 and all(units.is_unit(text) for text in last if text):
        wide.pop()
        unit_row = ["", *last]
    *above, headings = wide
    upper: list[str] = []
    if above and (not above[-1][0] or not headings[0] or above[-1][0] == headings[0]):
        pairs = list(itertools.zip_longest(above[-1], headings, fillvalue=""))
        spanning = [pairs[0][0]]
        for top, _ in pairs[1:]:
            spanning.append(top or spanning[-1])
        # A heading with nothing below it, or the same below it, is an ordinary one.
        upper = [top if below and below != own else "" for top, (own, below) in zip(spanning, pairs, strict=True)]
        headings = [below or own for own, below in pairs]
    return _Header(tuple(headings), tuple(upper), tuple(unit_row)), title


def _block(header: _Header, rows: _Rows) -> Block:
    lines = list(rows.cells)
    parts = itertools.zip_longest(header.headings, header.upper, header.units, fillvalue="")
    columns = []
    for position, (labels, cells) in enumerate(
        itertools.zip_longest(parts, itertools.zip_longest(*rows.cells.values()))
    ):
        heading, upper, unit = labels or ("", "", "")
        series = pd.Series(cells or [None] * len(lines), index=lines, dtype=object)
        if position and not joined(heading, upper) and series.notna().any():
            raise FormatError(
                f"line {series.dropna().index[0]} has a cell under no heading. Name the column, or quote a value "
                "that holds the separator."
            )
        if heading or series.notna().any():
            columns.append(column_of(heading, series, upper, unit))
    has_sections = len(set(rows.sections)) > 1 or rows.sections[0] is not None
    return Block(columns, pd.Series(rows.sections, index=lines, dtype=object) if has_sections else None)
