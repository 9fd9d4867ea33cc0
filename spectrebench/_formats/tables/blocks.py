"""The tables in a grid: each one's header, its rows, and the titles that they stand under."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from spectrebench._formats import numerals
from spectrebench._formats.numerals import is_figure
from spectrebench._formats.reading import Usage
from spectrebench._formats.tables import vocabulary
from spectrebench._formats.tables.columns import Column, column_of
from spectrebench._formats.tables.grids import Grid
from spectrebench._formats.tables.ledger import Ledger, unplaced_line
from spectrebench._model import units
from spectrebench._model.errors import FormatError, UnknownFormatError
from spectrebench._model.words import joined

_Cells = list[Any]
_SIZE = re.compile(r"\d+ ?[kKMG]i?B?")


@dataclass(frozen=True)
class Block:
    """The rows under one header, indexed by their line numbers."""

    columns: list[Column]
    #: The title that each row stands under. None where there are no titles.
    sections: "pd.Series[Any] | None" = None
    #: The lines of words right above and below it.
    captions: tuple[str, ...] = ()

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
    captions: list[str] = field(default_factory=list)


def _filled(cells: _Cells) -> _Cells:
    return [cell for cell in cells if cell is not None]


def _at(cells: _Cells, positions: set[int]) -> _Cells:
    return [cells[position] for position in positions if position < len(cells)]


def find_blocks(grid: Grid, ledger: Ledger) -> list[Block]:
    """The tables, with rows under equal headers joined. Every other line gets its place in the ledger."""
    lines = grid.lines if len(grid.rest) else _without_margin(grid.lines)
    if max(map(len, lines.values()), default=0) == 1 and not len(grid.rest):
        return [_one_number_a_line(lines, ledger)]
    scan = _Scan(ledger)
    for (number, cells), below in zip(lines.items(), [*list(lines.values())[1:], []], strict=False):
        scan.take(number, cells, number in grid.headers or scan.opens_a_table(cells, below))
    last = scan.finish(has_more_rows=bool(len(grid.rest)))
    return [_block(header, rows, grid.rest if header is last else None) for header, rows in scan.tables.items()]


class _Scan:
    """Goes down the lines. Those of words wait until the next row shows which of them is its header."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self.tables: dict[_Header, _Rows] = {}
        self._header: _Header | None = None
        self._figure_positions: set[int] = set()
        self._waiting: dict[int, _Cells] = {}
        self._strays: dict[int, _Cells] = {}
        self._section: str | None = None
        self._last_row = 0

    def opens_a_table(self, cells: _Cells, below: _Cells) -> bool:
        """Whether a line of numbers is a header all the same: it has an empty corner, or holds sizes over figures."""
        if self._header or any(len(_filled(row)) > 1 for row in self._waiting.values()) or len(below) != len(cells):
            return False
        are_sizes = [all(_SIZE.fullmatch(str(cell)) for cell in row[1:]) for row in (cells, below)]
        return len(cells) > 1 and ((cells[0] is None and below[0] is not None) or are_sizes == [True, False])

    def take(self, number: int, cells: _Cells, is_marked_as_header: bool) -> None:
        in_figure_places = _at(cells, self._figure_positions)
        has_figures = any(map(is_figure, in_figure_places)) or any(map(is_figure, cells))
        follows_a_row = self._header is not None and not self._waiting and number == self._last_row + 1
        if not has_figures and len(_filled(bare := _without_comments(cells, self._headings()))) == 1:
            cells = bare
        is_title = len(_filled(cells)) == 1 and not any(map(is_figure, in_figure_places))
        is_header = is_marked_as_header or (
            not (has_figures and (follows_a_row or self._awaits_its_first_row(cells)))
            and any(map(vocabulary.is_key_heading, cells))
        )
        is_prose = not has_figures and not self._is_row_without_figures(cells, in_figure_places, follows_a_row)
        if is_title or is_header or is_prose:
            self._waiting[number] = cells
        else:
            self._add_row(number, cells)

    def _headings(self) -> Sequence[object]:
        if self._header:
            return self._header.headings
        return next((row for row in self._waiting.values() if len(_filled(row)) > 1), [])

    def _awaits_its_first_row(self, cells: _Cells) -> bool:
        """Right below a header, a test may be named `test`."""
        above = next(reversed(self._waiting.values()), [])
        return len(above) >= len(cells) and any(map(vocabulary.is_key_heading, above)) and len(_filled(above)) > 1

    def _is_row_without_figures(self, cells: _Cells, in_figure_places: _Cells, follows: bool) -> bool:
        """Whether a line of words is a row whose figures are missing or mistyped, rather than a new header."""
        if self._header is None or (not in_figure_places and not follows):
            return False
        repeats_the_header = list(map(str, _filled(cells))) == [text for text in self._header.headings if text]
        return not repeats_the_header and (follows or all(map(numerals.is_missing, in_figure_places)))

    def _add_row(self, number: int, cells: _Cells) -> None:
        positions = {place for place, cell in enumerate(cells) if is_figure(cell)} if self._is_new() else set()
        rows = {**self._first_rows_without_figures(positions), number: cells}
        captions = self._settle_waiting_lines()
        if self._header is None:
            self._strays |= rows
            return
        self._figure_positions = self._figure_positions or positions
        table = self.tables.setdefault(self._header, _Rows())
        table.cells |= rows
        table.sections += [self._section] * len(rows)
        table.captions += captions
        self._last_row = number

    def _is_new(self) -> bool:
        return bool(self._waiting) or not self._figure_positions

    def _first_rows_without_figures(self, positions: set[int]) -> dict[int, _Cells]:
        """Takes those of the waiting lines that stand below a header, and have no figures where this row has."""
        found: dict[int, _Cells] = {}
        for number, cells in reversed(list(self._waiting.items())):
            names = [cell for cell in _filled(cells) if not numerals.is_missing(cell) and not units.is_unit(str(cell))]
            is_lacking = all(map(numerals.is_missing, _at(cells, positions))) and len(_filled(cells)) > 1
            if not (positions and names and (is_lacking or self._stands_under_a_header(number, positions))):
                break
            found = {number: cells} | found
        if not any(len(_filled(cells)) > 1 for number, cells in self._waiting.items() if number not in found):
            return {}
        self._waiting = {number: cells for number, cells in self._waiting.items() if number not in found}
        return found

    def _stands_under_a_header(self, number: int, positions: set[int]) -> bool:
        """Whether a waiting line is no header itself, nor the lower half of one, and one is plainly above it."""

        def is_header(cells: _Cells) -> bool:
            names_configs = any(vocabulary.CONFIG_NAME.search(str(cell)) for cell in _at(cells, positions))
            return names_configs or any(map(vocabulary.is_key_heading, cells))

        own = self._waiting[number]
        above = [cells for at, cells in self._waiting.items() if at < number and len(cells) >= len(own) > 1]
        header = next(filter(is_header, reversed(above)), None)
        return bool(header and own[0] not in (None, header[0]) and None not in header[1:] and not is_header(own))

    def _settle_waiting_lines(self) -> list[str]:
        """Takes the header and the title from them. Returns the text of those that are no header."""
        if not self._waiting:
            return []
        wide = [number for number, cells in self._waiting.items() if len(_filled(cells)) > 1]
        header, height = _read_header({number: self._waiting[number] for number in wide})
        others = {number: cells for number, cells in self._waiting.items() if number not in wide[len(wide) - height :]}
        titles = [str(_filled(cells)[0]) for cells in others.values() if len(_filled(cells)) == 1]
        if header:
            self._header, self._figure_positions = next((old for old in self.tables if old == header), header), set()
        self._section, self._waiting = titles[-1] if titles else self._section, {}
        return self._place_text(others)

    def _place_text(self, lines: dict[int, _Cells]) -> list[str]:
        for number, cells in lines.items():
            if _looks_like_a_row(cells) and self._header:
                raise unplaced_line(number, cells)
        texts = {number: joined(*cells, separator=" ") for number, cells in lines.items()}
        numbered = [number for number, text in texts.items() if re.search(r"\d", text)]
        self._ledger.place_lines(numbered, Usage.TEXT, "a title or a remark")
        return list(texts.values())

    def finish(self, has_more_rows: bool) -> _Header | None:
        """Returns the last header."""
        if has_more_rows and self._waiting:
            self._header = self._header or _Header(tuple(map(str, next(reversed(self._waiting.values())))))
            self._waiting = {}
            self.tables.setdefault(self._header, _Rows())
        if not self.tables or self._header is None:
            raise _no_table(list(self._strays))
        self.tables[self._header].captions += self._place_text(self._waiting)
        for number, cells in self._strays.items():
            if sum(map(is_figure, cells)) > 1:
                raise unplaced_line(number, cells)
        self._ledger.place_lines(self._strays, Usage.LEFT_OUT, "above the header")
        return self._header


def _looks_like_a_row(cells: _Cells) -> bool:
    """Whether a line that was not read as a row ends in two numbers or more, which prose hardly does."""
    pieces = list(map(str, _filled(cells)))
    if len(pieces) > 2:
        return all(re.match(r"[-+<>~]?\d", piece) for piece in pieces[-2:])
    words = re.split(r"[\s;|]+|,(?!\d{3}\b)", " ".join(pieces).strip(" |"))
    return len(words) > 2 and all(map(is_figure, words[-2:])) and not re.fullmatch(r"(19|20)\d\d", words[-1])


def _without_comments(cells: _Cells, headings: Sequence[object]) -> _Cells:
    """A section's title may have a remark beside it."""
    pairs = itertools.zip_longest(cells, headings[: len(cells)], fillvalue="")
    return [None if vocabulary.COMMENT.fullmatch(str(heading)) else cell for cell, heading in pairs]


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


def _one_number_a_line(lines: dict[int, _Cells], ledger: Ledger) -> Block:
    cells = {number: row[0] for number, row in lines.items() if not str(row[0]).startswith("#")}
    titles = list(itertools.takewhile(lambda number: not is_figure(cells[number]), cells))
    numbers = {number: cell for number, cell in cells.items() if number not in titles}
    if len(titles) > 2 or 4 * sum(map(is_figure, numbers.values())) <= 3 * len(numbers):
        raise UnknownFormatError
    words = {number: str(row[0]) for number, row in lines.items() if number not in numbers}
    ledger.place_lines((number for number, text in words.items() if re.search(r"\d", text)), Usage.TEXT, "a remark")
    unit = vocabulary.measure_and_unit(vocabulary.split_direction(words[titles[-1]])[0])[1] if titles else ""
    return Block([column_of("value", pd.Series(numbers, dtype=object), unit=unit)], captions=tuple(words.values()))


def _read_header(lines: dict[int, _Cells]) -> tuple[_Header | None, int]:
    """The header that some lines of several words end in, and how many of them it takes up."""
    wide = [["" if cell is None else _as_heading(cell) for cell in cells] for cells in lines.values()]
    if not wide:
        return None, 0
    unit_row: list[str] = []
    last = [text.strip("()[]-\N{EN DASH}") for text in wide[-1][1:]]  # a dash stands for no unit
    if len(wide) > 1 and all(units.is_unit(text) for text in last if text):
        wide.pop()
        unit_row = ["", *last]
    *above, headings = wide
    upper: list[str] = []
    numbers = list(lines)[: len(wide)]
    # A title can hold a comma, and stand over an empty corner.
    fills_the_corner = above and not headings[0] and numbers[-1] - numbers[-2] == 1 and sum(map(bool, above[-1])) > 2
    if above and (not above[-1][0] or above[-1][0] == headings[0] or fills_the_corner):
        pairs = list(itertools.zip_longest(above[-1], headings, fillvalue=""))
        spanning = [pairs[0][0]]
        for top, _ in pairs[1:]:
            spanning.append(top or spanning[-1])
        # A heading with nothing below it, or the same below it, is an ordinary one.
        upper = [top if below and below != own else "" for top, (own, below) in zip(spanning, pairs, strict=True)]
        headings = [below or own for own, below in pairs]
    return _Header(tuple(headings), tuple(upper), tuple(unit_row)), 1 + bool(upper) + bool(unit_row)


def _as_heading(cell: object) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def _block(header: _Header, rows: _Rows, rest: pd.DataFrame | None) -> Block:
    lines = pd.Index(list(rows.cells), dtype=np.int64)
    more = [] if rest is None else [cells for _, cells in rest.items()]
    index = lines.append(more[0].index) if more else lines
    parts = itertools.zip_longest(header.headings, header.upper, header.units, fillvalue="")
    columns = []
    for position, (labels, cells, further) in enumerate(
        itertools.zip_longest(parts, itertools.zip_longest(*rows.cells.values()), more)
    ):
        heading, upper, unit = labels or ("", "", "")
        own = list(cells or [None] * len(lines))
        series = pd.Series(_continued(own, further, len(index)), index=index, copy=False)
        # Names can stand to the left of the first heading.
        if any(header.headings[:position]) and not joined(heading, upper) and series.notna().any():
            raise FormatError(
                f"line {series.dropna().index[0]} has a cell under no heading. Name the column, or quote a value "
                "that holds the separator."
            )
        if heading or series.notna().any():
            columns.append(column_of(heading, series, upper, unit))
    sections = None
    if any(rows.sections):
        sections = pd.Series(pd.Categorical(rows.sections), index=lines).reindex(index, fill_value=rows.sections[-1])
    return Block(columns, sections, tuple(rows.captions))


def _continued(cells: _Cells, further: "pd.Series[Any] | None", length: int) -> Any:
    """A column's cells, and below them those that were read by column."""
    if further is None:
        return np.fromiter(itertools.chain(cells, itertools.repeat(None)), object, length)
    if not cells:
        return further.array
    if further.dtype == "category":
        own = pd.Categorical(cells, pd.Index(list(dict.fromkeys(_filled(cells))), dtype=object))
        below = pd.Categorical.from_codes(further.cat.codes, further.cat.categories.astype(object), validate=False)
        return union_categoricals([own, below])
    numbers = pd.to_numeric(pd.Series(cells, dtype=object), errors="coerce")
    if numbers.count() == len(_filled(cells)):
        return np.concatenate([numbers.to_numpy(float), further.to_numpy()])
    return np.concatenate([np.array(cells, object), further.astype(object).where(further.notna(), None)])
