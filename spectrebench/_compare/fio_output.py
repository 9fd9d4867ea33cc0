"""One test's tail of latency and its speed over time, read again from the output of fio that a store keeps."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from spectrebench._compare.judging.levels import Level, find_levels
from spectrebench._compare.sorting.groups import Group
from spectrebench._formats.fio_details import SpeedCurve, Tail, read_bandwidth_log
from spectrebench._formats.reading import Reading
from spectrebench._formats.registry import formats_in, read_as
from spectrebench._model.errors import Call, InputError
from spectrebench._model.files import decode
from spectrebench._store.kept_output import read_kept
from spectrebench._store.names import log_beside, raw_folder

_MEDIAN, _FURTHEST = 50, 99.99
#: A percentile is shown only where every repeat had at least this many requests that took longer.
FEWEST_BEYOND = 10


@dataclass(frozen=True)
class Repeats:
    """The values of one test whose output is kept, in the order in which they were measured."""

    rows: pd.DataFrame
    readings: list[Reading]
    #: How many more values it has, whose output is not kept.
    lacking: int


@dataclass(frozen=True)
class TailPoint:
    #: Read or write.
    direction: str
    percentile: float
    level: Level


@dataclass(frozen=True)
class Tails:
    points: list[TailPoint]
    is_of_completion: bool
    #: Whether any percentile was left out for too few requests.
    is_cut: bool
    lacking: int


@dataclass(frozen=True)
class Speeds:
    #: For each config, its repeats in order.
    curves: dict[str, list[SpeedCurve]]
    #: Each config's mean throughput, where that is what the test is judged by.
    levels: list[Level]
    lacking: int


def kept_repeats(group: Group, index: int) -> Repeats:
    """Raises an error that says what is absent, where no repeat's output is kept."""
    series = group.series[index]
    if series.values("tool") != ["fio"]:
        raise InputError(f"{series.label} was not measured by fio, and this chart needs fio's own output.")
    rows = group.frame.iloc[group.values.row[group.values.series == index]].dropna(subset="value")
    rows = rows.sort_values("time", kind="stable") if "time" in rows else rows
    readings_in = cache(_readings_in)

    def reading_of(raw: object, value: float) -> Reading | None:
        """A file can hold many tests. The one that is meant has the very figure that was stored."""
        readings = readings_in(raw) if isinstance(raw, str) else []
        return next((one for one in readings if math.isclose(one.metrics.get(series.metric, 0), value)), None)

    found = list(map(reading_of, rows.get("raw", [None] * len(rows)), rows["value"]))
    if not any(found):
        raise InputError(
            f"fio's own output of {series.label} is not at hand. Pass the store that it was run or imported into, "
            "with its folders _raw and _sources."
        )
    return Repeats(rows[[one is not None for one in found]], list(filter(None, found)), found.count(None))


def _readings_in(raw: str) -> list[Reading]:
    text = decode(read_kept(raw) or b"")
    readings = [one for name in formats_in(text) if name.startswith("fio") for one in read_as(name, text)]
    if len(readings) == 1 and raw.startswith(raw_folder("")) and (log := read_kept(log_beside(raw))):
        readings[0].speed_curve = read_bandwidth_log(decode(log))
    return readings


def find_tails(repeats: Repeats, baseline: str | None) -> Tails:
    """Each config's percentiles, averaged over its repeats as a comparison averages any figure."""
    tails = [
        (position, direction, tail)
        for position, reading in enumerate(repeats.readings)
        for direction, tail in reading.tails.items()
    ]
    if not tails:
        raise InputError(
            "fio's output has no percentiles for this test as a whole. With several jobs, it needs group_reporting."
        )
    if len({tail.is_of_completion for *_, tail in tails}) > 1:
        raise InputError(
            "Some repeats have percentiles of the total latency, and some of the completion latency alone, which is "
            "shorter. Run all of them with lat_percentiles=1."
        )
    figures = pd.DataFrame(
        [
            (position, direction, percentile, seconds, _is_supported(tail, percentile))
            for position, direction, tail in tails
            for percentile, seconds in tail.percentiles.items()
            if _MEDIAN <= percentile <= _FURTHEST and seconds > 0
        ],
        columns=["position", "direction", "percentile", "seconds", "is_supported"],
    )
    configs = repeats.rows["config"].to_numpy()[figures["position"].to_numpy(int)]
    is_shown = figures.groupby([configs, "direction", "percentile"])["is_supported"].transform("all")
    if not is_shown.any():
        raise InputError("This test made too few requests to support even a median. Give it a longer runtime.")
    points = _tail_points(repeats.rows, figures[is_shown], baseline)
    lacking = repeats.lacking + len(repeats.readings) - len({position for position, *_ in tails})
    return Tails(points, tails[0][2].is_of_completion, not is_shown.all(), lacking)


def _is_supported(tail: Tail, percentile: float) -> bool:
    return round(tail.requests * (100 - percentile) / 100, 6) >= FEWEST_BEYOND


def _tail_points(rows: pd.DataFrame, figures: pd.DataFrame, baseline: str | None) -> list[TailPoint]:
    """Each percentile stands as a test of its own, with the boots and blocks of its repeat."""
    names = (figures["direction"] + " " + figures["percentile"].astype(str)).to_numpy()
    as_tests = rows.iloc[figures["position"].to_numpy(int)].assign(
        workload=names, value=figures["seconds"].to_numpy(), metric="latency", unit="s", higher_is_better=False
    )
    points = []
    for level in find_levels(as_tests, "latency", _if_present(baseline, as_tests)).levels:
        direction, percentile = level.group.series[level.members[0]].workload.split()
        points.append(TailPoint(direction, float(percentile), level))
    return sorted(points, key=lambda point: point.percentile)


def _if_present(config: str | None, rows: pd.DataFrame) -> str | None:
    return config if config in set(rows["config"]) else None


def find_speeds(repeats: Repeats, baseline: str | None) -> Speeds:
    curves: dict[str, list[SpeedCurve]] = {}
    for config, reading in zip(repeats.rows["config"], repeats.readings, strict=True):
        if reading.speed_curve:
            curves.setdefault(str(config), []).append(reading.speed_curve)
    if not curves:
        raise InputError(
            "fio's output of this test has no speed over time. Measure it again with ",
            Call("run", "sb.run"),
            ", or import the output of fio --output-format=json --status-interval=1.",
        )
    rows = repeats.rows[np.array([one.speed_curve is not None for one in repeats.readings])]
    is_throughput = set(rows["metric"]) == {"throughput"}
    levels = find_levels(rows, "throughput", _if_present(baseline, rows)).levels if is_throughput else []
    return Speeds(curves, levels, repeats.lacking + len(repeats.rows) - len(rows))
