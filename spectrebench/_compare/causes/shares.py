"""Each mitigation's cost, and its share of the total."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from spectrebench._compare.causes.attribution import (
    Effect,
    Model,
    Response,
    Term,
    contrast_terms,
    fit_models,
    judge_terms,
    weights_of,
)
from spectrebench._compare.causes.design import Combination, FactorDesign
from spectrebench._compare.causes.effects import Effects, require_estimable
from spectrebench._compare.judging.results import Analysis
from spectrebench._compare.sorting.groups import Group
from spectrebench._model.arrays import Floats
from spectrebench._model.errors import Call, InputError
from spectrebench._model.verdicts import TOTAL, UNEXPLAINED, Reason
from spectrebench._stats import regression

# A share whose interval is wider than the whole total says nothing.
_WIDEST_INTERVAL = 1.0


@dataclass(frozen=True)
class Share:
    """A cost over the total, both as logarithms. NaN where it would mean nothing."""

    cost: Effect
    share: float
    low: float
    high: float


@dataclass(frozen=True)
class _Cost:
    term: Term
    #: The fit that it comes from, and its contrast there. None where only repeats can be tested.
    fit: regression.Fit | None = None
    contrast: Floats | None = None


def find_shares(analysis: Analysis, design: FactorDesign) -> list[Share]:
    """Each factor's share of the total cost.

    From leave-one-out configs where they are all there, and otherwise from a regression on the factors.
    """
    if not _leave_one_out(design):
        require_estimable(design)
    costs = [cost for group in analysis.groups for cost in _costs(analysis, design, group)]
    if not costs:
        raise InputError(
            "Shares need a config with all on, one with all off and one without each, or else more boots than "
            "factors. ",
            Call("plan screening", 'sb.write_plan("screening")'),
            " writes such a plan.",
        )
    effects = judge_terms(analysis, [cost.term for cost in costs])
    pairs = list(zip(costs, effects, strict=True))
    totals = {(one.response.group, one.response.label): (cost, one) for cost, one in pairs if one.name == TOTAL}
    return [
        _share(cost, effect, *totals[effect.response.group, effect.response.label], analysis.thresholds.alpha)
        for cost, effect in pairs
        if (effect.response.group, effect.response.label) in totals
    ]


def total_costs(analysis: Analysis, effects: Effects, factors: Collection[str] | None = None) -> list[Effect]:
    """What all factors cost together, which is the total of `find_shares`, or what some do, by the regression."""
    design = effects.design
    if factors is None or set(factors) >= set(design.factors):
        terms = [cost.term for group in analysis.groups for cost in _costs(analysis, design, group)]
    else:
        terms = fitted_totals(design, effects.models, factors)
    return judge_terms(analysis, [term for term in terms if term.name == TOTAL])


def fitted_totals(design: FactorDesign, models: dict[Response, Model], factors: Collection[str]) -> list[Term]:
    """What these factors cost together, by the regression."""
    return [
        cost.term for cost in _fitted_together(models, np.array([name in factors for name in design.factors], float))
    ]


def _costs(analysis: Analysis, design: FactorDesign, group: Group) -> list[_Cost]:
    models, contrasts = fit_models(analysis, design, group), _leave_one_out(design)
    left_out = _left_out_costs(analysis, design, group, contrasts, models)
    if any(cost.term.estimate.basis.is_firm for cost in left_out):
        return left_out
    # With one boot a config, only the fit across configs knows the noise between boots.
    fitted = _fitted(design, models)
    return fitted if any(cost.term.estimate.basis.is_firm for cost in fitted) else left_out or fitted


def _leave_one_out(design: FactorDesign) -> dict[str, dict[Combination, float]]:
    count = len(design.factors)
    all_on, all_off = (True,) * count, (False,) * count
    without = {name: tuple(other != name for other in design.factors) for name in design.factors}
    if not all(design.configs_with(levels) for levels in (all_on, all_off, *without.values())):
        return {}
    contrasts = {name: {levels: -1.0, all_on: 1.0} for name, levels in without.items()}
    if count > 1:
        contrasts[UNEXPLAINED] = {all_off: -1.0, all_on: 1.0 - count} | dict.fromkeys(without.values(), 1.0)
    return contrasts | {TOTAL: {all_off: -1.0, all_on: 1.0}}


def _left_out_costs(
    analysis: Analysis,
    design: FactorDesign,
    group: Group,
    contrasts: dict[str, dict[Combination, float]],
    models: dict[Response, Model],
) -> list[_Cost]:
    """Each cost is a contrast of two configs, with its error pooled over all of them."""
    model_of = {response.label: model for response, model in models.items()}
    costs = []
    for name, combinations in contrasts.items():
        for term in contrast_terms(group, name, weights_of(analysis, design, combinations)):
            model = model_of.get(term.response.label)
            if model is None or not term.estimate.basis.is_firm or not set(combinations) <= set(model.combinations):
                costs.append(_Cost(term))
                continue
            contrast = np.array([combinations.get(levels, 0.0) for levels in model.combinations])
            pooled = model.estimate(model.saturated, contrast, (term.estimate.n_baseline, term.estimate.n_config))
            costs.append(_Cost(replace(term, estimate=pooled), model.saturated, contrast))
    return costs


def _fitted(design: FactorDesign, models: dict[Response, Model]) -> list[_Cost]:
    """Each cost is a main effect, and the total is their sum."""
    testable = {response: model for response, model in models.items() if model.additive.df > 0}
    each = np.eye(len(design.factors))
    costs = [
        _Cost(Term(response, name, model.main_effect(factor)), model.additive, each[factor])
        for factor, name in enumerate(design.factors)
        for response, model in testable.items()
    ]
    return costs + _fitted_together(models, each.sum(axis=0))


def _fitted_together(models: dict[Response, Model], chosen: Floats) -> list[_Cost]:
    return [
        _Cost(
            Term(response, TOTAL, model.estimate(model.additive, chosen, (len(model.levels),) * 2)),
            model.additive,
            chosen,
        )
        for response, model in models.items()
        if model.additive.df > 0
    ]


def _share(cost: _Cost, effect: Effect, total: _Cost, total_effect: Effect, alpha: float) -> Share:
    def withheld(reason: Reason) -> Share:
        finding = replace(effect.finding, reason=effect.finding.reason or reason)
        return Share(replace(effect, finding=finding), math.nan, math.nan, math.nan)

    whole = total_effect.finding
    if whole.ci_low <= 1 <= whole.ci_high or not abs(whole.estimate.log_ratio) > 0:
        return withheld(Reason.NO_CLEAR_TOTAL)
    if effect.name == TOTAL:
        return Share(effect, 1.0, 1.0, 1.0)
    share = effect.finding.estimate.log_ratio / whole.estimate.log_ratio
    if cost.fit is None or cost.contrast is None or total.contrast is None:
        plausible = 0 <= share <= 1 or effect.name == UNEXPLAINED
        return Share(effect, share, math.nan, math.nan) if plausible else withheld(Reason.NO_CLEAR_SHARE)
    both = np.stack([cost.contrast, total.contrast])
    covariance = both @ cost.fit.covariance @ both.T
    alpha *= effect.finding.alpha_share
    low, high = regression.fieller(both @ cost.fit.coefficients, covariance, cost.fit.df, alpha)
    if not high - low <= _WIDEST_INTERVAL:
        return withheld(Reason.NO_CLEAR_SHARE)
    return Share(effect, share, low, high)
