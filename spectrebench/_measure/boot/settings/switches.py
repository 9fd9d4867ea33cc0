"""The per-process speculation switches, which need no boot."""

from collections.abc import Mapping
from dataclasses import dataclass

from spectrebench._measure.boot.settings.setting import Setting
from spectrebench._targets.base import Target
from spectrebench._targets.switched import SwitchedTarget


@dataclass(frozen=True)
class ProcessSwitches(Setting):
    #: True turns the mitigation on.
    mitigated: Mapping[str, bool]

    @property
    def identity(self) -> frozenset[tuple[str, bool]]:
        return frozenset(self.mitigated.items())

    @property
    def factors(self) -> Mapping[str, bool]:
        return self.mitigated

    def for_commands(self, target: Target) -> Target:
        """The new target proves them, by reading them back in a process of its own."""
        return SwitchedTarget(target, self.mitigated) if self.mitigated else target
