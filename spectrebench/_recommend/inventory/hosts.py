"""The states of many hosts: from files, folders, stores and over SSH. One that cannot be read stops no other."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pandas as pd

from spectrebench._model.errors import InputError, SpectrebenchError
from spectrebench._model.files import PathLike, expanded, is_our_own_output, local_path
from spectrebench._model.frames import to_frame
from spectrebench._recommend.advice import most_protected_state
from spectrebench._store.loading import load_table
from spectrebench._store.location import Store, is_uri, name_of
from spectrebench._store.names import RunName
from spectrebench._store.selection import Selection
from spectrebench._system import procfs
from spectrebench._system.pasted import read_state
from spectrebench._system.state import State
from spectrebench._targets.ssh import SshTarget

_AT_ONCE = 32
# Any other ending may be a part of a host's name, such as .com.
_FILE_TYPE = re.compile(r"(?i)\.(txt|json|log|out|lscpu|state)$")


@dataclass(frozen=True)
class Host:
    name: str
    #: Where it was read, as the user would find it again.
    source: str
    #: Its state, or why there is none.
    state: State | SpectrebenchError
    is_from_a_store: bool = False


def read_hosts(paths: Sequence[PathLike], destinations: Sequence[str]) -> list[Host]:
    """Each host has a name of its own."""
    seen: set[str] = set()
    hosts = _named([host for path in paths for host in _at(path, seen)]) + _over_ssh(destinations)
    count = Counter(host.name for host in hosts)
    return [replace(host, name=f"{host.name} ({host.source})") if count[host.name] > 1 else host for host in hosts]


def _attempt(read: Callable[[], State]) -> State | SpectrebenchError:
    try:
        return read()
    except SpectrebenchError as error:
        return error


def _at(given: PathLike, seen: set[str]) -> Iterator[Host]:
    """A host that nothing names has an empty name."""
    try:
        if is_uri(given):
            yield from _in_store(Store(given))
        else:
            yield from (host for path in expanded(local_path(given)) for host in _below(path, seen))
    except SpectrebenchError as error:
        yield Host(name_of(given), name_of(given), error)


def _below(path: Path, seen: set[str]) -> Iterator[Host]:
    """`seen` holds what has been read, since a link or a second argument can lead there again."""
    if (real := os.path.realpath(path)) in seen:
        return
    seen.add(real)
    try:
        if not path.is_dir() or procfs.read_root(path):
            state = read_state(path)
            yield Host(state.host or "", str(path), state)
        elif any(RunName.parse(file.name) for file in path.glob("*.parquet")):
            yield from _in_store(Store(path))
        else:
            yield from (host for entry in _entries(path) for host in _below(entry, seen))
    except SpectrebenchError as error:
        yield Host("", str(path), error)
    except OSError as error:
        yield Host("", str(path), InputError(f"Cannot read {path}: {error.strerror}. Check the path."))


def _entries(folder: Path) -> list[Path]:
    shown = (entry for entry in sorted(folder.iterdir()) if not entry.name.startswith("."))
    # Reading a pipe could wait for ever. A broken link stays, so that its host is missed.
    entries = [
        entry for entry in shown if not (entry.is_fifo() or (entry.is_file() and is_our_own_output(entry.stat())))
    ]
    if not entries:
        raise InputError(f"The folder {folder} is empty. Save a host's `spectrebench probe --json` or `lscpu` in it.")
    return entries


def _in_store(store: Store) -> Iterator[Host]:
    frame = to_frame(load_table(store, Selection.of()))
    if frame.empty:
        raise InputError(f"The store {store.name} holds no runs.")
    for name, runs in frame.groupby("host", observed=True, dropna=False):
        state = _attempt(partial(_recorded, runs, store.name))
        yield Host(name if isinstance(name, str) else "", store.name, state, is_from_a_store=True)


def _recorded(runs: pd.DataFrame, store: str) -> State:
    if state := most_protected_state(runs):
        return state
    raise InputError(
        f"The store {store} records no mitigation state for this host. Pass its `spectrebench probe --json`."
    )


def _named(hosts: list[Host]) -> list[Host]:
    """A host with no name takes its file's, or its folder's where files are called alike, as in db1/lscpu.txt."""
    places = {host.source: Path(host.source).absolute() for host in hosts if not host.name}
    own = {source: _FILE_TYPE.sub("", place.name) for source, place in places.items()}
    count = Counter(own.values())
    names = {source: name if count[name] == 1 else places[source].parent.name for source, name in own.items()}
    return [replace(host, name=host.name or names[host.source]) for host in hosts]


def _over_ssh(destinations: Sequence[str]) -> list[Host]:
    targets = [SshTarget(destination) for destination in destinations]
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        try:
            states = list(pool.map(_attempt, [target.probe for target in targets]))
        except KeyboardInterrupt:
            for target in targets:
                target.interrupt()
            raise
    return [Host(str(target.name), target.destination, state) for target, state in zip(targets, states, strict=True)]
