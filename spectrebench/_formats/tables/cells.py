"""From the cells of a column of figures to numbers."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from spectrebench._formats import numerals
from spectrebench._formats.tables.columns import Column
from spectrebench._model import units
from spectrebench._model.arrays import Floats
from spectrebench._model.errors import FormatError, Option

# Two figures of one row lie within this factor, where one reading of 1.145 is a thousand times the other.
_NEAR = 20


class Numbers(NamedTuple):
    values: Floats
    #: The unit in each cell, and each cell that tells of a failure. None where no cell has one.
    units: "np.ndarray[Any, Any] | None" = None
    failures: "np.ndarray[Any, Any] | None" = None


def _locate(cell: object, column: Column) -> str:
    """`line 3 has '1,5'`."""
    return f"line {column.cells.index[column.rows_where(lambda other: other == cell)][0]} has {cell!r}"


def numbers_in(column: Column, decimal: str) -> Numbers:
    if column.is_typed:
        return Numbers(column.cells.to_numpy(float))
    codes, distinct = pd.factorize(column.cells)
    cells = distinct.tolist()
    values = np.array([*(_number(cell, column, decimal) for cell in cells), np.nan], float)
    in_cells = [(numerals.split(cell) or numerals.Quantity(0.0)).unit or None for cell in cells]
    failures = [cell if numerals.is_failure(cell) else None for cell in cells]
    return Numbers(
        values[codes],
        *(np.array([*texts, None], object)[codes] if any(texts) else None for texts in (in_cells, failures)),
    )


def refuse_typing_slips(columns: Sequence[Column], numbers: Sequence[Numbers]) -> None:
    """`743l` beside plain numbers is no 743 in the unit l. A unit that we do not know must stand in its whole row."""
    if all(one.units is None for one in numbers):
        return
    in_cells = np.array([np.full(len(one.values), None) if one.units is None else one.units for one in numbers])
    is_plain = np.isfinite([one.values for one in numbers]) & pd.isna(in_cells)
    for unit in pd.unique(in_cells[pd.notna(in_cells)]):
        has_it = in_cells == unit
        is_alone = has_it.sum() == 1 and is_plain.any()
        if unit != "%" and not units.is_unit(unit) and (is_alone or is_plain[:, has_it.any(axis=0)].any()):
            column, row = np.argwhere(has_it)[0]
            where = _locate(columns[column].cells.iloc[row], columns[column])
            raise FormatError(f"{where} among plain numbers, which looks like a typing slip. Correct it.")


def _number(cell: object, column: Column, decimal: str) -> float:
    if numerals.is_missing(cell):
        return np.nan
    if (quantity := numerals.split(cell)) is None:
        raise FormatError(f"{_locate(cell, column)}, which is not a number. Correct it, or empty the cell.")
    if (number := numerals.parse(quantity.number, decimal)) is None:
        raise FormatError(
            f"{_locate(cell, column)}, which is not a number with the decimal mark {decimal!r}. "
            "Use one mark throughout."
        )
    return number * quantity.multiplier


def decimal_mark(columns: Sequence[Column], comma_separated: bool) -> str:
    """The mark that the numbers prove."""
    texts = [column for column in columns if not column.is_typed]
    quantities = {
        quantity.number: (cell, column)
        for column in texts
        for cell in column.cells.dropna().unique().tolist()
        if (quantity := numerals.split(cell)) and quantity.unit != "%"
    }
    decimal, ambiguous = numerals.decimal_mark(quantities, comma_separated)
    if not ambiguous:
        return decimal
    if mark := _mark_from_other_units(texts):
        return mark
    raise FormatError(
        f"{_locate(*quantities[ambiguous])}, which could be a fraction or thousands. Name the decimal mark with ",
        Option("decimal", "."),
        " or ",
        Option("decimal", ","),
    )


def _mark_from_other_units(columns: Sequence[Column]) -> str | None:
    """`1.145 s` beside `916 ms` is no thousand seconds."""
    fitting = {".", ","}
    for row in pd.concat([column.cells.head(200).astype(object) for column in columns], axis=1).to_numpy().tolist():
        found = [one for one in map(numerals.split, row) if one and units.is_unit(one.unit)]
        if len({one.unit for one in found}) > 1 and len({units.to_base(one.unit)[0] for one in found}) == 1:
            for mark in list(fitting):
                sizes = [(numerals.parse(one.number, mark) or 0) * units.to_base(one.unit)[1] for one in found]
                if max(sizes) > _NEAR * min(sizes):
                    fitting.remove(mark)
    return fitting.pop() if len(fitting) == 1 else None
