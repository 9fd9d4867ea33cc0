"""Typed results as the public frames, which hold plain strings and numbers."""

from collections.abc import Iterable, Mapping, Sequence
from enum import Enum

import pandas as pd

from spectrebench._compare.causes.attribution import Effect
from spectrebench._compare.causes.shares import Share
from spectrebench._compare.caveats.fairness import StateDifference
from spectrebench._compare.judging.bottlenecks import find_limits
from spectrebench._compare.judging.precision import Precision
from spectrebench._compare.judging.results import Analysis, Provenance, Result, Summary
from spectrebench._compare.sorting.groups import Group
from spectrebench._compare.view import phrases
from spectrebench._stats.inference import Finding

_CHANGE = ("ratio", "ci_low", "ci_high", "verdict")
_EVIDENCE = ("basis", "n_baseline", "n_config", "reason")
_RESULT = (*_CHANGE, "p_value", "p_adjusted", *_EVIDENCE)
_PROVENANCE = ("emulated", "origin")
_TABLE = (
    *("config", "workload", "metric", "variant", "unit", "higher_is_better", "primary", "control"),
    *("value_baseline", "value_config", "ratio", "ci_low", "ci_high", "p_value", "p_adjusted", "verdict", *_EVIDENCE),
    *(*_PROVENANCE, "entry_rate", "limit_baseline", "limit_config"),
)
_READ_FIRST = ("workload", "metric", "config", "value_baseline", "value_config", "unit", *_CHANGE)
_SELDOM_READ = ("p_value", "p_adjusted", "n_baseline", "n_config", "higher_is_better", "control", "entry_rate")
_SUMMARY = (
    *("config", "suite", *_CHANGE, "worst_workload", "worst_ratio"),
    *("p_value", "p_adjusted", "workloads", *_EVIDENCE),
    *("worst_device", "worst_device_ratio", *_PROVENANCE),
)
_ADVICE = ("between_boots", "within_boot", "detectable", "needed", "at_least", "repeats", "seconds")
_EFFECT = ("workload", "summary", *_RESULT, *_PROVENANCE)

_Cells = dict[str, object]


def _frame(by: Sequence[str], columns: Sequence[str], rows: Iterable[tuple[Group, _Cells]]) -> pd.DataFrame:
    content = [cells | dict(zip(by, group.key, strict=True)) for group, cells in rows]
    return pd.DataFrame(content, columns=list(dict.fromkeys([*by, *columns])))


def _plain(member: Enum | None) -> object:
    return None if member is None else member.value


def finding_cells(finding: Finding) -> _Cells:
    return {
        "ratio": finding.ratio,
        "ci_low": finding.ci_low,
        "ci_high": finding.ci_high,
        "p_value": finding.p_value,
        "p_adjusted": finding.p_adjusted,
        "verdict": _plain(finding.verdict),
        "basis": _plain(finding.basis),
        "n_baseline": finding.estimate.n_baseline,
        "n_config": finding.estimate.n_config,
        "reason": phrases.reason(finding),
    }


def _provenance(group: Group, members: Sequence[int]) -> Mapping[str, object]:
    return vars(Provenance.of(group, members))


def table(analysis: Analysis) -> pd.DataFrame:
    rows, limits = [], find_limits(analysis)
    for row in analysis.rows:
        series = row.series
        limit_baseline, limit_config = map(_plain, limits.get(row, (None, None)))
        cells = {
            "config": row.config,
            "workload": series.workload,
            "metric": series.metric,
            "variant": series.variant or None,
            "unit": series.unit,
            "higher_is_better": series.higher_is_better,
            "primary": series.primary,
            "control": series.control,
            "value_baseline": row.value_baseline,
            "value_config": row.value_config,
            "entry_rate": row.entry_rate,
            "limit_baseline": limit_baseline,
            "limit_config": limit_config,
            **finding_cells(row.finding),
            **_provenance(row.group, row.members),
        }
        rows.append((row.group, cells))
    return _frame(analysis.by, _TABLE, rows)


def for_reading(table: pd.DataFrame) -> pd.DataFrame:
    """Of a wide frame, pandas shows the first ten columns and the last ten. What few people read goes between them."""
    return table[list(dict.fromkeys([*_READ_FIRST, *_SELDOM_READ, *table.columns]))]


def summary(analysis: Analysis) -> pd.DataFrame:
    rows = []
    for result in analysis.summaries:
        worst_device, worst_device_ratio = result.worst_device
        cells = {
            "config": result.config,
            "suite": result.suite,
            "workloads": len(result.rows),
            "worst_workload": result.worst.label,
            "worst_ratio": result.worst.finding.ratio,
            "worst_device": worst_device,
            "worst_device_ratio": worst_device_ratio,
            **finding_cells(result.finding),
            **_provenance(result.group, result.members),
        }
        rows.append((result.group, cells))
    return _frame(analysis.by, _SUMMARY, rows)


def _result_cells(result: Result) -> _Cells:
    is_summary = isinstance(result, Summary)
    return {"config": result.config, "workload": result.label, "summary": is_summary, **finding_cells(result.finding)}


def hosts(analysis: Analysis) -> pd.DataFrame:
    """Each pooled host's own summaries and primary rows."""
    results = analysis.hosts.headline_results if analysis.hosts else []
    rows = ((one.group, {**_result_cells(one), **_provenance(one.group, one.members)}) for one in results)
    return _frame(("host", *analysis.by), ("config", *_EFFECT), rows)


def regressions(analysis: Analysis, results: Iterable[Result]) -> pd.DataFrame:
    """Results of the comparison, or of its single hosts."""
    by = analysis.hosts.by if analysis.hosts else analysis.by
    rows = []
    for result in results:
        key = dict(zip(reversed(by), reversed(result.group.key), strict=False))  # a pooled result has no host
        workload = result.label if isinstance(result, Summary) else result.series.workload
        rows.append(_result_cells(result) | {"workload": workload} | key)
    return pd.DataFrame(rows, columns=list(dict.fromkeys([*by, "config", "workload", "ratio", "verdict", "basis"])))


def differences(analysis: Analysis, found: Iterable[StateDifference]) -> pd.DataFrame:
    columns = ("config", "name", "in_baseline", "in_config")
    return _frame(analysis.by, columns, ((one.group, dict(vars(one))) for one in found))


def advice(analysis: Analysis, found: Iterable[Precision]) -> pd.DataFrame:
    rows = ((one.result.group, _result_cells(one.result) | vars(one)) for one in found)
    return _frame(analysis.by, ("config", "workload", "summary", "basis", *_ADVICE), rows)


def _effect_cells(effect: Effect) -> _Cells:
    response = effect.response
    return {
        "workload": response.label,
        "summary": response.is_summary,
        **finding_cells(effect.finding),
        **_provenance(response.group, response.members),
    }


def effects(analysis: Analysis, found: Iterable[Effect]) -> pd.DataFrame:
    rows = ((effect.response.group, {"effect": effect.name} | _effect_cells(effect)) for effect in found)
    return _frame(analysis.by, ("effect", *_EFFECT), rows)


def shares(analysis: Analysis, found: Iterable[Share]) -> pd.DataFrame:
    rows = []
    for one in found:
        cells = {"mitigation": one.cost.name, "share": one.share, "share_low": one.low, "share_high": one.high}
        rows.append((one.cost.response.group, cells | _effect_cells(one.cost)))
    return _frame(analysis.by, ("mitigation", "share", *_EFFECT, "share_low", "share_high"), rows)
