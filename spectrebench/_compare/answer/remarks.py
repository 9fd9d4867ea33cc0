"""The claims that follow a headline: its evidence, what the means hide, and what is missing."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np

from spectrebench._compare.answer.claims import (
    Absent,
    CpuCost,
    Evidence,
    Headline,
    HostVerdicts,
    LargestChange,
    LargestUntested,
    LimitedBy,
    NoVerdict,
    RebuiltCode,
    SomeTestsChange,
)
from spectrebench._compare.caveats.collecting import Caveat, NotCompared
from spectrebench._compare.judging.bottlenecks import Limit, find_limits
from spectrebench._compare.judging.results import Analysis, Result, Row, Summary
from spectrebench._compare.sorting.groups import Group
from spectrebench._model.devices import RAM_DISK_NAME
from spectrebench._model.frames import cells_at
from spectrebench._model.labels import LAYOUTS, OTHER_CODE, REBUILT_SHARE
from spectrebench._model.verdicts import Verdict

# A change in speed that is smaller than this, or than the margin, is taken for none.
_STEADY_SPEED = 0.02


def evidence_of(analysis: Analysis, headline: Headline, places: int = 1) -> Evidence:
    """What a headline was measured over, and whether it could be chance.

    `places` counts the hosts and drives that the headline was picked from, each of which is judged by itself.
    """
    summary, finding = headline.result.summary, headline.finding
    could_be_chance = finding.verdict.is_change and finding.p_adjusted * places >= analysis.thresholds.alpha
    return Evidence(
        headline,
        is_in_one_boot=bool(summary and analysis.in_one_boot(summary)),
        is_of_one_state=bool(summary and analysis.is_of_one_state(summary)),
        chances=places if could_be_chance else 0,
    )


def largest_changes(headline: Headline, tests: list[Row]) -> Iterator[LargestChange]:
    """The extreme among the tests that change as the headline does, and among those that lose, unless it is said."""
    said = headline.rows if isinstance(headline, SomeTestsChange) else headline.result.rows
    for sign in dict.fromkeys([headline.finding.verdict.sign or -1, -1]):
        if among := [row for row in tests if row.finding.verdict.sign == sign]:
            largest = max(among, key=lambda row: row.finding.size)
            if said != [largest]:
                yield LargestChange(largest, among)


def largest_untested(headline: Headline, tests: list[Row], sign: int) -> LargestUntested | None:
    """The untested result that goes further than the headline does.

    With single values no test is decided, and yet a large loss must not go unmentioned.
    """
    among = [row for row in tests if row.finding.verdict is Verdict.UNTESTED and row.finding.ratio > 0]
    if not among:
        return None
    furthest = max(among, key=lambda row: sign * row.finding.estimate.log_ratio)
    goes_further = sign * furthest.finding.estimate.log_ratio > max(sign * headline.finding.estimate.log_ratio, 0)
    return LargestUntested(furthest, among) if goes_further else None


def cpu_cost(analysis: Analysis, cost_sign: Callable[[Row], int]) -> CpuCost | None:
    """A saturated drive hides a cost from the speed, and not from the CPU time."""
    steady = max(analysis.thresholds.margin, _STEADY_SPEED)
    keeps_its_speed = {
        (row.group, row.config, row.label)
        for row in analysis.primary_rows
        if not row.finding.verdict.is_change and row.finding.estimate.log_ratio * cost_sign(row) <= -math.log1p(-steady)
    }
    costlier = [
        row
        for row in analysis.rows
        if row.series.metric == "cpu_per_op"
        and (row.group, row.config, row.label) in keeps_its_speed
        and row.finding.verdict.sign == cost_sign(row)
    ]
    return CpuCost(sorted(costlier, key=lambda row: -row.finding.size)) if costlier else None


def limited_by(analysis: Analysis, headline: Headline) -> Iterator[LimitedBy]:
    """A saturated drive hides a cost, and a fast one shows it. That a RAM disk is fast goes without saying."""
    result, limits = headline.result, find_limits(analysis)
    tests = [row for row in limits if row.series.primary and row.group is result.group and row.config == result.config]
    changed = [row for row in tests if row.finding.verdict.is_change and row in result.rows]
    on_a_drive = [row for row in changed if row.series.values("device") != [RAM_DISK_NAME]]
    steady = [row for row in tests if _keeps_its_speed(analysis, row)]
    for limit, rows in ((Limit.CPU, on_a_drive), (Limit.DRIVE, steady)):
        if limited := {row: limits[row] for row in rows if limits[row].are_both(limit)}:
            yield LimitedBy(limit, limited)


def _keeps_its_speed(analysis: Analysis, row: Row) -> bool:
    is_small = abs(row.finding.ratio - 1) <= max(analysis.thresholds.margin, _STEADY_SPEED)
    return is_small and not row.finding.verdict.is_change


def rebuilt_code(headline: Headline) -> RebuiltCode | None:
    """What `cost --build` stored of the headline's program. Where it ran several times, the least of it."""
    group = headline.result.group
    if LAYOUTS not in group.frame:
        return None
    rows = group.values.row[np.isin(group.values.series, headline.result.members)]
    layouts, shares, places = (cells_at(group.frame, label, rows) for label in (LAYOUTS, REBUILT_SHARE, OTHER_CODE))
    if not any(layouts):
        return None
    share, place = min(zip(shares, places, strict=True), key=lambda pair: -1 if pair[0] is None else pair[0])
    return RebuiltCode(math.nan if share is None else share, place, "one" not in layouts)


def absences(caveats: list[tuple[Group, Caveat]], config: str | None = None) -> list[Absent]:
    """The tests that each side lacks.

    With `config`, only what keeps that one from being compared whole with the baseline.
    """
    lacking: dict[str, list[tuple[Group, str]]] = defaultdict(list)
    for group, caveat in caveats:
        if isinstance(caveat, NotCompared) and config in (None, caveat.measured_under, caveat.lacking_under):
            lacking[caveat.lacking_under] += [(group, test) for test in caveat.workloads]
    return [Absent(name, tests) for name, tests in lacking.items()]


def without_verdict(tests: list[Row]) -> NoVerdict | None:
    rows = [row for row in tests if math.isnan(row.finding.ratio)]
    return NoVerdict(rows) if rows else None


def host_verdicts(analysis: Analysis, pooled: Summary) -> HostVerdicts | None:
    hosts: dict[Verdict, list[Result]] = defaultdict(list)
    for single in analysis.hosts.summaries if analysis.hosts else []:
        if (single.group.key[1:], single.config, single.suite) == (pooled.group.key, pooled.config, pooled.suite):
            hosts[single.finding.verdict].append(single)
    return HostVerdicts(hosts) if hosts else None
