"""Which mitigations may go, with what each was measured to cost."""

from contextlib import suppress
from dataclasses import dataclass

import pandas as pd

from spectrebench._compare.causes.attribution import Effect
from spectrebench._compare.causes.design import find_design
from spectrebench._compare.causes.effects import Effects, find_effects
from spectrebench._compare.causes.shares import total_costs
from spectrebench._compare.judging.results import Analysis, Result
from spectrebench._compare.sorting.groups import Group
from spectrebench._compare.sorting.machine import latest_states, recorded_states
from spectrebench._model.errors import InputError, Option
from spectrebench._model.verdicts import Verdict
from spectrebench._recommend.demand import Demand
from spectrebench._recommend.gaps import Assessment, assess
from spectrebench._recommend.protection import decisions as deciding
from spectrebench._recommend.protection.decisions import Decision
from spectrebench._stats.inference import Finding
from spectrebench._stats.panel import known
from spectrebench._system import catalogue
from spectrebench._system.catalogue import MITIGATIONS, Mitigation, Variant
from spectrebench._system.couplings import switches
from spectrebench._system.state import State


@dataclass(frozen=True)
class Cost:
    """What one factor of an experiment costs. A factor can stand for several mitigations."""

    factor: str
    mitigations: list[str]
    overall: Effect
    #: The workloads that it slows beyond chance.
    slowed: list[Effect]
    #: Whether every summary was firmly shown to lose no more than the margin.
    is_ruled_out: bool

    @property
    def is_shown(self) -> bool:
        return self.overall.finding.verdict.is_loss or bool(self.slowed)

    @property
    def is_nothing(self) -> bool:
        return self.is_ruled_out and not self.is_shown


@dataclass(frozen=True)
class ProtectionAdvice:
    assessment: Assessment
    decisions: list[Decision]
    #: Sysfs files that report a mitigation which the catalogue lacks. It is kept.
    uncatalogued: list[str]
    #: By the mitigation's name.
    costs: dict[str, Cost]
    parameters: list[str]
    #: Words of the command line that would overrule the parameters.
    overruling: list[str]
    #: Performance without what is dropped, against with it. None where that was not measured.
    gain: Finding | None
    #: Cheaper forms of what is kept, which give up nothing that is protected.
    variants: list[Variant]
    #: The group whose costs these are, and whether measurements were given that are of another machine.
    group: Group | None
    measured_elsewhere: bool


def most_protected_state(measurements: pd.DataFrame) -> State | None:
    """Of each config's last recorded state, the one with most mitigations running. Of several, the latest."""
    states = latest_states(measurements)
    if len({state.cpu.model for state in states}) > 1:
        raise InputError(
            "These measurements are from several kinds of CPU. Choose one host, or pass ", Option("system"), "."
        )
    return max(reversed(states), key=lambda state: len(_running(state)), default=None)


def _running(state: State) -> set[str]:
    return {entry.name for entry in MITIGATIONS if entry.is_active(state)}


def _running_under_each_config(group: Group) -> dict[str, set[str]]:
    return {config: _running(state) for config, state in recorded_states(group).items()}


def advise_on(state: State, demand: Demand, analysis: Analysis | None) -> ProtectionAdvice:
    assessment = assess(state, demand)
    groups = [group for group in analysis.groups if _is_same_cpu(group, state)] if analysis else []
    effects = _effects(analysis) if analysis and groups else None
    group = _costliest(analysis, effects, groups) if analysis else None
    costs = _costs(effects, group, state) if effects and group else {}
    protection, protect = assessment.protection, demand.vectors
    decisions = deciding.decide(
        protection,
        protect,
        free=[name for name, cost in costs.items() if cost.is_nothing],
        costly=[name for name, cost in costs.items() if cost.is_shown and cost.mitigations == [name]],
    )
    dropped = {decision.mitigation.name for decision in decisions if decision.parameters}
    return ProtectionAdvice(
        assessment=assessment,
        decisions=decisions,
        uncatalogued=[name for name in catalogue.unknown_mitigations(state) if name not in protection.modes],
        costs=costs,
        parameters=[*deciding.parameters_for_threads(protection, protect), *deciding.parameters_of(decisions)],
        overruling=deciding.overruling_words(protection, decisions),
        gain=_gain(analysis, effects, group, costs, dropped, state) if analysis and group and dropped else None,
        variants=deciding.safe_variants(protection, protect, decisions),
        group=group,
        measured_elsewhere=bool(analysis) and not groups,
    )


def _is_same_cpu(group: Group, state: State) -> bool:
    models = {recorded.cpu.model for recorded in recorded_states(group).values()} - {None}
    return not models or state.cpu.model is None or state.cpu.model in models


def _effects(analysis: Analysis) -> Effects | None:
    with suppress(InputError):
        return find_effects(analysis, find_design(analysis, None))
    return None


def _costliest(analysis: Analysis, effects: Effects | None, groups: list[Group]) -> Group | None:
    if effects:
        ratios = [(one.finding.ratio, one.response.group) for one in effects.effects if one.response.is_summary]
    else:
        ratios = [(_protected_ratio(summary, analysis.baseline), summary.group) for summary in analysis.summaries]
    return min((pair for pair in ratios if pair[1] in groups), key=lambda pair: pair[0], default=(0, None))[1]


def _protected_ratio(summary: Result, baseline: str) -> float:
    """The side with more mitigations against the other, whichever of them is the baseline."""
    on = _running_under_each_config(summary.group)
    is_reversed = summary.config in on and len(on[summary.config]) < len(on.get(baseline, ()))
    return (summary.finding.inverted() if is_reversed else summary.finding).ratio


def _costs(effects: Effects, group: Group, state: State) -> dict[str, Cost]:
    together = switches(state, nested=True)
    merged = switches(state)
    named = {entry.name for factor in effects.design.factors for entry in catalogue.entries_of(factor)}
    costs: dict[str, Cost] = {}
    for factor in effects.design.factors:
        own = [entry.name for entry in catalogue.entries_of(factor) if _was_measured(entry, state, group)]
        companions = [
            name
            for base in (factor, *own)
            for found in (together, merged)
            if base in found
            for name in found[base].members
        ]
        mitigations = list(dict.fromkeys([*own, *(name for name in companions if name not in named)]))
        found_effects = [one for one in effects.effects if one.name == factor]
        summaries = [one for one in found_effects if one.response.is_summary and one.response.group is group]
        slowed = [one for one in found_effects if one.finding.verdict.is_loss]
        if summaries and own:
            is_ruled_out = all(one.finding.verdict in (Verdict.EQUIVALENT, Verdict.FASTER) for one in summaries)
            cost = Cost(factor, mitigations, min(summaries, key=lambda one: one.finding.ratio), slowed, is_ruled_out)
            costs |= dict.fromkeys(mitigations, cost)
    return costs


def _was_measured(entry: Mitigation, state: State, group: Group) -> bool:
    """Whether a factor of this name measured what the boot parameter does.

    A per-process switch measures what a program pays once it asks, which an opt-in mode charges no other program.
    """
    if entry.is_active(state):
        return True
    recorded = recorded_states(group).values()
    lines = {tuple(one.vulnerabilities[file].text for file in entry.files) for one in recorded}
    is_opt_in = any("prctl" in state.vulnerabilities[file].text for file in entry.files)
    return is_opt_in and len(known(group.panel.samples.boot)) > 1 and len(lines) != 1


def _gain(
    analysis: Analysis, effects: Effects | None, group: Group, costs: dict[str, Cost], dropped: set[str], state: State
) -> Finding | None:
    running, on = _running(state), _running_under_each_config(group)
    # Best of all, a config that was measured in just the state that the advice leads to.
    for summary in (
        summary for summary in analysis.summaries if summary.group is group and (summary.finding.is_firm or not effects)
    ):
        sides = (on.get(analysis.baseline), on.get(summary.config))
        if running & dropped and sides in ((running - dropped, running), (running, running - dropped)):
            return summary.finding.inverted() if sides[1] == running else summary.finding
    factors = {cost.factor for cost in costs.values() if set(cost.mitigations) <= dropped}
    if not effects or not factors:
        return None
    totals = [
        one
        for one in total_costs(analysis, effects, factors)
        if one.response.is_summary and one.response.group is group
    ]
    return min(totals, key=lambda one: one.finding.ratio).finding.inverted() if totals else None
