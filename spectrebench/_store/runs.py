"""Loading, listing and removing runs."""

import pandas as pd

from spectrebench._model.errors import Call, InputError
from spectrebench._model.files import PathLike
from spectrebench._model.frames import in_reading_order, to_frame
from spectrebench._store.loading import delete_run, load_table, require_store
from spectrebench._store.location import Store
from spectrebench._store.names import RunName
from spectrebench._store.reading import with_plain_text
from spectrebench._store.selection import Chosen, Moment, Selection
from spectrebench._store.transaction import parquet_files

# These repeat kilobytes in every row, so they stay categories.
_BULKY = ("vulnerabilities", "cpu_flags", "cmdline", "study")


def load(
    store: PathLike = "results",
    *,
    host: Chosen = None,
    config: Chosen = None,
    suite: Chosen = None,
    since: Moment = None,
    until: Moment = None,
) -> pd.DataFrame:
    """Load the measurements in a store. Files that the filters rule out are not opened.

    Parameters
    ----------
    store : path or URI, default "results"
        A folder, or a URI such as `s3://bucket/results`.
    host, config, suite : str or list of str, optional
        Keep only these.
    since, until : datetime or str, optional
        Keep the runs that started at or after `since`, and before `until`. Times are UTC unless they say otherwise.

    Returns
    -------
    pandas.DataFrame
        A row for each value.

    Examples
    --------
    >>> import spectrebench as sb
    >>> sb.load(sb.articles.example_store(), suite="cdm6")["workload"].nunique()
    8
    """
    table = load_table(Store(store), Selection.of(host, config, suite, since, until))
    return in_reading_order(to_frame(with_plain_text(table, except_for=_BULKY)))


def list_runs(store: PathLike = "results") -> pd.DataFrame:
    """List the runs in a store.

    Parameters
    ----------
    store : path or URI, default "results"
        As for `load`.

    Returns
    -------
    pandas.DataFrame
        A row for each run: when, where and what, with its counts of measurements and failures.

    Examples
    --------
    >>> import spectrebench as sb
    >>> "cdm6" in set(sb.list_runs(sb.articles.example_store())["suite"])
    True
    """
    frame = load(store)
    frame = frame.assign(failed=frame["error"].notna(), measured=frame["primary"] & frame["error"].isna())
    firsts = {name: (name, "first") for name in ("config", "suite", "host", "device", "boot", "block", "origin")}
    runs = frame.groupby("run").agg(
        time=("time", "min"), **firsts, measured=("measured", "sum"), failed=("failed", "sum")
    )
    return runs.reset_index()


def remove_run(run: str, store: PathLike = "results") -> None:
    """Delete one run and its raw output.

    Parameters
    ----------
    run : str
        Its id, as `list_runs` shows it, or its file's name.
    store : path or URI, default "results"
        As for `load`.

    Examples
    --------
    >>> import shutil, tempfile
    >>> import spectrebench as sb
    >>> store = shutil.copytree(sb.articles.example_store("review"), f"{tempfile.mkdtemp()}/copy")
    >>> first = sb.list_runs(store)["run"][0]
    >>> sb.remove_run(first, store)
    >>> int(sb.list_runs(store)["run"].eq(first).sum())
    0
    """
    source = Store(store)
    files = parquet_files(source)
    require_store(source, files)
    for file in files:
        if (name := RunName.parse(file)) and run in (name.run, file):
            delete_run(source, file)
            return
    raise InputError(f"The store {source.name} has no run {run!r}. ", Call("runs", "sb.list_runs()"), " lists them.")
