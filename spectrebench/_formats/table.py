"""A user's own table: long, or wide with a column for each config."""

import io
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from spectrebench import _units
from spectrebench._completion import complete
from spectrebench._errors import FormatError, InputError
from spectrebench._formats import dates, grids, numerals
from spectrebench._frames import combine, factorize, records, spread
from spectrebench._schema import SCHEMA
from spectrebench._text import listing

_ALIASES = {
    "configuration": "config",
    **dict.fromkeys(("test", "benchmark", "test_name"), "workload"),
    **dict.fromkeys(("result", "score"), "value"),
    "units": "unit",
    "drive": "device",
    "hostname": "host",
}
_DERIVED = re.compile(r"\b(diff|difference|change|delta|ratio|speedup|loss)\b|%|Δ", re.IGNORECASE)
_BRACKETED = re.compile(r"(.*) ?[(\[]([^()\[\]]{1,20})[)\]]")
_HEADER_ROWS = 100
# Working columns. No heading can be called this, since headings are stripped.
_CELL_UNIT, _HEADER_UNIT = " unit in the cell", " unit in the heading"


@dataclass(frozen=True)
class Hints:
    """What a table may leave unsaid."""

    decimal: str | None = None
    unit: str | None = None
    higher_is_better: bool | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"decimal is {self.decimal!r}. It must be '.' or ','.")


def read_text(text: str, hints: Hints) -> pd.DataFrame:
    grid, separator = grids.from_text(text)
    return _measurements(_under_header(grid), hints, comma_separated=separator == ",")


def read_workbook(data: bytes, hints: Hints) -> pd.DataFrame:
    tables = {name: grid for name, grid in grids.from_workbook(data).items() if min(grid.shape) > 1}
    if len(tables) != 1:
        raise FormatError(f"it has {len(tables)} sheets with tables ({listing(tables)}). Save the one to read alone.")
    return _measurements(_under_header(tables.popitem()[1]), hints)


def read_parquet(data: bytes, hints: Hints) -> pd.DataFrame:
    try:
        layout = pq.read_metadata(io.BytesIO(data))
        if layout.num_rows * layout.num_columns > 10 * grids.MAX_CELLS:
            raise FormatError(f"it has over {10 * grids.MAX_CELLS:,} cells. Split it.")
        frame = pq.read_table(io.BytesIO(data), read_dictionary=layout.schema.names).to_pandas()
    except (pa.ArrowException, OSError) as error:
        raise FormatError(f"it is not a readable Parquet file ({error}). Write it again.") from error
    frame = frame.reset_index(drop=frame.index.name is None)
    return _measurements(frame.set_axis(frame.index + 1).rename(columns=str), hints)


def _split_unit(text: str) -> tuple[str, str]:
    """`Copy (s)` as a name and a unit. Brackets that hold no known unit are part of the name."""
    match = _BRACKETED.fullmatch(text[-300:])
    return (text[: text.rindex(match[2]) - 1].strip(), match[2]) if match and _units.is_unit(match[2]) else (text, "")


def _column_name(header: str) -> str | None:
    key = re.sub(r"[\s-]+", "_", _split_unit(header)[0].lower())
    return key if key in SCHEMA.names else _ALIASES.get(key)


def _clean(cell: object) -> object:
    return (cell.strip() or None) if isinstance(cell, str) else cell


def _map_distinct(frame: pd.DataFrame, column: str, convert: Any) -> "pd.Series[Any]":
    codes, cells = factorize(frame, column)
    return pd.Series([convert(cell) for cell in cells], dtype=object).take(codes).set_axis(frame.index)


def _under_header(grid: pd.DataFrame) -> pd.DataFrame:
    """The rows below the header, without titles, empty rows, footnotes and repeated headers."""
    grid = grid.rename(columns=str)
    grid = pd.DataFrame({column: _map_distinct(grid, column, _clean) for column in grid.columns}).dropna(how="all")
    top = grid.head(_HEADER_ROWS)
    widths: dict[int, int] = dict(zip(top.index, top.notna().sum(axis=1), strict=True))
    usual, widest = np.median([*widths.values()] or [0]), max(widths.values(), default=0)
    named = [
        line
        for line, row in zip(widths, top.to_numpy(), strict=True)
        if widths[line] >= max(2, usual - 1) and "workload" in map(_column_name, map(str, row))
    ]
    # Without a workload column, the header's first cell may be empty.
    lines = named or [line for line, width in widths.items() if width >= max(2, widest - 1)]
    if not lines:
        raise FormatError(
            "it is not in a known format: fio, CrystalDiskMark, KDiskMark, DiskSpd, pgbench, hyperfine, "
            "Phoronix, or a table with a header."
        )
    header = grid.iloc[list(widths).index(lines[0])]
    body = grid[grid.index > lines[0]]
    filled = body.notna().sum(axis=1)
    body = body[(filled > 1) & ((body != header) & body.notna()).any(axis=1)]
    body = body[body.columns[header.notna() | body.notna().any()]]
    names = [str(header[column]) if pd.notna(header[column]) else "" for column in body.columns]
    if names and not names[0]:  # a corner cell, or a data frame's index
        names[0] = "" if "workload" in map(_column_name, names) else "workload"
        body, names = (body, names) if names[0] else (body.iloc[:, 1:], names[1:])
    if "" in names:
        line = body.iloc[:, names.index("")].dropna().index[0]
        raise FormatError(
            f"line {line} has a cell under no heading. Name the column, or quote a value that holds the separator."
        )
    return body.set_axis(names, axis=1)


def _measurements(table: pd.DataFrame, hints: Hints, comma_separated: bool = False) -> pd.DataFrame:
    headers = list(table.columns)
    names = [_column_name(header) or header for header in headers]
    if "workload" not in names and names and names[0] not in SCHEMA.names:
        names[0] = "workload"
    if repeated := [name for name in names if names.count(name) > 1]:
        raise FormatError(f"more than one column means {repeated[0]!r}. Rename or remove one.")
    table = table.set_axis(names, axis=1)
    if "workload" not in names or table.empty:
        raise FormatError(
            "it is not in a known format. A table needs rows under a header: config, workload and value, "
            "or workload and a column for each config."
        )
    if "value" in names:
        if unit := _split_unit(headers[names.index("value")])[1]:
            table = table.assign(**{_HEADER_UNIT: unit})
        if headers[names.index("value")].lower() == "score" and "metric" not in names and "unit" not in names:
            table = table.assign(metric="score")
    else:
        table = _from_wide(table)
    for column in {"config", "workload"} & set(table.columns):
        if (empty := table[column].isna()).any():
            raise FormatError(f"line {table.index[empty][0]} has no {column}. Fill it in.")
        if "format_version" not in table:
            _refuse_two_spellings(column, table[column].unique())
    lines = table.index
    if "time" in table:
        table = table.assign(time=dates.parse(table["time"]))
    table = table.reset_index(drop=True)
    table = table.assign(**_values(table, lines, hints.decimal, comma_separated))
    if "run" in table and "format_version" not in table:  # in a user's table it usually counts repeats
        table = table.rename(columns={"run": "source_run"})
    completed = complete(table.assign(**_described(table, hints)), hints.higher_is_better)
    return completed.drop(columns=[_CELL_UNIT, _HEADER_UNIT, *["config"] * ("config" not in table)], errors="ignore")


def _refuse_two_spellings(column: str, names: Iterable[object]) -> None:
    spellings: dict[str, str] = {}
    for name in map(str, names):
        if (other := spellings.setdefault(normalize("NFKC", name).casefold(), name)) != name:
            raise FormatError(f"the {column}s {other!r} and {name!r} differ only in spelling. Write one name one way.")


def _from_wide(table: pd.DataFrame) -> pd.DataFrame:
    others = [name for name in table if name not in SCHEMA.names]
    derived = [name for name in others if _DERIVED.search(str(name))]
    configs = [
        name
        for name in others
        if name not in derived and any(numerals.split(cell) for cell in table[name].dropna().unique())
    ]
    if not configs or "config" in table:
        raise FormatError(
            f"it has no column named value, and no column of numbers for each config. It has: {listing(table, 12)}."
        )
    long = table.drop(columns=derived).melt(
        [name for name in table if name not in configs + derived],
        configs,
        "config",
        "value",
        ignore_index=False,
    )
    long = long[~long["value"].map(numerals.is_missing) & long["value"].notna()]
    units = long["config"].map(lambda name: _split_unit(name)[1])
    return long.assign(config=long["config"].map(lambda name: _split_unit(name)[0]), **{_HEADER_UNIT: units})


def _values(table: pd.DataFrame, lines: "pd.Index[Any]", decimal: str | None, comma_separated: bool) -> Any:
    if pd.api.types.is_numeric_dtype(table["value"]):
        return {"value": table["value"].astype(float)}
    codes, cells = factorize(table, "value")

    def place(position: int) -> str:
        return f"line {lines[int(np.argmax(codes == position))]} has {cells[position]!r}"

    parts = [(np.nan, "") if numerals.is_missing(cell) else numerals.split(cell) for cell in cells]
    if None in parts:
        raise FormatError(f"{place(parts.index(None))}, which is not a number. Correct it, or empty the cell.")
    numbers = [part[0] for part in parts if part]
    if decimal is None:
        decimal, ambiguous = numerals.decimal_mark(numbers, comma_separated)
        if ambiguous:
            raise FormatError(
                f"{place(numbers.index(ambiguous))}, which could be a fraction or thousands. "
                "Name the decimal mark with --decimal . or --decimal , (decimal= in Python)."
            )
    values = [numerals.parse(number, decimal) for number in numbers]
    if None in values:
        raise FormatError(
            f"{place(values.index(None))}, which is not a number with the decimal mark {decimal!r}. "
            "Use one mark throughout."
        )
    units = spread([part[1] for part in parts if part], codes.astype(np.int64))
    return {"value": np.array(values, float)[codes], _CELL_UNIT: units}


def _described(table: pd.DataFrame, hints: Hints) -> dict[str, Any]:
    """The naming columns as text, with a unit taken from wherever the table gives it."""
    columns = ["config", "workload", "metric", _CELL_UNIT, "unit", _HEADER_UNIT]
    kind_of_row, first = combine(table, columns)
    kinds = []
    for row in records(table, first, columns):
        workload, own_unit = _split_unit(str(row["workload"]))
        unit = str(row[_CELL_UNIT] or row["unit"] or row[_HEADER_UNIT] or own_unit or hints.unit or "")
        if unit == "KB/s" and hints.unit not in ("kB/s", "KiB/s"):
            raise FormatError("KB/s can mean 1000 or 1024 bytes. Settle it with --unit kB/s or --unit KiB/s.")
        kinds.append(
            {
                "config": str(row["config"]),
                "workload": workload,
                "metric": str(row["metric"]).lower() if row["metric"] else None,
                "unit": hints.unit if unit == "KB/s" else unit,
            }
        )
    return {column: spread([kind[column] for kind in kinds], kind_of_row) for column in kinds[0]}
