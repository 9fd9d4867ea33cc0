"""The registry values that Windows reads at boot. Only the user writes them."""

from collections.abc import Mapping
from dataclasses import dataclass

from spectrebench._measure.boot.settings.setting import Setting
from spectrebench._system.state import State
from spectrebench._system.verification import unmet
from spectrebench._system.windows import OVERRIDE_KEY

ABSENT = "absent"
_RESTART = "Then choose Restart. Do not shut down, since that keeps the running kernel and its mitigations."


@dataclass(frozen=True)
class RegistryValues(Setting):
    needs_boot = True

    values: Mapping[str, int | str]
    claimed_factors: Mapping[str, bool]

    @property
    def identity(self) -> frozenset[tuple[str, int | str]]:
        return frozenset(self.values.items())

    def is_booted(self, state: State) -> bool:
        """The registry holds only a wish. The factors prove it."""
        return state.registry is not None and all(
            state.registry.get(name, ABSENT) == value for name, value in self.values.items()
        )

    def shortfalls(self, state: State) -> list[str]:
        problems = unmet([], self.claimed_factors, state)
        return [*problems, "the registry counts only after Restart, and not after shutting down"] if problems else []

    def instructions(self) -> list[str]:
        key = f'"HKLM\\{OVERRIDE_KEY}"'
        commands = (
            f"reg delete {key} /v {name} /f"
            if value == ABSENT
            else f"reg add {key} /v {name} /t REG_DWORD /d {value} /f"
            for name, value in self.values.items()
        )
        return [
            "Run these in a terminal that you started as administrator:",
            *(f"    {one}" for one in commands),
            _RESTART,
        ]
