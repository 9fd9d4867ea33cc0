"""One run's file, rewritten whole whenever it grows."""

import pyarrow as pa
import pyarrow.parquet as pq

from spectrebench._schema import FORMAT_VERSION, SCHEMA, Row
from spectrebench._store.location import Store, run_file, slug


def to_table(rows: list[Row]) -> pa.Table:
    return pa.Table.from_pylist([row | {"format_version": FORMAT_VERSION} for row in rows], schema=SCHEMA)


def write_run(store: Store, table: pa.Table) -> None:
    """Store one run: rows that share `run`, `host`, `config` and `suite`."""
    buffer = pa.BufferOutputStream()
    pq.write_table(table, buffer, write_statistics=["config", "host", "suite", "time"])
    name = run_file(*(table[column][0].as_py() for column in ("run", "host", "config", "suite")))
    store.write(name, buffer.getvalue().to_pybytes())


def write_raw(store: Store, run: str, name: str, data: bytes) -> str:
    """Keep a tool's own output, and return its path within the store."""
    path = raw_path(run, name)
    store.write(path, data)
    return path


def raw_path(run: str, name: str) -> str:
    stem, _, suffix = name.rpartition(".")
    return f"{raw_folder(run)}/{slug(stem)}.{slug(suffix)}"


def raw_folder(run: str) -> str:
    return f"_raw/{run}"
