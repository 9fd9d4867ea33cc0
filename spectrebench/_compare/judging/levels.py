"""Each config's own value with its interval, on the same bases as a comparison."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from spectrebench._compare.judging.compare import DEFAULT_BY, prepared
from spectrebench._compare.judging.limits import limits_of
from spectrebench._compare.judging.results import Analysis
from spectrebench._compare.judging.summary import geometric_means
from spectrebench._compare.sorting.baseline import usual_baseline
from spectrebench._compare.sorting.groups import Group, find_groups
from spectrebench._compare.sorting.newest import without_superseded
from spectrebench._model.errors import InputError, Option, warn
from spectrebench._model.frames import factorize
from spectrebench._model.verdicts import CONFIDENCE, Basis
from spectrebench._model.words import listing
from spectrebench._stats.contrast import BASES, Contrast, contrast


@dataclass(frozen=True)
class Level:
    """One config's value of one series, or of the geometric mean of several, in base units."""

    group: Group
    config: str
    label: str
    members: list[int]
    value: float
    ci_low: float
    ci_high: float
    basis: Basis
    #: Whether a comparison would give it a ratio to the baseline's.
    is_comparable: bool = True


@dataclass(frozen=True)
class Levels:
    """What a chart of values shows."""

    levels: list[Level]
    metrics: list[str]
    #: In the order of the measurements.
    workloads: list[str]
    baseline: str | None


@dataclass(frozen=True)
class SeriesChoice:
    """The series of one workload, each as its group and its index there."""

    found: list[tuple[Group, int]]
    baseline: str | None


def find_levels(measurements: pd.DataFrame, metric: str | None, baseline: str | None, overall: bool = False) -> Levels:
    """Each config's own value of each workload.

    With `overall`, each config has the geometric mean of the workloads that all share.
    """
    frame = _one_metric(measurements, metric)
    metrics, workloads = (list(map(str, frame[column].unique())) for column in ("metric", "workload"))
    baseline = usual_baseline(frame, baseline)
    return Levels(_levels(frame, overall, baseline), metrics, workloads, baseline)


def levels_for_each_unit(analysis: Analysis, most_tests: int) -> Iterator[Levels]:
    """The primary metrics of a comparison, in parts that can share an axis."""
    frame = analysis.frame[analysis.frame["primary"].astype(bool)]
    for _, part in frame.groupby(["metric", "unit", "higher_is_better"], observed=True):
        tests = part["workload"].unique()
        for start in range(0, len(tests), most_tests):
            some = part[part["workload"].isin(tests[start : start + most_tests])]
            yield find_levels(some, None, analysis.baseline if analysis.baseline in set(some["config"]) else None)


def series_named(measurements: pd.DataFrame, workload: str | None, baseline: str | None) -> SeriesChoice:
    """The series of one workload, by default the first."""
    frame = prepared(without_superseded(measurements)[0])
    frame = frame[frame["primary"].astype(bool) & (frame["value"] > 0)].reset_index(drop=True)
    if frame.empty:
        raise InputError("There is nothing to draw: no workload has a positive value.")
    workload = workload or str(frame["workload"].iloc[0])
    every = [(group, index, one) for group in find_groups(frame, DEFAULT_BY) for index, one in enumerate(group.series)]
    if not (named := [(group, index) for group, index, one in every if workload in (one.workload, one.label)]):
        names = listing((one.label for *_, one in every), 12)
        raise InputError(f"There is no workload {workload!r}. Choose from: {names}.")
    return SeriesChoice(named, usual_baseline(frame, baseline))


def _one_metric(measurements: pd.DataFrame, metric: str | None) -> pd.DataFrame:
    """The usable values of `metric`, or of the primary metrics. One axis has one unit: that of most tests."""
    frame = prepared(without_superseded(measurements)[0])
    wanted = frame["metric"] == metric if metric else frame["primary"].astype(bool)
    chosen = frame[wanted & frame["value"].notna()]
    if chosen.empty:
        metrics = list(map(str, frame["metric"].unique()))
        raise InputError(
            f"There is no value of {metric}. Choose one metric, as in ",
            Option("metric", metrics[0]),
            f", from: {listing(metrics, 12)}.",
        )
    by_unit = (own for _, own in chosen.groupby(["unit", "higher_is_better"], observed=True, dropna=False, sort=False))
    chosen, *others = sorted(by_unit, key=lambda own: -own["workload"].nunique())
    if others:
        left_out = listing((name for own in others for name in own["workload"].unique()), 4)
        warn(
            f"A chart has one unit, so this one leaves out {left_out}. Draw those by themselves, or with ",
            Option("metric", str(others[0]["metric"].iloc[0])),
            ".",
        )
    return chosen.assign(primary=True, control=False).reset_index(drop=True)


def _levels(frame: pd.DataFrame, overall: bool, baseline: str | None) -> list[Level]:
    """A level for each group, config and workload; or with `overall`, the geometric mean of those that all share."""
    names = factorize(frame, "config")[1]
    found: list[Level] = []
    for group in find_groups(frame, DEFAULT_BY):
        configs = np.unique(group.panel.samples.config).tolist()
        shared = np.all([group.attempted_by(config) for config in configs], axis=0)
        for config in configs:
            name, weights = str(names[config]), {config: 1.0}
            first = len(found)
            if overall:
                for mean in geometric_means(group, weights, shared):
                    found.append(_level(group, name, mean.name or "", mean.members.tolist(), mean.contrast, 0))
            else:
                result = contrast(group.panel, weights)
                for index in np.flatnonzero(group.usable_under(config)).tolist():
                    found.append(_level(group, name, group.series[index].label, [index], result, index))
            limits = limits_of(group, {config, *(code for code in configs if str(names[code]) == baseline)})
            found[first:] = [
                replace(one, is_comparable=not any(limits[member].bar for member in one.members))
                for one in found[first:]
            ]
    if not found:
        raise InputError("There is nothing to draw: no workload has positive values under every config.")
    return found


@np.errstate(over="ignore")
def _level(group: Group, config: str, label: str, members: list[int], result: Contrast, index: int) -> Level:
    sign = 1 if group.series[members[0]].higher_is_better else -1
    centre = sign * result.estimate[index]
    half_width = stdtrit(result.df[index], (1 + CONFIDENCE) / 2) * np.sqrt(result.variance[index])
    value, ci_low, ci_high = np.exp([centre, centre - half_width, centre + half_width]).tolist()
    return Level(group, config, label, members, value, ci_low, ci_high, BASES[result.basis[index]])
