"""Which side of a comparison has more mitigations on: by its recorded state, by its factors, or by its name."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache

from spectrebench._compare.judging.results import Analysis
from spectrebench._compare.sorting.groups import Group
from spectrebench._compare.sorting.machine import state_of
from spectrebench._model.workload_names import COMMANDS
from spectrebench._system.catalogue import FACTOR_ALIASES, FEATURES, KNOWN_FILES, MITIGATIONS
from spectrebench._system.compilers import PRESETS
from spectrebench._system.process_switches import SWITCHES
from spectrebench._system.state import StoredState

_MITIGATION_NAMES = {
    *(entry.name for entry in MITIGATIONS),
    *(preset.name for preset in PRESETS),
    *KNOWN_FILES,
    *FACTOR_ALIASES,
    *SWITCHES,
    *("mitigations", "kpti", "ibrs", "ibpb", "stibp", "ssbd"),
}
_FEATURE_NAMES = {feature.name for feature in FEATURES}
# In a config's name, this stands for every mitigation.
_EVERY = "*"
_SAYS_ALL_OFF = re.compile(
    r"(?<![a-z])(un|not?[ _-]?|non[ _-]?|without[ _-])(patched|protected|mitigat(ed|ions?))|mitigations?[ _=:-]off"
)
_SAYS_ALL_ON = re.compile(
    r"(?<![a-z])(patched|protected|mitigated|with[ _-]mitigations)|mitigations?[ _=:-](on|auto)|^(default|stock)$"
)


class Side(Enum):
    BASELINE = auto()
    CONFIG = auto()


@dataclass(frozen=True)
class MitigationDifference:
    """How a config and the baseline differ in their mitigations."""

    #: The side that has all of the other's mitigations, and more. None where that is not known of either.
    side: Side | None = None
    #: The mitigations that only that side has, as far as they are known by name.
    mitigations: frozenset[str] = frozenset()
    #: Whether a factor that is no mitigation, such as PCID, differs as well.
    has_other_factors: bool = False

    @property
    def cost_sign(self) -> int:
        """The direction in which a cost of protection shows against the baseline: -1 slower, 1 faster, 0 unknown."""
        return {Side.CONFIG: -1, Side.BASELINE: 1, None: 0}[self.side]


def is_mitigation(factor: str) -> bool:
    return factor.lower() in _MITIGATION_NAMES


def is_cpu_feature(factor: str) -> bool:
    return factor.lower() in _FEATURE_NAMES


def find_protection(
    analysis: Analysis, group: Group, config: str, factors: Mapping[str, Mapping[str, bool]]
) -> MitigationDifference:
    """The first source that shows any difference decides. `factors` has each config's level of each factor."""
    if group.series[0].workload == COMMANDS:  # whose configs' names may sound like anything
        return MitigationDifference()
    levels, baseline_levels = factors.get(config, {}), factors.get(analysis.baseline, {})
    differing = {name: is_on for name, is_on in levels.items() if baseline_levels.get(name, is_on) != is_on}
    sources = [
        _by_states(group, analysis.baseline, config),
        _by_factors(differing),
        _by_names(analysis.baseline, config),
    ]
    only_in = next((source for source in sources if any(source.values())), {})
    sides = [side for side, names in only_in.items() if names]
    if len(sides) != 1:
        return MitigationDifference()
    has_other_factors = not all(map(is_mitigation, differing))
    return MitigationDifference(sides[0], frozenset(only_in[sides[0]] - {_EVERY}), has_other_factors)


def _by_states(group: Group, baseline: str, config: str) -> dict[Side, set[str]]:
    """The mitigations that run on one side only. Each host is held against itself, where it has both sides."""
    states: dict[str, set[tuple[object, StoredState]]] = defaultdict(set)
    for description in (one for series in group.series if series.primary for one in series.descriptions):
        if description.vulnerabilities:
            states[str(description.config)].add((description.host, description.state))
    pairs = [(ours, theirs) for ours in states[baseline] for theirs in states[config]]
    on_one_host = [(ours, theirs) for ours, theirs in pairs if ours[0] == theirs[0]]
    only_in: dict[Side, set[str]] = {side: set() for side in Side}
    for (_, ours), (_, theirs) in on_one_host or pairs:
        only_in[Side.BASELINE] |= _running(ours) - _running(theirs)
        only_in[Side.CONFIG] |= _running(theirs) - _running(ours)
    return only_in


@lru_cache(maxsize=1024)
def _running(stored: StoredState) -> frozenset[str]:
    """The kernel's mitigations, the per-process switches and the compiler's presets that are on in a state."""
    state = state_of(stored)
    environment = {name.removeprefix("env "): text for name, text in stored.facts.items() if name.startswith("env ")}
    kernel = (entry.name for entry in MITIGATIONS if entry.is_active(state))
    process = (name for name, switch in SWITCHES.items() if state.process.get(name) == switch.switched_on)
    compiler = (preset.name for preset in PRESETS if preset.is_asked_for_by(environment))
    return frozenset((*kernel, *process, *compiler))


def _by_factors(differing: Mapping[str, bool]) -> dict[Side, set[str]]:
    """A factor of the user's own may be a mitigation too. It cannot show which side is protected, but can deny it."""
    if not any(map(is_mitigation, differing)):
        return {}
    only_in: dict[Side, set[str]] = {side: set() for side in Side}
    for name, is_on in differing.items():
        if not is_cpu_feature(name):
            only_in[Side.CONFIG if is_on else Side.BASELINE].add(name)
    return only_in


def _by_names(baseline: str, config: str) -> dict[Side, set[str]]:
    ours, theirs = _levels_in_name(baseline), _levels_in_name(config)
    return {Side.BASELINE: _common(ours[True], theirs[False]), Side.CONFIG: _common(theirs[True], ours[False])}


def _levels_in_name(config: str) -> dict[bool, set[str]]:
    """The mitigations that a name such as `patched` or `nopti+retpoline` calls on, and those that it calls off."""
    name, levels = config.lower(), defaultdict(set)
    if _SAYS_ALL_OFF.search(name):
        levels[False].add(_EVERY)
    elif _SAYS_ALL_ON.search(name):
        levels[True].add(_EVERY)
    for prefix, word, value in re.findall(r"(no-?|without-)?(\w+)(?:=(\w+))?", name):
        if is_mitigation(word) and word != "mitigations":
            levels[not prefix and value != "off"].add(word)
    return levels


def _common(turned_on: Collection[str], turned_off: Iterable[str]) -> set[str]:
    return {off if on == _EVERY else on for on in turned_on for off in turned_off if on == off or _EVERY in (on, off)}
