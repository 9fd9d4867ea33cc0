"""Measurements as a DataFrame, and quick ways to group its rows."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from spectrebench._schema import Row, from_json

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]


def to_frame(table: pa.Table) -> pd.DataFrame:
    """Measurements from Arrow, with each of the user's own labels as a column."""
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


def combine(frame: pd.DataFrame, columns: list[str]) -> tuple[Ints, Ints]:
    """Number the distinct combinations of `columns`: each row's number, and each number's first row."""
    key = np.zeros(len(frame), np.int64)
    span = 1
    for column in columns:
        codes, values = factorize(frame, column)
        if len(values) == 1 or codes.min() == codes.max():
            continue
        if span * len(values) >= 2**62:
            key, span = renumber(key)[0], len(frame)
        key *= len(values)
        key += codes
        span *= len(values)
    return renumber(key)


def renumber(key: Ints) -> tuple[Ints, Ints]:
    """Dense numbers for keys from 0 up, in order of first appearance, and the first position of each."""
    if key.max(initial=0) > len(key):
        key = pd.factorize(key)[0].astype(np.int64, copy=False)
    changes = np.flatnonzero(np.concatenate([key[:1] >= 0, key[1:] != key[:-1]]))[::-1]
    seen_at = np.full(key.max(initial=0) + 1, -1)
    seen_at[key[changes]] = changes
    first = np.sort(seen_at[seen_at >= 0])
    seen_at[key[first]] = np.arange(len(first))
    return seen_at[key], first


def spread(cells: list[Any], kind_of_row: Ints) -> Any:
    """A column from one cell for each kind of row, with text as categories."""
    distinct = pd.Series(cells)
    return (distinct if distinct.dtype == bool else distinct.astype("category")).array.take(kind_of_row)


def records(frame: pd.DataFrame, rows: Ints, columns: list[str]) -> list[Row]:
    """The given rows as plain dictionaries, with None for every kind of null."""
    present = [column for column in dict.fromkeys(columns) if column in frame and len(rows)]
    cells = [frame[column].array.take(rows).to_numpy(object, copy=True) for column in present]
    for own in cells:
        own[pd.isna(own)] = None
    blank = dict.fromkeys(columns)
    filled = zip(*(own.tolist() for own in cells), strict=True) if cells else [()] * len(rows)
    return [blank | dict(zip(present, row, strict=True)) for row in filled]
