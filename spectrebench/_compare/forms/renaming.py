"""A copy of finished results under other names. It touches only text, so it can change no figure."""

import copy
import dataclasses
from collections.abc import Callable
from enum import Enum
from functools import partial
from typing import Any, TypeVar

import pandas as pd

#: From the name of a field, and a text in it, to the text to show.
Rename = Callable[[str, str], str]
_Records = TypeVar("_Records")
# All that a chart reads from the measurements themselves.
_DRAWN_COLUMNS = ("config", "device", "value", "metric", "unit", "higher_is_better", "origin", "emulated", "elapsed")


def renamed(records: _Records, rename: Rename) -> _Records:
    """Records that were shared stay shared. Of the measurements, only what is drawn is left."""
    copies: dict[int, Any] = {}

    def copied(value: Any, field: str) -> Any:
        if isinstance(value, str):
            return value if isinstance(value, Enum) else rename(field, value)
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            return type(value)(*(copied(item, name) for name, item in zip(value._fields, value, strict=True)))
        if isinstance(value, list | tuple | set | frozenset):
            return type(value)(copied(item, field) for item in value)
        if isinstance(value, dict):
            return {copied(key, field): copied(item, field) for key, item in value.items()}
        if id(value) not in copies and isinstance(value, pd.DataFrame):
            drawn = value[[column for column in _DRAWN_COLUMNS if column in value]]
            names = {column: drawn[column].astype("category") for column in ("config", "device") if column in drawn}
            shown = {
                column: cells.map(partial(_of_a_cell, rename, column), na_action="ignore")
                for column, cells in names.items()
            }
            copies[id(value)] = drawn.assign(**shown)
        elif id(value) not in copies and dataclasses.is_dataclass(value):
            copies[id(value)] = copy.copy(value)
            for name in {*(one.name for one in dataclasses.fields(value)), *getattr(value, "__dict__", ())}:
                object.__setattr__(copies[id(value)], name, copied(getattr(value, name), name))
        return copies.get(id(value), value)

    result: _Records = copied(records, "")
    return result


def _of_a_cell(rename: Rename, column: str, cell: object) -> str:
    return rename(column, str(cell))
