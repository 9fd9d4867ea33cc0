"""Tables whose columns can be read whole: Parquet, and long text tables in which every row is alike."""

import io
import re

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import csv

from spectrebench._formats import numerals
from spectrebench._formats.tables import grids
from spectrebench._formats.tables.blocks import Block, find_blocks
from spectrebench._formats.tables.columns import Column, column_of
from spectrebench._model.errors import FormatError, InputError
from spectrebench._model.files import decode

_HEAD_BYTES = 2**16
_PLAIN_NUMBER = re.compile(r"[-+]?\d*\.?\d+([eE][-+]?\d+)?")
_FEW_VALUES = 100


def from_parquet(data: bytes) -> Block:
    try:
        layout = pq.read_metadata(io.BytesIO(data))
        if layout.num_rows * layout.num_columns > 10 * grids.MAX_CELLS:
            raise FormatError(f"it has over {10 * grids.MAX_CELLS:,} cells. Split it.")
        frame = pq.ParquetFile(pa.BufferReader(data), read_dictionary=layout.schema.names).read().to_pandas()
    except (pa.ArrowException, OSError) as error:
        raise FormatError(f"it is not a readable Parquet file ({error}). Write it again.") from error
    frame = frame.reset_index(drop=frame.index.name is None)
    frame.index = pd.RangeIndex(1, len(frame) + 1)
    return Block([column_of(str(name), cells) for name, cells in frame.items()])


def from_long_text(data: bytes) -> tuple[Block, str] | None:
    """The table and its separator, where the rest of a long file is like its start. Otherwise None."""
    if len(data) < 4 * _HEAD_BYTES:
        return None
    try:
        grid = grids.from_text(decode(data[: data.rfind(b"\n", 0, _HEAD_BYTES)]))
        left_out: list[str] = []
        (head,) = find_blocks(grid, left_out)
    except (FormatError, InputError, ValueError):
        return None
    first_row = int(head.columns[0].cells.index[0])
    numeric = [_is_plain_number(column, grid.separator) for column in head.columns]
    if (
        left_out
        or not any(numeric)
        or grid.separator == "|"
        or (head.sections is not None and head.sections.nunique() > 1)
    ):
        return None
    names = [str(position) for position in range(len(head.columns))]
    text = pa.dictionary(pa.int32(), pa.string())
    types = {name: pa.float64() if is_number else text for name, is_number in zip(names, numeric, strict=True)}
    try:
        table = csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(column_names=names, skip_rows=first_row - 1),
            csv.ParseOptions(delimiter=grid.separator),
            csv.ConvertOptions(column_types=types, null_values=[], strings_can_be_null=False),
        )
    except pa.ArrowException:  # a title, an empty cell or a typed remark, which the careful way deals with
        return None
    frame = table.to_pandas().set_axis(pd.RangeIndex(first_row, first_row + len(table)))
    columns = [
        column_of(column.heading, frame[name], column.upper_heading, column.unit)
        for name, column in zip(names, head.columns, strict=True)
    ]
    return Block(columns), grid.separator


def _is_plain_number(column: Column, separator: str) -> bool:
    """Whether it holds many numbers, all as a program writes them."""
    if len(column.sample) < _FEW_VALUES or not all(_PLAIN_NUMBER.fullmatch(cell) for cell in column.sample):
        return False
    return numerals.decimal_mark(column.sample, separator == ",") == (".", None)
