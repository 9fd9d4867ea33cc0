"""The experiment that would settle what a screening or a factorial leaves open."""

import math
from dataclasses import dataclass

from spectrebench._compare.causes.attribution import Effect
from spectrebench._compare.causes.effects import Effects
from spectrebench._compare.judging.precision import MOST_ADVISED
from spectrebench._compare.judging.results import Analysis
from spectrebench._model.frames import factorize
from spectrebench._model.verdicts import Basis, Verdict
from spectrebench._stats import power
from spectrebench._system.catalogue import CATALOGUE

_MOST_FACTORS, _FEWEST_BLOCKS = 4, 3
_PER_PROCESS = {"store_bypass", "indirect_branch"}


@dataclass(frozen=True)
class FollowUp:
    """A full factorial over a few factors."""

    #: Factors whose estimated loss is beyond the margin, and not beyond chance.
    undecided: list[str]
    #: Costly factors, where the costs do not add up.
    interacting: list[str]
    blocks: int
    is_per_process: bool

    @property
    def can_be_planned(self) -> bool:
        """Whether `plan` knows all of its factors."""
        return self.is_per_process or all(name in CATALOGUE or name == "retpoline" for name in self.factors)

    @property
    def factors(self) -> list[str]:
        return list(dict.fromkeys([*self.interacting, *self.undecided]))


def follow_up(analysis: Analysis, effects: Effects) -> FollowUp | None:
    summaries = [one for one in effects.effects if one.response.is_summary and one.name in effects.design.factors]
    summaries.sort(key=lambda one: one.finding.ratio)
    costly = list(dict.fromkeys(one.name for one in summaries if one.finding.verdict is Verdict.SLOWER))
    margin = analysis.thresholds.margin or 0.02
    doubtful = [
        one
        for one in summaries
        if one.name not in costly and not one.finding.verdict.is_decided and one.finding.ratio < 1 - margin
    ]
    was_crossed = any(" x " in one.name and one.finding.is_firm for one in effects.effects)
    interacting = costly[:_MOST_FACTORS] if effects.not_additive and len(costly) > 1 and not was_crossed else []
    # What would take more boots than anyone will run is not offered.
    doubtful = [one for one in doubtful if _boots_needed(one, effects, analysis.thresholds.alpha) <= MOST_ADVISED]
    undecided = list(dict.fromkeys(one.name for one in doubtful))[: _MOST_FACTORS - len(interacting)]
    if not (interacting or undecided):
        return None
    count = len(interacting) + len(undecided)
    alpha = analysis.thresholds.alpha / (2**count - 1)
    needs = [_boots_needed(one, effects, alpha) for one in doubtful if one.name in undecided]
    # Each block of a factorial has every factor on in half of its configs.
    blocks = math.ceil(max(needs, default=0) / 2 ** (count - 1))
    never_rebooted = len(factorize(analysis.frame, "cmdline")[1]) <= 2 and set(effects.design.factors) <= _PER_PROCESS
    return FollowUp(undecided, interacting, max(blocks, _FEWEST_BLOCKS), never_rebooted)


def _boots_needed(effect: Effect, effects: Effects, alpha: float) -> float:
    """The boots that would decide an effect: so many with the factor on, and as many off. 0 where nothing tells."""
    estimate = effect.finding.estimate
    if not effect.finding.is_firm:
        return 0
    units = power.units_needed(estimate, estimate.log_ratio, alpha, 0.8)
    return units * len(effects.design.combinations) / 2 if estimate.basis is Basis.BLOCKS else units
