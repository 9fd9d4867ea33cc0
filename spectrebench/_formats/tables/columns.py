"""One column of a table, kept as its distinct cells so that a million rows cost little more than a few."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from spectrebench._formats import numerals
from spectrebench._formats.tables.grids import clean
from spectrebench._model import units
from spectrebench._model.arrays import Bools, Floats

_CELLS_LOOKED_AT = 2000


@dataclass(frozen=True, eq=False)
class Column:
    heading: str
    #: Numbers, dates, or categories of whatever the file held.
    cells: "pd.Series[Any]"
    #: A heading in the row above, which spans this column and its neighbours.
    upper_heading: str = ""
    #: From a row of units below the header.
    unit: str = ""

    @property
    def title(self) -> str:
        return f"{self.upper_heading} {self.heading}".strip()

    @property
    def is_typed(self) -> bool:
        """Whether its cells are numbers already."""
        return self.cells.dtype.kind in "iuf"

    @cached_property
    def sample(self) -> list[Any]:
        """Some of its distinct cells, without those that stand for a missing value."""
        cells = self.cells.head(100 * _CELLS_LOOKED_AT if not self.is_typed else _CELLS_LOOKED_AT).dropna().unique()
        return [cell for cell in cells[:_CELLS_LOOKED_AT].tolist() if not numerals.is_missing(cell)]

    @cached_property
    def quantities(self) -> list[numerals.Quantity]:
        return [quantity for quantity in map(numerals.split, self.sample) if quantity]

    def holds_figures(self, further_units: set[str]) -> bool:
        """Whether at least half of its cells are numbers. `960 Pro` is a name, since Pro is no unit."""
        figures = [one for one in self.quantities if one.unit in ("", "%", *further_units) or units.is_unit(one.unit)]
        return bool(figures) and 2 * len(figures) >= len(self.sample)

    @property
    def holds_percentages(self) -> bool:
        return bool(self.quantities) and all(one.unit == "%" for one in self.quantities)

    @cached_property
    def rough_numbers(self) -> Floats:
        """Its first rows' numbers under either decimal mark. Good enough to tell what the column is."""

        def number(cell: object) -> float:
            if not (quantity := None if pd.isna(cell) else numerals.split(cell)):
                return np.nan
            found = numerals.parse(quantity.number, ".") or numerals.parse(quantity.number, ",") or 0
            return found * quantity.multiplier

        return np.array([number(cell) for cell in self.cells.head(_CELLS_LOOKED_AT).tolist()], float)

    @property
    def holds_integers(self) -> bool:
        numbers = self.rough_numbers[np.isfinite(self.rough_numbers)]
        return bool(numbers.size and (numbers == numbers.round()).all())

    def rows_where(self, holds: Callable[[Any], object]) -> Bools:
        """The rows whose cell passes a test. An empty cell never does."""
        coded = self.cells.astype("category").cat
        passes = np.array([*(bool(holds(cell)) for cell in coded.categories.tolist()), False])
        return passes[coded.codes.to_numpy()] if passes.any() else np.zeros(len(self.cells), bool)

    def mapped(self, convert: Callable[[Any], object]) -> "pd.Series[Any]":
        """Its cells, each distinct one converted once."""
        return map_distinct(self.cells, convert)

    def only(self, rows: Bools) -> "Column":
        return self if rows.all() else replace(self, cells=self.cells[rows])


def map_distinct(cells: "pd.Series[Any]", convert: Callable[[Any], object]) -> "pd.Series[Any]":
    """A categorical column in which each distinct cell was converted once. Empty cells stay empty."""
    codes, distinct = pd.factorize(cells)
    new_codes, categories = pd.factorize(pd.Series([convert(cell) for cell in distinct.tolist()], dtype=object))
    converted = pd.Categorical.from_codes(np.append(new_codes, -1)[codes], categories, validate=False)
    return pd.Series(converted, index=cells.index)


def column_of(heading: str, cells: "pd.Series[Any]", upper_heading: str = "", unit: str = "") -> Column:
    if cells.dtype == "category" and all(clean(cell) == cell for cell in cells.cat.categories.tolist()):
        cells = cells.cat.set_categories(cells.cat.categories.astype(object), rename=True)
    elif cells.dtype.kind not in "iufM":
        cells = map_distinct(cells, clean)
    return Column(heading, cells, upper_heading, unit)
