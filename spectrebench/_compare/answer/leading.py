"""Which claim leads the answer, and which results its table has room for."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from enum import IntEnum, auto
from typing import NamedTuple

from spectrebench._compare.answer.claims import Headline, SomeTestsChange, WorkChanges
from spectrebench._compare.answer.protection import MitigationDifference
from spectrebench._compare.answer.work_results import WorkResult, of_one_test
from spectrebench._compare.judging.results import Row
from spectrebench._model.verdicts import Verdict

MOST_ROWS = 10

ProtectionOf = Callable[[WorkResult], MitigationDifference]


class _News(IntEnum):
    """How much a finding has to tell. The first leads."""

    FIRM_CHANGE = auto()
    PROVISIONAL_CHANGE = auto()
    #: It is inconclusive or untested, or a real change that the margin allows.
    POSSIBLE_CHANGE = auto()
    NO_CHANGE = auto()
    NO_RATIO = auto()


class _Rank(NamedTuple):
    """The lowest leads. No part depends on which side is the baseline."""

    news: _News
    is_no_cost_of_protection: bool
    is_synthetic: bool
    smallness: float


def _news(headline: Headline) -> _News:
    finding = headline.finding
    if math.isnan(finding.ratio):
        return _News.NO_RATIO
    if finding.verdict.is_change:
        return _News.FIRM_CHANGE if finding.is_firm else _News.PROVISIONAL_CHANGE
    if finding.verdict.is_equivalent and finding.ci_low <= 1 <= finding.ci_high:
        return _News.NO_CHANGE
    return _News.POSSIBLE_CHANGE


def rank(headline: Headline) -> _Rank:
    finding = headline.finding
    is_a_cost = finding.estimate.log_ratio * headline.protection.cost_sign > 0
    size = 0 if math.isnan(finding.size) else finding.size
    return _Rank(_news(headline), not is_a_cost, not headline.result.work.is_application, -size)


def with_own_tests_apart(results: list[WorkResult]) -> list[WorkResult]:
    """Tests of the user's own may have nothing in common, so each gets a row where the table has room for that."""
    apart = []
    for result in results:
        is_a_mixture = result.summary is not None and not result.work.is_known
        apart += [of_one_test(result, row) for row in result.rows] if is_a_mixture else [result]
    return apart if len(apart) <= MOST_ROWS else results


def choose_headline(means: list[WorkResult], shown: list[WorkResult], protection_of: ProtectionOf) -> Headline:
    """The claim that leads the answer.

    `shown` is `with_own_tests_apart(means)`. A mean can be decided where none of its tests is, so both compete.
    """
    candidates: list[Headline] = []
    for result in shown:
        candidates += [WorkChanges(result, protection_of(result)), *_hidden_by_mean(result, protection_of(result))]
    candidates += [WorkChanges(result, protection_of(result)) for result in means if result.finding.verdict.is_change]
    return min(candidates, key=rank)


def _hidden_by_mean(result: WorkResult, protection: MitigationDifference) -> Iterator[Headline]:
    """The tests whose change their mean does not show."""
    changed: dict[Verdict, list[Row]] = defaultdict(list)
    for row in result.rows:
        if row.finding.verdict.is_change and row.finding.verdict is not result.finding.verdict:
            changed[row.finding.verdict].append(row)
    for rows in changed.values():
        yield (
            SomeTestsChange(result, protection, rows)
            if len(rows) > 1
            else WorkChanges(of_one_test(result, *rows), protection)
        )


def table_rows(results: list[WorkResult], headline: Headline, protection_of: ProtectionOf) -> list[WorkResult]:
    """The headline's result, and as many others as fit.

    Too many are thinned: to the headline's config, then to each kind's most telling place, and then by rank.
    """
    lead = headline.result
    others = [result for result in results if not result.is_same_as(lead)]
    others.sort(key=lambda result: rank(WorkChanges(result, protection_of(result))))
    kept = [lead, *others]
    if len(kept) > MOST_ROWS and len({result.work for result in results}) > 1:
        kept = [result for result in kept if result.config == lead.config]
    if len(kept) > MOST_ROWS and len(first_places := _first_of_each_kind(kept)) > 1:
        kept = first_places
    return sorted(kept[:MOST_ROWS], key=lambda result: _table_order(result, protection_of(result)))


def _first_of_each_kind(results: list[WorkResult]) -> list[WorkResult]:
    first: dict[object, WorkResult] = {}
    for result in results:
        first.setdefault((result.work, result.config), result)
    return list(first.values())


def _table_order(result: WorkResult, protection: MitigationDifference) -> tuple[bool, float]:
    """Applications come first, and within each part the largest cost or loss."""
    log_ratio = result.finding.estimate.log_ratio
    cost = log_ratio * (protection.cost_sign or -1)
    return not result.work.is_application, math.inf if math.isnan(cost) else -cost
