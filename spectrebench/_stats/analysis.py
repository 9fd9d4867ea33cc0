"""Every config against the baseline: a row for each series, and the summaries."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from spectrebench._completion import complete
from spectrebench._errors import InputError
from spectrebench._frames import factorize
from spectrebench._schema import SCHEMA, Row
from spectrebench._stats.contrast import Weights, contrast
from spectrebench._stats.groups import Group, find_groups
from spectrebench._stats.inference import RESULT_COLUMNS, Thresholds, evidence, judge
from spectrebench._stats.series import Series, natural
from spectrebench._stats.summary import Summary, summarise
from spectrebench._text import listing

DEFAULT_BY = ("host", "device")
_MARKS = ["emulated", "origin"]
TABLE_COLUMNS = [
    *("config", "workload", "metric", "variant", "unit", "higher_is_better", "primary", "control"),
    *("value_baseline", "value_config", *RESULT_COLUMNS, *_MARKS),
]
SUMMARY_COLUMNS = [
    *("config", "suite", "workloads", *RESULT_COLUMNS),
    *("worst_workload", "worst_ratio", "worst_device", "worst_device_ratio", *_MARKS),
]
_INTERNAL = ["estimate", "error", "freedom", "alpha_share", "partial", "group", "members", "left_out"]
_OFTEN_CODED = ("config", "workload", "metric", "unit", "host", "device", "boot", "block")


@dataclass(frozen=True)
class Analysis:
    """`table` and `summary` also hold the working columns that advice and warnings read."""

    frame: pd.DataFrame
    groups: list[Group]
    #: Each config's code in the panels.
    configs: dict[str, int]
    baseline: str
    by: tuple[str, ...]
    thresholds: Thresholds
    table: pd.DataFrame
    summary: pd.DataFrame

    def public(self, frame: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
        return frame[list(dict.fromkeys([*self.by, *columns]))].reset_index(drop=True)


def prepared(frame: pd.DataFrame, higher_is_better: bool | None) -> pd.DataFrame:
    """Complete measurements, with the columns that are read again and again coded once."""
    coded = frame.copy(deep=False)
    coded.index = pd.RangeIndex(len(frame))
    for column in _OFTEN_CODED:
        if column in frame and not isinstance(frame[column].dtype, pd.CategoricalDtype):
            codes, values = pd.factorize(frame[column])
            coded[column] = pd.Categorical.from_codes(codes, values, validate=False)
    return complete(coded, higher_is_better)


def analyse(frame: pd.DataFrame, baseline: str, by: Sequence[str], thresholds: Thresholds) -> Analysis:
    _check_grouping(frame, by)
    codes, names = factorize(frame, "config")
    present = np.flatnonzero(np.bincount(codes)).tolist()
    configs = {str(names[code]): code for code in sorted(present, key=lambda code: natural(names[code]))}
    if len(alike := [name for name in configs if name.casefold() == baseline.casefold()]) == 1:
        baseline = alike[0]
    if baseline not in configs:
        raise InputError(f"There is no config {baseline!r} to be the baseline. Choose from: {listing(configs, 20)}.")
    if len(configs) == 1:
        raise InputError(
            f"{baseline} is the only config, so there is nothing to compare. Boot the other setting "
            "(such as mitigations=off) and run again under another --config, or import its results."
        )
    groups = find_groups(frame, by)
    rows: list[Row] = []
    summaries: list[Row] = []
    for number, group in enumerate(groups):
        for config in (config for config in configs if config != baseline):
            weights = {configs[baseline]: -1.0, configs[config]: 1.0}
            shared = {"config": config, "group": number}
            if own := series_rows(group, weights):
                rows += [row | shared for row in own.values()]
                for summary in summarise(group, weights):
                    summaries.append(summary_row(group, summary) | _worst(group, summary, own) | shared)
    if not rows:
        raise _nothing_shared(groups, configs, baseline, by)
    summary_columns = list(dict.fromkeys([*by, *SUMMARY_COLUMNS, *_INTERNAL]))
    return Analysis(
        frame,
        groups,
        configs,
        baseline,
        tuple(by),
        thresholds,
        judge(pd.DataFrame(rows), thresholds, family="primary"),
        judge(pd.DataFrame(summaries, columns=summary_columns), thresholds),
    )


def _check_grouping(frame: pd.DataFrame, by: Sequence[str]) -> None:
    reserved = {"config", "value", "workloads", *RESULT_COLUMNS, *_INTERNAL}
    for column in by:
        if column in reserved or (column not in frame and column not in DEFAULT_BY):
            choices = [name for name in frame if name not in reserved and frame[name].notna().any()]
            raise InputError(f"Cannot group by {column!r}. Choose from: {listing(choices, len(SCHEMA))}.")


def series_rows(group: Group, weights: Weights) -> dict[int, Row]:
    """The evidence for each series that every weighted config attempted, by its place in the group."""
    shared = np.all([group.marked(group.attempted, config) for config in weights], axis=0)
    if not shared.any():
        return {}
    impossible = np.any([group.marked(group.impossible, config) for config in weights], axis=0)
    result = contrast(group.panel, weights)
    found = evidence(result)
    rows = {}
    for place in np.flatnonzero(shared).tolist():
        series, row = group.series[place], found[place]
        higher = series.kinds[0]["higher_is_better"]
        values = [math.exp(level if higher else -level) for level in result.levels[:2, place].tolist()]
        if impossible[place]:
            row |= {
                "estimate": math.nan,
                "reason": "a value is zero, negative or infinite, so there is no ratio",
            }
            values = [math.nan] * 2
        elif math.isnan(row["estimate"]):
            row["reason"] = "every value on a side is missing or failed"
        rows[place] = row | {
            "workload": series.workload,
            "metric": series.metric,
            "variant": series.variant or None,
            "unit": series.kinds[0]["unit"],
            "higher_is_better": higher,
            "primary": series.primary,
            "control": series.control,
            "value_baseline": values[0],
            "value_config": values[1],
            "members": [place],
            "alpha_share": group.alpha_share,
            **provenance([series]),
            **group.key,
        }
    return rows


def summary_row(group: Group, summary: Summary) -> Row:
    row = evidence(summary.result)[0]
    if math.isnan(row["estimate"]):
        row["reason"] = "no boot holds every workload"
    return row | {
        "suite": summary.name,
        "workloads": len(summary.members),
        "members": summary.members.tolist(),
        "left_out": summary.left_out,
        "alpha_share": group.alpha_share,
        **provenance([group.series[place] for place in summary.members]),
        **group.key,
    }


def provenance(series: list[Series]) -> Row:
    kinds = [kind for one in series for kind in one.kinds]
    origins = sorted({str(kind["origin"]) for kind in kinds if kind["origin"]})
    emulated = any(str(kind["emulated"]).lower() in ("true", "1") for kind in kinds)
    return {"emulated": emulated, "origin": ", ".join(origins) or None}


def _worst(group: Group, summary: Summary, rows: dict[int, Row]) -> Row:
    estimates = {place: rows[place]["estimate"] for place in summary.members.tolist()}
    worst = min(estimates, key=estimates.__getitem__)
    devices: dict[str, list[float]] = {}
    for place, estimate in estimates.items():
        if len(names := group.series[place].values("device")) == 1:
            devices.setdefault(names[0], []).append(estimate)
    means = {device: sum(own) / len(own) for device, own in devices.items()}
    return {
        "worst_workload": group.series[worst].label,
        "worst_ratio": math.exp(estimates[worst]),
        "worst_device": min(means, key=means.__getitem__, default=None),
        "worst_device_ratio": math.exp(min(means.values(), default=math.nan)),
    }


def _nothing_shared(groups: list[Group], configs: dict[str, int], baseline: str, by: Sequence[str]) -> InputError:
    ours, theirs = (
        [
            (group, series)
            for group in groups
            for series in group.series
            if any((str(kind["config"]) == baseline) == is_baseline for kind in series.kinds)
        ]
        for is_baseline in (True, False)
    )
    others = listing(config for config in configs if config != baseline)
    differing = [
        column
        for column in by
        if not {group.key[column] for group, _ in ours} & {group.key[column] for group, _ in theirs}
    ]
    if not differing and not {id(group) for group, _ in ours} & {id(group) for group, _ in theirs}:
        differing = list(by)
    if differing:
        places = [listing(group.label or "an unnamed host and device" for group, _ in side) for side in (ours, theirs)]
        rest = [column for column in by if column not in differing]
        return InputError(
            f"{baseline} and {others} share no {' and '.join(differing)}: {baseline} ran on {places[0]}, and "
            f"{others} on {places[1]}. To compare them even so, pass --by '{','.join(rest)}' (by={rest} in Python)."
        )
    names = [
        listing(f"{series.label} {series.metric}" for _, series in side if series.primary) for side in (ours, theirs)
    ]
    return InputError(
        f"{baseline} and {others} have no workload in common: {baseline} has {names[0]}, and {others} has "
        f"{names[1]}. Run the same suite, with the same options, under both."
    )
