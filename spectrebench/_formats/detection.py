"""Which reader a file needs, decided by its content."""

from collections import Counter

import pandas as pd

from spectrebench._errors import FormatError
from spectrebench._formats import diskmark, diskspd, fio_json, fio_text, hyperfine, pgbench, phoronix, table
from spectrebench._formats.reading import Reading
from spectrebench._text import decode

_READERS = (fio_json, fio_text, phoronix, diskspd, hyperfine, diskmark, pgbench)


def read_measurements(data: bytes, hints: table.Hints) -> pd.DataFrame:
    """The measurements in a file's content, with only the columns that the file settles."""
    if data.startswith(b"PAR1"):
        return table.read_parquet(data, hints)
    if data.startswith(b"PK\x03\x04"):
        return table.read_workbook(data, hints)
    text = decode(data)
    readers = [reader for reader in _READERS if reader.recognises(text)]
    if not readers:
        return table.read_text(text, hints)
    if fio_json in readers and fio_text in readers:  # --output-format=normal,json prints each run twice
        readers.remove(fio_text)
    try:
        readings = [reading for reader in readers for reading in reader.read(text)]
        if not readings:
            raise FormatError("it holds no result. Save the tool's whole output.")
        return _numbered(readings)
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        RecursionError,
        TypeError,
        ValueError,
        OSError,
    ) as error:
        # A field is absent or of the wrong kind: one cause, whichever field it is.
        raise FormatError(
            f"the report is incomplete or was edited ({type(error).__name__}: {error}). Save it unchanged."
        ) from error


def _numbered(readings: list[Reading]) -> pd.DataFrame:
    seen: Counter[object] = Counter()
    rows = []
    for reading in readings:
        own = reading.rows()
        key = tuple(own[0].get(column) for column in ("config", "device", "workload", "parameters"))
        rows += [row | {"repeat": seen[key]} for row in own]
        seen[key] += 1
    return pd.DataFrame(rows).astype({"value": float})
