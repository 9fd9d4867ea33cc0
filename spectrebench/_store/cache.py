"""Many small runs in one file, so that a grown store loads without decoding each of them again.

An entry is used only for a file with the very bytes that it was made from. So the cache can be deleted at
any time, and can never give a stale figure.
"""

import json
import zlib
from contextlib import suppress
from typing import NamedTuple

import pyarrow as pa

from spectrebench._model.errors import StoreError
from spectrebench._store import checksum
from spectrebench._store.location import Store

_FILE = "_cache/runs.arrow"
#: With fewer files than this to decode, a cache saves too little.
WORTHWHILE = 100


class CachedFile(NamedTuple):
    #: The file's size and checksum.
    identity: str
    first_row: int
    rows: int


def identity(data: bytes) -> str:
    return f"{len(data)}-{zlib.crc32(data):08x}-{zlib.adler32(data):08x}"


def read_cache(store: Store, schema: pa.Schema) -> tuple[pa.Table, dict[str, CachedFile]]:
    """The cached rows, and where each file's lie. Empty if there is no sound cache."""
    with suppress(StoreError, pa.ArrowException, ValueError, KeyError, TypeError):
        data = store.read(_FILE)
        if (
            data
            and data[-len(checksum.PLACEHOLDER) : -8] == checksum.PLACEHOLDER[:-8].encode()
            and checksum.is_intact(data)
        ):
            table = pa.ipc.open_stream(data).read_all()
            entries = json.loads(table.schema.metadata[b"entries"])
            if table.schema.equals(schema):
                return table.replace_schema_metadata(schema.metadata), {
                    name: CachedFile(*entry) for name, entry in entries.items()
                }
    return schema.empty_table(), {}


def write_cache(store: Store, table: pa.Table, entries: dict[str, CachedFile]) -> None:
    labelled = table.combine_chunks().replace_schema_metadata({"entries": json.dumps(entries)})
    buffer = pa.BufferOutputStream()
    with pa.ipc.new_stream(buffer, labelled.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as writer:
        writer.write_table(labelled)
    with suppress(StoreError):  # a store that cannot be written is only slower
        store.write(_FILE, checksum.sealed(buffer.getvalue().to_pybytes() + checksum.PLACEHOLDER.encode()))
