"""Other tools' results as measurements, and into a store."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd
import pyarrow as pa

from spectrebench._completion import truth
from spectrebench._errors import FormatError, InputError, warn
from spectrebench._experiment.ledger import Ledger, fingerprints, split
from spectrebench._experiment.probing import probe
from spectrebench._formats.detection import read_measurements
from spectrebench._formats.table import Hints
from spectrebench._frames import combine, records, to_frame
from spectrebench._schema import FORMAT_VERSION, SCHEMA, Row, from_json, to_json
from spectrebench._store import reading, writing
from spectrebench._store.location import RunName, Store, run_id
from spectrebench._system.state import State, columns
from spectrebench._text import PathLike, read_bytes
from spectrebench._units import parse_size

Paths = PathLike | Iterable[PathLike]
# An imported run's id ends in this much of a hash, and a measured one's in less.
_TAG_LENGTH = 16


@dataclass(frozen=True)
class _Imported:
    path: Path
    content: bytes
    table: pa.Table


def read(
    paths: Paths,
    *,
    config: str | None = None,
    boot: str | None = None,
    host: str | None = None,
    device: str | None = None,
    system: PathLike | State | None = None,
    decimal: str | None = None,
    unit: str | None = None,
    higher_is_better: bool | None = None,
) -> pd.DataFrame:
    """The measurements in result files, or folders of them, each recognised by its content.

    `config`, `boot` and `host` fill in what a file does not name itself, and `device` names the
    drive. `system` is the machine's state, or anything that `probe` reads. `decimal` ("." or ","),
    `unit` and `higher_is_better` settle what a table leaves open.
    """
    given = {"config": config, "boot": boot, "host": host, "device": device}
    runs = _without_duplicates(_read_all(paths, given, system, Hints(decimal, unit, higher_is_better)), Ledger())
    return to_frame(pa.concat_tables(run.table for run in runs))


def import_files(
    paths: Paths,
    *,
    store: PathLike = "results",
    config: str | None = None,
    boot: str | None = None,
    host: str | None = None,
    device: str | None = None,
    system: PathLike | State | None = None,
    decimal: str | None = None,
    unit: str | None = None,
    higher_is_better: bool | None = None,
) -> pd.DataFrame:
    """`read` the files into a store, and return what was new to it.

    If any file is bad, nothing is stored. What the store already holds under the same config is
    skipped, with a warning.
    """
    destination = Store(store)
    given = {"config": config, "boot": boot, "host": host, "device": device}
    runs = _read_all(paths, given, system, Hints(decimal, unit, higher_is_better))
    stored = reading.read_files(destination, [name for name in destination.run_files() if _is_import(name)], [])
    runs = _without_duplicates(runs, Ledger(stored))
    tables = []
    for run in runs:
        raw = writing.write_raw(
            destination, run.table["run"][0].as_py(), f"source-{run.path.stem}.{run.path.suffix}", run.content
        )
        tables.append(run.table.set_column(SCHEMA.get_field_index("raw"), "raw", pa.repeat(raw, len(run.table))))
        writing.write_run(destination, tables[-1])
    return to_frame(pa.concat_tables(tables or [SCHEMA.empty_table()]))


def _is_import(file: str) -> bool:
    name = RunName.parse(file)
    return name is not None and len(name.tag) == _TAG_LENGTH


def _files(paths: Paths) -> Iterator[Path]:
    for given in [paths] if isinstance(paths, str) or not isinstance(paths, Iterable) else paths:
        path = Path(given).expanduser()
        inside = (file for file in path.rglob("*") if file.is_file())
        visible = (file for file in inside if not any(part[0] in "._" for part in file.relative_to(path).parts))
        yield from sorted(visible) if path.is_dir() else [path]


def _read_all(paths: Paths, given: Row, system: PathLike | State | None, hints: Hints) -> list[_Imported]:
    state = system if system is None or isinstance(system, State) else probe(system)
    runs = []
    for path in _files(paths):
        content = read_bytes(path)
        try:
            frame = _labelled(read_measurements(content, hints), given, state)
            runs += [_Imported(path, content, table) for table in _split_into_runs(frame)]
        except (FormatError, InputError) as error:
            raise FormatError(f"{path}: {error}") from error
    if not runs:
        raise InputError("There is no file to read. Name result files, or a folder that holds some.")
    notes = (text for run in runs for text in run.table["notes"].unique().to_pylist() if text)
    for note in dict.fromkeys(line for text in notes for line in text.splitlines()):
        warn(note)
    return runs


def _labelled(frame: pd.DataFrame, given: Row, state: State | None) -> pd.DataFrame:
    if not given["config"] and ("config" not in frame or frame["config"].isna().any()):
        raise InputError("it does not name its config. Pass --config NAME (config= in Python), such as patched.")
    defaults = given | (columns(state) if state else {}) | {"origin": "imported", "control": False}
    for column, default in defaults.items():
        if default is not None:
            own = frame[column].astype(object) if column in frame else pd.Series(None, frame.index, object)
            frame[column] = own.where(own.notna(), default)
    if given["device"] and "tool" in frame and "format_version" not in frame and "parameters" in frame:
        # A tool's drive letter or /dev name is only a stand-in for the drive's name.
        frame["device"] = given["device"]
        frame["parameters"] = [
            to_json({key: value for key, value in from_json(text).items() if key != "drive"})
            for text in frame["parameters"]
        ]
    return frame


def _split_into_runs(frame: pd.DataFrame) -> Iterator[pa.Table]:
    for run in split(_to_schema(frame), ["config", "host", "suite", "run"]):
        # Named after its content, so that two writers importing one file at once make one run.
        digest = hashlib.sha256(fingerprints(run, "config", "host", "device", "boot").tobytes())
        started = run["time"][0].as_py() or datetime.now(UTC)
        name = pa.repeat(run_id(started, digest.hexdigest()[:_TAG_LENGTH]), len(run))
        yield run.set_column(SCHEMA.get_field_index("run"), "run", name)


def _to_schema(frame: pd.DataFrame) -> pa.Table:
    if extras := [column for column in frame.columns if column not in SCHEMA.names]:
        numbers, first = combine(frame, extras)
        labels = [to_json({key: _label(cell) for key, cell in row.items()}) for row in records(frame, first, extras)]
        frame = frame.assign(labels=pd.Series(labels, dtype=object).to_numpy()[numbers])
    frame = frame.assign(format_version=FORMAT_VERSION)
    return pa.table([_to_column(frame, field) for field in SCHEMA], schema=SCHEMA)


def _label(cell: object) -> object:
    return int(cell) if isinstance(cell, str) and cell in ("0", "1") else cell


def _to_column(frame: pd.DataFrame, field: pa.Field) -> pa.Array:
    if field.name not in frame:
        return pa.nulls(len(frame), field.type)
    if field.name == "value":
        return pa.array(frame["value"], field.type)
    numbers, first = combine(frame, [field.name])
    cells = [row[field.name] for row in records(frame, first, [field.name])]
    try:
        return pa.array([None if cell is None else _convert(cell, field) for cell in cells], field.type).take(numbers)
    except (ValueError, TypeError, OverflowError) as error:
        raise InputError(f"its column {field.name} is not of the type {field.type} ({error}). Rename it.") from error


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


def _without_duplicates(runs: list[_Imported], ledger: Ledger) -> list[_Imported]:
    fresh = (replace(run, table=ledger.admit(run.table, str(run.path))) for run in runs)
    return [run for run in fresh if len(run.table)]
