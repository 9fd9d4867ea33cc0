"""Loading, listing and removing runs."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from spectrebench._errors import InputError, StoreError
from spectrebench._frames import to_frame
from spectrebench._schema import FORMAT_VERSION, SCHEMA
from spectrebench._store.location import RunName, Store, slug, stamp
from spectrebench._store.writing import raw_folder
from spectrebench._text import PathLike, listing

Names = str | Iterable[str] | None

_TEXT = [field.name for field in SCHEMA if field.type == pa.string()]
# These repeat kilobytes in every row, so a large store loads them as categories.
_BULKY = ["vulnerabilities", "cpu_flags", "cmdline", "study"]
# Joining small files as they arrive lets the next ones reuse their memory.
_FILES_AT_ONCE = 100


def load(
    store: PathLike = "results",
    *,
    host: Names = None,
    config: Names = None,
    suite: Names = None,
    since: datetime | str | None = None,
    until: datetime | str | None = None,
) -> pd.DataFrame:
    """The measurements in a store: a folder, or a URI such as `s3://bucket/results`.

    `host`, `config` and `suite` take a name or several. `since` and `until` keep the runs that
    started at or after, and before, a time (UTC unless it says otherwise). Files that the
    filters rule out are not opened.
    """
    source = Store(store)
    wanted = {
        column: [names] if isinstance(names, str) else list(names)
        for column, names in {"host": host, "config": config, "suite": suite}.items()
        if names is not None
    }
    window = (_stamp(since, "since") or "", _stamp(until, "until") or "~")
    names = [name for name in _existing_files(source) if _may_match(name, wanted, window)]
    table = read_files(source, names, _BULKY)
    for column, values in wanted.items():
        table = table.filter(pc.is_in(table[column], pa.array(values, pa.string())))
    if since is not None or until is not None:
        table = table.filter((pc.field("run") >= window[0]) & (pc.field("run") < window[1]))
    return to_frame(table)


def load_compact(store: PathLike) -> pd.DataFrame:
    """A whole store with all text as categories, which is how `compare` works fastest."""
    source = Store(store)
    return to_frame(read_files(source, _existing_files(source), _TEXT))


def _existing_files(store: Store) -> list[str]:
    names = store.run_files()
    if not names and not store.exists():
        raise StoreError(f"There is no store at {store.name}. Check the path, or run or import something first.")
    return names


def _stamp(moment: datetime | str | None, option: str) -> str | None:
    try:
        return None if moment is None else stamp(pd.to_datetime(moment, utc=True, format="ISO8601"))
    except ValueError as error:
        raise InputError(f"{option} is {moment!r}. Write it like 2026-01-31 or 2026-01-31T14:00.") from error


def _may_match(file: str, wanted: Mapping[str, list[str]], window: tuple[str, str]) -> bool:
    name = RunName.parse(file)
    return name is None or (
        window[0] <= name.started < window[1]
        and all(getattr(name, column) in map(slug, values) for column, values in wanted.items())
    )


def read_files(store: Store, names: list[str], categorical: list[str]) -> pa.Table:
    coded = pa.dictionary(pa.int32(), pa.string())
    schema = pa.schema([field.with_type(coded) if field.name in categorical else field for field in SCHEMA])
    file_format = ds.ParquetFileFormat(
        read_options=ds.ParquetReadOptions(dictionary_columns=categorical),
        default_fragment_scan_options=ds.ParquetFragmentScanOptions(pre_buffer=not store.local),
    )
    paths = [store.path(name) for name in names]
    batches = (paths[start : start + _FILES_AT_ONCE] for start in range(0, len(paths) or 1, _FILES_AT_ONCE))
    try:
        table = pa.concat_tables(
            ds.FileSystemDataset.from_paths(batch, schema, file_format, store.filesystem).to_table().combine_chunks()
            for batch in batches
        )
    except (pa.ArrowException, OSError) as error:
        _name_the_fault(store, names)
        raise StoreError(f"Cannot read the store {store.name}: {error}") from error
    if pc.unique(table["format_version"]).to_pylist() not in ([FORMAT_VERSION], []):
        _name_the_fault(store, names)
    return table


def _name_the_fault(store: Store, names: list[str]) -> None:
    for name in names:
        where = f"{name} in the store {store.name}"
        try:
            with store.filesystem.open_input_file(store.path(name)) as stream:
                table = pq.ParquetFile(stream).read()
        except (pa.ArrowException, OSError) as error:
            raise StoreError(
                f"{where} is damaged ({error}). Restore it, or delete it with `spectrebench remove`."
            ) from error
        if "format_version" not in table.column_names:
            raise StoreError(f"{where} was not written by spectrebench. Move it out, and `import` it.")
        if newer := set(table["format_version"].to_pylist()) - {FORMAT_VERSION}:
            raise StoreError(
                f"{where} has format {listing(newer)}, and this spectrebench reads format {FORMAT_VERSION}. "
                "Upgrade spectrebench."
            )


def list_runs(store: PathLike = "results") -> pd.DataFrame:
    """One row for each run: when, where and what, with its counts of measurements and failures."""
    frame = load(store)
    frame = frame.assign(failed=frame["error"].notna(), measured=frame["primary"] & frame["error"].isna())
    firsts = {name: (name, "first") for name in ("config", "suite", "host", "device", "boot", "block", "origin")}
    runs = frame.groupby("run").agg(
        time=("time", "min"), **firsts, measured=("measured", "sum"), failed=("failed", "sum")
    )
    return runs.reset_index()


def remove_run(run: str, store: PathLike = "results") -> None:
    """Delete one run and its raw output. `run` is its id, as `list_runs` shows it, or its file's name."""
    source = Store(store)
    for file in _existing_files(source):
        identity = file.partition(".")[0]
        if RunName.parse(file) and run in (identity, file):
            with source.failing_as("delete from"):
                source.filesystem.delete_file(source.path(file))
                with suppress(FileNotFoundError):
                    source.filesystem.delete_dir(source.path(raw_folder(identity)))
            return
    raise InputError(f"The store {source.name} has no run {run!r}. `spectrebench runs` lists them.")
