"""Which reader a file needs, decided by its content."""

from collections import Counter

import pandas as pd

from spectrebench._formats.options import TableOptions
from spectrebench._formats.reading import Content, Reading
from spectrebench._formats.registry import READERS, read_as
from spectrebench._formats.tables import reader as tables
from spectrebench._model.corrections import current_revision
from spectrebench._model.errors import FormatError, InputError, UnknownFormatError
from spectrebench._model.files import decode
from spectrebench._model.schema import Measurement
from spectrebench._model.words import listing


def read_content(data: bytes, options: TableOptions, named_as_table: bool = True) -> Content:
    """The measurements in a file, with only the columns that the file settles.

    Unless the file is `named_as_table`, it counts as one only where its header shows that.
    """
    if data.startswith(b"PAR1"):
        return tables.read_parquet(data, options)
    if data.startswith(b"PK\x03\x04") and (named_as_table or b"xl/" in data):
        return tables.read_workbook(data, options)
    if named_as_table and (content := tables.read_long_text(data, options)):
        return content
    try:
        text = decode(data)
    except InputError as error:
        raise UnknownFormatError(str(error)) from error
    formats = [name for name, reader in READERS.items() if reader.recognises(text)]
    if not formats:
        return tables.read_text(text, options, only_if_evident=not named_as_table)
    if "fio-json" in formats and "fio" in formats:  # --output-format=normal,json prints each run twice
        formats.remove("fio")
    readings = [reading for name in formats for reading in read_as(name, text)]
    if not readings:
        raise FormatError("it holds no result. Save the tool's whole output.")
    return Content(_numbered(readings), f"the output of {listing(reading.tool for reading in readings)}")


def _numbered(readings: list[Reading]) -> pd.DataFrame:
    """The readings' rows. Those of one test are its repeats."""
    seen: Counter[object] = Counter()
    rows: list[Measurement] = []
    for reading in readings:
        reading.parameters = reading.parameters | current_revision(reading.tool, reading.workload)
        metrics = reading.rows()
        test = tuple(metrics[0].get(column) for column in ("config", "device", "workload", "parameters"))
        rows += [row | {"repeat": seen[test]} for row in metrics]
        seen[test] += 1
    return pd.DataFrame(rows).astype({"value": float})
