"""A tool's own output, from the store that keeps it."""

import re
from contextlib import suppress

from spectrebench._model.errors import StoreError
from spectrebench._store.location import Store
from spectrebench._store.names import SOURCES

_KEPT = re.compile(rf"(_raw/[\w-]+|{SOURCES})/[\w-]+\.[\w-]+")


def read_kept(name: str) -> bytes | None:
    """The file that a row's `raw` names, from whichever store has it among those that were opened.

    The name holds a run's id or a digest of the content, so no two stores have different files under it.
    """
    stores = sorted(Store.opened.values(), key=lambda store: not store.local)
    for store in stores if _KEPT.fullmatch(name) else ():
        with suppress(StoreError):
            if (data := store.read(name)) is not None:
                return data
    return None
