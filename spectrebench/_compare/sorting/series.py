"""Which values may be pooled. A series is one metric of one workload, measured in one way."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from spectrebench._compare.sorting.descriptions import Description
from spectrebench._compare.sorting.states import by_state
from spectrebench._model.arrays import Ints
from spectrebench._model.errors import InputError
from spectrebench._model.fixed_rate import is_held_rate
from spectrebench._model.frames import cells_at, combine, records
from spectrebench._model.words import joined
from spectrebench._model.workload_names import natural

#: The values of the columns that the user groups by.
GroupKey = tuple[Any, ...]
# A table in which one of these varies has it as a parameter too. In a history it is a cause, and starts no series.
_CAUSES = frozenset({"kernel", "governor", "cpu", "filesystem"})


@dataclass(frozen=True)
class Pooling:
    """What decides which values belong together."""

    #: The columns and parameters that are meant to differ.
    vary: frozenset[str] = frozenset()
    #: In a history a series runs on through new configs and states, and through whatever is in `vary`.
    over_time: bool = False


@dataclass(frozen=True)
class Series:
    group: GroupKey
    workload: str
    metric: str
    #: The drive, the parameters and the mitigation state that set it apart from others of its workload. Often empty.
    device_variant: str
    setup_variant: str
    state_variant: str
    descriptions: list[Description]

    @property
    def variant(self) -> str:
        return joined(self.device_variant, self.setup_variant, self.state_variant)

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
        return any(description.primary for description in self.descriptions)

    @property
    def control(self) -> bool:
        return any(description.control for description in self.descriptions)

    @property
    def emulated(self) -> bool:
        return any(description.is_emulated for description in self.descriptions)

    @property
    def is_held_rate(self) -> bool:
        return any(one.parameters and is_held_rate(self.metric, one.tool, one.parameters) for one in self.descriptions)

    @property
    def configs(self) -> set[str]:
        return {str(description.config) for description in self.descriptions}

    def described_by(self, config: str | None) -> list[Description]:
        return [description for description in self.descriptions if str(description.config) == config]

    def values(self, column: str) -> list[str]:
        """The distinct, known values of one of `Description`'s columns."""
        cells = set(map(attrgetter(column), self.descriptions)) - {None}
        return sorted(set(map(str, cells)))


@dataclass(frozen=True)
class Membership:
    """Which row belongs to which series. A row that is compared with several states belongs to several."""

    row: Ints
    series: Ints


def find_series(frame: pd.DataFrame, by: Sequence[str], pooling: Pooling) -> tuple[list[Series], Membership]:
    """The series in display order, and their rows."""
    code_of_row, first_rows = combine(frame, [*by, *Description._fields])
    descriptions = records(frame, first_rows, Description)
    key_columns = [cells_at(frame, column, first_rows) for column in by]
    workloads: dict[tuple[GroupKey, str], dict[int, Description]] = defaultdict(dict)
    for code, (description, *key) in enumerate(zip(descriptions, *key_columns, strict=True)):
        workloads[tuple(key), str(description.workload)][code] = description

    found: list[Series] = []
    series_of_code: list[list[int]] = [[] for _ in descriptions]
    for group, workload in sorted(workloads, key=lambda pair: [natural(part) for part in (*pair[0], pair[1])]):
        for series, codes in _split(group, workload, workloads[group, workload], pooling):
            for code in codes:
                series_of_code[code].append(len(found))
            found.append(series)
    return found, _membership(code_of_row, series_of_code)


def _membership(code_of_row: Ints, series_of_code: list[list[int]]) -> Membership:
    def nth_series(number: int) -> Ints:
        return np.array([series[number] if number < len(series) else -1 for series in series_of_code])[code_of_row]

    if (most := max(map(len, series_of_code))) == 1:
        return Membership(np.arange(len(code_of_row)), nth_series(0))
    table = np.column_stack([nth_series(number) for number in range(most)])
    return Membership(np.nonzero(table >= 0)[0], table[table >= 0])


def _split(
    group: GroupKey, workload: str, descriptions: dict[int, Description], pooling: Pooling
) -> list[tuple[Series, list[int]]]:
    """A workload's series, with the codes of their descriptions.

    Where one config was measured on several drives, in several ways or in several states, those are compared apart.
    """
    ignored = pooling.vary | _CAUSES if pooling.over_time else frozenset()
    side_of = {code: (one.host, None if pooling.over_time else one.config) for code, one in descriptions.items()}
    setup_of = {code: tuple(pair for pair in one.setup if pair[0] not in ignored) for code, one in descriptions.items()}
    drives = {(side_of[code], one.device) for code, one in descriptions.items()}
    setups = {(side_of[code], one.device, setup_of[code]) for code, one in descriptions.items()}
    has_several_drives = len(drives) > len(set(side_of.values()))
    common = set.intersection(*(set(setup) for *_, setup in setups))
    parts: dict[tuple[str, str, str], dict[int, Description]] = defaultdict(dict)
    for code, description in descriptions.items():
        device = str(description.device or "unknown device") if has_several_drives else ""
        setup = ""
        if len(setups) > len(drives):
            differing = [f"{name}={value}" for name, value in setup_of[code] if (name, value) not in common]
            setup = joined(*differing) or "no parameters"
        parts[str(description.metric), device, setup][code] = description
    found = [
        (Series(group, workload, *names, state, [part[code] for code in codes]), codes)
        for names, part in parts.items()
        for state, codes in ({"": list(part)} if pooling.over_time else by_state(part)).items()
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
