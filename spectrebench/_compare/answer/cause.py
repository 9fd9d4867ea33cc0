"""Which factor is behind a headline's change. It is worked out from that host's and that work's own rows alone."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from spectrebench._compare.answer.claims import Cause, Contribution, Extent, Headline, SomeTestsChange
from spectrebench._compare.causes.attribution import Effect, Response
from spectrebench._compare.causes.design import FactorDesign
from spectrebench._compare.causes.effects import find_effects
from spectrebench._compare.judging.compare import analyse
from spectrebench._compare.judging.results import Analysis
from spectrebench._compare.sorting.groups import Group
from spectrebench._model.errors import InputError
from spectrebench._stats.inference import Finding


def find_cause(analysis: Analysis, design: FactorDesign, headline: Headline, in_total: dict[str, bool]) -> Cause | None:
    """The factors behind a headline's change.

    None where the headline is no change, or these tests were not measured in a way that tells the factors apart.

    `in_total` has the factors that a screening's total switches, each with its new level.
    """
    result, sign = headline.result, headline.finding.verdict.sign
    differing = _differing(design, analysis.baseline, result.config) if result.config else in_total
    if not (sign and differing):
        return None
    members = [row.index for row in headline.rows] if isinstance(headline, SomeTestsChange) else result.members
    response = Response(result.group, "", len(members) > 1, tuple(members))
    if len(differing) == 1:
        ((factor, is_on),) = differing.items()
        return Cause(
            headline, Extent.ALL, [Contribution(factor, is_on, Effect(response, factor, headline.finding))], []
        )

    contributions = [
        Contribution(
            factor, differing[factor], Effect(response, factor, finding if differing[factor] else finding.inverted())
        )
        for factor, finding in _main_effects(analysis, design, result.group, members).items()
        if factor in differing and finding.verdict.is_change
    ]
    contributions.sort(key=lambda one: -one.effect.finding.size)
    causes = [one for one in contributions if one.effect.finding.verdict.sign == sign]
    offsets = [one for one in contributions if one.effect.finding.verdict.sign == -sign]
    if not causes:
        return None
    return Cause(headline, _extent(causes, headline.finding), causes, offsets)


def _differing(design: FactorDesign, baseline: str, config: str) -> dict[str, bool]:
    """The factors in which two configs differ, each with its level in `config`."""
    if not {baseline, config} <= design.combinations.keys():
        return {}
    levels = zip(design.factors, design.combinations[baseline], design.combinations[config], strict=True)
    return {factor: theirs for factor, ours, theirs in levels if ours != theirs}


def _main_effects(analysis: Analysis, design: FactorDesign, group: Group, members: list[int]) -> dict[str, Finding]:
    """Each factor's effect on the mean of some series, across the configs that have them all."""
    configs = [name for name in design.combinations if group.usable_under(analysis.configs[name])[members].all()]
    values = group.values[np.isin(group.values.series, members)]
    frame = analysis.frame.take(np.unique(values.row)).reset_index(drop=True)
    with suppress(InputError):
        part = analyse(frame, analysis.baseline, analysis.by, analysis.thresholds, analysis.vary)
        found = find_effects(part, replace(design, combinations={name: design.combinations[name] for name in configs}))
        of_all = [one for one in found.effects if one.response.is_summary and len(one.response.members) == len(members)]
        return {effect.name: effect.finding for effect in of_all}
    return {}


def _extent(causes: list[Contribution], whole: Finding) -> Extent:
    """The first is most of it only if the near end of its interval is over half of the whole, and of all causes."""
    first = causes[0].effect.finding
    least = abs(math.log(first.ci_high if first.verdict.is_loss else first.ci_low))
    total = max(whole.size, sum(one.effect.finding.size for one in causes))
    return Extent.MOST if least > total / 2 else Extent.PART
