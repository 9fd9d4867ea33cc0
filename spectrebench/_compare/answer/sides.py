"""What is on record about each config: what it means, and the machines that it ran on."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from spectrebench._compare.causes.design import factor_levels
from spectrebench._compare.caveats.fairness import StateDifference
from spectrebench._compare.judging.results import Analysis
from spectrebench._model.errors import InputError
from spectrebench._model.frames import distinct
from spectrebench._system.state import Facts, StoredState


class _Recorded(NamedTuple):
    host: Any
    config: Any
    config_meaning: Any
    cpu: Any
    microcode: Any
    kernel: Any
    cmdline: Any
    governor: Any
    virtualised: Any
    vulnerabilities: Any


@dataclass(frozen=True)
class Machine:
    host: str | None
    config: str
    cpu: str | None
    microcode: str | None
    kernel: str | None
    cmdline: str | None
    governor: str | None
    is_virtual: bool
    flaws: Facts


@dataclass(frozen=True)
class ConfigDescription:
    """What a config stands for, as far as that is on record."""

    name: str
    #: What its author says that it is.
    stated: str | None
    factors: dict[str, bool]
    #: The boot parameters that it has, and another config lacks.
    boot_words: list[str]
    #: What differs from the baseline's state, with the words that only this config has there.
    changes: dict[str, str]


@dataclass(frozen=True)
class Sides:
    machines: list[Machine]
    configs: list[ConfigDescription]


def describe_sides(analysis: Analysis, differences: list[StateDifference]) -> Sides:
    recorded = distinct(analysis.frame, _Recorded)[1]
    machines = list(map(_machine, recorded))
    stated = {str(one.config): str(one.config_meaning) for one in recorded if one.config_meaning}
    factors: dict[str, dict[str, bool]] = {}
    with suppress(InputError):
        factors = factor_levels(analysis, None)
    configs = [
        ConfigDescription(
            name, stated.get(name), factors.get(name, {}), _boot_words(name, machines), _changes(name, differences)
        )
        for name in analysis.configs
    ]
    return Sides(machines, configs)


def _machine(one: _Recorded) -> Machine:
    host, cpu, microcode, kernel, cmdline, governor = (
        None if cell is None else str(cell)
        for cell in (one.host, one.cpu, one.microcode, one.kernel, one.cmdline, one.governor)
    )
    flaws = StoredState(one.vulnerabilities, None, None, None).facts
    is_virtual = str(one.virtualised) in ("True", "1", "1.0")
    return Machine(host, str(one.config), cpu, microcode, kernel, cmdline, governor, is_virtual, flaws)


def _boot_words(config: str, machines: list[Machine]) -> list[str]:
    """The words of its command line that another config on the same host lacks."""
    booted = [machine for machine in machines if machine.cmdline]
    first = next((machine for machine in booted if machine.config == config), None)
    if first is None:
        return []
    on_host = [(machine.config, str(machine.cmdline).split()) for machine in booted if machine.host == first.host]
    return [
        word
        for word in str(first.cmdline).split()
        if all(word in words for name, words in on_host if name == config)
        and not all(word in words for _, words in on_host)
    ]


def _changes(config: str, differences: list[StateDifference]) -> dict[str, str]:
    own = (one for one in differences if one.config == config and not one.name.endswith(" flag"))
    return {
        one.name: " ".join(
            word for word in (one.in_config or "").split() if word not in (one.in_baseline or "").split()
        )
        for one in own
    }
