"""A store's files as one table, with every file checked."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from tenacity import RetryCallState, Retrying, retry_if_exception_type, wait_incrementing

from spectrebench._model.bundled import DATA
from spectrebench._model.errors import Call, StoreError, StoreUnavailableError, warn
from spectrebench._model.schema import FORMAT_VERSION, SCHEMA
from spectrebench._model.words import listing, typed
from spectrebench._store import cache, checksum
from spectrebench._store.location import Store
from spectrebench._store.masking import masked
from spectrebench._store.names import RunName
from spectrebench._store.spool import send_spooled
from spectrebench._store.transaction import parquet_files

_TEXT = [field.name for field in SCHEMA if field.type == pa.string()]
#: The schema with all text as categories. Some columns repeat kilobytes in every row.
COMPACT_SCHEMA = pa.schema(
    [field.with_type(pa.dictionary(pa.int32(), pa.string())) if field.name in _TEXT else field for field in SCHEMA]
)
# Joining small files as they arrive lets the next ones reuse their memory.
_FILES_AT_ONCE = 100
_REMOTE_READERS = 8
# A server can answer with parts of two versions while a run replaces its file.
_REMOTE_ATTEMPTS = 8


def run_files(store: Store) -> list[str]:
    """The files that hold runs. Any other Parquet file, such as an exported frame, is left out with a warning."""
    send_spooled(store)
    names = parquet_files(store)
    renamed = [name for name in names if not RunName.parse(name)]
    runs = {name.partition(".")[0] for name in names} if renamed else set()
    strangers = []
    for name in renamed:
        run = _run_of_renamed_file(store, name)
        if run is None or run in runs:
            strangers.append(name)
        runs.add(run or "")
    if strangers:
        warn(
            f"Left out, since it is an export or a copy and not a run of its own: {listing(strangers)} in the store "
            f"{store.name}. Move it out, and `import` it if it holds other results."
        )
    return [name for name in names if name not in strangers]


def _run_of_renamed_file(store: Store, name: str) -> str | None:
    table = _decode_one(store, name, store.read(name) or b"")
    metadata = table.schema.metadata or {}
    is_ours = b"spectrebench.format_version" in metadata and b"pandas" not in metadata and "run" in table.column_names
    runs = table["run"].unique().to_pylist() if is_ours else []
    return str(runs[0]) if len(runs) == 1 else None


def read_files(store: Store, names: list[str]) -> pa.Table:
    """The rows of these files, in their order and in `COMPACT_SCHEMA`, with any secret masked."""
    if store.local:
        contents = [_checked_content(store, name) for name in names]
    else:
        with ThreadPoolExecutor(_REMOTE_READERS) as pool:
            contents = list(pool.map(partial(_checked_content, store), names))
    files = {name: data for name, data in zip(names, contents, strict=True) if data is not None}
    # The example store is part of the installed package, where nothing is written.
    if store.local and len(files) >= cache.WORTHWHILE and not Path(store.root).is_relative_to(DATA):
        return masked(_through_cache(store, files))
    return masked(_decode(store, files)[0])


def _checked_content(store: Store, name: str) -> bytes | None:
    """A server can answer with a file that is being replaced, so it is asked again. An outage gets one more try."""
    if store.local:
        return _whole_content(store, name)
    patiently = Retrying(
        retry=retry_if_exception_type(StoreError),
        stop=lambda state: state.attempt_number >= (2 if _is_an_outage(state) else _REMOTE_ATTEMPTS),
        wait=wait_incrementing(0, 0.05),
        reraise=True,
    )
    return patiently(_whole_content, store, name)


def _is_an_outage(state: RetryCallState) -> bool:
    return bool(state.outcome and isinstance(state.outcome.exception(), StoreUnavailableError))


def _whole_content(store: Store, name: str) -> bytes | None:
    data = store.read(name)
    if data is not None and not _is_whole(data):
        raise _damaged(store, name, "its checksum or its end is wrong")
    return data


def _is_whole(data: bytes) -> bool:
    return data.endswith(b"PAR1") and checksum.is_intact(data)


def _damaged(store: Store, name: str, cause: object) -> StoreError:
    return StoreError(
        f"{name} in the store {store.name} is damaged ({cause}). Restore it, or delete it with ",
        Call(f"remove {typed(name)} --store STORE", f"sb.remove_run({name!r}, STORE)"),
        ".",
    )


def _through_cache(store: Store, files: dict[str, bytes]) -> pa.Table:
    table, entries = cache.read_cache(store, COMPACT_SCHEMA)
    identities = {name: cache.identity(data) for name, data in files.items()}
    missing = {
        name: data for name, data in files.items() if name not in entries or entries[name].identity != identities[name]
    }
    if missing:
        decoded, counts = _decode(store, missing)
        first_rows = len(table) + np.cumsum([0, *counts])
        for name, first_row, rows in zip(missing, first_rows.tolist(), counts, strict=False):
            entries[name] = cache.CachedFile(identities[name], first_row, rows)
        table = pa.concat_tables([table, decoded]).combine_chunks()
    if len(missing) >= cache.WORTHWHILE // 4:
        present = {name: entries[name] for name in parquet_files(store) if name in entries}
        cache.write_cache(store, *_compacted(table, present))
    return _compacted(table, {name: entries[name] for name in files})[0]


def _compacted(table: pa.Table, entries: dict[str, cache.CachedFile]) -> tuple[pa.Table, dict[str, cache.CachedFile]]:
    """Only these entries' rows, in their order."""
    counts = np.array([entry.rows for entry in entries.values()], np.int64)
    starts = counts.cumsum() - counts
    shifts = np.array([entry.first_row for entry in entries.values()], np.int64) - starts
    if counts.sum() == len(table) and not shifts.any():
        return table, entries
    moved = {
        name: entry._replace(first_row=start)
        for (name, entry), start in zip(entries.items(), starts.tolist(), strict=True)
    }
    return table.take(np.arange(counts.sum()) + np.repeat(shifts, counts)), moved


def _decode(store: Store, files: dict[str, bytes]) -> tuple[pa.Table, list[int]]:
    """The files' rows, and how many each has."""
    names = list(files)

    def decode_some(start: int) -> tuple[pa.Table, list[int]]:
        tables = [_as_run(store, name, files[name]) for name in names[start : start + _FILES_AT_ONCE]]
        return pa.concat_tables(tables).combine_chunks(), [len(table) for table in tables]

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        parts = list(pool.map(decode_some, range(0, len(names), _FILES_AT_ONCE)))
    table = pa.concat_tables([COMPACT_SCHEMA.empty_table(), *(table for table, _ in parts)]).combine_chunks()
    counts = [count for _, some in parts for count in some]
    versions = table["format_version"].fill_null(0).to_numpy()
    if (foreign := np.flatnonzero(versions != FORMAT_VERSION)).size:
        name = names[np.searchsorted(np.cumsum(counts), foreign[0], side="right")]
        raise _other_format(store, name, versions[foreign[0]])
    return table, counts


def _decode_one(store: Store, name: str, data: bytes, as_categories: list[str] | None = None) -> pa.Table:
    try:
        return pq.ParquetFile(pa.BufferReader(data), read_dictionary=as_categories).read(use_threads=False)
    except (pa.ArrowException, OSError, KeyError) as error:
        raise _damaged(store, name, error) from error


def _as_run(store: Store, name: str, data: bytes) -> pa.Table:
    with suppress(StoreError):
        table = _decode_one(store, name, data, _TEXT)
        if table.schema.equals(COMPACT_SCHEMA):
            return table
    table = _decode_one(store, name, data)  # another tool has rewritten it, or a later spectrebench wrote it
    if "format_version" not in table.column_names:
        raise StoreError(
            f"{name} in the store {store.name} was not written by spectrebench. Move it out, and `import` it."
        )
    if newer := set(table["format_version"].to_pylist()) - {FORMAT_VERSION}:
        raise _other_format(store, name, listing(newer))
    try:
        return table.select(SCHEMA.names).cast(SCHEMA).cast(COMPACT_SCHEMA)
    except (pa.ArrowException, KeyError) as error:
        raise _damaged(store, name, error) from error


def _other_format(store: Store, name: str, version: object) -> StoreError:
    return StoreError(
        f"{name} in the store {store.name} has format {version}, and this spectrebench reads format "
        f"{FORMAT_VERSION}. Upgrade spectrebench."
    )


def with_plain_text(table: pa.Table, except_for: tuple[str, ...] = ()) -> pa.Table:
    """A compact table with its categories as text again."""
    fields = [COMPACT_SCHEMA.field(field.name) if field.name in except_for else field for field in SCHEMA]
    return table.cast(pa.schema(fields, SCHEMA.metadata))
