"""A table with a known shape, as one row for each value."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from spectrebench._formats import numerals
from spectrebench._formats.options import TableOptions
from spectrebench._formats.reading import Usage
from spectrebench._formats.tables import dates, repeats, vocabulary
from spectrebench._formats.tables.blocks import Block
from spectrebench._formats.tables.cells import numbers_in, refuse_typing_slips
from spectrebench._formats.tables.columns import Column, map_distinct
from spectrebench._formats.tables.derived import are_summaries
from spectrebench._formats.tables.grids import MAX_VALUES
from spectrebench._formats.tables.ledger import Ledger
from spectrebench._formats.tables.naming import COLUMN, IN_CELL, SECTION, name_values, plain
from spectrebench._formats.tables.roles import Shape
from spectrebench._model.arrays import Bools
from spectrebench._model.completion import names_an_error, truth
from spectrebench._model.errors import FormatError
from spectrebench._model.frames import cells_at, combine, spread
from spectrebench._model.labels import COMMIT
from spectrebench._model.schema import from_json, to_json
from spectrebench._model.words import counted, joined, listing

_NAMES = ("config", "workload", "device", "host")
# Standard columns that are not among a series' parameters, and yet can tell tests apart.
_MAY_TELL_APART = ("suite", "filesystem", "kernel", "governor", "cpu")
# Fewer gaps than this in a column of names are mistakes. More are merged cells, saved as text.
_MERGED_SHARE = 1 / 3


@dataclass(frozen=True)
class Melted:
    #: It is indexed by line number.
    frame: pd.DataFrame
    #: The columns that tell tests apart, and those that were kept and do not.
    parameters: list[str]
    labels: list[str]


def melt(block: Block, shape: Shape, options: TableOptions, decimal: str, ledger: Ledger) -> Melted:
    kept = _measured_rows(block, shape, decimal, ledger)
    if int(kept.sum()) * len(shape.figures) > MAX_VALUES:
        raise FormatError(f"it has over {MAX_VALUES:,} values. Split it.")
    if not kept.any() or not shape.figures:
        return Melted(pd.DataFrame(), [], [])
    rows = _described_rows(block, shape, kept, ledger)
    parameters, labels = _add_further_columns(rows, shape, kept, ledger)
    frame = _with_values(rows, shape, kept, decimal, ledger)
    name_values(frame, shape.figures, block.captions, options)
    ledger.close(block.columns)
    return Melted(frame, parameters, labels)


def _measured_rows(block: Block, shape: Shape, decimal: str, ledger: Ledger) -> Bools:
    """Not the rows of averages, totals, differences or percentages."""
    lines = block.columns[0].cells.index
    percentages = np.zeros(len(lines), bool)
    for column in (one.column for one in shape.figures if not one.column.is_typed):
        percentages |= column.rows_where(lambda cell: (quantity := numerals.split(cell)) and quantity.unit == "%")
    derived = np.zeros(len(lines), bool)
    names = [shape.standard[name] for name in ("config", "workload", "repeat", "run", "boot") if name in shape.standard]
    for column in (column for column in (*names, *shape.parameters, *block.columns[:1]) if not column.is_typed):
        named = column.rows_where(lambda cell: vocabulary.DERIVED_ROW.fullmatch(str(cell)[:80])) & ~derived
        if named.any() and column is shape.standard.get("workload") and shape.figures:
            groups = {"config": shape.standard["config"].cells} if "config" in shape.standard else {}
            places = pd.DataFrame(groups | ({} if block.sections is None else {"section": block.sections}), index=lines)
            numbers = numbers_in(shape.figures[0].column, decimal).values
            found = are_summaries(column, named & ~percentages, combine(places, ["config", "section"])[0], numbers)
            named = found | (named & percentages)
        if named.any() and not named.all():
            ledger.leave_out(f"the row {listing(column.cells[named], 4)}", "worked out from other rows")
            derived |= named
    ledger.place_lines(lines[percentages & ~derived], Usage.LEFT_OUT, "percentages")
    return ~(derived | percentages)


def _described_rows(block: Block, shape: Shape, kept: Bools, ledger: Ledger) -> pd.DataFrame:
    """The standard columns, the sections and the failures."""
    rows = pd.DataFrame(
        {name: _filled_down(column.only(kept), name) for name, column in shape.standard.items()},
        index=block.columns[0].only(kept).cells.index,
        copy=False,
    )
    for name, column in shape.standard.items():
        if column in block.columns:  # a column of repeats is also kept under its own heading
            ledger.place(column, Usage.NAMES, name)
    direction = shape.standard.get("higher_is_better")
    if direction and vocabulary.as_key(direction.heading) in vocabulary.LOWER_IS_BETTER:
        rows["higher_is_better"] = direction.only(kept).mapped(lambda cell: not truth(cell, direction.heading))
    _read_times(rows, shape, kept, ledger)
    if block.sections is not None:
        rows[SECTION] = block.sections[kept]
    for column in shape.outcomes:
        errors = column.only(kept).mapped(lambda cell, column=column: _error_in(cell, column))  # type: ignore[misc]
        rows["error"] = rows["error"].astype(object).fillna(errors.astype(object)) if "error" in rows else errors
        ledger.place(column, Usage.NAMES, "whether the run worked")
    return rows


def _read_times(rows: pd.DataFrame, shape: Shape, kept: Bools, ledger: Ledger) -> None:
    if "time" in rows:
        rows["time"] = dates.parse(shape.standard["time"].only(kept))
    if shape.clock:
        clock = shape.clock.only(kept).cells.astype(object)
        moments = pd.to_datetime(clock.map(str, na_action="ignore"), format="mixed")
        if "time" in rows:
            rows["time"] += (moments - moments.dt.normalize()).fillna(pd.Timedelta(0))
        ledger.place(shape.clock, Usage.NAMES, "the time of day")


class _Further(NamedTuple):
    parameters: list[str]
    labels: list[str]


def _usage_of_further(column: Column, is_parameter: bool, is_undecided: bool) -> tuple[Usage, str]:
    if is_parameter:
        return Usage.NAMES, "a parameter, which tells tests apart"
    if is_undecided and len(column.quantities) > 1 and not column.holds_integers:
        return Usage.LEFT_OUT, "numbers with no unit beside the values, kept but not judged"
    return Usage.KEPT, "a label"


def _add_further_columns(rows: pd.DataFrame, shape: Shape, kept: Bools, ledger: Ledger) -> _Further:
    """Adds the columns that the store has none for, and settles which of them tell tests apart."""
    names = {column: _label_name(column, rows) for column in (*shape.parameters, *shape.undecided, *shape.comments)}
    for column, name in names.items():
        rows[name] = column.only(kept).cells if column in shape.comments else _filled_down(column.only(kept), name)
    parameters = [names[column] for column in shape.parameters]
    candidates = {names[column]: column for column in shape.undecided}
    if "format_version" not in rows:  # which marks an export of our own
        candidates |= {name: shape.standard[name] for name in _MAY_TELL_APART if name in rows}
    for name, column in candidates.items():
        kind = repeats.kind_of(rows, name, parameters, column, is_standard=name in _MAY_TELL_APART)
        if kind is repeats.ColumnKind.PARAMETER:
            parameters.append(name)
        elif kind is repeats.ColumnKind.COMMIT and COMMIT not in rows and name not in _MAY_TELL_APART:
            rows[COMMIT] = rows[name]
    add_parameters(rows, parameters)
    if COMMIT in rows:
        rows[COMMIT] = map_distinct(rows[COMMIT], plain)
    for column, name in names.items():
        is_undecided = column in shape.undecided and COMMIT not in rows
        ledger.place(column, *_usage_of_further(column, name in parameters, is_undecided))
    return _Further(parameters, [name for name in names.values() if name not in parameters])


def _with_values(rows: pd.DataFrame, shape: Shape, kept: Bools, decimal: str, ledger: Ledger) -> pd.DataFrame:
    """The rows once for each column of figures, with its values."""
    numbers = [numbers_in(one.column.only(kept), decimal) for one in shape.figures]
    refuse_typing_slips([one.column.only(kept) for one in shape.figures], numbers)
    is_wide = len(numbers) > 1
    frame = rows.take(np.tile(np.arange(len(rows)), len(numbers))) if is_wide else rows
    frame[COLUMN] = np.repeat(np.arange(len(numbers), dtype=np.int16), len(rows))
    frame["value"] = np.concatenate([one.values for one in numbers]) if is_wide else numbers[0].values
    nothing = np.full(
        len(rows) if any(one.units is not None or one.failures is not None for one in numbers) else 0, None
    )
    if any(one.units is not None for one in numbers):
        frame[IN_CELL] = pd.Categorical(
            np.concatenate([nothing if one.units is None else one.units for one in numbers])
        )
    if any(one.failures is not None for one in numbers):
        failures = np.concatenate([nothing if one.failures is None else one.failures for one in numbers])
        frame["error"] = np.where(frame["error"].notna(), frame["error"], failures) if "error" in frame else failures
    for one, found in zip(shape.figures, numbers, strict=True):
        of = joined(one.config and f"the config {one.config}", one.test and f"the test {one.test}", separator=" and ")
        count = counted(int(np.isfinite(found.values).sum()), "value")
        ledger.place(one.column, Usage.MEASURED, joined(count, of, separator=" of "))
    # A wide table has gaps wherever one column is shorter. A failure is no gap: it counts against its config.
    is_gap = (frame["value"].isna() & (frame["error"].isna() if "error" in frame else True)).to_numpy()
    if is_wide and is_gap.any():
        ledger.leave_out(counted(int(is_gap.sum()), "cell"), "without a figure")
        return frame[~is_gap].copy()
    return frame


def concatenated(parts: list[pd.DataFrame]) -> pd.DataFrame:
    """The frames below each other, with categories kept as such."""
    if len(parts) == 1:
        return parts[0]
    frame = pd.concat(parts)
    for name in frame:
        if all(name in part and part[name].dtype == "category" for part in parts):
            alike = [
                part[name].cat.set_categories(part[name].cat.categories.astype(object), rename=True) for part in parts
            ]
            frame[name] = union_categoricals(alike)
    return frame


def _label_name(column: Column, rows: pd.DataFrame) -> str:
    name = column.title or "row"
    return f"{name} column" if name in rows or name.lower() in ("value", "time", "error") else name


def _filled_down(column: Column, name: str) -> "pd.Series[Any]":
    cells = column.cells
    gaps = cells.isna()
    names_something = name in _NAMES or vocabulary.standard_name(name) is None
    if names_something and gaps.mean() >= _MERGED_SHARE and not gaps.iloc[0] and cells.nunique() > 1:
        return cells.ffill()
    if name in ("config", "workload") and gaps.any():
        raise FormatError(f"line {cells.index[gaps][0]} has no {name}. Fill it in.")
    return cells


def _error_in(cell: object, column: Column) -> str | None:
    """The failure that a cell of an outcome column reports, if any."""
    heading, text = column.heading.lower(), str(cell).lower()
    if heading in ("ok", "success", "passed"):
        failed = text in ("0", "false", "no", "n")
    elif heading in ("status", "outcome"):
        failed = any(word in text for word in ("fail", "err", "time", "crash", "abort", "kill", "invalid", "oom"))
    else:
        failed = names_an_error(cell) or (column.holds_integers and text.removesuffix(".0") != "0")
    if not failed:
        return None
    return str(cell) if heading == "error" and names_an_error(cell) else f"its {column.heading} is {cell}"


def add_parameters(rows: pd.DataFrame, names: list[str]) -> None:
    """Copy columns into `parameters`, where they keep tests apart."""
    if not names:
        return
    codes, first = combine(rows, ["parameters", *names])
    texts = []
    for earlier, *cells in zip(*(cells_at(rows, name, first) for name in ("parameters", *names)), strict=True):
        added = {name.strip(): plain(cell) for name, cell in zip(names, cells, strict=True) if cell is not None}
        texts.append(to_json(from_json(earlier) | added))
    rows["parameters"] = spread(texts, codes)
