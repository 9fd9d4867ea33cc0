"""Is the comparison fair? What differs between the sides, in the mitigations and in all else."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from spectrebench._compare.judging.results import Analysis
from spectrebench._compare.sorting.descriptions import EMULATED
from spectrebench._compare.sorting.groups import Group
from spectrebench._model.corrections import REVISION, correction
from spectrebench._model.frames import distinct
from spectrebench._model.labels import EMULATED_NOTE
from spectrebench._system.state import Facts, StoredState, differences, lasting

_OF_THE_MACHINE = ("host", "cpu", "kernel", "governor", "virtualised", "emulated")
_OF_THE_WORKLOAD = ("filesystem", "tool_version")


class Conditions(NamedTuple):
    """What some rows were measured under."""

    config: Any
    host: Any
    cpu: Any
    kernel: Any
    governor: Any
    virtualised: Any
    emulated: Any
    vulnerabilities: Any
    cpu_flags: Any
    switches: Any
    microcode: Any
    notes: Any

    @property
    def state(self) -> StoredState:
        return StoredState(self.vulnerabilities, self.cpu_flags, self.switches, self.microcode)


class _WorkloadConditions(NamedTuple):
    config: Any
    host: Any
    workload: Any
    device: Any
    filesystem: Any
    tool_version: Any


@dataclass(frozen=True)
class StateDifference:
    """One thing in the mitigation state that differs between a config and the baseline."""

    group: Group
    config: str
    name: str
    in_baseline: str | None
    in_config: str | None


@dataclass(frozen=True)
class SameState:
    config: str


@dataclass(frozen=True)
class SeveralStates:
    config: str
    count: int
    differing: list[str]


@dataclass(frozen=True)
class MixedConditions:
    config: str
    column: str
    values: list[str]


@dataclass(frozen=True)
class Confounder:
    """Something other than the mitigations that differs between the sides."""

    config: str
    column: str
    in_baseline: list[str]
    in_config: list[str]


@dataclass(frozen=True)
class Note:
    """A caveat that was stored with the measurements."""

    text: str

    @property
    def is_of_emulation(self) -> bool:
        return self.text == EMULATED_NOTE


@dataclass(frozen=True)
class MethodCorrected:
    """Some values are from before a correction of the method, and some from after it."""

    what_changed: str


Unfairness = MethodCorrected | SameState | SeveralStates | MixedConditions | Confounder | Note


@dataclass(frozen=True)
class Fairness:
    differences: list[StateDifference]
    problems: list[tuple[Group, Unfairness]]


@dataclass(frozen=True)
class _Side:
    config: str
    machine: list[Conditions]
    workloads: dict[object, list[_WorkloadConditions]]
    #: Each host's distinct, known mitigation states.
    states: dict[object, list[Facts]]


def examine(analysis: Analysis) -> Fairness:
    """Look at each pair of sides that was compared."""
    machine_codes, machines = distinct(analysis.frame, Conditions)
    has_details = any(column in analysis.frame for column in ("device", *_OF_THE_WORKLOAD))
    workload_codes, workloads = distinct(analysis.frame if has_details else analysis.frame.head(0), _WorkloadConditions)
    compared: dict[Group, dict[str, None]] = defaultdict(dict)
    for row in analysis.rows:
        compared[row.group][row.config] = None
    fairness = Fairness([], [])
    for group, configs in compared.items():
        rows = group.values.row
        own_machines = [machines[code] for code in np.flatnonzero(np.bincount(machine_codes[rows]))]
        own_workloads = [workloads[code] for code in np.unique(workload_codes[rows])] if has_details else []
        baseline, *others = (_side(name, own_machines, own_workloads) for name in (analysis.baseline, *configs))
        problems = [problem for side in (baseline, *others) for problem in _within(side)]
        for side in others:
            changes = _state_changes(baseline, side)
            if (
                changes == {}
                and not analysis.vary
                and _seen(baseline.machine, "kernel") == _seen(side.machine, "kernel")
            ):
                problems.append(SameState(side.config))
            for name, (ours, theirs) in (changes or {}).items():
                fairness.differences.append(StateDifference(group, side.config, name, ours, theirs))
            problems += _between(group, baseline, side)
        problems += _corrections(group)
        fairness.problems.extend((group, problem) for problem in problems)
    return fairness


def _side(config: str, machines: list[Conditions], workloads: list[_WorkloadConditions]) -> _Side:
    side = _Side(config, [one for one in machines if str(one.config) == config], defaultdict(list), {})
    for conditions in workloads:
        if str(conditions.config) == config:
            side.workloads[conditions.workload].append(conditions)
    for host, state in dict.fromkeys((one.host, one.state) for one in side.machine):
        if state.is_known:
            seen = side.states.setdefault(host, [])
            if all(lasting(differences(state.facts, other)) for other in seen):
                seen.append(state.facts)
    return side


def _state_changes(ours: _Side, theirs: _Side) -> dict[str, tuple[str | None, str | None]] | None:
    """What differs between two sides' states, with the text of each.

    None where a side's state is unknown. Hosts are compared with themselves where they can be.
    """
    if not ours.states or not theirs.states:
        return None
    hosts = [(host, host) for host in ours.states if host in theirs.states]
    hosts = hosts or [(next(iter(ours.states)), next(iter(theirs.states)))]
    pairs = [(one, other) for first, second in hosts for one in ours.states[first] for other in theirs.states[second]]
    return {name: change for pair in reversed(pairs) for name, change in differences(*pair).items()}


def _seen(conditions: Iterable[object], column: str) -> list[str]:
    cells = (getattr(one, column) for one in conditions)
    return sorted({str(cell) for cell in cells if cell is not None})


def _mixed_conditions(config: str, conditions: Iterable[Any], columns: tuple[str, ...]) -> Iterator[MixedConditions]:
    """The columns that hold several values on one host."""
    by_host = defaultdict(list)
    for one in conditions:
        by_host[one.host].append(one)
    for column in columns:
        for values in (_seen(on_host, column) for on_host in by_host.values()):
            if len(values) > 1:
                yield MixedConditions(config, column, values)


def _within(side: _Side) -> Iterator[Unfairness]:
    for states in side.states.values():
        if len(states) > 1:
            yield SeveralStates(side.config, len(states), list(differences(states[0], states[1])))
    parts: list[tuple[Iterable[Any], tuple[str, ...]]] = [(side.machine, _OF_THE_MACHINE)]
    parts += [(conditions, _OF_THE_WORKLOAD) for conditions in side.workloads.values() if len(conditions) > 1]
    for conditions, columns in parts:
        yield from _mixed_conditions(side.config, conditions, columns)
    for notes in dict.fromkeys(str(one.notes or "") for one in side.machine):
        yield from map(Note, notes.splitlines())


def _between(group: Group, baseline: _Side, side: _Side) -> Iterator[Confounder]:
    pairs = [(column, _seen(baseline.machine, column), _seen(side.machine, column)) for column in _OF_THE_MACHINE]
    for workload in (workload for workload in baseline.workloads if workload in side.workloads):
        for column in ("device", *_OF_THE_WORKLOAD):
            pairs.append((column, _seen(baseline.workloads[workload], column), _seen(side.workloads[workload], column)))
    for series in (series for series in group.series if series.primary):
        ours, theirs = (
            {setting for one in series.descriptions if str(one.config) == config for setting in one.setup}
            for config in (baseline.config, side.config)
        )
        for name in sorted({name for name, _ in ours ^ theirs} - {REVISION, EMULATED}):
            pairs.append((name, _values_of(name, ours), _values_of(name, theirs)))
    for column, in_baseline, in_config in pairs:
        if in_baseline and in_config and in_baseline != in_config and column not in group.vary:
            yield Confounder(side.config, column, in_baseline, in_config)


def _corrections(group: Group) -> Iterator[MethodCorrected]:
    revisions = defaultdict(set)
    for description in (description for series in group.series for description in series.descriptions):
        if what_changed := correction(description.tool, description.workload):
            revisions[what_changed, description.workload].add(dict(description.setup)[REVISION])
    yield from (MethodCorrected(what_changed) for (what_changed, _), seen in revisions.items() if len(seen) > 1)


def _values_of(name: str, settings: set[tuple[str, str]]) -> list[str]:
    return sorted(value for key, value in settings if key == name)
