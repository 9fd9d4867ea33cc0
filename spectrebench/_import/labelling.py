"""From a file's measurements to runs: each gets its config, host and boot, and the store's schema."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from spectrebench import __version__
from spectrebench._formats.reading import Content
from spectrebench._formats.tables.columns import map_distinct
from spectrebench._formats.tables.melting import add_parameters
from spectrebench._import.finding import Candidate
from spectrebench._import.sources import digest_of_path
from spectrebench._model.arrays import Ints
from spectrebench._model.completion import truth
from spectrebench._model.errors import InputError
from spectrebench._model.experiment_record import ExperimentRecord
from spectrebench._model.frames import cells_at, combine, factorize
from spectrebench._model.labels import VERSION
from spectrebench._model.schema import FORMAT_VERSION, SCHEMA, from_json, to_json
from spectrebench._model.units import parse_size
from spectrebench._store.masking import masked
from spectrebench._store.reading import COMPACT_SCHEMA
from spectrebench._system.state import State, columns

_LABELS = ("config", "host", "device", "boot", "suite")


@dataclass(frozen=True)
class FileLabels:
    """What the user says about files that do not say it themselves."""

    config: str | None = None
    boot: str | None = None
    host: str | None = None
    device: str | None = None
    state: State | None = None
    #: Whether the layout puts several configs inside one boot.
    layout_shares_boots: bool = False


def labelled(content: Content, file: Candidate, labels: FileLabels) -> tuple[pd.DataFrame, set[str]]:
    """The measurements with their labels, and the names of those labels that filled anything in."""
    frame = content.frame.copy(deep=False)
    from_flags = {"config": labels.config, "boot": labels.boot, "host": labels.host, "device": labels.device}
    given = {name: value for name, value in from_flags.items() if value} | file.from_path
    names_own_boots = "boot" in frame
    is_report = "tool" in frame and not content.is_table
    if is_report and "device" in given:  # a tool's drive letter or /dev name is only a stand-in for the drive's name
        frame = frame.drop(columns="device", errors="ignore")
        frame["parameters"] = map_distinct(frame["parameters"], lambda text: _without(text, "drive"))
    used = {name for name in _LABELS if name in given and _fill(frame, name, given[name])}
    for name, value in {
        **(columns(labels.state) if labels.state else {}),
        "origin": "imported",
        "control": False,
    }.items():
        if value is not None:
            _fill(frame, name, value)
    if "repeat" in given and given["repeat"].isdigit() and ("repeat" not in frame or frame["repeat"].nunique() == 1):
        frame["repeat"] = int(given["repeat"][:9])

    parameters = {name: value for name, value in given.items() if name not in (*_LABELS, "repeat", "workload")}
    if "workload" in given and (frame["workload"] != given["workload"]).any():
        parameters["test"] = given["workload"]  # the file names its own tests, so the path's name tells them apart
    if parameters:
        working = {f" {name}": value for name, value in parameters.items()}
        frame = frame.assign(**working)
        add_parameters(frame, list(working))
        frame = frame.drop(columns=list(working))
    record = ExperimentRecord(
        shared_boots=names_own_boots or labels.layout_shares_boots,
        source=digest_of_path(file.path),
    )
    _fill(frame, "study", record.to_text())
    return frame, used


def _without(parameters: str, name: str) -> str | None:
    return to_json({key: value for key, value in from_json(parameters).items() if key != name})


def _fill(frame: pd.DataFrame, column: str, value: object) -> bool:
    """Put `value` where the column is empty. Returns whether it was so anywhere."""
    if column not in frame:
        frame[column] = pd.Categorical.from_codes(np.zeros(len(frame), np.int8), pd.Index([value], dtype=object))
        return True
    empty = frame[column].isna()
    if empty.any():
        frame[column] = frame[column].astype(object).mask(empty, value)
    return bool(empty.any())


def rows_of_each_run(frame: pd.DataFrame, columns: Sequence[str] = ("config", "host", "suite", "run")) -> list[Ints]:
    codes, _ = combine(frame, columns)
    return np.split(codes.argsort(kind="stable"), np.bincount(codes).cumsum()[:-1])


def as_runs(frame: pd.DataFrame, rows_of_runs: list[Ints]) -> Iterator[pa.Table]:
    """A compact table for each run."""
    table = masked(_to_schema(frame))
    for rows in rows_of_runs:
        yield table.slice(rows[0], len(rows)) if rows[-1] - rows[0] + 1 == len(rows) else table.take(rows)


def with_constant(table: pa.Table, column: str, text: str) -> pa.Table:
    cells = pa.DictionaryArray.from_arrays(np.zeros(len(table), np.int32), pa.array([text]))
    return table.set_column(SCHEMA.get_field_index(column), column, cells)


def _to_schema(frame: pd.DataFrame) -> pa.Table:
    extras = [column for column in frame.columns if column not in SCHEMA.names]
    codes, first = combine(frame, ["labels", *extras])
    texts = []
    for earlier, *cells in zip(*(cells_at(frame, name, first) for name in ("labels", *extras)), strict=True):
        labels = from_json(earlier) | dict(zip(extras, map(_label, cells), strict=True))
        # An export of our own keeps the version that measured it.
        texts.append(to_json(labels | {VERSION: labels.get(VERSION) or __version__}))
    frame = frame.assign(labels=pd.Categorical(texts).take(codes))
    frame = frame.assign(
        format_version=pd.Categorical.from_codes(np.zeros(len(frame), np.int8), pd.Index([FORMAT_VERSION]))
    )
    absent = {
        kind: pa.nulls(len(frame), kind) for kind in {one.type for one in COMPACT_SCHEMA if one.name not in frame}
    }
    arrays = [
        _to_column(frame, field) if field.name in frame else absent[COMPACT_SCHEMA.field(field.name).type]
        for field in SCHEMA
    ]
    return pa.table(arrays, schema=COMPACT_SCHEMA)


def _label(cell: object) -> object:
    return int(cell) if isinstance(cell, str) and cell in ("0", "1") else cell


def _to_column(frame: pd.DataFrame, field: pa.Field) -> pa.Array:
    if pa.types.is_floating(field.type) and frame[field.name].dtype == float:
        return pa.array(frame[field.name], field.type)
    if pa.types.is_timestamp(field.type) and frame[field.name].dtype.kind == "M":
        return pa.array(pd.to_datetime(frame[field.name], utc=True)).cast(field.type, safe=False)
    codes, cells = factorize(frame, field.name)
    try:
        distinct = pa.array([None if cell is None else _convert(cell, field) for cell in cells], field.type)
    except (ValueError, TypeError, OverflowError) as error:
        raise InputError(f"its column {field.name} is not of the type {field.type} ({error}). Rename it.") from error
    return (distinct.dictionary_encode() if pa.types.is_string(field.type) else distinct).take(codes)


def _convert(cell: object, field: pa.Field) -> object:
    if pa.types.is_string(field.type):
        return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)
    if pa.types.is_boolean(field.type):
        return truth(cell, field.name)
    if pa.types.is_timestamp(field.type):
        return pd.to_datetime(str(cell), utc=True, format="ISO8601").floor("us")
    if field.name in ("size", "block_size") and isinstance(cell, str):
        return parse_size(cell)
    return float(str(cell)) if pa.types.is_floating(field.type) else int(float(str(cell)))
