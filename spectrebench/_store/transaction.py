"""Several files that reach a store together or not at all, even across a kill or a full disk.

They are first written aside. One small file then commits them, and whoever sees that file finishes the work.
"""

import json
import secrets
from collections.abc import Collection, Mapping
from contextlib import suppress

from spectrebench._model.errors import Call, StoreError, StoreUnavailableError
from spectrebench._store.location import Store

_STAGED, _COMMIT = "_staged-", "_commit-"


def write_together(store: Store, files: Mapping[str, bytes], deleting: Collection[str] = ()) -> None:
    if len(files) <= 1 and not deleting:
        for name, data in files.items():
            store.write(name, data)
        return
    token = secrets.token_hex(6)
    try:
        for number, data in enumerate(files.values()):
            store.write(f"{_STAGED}{token}/{number}", data)
        store.write(_COMMIT + token, json.dumps({"write": list(files), "delete": list(deleting)}).encode())
    except BaseException:
        with suppress(StoreError):
            if store.read(_COMMIT + token) is None:
                store.delete_folder(_STAGED + token)
        raise
    _finish(store, token)


def _finish(store: Store, token: str) -> None:
    if (commit := store.read(_COMMIT + token)) is None:
        return
    work = json.loads(commit)
    # A store can come from anyone, so its files must not send us outside it.
    if any(
        name.startswith("/") or ".." in name.replace("\\", "/").split("/") for names in work.values() for name in names
    ):
        raise StoreError(f"{_COMMIT}{token} in the store {store.name} names a file outside it. Delete that file.")
    for number, name in enumerate(work["write"]):
        store.move(f"{_STAGED}{token}/{number}", name)
    for name in work["delete"]:
        store.delete(name)
    store.delete(_COMMIT + token)
    store.delete_folder(_STAGED + token)


def settled_files(store: Store) -> list[str]:
    """The files at the top of a store, once all that was committed has been finished."""
    names = store.files()
    if not (commits := [name for name in names if name.startswith(_COMMIT)]):
        return names
    for name in commits:
        try:
            _finish(store, name.removeprefix(_COMMIT))
        except StoreUnavailableError:
            raise
        except (StoreError, ValueError) as error:
            raise StoreError(
                f"A write to the store {store.name} is under way or was cut short, and cannot be finished from here "
                f"({error}). Try again, or run ",
                Call("runs", "sb.list_runs()"),
                " on it as a user who may write there.",
            ) from error
    return store.files()


def parquet_files(store: Store) -> list[str]:
    return [name for name in settled_files(store) if name.endswith(".parquet") and name[0] not in "_."]
