"""The measurements table: its columns, and how a bare frame is completed."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from spectrebench import _units
from spectrebench._errors import InputError
from spectrebench._text import listing

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]
Row = dict[str, Any]

FORMAT_VERSION = 1

SCHEMA = pa.schema(
    [
        *[(name, pa.string()) for name in ("config", "workload", "metric")],
        ("value", pa.float64()),
        ("unit", pa.string()),
        *[(name, pa.bool_()) for name in ("higher_is_better", "primary", "control")],
        *[(name, pa.string()) for name in ("boot", "block")],
        ("repeat", pa.int32()),
        ("run", pa.string()),
        ("time", pa.timestamp("us", tz="UTC")),
        ("elapsed", pa.float64()),
        *[(name, pa.string()) for name in ("suite", "tool", "tool_version", "host", "device", "filesystem")],
        *[(name, pa.string()) for name in ("operation", "engine")],
        *[(name, pa.int64()) for name in ("block_size", "queue_depth", "threads", "size")],
        *[(name, pa.string()) for name in ("parameters", "cpu", "microcode", "cpu_flags", "kernel")],
        *[(name, pa.string()) for name in ("cmdline", "governor", "vulnerabilities", "switches")],
        *[(name, pa.bool_()) for name in ("virtualised", "emulated")],
        *[(name, pa.string()) for name in ("origin", "study", "labels", "notes", "error", "raw")],
        ("format_version", pa.int16()),
    ],
    metadata={"spectrebench.format_version": str(FORMAT_VERSION)},
)
PARAMETER_COLUMNS = ("operation", "engine", "block_size", "queue_depth", "threads", "size")
_PRIMARY_ORDER = ("throughput", "tps", "score", "rate", "fps", "iops", "duration")
_TRUTH = {
    **dict.fromkeys(("true", "yes", "y", "1", "1.0", "higher", "hib", "wahr", "vrai"), True),
    **dict.fromkeys(("false", "no", "n", "0", "0.0", "lower", "lib", "falsch", "faux"), False),
}


def to_json(value: Mapping[str, Any]) -> str | None:
    return json.dumps(value, sort_keys=True, ensure_ascii=False, default=str) if value else None


def from_json(text: object) -> dict[str, Any]:
    """The object in a JSON column's cell. A user's own column of that name may hold any text."""
    if not isinstance(text, str) or not text:
        return {}
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError):
        return {"text": text}


def parameter_columns(parameters: Mapping[str, object]) -> Row:
    return {name: parameters.get(name) for name in PARAMETER_COLUMNS} | {"parameters": to_json(parameters)}


def metric_rows(metrics: Mapping[str, float]) -> list[Row]:
    """Rows for known metrics in base units. The first is the primary one."""
    return [
        {
            "metric": metric,
            "value": value,
            "unit": _units.unit_for(metric),
            "higher_is_better": _units.direction(metric, ""),
            "primary": position == 0,
        }
        for position, (metric, value) in enumerate(metrics.items())
    ]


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


def truth(cell: object, column: str) -> bool | None:
    if cell is None or cell == "":
        return None
    if (answer := _TRUTH.get(str(cell).strip().lower())) is None:
        raise InputError(f"Column {column} holds {cell!r}. Write true or false.")
    return answer


def complete(frame: pd.DataFrame, higher_is_better: bool | None = None) -> pd.DataFrame:
    """Give a frame base units and every row's metric, unit, direction, `primary` and `control`."""
    if missing := [column for column in ("config", "workload", "value") if column not in frame]:
        raise InputError(
            f"The measurements lack the column {listing(missing)}. They have: {listing(frame.columns, 20)}."
        )
    if frame.empty:
        raise InputError("There are no measurements. Run or import some first.")
    for column in ("config", "workload"):
        if frame[column].isna().any():
            raise InputError(f"Some measurements have no {column}. Name it in every row.")
    try:
        values = frame["value"].to_numpy(dtype=float, na_value=np.nan)
    except (ValueError, TypeError) as error:
        raise InputError(f"Column value must hold numbers: {error}.") from error

    columns = ["workload", "metric", "unit", "higher_is_better", "primary", "control"]
    kind_of_row, first = combine(frame, columns)
    given = records(frame, first, columns)
    kinds = [_complete_kind(kind, higher_is_better) for kind in given]
    _choose_primaries(kinds)
    changed: dict[str, Any] = {}
    for column in columns[1:]:
        if any(
            old[column] is not new[column] and (column not in ("metric", "unit") or old[column] != new[column])
            for old, new in zip(given, kinds, strict=True)
        ):
            changed[column] = spread([kind[column] for kind in kinds], kind_of_row)
    factors = np.array([kind["factor"] for kind in kinds])
    changed["value"] = values if (factors == 1).all() else values * factors[kind_of_row]
    completed = frame.copy(deep=False)
    for column, content in changed.items():
        completed[column] = content
    return completed


def _complete_kind(kind: Row, default_direction: bool | None) -> Row:
    spelled = str(kind["unit"] or "")
    metric = str(kind["metric"] or _units.metric_for(spelled))
    unit, factor = _units.to_base(spelled)
    votes = (
        truth(kind["higher_is_better"], "higher_is_better"),
        _units.direction(metric, unit),
        default_direction,
    )
    direction = next((vote for vote in votes if vote is not None), None)
    if direction is None:
        raise InputError(
            f"Cannot tell whether higher is better for {kind['workload']!r}. Add a unit or a higher_is_better "
            "column, or pass --higher-is-better or --lower-is-better (higher_is_better= in Python)."
        )
    return kind | {
        "metric": metric,
        "unit": unit,
        "factor": factor,
        "higher_is_better": direction,
        "primary": truth(kind["primary"], "primary"),
        "control": bool(truth(kind["control"], "control")),
    }


def _choose_primaries(kinds: list[Row]) -> None:
    by_workload: dict[object, list[Row]] = {}
    for kind in kinds:
        by_workload.setdefault(kind["workload"], []).append(kind)
    rank = {metric: position for position, metric in enumerate(_PRIMARY_ORDER)}
    for own in by_workload.values():
        marked = [kind["metric"] for kind in own if kind["primary"]]
        candidates = marked or [kind["metric"] for kind in own if kind["primary"] is None]
        chosen = min(candidates, key=lambda metric: (rank.get(metric, len(rank)), metric), default=None)
        for kind in own:
            kind["primary"] = kind["metric"] == chosen
