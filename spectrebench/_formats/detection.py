"""Which reader a file needs, decided by its content."""

import math
import re
from collections import Counter

import pandas as pd

from spectrebench._formats.options import TableOptions
from spectrebench._formats.reading import Content, Reading
from spectrebench._formats.registry import formats_in, read_as
from spectrebench._formats.tables import reader as tables
from spectrebench._formats.tables import sheets
from spectrebench._formats.tables import text as table_text
from spectrebench._model.corrections import current_revision
from spectrebench._model.errors import FormatError, InputError, UnknownDirectionError, UnknownFormatError
from spectrebench._model.files import decode
from spectrebench._model.schema import Measurement
from spectrebench._model.words import listing

_JSON = re.compile(r'\s*(\[\s*)?\{\s*"[^"]*"\s*:')


def read_content(data: bytes, options: TableOptions, named_as_table: bool = True) -> Content:
    """The measurements in a file, with only the columns that the file settles.

    Unless the file is `named_as_table`, it counts as one only where its header shows that.
    """
    if data.startswith(b"PAR1"):
        return tables.read_grid(sheets.from_parquet(data), options)
    if data.startswith(b"PK\x03\x04") and (named_as_table or b"xl/" in data):
        return tables.read_workbook(data, options)
    long_grid = table_text.from_long_text(data) if named_as_table else None
    try:
        text = decode(table_text.start_of(data) if long_grid else data)
    except InputError as error:
        raise UnknownFormatError(str(error)) from error
    if formats := formats_in(text):
        return _read_reports(decode(data) if long_grid else text, formats, options)
    if _JSON.match(text):
        raise UnknownFormatError(
            "it is JSON in an unknown format. docs/importing.md lists the tools whose JSON can be read. Save any "
            "other's results as a table."
        )
    try:
        grid = long_grid or table_text.from_text(text)
    except FormatError as error:
        raise error if named_as_table else UnknownFormatError() from None
    if not named_as_table and not tables.is_plainly_a_table(grid):
        raise UnknownFormatError
    return tables.read_grid(grid, options)


def _read_reports(text: str, formats: list[str], options: TableOptions) -> Content:
    readings = [reading for name in formats for reading in read_as(name, text)]
    if not readings:
        raise FormatError("it holds no result. Save the tool's whole output.")
    frame = _numbered(readings)
    if (undirected := frame["higher_is_better"].isna()).any():
        if options.higher_is_better is None:
            test = frame["workload"][undirected].iloc[0]
            raise UnknownDirectionError(f"nothing says whether higher is better for {test}. Pass ")
        frame["higher_is_better"] = frame["higher_is_better"].mask(undirected, options.higher_is_better).astype(bool)
    tools = listing(reading.tool for reading in readings)
    return Content(frame, f"the output of {tools}", used=frozenset(["higher_is_better"] if undirected.any() else []))


def _numbered(readings: list[Reading]) -> pd.DataFrame:
    """The readings' rows. Those of one test are its repeats."""
    seen: Counter[object] = Counter()
    rows: list[Measurement] = []
    for reading in readings:
        if not all(map(math.isfinite, reading.metrics.values())):
            raise FormatError(f"the figure of {reading.workload} is not a number. Save the tool's output unchanged.")
        reading.parameters = reading.parameters | current_revision(reading.tool, reading.workload)
        metrics = reading.rows()
        test = tuple(metrics[0].get(column) for column in ("config", "device", "workload", "parameters"))
        rows += [row | {"repeat": seen[test]} for row in metrics]
        seen[test] += 1
    return pd.DataFrame(rows).astype({"value": float})
