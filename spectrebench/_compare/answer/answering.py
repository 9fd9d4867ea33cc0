"""The short answer to a comparison, and a paragraph for each of its summaries, as claims."""

from dataclasses import dataclass

from spectrebench._compare.answer import leading, next_step, remarks
from spectrebench._compare.answer.cause import find_cause
from spectrebench._compare.answer.claims import CpuCost, Evidence, Headline, Remark, RuledOut, WorkChanges
from spectrebench._compare.answer.next_step import Advice, NextStep
from spectrebench._compare.answer.protection import MitigationDifference, Side, find_protection, is_mitigation
from spectrebench._compare.answer.sides import Sides
from spectrebench._compare.answer.work import KindOfWork
from spectrebench._compare.answer.work_results import WorkResult
from spectrebench._compare.causes.design import FactorDesign
from spectrebench._compare.caveats.collecting import VOIDING, Caveat
from spectrebench._compare.judging.results import Analysis, Result, Summary
from spectrebench._compare.sorting.groups import Group


@dataclass(frozen=True)
class Answer:
    #: None where only controls were measured.
    headline: Headline | None
    remarks: list[Remark]
    #: None where there is nothing to advise, as when it is not known which side is protected.
    next_step: NextStep | None
    #: The rows of its table, and whether others found no room there.
    table: list[WorkResult]
    is_table_cut: bool = False


@dataclass(frozen=True)
class Context:
    """All that is known of a comparison besides its rows."""

    #: What each kind of work loses, in each group and under each config.
    results: list[WorkResult]
    caveats: list[tuple[Group, Caveat]]
    sides: Sides
    #: Where two or more factors can be told apart. `mitigations` has those that are no feature of the CPU.
    design: FactorDesign | None
    mitigations: list[str]
    #: Whether a screening's total is of those on against off, and not the other way round.
    turns_them_on: bool
    store: str | None


class Answerer:
    """Chooses the claims about one comparison."""

    def __init__(self, analysis: Analysis, context: Context) -> None:
        self._analysis, self._context = analysis, context
        self._tests = [row for row in analysis.primary_rows if not row.series.control]
        factors = {config.name: config.factors for config in context.sides.configs}
        compared = dict.fromkeys((row.group, row.config) for row in analysis.rows)
        self._protections = {pair: find_protection(analysis, *pair, factors) for pair in compared}

    def _protection(self, result: WorkResult | Result) -> MitigationDifference:
        if result.config is not None:
            return self._protections[result.group, result.config]
        # A screening's total has no config of its own.
        mitigations, side = self._context.mitigations, Side.CONFIG if self._context.turns_them_on else Side.BASELINE
        return (
            MitigationDifference(side, frozenset(mitigations))
            if all(map(is_mitigation, mitigations))
            else MitigationDifference()
        )

    def _cost_sign(self, result: WorkResult | Result) -> int:
        """The direction in which a cost shows: -1 slower, 1 faster.

        Where it is not known which side is protected, a loss against the baseline is what matters.
        """
        return self._protection(result).cost_sign or -1

    def answer(self) -> Answer:
        analysis, context = self._analysis, self._context
        if not context.results:
            return Answer(None, [], Advice.MEND_THE_COMPARISON, [])
        shown = leading.with_own_tests_apart(context.results)
        headline = leading.choose_headline(context.results, shown, self._protection)
        table = leading.table_rows(shown, headline, self._protection)
        evidence = remarks.evidence_of(analysis, headline, len({result.group for result in context.results}))
        is_screening = headline.result.summary is None
        cpu_cost = None if is_screening else remarks.cpu_cost(analysis, self._cost_sign)
        in_total = dict.fromkeys(context.mitigations, context.turns_them_on)
        claims: list[Remark | None] = [
            remarks.rebuilt_code(headline),
            evidence,
            find_cause(analysis, context.design, headline, in_total) if context.design else None,
            *([] if is_screening else remarks.largest_changes(headline, self._tests)),
            None if is_screening else remarks.largest_untested(headline, self._tests, self._cost_sign(headline.result)),
            *remarks.limited_by(analysis, headline),
            cpu_cost,
            # Beside a change, only its own config's gaps matter. Without one, any gap may hide the loss.
            *remarks.absences(context.caveats, headline.result.config if headline.finding.verdict.is_change else None),
            remarks.without_verdict(self._tests) if headline.finding.ratio > 0 else None,
        ]
        is_cut = not all(any(result.is_same_as(row) for row in table) for result in shown)
        return Answer(headline, list(filter(None, claims)), self._next_step(evidence, cpu_cost), table, is_cut)

    def _next_step(self, evidence: Evidence, cpu_cost: CpuCost | None) -> NextStep | None:
        analysis, context = self._analysis, self._context
        is_void = any(isinstance(caveat, VOIDING) for _, caveat in context.caveats)
        if obstacle := next_step.obstacle(analysis, context.results, is_void or analysis.has_kexec_leftovers):
            return obstacle
        if evidence.chances and evidence.headline.finding.is_firm:
            return Advice.RULE_OUT_CHANCE
        judged: list[WorkResult | Result] = [*context.results, *self._tests, *(cpu_cost.rows if cpu_cost else [])]
        losses = [one for one in judged if one.finding.is_firm and one.finding.verdict.sign == self._cost_sign(one)]
        if any(self._protection(one).side for one in losses):
            return next_step.after_a_cost(context.sides, evidence.headline.result, bool(context.design), context.store)
        return None if losses else self._without_a_loss(evidence.headline)

    def _without_a_loss(self, headline: Headline) -> NextStep | None:
        if remarks.absences(self._context.caveats) or remarks.without_verdict(self._tests):
            return Advice.MEASURE_WHAT_IS_ABSENT
        if not all(row.finding.is_firm for row in self._tests):
            return Advice.PLAN_BOOTS if headline.protection.side else Advice.MEASURE_BOOTS
        open_ones = [one.summary for one in self._context.results if one.summary and not one.finding.verdict.is_decided]
        if open_ones:
            costliest = max(open_ones, key=lambda one: one.finding.estimate.log_ratio * self._cost_sign(one))
            return next_step.measure_more(self._analysis, costliest, self._cost_sign(costliest))
        sign = min(map(self._cost_sign, self._tests))
        return RuledOut(self._tests, sign) if RuledOut.is_shown_by(self._tests, sign) else None

    def about(self, summary: Summary) -> Answer:
        """The paragraph that `--details` gives one summary."""
        analysis, work = self._analysis, KindOfWork(summary.suite or "", is_application=False, is_known=False)
        headline = WorkChanges(WorkResult.of(work, summary), self._protection(summary))
        own_tests = [row for row in self._tests if row.group is summary.group and row.config == summary.config]
        claims: list[Remark | None] = [
            remarks.evidence_of(analysis, headline),
            *remarks.largest_changes(headline, summary.rows),
            remarks.without_verdict([row for row in own_tests if row.label in summary.left_out]),
            remarks.host_verdicts(analysis, summary),
        ]
        differing = summary.finding.estimate.differing
        step = next_step.measure_more(analysis, summary, self._cost_sign(summary))
        return Answer(
            headline, list(filter(None, claims)), next_step.MeasureAlike(differing) if differing else step, []
        )
