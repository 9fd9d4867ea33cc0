"""Which mitigation is responsible: main effects and interactions of on/off factors."""

import itertools
import math
from dataclasses import dataclass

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
from spectrebench._compare.judging.results import Analysis
from spectrebench._model.errors import InputError
from spectrebench._model.words import listing
from spectrebench._stats import regression
from spectrebench._stats.inference import holm

_MOST_CROSSED_FACTORS = 6


@dataclass(frozen=True)
class Effects:
    design: FactorDesign
    effects: list[Effect]
    #: The responses in which the costs do not simply multiply.
    not_additive: list[Response]
    #: Each response's regression.
    models: dict[Response, Model]


def find_effects(analysis: Analysis, design: FactorDesign) -> Effects:
    """A full factorial is tested by contrasts, and any other design by a regression on its factors."""
    require_estimable(design)
    terms: list[Term] = []
    all_models: dict[Response, Model] = {}
    for group in analysis.groups:
        models = fit_models(analysis, design, group)
        all_models |= models
        fitted = {
            (response.label, name): Term(response, name, model.main_effect(factor))
            for factor, name in enumerate(design.factors)
            for response, model in models.items()
            if model.additive.df > 0
        }
        contrasts = _factorial_contrasts(design) or ({} if fitted else _exact_contrasts(design))
        for name, combinations in contrasts.items():
            for term in contrast_terms(group, name, weights_of(analysis, design, combinations)):
                # With one boot a config, only the fit across configs knows the noise between boots.
                from_fit = fitted.get((term.response.label, name))
                terms.append(from_fit if from_fit and not term.estimate.basis.is_firm else term)
        if not contrasts:
            terms += fitted.values()
    if not terms:
        raise InputError("No workload was measured under all of these configs in one group.")
    return Effects(design, judge_terms(analysis, terms), _not_additive(analysis, all_models), all_models)


def _all_combinations(design: FactorDesign) -> list[Combination]:
    return list(itertools.product((False, True), repeat=len(design.factors)))


def require_estimable(design: FactorDesign) -> None:
    """Refuse a design in which a factor never changes, or changes only with others."""
    levels = np.array([(True, *combination) for combination in design.combinations.values()], float)
    row_space = np.linalg.pinv(levels) @ levels
    tangled = [name for factor, name in enumerate(design.factors, 1) if not np.isclose(row_space[factor, factor], 1)]
    if tangled:
        raise InputError(
            f"These configs cannot separate {listing(tangled, 12)}: no config switches "
            f"{'it' if len(tangled) == 1 else 'one of them'} apart from the rest. Measure such a config, "
            "or leave that factor out."
        )


def _factorial_contrasts(design: FactorDesign) -> dict[str, dict[Combination, float]]:
    """Every main effect and interaction, where every combination was measured."""
    count = len(design.factors)
    if count > _MOST_CROSSED_FACTORS or len(set(design.combinations.values())) < 2**count:
        return {}
    contrasts = {}
    for order in range(1, count + 1):
        for crossed in itertools.combinations(range(count), order):
            name = " x ".join(design.factors[factor] for factor in crossed)
            contrasts[name] = {
                levels: math.prod(1 if levels[factor] else -1 for factor in crossed) / 2 ** (count - order)
                for levels in _all_combinations(design)
            }
    return contrasts


def _exact_contrasts(design: FactorDesign) -> dict[str, dict[Combination, float]]:
    """Each factor's effect, where there are just enough configs to solve for them."""
    combinations = sorted(set(design.combinations.values()))
    solution = np.linalg.pinv(np.array([(True, *levels) for levels in combinations], float)).round(9)
    return {
        name: {levels: float(weight) for levels, weight in zip(combinations, weights, strict=True) if weight}
        for name, weights in zip(design.factors, solution[1:], strict=True)
    }


def _not_additive(analysis: Analysis, models: dict[Response, Model]) -> list[Response]:
    p_values = np.array([regression.lack_of_fit(model.additive, model.saturated) for model in models.values()])
    rejected = holm(p_values) < analysis.thresholds.alpha
    return [response for response, is_rejected in zip(models, rejected, strict=True) if is_rejected]
