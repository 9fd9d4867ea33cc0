"""Every config against the baseline: a row for each series, and the summaries."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from spectrebench._compare.judging.limits import limits_of
from spectrebench._compare.judging.results import Analysis, Row, Summary
from spectrebench._compare.judging.summary import GeometricMean, geometric_means
from spectrebench._compare.sorting.groups import Group, find_groups
from spectrebench._compare.sorting.series import Pooling
from spectrebench._model.arrays import Floats
from spectrebench._model.completion import complete
from spectrebench._model.directions import refuse_contrary_flag
from spectrebench._model.errors import InputError, Option
from spectrebench._model.fixed_rate import with_latency_as_primary
from spectrebench._model.frames import cells_at, combine, factorize, spread
from spectrebench._model.schema import SCHEMA
from spectrebench._model.verdicts import Reason
from spectrebench._model.words import listing
from spectrebench._model.workload_names import kind_of, natural
from spectrebench._stats.borrowing import borrow_strength, stands_alone
from spectrebench._stats.contrast import Weights, contrast
from spectrebench._stats.inference import Estimate, Finding, Thresholds, estimates, judge
from spectrebench._stats.panel import known

DEFAULT_BY = ("host", "device")
# A result has columns of these names itself.
_NOT_FOR_GROUPING = {
    *("config", "value", "workloads", "ratio", "ci_low", "ci_high", "p_value", "p_adjusted"),
    *("verdict", "basis", "n_baseline", "n_config", "reason"),
}
_OFTEN_READ = ("config", "workload", "metric", "unit", "host", "device", "boot", "block")


@dataclass(frozen=True)
class SeriesEstimates:
    """One contrast, for each series that all of its configs attempted."""

    by_index: dict[int, Estimate]
    #: Config x series: the mean log performance.
    means: Floats


def prepared(frame: pd.DataFrame, higher_is_better: bool | None = None) -> pd.DataFrame:
    """Complete measurements, with the columns that are read again and again coded once."""
    coded = frame.copy(deep=False)
    coded.index = pd.RangeIndex(len(frame))
    for column in _OFTEN_READ:
        if column in frame and not isinstance(frame[column].dtype, pd.CategoricalDtype):
            codes, values = pd.factorize(frame[column])
            coded[column] = pd.Categorical.from_codes(codes, values, validate=False)
    completed = complete(coded, higher_is_better)
    if higher_is_better is not None:
        refuse_contrary_flag(
            higher_is_better, completed["higher_is_better"][completed["primary"].astype(bool)].unique()
        )
    return _with_commands_on_one_device(with_latency_as_primary(completed))


def _with_commands_on_one_device(frame: pd.DataFrame) -> pd.DataFrame:
    """Format 1 stores can name a drive for a command whose newer runs name none. Those are still compared."""
    if (
        "tool" not in frame
        or "device" not in frame
        or not (is_command := (frame["tool"] == "command").to_numpy()).any()
    ):
        return frame
    devices = frame["device"].astype(object)[is_command]
    by_test = devices.groupby(combine(frame[is_command], ["host", "suite", "workload", "parameters"])[0])
    outdated = by_test.transform(lambda names: names.isna().any() and names.nunique() == 1).astype(bool)
    return (
        frame.assign(device=frame["device"].mask(outdated.reindex(frame.index, fill_value=False)))
        if outdated.any()
        else frame
    )


def analyse(
    frame: pd.DataFrame, baseline: str, by: Sequence[str], thresholds: Thresholds, vary: frozenset[str] = frozenset()
) -> Analysis:
    """Compare `prepared` measurements."""
    _check_grouping(frame, by)
    configs = _config_codes(frame)
    empty = Analysis(frame, [], configs, _find_baseline(baseline, configs), tuple(by), thresholds, [], [], vary=vary)
    analysis = _with_results(empty)
    if not analysis.rows:
        raise _nothing_shared(analysis)
    if any(len(known(group.panel.samples.host)) > 1 for group in analysis.groups):
        hosts = _with_results(replace(empty, by=("host", *by)))
        return replace(analysis, hosts=hosts if hosts.rows else None)
    return analysis


def analyse_in_order(
    measurements: pd.DataFrame, order: Sequence[str] | None, thresholds: Thresholds
) -> tuple[Analysis, list[str]]:
    """Each config against the first, and their order. By default that is the order of time."""
    timed = measurements.sort_values("time", kind="stable") if "time" in measurements else measurements
    configs = list(map(str, timed["config"].unique()))
    if unknown := set(order or ()) - set(configs):
        raise InputError(f"There is no config {listing(unknown)}. Choose from: {listing(configs)}.")
    order = list(order or configs)
    chosen = prepared(measurements[measurements["config"].astype(str).isin(order)])
    return analyse(chosen, order[0], DEFAULT_BY, thresholds), order


def regroup(analysis: Analysis, columns: Sequence[str]) -> Analysis:
    """The same comparison for each value of further columns, with the devices pooled."""
    compared = dict.fromkeys(row.group for row in analysis.rows)
    frame = analysis.frame.take(np.unique(np.concatenate([group.values.row for group in compared]))).reset_index(
        drop=True
    )
    if "kind" not in frame:
        frame["kind"] = kinds_of_work(frame)
    by = dict.fromkeys([*(column for column in analysis.by if column != "device"), *columns])
    return analyse(frame, analysis.baseline, list(by), analysis.thresholds, analysis.vary)


def kinds_of_work(frame: pd.DataFrame) -> list[str]:
    """For each row, whether it is a synthetic test or an application's work."""
    codes, first_rows = combine(frame, ["workload", "tool"])
    pairs = zip(cells_at(frame, "workload", first_rows), cells_at(frame, "tool", first_rows), strict=True)
    return list(spread([kind_of(workload, tool) for workload, tool in pairs], codes))


def _with_results(empty: Analysis) -> Analysis:
    groups = find_groups(empty.frame, empty.by, Pooling(empty.vary))
    rows, summaries = [], []
    for group in groups:
        group_rows = _rows(empty, group)
        rows += group_rows
        summaries += _summaries(empty, group, group_rows)
    return replace(empty, groups=groups, rows=rows, summaries=summaries)


def _check_grouping(frame: pd.DataFrame, by: Sequence[str]) -> None:
    for column in by:
        if column in _NOT_FOR_GROUPING or (column not in frame and column not in DEFAULT_BY):
            choices = [name for name in frame if name not in _NOT_FOR_GROUPING and frame[name].notna().any()]
            raise InputError(f"Cannot group by {column!r}. Choose from: {listing(choices, len(SCHEMA))}.")


def _config_codes(frame: pd.DataFrame) -> dict[str, int]:
    codes, names = factorize(frame, "config")
    present = np.flatnonzero(np.bincount(codes)).tolist()
    return {str(names[code]): code for code in sorted(present, key=lambda code: natural(names[code]))}


def _find_baseline(baseline: str, configs: dict[str, int]) -> str:
    if len(alike := [name for name in configs if name.casefold() == baseline.casefold()]) == 1:
        baseline = alike[0]
    if baseline not in configs:
        raise InputError(f"There is no config {baseline!r} to be the baseline. Choose from: {listing(configs, 20)}.")
    if len(configs) == 1:
        raise InputError(
            f"{baseline} is the only config, so there is nothing to compare. Boot the other setting "
            "(such as mitigations=off) and run again under another ",
            Option("config"),
            ", or import its results.",
        )
    return baseline


def estimate_series(group: Group, weights: Weights) -> SeriesEstimates:
    """A contrast for every series of a group."""
    shared = np.all([group.attempted_by(config) for config in weights], axis=0)
    if not shared.any():
        return SeriesEstimates({}, np.empty((len(weights), 0)))
    not_positive = np.any([group.not_positive_under(config) for config in weights], axis=0)
    # Primary metrics borrow from each other, and every other metric from its own kind.
    metrics = ["" if series.primary else series.metric for series in group.series]
    family = np.unique(metrics, return_inverse=True)[1]
    result = borrow_strength(group.panel, weights, contrast(group.panel, weights), family)
    is_alone, limits = stands_alone(group.panel, result, family), limits_of(group, weights)
    found = {}
    for index, estimate in enumerate(estimates(result)):
        if shared[index]:
            if not_positive[index]:
                estimate = estimate.without_ratio(Reason.NOT_POSITIVE)
            found[index] = limits[index].on(replace(estimate, doubt=Reason.TWO_BOOTS) if is_alone[index] else estimate)
    return SeriesEstimates(found, np.where(not_positive, np.nan, result.means))


def estimate_mean(mean: GeometricMean) -> Estimate:
    estimate = estimates(mean.contrast)[0]
    return mean.limit.on(
        estimate.without_ratio(Reason.NO_WHOLE_BOOT) if estimate.reason is Reason.ALL_MISSING else estimate
    )


def _rows(analysis: Analysis, group: Group) -> list[Row]:
    """A group's rows. Its primary metrics are one family of tests, and its other metrics a second."""
    others = [config for config in analysis.configs if config != analysis.baseline]
    contrasts = {config: estimate_series(group, analysis.weights(config)) for config in others}
    cells = [(config, index) for config in others for index in contrasts[config].by_index]
    findings: dict[tuple[str, int], Finding] = {}
    for primary in (True, False):
        if family := [(config, index) for config, index in cells if group.primary[index] == primary]:
            unjudged = [contrasts[config].by_index[index] for config, index in family]
            findings.update(zip(family, judge(unjudged, analysis.thresholds, group.alpha_share), strict=True))
    entry_rates = {config: group.entry_rates(analysis.configs[config]).tolist() for config in others}
    rows = []
    for config, index in cells:
        sign = 1 if group.series[index].higher_is_better else -1
        value_baseline, value_config = (math.exp(sign * mean) for mean in contrasts[config].means[:, index].tolist())
        rows.append(
            Row(group, config, index, findings[config, index], value_baseline, value_config, entry_rates[config][index])
        )
    return rows


def _summaries(analysis: Analysis, group: Group, rows: list[Row]) -> list[Summary]:
    """A group's summaries, which are a family of tests of their own."""
    row_of = {(row.config, row.index): row for row in rows}
    means = [
        (config, mean)
        for config in dict.fromkeys(row.config for row in rows)
        for mean in geometric_means(group, analysis.weights(config))
    ]
    unjudged = [estimate_mean(mean) for _, mean in means]
    findings = judge(unjudged, analysis.thresholds, group.alpha_share)
    summaries = []
    for (config, mean), finding in zip(means, findings, strict=True):
        members = [row_of[config, index] for index in mean.members.tolist()]
        # The mean of one workload is that workload's contrast, and one contrast has one verdict.
        same = members[0].finding if len(members) == 1 else finding
        summaries.append(Summary(group, config, mean.name, members, same, mean.left_out))
    return summaries


def _nothing_shared(analysis: Analysis) -> InputError:
    baseline, by = analysis.baseline, analysis.by
    others = listing(config for config in analysis.configs if config != baseline)
    all_series = [series for group in analysis.groups for series in group.series]
    ours = [series for series in all_series if baseline in series.configs]
    theirs = [series for series in all_series if series.configs - {baseline}]
    our_keys, their_keys = ({series.group for series in side} for side in (ours, theirs))
    if our_keys & their_keys:
        names = [listing(f"{one.label} {one.metric}" for one in side if one.primary) for side in (ours, theirs)]
        return InputError(
            f"{baseline} and {others} have no workload in common: {baseline} has {names[0]}, and {others} has "
            f"{names[1]}. Run the same suite, with the same options, under both."
        )
    differing = [
        column
        for position, column in enumerate(by)
        if not {key[position] for key in our_keys} & {key[position] for key in their_keys}
    ] or list(by)
    where = [
        listing(group.label or "an unnamed host and device" for group in analysis.groups if group.key in keys)
        for keys in (our_keys, their_keys)
    ]
    rest = [column for column in by if column not in differing]
    return InputError(
        f"{baseline} and {others} share no {' and '.join(differing)}: {baseline} ran on {where[0]}, and "
        f"{others} on {where[1]}. To compare them even so, pass ",
        Option("by", rest),
        ".",
    )
