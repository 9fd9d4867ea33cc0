"""Is the comparison fair? What differs between the sides, in the mitigations and in all else."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from spectrebench._frames import Ints, combine, records
from spectrebench._schema import Row
from spectrebench._stats.analysis import Analysis
from spectrebench._stats.groups import Group
from spectrebench._system.state import STATE_COLUMNS, differences, mitigation_facts
from spectrebench._text import listing

_MACHINE = {
    "host": "host",
    "cpu": "CPU",
    "kernel": "kernel",
    "governor": "governor",
    "virtualised": "virtualisation",
    "emulated": "emulation",
}
_WORKLOAD = {"device": "device", "filesystem": "file system", "tool_version": "tool's version"}
_COLUMNS = ["config", "workload", *_MACHINE, *_WORKLOAD, *STATE_COLUMNS, "notes", "error"]

Facts = dict[str, str | None]


@dataclass(frozen=True)
class Fairness:
    #: Rows of group, config, name, and what each side reported.
    differences: list[Row]
    warnings: list[tuple[Group, str]]


def examine(analysis: Analysis) -> Fairness:
    kind_of_row, first = combine(analysis.frame, _COLUMNS)
    kinds = records(analysis.frame, first, _COLUMNS)
    fairness = Fairness([], [])
    for number, compared in analysis.table.groupby("group")["config"].unique().items():
        group = analysis.groups[int(str(number))]
        present: Ints = np.flatnonzero(np.bincount(kind_of_row[group.rows]))
        sides: dict[str, list[Row]] = {name: [] for name in (analysis.baseline, *compared)}
        for kind in (kinds[position] for position in present):
            sides.get(str(kind["config"]), []).append(kind)
        states = {name: _states(own) for name, own in sides.items()}
        messages = [text for name, own in sides.items() for text in _within(name, own, states[name])]
        for config in compared:
            pair = (analysis.baseline, config)
            changes = _changes(states[analysis.baseline], states[config])
            fairness.differences.extend(
                group.key | {"config": config, "name": name, "in_baseline": ours, "in_config": theirs}
                for name, (ours, theirs) in (changes or {}).items()
            )
            if changes == {}:
                messages.append(
                    f"{pair[0]} and {pair[1]} had the same mitigation state, so a difference between them is not "
                    "the mitigations' cost. Check with `spectrebench probe` that the setting took."
                )
            messages += _between(group, pair, sides)
        fairness.warnings.extend((group, text) for text in messages)
    return fairness


def _states(kinds: list[Row]) -> dict[object, list[Facts]]:
    """Each host's distinct, known mitigation states."""
    states: dict[object, list[Facts]] = {}
    for kind in {tuple(kind[name] for name in ("host", *STATE_COLUMNS)): kind for kind in kinds}.values():
        if kind["vulnerabilities"] or kind["cpu_flags"]:
            facts = mitigation_facts(kind)
            known = states.setdefault(kind["host"], [])
            known += [facts] if all(differences(facts, other) for other in known) else []
    return states


def _changes(
    ours: dict[object, list[Facts]], theirs: dict[object, list[Facts]]
) -> dict[str, tuple[str | None, str | None]] | None:
    """None where a side's state is unknown. Hosts are compared with themselves where they can be."""
    if not ours or not theirs:
        return None
    hosts = [(host, host) for host in ours if host in theirs] or [(next(iter(ours)), next(iter(theirs)))]
    pairs = [(one, other) for first, second in hosts for one in ours[first] for other in theirs[second]]
    return {name: change for pair in reversed(pairs) for name, change in differences(*pair).items()}


def _seen(kinds: list[Row], column: str) -> set[str]:
    return {str(kind[column]) for kind in kinds if kind[column] is not None}


def _by(kinds: list[Row], column: str) -> dict[object, list[Row]]:
    parts: dict[object, list[Row]] = {}
    for kind in kinds:
        parts.setdefault(kind[column], []).append(kind)
    return parts


def _within(config: str, kinds: list[Row], states: dict[object, list[Facts]]) -> Iterator[str]:
    for known in states.values():
        if len(known) > 1:
            yield (
                f"{config} holds {len(known)} mitigation states, which differ in "
                f"{listing(differences(known[0], known[1]))}. A run may be under the wrong config."
            )
    for own in _by(kinds, "host").values():
        parts = [
            (_MACHINE, own),
            *((_WORKLOAD, part) for part in _by(own, "workload").values() if len(part) > 1),
        ]
        for columns, part in parts:
            for column, name in columns.items():
                if column != "device" and len(values := _seen(part, column)) > 1:
                    yield f"{config} mixes runs that differ in the {name}: {listing(sorted(values))}."
    for kind in kinds:
        yield from str(kind["notes"] or "").splitlines()
        if kind["error"]:
            yield f"A failed run of {kind['workload']} under {config} is left out: {kind['error']}"


def _between(group: Group, pair: tuple[str, str], sides: dict[str, list[Row]]) -> Iterator[str]:
    def unlike(name: str, ours: set[str], theirs: set[str]) -> Iterator[str]:
        if ours and theirs and ours != theirs:
            yield (
                f"The {name} differs too: {listing(sorted(ours), 3)} under {pair[0]}, and "
                f"{listing(sorted(theirs), 3)} under {pair[1]}. It may be behind some of the change."
            )

    for column, name in _MACHINE.items():
        yield from unlike(name, *(_seen(sides[config], column) for config in pair))
    ours, theirs = (_by(sides[config], "workload") for config in pair)
    for column, name in _WORKLOAD.items():
        if any(kind[column] is not None for kind in sides[pair[0]]):
            for workload in (workload for workload in ours if workload in theirs):
                yield from unlike(name, _seen(ours[workload], column), _seen(theirs[workload], column))
    for series in (series for series in group.series if series.primary):
        setups = [
            {item for kind in series.kinds if str(kind["config"]) == config for item in kind["setup"]}
            for config in pair
        ]
        for name in sorted({name for name, _ in setups[0] ^ setups[1]}):
            yield from unlike(name, *({value for key, value in setup if key == name} for setup in setups))
