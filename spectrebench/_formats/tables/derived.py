"""Columns and rows that were worked out from others, such as ratios and averages.

A name alone is no proof, since a config can be called "after BIOS change" and a test "sum". So the numbers decide.
"""

import itertools
import re

import numpy as np
import pandas as pd

from spectrebench._formats.tables import vocabulary
from spectrebench._formats.tables.columns import Column, factor_apart
from spectrebench._model.arrays import Bools, Floats, Ints

#: The configs of one test lie within this factor of each other.
ALIKE = 4
_MOST_COLUMNS_CROSSED = 12


def derived_columns(columns: list[Column], are_tests: bool) -> dict[Column, str]:
    """The columns of numbers that are no measurements, each with the reason.

    Where the columns `are_tests`, nobody subtracts one from another, so `diff (ms)` is one of them.
    """
    named = [
        column
        for column in columns
        if vocabulary.DERIVED_COLUMN.search(_name(column))
        and not (are_tests and column.spelled_unit and vocabulary.CHANGE.fullmatch(_name(column)))
    ]
    plain = [column for column in columns if column not in set(named) and not column.holds_percentages]
    found = {}
    for column in columns:
        if column.holds_percentages or (column in named and _is_what_it_is_named(column, plain)):
            found[column] = "a spread, ratio or percentage"
        elif len(columns) <= _MOST_COLUMNS_CROSSED:
            earlier = [other for other in columns[: columns.index(column)] if other not in found]
            if _follows_from(column, earlier, is_named=column in named):
                found[column] = "worked out from other columns"
    return found


def _name(column: Column) -> str:
    return vocabulary.split_unit(column.heading)[0]


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.casefold()))


def _is_what_it_is_named(column: Column, plain: list[Column]) -> bool:
    """Whether a column with a word such as "change" names nothing of its own, or has numbers unlike the others'."""
    if re.search(r"%|Δ|±|σ", column.heading):  # noqa: RUF001
        return True
    own = _words(vocabulary.FILLER.sub("", vocabulary.DERIVED_COLUMN.sub("", _name(column))))
    if not own - {word for other in plain for word in _words(other.title)}:
        return True
    if (column.rough_numbers < 0).any() or vocabulary.DEVIATION.search(_name(column)):
        return True
    return not column.spelled_unit and bool(plain) and all(factor_apart(column, other) > ALIKE for other in plain)


@np.errstate(all="ignore")
def _follows_from(column: Column, earlier: list[Column], is_named: bool) -> bool:
    """Whether it is, in every row, the difference or the ratio of two columns before it."""
    own = column.rough_numbers
    is_unlike = (own <= 0).any() or all(factor_apart(column, other) > 1.5 for other in earlier)
    known = own[np.isfinite(own)]
    # Zeros and ones, such as a factor's, fit some formula by chance.
    if not is_named and (len(known) < 2 or set(known) <= {0, 1} or not is_unlike):
        return False
    for one, other in itertools.permutations([earlier.rough_numbers for earlier in earlier], 2):
        ratio = one / other
        for formula in (one - other, ratio, 100 * ratio, 100 * (ratio - 1), 100 * (1 - ratio)):
            if np.allclose(own, formula, 0.01, _rounding(own), equal_nan=True):
                return True
    return False


def _rounding(numbers: Floats) -> float:
    """Half of the last digit that is shown, where that is at most the first decimal."""
    known = numbers[np.isfinite(numbers)]
    return next((0.51 * 10**-digits for digits in (1, 2, 3) if np.allclose(known, known.round(digits))), 0)


def are_summaries(names: Column, suspects: Bools, groups: Ints, numbers: Floats) -> Bools:
    """Which of the rows whose test has a name such as `sum` really sum up the other rows of their group."""
    found = suspects & names.rows_where(lambda name: vocabulary.SUMMARY_ROW.search(str(name)))
    is_known = np.isfinite(numbers)
    for row in np.flatnonzero(suspects & ~found)[:1000]:
        others = numbers[(groups == groups[row]) & ~suspects & is_known]
        found[row] = not is_known[row] or _sums_up(numbers[row], others, str(names.cells.iloc[row]).lower())
    # A name is a test's or a summary's throughout.
    verdicts = pd.Series(found[suspects]).groupby(names.cells[suspects].astype(str).to_numpy()).transform("all")
    found[suspects] = verdicts.to_numpy()
    return found


@np.errstate(all="ignore")
def _sums_up(number: float, others: Floats, name: str) -> bool:
    if len(others) < 2:
        return False
    ratio = others[-1] / others[0]
    formulas = {
        "sum": [others.sum()],
        "mean|mittel": [others.mean(), np.exp(np.log(others).mean())],
        "median": [np.median(others)],
        "min": [others.min()],
        "max": [others.max()],
        "dev|sd|std|sigma": [others.std(), others.std(ddof=1)],
        "": [others[-1] - others[0], others[0] - others[-1], ratio, 1 / ratio, 100 * (ratio - 1), 100 * (1 - ratio)],
    }
    expected = next(values for pattern, values in formulas.items() if re.search(pattern, name))
    return bool(np.isclose(expected, number, 0.01, _rounding(np.array([number]))).any())
