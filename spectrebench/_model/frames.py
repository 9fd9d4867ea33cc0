"""Measurements as a DataFrame, and quick ways to group its rows."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from spectrebench._model.arrays import Ints, renumber
from spectrebench._model.schema import from_json

Record = TypeVar("Record", bound=NamedTuple)
_READ_FIRST = ("config", "workload", "metric", "value", "unit", "host", "device", "boot", "repeat", "time")


def in_reading_order(frame: pd.DataFrame) -> pd.DataFrame:
    """Measurements for a user. Of a wide frame, pandas shows the first ten columns and hides the next ones."""
    first = [column for column in _READ_FIRST if column in frame]
    return frame[[*first, *frame.columns.drop(first)]]


def to_frame(table: pa.Table) -> pd.DataFrame:
    """Measurements from Arrow, with each of their labels as a column."""
    frame: pd.DataFrame = table.to_pandas(split_blocks=True)
    if "labels" in frame and table["labels"].null_count < len(table):
        codes, texts = factorize(frame, "labels")
        labels = pd.DataFrame([from_json(text) for text in texts])
        frame = frame.join(labels[labels.columns.difference(frame.columns)].iloc[codes].set_index(frame.index))
    return frame


def factorize(frame: pd.DataFrame, column: str) -> tuple[NDArray[np.signedinteger], list[Any]]:
    """A column as codes into its distinct values. Code 0 is null, and so is an absent column."""
    if column not in frame:
        return np.zeros(len(frame), np.int8), [None]
    series = frame[column]
    if series.dtype == bool:
        return series.to_numpy().view(np.int8) + 1, [None, False, True]
    if isinstance(series.dtype, pd.CategoricalDtype):
        codes, values = series.array.codes, series.cat.categories
    else:
        codes, values = pd.factorize(series)
    return codes + 1, [None, *values.tolist()]


def combine(frame: pd.DataFrame, columns: Sequence[str]) -> tuple[Ints, Ints]:
    """Number the distinct combinations of `columns`: each row's number, and each number's first row."""
    keys = np.zeros(len(frame), np.int64)
    span = 1
    for column in (column for column in columns if column in frame and len(frame)):
        codes, values = factorize(frame, column)
        if codes.min() == codes.max():
            continue
        if span * len(values) >= 2**62:
            keys, span = pd.factorize(keys)[0], len(frame)
        keys *= len(values)
        keys += codes
        span *= len(values)
    if span == 1:
        return keys, keys[:1].copy()
    return renumber(pd.factorize(keys)[0] if span > len(frame) else keys)


def spread(cells: Sequence[object], codes: Ints) -> Any:
    """A column in which each row takes the cell that its code points to, with text as categories."""
    column = pd.Series(list(cells))
    return (column if column.dtype == bool else column.astype("category")).array.take(codes)


def cells_at(frame: pd.DataFrame, column: str, rows: Ints) -> list[Any]:
    """A column's cells in the given rows, with None for every kind of null and for an absent column."""
    if column not in frame or not len(rows):
        return [None] * len(rows)
    cells = frame[column].array.take(rows).to_numpy(object, copy=True)
    cells[pd.isna(cells)] = None
    return list(cells.tolist())


def records(frame: pd.DataFrame, rows: Ints, record: type[Record]) -> list[Record]:
    """The given rows as named tuples, whose fields are named after columns."""
    columns = [cells_at(frame, column, rows) for column in record._fields]
    return [record._make(cells) for cells in zip(*columns, strict=True)]


def distinct(frame: pd.DataFrame, record: type[Record]) -> tuple[Ints, list[Record]]:
    """Each row's code, and for each code one distinct combination of the record's columns."""
    codes, first = combine(frame, record._fields)
    return codes, records(frame, first, record)
