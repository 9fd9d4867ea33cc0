"""What `effects` and `shares` have in common: contrasts of a design, for each summary and primary workload."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from spectrebench._compare.causes.design import Combination, FactorDesign
from spectrebench._compare.judging.compare import estimate_mean, estimate_series
from spectrebench._compare.judging.limits import Limit, limits_of
from spectrebench._compare.judging.results import GEOMETRIC_MEAN, Analysis
from spectrebench._compare.judging.summary import geometric_means
from spectrebench._compare.sorting.groups import Group
from spectrebench._model.arrays import Bools, Floats
from spectrebench._model.verdicts import TOTAL, Reason
from spectrebench._stats import regression
from spectrebench._stats.borrowing import NO_VARIANCE
from spectrebench._stats.contrast import Weights
from spectrebench._stats.inference import Estimate, Finding, judge
from spectrebench._stats.panel import Panel


@dataclass(frozen=True)
class Response:
    """What is explained: one workload, or a geometric mean, in one group."""

    group: Group
    label: str
    is_summary: bool
    members: tuple[int, ...]


@dataclass(frozen=True)
class Term:
    """One effect or cost in one response, before it is judged."""

    response: Response
    name: str
    estimate: Estimate
    #: Its weights over the configs, where it is a plain contrast of them.
    weights: Weights | None = None


@dataclass(frozen=True)
class Effect:
    """A judged term."""

    response: Response
    name: str
    finding: Finding


def weights_of(analysis: Analysis, design: FactorDesign, combinations: dict[Combination, float]) -> dict[int, float]:
    """Weights over combinations as weights over configs. Configs that repeat a combination share its weight."""
    return {
        analysis.configs[config]: weight / len(design.configs_with(combination))
        for combination, weight in combinations.items()
        for config in design.configs_with(combination)
    }


def contrast_terms(group: Group, name: str, weights: Weights) -> Iterator[Term]:
    """One contrast of configs in every response of a group, tested as a comparison's rows are."""
    means = list(geometric_means(group, weights))
    for mean in means:
        response = Response(group, _mean_label(mean.name, len(means)), True, tuple(mean.members.tolist()))
        yield Term(response, name, estimate_mean(mean), weights)
    for index, estimate in estimate_series(group, weights).by_index.items():
        if group.primary[index]:
            yield Term(Response(group, group.series[index].label, False, (index,)), name, estimate, weights)


def _mean_label(name: str | None, count: int) -> str:
    return f"{GEOMETRIC_MEAN} of {name}" if count > 1 else GEOMETRIC_MEAN


@dataclass(frozen=True)
class Model:
    """One response's units, fitted in two ways."""

    data: regression.Observations
    #: Each unit's combination.
    levels: Floats
    #: A coefficient for each factor: the costs simply multiply.
    additive: regression.Fit
    #: A coefficient for each of `combinations`, which assumes nothing.
    saturated: regression.Fit
    combinations: list[Combination]
    limit: Limit

    def estimate(self, fit: regression.Fit, contrast: Floats, counts: tuple[int, int]) -> Estimate:
        variance = float(contrast @ fit.covariance @ contrast)
        log_ratio = float(contrast @ fit.coefficients)
        estimate = Estimate(log_ratio, math.sqrt(variance), fit.df, self.data.basis, *counts)
        if not fit.can_estimate(contrast):
            return estimate.without_ratio(Reason.ALL_MISSING)
        if variance < NO_VARIANCE:
            estimate = replace(estimate, standard_error=math.nan, reason=Reason.NO_SPREAD)
        return self.limit.on(estimate)

    def main_effect(self, factor: int) -> Estimate:
        on = int(self.levels[:, factor].sum())
        return self.estimate(self.additive, np.eye(self.levels.shape[1])[factor], (len(self.levels) - on, on))


def fit_models(analysis: Analysis, design: FactorDesign, group: Group) -> dict[Response, Model]:
    """A regression for each response of a group, over the configs that the group has."""
    if not (combination_of := _combinations_in(analysis, design, group)):
        return {}
    positive = ~np.any([group.not_positive_under(code) for code in combination_of], axis=0)
    workloads = {
        Response(group, group.series[index].label, False, (index,)): (group.panel, index)
        for index in np.flatnonzero(group.primary & positive).tolist()
    }
    return fit_means(analysis, design, group) | _fitted(group, combination_of, workloads)


def fit_means(
    analysis: Analysis, design: FactorDesign, group: Group, among: Bools | bool = True
) -> dict[Response, Model]:
    """Fit the factors to each geometric mean of a group."""
    if not (combination_of := _combinations_in(analysis, design, group)):
        return {}
    means = list(geometric_means(group, dict.fromkeys(combination_of, 1.0), among))
    sources = {
        Response(group, _mean_label(mean.name, len(means)), True, tuple(mean.members.tolist())): (mean.panel, 0)
        for mean in means
    }
    return _fitted(group, combination_of, sources)


def _combinations_in(analysis: Analysis, design: FactorDesign, group: Group) -> dict[int, Combination]:
    """Each config's levels of the factors, by its code. Empty where the group has too few configs to compare."""
    every = {analysis.configs[config]: levels for config, levels in design.combinations.items()}
    measured = {code: levels for code, levels in every.items() if group.attempted_by(code).any()}
    return measured if len(measured) > 1 else {}


def _fitted(
    group: Group, combination_of: dict[int, Combination], sources: dict[Response, tuple[Panel, int]]
) -> dict[Response, Model]:
    configs = list(combination_of)
    limits = limits_of(group, configs)
    models = {}
    for response, (panel, index) in sources.items():
        data = regression.observations(panel, index, configs)
        if len(data.values) > 1:
            units = [combination_of[code] for code in data.config.tolist()]
            combinations = list(dict.fromkeys(units))
            membership = np.array([[unit == combination for combination in combinations] for unit in units], float)
            levels = np.array(units, float)
            models[response] = Model(
                data,
                levels,
                regression.fit(data, levels),
                regression.fit(data, membership),
                combinations,
                Limit.of_all([limits[member] for member in response.members]),
            )
    return models


def judge_terms(analysis: Analysis, terms: list[Term]) -> list[Effect]:
    """Judge each group's summaries as one family and its workloads as another. Totals stand apart from their parts."""
    families: dict[tuple[Group, bool, bool], list[int]] = defaultdict(list)
    for position, term in enumerate(terms):
        families[term.response.group, term.response.is_summary, term.name == TOTAL].append(position)
    findings: dict[int, Finding] = {}
    for (group, *_), positions in families.items():
        judged = judge([terms[position].estimate for position in positions], analysis.thresholds, group.alpha_share)
        findings.update(zip(positions, judged, strict=True))

    # One contrast has one verdict: that of the comparison's own table, or else that of its workload's row.
    in_table = {
        (result.group, tuple(result.members), *sorted(analysis.weights(result.config).items())): result.finding
        for result in analysis.headline_results
    }
    of_workload = {
        (term.response.group, term.response.members, term.name): findings[position]
        for position, term in enumerate(terms)
        if not term.response.is_summary
    }
    effects = []
    for position, term in enumerate(terms):
        subject = (term.response.group, term.response.members)
        finding = of_workload.get((*subject, term.name), findings[position])
        weights = term.weights or {}
        if same := in_table.get((*subject, *sorted(weights.items()))):
            finding = same
        elif opposite := in_table.get((*subject, *sorted((code, -weight) for code, weight in weights.items()))):
            finding = opposite.inverted()
        effects.append(Effect(term.response, term.name, finding))
    return effects
