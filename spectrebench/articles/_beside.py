"""Your results beside an article's claims."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd

from spectrebench._compare.causes.design import factor_levels
from spectrebench._compare.comparison import Comparison, analysis_of, names_of, view_of
from spectrebench._compare.judging.compare import estimate_mean
from spectrebench._compare.judging.results import Analysis, Row
from spectrebench._compare.judging.summary import geometric_means
from spectrebench._compare.sorting.machine import recorded_states
from spectrebench._compare.view import phrases
from spectrebench._compare.view.names import Names
from spectrebench._model.errors import InputError
from spectrebench._model.units import show_change
from spectrebench._stats.inference import Finding, judge
from spectrebench._system.catalogue import entries_of
from spectrebench.articles._claims import Claim, article

_COLUMNS = ["claim", "theirs", "where", "config", "yours", "relation", "interval", "why"]
_CANNOT = "cannot be compared"


def beside(result: Comparison, name: str) -> pd.DataFrame:
    """Set your changes beside each of an article's claims about workloads that you measured.

    Their hardware was another, so a difference is no contradiction.

    Parameters
    ----------
    result : Comparison
        Your own.
    name : str
        The article, as for `load`.

    Returns
    -------
    pandas.DataFrame
        A row for each claim, group and config. `yours` spans your matching workloads' changes, and `interval` their
        intervals. `relation` says that you lose more, or less, only where no interval reaches the claim. Where
        the two are not alike it says "cannot be compared", and `why`.

    Examples
    --------
    >>> import spectrebench as sb
    >>> result = sb.compare(sb.articles.load("computerbase"), "unpatched")
    >>> "overlaps" in set(sb.articles.beside(result, "blog")["relation"])
    True
    """
    analysis = analysis_of(result)
    lines = []
    for claim in (claim for claim in article(name).claims if claim.unit == "%"):
        together: dict[tuple[object, str], list[Row]] = {}
        for row in analysis.rows:
            is_the_metric = row.series.metric == claim.metric if claim.metric else row.series.primary
            if is_the_metric and re.fullmatch(claim.workloads, row.series.workload) and row.finding.ratio > 0:
                together.setdefault((row.group, row.config), []).append(row)
        lines += [_line(analysis, names_of(result), claim, rows) for rows in together.values()]
    marks = phrases.marks(view_of(result).tests)
    return pd.DataFrame(lines, columns=_COLUMNS).rename_axis(columns="; ".join(marks) or None)


def _line(analysis: Analysis, names: Names, claim: Claim, rows: list[Row]) -> tuple[str, ...]:
    findings = _overall(analysis, rows) if claim.overall else [row.finding for row in rows]
    ratios = [finding.ratio for finding in findings]
    lowest = min(np.nan_to_num(finding.ci_low, nan=finding.ratio) for finding in findings)
    highest = max(np.nan_to_num(finding.ci_high, nan=finding.ratio) for finding in findings)
    has_intervals = not any(np.isnan(finding.ci_low) for finding in findings)
    why = _why_unlike(analysis, claim, rows[0])
    you = "you" if all(finding.is_firm for finding in findings) else "you seem to"
    relation = "overlaps"
    if why:
        relation = _CANNOT
    elif 100 * (highest - 1) < claim.limits[0]:
        relation = f"{you} lose more"
    elif 100 * (lowest - 1) > claim.limits[1]:
        relation = f"{you} lose less"
    return (
        claim.text,
        claim.stated,
        names.where(rows[0].group),
        rows[0].config,
        " to ".join(dict.fromkeys(show_change(end(ratios)) for end in (min, max))),
        relation,
        phrases.span(lowest, highest) if has_intervals else "none",
        why,
    )


def _overall(analysis: Analysis, rows: list[Row]) -> list[Finding]:
    """The geometric mean of just these rows, with its own interval."""
    group, weights = rows[0].group, analysis.weights(rows[0].config)
    among = np.isin(np.arange(len(group.series)), [row.index for row in rows])
    estimates = [estimate_mean(mean) for mean in geometric_means(group, weights, among)]
    return judge(estimates, analysis.thresholds, group.alpha_share) or [row.finding for row in rows]


def _why_unlike(analysis: Analysis, claim: Claim, row: Row) -> str:
    if claim.unlike:
        return claim.unlike
    devices = row.series.values("device")
    if claim.devices and devices and ("RAM" in claim.devices) != any("RAM disk" in device for device in devices):
        return "one is a RAM disk, and the other a drive"
    if claim.factors and (mismatch := _other_mitigations(analysis, claim, row)):
        return mismatch
    if row.series.emulated:
        return "yours was emulated, and theirs was hardware"
    return ""


def _other_mitigations(analysis: Analysis, claim: Claim, row: Row) -> str:
    states = recorded_states(row.group)
    levels: dict[str, dict[str, bool]] = {}
    with suppress(InputError):
        levels = factor_levels(analysis, None)

    def is_on(config: str, factor: str) -> bool | None:
        if factor in levels.get(config, {}):
            return levels[config][factor]
        return all(entry.is_active(states[config]) for entry in entries_of(factor)) if config in states else None

    wording = " and ".join(f"{factor} {'on' if on else 'off'}" for factor, on in claim.factors.items())
    for factor, on in claim.factors.items():
        found = is_on(row.config, factor)
        if found is None:
            return f"theirs has {wording}, and yours does not record {factor}"
        if found != on or (on and factor != "pcid" and is_on(analysis.baseline, factor)):
            return f"theirs has {wording}, against neither mitigation"
    return ""
