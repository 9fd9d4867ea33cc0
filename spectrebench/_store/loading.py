"""Loading the chosen runs of a store, and deleting one."""

import pyarrow as pa

from spectrebench._model.errors import StoreError
from spectrebench._store.location import Store
from spectrebench._store.names import SOURCES, RunName, raw_folder
from spectrebench._store.reading import read_files, run_files
from spectrebench._store.selection import Selection


def require_store(store: Store, files: list[str]) -> None:
    if not files and not store.exists():
        raise StoreError(f"There is no store at {store.name}. Check the path, or run or import something first.")


def load_table(store: Store, selection: Selection) -> pa.Table:
    """The chosen runs, with text as categories. Files that their names rule out are not opened."""
    files = run_files(store)
    require_store(store, files)
    chosen = files if selection.is_everything else [file for file in files if selection.may_match(file)]
    return selection.of_runs(read_files(store, chosen))


def delete_run(store: Store, file: str) -> None:
    """Delete a run's file and raw output, and its source file unless another run came from that too."""
    name = RunName.parse(file)
    sources: set[str] = set()
    try:
        if name and name.is_import:
            others = [
                other for other in run_files(store) if other != file and (one := RunName.parse(other)) and one.is_import
            ]
            sources = set(read_files(store, [file])["raw"].unique().to_pylist())
            sources -= set(read_files(store, others)["raw"].unique().to_pylist())
    except StoreError:  # a damaged file cannot say what it needs, so every source stays
        sources = set()
    store.delete(file)
    store.delete_folder(raw_folder(file.partition(".")[0]))
    for source in sources:
        if source and source.rpartition("/")[0] == SOURCES:
            store.delete(source)
