"""One column of a table, kept as its distinct cells so that a million rows cost little more than a few."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from spectrebench._formats import numerals
from spectrebench._formats.tables import vocabulary
from spectrebench._formats.tables.grids import clean
from spectrebench._model import units
from spectrebench._model.arrays import Bools, Floats

_CELLS_LOOKED_AT = 200


@dataclass(frozen=True, eq=False)
class Column:
    heading: str
    #: Numbers, dates, or categories of whatever the file held.
    cells: "pd.Series[Any]"
    #: A heading in the row above, which spans this column and its neighbours.
    upper_heading: str = ""
    #: From a row of units below the header.
    unit: str = ""
    #: From words in its heading, such as "lower is better".
    higher_is_better: bool | None = None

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
        cells = self.cells.iloc[: _CELLS_LOOKED_AT * (10 if self.is_typed else 1000)].dropna().unique()
        return [cell for cell in cells[:_CELLS_LOOKED_AT].tolist() if not numerals.is_missing(cell)]

    @cached_property
    def quantities(self) -> list[numerals.Quantity]:
        """The sample's numbers. 4.14.8 is none, under either decimal mark."""
        found = filter(None, map(numerals.split, self.sample))
        return [one for one in found if any(numerals.parse(one.number, mark) is not None for mark in ".,")]

    def holds_figures(self, further_units: set[str]) -> bool:
        """Whether at least half of its cells are numbers. `960 Pro` is a name, since Pro is no unit."""
        figures = [one for one in self.quantities if one.unit in ("", "%", *further_units) or units.is_unit(one.unit)]
        return bool(figures) and 2 * len(figures) >= len(self.sample)

    @cached_property
    def spelled_unit(self) -> str:
        """The unit that its heading or its cells give, as they spell it."""
        in_cells = next((one.unit for one in self.quantities if units.is_unit(one.unit)), "")
        in_headings = (vocabulary.split_unit(text)[1] for text in (self.heading, self.upper_heading))
        return self.unit or next(filter(None, in_headings), in_cells)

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

        if self.is_typed:
            return self.cells.iloc[:_CELLS_LOOKED_AT].to_numpy(float)
        return np.array([number(cell) for cell in self.cells.head(_CELLS_LOOKED_AT).tolist()], float)

    @cached_property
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
    if vocabulary.standard_name(heading) == "higher_is_better":
        return Column(heading, cells, upper_heading, unit)
    (heading, own), (upper_heading, upper) = map(vocabulary.split_direction, (heading, upper_heading))
    return Column(heading, cells, upper_heading, unit, upper if own is None else own)


@np.errstate(all="ignore")
def factor_apart(one: Column, other: Column) -> float:
    """By what factor two columns' numbers usually differ."""
    distances = np.abs(np.log(one.rough_numbers) - np.log(other.rough_numbers))
    distances = distances[np.isfinite(distances)]
    return float(np.exp(np.median(distances))) if distances.size else 1.0
