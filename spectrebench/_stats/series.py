"""Which values may be pooled. A series is one metric of one workload, measured in one way."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter

import numpy as np
import pandas as pd

from spectrebench._errors import InputError
from spectrebench._frames import Ints, combine, records
from spectrebench._schema import PARAMETER_COLUMNS, Row, from_json
from spectrebench._units import short_size

_SETUP_COLUMNS = ["tool", "parameters", *PARAMETER_COLUMNS]
_COLUMNS = [
    *("host", "config", "workload", "metric", "unit", "higher_is_better", "primary", "control"),
    *("suite", "device", "emulated", "origin"),
]

Setup = tuple[tuple[str, str], ...]


@dataclass
class Series:
    group: tuple[object, ...]
    workload: str
    metric: str
    #: The drive, and the parameters, that set it apart from others of the same workload.
    apart_by_device: str
    apart_by_setup: str
    #: Each distinct description among its rows, with the `setup`.
    kinds: list[Row]

    @property
    def variant(self) -> str:
        return ", ".join(filter(None, (self.apart_by_device, self.apart_by_setup)))

    @property
    def label(self) -> str:
        return f"{self.workload} ({self.variant})" if self.variant else self.workload

    @property
    def primary(self) -> bool:
        return bool(self.kinds[0]["primary"])

    @property
    def control(self) -> bool:
        return any(kind["control"] for kind in self.kinds)

    def values(self, column: str) -> list[str]:
        return sorted({str(kind[column]) for kind in self.kinds if kind[column] is not None})


def natural(value: object) -> list[tuple[int, str]]:
    """A sort key that puts q2 before q10."""
    parts = re.split(r"([0-9]{1,18})", "" if value is None else str(value))
    return [(int(part), part) if position % 2 else (0, part) for position, part in enumerate(parts)]


def find_series(frame: pd.DataFrame, by: Sequence[str]) -> tuple[list[Series], Ints]:
    """The series in display order, and each row's place among them."""
    columns = list(dict.fromkeys([*by, *_COLUMNS, *_SETUP_COLUMNS]))
    kind_of_row, first = combine(frame, columns)
    kinds = records(frame, first, columns)
    setups: dict[tuple[object, ...], Setup] = {}
    workloads: dict[tuple[tuple[object, ...], str], list[Row]] = defaultdict(list)
    for kind in kinds:
        if (described := itemgetter(*_SETUP_COLUMNS)(kind)) not in setups:
            setups[described] = _setup(kind)
        kind["setup"] = setups[described]
        workloads[tuple(kind[column] for column in by), str(kind["workload"])].append(kind)

    found: list[Series] = []
    for group, workload in sorted(workloads, key=lambda key: [natural(part) for part in (*key[0], key[1])]):
        found += _split(group, workload, workloads[group, workload])
    for place, series in enumerate(found):
        for kind in series.kinds:
            kind["place"] = place
    return found, np.array([kind["place"] for kind in kinds])[kind_of_row]


def _setup(kind: Row) -> Setup:
    columns = {name: kind[name] for name in ("tool", *PARAMETER_COLUMNS) if kind[name] is not None}
    return tuple(
        sorted((name, _shown(name, value)) for name, value in (from_json(kind["parameters"]) | columns).items())
    )


def _shown(name: str, value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return short_size(value) if name.endswith("size") and isinstance(value, int) and value else str(value)


def _mixed(kinds: list[Row], column: str, within: tuple[str, ...]) -> bool:
    return len(set(map(itemgetter(*within, column), kinds))) > len(set(map(itemgetter(*within), kinds)))


def _split(group: tuple[object, ...], workload: str, kinds: list[Row]) -> list[Series]:
    """Where one config was measured on several drives, or in several ways, those are compared apart."""
    by_device = _mixed(kinds, "device", ("host", "config"))
    by_setup = _mixed(kinds, "setup", ("host", "config", "device"))
    common = set.intersection(*(set(kind["setup"]) for kind in kinds))
    parts: dict[tuple[str, str, str], list[Row]] = defaultdict(list)
    for kind in kinds:
        device = str(kind["device"] or "unknown device") if by_device else ""
        setup = ", ".join(f"{name}={value}" for name, value in kind["setup"] if (name, value) not in common)
        parts[device, (setup or "no parameters") if by_setup else "", str(kind["metric"])].append(kind)
    found = [Series(group, workload, metric, device, setup, own) for (device, setup, metric), own in parts.items()]
    for series in found:
        for column in ("unit", "higher_is_better"):
            if len(set(map(itemgetter(column), series.kinds))) > 1:
                values = series.values(column)
                raise InputError(
                    f"{workload} has {column} {values[0]!r} in some rows and {values[1]!r} in others. "
                    "Make them agree, or give each its own metric."
                )
    return sorted(found, key=lambda series: (series.variant, not series.primary, series.metric))
