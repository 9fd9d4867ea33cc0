"""Which reader a file needs, decided by its content."""

import email.policy
import math
import re
from collections import Counter
from functools import partial
from typing import Any

import pandas as pd

from spectrebench._formats.options import TableOptions
from spectrebench._formats.reading import Content, Reading
from spectrebench._formats.registry import formats_in, read_as
from spectrebench._formats.tables import reader as tables
from spectrebench._formats.tables import sheets
from spectrebench._formats.tables import text as table_text
from spectrebench._model.corrections import current_revision
from spectrebench._model.directions import direction_in_name
from spectrebench._model.errors import FormatError, InputError, UnknownDirectionError, UnknownFormatError
from spectrebench._model.files import decode
from spectrebench._model.schema import Measurement
from spectrebench._model.words import listing

_JSON = re.compile(r'\s*(\[\s*)?\{\s*"[^"]*"\s*:')
_ENCODED_MAIL = re.compile(rb"(?is)(?=From |[\w-]+: ).*?\bContent-Transfer-Encoding: *(?:quoted-printable|base64)")
_MAIL_HEADERS_BYTES = 2**15


def read_content(data: bytes, options: TableOptions, named_as_table: bool = True) -> Content:
    """The measurements in a file, with only the columns that the file settles.

    Unless the file is `named_as_table`, it counts as one only where its header shows that.
    """
    data = _body_of_mail(data)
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
            "it is JSON in an unknown format. docs/reference/importing.md lists the tools whose JSON can be read. "
            "Save any other's results as a table."
        )
    try:
        grid = long_grid or table_text.from_text(text)
    except FormatError as error:
        raise error if named_as_table else UnknownFormatError() from None
    if not named_as_table and not tables.is_plainly_a_table(grid):
        raise UnknownFormatError
    return tables.read_grid(grid, options)


def _body_of_mail(data: bytes) -> bytes:
    """The plain text of a mail that was saved in its encoding for transfer. Anything else stays as it is."""
    if not _ENCODED_MAIL.match(data[:_MAIL_HEADERS_BYTES]):
        return data
    body = email.message_from_bytes(data, policy=email.policy.default).get_body(("plain",))
    decoded = body.get_payload(decode=True) if body else None
    return decoded if isinstance(decoded, bytes) else data


def _read_reports(text: str, formats: list[str], options: TableOptions) -> Content:
    readings = [reading for name in formats for reading in read_as(name, text)]
    if not readings:
        raise FormatError("it holds no result. Save the tool's whole output.")
    frame = _numbered(readings)
    undirected = frame["higher_is_better"].isna()
    in_names = frame["workload"][undirected].map(direction_in_name)
    if (unknown := frame["workload"][undirected][in_names.isna()]).size and options.higher_is_better is None:
        raise UnknownDirectionError(f"nothing says whether higher is better for {listing(unknown, 100)}. Pass ")
    if undirected.any():
        frame.loc[undirected, "higher_is_better"] = in_names.mask(in_names.isna(), options.higher_is_better)
        frame["higher_is_better"] = frame["higher_is_better"].astype(bool)
    tools = listing(reading.tool for reading in readings)
    places = pd.RangeIndex(len(readings)).repeat([len(reading.metrics) for reading in readings])
    used = frozenset(["higher_is_better"] if unknown.size else [])
    return Content(frame, f"the output of {tools}", places, partial(_fingerprints, readings), used=used)


def _fingerprints(readings: list[Reading]) -> "pd.Series[Any]":
    texts = [repr((reading.workload, reading.metrics, reading.time)) for reading in readings]
    return pd.util.hash_pandas_object(pd.Series(texts), index=False)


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
