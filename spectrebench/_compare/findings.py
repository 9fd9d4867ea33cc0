"""All that a reader is told beyond the rows. This analysis runs to its end, and holds no prose."""

from contextlib import suppress
from dataclasses import dataclass, replace

from spectrebench._compare.answer.answering import Answer, Answerer, Context
from spectrebench._compare.answer.protection import is_cpu_feature
from spectrebench._compare.answer.sides import Sides, describe_sides
from spectrebench._compare.answer.work_results import WorkResult, results_of_a_screening, results_of_configs
from spectrebench._compare.causes.design import find_design
from spectrebench._compare.causes.effects import Effects, find_effects
from spectrebench._compare.causes.follow_up import FollowUp, follow_up
from spectrebench._compare.causes.shares import Share, find_shares, total_costs
from spectrebench._compare.caveats.collecting import Caveat, IncompleteSummary, MeasuredApart, find_caveats
from spectrebench._compare.caveats.fairness import SameState, StateDifference, examine
from spectrebench._compare.judging.precision import DetectableLoss, detectable_loss
from spectrebench._compare.judging.results import Analysis
from spectrebench._compare.sorting.groups import Group
from spectrebench._model.errors import InputError

# A screening's configs follow each other in random order, some repeat the baseline, and their summaries are not shown.
_USUAL_IN_A_SCREENING = (MeasuredApart, SameState, IncompleteSummary)


@dataclass(frozen=True, kw_only=True)
class Findings:
    analysis: Analysis
    answer: Answer
    #: A paragraph for each summary.
    details: list[Answer]
    #: What each kind of work loses, in each group and under each config.
    results: list[WorkResult]
    caveats: list[tuple[Group, Caveat]]
    differences: list[StateDifference]
    sides: Sides
    #: Where the measurements name two or more factors that can be told apart.
    effects: Effects | None
    #: The factors, without the CPU's features, such as PCID, unless there are only those.
    mitigations: list[str]
    #: Whether a screening's total is of those on against off, and not the other way round.
    turns_them_on: bool
    #: Whether only the fit across configs is firm, so that a table for each config would only be noise.
    is_screening: bool
    shares: list[Share]
    follow_up: FollowUp | None
    #: For each summary that is firm and inconclusive, what more boots would show.
    detectable: list[DetectableLoss]


def find_all(analysis: Analysis, store: str | None) -> Findings:
    """Work out the answer, the warnings and the causes.

    `store` is the one that the measurements came from, where they did.
    """
    effects = _effects(analysis)
    factors = effects.design.factors if effects else []
    mitigations = [name for name in factors if not is_cpu_feature(name)] or factors
    is_screening = _is_screening(analysis, effects)
    turns_them_on = True
    if effects and is_screening:
        totals = [total for total in total_costs(analysis, effects, mitigations) if total.response.is_summary]
        results = results_of_a_screening(analysis, effects.design, mitigations, totals)
        # Against a baseline that has them all on, the total is what turning them off gains.
        turns_them_on = not effects.design.has_all_on(analysis.baseline, mitigations)
        if not turns_them_on:
            results = [replace(result, finding=result.finding.inverted()) for result in results]
    else:
        results = results_of_configs(analysis)

    fairness = examine(analysis)
    caveats = find_caveats(analysis, fairness)
    if is_screening:
        caveats = [(group, caveat) for group, caveat in caveats if not isinstance(caveat, _USUAL_IN_A_SCREENING)]
    sides = describe_sides(analysis, fairness.differences)
    context = Context(results, caveats, sides, effects.design if effects else None, mitigations, turns_them_on, store)
    answerer = Answerer(analysis, context)
    inconclusive = [one for one in analysis.summaries if one.finding.is_firm and not one.finding.verdict.is_decided]
    return Findings(
        analysis=analysis,
        answer=answerer.answer(),
        details=[] if is_screening else [answerer.about(summary) for summary in analysis.summaries],
        results=results,
        caveats=caveats,
        differences=fairness.differences,
        sides=sides,
        effects=effects,
        mitigations=mitigations,
        turns_them_on=turns_them_on,
        is_screening=is_screening,
        # A feature's gain would make the others' shares exceed the whole.
        shares=_shares(analysis, effects) if effects and mitigations == factors else [],
        follow_up=follow_up(analysis, effects) if effects else None,
        detectable=[detectable_loss(analysis, summary) for summary in inconclusive],
    )


def _effects(analysis: Analysis) -> Effects | None:
    with suppress(InputError):
        if len((design := find_design(analysis, None)).factors) > 1:
            return find_effects(analysis, design)
    return None


def _is_screening(analysis: Analysis, effects: Effects | None) -> bool:
    has_a_firm_config = any(summary.finding.is_firm for summary in analysis.summaries)
    return effects is not None and not has_a_firm_config and any(effect.finding.is_firm for effect in effects.effects)


def _shares(analysis: Analysis, effects: Effects) -> list[Share]:
    with suppress(InputError):
        return find_shares(analysis, effects.design)
    return []
