"""Which mitigations may go, with what each was measured to cost."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

from spectrebench._analysis.attribution import Effect
from spectrebench._analysis.design import find_design
from spectrebench._analysis.effects import Effects, find_effects, total_costs
from spectrebench._analysis.groups import Group
from spectrebench._analysis.machine import recorded_states
from spectrebench._analysis.results import Analysis
from spectrebench._model.errors import InputError
from spectrebench._stats.inference import Finding
from spectrebench._system import catalogue, protection
from spectrebench._system.catalogue import MITIGATIONS, Variant, Vector
from spectrebench._system.couplings import switches
from spectrebench._system.protection import Decision, Gap
from spectrebench._system.state import State

# An undecided estimate that is worse than this is not taken for "no cost".
_NEGLIGIBLE = 0.03


@dataclass(frozen=True)
class Cost:
    """What one factor of an experiment costs. A factor can stand for several mitigations."""

    factor: str
    mitigations: list[str]
    overall: Effect
    #: The workloads that it slows beyond chance.
    slowed: list[Effect]

    @property
    def is_nothing(self) -> bool:
        finding = self.overall.finding
        is_shown = finding.verdict.is_loss or bool(self.slowed)
        return finding.is_firm and not is_shown and finding.ratio >= 1 - _NEGLIGIBLE


@dataclass(frozen=True)
class Advice:
    state: State
    protect: frozenset[Vector]
    gaps: list[Gap]
    decisions: list[Decision]
    #: Sysfs files that report a mitigation which the catalogue lacks. It is kept.
    unknown: list[str]
    #: By the mitigation's name.
    costs: dict[str, Cost]
    parameters: list[str]
    #: Performance without what is dropped, against with it. None where that was not measured.
    gain: Finding | None
    #: Cheaper forms of what is kept, which give up nothing that is protected.
    variants: list[Variant]
    #: The group whose costs these are, and whether measurements were given that are of another machine.
    group: Group | None
    measured_elsewhere: bool


def most_protected_state(analysis: Analysis) -> State | None:
    """Among the recorded states, the one with most mitigations running."""
    states = [state for group in analysis.groups for state in recorded_states(group).values()]
    if len({state.cpu.model for state in states}) > 1:
        raise InputError("These measurements are from several kinds of CPU. Choose one host, or pass --system.")
    return max(states, key=_running, default=None)


def _running(state: State) -> int:
    return sum(entry.is_active(state) for entry in MITIGATIONS)


def advise_on(state: State, protect: Collection[Vector], analysis: Analysis | None) -> Advice:
    if catalogue.is_windows(state):
        raise InputError("This is the state of a Windows machine. The advice is about Linux's boot parameters only.")
    if not state.vulnerabilities:
        raise InputError(
            "This kernel reports no vulnerabilities, so nothing is known of its mitigations. Update it first."
        )
    groups = [group for group in analysis.groups if _is_same_cpu(group, state)] if analysis else []
    effects = _effects(analysis) if analysis and groups else None
    group = _costliest(analysis, effects, groups) if analysis else None
    costs = _costs(effects, group, state) if effects and group else {}
    decisions = protection.decide(state, protect, free=[name for name, cost in costs.items() if cost.is_nothing])
    dropped = {decision.mitigation.name for decision in decisions if decision.parameters}
    kept = {decision.mitigation.name for decision in decisions} - dropped
    parameters = [parameter for decision in decisions for parameter in decision.parameters]
    return Advice(
        state=state,
        protect=frozenset(protect),
        gaps=list(protection.gaps(state, protect)),
        decisions=decisions,
        unknown=catalogue.unknown_mitigations(state),
        costs=costs,
        parameters=[*protection.parameters_for_threads(state, protect), *parameters],
        gain=_gain(analysis, effects, group, costs, dropped, state) if analysis and group and dropped else None,
        variants=[
            one for one in catalogue.variants_for(state) if one.mitigation in kept and not one.gives_up & set(protect)
        ],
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
        ratios = [(summary.finding.ratio, summary.group) for summary in analysis.summaries]
    return min((pair for pair in ratios if pair[1] in groups), key=lambda pair: pair[0], default=(0, None))[1]


def _costs(effects: Effects, group: Group, state: State) -> dict[str, Cost]:
    together = switches(state, nested=True)
    merged = switches(state)
    named = {entry.name for factor in effects.design.factors for entry in catalogue.entries_of(factor)}
    costs: dict[str, Cost] = {}
    for factor in effects.design.factors:
        own = [entry.name for entry in catalogue.entries_of(factor) if entry.is_active(state)]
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
            cost = Cost(factor, mitigations, min(summaries, key=lambda one: one.finding.ratio), slowed)
            costs |= dict.fromkeys(mitigations, cost)
    return costs


def _gain(
    analysis: Analysis, effects: Effects | None, group: Group, costs: dict[str, Cost], dropped: set[str], state: State
) -> Finding | None:
    running = {entry.name for entry in MITIGATIONS if entry.is_active(state)}
    # Best of all, a config that was measured in just the state that the advice leads to.
    states = recorded_states(group)
    on = {config: {entry.name for entry in MITIGATIONS if entry.is_active(one)} for config, one in states.items()}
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
