"""Which rows are repeats of one test. They are only where nothing in them tells them apart."""

from enum import Enum, auto

import numpy as np
import pandas as pd

from spectrebench._formats.options import IGNORE, PARAMETER
from spectrebench._formats.tables.columns import Column
from spectrebench._formats.tables.ledger import unclear
from spectrebench._model.frames import combine

_TEST = ("host", "device", "workload", "metric", "threads", "size")


class ColumnKind(Enum):
    #: It tells tests apart.
    PARAMETER = auto()
    #: It changes only as time goes on, as a version does.
    COMMIT = auto()
    #: It follows from the rest of the row, or names each single row.
    LABEL = auto()


def kind_of(rows: pd.DataFrame, name: str, parameters: list[str], column: Column, is_standard: bool) -> ColumnKind:
    """What a column is whose heading does not tell, by how it varies within a test and config."""
    cells = pd.factorize(rows[name])[0]
    if cells.min() == cells.max():
        return ColumnKind.LABEL
    keys = {"test": [*_TEST, *parameters], "config": ["config"], "boot": ["boot", "block"], "time": ["time"]}
    table = pd.DataFrame({"cell": cells, **{key: combine(rows, names)[0] for key, names in keys.items()}})
    kinds = table.drop_duplicates(["cell", "test", "config"])
    is_sparse = (cells < 0).mean() > 0.5
    if is_sparse or not kinds.duplicated(["test", "config"]).any():
        return ColumnKind.LABEL
    if "time" in rows and table["time"].max() > 0 and _never_returns(table, rows["time"]):
        is_a_figure = bool(column.quantities) and not column.holds_integers and len(kinds) > len(table) / 2
        return ColumnKind.LABEL if is_a_figure else ColumnKind.COMMIT
    named = kinds[kinds["cell"] >= 0]
    if table["config"].max() > 0 and named.duplicated(["test", "cell"], keep=False).mean() > 0.5:
        return ColumnKind.PARAMETER
    if column.quantities and not column.holds_integers:
        return ColumnKind.LABEL
    if table["config"].max() == 0:
        return ColumnKind.PARAMETER if (cells >= 0).all() else ColumnKind.LABEL
    is_of_the_boot = table["boot"].max() > 0 and _follows(table, ["config", "boot"])
    if is_standard or is_of_the_boot or len(kinds) == len(table):
        return ColumnKind.LABEL
    raise unclear(column, "tells rows of one test apart, in another way under each config", "boot", PARAMETER, IGNORE)


def _follows(table: pd.DataFrame, keys: list[str]) -> bool:
    return not table.drop_duplicates(["cell", *keys]).duplicated(keys).any()


def _never_returns(table: pd.DataFrame, times: "pd.Series[pd.Timestamp]") -> bool:
    """Whether each test has one value at a time, and never goes back to an earlier one."""
    in_order = table.iloc[np.argsort(times.to_numpy("datetime64[us]"), kind="stable")]
    changes = in_order[in_order["cell"] != in_order.groupby(["test", "config"])["cell"].shift()]
    return _follows(table, ["test", "config", "time"]) and not changes.duplicated(["test", "config", "cell"]).any()
