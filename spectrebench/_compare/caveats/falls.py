"""fio tests whose speed clearly fell as they were measured. Their order can then pass for a mitigation's cost."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from spectrebench._model.devices import RAM_DISK_NAME
from spectrebench._model.frames import cells_at, combine
from spectrebench._model.labels import SPEED_FALL
from spectrebench._stats.falls import CLEAR_LOSS, fall_in

_ONE_TEST = ("config", "host", "device", "workload", "parameters")


@dataclass(frozen=True)
class SpeedFell:
    config: str
    #: Whether it fell within most repeats, and recovered between them. Otherwise it fell over the repeats.
    is_within_repeats: bool
    #: Each workload with the share of its speed that it lost, the largest first.
    losses: dict[str, float]


def find_falls(frame: pd.DataFrame) -> list[SpeedFell]:
    """The falls among the measurements of one host and drive. Only values with a time have an order."""
    if not {"tool", "time"} <= set(frame.columns):
        return []
    rows = frame[(frame["tool"] == "fio") & (frame["metric"] == "throughput")].dropna(subset=["time", "value"])
    rows = rows[rows["device"] != RAM_DISK_NAME] if "device" in rows else rows
    rows = rows.sort_values("time", kind="stable")
    speeds = rows["value"].to_numpy(float)
    inner = rows[SPEED_FALL] if SPEED_FALL in rows else pd.Series(0.0, rows.index)
    inner_falls = pd.to_numeric(inner, errors="coerce").fillna(0).to_numpy(float)
    test_of_row, first_rows = combine(rows, _ONE_TEST)
    found: dict[tuple[str, bool], dict[str, float]] = defaultdict(dict)
    configs, workloads = (map(str, cells_at(rows, column, first_rows)) for column in ("config", "workload"))
    for test, (config, workload) in enumerate(zip(configs, workloads, strict=True)):
        own = test_of_row == test
        if loss := _over_the_repeats(speeds[own].tolist(), inner_falls[own].tolist()):
            found[config, False][workload] = loss
        elif np.mean(inner_falls[own] > 0) > 0.5:
            found[config, True][workload] = float(np.median(inner_falls[own][inner_falls[own] > 0]))
    return [SpeedFell(*key, dict(sorted(losses.items(), key=lambda pair: -pair[1]))) for key, losses in found.items()]


def _over_the_repeats(speeds: list[float], inner_falls: list[float]) -> float:
    """A few repeats cannot show a fall by themselves. They can where one fell as it ran, and none recovered after."""
    for position in np.flatnonzero(inner_falls[:-1]).tolist():
        if max(speeds[position + 1 :]) < (1 - CLEAR_LOSS) * min(speeds[: max(position, 1)]):
            return 1 - speeds[-1] / speeds[0]
    return fall_in(speeds)
