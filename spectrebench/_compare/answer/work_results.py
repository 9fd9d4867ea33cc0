"""What each kind of work loses, in each group and under each config."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from spectrebench._compare.answer.work import KindOfWork, work_of
from spectrebench._compare.causes.attribution import Effect, Term, fit_means
from spectrebench._compare.causes.design import FactorDesign
from spectrebench._compare.causes.shares import fitted_totals
from spectrebench._compare.judging.compare import estimate_mean
from spectrebench._compare.judging.results import Analysis, Row, Summary
from spectrebench._compare.judging.summary import geometric_means
from spectrebench._compare.sorting.groups import Group
from spectrebench._model.arrays import Bools
from spectrebench._stats.inference import Finding, judge


@dataclass(frozen=True)
class WorkResult:
    """The geometric mean of one kind of work."""

    work: KindOfWork
    group: Group
    members: list[int]
    finding: Finding
    #: None in a screening, whose results are fitted across all configs: every mitigation on, against none.
    summary: Summary | None

    @classmethod
    def of(cls, work: KindOfWork, summary: Summary) -> "WorkResult":
        return cls(work, summary.group, summary.members, summary.finding, summary)

    @property
    def config(self) -> str | None:
        return self.summary.config if self.summary else None

    @property
    def rows(self) -> list[Row]:
        return self.summary.rows if self.summary else []

    def is_same_as(self, other: "WorkResult") -> bool:
        return (self.group, self.config, self.members) == (other.group, other.config, other.members)


def of_one_test(result: WorkResult, row: Row) -> WorkResult:
    """One of a result's tests, as a kind of work of its own."""
    work = KindOfWork("", result.work.is_application, is_known=False)
    return WorkResult.of(work, Summary(row.group, row.config, None, [row], row.finding, []))


def _kinds(group: Group) -> Iterator[tuple[KindOfWork, Bools]]:
    works = [work_of(series) for series in group.series]
    for work in dict.fromkeys(works):
        yield work, np.array([other == work for other in works])


def results_of_configs(analysis: Analysis) -> list[WorkResult]:
    """A group's kinds of work are a family of tests. But a contrast in the tables keeps the verdict it has there."""
    judged = {(one.group, one.config, *one.members): one.finding for one in analysis.headline_results}
    summaries: dict[Group, dict[str, list[Summary]]] = defaultdict(lambda: defaultdict(list))
    for summary in analysis.summaries:
        summaries[summary.group][summary.config].append(summary)
    row_of = {(row.group, row.config, row.index): row for row in analysis.rows}
    results = []
    for group, configs in summaries.items():
        if len(kinds := list(_kinds(group))) == 1:
            results += [WorkResult.of(kinds[0][0], summary) for some in configs.values() for summary in some]
            continue
        means = [
            (work, config, mean)
            for work, among in kinds
            for config in configs
            for mean in geometric_means(group, analysis.weights(config), among)
        ]
        findings = judge([estimate_mean(mean) for *_, mean in means], analysis.thresholds, group.alpha_share)
        for (work, config, mean), finding in zip(means, findings, strict=True):
            members = mean.members.tolist()
            rows = [row_of[group, config, index] for index in members]
            same = judged.get((group, config, *members), finding)
            results.append(WorkResult.of(work, Summary(group, config, mean.name, rows, same, mean.left_out)))
    return results


def results_of_a_screening(
    analysis: Analysis, design: FactorDesign, mitigations: list[str], totals: list[Effect]
) -> list[WorkResult]:
    judged = {(total.response.group, total.response.members): total.finding for total in totals}
    results = []
    for group in analysis.groups:
        terms: list[tuple[KindOfWork, Term]] = [
            (work, term)
            for work, among in _kinds(group)
            for term in fitted_totals(design, fit_means(analysis, design, group, among), mitigations)
        ]
        findings = judge([term.estimate for _, term in terms], analysis.thresholds, group.alpha_share)
        for (work, term), finding in zip(terms, findings, strict=True):
            members = term.response.members
            results.append(WorkResult(work, group, list(members), judged.get((group, members), finding), None))
    return results
