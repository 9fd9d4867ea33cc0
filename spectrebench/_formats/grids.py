"""The cells of a user's table, from delimited text or a workbook."""

import csv
import io
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import zip_longest

import pandas as pd

from spectrebench._errors import FormatError
from spectrebench._text import MAX_FILE_BYTES

MAX_CELLS = 50_000_000
_MAX_COLUMNS = 1000
_SAMPLE_LINES = 200


def from_text(text: str) -> tuple[pd.DataFrame, str]:
    """Cells as text, indexed by line number, and the separator."""
    sample = text[:200_000].splitlines()[:_SAMPLE_LINES]
    separator = max("\t;|,", key=lambda candidate: _regularity(sample, candidate))
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        rows = {reader.line_num: row for row in reader if any(row)}  # noqa: B035 (it advances)
    except csv.Error as error:
        raise FormatError(f"line {reader.line_num} is not valid CSV ({error}). Check its quotes.") from error
    if separator == "|":  # a Markdown table's rule, and the prose around it
        rows = {line: row for line, row in rows.items() if len(row) > 1 and not re.fullmatch("[-: ]+", "".join(row))}
    return _padded(rows), separator


def _padded(rows: Mapping[int, Sequence[object]]) -> pd.DataFrame:
    _check_extent(len(rows), max(map(len, rows.values()), default=0))
    return pd.DataFrame(dict(enumerate(zip_longest(*rows.values()))), index=list(rows), dtype=object)


def _regularity(lines: list[str], separator: str) -> float:
    """How many lines split into the commonest number of cells."""
    try:
        widths = Counter(len(row) for row in csv.reader(lines, delimiter=separator) if len(row) > 1)
    except csv.Error:
        return 0
    # Decimal commas and commas in titles split lines too, so a comma has to win clearly.
    return max(widths.values(), default=0) * (0.6 if separator == "," else 1)


def from_workbook(data: bytes) -> dict[str, pd.DataFrame]:
    """Each visible sheet's cells, indexed by row number. Numbers stay numbers."""
    import openpyxl

    sheets = {}
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
                raise FormatError(f"it unpacks to more than {MAX_FILE_BYTES // 2**20} MiB. Save it as CSV.")
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        for sheet in (sheet for sheet in book.worksheets if sheet.sheet_state == "visible"):
            sheet.reset_dimensions()
            rows = {}
            for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
                filled = [column for column, cell in enumerate(row, 1) if cell is not None]
                _check_extent(number, max(filled, default=0), 2**20)
                _check_extent(number, len(row) // 20)
                if filled:
                    rows[number] = row[: filled[-1]]
            if rows:
                sheets[sheet.title] = _padded(rows)
    except FormatError:
        raise
    except Exception as error:  # openpyxl passes on whatever its ZIP and XML libraries raise
        raise FormatError(f"it is not a readable xlsx workbook ({error}). Save it as xlsx or CSV.") from error
    return sheets


def _check_extent(rows: int, columns: int, most_rows: int = MAX_CELLS) -> None:
    if columns > _MAX_COLUMNS or rows > most_rows or rows * columns > MAX_CELLS:
        raise FormatError(f"it has over {_MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells. Split it.")
