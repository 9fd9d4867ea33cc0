"""Mitigation states within a config, which are never pooled, and between the sides, which should differ."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache

from spectrebench._compare.sorting.descriptions import Description
from spectrebench._model.words import listing
from spectrebench._system.state import StoredState, differences, lasting
from spectrebench._system.status import wording


@lru_cache(maxsize=4096)
def _disagreements(one: StoredState, other: StoredState) -> tuple[str, ...]:
    """What is known to differ. A fact that one did not record counts only if it is a mitigation that runs."""
    both_report = bool(one.vulnerabilities and other.vulnerabilities)
    return tuple(
        name
        for name, (ours, theirs) in lasting(differences(one.facts, other.facts)).items()
        if (ours and theirs) or (both_report and str(ours or theirs).startswith("Mitigation"))
    )


def by_state(descriptions: Mapping[int, Description]) -> dict[str, list[int]]:
    """The codes of one series' descriptions, apart by what varies within a config. The name is empty if nothing does.

    A config that kept one state is the other side of each of them.
    """
    states: dict[tuple[object, object], dict[StoredState, None]] = defaultdict(dict)
    for one in descriptions.values():
        states[one.host, one.config][one.state] = None
    varying = {
        side: {name for one in seen for other in seen for name in _disagreements(one, other)}
        for side, seen in states.items()
        if len(seen) > 1
    }
    names = sorted(set().union(*varying.values()))
    if not names:
        return {"": list(descriptions)}
    parts: dict[tuple[str, ...], list[int]] = defaultdict(list)
    steady = []
    for code, one in descriptions.items():
        if varying.get((one.host, one.config)):
            parts[tuple(" ".join(wording(one.state.facts.get(name) or "")) for name in names)].append(code)
        else:
            steady.append(code)
    labels = _labels([descriptions[codes[0]].state for codes in parts.values()], names)
    return {label: [*codes, *steady] for label, codes in zip(labels, parts.values(), strict=True)}


def _labels(states: list[StoredState], names: list[str]) -> list[str]:
    """Names for several states: by the one fact with the shortest texts that tells them apart, or else by number."""
    texts = {name: [state.facts.get(name) or "not recorded" for state in states] for name in names}
    telling = [name for name in names if len(set(texts[name])) == len(states)]
    if not telling:
        return [f"state {number} of {listing(names, 2)}" for number in range(1, len(states) + 1)]
    name = min(telling, key=lambda name: (name.endswith(" flag"), max(map(len, texts[name]))))
    return [f"{name}: {text}" for text in texts[name]]


def are_the_same(ours: Iterable[Description], theirs: Iterable[Description]) -> bool:
    """Whether both sides recorded their state, and neither it nor the kernel differs on any host."""
    sides = [{(one.host, one.kernel, one.state) for one in side} for side in (ours, theirs)]
    if not all(state.is_known for side in sides for *_, state in side):
        return False
    pairs = [(one, other) for one in sides[0] for other in sides[1]]
    on_one_host = [(one, other) for one, other in pairs if one[0] == other[0]]
    return all(
        kernel == other_kernel and not lasting(differences(state.facts, other_state.facts))
        for (_, kernel, state), (_, other_kernel, other_state) in on_one_host or pairs
    )
