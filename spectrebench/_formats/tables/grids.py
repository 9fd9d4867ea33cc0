"""The cells of a user's table, from delimited text, Markdown or a workbook."""

import csv
import io
import re
import warnings
import zipfile
from collections import Counter
from dataclasses import dataclass
from typing import Any

from spectrebench._model.errors import FormatError
from spectrebench._model.files import MAX_FILE_BYTES

MAX_CELLS = 50_000_000
_MAX_COLUMNS = 1000
_SAMPLE_LINES = 200
# Only a workbook that is loaded whole tells its merged cells, and that is slow for a large one.
_LOADED_WHOLE_BYTES = 20 * 2**20
_ONE_NUMBER = re.compile(r"\s*[-+]?\d[\d.,]*(?:[eE][-+]?\d+)?\s*")


@dataclass(frozen=True)
class Grid:
    #: The lines that hold anything, by their numbers. An empty cell is None, and none stands at a line's end.
    lines: dict[int, list[Any]]
    separator: str = ""


def clean(cell: object) -> object:
    return (cell.replace("\N{NO-BREAK SPACE}", " ").strip() or None) if isinstance(cell, str) else cell


def _trimmed(row: list[Any]) -> list[Any]:
    cells = [clean(cell) for cell in row]
    while cells and cells[-1] is None:
        cells.pop()
    return cells


def from_text(text: str) -> Grid:
    sample = text[:200_000].splitlines()[:_SAMPLE_LINES]
    separator = max("\t;|,", key=lambda candidate: _regularity(sample, candidate))
    written = [line for line in sample if line.strip() and not line.lstrip().startswith("#")]
    if all(map(_ONE_NUMBER.fullmatch, written)):  # a comma is then a decimal mark
        separator = "\t"
    quoting = csv.QUOTE_NONE if separator == "|" else csv.QUOTE_MINIMAL
    reader = csv.reader(io.StringIO(text), delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True)  # type: ignore[arg-type]
    lines = {}
    try:
        for row in reader:
            if cells := _markdown_cells(row) if separator == "|" else _trimmed(row):
                lines[reader.line_num] = cells
                _check_extent(len(lines), len(cells))
    except csv.Error as error:
        raise FormatError(f"line {reader.line_num} is not valid CSV ({error}). Check its quotes.") from error
    return Grid(lines, separator)


def _markdown_cells(row: list[str]) -> list[Any]:
    if re.fullmatch(r"[-:=+ ]*", "".join(row)):  # the rule below a header
        return []
    inside_borders = row[1:] if len(row) > 1 and not row[0].strip() else row
    return _trimmed([re.sub(r"^#+ |^(\*\*|__|`)(.+)\1$", r"\2", cell.strip()) for cell in inside_borders])


def _regularity(lines: list[str], separator: str) -> float:
    """How many lines split into the commonest number of cells."""
    try:
        widths = Counter(len(row) for row in csv.reader(lines, delimiter=separator) if len(row) > 1)
    except csv.Error:
        return 0
    # Decimal commas and commas in titles split lines too, so a comma has to win clearly.
    return max(widths.values(), default=0) * (0.6 if separator == "," else 1)


def from_workbook(data: bytes) -> tuple[dict[str, Grid], list[str]]:
    """Each sheet's cells, and the names of the hidden sheets. Numbers stay numbers."""
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size > MAX_FILE_BYTES:
            raise FormatError(f"it unpacks to more than {MAX_FILE_BYTES // 2**20} MiB. Save it as CSV.")
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            sheets = {sheet.title: _sheet_cells(sheet) for sheet in book.worksheets}
            if size < _LOADED_WHOLE_BYTES:
                for sheet in openpyxl.load_workbook(io.BytesIO(data), data_only=True).worksheets:
                    _spread_merged_cells(sheets[sheet.title], sheet)
    except FormatError:
        raise
    except Exception as error:  # openpyxl passes on whatever its ZIP and XML libraries raise
        raise FormatError(f"it is not a readable xlsx workbook ({error}). Save it as xlsx or CSV.") from error
    hidden = [sheet.title for sheet in book.worksheets if sheet.sheet_state != "visible"]
    return {name: Grid(lines) for name, lines in sheets.items() if lines}, hidden


def _sheet_cells(sheet: Any) -> dict[int, list[Any]]:
    sheet.reset_dimensions()
    lines = {}
    for number, row in enumerate(sheet.iter_rows(), 1):
        _check_extent(number, len(row) // 20, most_rows=2**20)
        if cells := _trimmed([_shown(cell) for cell in row]):
            lines[number] = cells
            _check_extent(number, len(cells))
    return lines


def _shown(cell: Any) -> object:
    """A cell's value. A percentage is stored as a plain fraction, so it gets its sign back."""
    if isinstance(cell.value, int | float) and "%" in (cell.number_format or ""):
        return f"{100 * cell.value:g}%"
    return cell.value


def _spread_merged_cells(lines: dict[int, list[Any]], sheet: Any) -> None:
    """A name that is merged down over several rows belongs to each of them."""
    for merged in sheet.merged_cells.ranges:
        name = clean(sheet.cell(merged.min_row, merged.min_col).value)
        for cells in (cells for number, cells in lines.items() if merged.min_row < number <= merged.max_row):
            if len(cells) > merged.max_col:
                cells[merged.min_col - 1] = name


def _check_extent(rows: int, columns: int, most_rows: int = MAX_CELLS) -> None:
    if columns > _MAX_COLUMNS or rows > most_rows or rows * columns > MAX_CELLS:
        raise FormatError(f"it has over {_MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells. Split it.")
