"""One config of a plan. Each kind of setting in it speaks for itself."""

from collections.abc import Collection, Hashable
from typing import Annotated, Literal

from pydantic import Field

from spectrebench._measure.boot.settings.environment import Environment
from spectrebench._measure.boot.settings.expectations import Expectations
from spectrebench._measure.boot.settings.kernel import KernelChoice
from spectrebench._measure.boot.settings.parameters import BootParameters
from spectrebench._measure.boot.settings.registry import RegistryValues
from spectrebench._measure.boot.settings.setting import BootEntry, Setting
from spectrebench._measure.boot.settings.switches import ProcessSwitches
from spectrebench._model.validation import Name, Strict, VariableName
from spectrebench._system.state import State
from spectrebench._targets.base import Target

_RegistryValue = Annotated[int, Field(ge=0, lt=2**32)] | Literal["absent"]


class Config(Strict):
    cmdline: Annotated[str, Field(pattern=r"^[\w .,:=/+-]*$", max_length=1000)] = ""
    prctl: dict[Literal["store_bypass", "indirect_branch"], bool] = Field(default_factory=dict)
    factors: dict[Name, bool] = Field(default_factory=dict)
    expect: dict[str, str] = Field(default_factory=dict)
    kernel: Annotated[str, Field(min_length=1, max_length=1000)] | None = None
    env: dict[VariableName, str | int | float] = Field(default_factory=dict)
    registry: dict[Literal["FeatureSettingsOverride", "FeatureSettingsOverrideMask"], _RegistryValue] = Field(
        default_factory=dict
    )

    @property
    def settings(self) -> list[Setting]:
        """The config's settings, in the order in which a user applies them."""
        return [
            Expectations(self.expect),
            KernelChoice(self.kernel),
            self._for_the_boot,
            ProcessSwitches({str(name): on for name, on in self.prctl.items()}),
            Environment(self.env),
        ]

    @property
    def _for_the_boot(self) -> Setting:
        if self.registry:
            return RegistryValues({str(name): value for name, value in self.registry.items()}, self.boot_factors)
        return BootParameters(tuple(self.cmdline.split()), self.boot_factors)

    @property
    def facts(self) -> dict[str, str]:
        return {name: text for setting in self.settings for name, text in setting.facts.items()}

    @property
    def boot_factors(self) -> dict[str, bool]:
        """The factors that a boot settles, rather than a per-process switch."""
        return {name: level for name, level in self.factors.items() if name not in self.prctl}

    @property
    def all_factors(self) -> dict[str, bool]:
        """The config's factors, as the plan names them, or else as its settings imply."""
        return self.factors or {name: on for setting in self.settings for name, on in setting.factors.items()}

    def identity(self, user_changes_machine: bool) -> tuple[Hashable, ...]:
        """Equal for two configs that a plan cannot tell apart."""
        return tuple(setting.identity for setting in self.settings if user_changes_machine or not setting.needs_user)

    @property
    def boot_entry(self) -> BootEntry:
        entry = BootEntry()
        for setting in self.settings:
            entry = setting.for_boot(entry)
        return entry

    @property
    def parameters(self) -> list[str]:
        return list(self.boot_entry.parameters)

    def for_commands(self, target: Target) -> Target:
        """`target`, with what this config sets for each command."""
        for setting in self.settings:
            target = setting.for_commands(target)
        return target

    def is_booted(self, state: State) -> bool:
        return all(setting.is_booted(state) for setting in self.settings)

    def shortfalls(self, state: State) -> list[str]:
        """One sentence for each thing that this config asks for and `state` lacks."""
        return [problem for setting in self.settings for problem in setting.shortfalls(state)]


def need_reboots(configs: Collection[Config]) -> bool:
    """Whether these configs must each be booted.

    Not where the configs differ in something that needs no boot, and in nothing that does.
    """
    in_use = [
        setting for config in configs for setting in config.settings if setting.identity and not setting.needs_user
    ]
    return not in_use or any(setting.needs_boot for setting in in_use)
