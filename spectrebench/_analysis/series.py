"""Which values may be pooled. A series is one metric of one workload, measured in one way."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from spectrebench._model.arrays import Ints
from spectrebench._model.corrections import REVISION, correction
from spectrebench._model.errors import InputError
from spectrebench._model.frames import cells_at, combine, records
from spectrebench._model.schema import PARAMETER_COLUMNS, from_json
from spectrebench._model.units import short_size
from spectrebench._model.words import joined
from spectrebench._model.workload_names import natural

#: The values of the columns that the user groups by.
GroupKey = tuple[Any, ...]
#: Sorted (name, value) pairs: the tool, and every parameter that changes the figure.
Setup = tuple[tuple[str, str], ...]


class Description(NamedTuple):
    """What some rows have in common: everything that says what was measured, and how."""

    host: Any
    config: Any
    workload: Any
    metric: str
    unit: str
    higher_is_better: bool
    primary: bool
    control: bool
    suite: Any
    device: Any
    emulated: Any
    origin: Any
    tool: Any
    parameters: Any
    operation: Any
    engine: Any
    block_size: Any
    queue_depth: Any
    threads: Any
    size: Any

    @property
    def setup(self) -> Setup:
        return _setup(self.tool, self.workload, self.parameters, self[-len(PARAMETER_COLUMNS) :])


@dataclass(frozen=True)
class Series:
    group: GroupKey
    workload: str
    metric: str
    #: The drive, and the parameters, that set it apart from others of the same workload. Often empty.
    device_variant: str
    setup_variant: str
    descriptions: list[Description]

    @property
    def variant(self) -> str:
        return joined(self.device_variant, self.setup_variant)

    @property
    def label(self) -> str:
        return f"{self.workload} ({self.variant})" if self.variant else self.workload

    @property
    def unit(self) -> str:
        return self.descriptions[0].unit

    @property
    def higher_is_better(self) -> bool:
        return bool(self.descriptions[0].higher_is_better)

    @property
    def primary(self) -> bool:
        return bool(self.descriptions[0].primary)

    @property
    def control(self) -> bool:
        return any(description.control for description in self.descriptions)

    @property
    def emulated(self) -> bool:
        return any(str(description.emulated).lower() in ("true", "1") for description in self.descriptions)

    @property
    def configs(self) -> set[str]:
        return {str(description.config) for description in self.descriptions}

    def values(self, column: str) -> list[str]:
        """The distinct, known values of one of `Description`'s columns."""
        cells = set(map(attrgetter(column), self.descriptions)) - {None}
        return sorted(set(map(str, cells)))


def find_series(frame: pd.DataFrame, by: Sequence[str]) -> tuple[list[Series], Ints]:
    """The series in display order, and for each row the index of its series."""
    code_of_row, first_rows = combine(frame, [*by, *Description._fields])
    descriptions = records(frame, first_rows, Description)
    key_columns = [cells_at(frame, column, first_rows) for column in by]
    workloads: dict[tuple[GroupKey, str], dict[int, Description]] = defaultdict(dict)
    for code, (description, *key) in enumerate(zip(descriptions, *key_columns, strict=True)):
        workloads[tuple(key), str(description.workload)][code] = description

    found: list[Series] = []
    series_of_code = np.zeros(len(descriptions), np.int64)
    for group, workload in sorted(workloads, key=lambda pair: [natural(part) for part in (*pair[0], pair[1])]):
        for series, codes in _split(group, workload, workloads[group, workload]):
            series_of_code[codes] = len(found)
            found.append(series)
    return found, series_of_code[code_of_row]


@lru_cache(maxsize=4096, typed=True)
def _setup(tool: object, workload: object, parameters: object, common: tuple[object, ...]) -> Setup:
    columns = zip(("tool", *PARAMETER_COLUMNS), (tool, *common), strict=True)
    settings = from_json(parameters) | {name: value for name, value in columns if value is not None}
    if correction(tool, workload):
        settings.setdefault(REVISION, 1)
    return tuple(sorted((name, _as_text(name, value)) for name, value in settings.items()))


def _as_text(name: str, value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return short_size(value) if name.endswith("size") and isinstance(value, int) and value else str(value)


def _split(group: GroupKey, workload: str, descriptions: dict[int, Description]) -> list[tuple[Series, list[int]]]:
    """A workload's series, with the codes of their descriptions.

    Where one config was measured on several drives, or in several ways, those are compared apart.
    """
    sides = {(one.host, one.config) for one in descriptions.values()}
    drives = {(one.host, one.config, one.device) for one in descriptions.values()}
    setups = {(one.host, one.config, one.device, one.setup) for one in descriptions.values()}
    common = set.intersection(*(set(setup) for *_, setup in setups))
    parts: dict[tuple[str, str, str], list[int]] = defaultdict(list)
    for code, description in descriptions.items():
        device = setup = ""
        if len(drives) > len(sides):
            device = str(description.device or "unknown device")
        if len(setups) > len(drives):
            differing = [f"{name}={value}" for name, value in description.setup if (name, value) not in common]
            setup = joined(*differing) or "no parameters"
        parts[str(description.metric), device, setup].append(code)
    found = [
        (Series(group, workload, *names, [descriptions[code] for code in codes]), codes)
        for names, codes in parts.items()
    ]
    for series, _ in found:
        _require_one_unit(series)
    if len(found) > 1:
        found.sort(key=lambda pair: (natural(pair[0].variant), not pair[0].primary, pair[0].metric))
    return found


def _require_one_unit(series: Series) -> None:
    for column in ("unit", "higher_is_better"):
        if len(values := series.values(column)) > 1:
            raise InputError(
                f"{series.workload} has {column} {values[0]!r} in some rows and {values[1]!r} in others. "
                "Make them agree, or give each its own metric."
            )
